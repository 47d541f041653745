"""Whether a reviewer found a patch's stop right or wrong. A mark holds for each version with the same effect."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from sqlalchemy import Row, select

from anneal.model.versions import Version
from anneal.store import audit, patches
from anneal.store.database import Transaction, chunks, now
from anneal.store.tables import marks


class MarkReader:
    """Reads the marks once, so make a new one after a change."""

    def __init__(self, tx: Transaction) -> None:
        self._tx, self._rows = tx, defaultdict[str, list[Row[Any]]](list)
        query = select(marks).where(marks.c.process == tx.process)
        for row in tx.db.execute(query.order_by(marks.c.stored_at, marks.c.episode, marks.c.step)):
            self._rows[row.patch.partition("@")[0]].append(row)

    def of(self, version: Version) -> dict[tuple[str, str], bool]:
        """By episode and step, whether the stop is right."""
        rows = self._rows[version.id]
        names = _alike(self._tx, version) if rows else []
        return {(row.episode, row.step): row.is_right for row in rows if row.patch in names}


def _alike(tx: Transaction, version: Version) -> list[str]:
    """The keys of the versions with its effect; and its bare id, for marks that name no version."""
    versions = patches.versions_of(tx, version.id)
    return [version.id, *(each.key for each in versions if _effect(each) == _effect(version))]


def _effect(version: Version) -> object:
    """What it does to a call, whatever the agent is told."""
    rule = version.patch.rule
    return rule.effect, rule.target, dict(rule.args), rule.edits


def put(tx: Transaction, version: Version, episode: str, step: str, right: bool | None) -> None:
    """None takes the mark away. The log can never be erased, so it does not name the episode."""
    key = {"process": tx.process, "episode": episode, "step": step}
    tx.db.execute(marks.delete().filter_by(**key).where(marks.c.patch.in_(_alike(tx, version))))
    if right is not None:
        row = key | {"patch": version.key, "is_right": right, "author": tx.actor, "stored_at": now()}
        tx.db.execute(marks.insert().values(row))
    said = "its mark is cleared" if right is None else "the stop is right" if right else "the stop is wrong"
    audit.record(tx, "mark", version.key, step=step, right=right, reason=said)


def erase(tx: Transaction, episodes: Collection[str]) -> None:
    for part in chunks(episodes):
        tx.db.execute(marks.delete().where(marks.c.process == tx.process, marks.c.episode.in_(part)))
