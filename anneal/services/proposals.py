"""Putting patches up for review: new ones, edits, and resolutions of a conflict."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.printer import spell
from anneal.conditions.values import is_number
from anneal.errors import InputError
from anneal.model.effects import REFUSALS, REWRITES, EffectKind
from anneal.model.patch import Patch
from anneal.model.reasons import numbers_in
from anneal.model.rule import WHY, Rule
from anneal.model.versions import APPROVED, UNDECIDED, PatchStatus, Provenance, Version
from anneal.services.assessments import Assessment, assess_and_store
from anneal.services.unlocked import Transactions
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import patches

Resolution = Literal["narrow", "priority", "supersede"]
EDITED = "made from version"
"""How the note on a person's edit begins."""


class Proposed(NamedTuple):
    new: list[Assessment]
    unchanged: list[Version]

    def to_data(self) -> dict[str, Any]:
        return {"proposed": [new.to_data() for new in self.new], "unchanged": [old.to_data() for old in self.unchanged]}


class Submitted(NamedTuple):
    """What is stored, and has yet to be `assessed`."""

    new: list[Version]
    unchanged: list[Version]


def propose(db: Transactions, given: Sequence[tuple[Patch, Provenance]], *, draft: bool = False) -> Proposed:
    with db.writing() as tx:
        submitted = submit(tx, given, draft=draft)
    return assessed(db, submitted)


def assessed(db: Transactions, submitted: Submitted) -> Proposed:
    """Check and replay the new versions, once the transaction that stored them has ended."""
    return Proposed(assess_and_store(db, submitted.new), submitted.unchanged)


def submit(tx: WorkspaceTransaction, given: Sequence[tuple[Patch, Provenance]], *, draft: bool = False) -> Submitted:
    """Store each patch as its next version, unless its latest version is the same and has not been closed."""
    added, unchanged = [], []
    for patch, provenance in given:
        latest = next(reversed(patches.versions_of(tx, patch.id)), None)
        if not (latest and latest.status in (*UNDECIDED, *APPROVED) and latest.patch.is_same_as(patch)):
            added.append(patches.add(tx, patch, provenance, PatchStatus.DRAFT if draft else PatchStatus.PENDING))
        elif latest.status == PatchStatus.DRAFT and not draft:
            added.append(patches.move(tx, latest, PatchStatus.PENDING))
        else:
            unchanged.append(latest)
    return Submitted(added, unchanged)


def process_named_in(given: Sequence[Patch]) -> str | None:
    names = sorted({patch.process for patch in given if patch.process})
    if len(names) > 1:
        raise InputError(f"the patches are for several processes: {', '.join(names)}", hint="give each its own file")
    return next(iter(names), None)


def revise(tx: WorkspaceTransaction, version: Version, changed: Patch) -> Submitted:
    """Propose a person's edit of a version, with that version's evidence."""
    origin = replace(version.provenance, alternatives=(), note=f"{EDITED} {version.version}")
    return submit(tx, [(changed, origin)])


def resolutions(tx: WorkspaceTransaction, version: Version, other_name: str) -> list[Resolution]:
    """The ways in which `resolve` can end a conflict between the two."""
    effect, other_effect = version.patch.rule.effect, patches.find(tx, other_name).patch.rule.effect
    applies: dict[Resolution, bool] = {
        "narrow": effect != EffectKind.EDIT_GRAPH,
        "priority": effect in REWRITES and other_effect in REWRITES,  # no priority lifts a rewrite over a guard
        "supersede": True,
    }
    return [way for way in applies if applies[way]]


def resolve(tx: WorkspaceTransaction, name: str, other_name: str, way: Resolution) -> Submitted:
    """Propose a version of the first patch that yields to the second (`narrow`), or that wins over it."""
    version, other = patches.find(tx, name), patches.find(tx, other_name).patch
    patch = version.patch
    if patch.id == other.id:
        raise InputError("a patch has no conflict with itself", hint="name the two patches of the finding")
    if way == "narrow":
        changed = patch.changed(when=spell(_clear_of(patch.rule, other.rule)))
    elif way == "priority":
        changed = patch.changed(priority=max(patch.priority, other.priority + 1))
    else:
        changed = patch.changed(supersedes=sorted({*patch.supersedes, other.id}))
    return submit(tx, [(changed, replace(version.provenance, note=f"resolves a conflict with {other.id}: {way}"))])


def _clear_of(rule: Rule, other: Rule) -> c.Expr:
    """The condition of `rule`, less the calls that `other` takes. A guard is asked about the rewritten call."""
    if rule.effect == EffectKind.EDIT_GRAPH:
        raise InputError("an edit_graph patch has no condition to narrow", hint="use --supersede")
    theirs = other.when
    if other.state and other.state != rule.state:
        theirs = c.both(c.Compare("==", c.Fact("state"), c.Const(other.state)), theirs)
    if other.effect not in REWRITES:
        theirs = c.substituted(theirs, {c.at(c.Fact("args"), name): value for name, value in rule.args})
    return c.both(rule.when, c.Not(theirs))


def without_old_numbers(old: Patch, edited: Patch) -> Patch:
    """After an edit of a threshold alone, words that quote the old one give way to words made from the condition."""
    dropped = _numbers(old) - _numbers(edited)
    if edited.rule.text != old.rule.text or dropped.isdisjoint(numbers_in(edited.rule.text).values()):
        return edited
    if edited.rule.effect in REFUSALS:
        return edited.changed(do={edited.rule.effect: WHY})
    return edited if edited.rule.effect == EffectKind.HINT else edited.changed(description=None)


def _numbers(patch: Patch) -> set[float]:
    parts = [part for tree in patch.rule.trees for part in c.walk(tree)]
    return {part.value for part in parts if isinstance(part, c.Const) and is_number(part.value)}
