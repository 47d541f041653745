"""Patch versions, which never change, and their statuses, which change only along the legal moves."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any

from sqlalchemy import Select, func, select

from anneal.errors import InputError, RefusedError, did_you_mean
from anneal.model.patch import Patch
from anneal.store import audit, processes
from anneal.store.database import Transaction, encode, now
from anneal.store.tables import patches, standings

MOVES = {
    "draft": ("pending", "rejected", "archived"),
    "pending": ("approved", "rejected", "archived"),
    "approved": ("shadow", "canary", "active", "rejected", "retired"),
    "shadow": ("canary", "active", "rolled_back", "retired"),
    "canary": ("canary", "active", "rolled_back", "retired"),
    "active": ("rolled_back", "retired"),
    "rolled_back": ("archived",),
    "rejected": ("archived",),
    "retired": ("archived",),
    "archived": (),
}
RELEASED = ("shadow", "canary", "active")
APPROVED = ("approved", *RELEASED)
UNDECIDED = ("draft", "pending")


@dataclass(frozen=True)
class Provenance:
    source: str = "written"
    """`written` by a person, said by one in `chat`, or what the learner learned it from."""
    corrections: Sequence[str] = ()
    episodes: Sequence[str] = ()
    alternatives: Sequence[str] = ()
    note: str | None = None

    @property
    def learned(self) -> bool:
        return self.source not in ("written", "chat")

    def noting(self, note: str) -> "Provenance":
        return replace(self, note=note)


@dataclass(frozen=True)
class Version:
    seq: int
    id: str
    version: int
    author: str
    stored_at: str
    body: str
    provenance: Provenance
    status: str
    percent: float
    changed_at: str
    displaced: Sequence[Sequence[Any]]
    """The key, status and percent of each version that was retired when this one became active."""
    assessment: dict[str, Any] | None
    expires: float | None

    @property
    def key(self) -> str:
        return f"{self.id}@{self.version}"

    @property
    def patch(self) -> Patch:
        return _patch_of(self.body)

    def replaces(self, other: "Version") -> bool:
        return other.version < self.version if other.id == self.id else other.id in self.patch.supersedes


@lru_cache(maxsize=16384)
def _patch_of(body: str) -> Patch:
    return Patch.of(json.loads(body))


def _versions(tx: Transaction, query: Select[Any]) -> list[Version]:
    rows = tx.db.execute(query.where(patches.c.process == tx.process).order_by(patches.c.seq))
    return [
        Version(
            **{name: row[name] for name in ("seq", "id", "version", "author", "stored_at", "body")},
            **{name: row[name] for name in ("status", "percent", "changed_at", "expires")},
            provenance=Provenance(**json.loads(row["provenance"])),
            displaced=json.loads(row["displaced"]),
            assessment=json.loads(row["assessment"] or "null"),
        )
        for row in rows.mappings()
    ]


_ALL: Select[Any] = select(patches, standings).join(standings)


def having(tx: Transaction, statuses: Collection[str] = MOVES) -> list[Version]:
    """Oldest first, which is also their order in a bundle."""
    return _versions(tx, _ALL.where(standings.c.status.in_(statuses)))


def versions_of(tx: Transaction, id: str) -> list[Version]:
    return _versions(tx, _ALL.where(patches.c.id == id))


def find(tx: Transaction, name: str, prefer: Collection[str] = ()) -> Version:
    """`id@version`; or for a bare id, its latest version with a preferred status, and failing that its latest."""
    id, _, number = name.partition("@")
    versions = versions_of(tx, id)
    if not versions:
        ids = tx.db.scalars(select(patches.c.id).where(patches.c.process == tx.process).distinct())
        raise InputError(f"there is no patch {id!r}", hint=did_you_mean(id, ids))
    if number and not (versions := [version for version in versions if version.key == name]):
        raise InputError(f"{id} has no version {number}", hint=f"`anneal show {id}` lists its versions")
    return ([version for version in versions if version.status in prefer] or versions)[-1]


def add(tx: Transaction, patch: Patch, provenance: Provenance, status: str = "pending") -> Version:
    """Store the next version of a patch. An earlier one that still awaits a decision is archived."""
    assert status in UNDECIDED
    earlier = versions_of(tx, patch.id)
    number, body, origin = len(earlier) + 1, encode(patch.to_data()), encode(asdict(provenance))
    for version in earlier:
        if version.status in UNDECIDED:
            move(tx, version, "archived", reason=f"version {number} takes its place")
    row = {"process": tx.process, "id": patch.id, "version": number, "author": tx.actor, "stored_at": now()}
    seq = tx.db.scalar(patches.insert().values(**row, body=body, provenance=origin).returning(patches.c.seq))
    tx.db.execute(standings.insert().values(patch=seq, status=status, percent=0, changed_at=now(), displaced="[]"))
    audit.record(tx, "status", f"{patch.id}@{number}", to=status, seal=audit.seal(body, origin))
    return find(tx, patch.id)


def expect_move(version: Version, status: str) -> None:
    if status not in MOVES[version.status]:
        onward = " or ".join(MOVES[version.status])
        message = f"{version.key} is {version.status}, so it cannot become {status}"
        raise RefusedError(message, hint=f"from there it can become {onward}" if onward else None)


def move(tx: Transaction, version: Version, status: str, percent: float = 0, **why: Any) -> Version:
    expect_move(version, status)
    return _set(tx, version, status, percent, why)


def displace(tx: Transaction, successor: Version, versions: Sequence[Version]) -> None:
    """Retire `versions`, remembering how they stood so that `restore` can undo it."""
    displaced = [[version.key, version.status, version.percent] for version in versions]
    tx.db.execute(standings.update().where(standings.c.patch == successor.seq).values(displaced=encode(displaced)))
    for version in versions:
        move(tx, version, "retired", reason=f"superseded by {successor.key}")


def restore(tx: Transaction, successor: Version) -> list[Version]:
    """Put back what `successor` displaced. This is the only way out of `retired` and into force."""
    return [
        _set(tx, version, status, percent, {"reason": f"restored by the rollback of {successor.key}"})
        for key, status, percent in successor.displaced
        if (version := find(tx, key)).status == "retired"
    ]


def _set(tx: Transaction, version: Version, status: str, percent: float, why: dict[str, Any]) -> Version:
    moved = replace(version, status=status, percent=percent, changed_at=now())
    change = standings.update().where(standings.c.patch == version.seq, standings.c.status == version.status)
    if not tx.db.execute(change.values(status=status, percent=percent, changed_at=moved.changed_at)).rowcount:
        raise RefusedError(f"{version.key} is no longer {version.status}", hint="look at it again")
    audit.record(tx, "status", version.key, **{"from": version.status}, to=status, percent=percent, **why)
    if status in RELEASED or version.status in RELEASED:
        processes.touch(tx)
    return moved


def set_assessment(tx: Transaction, version: Version, assessment: dict[str, Any]) -> None:
    tx.db.execute(standings.update().where(standings.c.patch == version.seq).values(assessment=encode(assessment)))


def set_expiry(tx: Transaction, version: Version, expires: float) -> None:
    tx.db.execute(standings.update().where(standings.c.patch == version.seq).values(expires=expires))


def tally(tx: Transaction) -> dict[str, int]:
    query = select(standings.c.status, func.count()).join(patches).where(patches.c.process == tx.process)
    return {row[0]: row[1] for row in tx.db.execute(query.group_by(standings.c.status))}
