"""The scorecard of a patch: its evidence in brief, and what the gate makes of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from anneal.govern.replay.evidence import Evidence
from anneal.govern.replay.gate import (
    Gate,
    disturbance_objections,
    inference_objections,
    support_objections,
    unknown_objections,
)
from anneal.govern.replay.guesses import guessed_clauses
from anneal.govern.replay.impact import Impact
from anneal.govern.replay.inference import chance
from anneal.govern.replay.rate import Rate
from anneal.model.effects import EffectKind
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.rule import Rule
from anneal.model.versions import Provenance
from anneal.text import counted


@dataclass(frozen=True, slots=True)
class Scorecard:
    patch: str
    evidence: Evidence
    basis: Literal["stated", "inferred"]
    chance: float | None
    """For an inferred patch, a bound on how often luck does as well."""
    untested: bool
    """No good call is in its scope. A hint changes no call, and so has nothing to be tested for."""
    risk: Literal["lower", "higher"]
    """Higher if the patch bears on a tool that may write."""
    made_up: list[str]
    """Its tools that seem not to exist."""
    objections: list[str]
    little_history: bool
    guesses: Sequence[str] = ()
    """A sentence on each clause that was guessed from marks."""

    @property
    def passes(self) -> bool:
        return not self.objections

    @property
    def support(self) -> int:
        return self.evidence.helped

    @property
    def tasks(self) -> int:
        return self.evidence.helped_tasks

    @property
    def consistency(self) -> Rate:
        """The episodes that it helps, out of those and the good ones that it disturbs."""
        return Rate(self.support, self.support + self.evidence.disturbed.part)

    def to_data(self) -> dict[str, Any]:
        found = self.evidence
        return {
            "patch": self.patch,
            "basis": self.basis,
            "guesses": list(self.guesses),
            "scope": {"runs": found.runs, "tasks": found.tasks},
            "untested": self.untested,
            "support": self.support,
            "tasks": self.tasks,
            "consistency": self.consistency.to_data(),
            "benefit": found.caught.to_data(),
            "disturbed": found.disturbed.to_data(),
            "false_alarms_per_1000": found.false_alarms and found.false_alarms.to_data(),
            "marks": {"right": found.marked_right, "wrong": found.marked_wrong, "unmarked": found.unmarked},
            "other_tasks": found.other_tasks if self.basis == "inferred" else None,
            "chance": self.chance,
            "risk": self.risk,
            "passes": self.passes,
            "objections": list(self.objections),
            "little_history": self.little_history,
        }

    def summary(self) -> list[str]:
        found, alarms = self.evidence, self.evidence.false_alarms
        why = "it bears on a tool that may write" if self.risk == "higher" else "it bears on no tool that writes"
        rests = "stated" if self.basis == "stated" else "inferred from a count of failures"
        lines = [
            f"Basis: it is {rests}.",
            *self.guesses,
            f"Scope: {counted(found.runs, 'episode')} on {counted(found.tasks, 'task')}.",
            f"Support: {counted(self.support, 'episode')} on {counted(self.tasks, 'task')}.",
            self.consistency.of
            and f"Consistency: it helps in {self.support:,} of {counted(self.consistency.of, 'telling episode')}.",
            found.caught.of and f"Benefit: it would have intervened in time in {found.caught.told('failed episode')}.",
            self.untested and "Untested: no good call is in its scope.",
            found.disturbed.of and f"It would have disturbed {found.disturbed.told('good episode')}.",
            alarms
            and f"False alarms: {alarms.value:.0f} in 1,000 runs (95% interval {alarms.low:.0f} to {alarms.high:.0f}).",
            (found.marked_right or found.marked_wrong)
            and f"Marks: {found.marked_right:,} right, {found.marked_wrong:,} wrong, {found.unmarked:,} to go.",
            f"Risk: {self.risk}, as {why}.",
            self.little_history and "There is little history in its scope.",
            *([f"Held back: {objection}." for objection in self.objections] or ["It passes the gate."]),
        ]
        return [line for line in lines if isinstance(line, str)]


def scorecard(
    patch: Patch,
    origin: Provenance,
    impact: Impact,
    evidence: Evidence,
    *,
    gate: Gate,
    graph: Graph | None = None,
    read_only: frozenset[str] = frozenset(),
) -> Scorecard:
    """`impact` is the patch's own, from `Replay.each`. `read_only` has look-ups beyond those that the graph marks."""
    writes = _may_affect_write(patch.rule, read_only.union(graph.machine.read_only if graph else ()))
    made_up = [tool for tool in evidence.never_worked if not _is_declared(tool, graph)]
    objections = [f"{tool} has never answered without an error, so a model may have made it up" for tool in made_up]
    decides = patch.rule.effect != EffectKind.HINT  # history can say nothing for or against a hint
    if decides:
        if gate.asks_support(patch, learned=origin.learned):
            objections += support_objections(evidence, origin, gate)
        if origin.inferred:
            objections += inference_objections(evidence, origin, gate)
        objections += [*disturbance_objections(evidence, writes, gate), *unknown_objections(impact, gate)]
    guesses = guessed_clauses(patch.rule, origin)
    objections += dict.fromkeys(guess.objection for guess in guesses if guess.objection)
    return Scorecard(
        patch=patch.id,
        evidence=evidence,
        basis="inferred" if origin.inferred else "stated",
        chance=chance(evidence.table, origin.search_size, evidence.votes) if origin.inferred else None,
        untested=decides and not evidence.disturbed.of,
        risk="higher" if writes else "lower",
        made_up=made_up,
        objections=objections,
        little_history=impact.judged < gate.little_history,
        guesses=[guess.text for guess in guesses],
    )


def _is_declared(tool: str, graph: Graph | None) -> bool:
    """A mined graph lists whatever was called, but only a real definition gives it a description."""
    return graph is not None and tool in graph.tools and (not graph.mined or bool(graph.tools[tool].description))


def _may_affect_write(rule: Rule, read_only: frozenset[str]) -> bool:
    any_tool = rule.moment == "tool" and not rule.tools
    return any_tool or any(tool not in read_only for tool in (*rule.tools, rule.target) if tool)
