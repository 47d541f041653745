"""A learned rule that does nothing where a fact is missing, and the patch that was learned to require its look-up.

The two are decided on apart, so each says how the other stands.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from anneal.conditions import tree as c
from anneal.model.effects import EffectKind
from anneal.model.rule import Rule
from anneal.model.versions import APPROVED, UNDECIDED, PatchStatus, Version, standing
from anneal.services.unlocked import Transactions
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import patches

_OPEN = (*UNDECIDED, *APPROVED)


class LookUpTie(NamedTuple):
    text: str
    other: Version
    is_gap: bool
    """The rule would be in force, or is, in runs where nothing requires its look-up."""


class LookUpTies:
    """Reads the workspace once, so make a new one after a change."""

    def __init__(self, tx: WorkspaceTransaction) -> None:
        self._tx = tx

    def of(self, version: Version) -> list[LookUpTie]:
        if version.status not in _OPEN or not version.provenance.learned:
            return []
        if version.patch.rule.effect == EffectKind.REQUIRE:
            return list(self._rules_behind(version))
        return list(self._requirements_for(version)) if _is_lenient(version.patch.rule) else []

    def _requirements_for(self, guard: Version) -> Iterator[LookUpTie]:
        for other in self._current:
            if other.id in self._companions and _supplies(rule := other.patch.rule, guard.patch.rule):
                if closing := self._closing(guard, rule):
                    text = f"It relies on `{rule.target}`. That look-up is required by {_named(closing)}."
                    yield LookUpTie(text, closing, False)
                else:
                    partly = "" if _spans(rule, guard.patch.rule) else ", and only for some calls"
                    rest = f"That look-up is required only by {_named(other)}{partly}."
                    yield LookUpTie(f"An agent that skips `{rule.target}` gets past this rule. {rest}", other, True)

    def _rules_behind(self, requirement: Version) -> Iterator[LookUpTie]:
        rule = requirement.patch.rule
        for guard in self._current if requirement.id in self._companions else ():
            is_candidate = guard.status in _OPEN and guard.provenance.learned and _is_lenient(guard.patch.rule)
            if is_candidate and _supplies(rule, guard.patch.rule):
                text = f"Without it, an agent that skips `{rule.target}` gets past {_named(guard)}."
                yield LookUpTie(text, guard, False)

    def _closing(self, guard: Version, wanted: Rule) -> Version | None:
        """Any patch that asks for this look-up wherever the guard may act, and is approved and as far out."""
        for other in self._versions:
            if other.status in APPROVED and other.percent >= guard.percent:
                rule = other.patch.rule
                is_same = (rule.effect, rule.target, rule.args) == (wanted.effect, wanted.target, wanted.args)
                if is_same and _spans(rule, guard.patch.rule):
                    return other
        return None

    @cached_property
    def _versions(self) -> list[Version]:
        return patches.having(self._tx)

    @cached_property
    def _current(self) -> list[Version]:
        """For each id, the version that counts: the one furthest out, or else the latest."""
        ranked = sorted(self._versions, key=lambda v: (v.status in APPROVED and 1 + v.percent, v.status in _OPEN))
        return [v for v in {v.id: v for v in ranked}.values() if v.status != PatchStatus.ARCHIVED]

    @cached_property
    def _companions(self) -> set[str]:
        """A look-up that is required with a test of its answer serves as well, and the learner then adds no other."""
        return {v.id for v in self._versions if is_companion(v) or (v.provenance.learned and v.patch.rule.expect)}


def is_companion(version: Version) -> bool:
    """Whether it was learned for another rule's sake, as its note says. An edit has a note of its own."""
    origin = version.provenance
    return origin.learned and f"skips `{version.patch.rule.target}`" in (origin.note or "")


def gaps_of(db: Transactions, versions: Sequence[Version]) -> dict[str, list[str]]:
    """By the key of each version, how an agent gets past it."""
    with db.reading() as tx:
        ties = LookUpTies(tx)
        return {version.key: [tie.text for tie in ties.of(version) if tie.is_gap] for version in versions}


def _named(version: Version) -> str:
    return f"{version.key}, which {standing(version)}"


def _spans(requirement: Rule, guard: Rule) -> bool:
    """Whether it applies to every call that the guard may act on."""
    return set(guard.tools) <= set(requirement.tools) and set(requirement.terms) <= set(guard.terms)


def _is_lenient(rule: Rule) -> bool:
    return not rule.fires_if_unknown and rule.effect not in (EffectKind.REQUIRE, EffectKind.HINT)


def _supplies(requirement: Rule, guard: Rule) -> bool:
    """Whether the required call comes before the guarded one, and tells of something that the guard reads."""
    if requirement.effect != EffectKind.REQUIRE or set(requirement.tools).isdisjoint(guard.tools):
        return False
    keys = {value for _, value in requirement.args}
    return any(
        part.tool == requirement.target
        if isinstance(part, c.Past)
        else isinstance(part, c.Record) and not keys.isdisjoint(value for _, value in part.where)
        for part in c.walk(guard.when)
    )
