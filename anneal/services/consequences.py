"""What a patch version does besides its own effect: to other patches, in a pause, and under the monitor.

What its release will do is worded by `side_effects`, as in the plan of that release.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from anneal.model.english import sentence
from anneal.model.versions import APPROVED, UNDECIDED, PatchStatus, Version, standing
from anneal.services.side_effects import losses, replacement, spared_in_a_pause
from anneal.services.skipped_look_ups import LookUpTies
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import patches


class Consequence(NamedTuple):
    kind: str
    text: str
    other: Version | None = None
    """The version that it concerns."""
    is_grave: bool = False

    def to_data(self) -> dict[str, Any]:
        about = {"patch": self.other.key, "sentence": sentence(self.other.patch.rule)} if self.other else {}
        return {"kind": self.kind, "text": self.text} | about


def consequences_of(tx: WorkspaceTransaction, version: Version) -> list[Consequence]:
    """As the other patches stand now."""
    others = [other for other in patches.having(tx, (*UNDECIDED, *APPROVED)) if other.key != version.key]
    look_ups = [Consequence("look_up", *tie) for tie in LookUpTies(tx).of(version)]
    return [*look_ups, *_retirements(tx, version, others), *_ties(version, others), *_treatment(version)]


def _retirements(tx: WorkspaceTransaction, version: Version, others: Sequence[Version]) -> Iterator[Consequence]:
    displaced = [patches.find(tx, key) for key, *_ in version.displaced]
    for old in displaced:
        undo = " A rollback brings it back." if version.status == PatchStatus.ACTIVE else ""
        yield Consequence("retired", f"Its release retired {old.key}.{undo}", old)
    is_ahead = version.status in (*UNDECIDED, *APPROVED) and version.status != PatchStatus.ACTIVE
    replaced = [old for old in others if version.replaces(old) and old.status != PatchStatus.DRAFT] if is_ahead else []
    for old in replaced:
        if old.status == PatchStatus.PENDING:
            text = f"It supersedes {old.key}, which is pending. If that is approved, this one's release retires it."
            yield Consequence("supersedes", text, old)
        else:
            is_grave = old.id != version.id or any(losses(old, version))
            yield Consequence("retires", replacement(old, version, version.percent).text, old, is_grave)
    for id in version.patch.supersedes:
        if id != version.id and all(old.id != id for old in (*displaced, *replaced)):
            now = ", which is not approved, so there is nothing to retire" if is_ahead else ""
            yield Consequence("supersedes", f"It supersedes {id}{now}.")


def _ties(version: Version, others: Sequence[Version]) -> Iterator[Consequence]:
    # For each id, the version that counts: the latest approved one, or else the one that awaits a decision.
    by_id = {other.id: other for other in sorted(others, key=lambda other: other.status in APPROVED)}
    for kind, ids, rule in (
        ("requires", version.patch.requires, "It can be released only where that is in force."),
        ("excludes", version.patch.excludes, "The two cannot both be approved."),
    ):
        for id in ids:
            other = by_id.get(id)
            name = f"{other.key}, which {standing(other)}" if other else f"{id}, which is neither approved nor pending"
            yield Consequence(kind, f"It {kind} {name}. {rule}", other)
    if version.status not in (*UNDECIDED, *APPROVED):
        return
    for other in others:
        name = f"{other.key}, which {standing(other)},"
        if other.replaces(version) and other.status != PatchStatus.ACTIVE:
            yield Consequence("replaced_by", f"{name} would retire this one once released to all runs.", other)
        if version.id in other.patch.requires:
            yield Consequence("required_by", f"{name} requires this one, and cannot be in force without it.", other)
        if version.id in other.patch.excludes:
            yield Consequence("excluded_by", f"{name} excludes this one. The two cannot both be approved.", other)


def _treatment(version: Version) -> Iterator[Consequence]:
    patch = version.patch
    if patch.essential:
        yield Consequence("essential", spared_in_a_pause(version), is_grave=True)
    if patch.priority:
        outcome = "wins over those of a lower" if patch.priority > 0 else "yields to those of a higher"
        text = f"Its priority is {patch.priority:,}, and not 0: among patches of its kind, it {outcome} one."
        yield Consequence("priority", text)
    if patch.watch.alert_only:
        text = "It is alert-only: if it does harm, the monitor raises an alert and does not roll it back."
        yield Consequence("alert_only", text, is_grave=True)
    if patch.watch.metric:
        text = f"Its canary is judged by the metric `{patch.watch.metric}`, where {patch.watch.better} is better."
        yield Consequence("metric", text)
