"""Removing episodes, with all that was stored because of them, and taking a text out of any other row."""

import json
import secrets
from collections.abc import Callable, Collection, Iterator
from typing import Any

from sqlalchemy import select

from anneal.store import approvals, marks, tables
from anneal.store.corrections import remove_outdated
from anneal.store.database import Transaction, among, encode
from anneal.store.holdings import Holding
from anneal.store.runs import remove
from anneal.store.tables import alerts, corrections, early_outcomes, episodes, experiences, fixes, runs, standings

ERASED = "(erased)"
_EMPTIED = {"assessment", "verdict", "doubt"}  # each is worked out again


def stored_before(tx: Transaction, time: str) -> list[str]:
    return list(
        tx.db.scalars(select(episodes.c.id).where(episodes.c.process == tx.process, episodes.c.stored_at < time))
    )


def oldest_day(tx: Transaction) -> str:
    """The day on which the first of the process's episodes was stored, if it has any."""
    query = select(episodes.c.stored_at).where(episodes.c.process + "" == tx.process).order_by(episodes.c.seq)
    return (tx.db.scalar(query.limit(1)) or "").partition("T")[0]


def alerts_of(tx: Transaction, ids: Collection[str]) -> list[str]:
    """The keys of the alerts about these episodes' runs."""
    query = select(runs.c.id).where(runs.c.process == tx.process)
    run_ids = {*ids, *(id for test in among(runs.c.episode, ids) for id in tx.db.scalars(query.where(test)))}
    rows = tx.db.execute(select(alerts.c.key, alerts.c.body).where(alerts.c.process == tx.process))
    return [key for key, body in rows if json.loads(body).get("run") in run_ids]


def erase_alerts(tx: Transaction, keys: Collection[str]) -> None:
    for test in among(alerts.c.key, keys):
        tx.db.execute(alerts.delete().where(alerts.c.process == tx.process, test))


def assessments(tx: Transaction) -> Iterator[tuple[int, Any]]:
    """Each with the number of its patch version."""
    query = select(standings.c.patch, standings.c.assessment).join(tables.patches)
    rows = tx.db.execute(query.where(tables.patches.c.process == tx.process, standings.c.assessment.is_not(None)))
    return ((patch, json.loads(assessment)) for patch, assessment in rows)


def erase_assessments(tx: Transaction, patches: Collection[int]) -> None:
    for test in among(standings.c.patch, patches):
        tx.db.execute(standings.update().where(test).values(assessment=None))


def fixes_from(tx: Transaction, ids: Collection[str]) -> list[str]:
    rows = tx.db.execute(select(fixes.c.id, fixes.c.body).where(fixes.c.process == tx.process))
    return [id for id, body in rows if (fix := json.loads(body))["source"] == "episode" and fix["origin"] in ids]


def erase_fixes(tx: Transaction, ids: Collection[str]) -> None:
    """A fix takes its pitfalls with it, and the last fix its experience."""
    for fix in tx.db.execute(select(fixes).where(fixes.c.process == tx.process, fixes.c.id.in_(ids))).all():
        this, own = experiences.c.seq == fix.experience, json.loads(fix.body).get("pitfalls", ())
        tx.db.execute(fixes.delete().where(fixes.c.seq == fix.seq))
        pitfalls = json.loads(tx.db.execute(select(experiences.c.pitfalls).where(this)).scalar_one())
        tx.db.execute(experiences.update().where(this).values(pitfalls=encode([p for p in pitfalls if p not in own])))
        has_fixes = select(fixes.c.seq).where(fixes.c.experience == fix.experience).exists()
        tx.db.execute(experiences.delete().where(this, ~has_fixes))


def erase(tx: Transaction, ids: Collection[str]) -> int:
    """For a hundred episodes or so. Returns how many corrections went with them."""
    query = select(runs.c.seq, runs.c.id, runs.c.uid).where(runs.c.process == tx.process, runs.c.episode.in_(ids))
    found = tx.db.execute(query).all()
    run_ids = {*ids, *(row.id for row in found)}
    remove(tx, [row.seq for row in found])
    tx.db.execute(episodes.delete().where(episodes.c.process == tx.process, episodes.c.id.in_(ids)))
    marks.erase(tx, ids)
    approvals.erase_of_runs(tx, {row.uid for row in found}, run_ids)
    held = early_outcomes.c.process == tx.process, early_outcomes.c.id.in_(run_ids)
    tx.db.execute(early_outcomes.delete().where(*held))
    rows = tx.db.execute(select(corrections.c.seq, corrections.c.body).where(corrections.c.process == tx.process)).all()
    gone = [seq for seq, body in rows if not {*map(json.loads(body).get, ("wrong", "right"))}.isdisjoint(ids)]
    for test in among(corrections.c.seq, gone):
        tx.db.execute(corrections.delete().where(test))
    return len(gone)


def erase_text(tx: Transaction, row: Holding, holds: Callable[[Any], bool]) -> None:
    """Take the text out of a row that is neither an episode's nor a patch's. Most rows go whole."""
    table = tables.metadata.tables[row.table]
    change = table.update().filter_by(**row.key)

    def stored(column: str) -> Any:
        return json.loads(tx.db.execute(select(table.c[column]).filter_by(**row.key)).scalar_one())

    if emptied := row.erasable & _EMPTIED:
        tx.db.execute(change.values(dict.fromkeys(emptied)))
    if row.erasable == emptied:
        return
    if table is fixes:
        erase_fixes(tx, [row.names["id"]])
    elif table is experiences:
        tx.db.execute(change.values(pitfalls=encode([each for each in stored("pitfalls") if not holds(each)])))
    elif table is tables.evaluations:
        tx.db.execute(change.values(body=encode(_renamed(stored("body"), holds, {}))))
    else:
        if table is corrections:
            remove_outdated(tx)
        tx.db.execute(table.delete().filter_by(**row.key))


def _renamed(value: Any, holds: Callable[[Any], bool], names: dict[str, str], depth: int = 0) -> Any:
    """An evaluation keeps its figures, since a bad one stands in the way of an approval. Its fields and arms stay."""
    if isinstance(value, dict):
        return {
            key if depth < 2 else _renamed(key, holds, names): _renamed(part, holds, names, depth + 1)
            for key, part in value.items()
        }
    if isinstance(value, list):
        return [_renamed(part, holds, names, depth + 1) for part in value]
    if isinstance(value, str) and holds(value):
        return names.setdefault(value, f"{ERASED} {secrets.token_hex(4)}")
    return value
