"""Patch versions, which never change, and their statuses, which change only as `next_statuses` allows."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import RowMapping, Select, bindparam, func, select

from anneal.errors import InputError, RefusedError, did_you_mean
from anneal.model.patch import Patch
from anneal.model.versions import (
    RELEASED,
    UNDECIDED,
    EmergencyBlock,
    PatchStatus,
    Provenance,
    Version,
    next_statuses,
    refused_move,
)
from anneal.store import audit, processes
from anneal.store.database import Transaction, encode, now
from anneal.store.tables import patches, standings

_ALL: Select[Any] = select(patches, standings).join(standings)
# Built once: a large proposal or approval runs each many times under the write lock.
_OF_ID = _ALL.where(patches.c.process == bindparam("process"), patches.c.id == bindparam("id")).order_by(patches.c.seq)
_ADD, _ADD_STANDING = patches.insert().returning(patches.c.seq), standings.insert()
_MOVE = standings.update().where(standings.c.patch == bindparam("seq"), standings.c.status == bindparam("was"))


def _versions(tx: Transaction, query: Select[Any]) -> list[Version]:
    rows = tx.db.execute(query.where(patches.c.process == tx.process).order_by(patches.c.seq))
    return [_version(row) for row in rows.mappings()]


def _version(row: RowMapping) -> Version:
    fields = {name: row[name] for name in ("seq", "id", "version", "author", "stored_at", "body")}
    fields |= {
        "provenance": _read_provenance(row["id"], row["provenance"]),
        "status": PatchStatus(row["status"]),
        "percent": row["percent"],
        "changed_at": row["changed_at"],
        "displaced": json.loads(row["displaced"]),
        "assessment": json.loads(row["assessment"] or "null"),
    }
    return EmergencyBlock(**fields, expires=row["expires"]) if row["expires"] else Version(**fields)


def _read_provenance(id: str, text: str) -> Provenance:
    """Where `compiled` was not recorded only the id shows it, and where `inferred` was not, only the source."""
    stored = json.loads(text)
    return Provenance(**{"compiled": id.startswith("sop."), "inferred": stored.get("source") == "contrast"} | stored)


def _write_provenance(provenance: Provenance) -> str:
    return encode(provenance.to_data() | ({"compiled": True} if provenance.compiled else {}))


def having(tx: Transaction, statuses: Collection[PatchStatus] = tuple(PatchStatus)) -> list[Version]:
    """Oldest first, which is also their order in a bundle."""
    return _versions(tx, _ALL.where(standings.c.status.in_(statuses)))


def versions_of(tx: Transaction, id: str) -> list[Version]:
    return [_version(row) for row in tx.db.execute(_OF_ID, {"process": tx.process, "id": id}).mappings()]


def find(tx: Transaction, name: str, prefer: Collection[PatchStatus] = ()) -> Version:
    """`id@version`; or for a bare id, its latest version with a preferred status, and failing that its latest."""
    id, _, number = name.partition("@")
    versions = versions_of(tx, id)
    if not versions:
        ids = tx.db.scalars(select(patches.c.id).where(patches.c.process == tx.process).distinct())
        raise InputError(f"there is no patch {id!r}", hint=did_you_mean(id, ids))
    if number and not (versions := [version for version in versions if version.key == name]):
        raise InputError(f"{id} has no version {number}", hint=f"`anneal show {id}` lists its versions")
    return ([version for version in versions if version.status in prefer] or versions)[-1]


def add(tx: Transaction, patch: Patch, provenance: Provenance, status: PatchStatus = PatchStatus.PENDING) -> Version:
    """Store the next version of a patch. An earlier one that still awaits a decision is archived."""
    assert status in UNDECIDED
    earlier = versions_of(tx, patch.id)
    number, body, origin = len(earlier) + 1, encode(patch.to_data()), _write_provenance(provenance)
    for version in earlier:
        if version.status in UNDECIDED:
            move(tx, version, PatchStatus.ARCHIVED, reason=f"version {number} takes its place")
    row = {"process": tx.process, "id": patch.id, "version": number, "author": tx.actor, "stored_at": now()}
    seq = tx.db.scalar(_ADD, row | {"body": body, "provenance": origin})
    tx.db.execute(_ADD_STANDING, {"patch": seq, "status": status, "percent": 0, "changed_at": now(), "displaced": "[]"})
    audit.record(tx, "status", f"{patch.id}@{number}", to=status, seal=audit.seal(body, origin))
    return find(tx, patch.id)


def expect_move(version: Version, status: PatchStatus) -> None:
    if status not in next_statuses(version.status):
        raise refused_move(version, status)


def move(tx: Transaction, version: Version, status: PatchStatus, percent: float = 0, **why: Any) -> Version:
    expect_move(version, status)
    return _set(tx, version, status, percent, why)


def displace(tx: Transaction, successor: Version, versions: Sequence[Version]) -> None:
    """Retire `versions`, recording their statuses so that `restore` can undo it."""
    displaced = [[version.key, version.status, version.percent] for version in versions]
    tx.db.execute(standings.update().where(standings.c.patch == successor.seq).values(displaced=encode(displaced)))
    for version in versions:
        move(tx, version, PatchStatus.RETIRED, reason=f"superseded by {successor.key}")


def restore(tx: Transaction, successor: Version) -> list[Version]:
    """Put back what `successor` displaced. This is the only way out of `retired` and into force."""
    return [
        _set(tx, version, PatchStatus(status), percent, {"reason": f"restored by the rollback of {successor.key}"})
        for key, status, percent in successor.displaced
        if (version := find(tx, key)).status == PatchStatus.RETIRED
    ]


def _set(tx: Transaction, version: Version, status: PatchStatus, percent: float, why: dict[str, Any]) -> Version:
    moved = replace(version, status=status, percent=percent, changed_at=now())
    change = {"status": status, "percent": percent, "changed_at": moved.changed_at}
    if not tx.db.execute(_MOVE, change | {"seq": version.seq, "was": version.status}).rowcount:
        raise RefusedError(f"someone has just decided on {version.key}", hint="look at it again")
    audit.record(tx, "status", version.key, **{"from": version.status}, to=status, percent=percent, **why)
    if status in RELEASED or version.status in RELEASED:
        processes.touch(tx)
    return moved


def erase_provenance(tx: Transaction, version: Version, left: Provenance) -> None:
    """The one change that a stored version can undergo. The log gets its new seal, if the old one held."""
    this = patches.c.seq == version.seq
    before = tx.db.execute(select(patches.c.provenance).where(this)).scalar_one()
    if _read_provenance(version.id, before) != version.provenance:
        raise RefusedError(f"another erasure has just changed {version.key}", hint="run this one again")
    origin = _write_provenance(left)
    tx.db.execute(patches.update().where(this).values(provenance=origin))
    seals = {"old_seal": audit.seal(version.body, before), "seal": audit.seal(version.body, origin)}
    audit.record(tx, audit.QUOTES_ERASED, version.key, **seals)


def set_assessment(tx: Transaction, version: Version, assessment: dict[str, Any]) -> None:
    tx.db.execute(standings.update().where(standings.c.patch == version.seq).values(assessment=encode(assessment)))


def make_emergency_block(tx: Transaction, version: Version, expires: float) -> EmergencyBlock:
    tx.db.execute(standings.update().where(standings.c.patch == version.seq).values(expires=expires))
    block = find(tx, version.key)
    assert isinstance(block, EmergencyBlock)
    return block


def emergency_blocks(tx: Transaction) -> list[EmergencyBlock]:
    """Those that have not been withdrawn, including expired ones that the monitor has yet to retire."""
    return [version for version in having(tx, RELEASED) if isinstance(version, EmergencyBlock)]


def tally(tx: Transaction) -> dict[PatchStatus, int]:
    query = select(standings.c.status, func.count()).join(patches).where(patches.c.process == tx.process)
    return {PatchStatus(row[0]): row[1] for row in tx.db.execute(query.group_by(standings.c.status))}
