"""Whether a reviewer found a patch's stop right or wrong. A mark holds for every version of the patch."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import select

from anneal.model.versions import Version
from anneal.store import audit
from anneal.store.database import Transaction, chunks, now
from anneal.store.tables import marks


def by_patch(tx: Transaction) -> defaultdict[str, dict[tuple[str, str], bool]]:
    """For each patch id, and then by episode and step, whether the stop is right."""
    found = defaultdict[str, dict[tuple[str, str], bool]](dict)
    query = select(marks).where(marks.c.process == tx.process)
    for row in tx.db.execute(query.order_by(marks.c.stored_at, marks.c.episode, marks.c.step)):
        found[row.patch][row.episode, row.step] = row.is_right
    return found


def put(tx: Transaction, version: Version, episode: str, step: str, right: bool | None) -> None:
    """None takes the mark away. The log can never be erased, so it does not name the episode."""
    key = {"process": tx.process, "patch": version.id, "episode": episode, "step": step}
    tx.db.execute(marks.delete().filter_by(**key))
    if right is not None:
        tx.db.execute(marks.insert().values(**key, is_right=right, author=tx.actor, stored_at=now()))
    said = "its mark is cleared" if right is None else "the stop is right" if right else "the stop is wrong"
    audit.record(tx, "mark", version.key, step=step, right=right, reason=said)


def erase(tx: Transaction, episodes: Collection[str]) -> None:
    for part in chunks(episodes):
        tx.db.execute(marks.delete().where(marks.c.process == tx.process, marks.c.episode.in_(part)))
