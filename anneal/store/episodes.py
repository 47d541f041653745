"""Stored episodes."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import func, select

from anneal.errors import InputError
from anneal.store import search
from anneal.store.database import Transaction, among, digest, encode, insert_rows, now
from anneal.store.tables import episodes

SET_BY = "outcome_set_by"
"""In a stored episode: who gave the outcome, where it is not the episode's own."""


def content_digest(episode: Mapping[str, Any]) -> str:
    """An episode stays the same episode when it gains or changes its outcome."""
    return digest({key: value for key, value in episode.items() if key not in ("outcome", SET_BY)})


def call_count(episode: Mapping[str, Any]) -> int:
    return sum(len(m.get("tool_calls") or ()) for m in episode["messages"] if m["role"] == "assistant")


def known(tx: Transaction, ids: Iterable[str]) -> dict[str, tuple[str, str | None]]:
    """The content digest and outcome of those of `ids` that are stored."""
    query = select(episodes.c.id, episodes.c.digest, episodes.c.outcome)
    queries = (query.where(episodes.c.process == tx.process, test) for test in among(episodes.c.id, ids))
    return {row.id: (row.digest, row.outcome) for query in queries for row in tx.db.execute(query)}


def row_of(episode: Mapping[str, Any], decisions: Iterable[Mapping[str, Any]] = ()) -> dict[str, Any]:
    """The episode's columns, and under `words` its entry in the full-text index."""
    return _columns(episode) | {"words": search.words_of(episode, decisions)}


def _columns(episode: Mapping[str, Any]) -> dict[str, Any]:
    copied = {name: episode.get(name) for name in ("id", "outcome", "task")}
    return copied | {"digest": content_digest(episode), "calls": call_count(episode), "body": encode(episode)}


def add(tx: Transaction, batch: Sequence[Mapping[str, Any]]) -> None:
    add_rows(tx, [row_of(episode) for episode in batch])


def add_rows(tx: Transaction, rows: Sequence[dict[str, Any]]) -> None:
    shared = {"process": tx.process, "stored_at": now()}
    stored = [row | shared for row in rows]
    words = {row["id"]: row.pop("words") for row in stored}
    seqs = insert_rows(tx.db, episodes.name, stored, returning="seq, id")
    search.add(tx.db, [(seq, words[id]) for seq, id in sorted(map(tuple, seqs))])


def overwrite(tx: Transaction, episode: Mapping[str, Any]) -> None:
    this = (episodes.c.process == tx.process) & (episodes.c.id == episode["id"])
    before, columns = tx.db.execute(select(episodes.c.seq, episodes.c.digest).where(this)).one(), _columns(episode)
    tx.db.execute(episodes.update().where(this).values(columns))
    if before.digest != columns["digest"]:
        search.renew(tx.db, before.seq)


def set_outcome(tx: Transaction, id: str, outcome: str) -> None:
    if known(tx, [id]):  # a run outlives an episode that has been erased
        stored = get(tx, id)
        stored.pop(SET_BY, None)
        overwrite(tx, stored | {"outcome": outcome})


def number_of(tx: Transaction, id: str) -> int | None:
    return tx.db.scalars(select(episodes.c.seq).where(episodes.c.process == tx.process, episodes.c.id == id)).first()


def id_of(tx: Transaction, number: int, at: str) -> str | None:
    """The episode that had this number at that time. SQLite gives an erased episode's number out again."""
    return tx.db.scalars(select(episodes.c.id).where(episodes.c.seq == number, episodes.c.stored_at <= at)).first()


def get(tx: Transaction, id: str) -> dict[str, Any]:
    body = tx.db.scalar(select(episodes.c.body).where(episodes.c.process == tx.process, episodes.c.id == id))
    if body is None:
        raise InputError(f"there is no episode {id!r}", hint="`anneal episodes` lists them")
    episode: dict[str, Any] = json.loads(body)
    return episode


def count(tx: Transaction) -> int:
    return tx.db.scalar(select(func.count()).where(episodes.c.process == tx.process)) or 0


def bodies(tx: Transaction) -> Iterator[str]:
    """The JSON text of every episode, oldest first, a few in memory at a time."""
    # `|| ''` keeps SQLite from using an index and then sorting every body.
    query = select(episodes.c.body).where(episodes.c.process + "" == tx.process).order_by(episodes.c.seq)
    yield from tx.db.scalars(query, execution_options={"yield_per": 200})


def latest_bodies(tx: Transaction, mentioning: str, limit: int) -> list[str]:
    """The JSON text of the newest episodes that have a name in them as a whole string."""
    query = select(episodes.c.body).where(episodes.c.process + "" == tx.process)
    query = query.where(episodes.c.body.contains(encode(mentioning), autoescape=True))
    return list(tx.db.scalars(query.order_by(episodes.c.seq.desc()).limit(limit)))
