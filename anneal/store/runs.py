"""Live runs: which patches each one met, and how it ended. A run's messages are stored as an episode."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Row, func, select

from anneal.model.effects import STOPS
from anneal.model.events import OutcomeEvent, RunEvent
from anneal.store import episodes, tables
from anneal.store.database import Transaction, among, chunks, encode, insert_rows, now
from anneal.store.tables import early_outcomes, encounters, runs


def by_uid(tx: Transaction, uids: Collection[str]) -> dict[str, Row[Any]]:
    query = select(runs).where(runs.c.process == tx.process)
    return {row.uid: row for test in among(runs.c.uid, uids) for row in tx.db.execute(query.where(test))}


def latest_by_id(tx: Transaction, ids: Collection[str]) -> dict[str, Row[Any]]:
    query = select(runs).where(runs.c.process == tx.process)
    rows = [row for test in among(runs.c.id, ids) for row in tx.db.execute(query.where(test))]
    return {row.id: row for row in sorted(rows, key=lambda row: (row.started, row.seq))}


def of_episode(tx: Transaction, episode: str) -> Row[Any] | None:
    return tx.db.execute(select(runs).where(runs.c.process == tx.process, runs.c.episode == episode)).first()


def spare_name(id: str, uid: str) -> str:
    """For the episode of a run whose id is in use, such as a ticket's second attempt."""
    return f"{id[:280]}~{uid[:12]}"


class RunRows(NamedTuple):
    """A run's rows, without the process and row numbers. Building them is most of the work, and needs no lock."""

    event: RunEvent
    run: dict[str, Any]
    encounters: list[dict[str, Any]]
    episode: dict[str, Any]


def rows_of(event: RunEvent, episode_id: str | None = None) -> RunRows:
    """The run keeps the time at which it really started, which rollouts go by, even where its clock was fixed."""
    clock = {"time": event.now.isoformat()} if event.now else {}
    decisions = [decision.model_dump(exclude_defaults=True) for decision in event.decisions]
    episode = episodes.row_of(
        event.episode.to_data() | {"id": episode_id or event.episode.id, "outcome": event.outcome} | clock, decisions
    )
    run = {
        "uid": event.uid,
        "length": event.length,
        "finished": event.finished,
        "revision": event.revision,
        "outcome": event.outcome,
        "judged": event.judged,
        "errors": event.errors,
        "id": event.episode.id,
        "episode": episode["id"],
        "started": event.episode.time.timestamp() if event.episode.time else 0,
        "outcome_time": 0,
        "metrics": encode(event.metrics) if event.metrics else "{}",
        "decisions": encode(decisions),
        "deviations": len(event.deviations),
    }
    return RunRows(event, run, _encounters(event), episode)


def add(tx: Transaction, batch: Sequence[RunRows]) -> None:
    """Store the runs with their episodes."""
    shared = {"process": tx.process, "stored_at": now()}
    episodes.add_rows(tx, [each.episode for each in batch])
    seqs = dict(insert_rows(tx.db, runs.name, [each.run | shared for each in batch], returning="uid, seq"))
    met = [row | {"run": seqs[each.event.uid], "process": tx.process} for each in batch for row in each.encounters]
    insert_rows(tx.db, encounters.name, met)


def _encounters(event: RunEvent) -> list[dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = {}
    blank = {"enforced": True, "percent": None, "matched": 0, "stopped": 0, "unknown": 0}

    def row(key: str) -> dict[str, Any]:
        return rows.get(key) or rows.setdefault(key, blank | {"patch": key})

    for decision in event.decisions:
        for key in decision.patches:
            row(key)["matched"] += 1
        for key in decision.unknown:
            row(key)["unknown"] += 1
        for key in decision.by if decision.kind in STOPS else ():
            row(key)["stopped"] += 1
    for key, (enforced, percent) in event.arms.items():
        row(key).update(enforced=enforced, percent=percent)
    return list(rows.values())


def remove(tx: Transaction, seqs: Collection[int]) -> None:
    """Remove the runs with their episodes."""
    for part in chunks(seqs):
        theirs = tables.episodes.c.id.in_(select(runs.c.episode).where(runs.c.seq.in_(part)))
        tx.db.execute(tables.episodes.delete().where(tables.episodes.c.process == tx.process, theirs))
        tx.db.execute(encounters.delete().where(encounters.c.run.in_(part)))
        tx.db.execute(runs.delete().where(runs.c.seq.in_(part)))


def set_late_outcome(
    tx: Transaction, run: Row[Any], outcome: str | None, metrics: Mapping[str, float], time: float
) -> bool:
    """Apply a late outcome, unless a later one has been applied. Returns whether it was applied."""
    this = (runs.c.seq == run.seq) & (runs.c.outcome_time <= time)
    known = tx.db.scalar(select(runs.c.metrics).where(runs.c.seq == run.seq)) if metrics else None
    values = {"outcome": func.coalesce(outcome, runs.c.outcome), "outcome_time": time}
    values |= {"metrics": encode(json.loads(known) | dict(metrics))} if known else {}
    return bool(tx.db.execute(runs.update().where(this).values(values)).rowcount)


def hold(tx: Transaction, events: Sequence[OutcomeEvent]) -> None:
    """Keep outcomes whose runs have not been reported yet."""
    rows = [{"process": tx.process, "id": e.id, "stored_at": now(), "body": encode(e.model_dump())} for e in events]
    if rows:
        tx.db.execute(early_outcomes.insert(), rows)


def take_held(tx: Transaction, ids: Collection[str]) -> list[OutcomeEvent]:
    table = early_outcomes
    if not tx.db.scalar(select(table.c.seq).limit(1)):
        return []
    taking = (table.delete().where(table.c.process == tx.process, test) for test in among(table.c.id, ids))
    bodies = [body for query in taking for body in tx.db.scalars(query.returning(table.c.body))]
    return [OutcomeEvent.model_validate(json.loads(body)) for body in bodies]


def encounter(tx: Transaction, run: int, key: str) -> Row[Any] | None:
    return tx.db.execute(select(encounters).where(encounters.c.run == run, encounters.c.patch == key)).first()


def not_enforced(tx: Transaction, run: int) -> list[str]:
    """The patch versions that the run met while they were off for it: in shadow, or in a canary that it was outside."""
    query = select(encounters.c.patch).where(encounters.c.run == run, ~encounters.c.enforced)
    return list(tx.db.scalars(query.order_by(encounters.c.patch)))


def latest(tx: Transaction, keys: Collection[str] | None, limit: int, skip: int = 0) -> list[dict[str, Any]]:
    """Newest first: all runs, or those in which one of these patch versions matched, in force or not."""
    query = select(runs.c.id, runs.c.episode, runs.c.started, runs.c.outcome).where(runs.c.process == tx.process)
    if keys is not None:
        query = query.join(encounters).add_columns(encounters.c.patch, encounters.c.matched, encounters.c.stopped)
        query = query.add_columns(encounters.c.enforced, encounters.c.percent)
        met = (encounters.c.matched > 0) | ~encounters.c.enforced
        query = query.where(encounters.c.process == tx.process, encounters.c.patch.in_(keys), met)
    return [
        dict(row) for row in tx.db.execute(query.order_by(runs.c.started.desc()).limit(limit).offset(skip)).mappings()
    ]
