"""One page of a long list, without reading the rest."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, func, select

from anneal.model.versions import PatchStatus
from anneal.store import processes, search
from anneal.store.database import Transaction, encode
from anneal.store.tables import alerts, episodes, patches, runs, standings

MAX_ATTEMPTS = 1000

_SUMMARY: Select[Any] = select(
    *(episodes.c[name] for name in ("seq", "id", "outcome", "task", "calls", "stored_at", "process")), runs.c.finished
).outerjoin(runs, search.RUN_OF_EPISODE)


def patch_keys(
    tx: Transaction, statuses: Collection[PatchStatus], *, newest_first: bool, limit: int, skip: int
) -> list[str]:
    """Each is an `id@version`."""
    query = select(patches.c.id, patches.c.version).join(standings)
    query = query.where(patches.c.process == tx.process, standings.c.status.in_(statuses))
    query = query.order_by(patches.c.seq.desc() if newest_first else patches.c.seq)
    return [f"{row.id}@{row.version}" for row in tx.db.execute(query.limit(limit).offset(skip))]


def _matching(tx: Transaction, words: Sequence[str], besides: Collection[int]) -> list[ColumnElement[bool]]:
    return [search.having(tx.db, words), episodes.c.seq.not_in(besides)] if words else []


def episode_tally(tx: Transaction, words: Sequence[str], besides: Collection[int]) -> dict[str, int]:
    """How many episodes have all the words, by outcome, which is `none` for those that have none."""
    query = select(episodes.c.outcome, func.count()).where(episodes.c.process == tx.process)
    rows = tx.db.execute(query.where(*_matching(tx, words, besides)).group_by(episodes.c.outcome))
    return {outcome or "none": count for outcome, count in rows}


def episode_page(
    tx: Transaction, words: Sequence[str], besides: Collection[int], *, outcome: str | None, limit: int, skip: int
) -> list[dict[str, Any]]:
    """Summaries of the episodes that have all the words, newest first."""
    # `|| ''` keeps SQLite from using an index and then sorting every episode.
    query = _SUMMARY.where(episodes.c.process + "" == tx.process, *_matching(tx, words, besides))
    if outcome:
        query = query.where(func.coalesce(episodes.c.outcome, "none") == outcome)
    rows = tx.db.execute(query.order_by(episodes.c.seq.desc()).limit(limit).offset(skip))
    return [dict(row) for row in rows.mappings()]


def named(tx: Transaction, id: str) -> list[dict[str, Any]]:
    """Summaries of the episodes with this id in any process, and after them of the other attempts of their runs."""
    found = []
    for process in processes.names(tx.db):
        here = runs.c.process == process
        run_id = tx.db.scalar(select(runs.c.id).where(here, runs.c.episode == id)) or id
        attempts = select(runs.c.episode).where(here, runs.c.id == run_id).order_by(runs.c.seq.desc())
        ids = {id, run_id, *tx.db.scalars(attempts.limit(MAX_ATTEMPTS))}
        query = _SUMMARY.where(episodes.c.process == process, episodes.c.id.in_(ids))
        found += [dict(row) for row in tx.db.execute(query).mappings()]
    return sorted(found, key=lambda row: (row["process"] != tx.process, row["process"], row["id"] != id, -row["seq"]))


def handovers(tx: Transaction, id: str) -> list[dict[str, Any]]:
    """The escalations of runs with this id, in any process, newest first. One is reported before its run is."""
    opening = encode({"run": id})[:-1] + ","
    query = select(alerts.c.process, alerts.c.key, alerts.c.stored_at, alerts.c.body)
    query = query.where(alerts.c.kind == "escalation", func.substr(alerts.c.body, 1, len(opening)) == opening)
    rows = tx.db.execute(query.order_by(alerts.c.seq.desc()).limit(MAX_ATTEMPTS)).mappings()
    return [{**row, "body": json.loads(row["body"])} for row in rows]


def contents(tx: Transaction, seq: int) -> Row[*tuple[Any, ...]]:
    """The `body` of an episode of any process, and if it is a live run its `decisions`, `finished` and `outcome`."""
    query = select(episodes.c.body, runs.c.decisions, runs.c.finished, runs.c.outcome).select_from(episodes)
    return tx.db.execute(query.outerjoin(runs, search.RUN_OF_EPISODE).where(episodes.c.seq == seq).limit(1)).one()
