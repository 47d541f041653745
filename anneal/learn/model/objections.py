"""What the checks and a replay of the good runs have against a patch, in words for its writer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate
from anneal.conditions.facts import Facts
from anneal.conditions.printer import spell
from anneal.govern.checks import check
from anneal.govern.replay import run_examples
from anneal.learn.lessons import LearnerInput
from anneal.learn.model.excerpts import cut, shown
from anneal.learn.model.history import Moment
from anneal.learn.model.scenes import moment_shown
from anneal.model.findings import Finding
from anneal.model.patch import Patch
from anneal.model.versions import APPROVED

FEW_RUNS, FEW_SHARE = 2, 0.2  # a rule may be kept against so many good runs, or this share of those in its scope
SHOWN_CALLS, SHOWN_MEMBERS = 3, 4


@dataclass(frozen=True, slots=True)
class Objection:
    text: str
    doubts: frozenset[str] = frozenset()
    """What the writer may overrule once it has been told. With none, the patch must change."""


def doubt(text: str) -> Objection:
    return Objection(text, frozenset([text]))


def findings_of(patch: Patch, given: LearnerInput) -> list[Finding]:
    """Of the checks beside the approved patches, and of the patch's own examples."""
    approved = {each.patch.id: each.patch for each in given.standing if each.status in APPROVED}
    others = [other for other in approved.values() if other.id != patch.id]
    return [*check([patch], others, given.graph), *run_examples(patch, given.graph)]


def told(finding: Finding) -> str:
    return finding.message + (f" ({finding.hint})" if finding.hint else "")


def from_replay(patch: Patch, good: Sequence[Moment]) -> Iterator[Objection]:
    """The good calls that the patch would stop or change. Words outrank history, so a few may be overruled."""
    decided = [(moment, moment.decision(patch)) for moment in good]
    changed = [(moment, bool(decision.unknown)) for moment, decision in decided if decision.kind != "allow"]
    total = len({moment.episode.id for moment in good})
    if blind := [moment for moment, unknown in changed if unknown]:
        advice = (
            'Read the fact where these runs have it, or set if_unknown to "skip". '
            "If the words demand the look-up, say so outright, with has() or called()."
        )
        yield Objection(f"Only because a fact was missing, {_stopped(patch, blind, total)}\n{advice}")
    if broken := [moment for moment, unknown in changed if not unknown]:
        runs = frozenset(moment.episode.id for moment in broken)
        text = f"With all its facts known, {_stopped(patch, broken, total)}"
        if len(runs) <= max(FEW_RUNS, FEW_SHARE * total):
            yield Objection(
                f"{text}\nIf they plainly break the words, keep the rule. Do not bend it to fit them.", runs
            )
        else:
            yield Objection(f"{text}\nThat is too many to be mistakes: the rule is misread, or lacks an exception.")
    if decided and not blind and all(decision.unknown for _, decision in decided):
        yield doubt(f"Its condition is unknown at every good call, such as {with_values(patch, good[0])}")


def _stopped(patch: Patch, moments: Sequence[Moment], total: int) -> str:
    by_run = list({moment.episode.id: moment for moment in moments}.values())
    calls = "".join(f"\n  {with_values(patch, moment)}" for moment in by_run[:SHOWN_CALLS])
    return f"it would stop or change {len(by_run)} of the {total} good runs in its scope, such as:{calls}"


def with_values(patch: Patch, moment: Moment) -> str:
    """The call, and what the patch read there."""
    names = {tree: c.Var(name) for name, tree in patch.rule.names}
    read = [pair for tree in patch.rule.trees for pair in _read(tree, moment.facts, {})]
    told = (f"{cut(spell(c.substituted(term, names)), 120)} = {shown(value, 300)}" for term, value in read)
    return cut(f"{moment_shown(moment)} where {'; '.join(dict.fromkeys(told)) or 'it reads nothing'}", 1600)


def _read(expr: c.Expr, facts: Facts, variables: Mapping[str, Any]) -> Iterator[tuple[c.Expr, Any]]:
    if isinstance(expr, c.Get | c.Fact | c.Lookup | c.Apply | c.Arith | c.Over):
        yield expr, evaluate(expr, facts, variables)
    if isinstance(expr, c.Over):
        members = evaluate(expr.source, facts, variables)
        yield expr.source, members
        for member in list(members)[:SHOWN_MEMBERS] if isinstance(members, list | tuple | dict) else ():
            for part in c.parts(expr)[1:]:
                yield from _read(part, facts, {**variables, expr.var: member})
    elif isinstance(expr, c.Get):
        root, keys = c.path_of(expr)
        for part in (*c.parts(root), *keys):
            yield from _read(part, facts, variables)
    else:
        for part in c.parts(expr):
            yield from _read(part, facts, variables)
