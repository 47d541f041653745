"""How often each patch matched in live runs. Times are those at which runs started, in seconds since 1970."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, case, func, or_, select, true

from anneal.store.database import Transaction, among, encode
from anneal.store.tables import audit, encounters, episodes, graphs, runs


class UsageCounts(NamedTuple):
    """A patch version's runs, counted by the value of its condition."""

    matched: int = 0
    """Runs in which it matched, or would have, and was never unknown."""
    unknown: int = 0


def run_count(tx: Transaction, since: float) -> int:
    return tx.db.scalar(select(func.count()).where(runs.c.process == tx.process, runs.c.started >= since)) or 0


def first_run(tx: Transaction) -> float | None:
    return _time(tx, select(func.min(runs.c.started)).where(runs.c.process == tx.process))


def uses(tx: Transaction, since: float, key: str | None = None) -> dict[str, UsageCounts]:
    """By `id@version`: of each version that was met in a run, or of just that one."""
    unknown = encounters.c.unknown > 0
    query = (
        select(encounters.c.patch, func.count(case((~unknown, 1))), func.count(case((unknown, 1))))
        .join_from(encounters, runs)
        .where(encounters.c.process == tx.process, runs.c.started >= since)
        .group_by(encounters.c.patch)
    )
    rows = tx.db.execute(query.where(encounters.c.patch == key) if key else query)
    return {patch: UsageCounts(*counts) for patch, *counts in rows}


def runs_acted_in(tx: Transaction, keys: Sequence[str], rewriting: Sequence[str]) -> int:
    """The runs in which one of these versions stopped something, or one of the `rewriting` ones matched."""
    stopped, matched = encounters.c.stopped > 0, encounters.c.matched > 0
    tests = [stopped & test for test in among(encounters.c.patch, keys)]
    tests += [matched & test for test in among(encounters.c.patch, rewriting)]
    query = select(func.count(encounters.c.run.distinct())).where(encounters.c.process == tx.process)
    return (tx.db.scalar(query.where(or_(*tests))) or 0) if tests else 0


def last_call(tx: Transaction, tools: Sequence[str]) -> float | None:
    """The latest run that called one of the tools; with none given, the latest of all."""
    return _time(tx, _latest(tx).where(_calls(tools)))


def last_known(tx: Transaction, key: str, tools: Sequence[str]) -> float | None:
    """The latest run in which the version was evaluated, and was never unknown. A false answer leaves no encounter."""
    met = select(encounters.c.run).where(encounters.c.run == runs.c.seq, encounters.c.patch == key)
    unsettled = met.where((encounters.c.unknown > 0) | ~encounters.c.enforced)
    return _time(tx, _latest(tx).where(~unsettled.exists(), met.exists() | _calls(tools)))


def graph_history(tx: Transaction) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each version of the graph, oldest first, with when it was stored."""
    query = select(graphs.c.stored_at, graphs.c.body).where(graphs.c.process == tx.process).order_by(graphs.c.version)
    return ((stored_at, json.loads(body)) for stored_at, body in tx.db.execute(query))


def logged(tx: Transaction, action: str) -> set[str]:
    """The subjects of the audit log's entries with this action."""
    return set(tx.db.scalars(select(audit.c.subject).where(audit.c.process == tx.process, audit.c.action == action)))


def _time(tx: Transaction, query: Select[Any]) -> float | None:
    found: float | None = tx.db.scalar(query)
    return found


def _latest(tx: Transaction) -> Select[Any]:
    with_episode = runs.join(episodes, (episodes.c.process == runs.c.process) & (episodes.c.id == runs.c.episode))
    query = select(runs.c.started).select_from(with_episode).where(runs.c.process == tx.process)
    return query.order_by(runs.c.started.desc()).limit(1)


def _calls(tools: Sequence[str]) -> ColumnElement[bool]:
    """An episode is stored as compact JSON, in which the quotes of any text that looks like a call are escaped."""
    named = [episodes.c.body.contains(f'"name":{encode(tool)}', autoescape=True) for tool in tools]
    return or_(*named) if named else true()
