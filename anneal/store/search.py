"""The full-text index of the episodes: FTS5 in SQLite, and a GIN index in PostgreSQL.

Both are given words that are already folded and split, and add no rule of their own. An entry goes when its episode
does. The index is derived, so it is not among the tables, and not in a backup.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, column, event, func, select, table, text

from anneal.model.passages import episode_passages
from anneal.model.words import MIN_PART, indexed_words
from anneal.store.database import insert_rows
from anneal.store.tables import episodes, metadata, runs

NAME = "episode_words"
MAX_BYTES = 800_000  # of one episode's distinct words; PostgreSQL takes no more than a megabyte
BATCH = 200
RUN_OF_EPISODE = (runs.c.process == episodes.c.process) & (runs.c.episode == episodes.c.id)

_index = table(NAME, column("rowid"), column("words"))
_SCHEMA = {
    "sqlite": (
        f"CREATE VIRTUAL TABLE {NAME} USING fts5(words, tokenize=ascii, detail=none, columnsize=0)",
        f"CREATE TRIGGER {NAME}_go AFTER DELETE ON episodes BEGIN DELETE FROM {NAME} WHERE rowid = old.seq; END",
    ),
    "postgresql": (
        f"CREATE TABLE {NAME} (rowid BIGINT PRIMARY KEY REFERENCES episodes ON DELETE CASCADE, words TSVECTOR)",
        f"ALTER TABLE {NAME} ALTER words SET STATISTICS 0",  # which would keep words, and tempt it to scan the table
        f"CREATE INDEX {NAME}_by_word ON {NAME} USING gin (words)",
    ),
}


def create(db: Connection) -> None:
    for statement in _SCHEMA[db.dialect.name]:
        db.exec_driver_sql(statement)


@event.listens_for(metadata, "before_drop")
def _drop(_: object, db: Connection, **__: object) -> None:
    db.exec_driver_sql(f"DROP TABLE IF EXISTS {NAME}")


def words_of(episode: Mapping[str, Any], decisions: Iterable[Mapping[str, Any]] = ()) -> str:
    words = indexed_words([episode["id"], *(passage for _, passage in episode_passages(episode, decisions))])
    return words if len(words) < MAX_BYTES // 4 else words.encode()[:MAX_BYTES].decode(errors="ignore")


def add(db: Connection, entries: Iterable[tuple[int, str]]) -> None:
    """Each entry is an episode's row number and its words."""
    insert_rows(db, NAME, [{"rowid": seq, "words": words} for seq, words in entries])


def renew(db: Connection, seq: int) -> None:
    """After an episode has changed."""
    db.execute(_index.delete().where(_index.c.rowid == seq))
    add(db, _entries(db, episodes.c.seq == seq))


def fill(db: Connection) -> None:
    """Index the episodes that come after the last one in the index."""
    last = db.scalar(select(func.max(_index.c.rowid))) or 0
    while entries := _entries(db, episodes.c.seq > last):
        add(db, entries)
        last = entries[-1][0]


def _entries(db: Connection, test: ColumnElement[bool]) -> list[tuple[int, str]]:
    decisions = select(runs.c.decisions).where(RUN_OF_EPISODE).limit(1).scalar_subquery()
    query = select(episodes.c.seq, episodes.c.body, decisions).where(test).order_by(episodes.c.seq).limit(BATCH)
    return [(seq, words_of(json.loads(body), json.loads(made or "[]"))) for seq, body, made in db.execute(query)]


def having(db: Connection, words: Sequence[str]) -> ColumnElement[bool]:
    """The test for episodes with all these words. They come from `query_words`, so none holds a quote or a sign."""
    if db.dialect.name == "sqlite":
        wanted = " ".join(f'"{word}"' + "*" * (len(word) >= MIN_PART) for word in words)
        found = f"SELECT rowid FROM {NAME} WHERE {NAME} MATCH :wanted"
    else:
        wanted = " & ".join(f"'{word}'" + ":*" * (len(word) >= MIN_PART) for word in words)
        # The offset keeps the planner from testing each episode in turn.
        found = f"SELECT rowid FROM {NAME} WHERE words @@ CAST(:wanted AS TSQUERY) OFFSET 0"
    return episodes.c.seq.in_(text(found).bindparams(wanted=wanted).columns(column("rowid")))
