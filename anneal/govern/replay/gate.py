"""The scorecard of a patch, and the gate that says whether its evidence is enough."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from anneal.govern.replay.impact import Impact
from anneal.govern.replay.rate import Rate
from anneal.model.effects import EffectKind
from anneal.model.formats import Format
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.rule import Rule
from anneal.text import counted

Count = Annotated[int, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
SEVERAL = 2  # the fewest tasks which show that a lesson is not peculiar to one


class Gate(Format):
    """What replay must show before a patch passes."""

    min_support: Count = Field(
        default=1, description="Episodes in which a learned patch must intervene in time, or stop a call that erred."
    )
    min_tasks: Count = Field(default=0, description="Distinct tasks that those episodes must come from.")
    min_consistency: Share = Field(
        default=0.5, description="Of the episodes that it helps or disturbs, it must help in more than this share."
    )
    support_for_handwritten: bool = Field(
        default=False, description="Hold hand-written patches to the three settings above as well."
    )
    max_disturbed: Share = Field(default=0.02, description="The share of good episodes that any patch may disturb.")
    max_disturbed_higher_risk: Share | None = Field(
        default=None, description="The same for a patch on a tool that writes, if that should differ."
    )
    max_unknown: Share = Field(default=1.0, description="The share of decisions at which its condition may be unknown.")
    little_history: Count = Field(
        default=20, description="With fewer past decisions in its scope, boundary cases are shown as well."
    )
    retention: Literal["lenient", "strict"] = Field(
        default="lenient", description="Strict asks for support from several tasks, whatever `min_tasks` says."
    )
    evaluation: Literal["optional", "required", "no_worse"] = Field(
        default="optional", description="What any approval asks of `anneal eval`. Naming a patch does not overrule it."
    )

    @property
    def tasks_needed(self) -> int:
        return max(self.min_tasks, SEVERAL if self.retention == "strict" else 0)

    def asks_support(self, patch: Patch, *, learned: bool) -> bool:
        return patch.rule.effect != EffectKind.HINT and (learned or self.support_for_handwritten)


@dataclass(frozen=True, slots=True)
class Scorecard:
    patch: str
    support: int
    """The episodes in which it intervenes in time or stops a call that erred."""
    tasks: int
    consistency: Rate
    """Those episodes, out of those and the good ones that it disturbs."""
    benefit: Rate
    """The failed episodes in which it intervenes in time."""
    disturbed: Rate
    risk: Literal["lower", "higher"]
    """Higher if the patch applies to a tool that is not marked `read_only`."""
    objections: list[str]
    little_history: bool

    @property
    def passes(self) -> bool:
        return not self.objections

    def to_data(self) -> dict[str, Any]:
        return {
            "patch": self.patch,
            "support": self.support,
            "tasks": self.tasks,
            "consistency": self.consistency.to_data(),
            "benefit": self.benefit.to_data(),
            "disturbed": self.disturbed.to_data(),
            "risk": self.risk,
            "passes": self.passes,
            "objections": list(self.objections),
            "little_history": self.little_history,
        }

    def summary(self) -> list[str]:
        why = "it bears on a tool that may write" if self.risk == "higher" else "it bears on no tool that writes"
        return [
            f"Support: {counted(self.support, 'episode')} on {counted(self.tasks, 'task')}.",
            f"Consistency: it helps in {self.consistency.told('telling episode')}.",
            f"Benefit: it would have intervened in time in {self.benefit.told('failed episode')}.",
            f"Risk: {self.risk}, as {why}. It would have disturbed {self.disturbed.told('good episode')}.",
            *(["There is little history in its scope."] if self.little_history else []),
            *([f"Held back: {objection}." for objection in self.objections] or ["It passes the gate."]),
        ]


def scorecard(patch: Patch, impact: Impact, graph: Graph | None, *, learned: bool, gate: Gate) -> Scorecard:
    """`impact` is the patch's own, from `Replay.each`."""
    writes = _may_affect_write(patch.rule, graph.machine.read_only if graph else frozenset())
    consistency = Rate(impact.helped, impact.helped + impact.disturbed)
    objections: list[str] = []
    if patch.rule.effect != EffectKind.HINT:  # a hint changes no decision, so history can say nothing for or against it
        if gate.asks_support(patch, learned=learned):
            objections += _support_objections(impact, consistency, gate)
        objections += _limit_objections(impact, writes, gate)
    return Scorecard(
        patch=patch.id,
        support=impact.helped,
        tasks=impact.tasks,
        consistency=consistency,
        benefit=impact.caught_rate,
        disturbed=impact.disturbed_rate,
        risk="higher" if writes else "lower",
        objections=objections,
        little_history=impact.judged < gate.little_history,
    )


def _may_affect_write(rule: Rule, read_only: frozenset[str]) -> bool:
    any_tool = rule.moment == "tool" and not rule.tools
    return any_tool or any(tool not in read_only for tool in (*rule.tools, rule.target) if tool)


def _support_objections(impact: Impact, consistency: Rate, gate: Gate) -> Iterator[str]:
    helped = counted(impact.helped, "episode")
    if impact.helped < gate.min_support:
        yield (
            f"it would have intervened in time or stopped a call that erred in {helped}, "
            f"and the gate asks for {gate.min_support}"
        )
    elif impact.tasks < gate.tasks_needed:
        yield f"its support comes from {counted(impact.tasks, 'task')}, and the gate asks for {gate.tasks_needed}"
    if impact.disturbed and consistency.part <= gate.min_consistency * consistency.of:
        yield (
            f"it helps in {helped} and disturbs {impact.disturbed:,}, "
            f"and the gate asks that it help in more than {_percent(gate.min_consistency)} of them"
        )


def _limit_objections(impact: Impact, writes: bool, gate: Gate) -> Iterator[str]:
    limit = gate.max_disturbed
    if writes and gate.max_disturbed_higher_risk is not None:
        limit = gate.max_disturbed_higher_risk
    if (impact.disturbed_rate.value or 0) > limit:
        share = f"{impact.disturbed:,} of {counted(impact.good, 'good episode')}"
        yield f"it would have disturbed {share}, and the gate allows {_percent(limit)}"
    if (impact.unknown_rate.value or 0) > gate.max_unknown:
        share = f"{impact.unknown:,} of {counted(impact.judged, 'decision')}"
        yield f"its condition was unknown at {share}, and the gate allows {_percent(gate.max_unknown)}"


def _percent(share: float) -> str:
    return f"{share * 100:g}%"
