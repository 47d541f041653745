"""What the monitor reads of live runs."""

import json
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import or_, select

from anneal.store.database import Transaction
from anneal.store.tables import encounters, runs


class Sample(NamedTuple):
    started: float
    percent: float
    enforced: bool
    value: float | None
    ceded: float
    """The largest share that a newer version of the patch had in this run."""


class Traffic(NamedTuple):
    """When runs started, oldest first: all of them, and those in which something happened."""

    starts: list[float]
    errors: list[float]
    stopped: dict[str, list[float]]
    unknown: dict[str, list[float]]


def samples(tx: Transaction, key: str, metric: str | None, successors: Collection[str] = ()) -> list[Sample]:
    """The runs that a version in rollout matched or would have, oldest first, with the metric or 1 for success.

    Runs with one id fall into one arm, so they are no independent draws, and only the latest counts. A run in which
    one of the `successors` took the version's place is in neither arm.
    """
    taken: set[int] = set()
    ceded: dict[int, float] = {}
    rivals = select(encounters.c.run, encounters.c.patch, encounters.c.enforced, encounters.c.percent)
    for rival in tx.db.execute(rivals.where(encounters.c.process == tx.process, encounters.c.patch.in_(successors))):
        if rival.enforced:
            taken.add(rival.run)
        elif rival.percent and rival.patch.partition("@")[0] == key.partition("@")[0]:
            ceded[rival.run] = max(rival.percent, ceded.get(rival.run, 0))
    reported = runs.c.metrics if metric else runs.c.outcome
    query = (
        select(runs.c.seq, runs.c.id, runs.c.started, encounters.c.percent, encounters.c.enforced, reported)
        .join_from(encounters, runs)
        .where(encounters.c.process == tx.process, encounters.c.patch == key, encounters.c.percent.is_not(None))
        .order_by(runs.c.started, runs.c.seq)
    )
    latest: dict[str, Sample] = {}
    for seq, id, started, percent, enforced, text in tx.db.execute(query):
        value = json.loads(text).get(metric) if metric else None if text is None else float(text == "success")
        latest.pop(id, None)
        if seq not in taken:
            latest[id] = Sample(started, percent, enforced, value, ceded.get(seq, 0))
    return list(latest.values())


def traffic(tx: Transaction, limit: int, until: float) -> Traffic:
    """The latest `limit` runs that started by `until`."""
    ours = runs.c.process == tx.process, runs.c.started <= until
    query = select(runs.c.started, runs.c.errors).where(*ours).order_by(runs.c.started.desc()).limit(limit)
    latest = tx.db.execute(query).all()[::-1]
    found = Traffic([run.started for run in latest], [run.started for run in latest if run.errors], {}, {})
    if latest:
        met = (
            select(encounters.c.patch, runs.c.started, encounters.c.stopped, encounters.c.unknown)
            .join_from(runs, encounters)
            .where(*ours, runs.c.started >= found.starts[0], or_(encounters.c.stopped > 0, encounters.c.unknown > 0))
        )
        for key, started, stopped, unknown in tx.db.execute(met.order_by(runs.c.started)):
            if stopped:
                found.stopped.setdefault(key, []).append(started)
            if unknown:
                found.unknown.setdefault(key, []).append(started)
    return found
