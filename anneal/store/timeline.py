"""The latest episodes, each with what is known of when it ran and what patches did in it."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import func, select

from anneal.store.database import Transaction
from anneal.store.tables import episodes, runs


class Entry(NamedTuple):
    episode: dict[str, Any]
    stored_at: str
    started: float | None
    """By the interceptor's clock. None for an episode that no interceptor recorded."""
    acted: frozenset[str]
    """The keys of the patch versions that stopped or changed something."""
    legs: str | None
    """Of a run that went on from messages, as JSON text."""


def latest(tx: Transaction, count: int) -> Iterator[Entry]:
    """Oldest first, a few in memory at a time."""
    before = select(episodes.c.seq).where(episodes.c.process == tx.process).order_by(episodes.c.seq.desc())
    last_left_out = tx.db.scalar(before.offset(count).limit(1)) or 0
    joined = episodes.outerjoin(runs, (runs.c.process == episodes.c.process) & (runs.c.episode == episodes.c.id))
    query = (
        select(episodes.c.body, episodes.c.stored_at, runs.c.started, runs.c.decisions, runs.c.legs)
        .select_from(joined)
        # `|| ''` keeps SQLite from using an index and then sorting every body.
        .where(episodes.c.process + "" == tx.process, episodes.c.seq > last_left_out)
        .order_by(episodes.c.seq)
    )
    for body, stored_at, started, decisions, legs in tx.db.execute(query, execution_options={"yield_per": 200}):
        made = json.loads(decisions) if decisions else ()
        acted = frozenset(key for each in made if each.get("kind", "allow") != "allow" for key in each.get("by", ()))
        yield Entry(json.loads(body), stored_at, started or None, acted, legs)


def tally(tx: Transaction) -> list[tuple[str | None, int, int]]:
    """For each outcome, how many episodes have it, and the sum of their serial numbers."""
    query = select(episodes.c.outcome, func.count(), func.sum(episodes.c.seq)).where(episodes.c.process == tx.process)
    rows = tx.db.execute(query.group_by(episodes.c.outcome).order_by(episodes.c.outcome))
    return [(outcome, count, total) for outcome, count, total in rows]
