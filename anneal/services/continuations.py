"""Storing the runs that went on from messages, so that a conversation is one run with one episode."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from typing import Any

from anneal.conditions.values import MASKED
from anneal.model.events import RunEvent
from anneal.model.legs import Leg, conversations_of, joined, settled
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import episodes, legs, runs
from anneal.store.database import encode


def store_legs(tx: WorkspaceTransaction, id: str, events: Sequence[RunEvent]) -> bool:
    """The records all have this id, and different uids. Returns whether any was new, or longer than before."""
    given = [Leg.of(event) for event in events]
    rows = legs.runs_since(tx, id, min(leg.started for leg in given))
    stored = [(row, _legs_of(tx, row)) for row in rows]
    before = {leg.uid: leg for _, each in stored for leg in each}
    fresh = {
        leg.uid: leg
        for leg in given
        if leg.uid not in before or leg.record["length"] > before[leg.uid].record["length"]
    }
    for uid in runs.by_uid(tx, fresh.keys() - before.keys()):  # no run changes its id or its start
        del fresh[uid]
    conversations = conversations_of((before | fresh).values())
    row_of = {leg.uid: row for row, each in stored for leg in each}
    unchanged = {tuple(leg.uid for leg in each) for _, each in stored if not any(leg.uid in fresh for leg in each)}
    changed = [each for each in conversations if tuple(leg.uid for leg in each) not in unchanged]
    runs.remove(tx, {row_of[leg.uid].seq for each in changed for leg in each if leg.uid in row_of})
    # A conversation keeps its episode's name. Where one falls in two, the earlier part does.
    heirs: dict[int, Any] = {}
    for at, each in enumerate(changed):
        if row := next((row_of[leg.uid] for leg in each if row_of.get(leg.uid) not in (None, *heirs.values())), None):
            heirs[at] = row
    for at, each in enumerate(changed):
        is_taken = episodes.known(tx, [id]) or any(row.episode == id for row in heirs.values())
        name = heirs[at].episode if at in heirs else runs.spare_name(id, each[0].uid) if is_taken else id
        secrets = _secrets([leg for leg in each if leg.uid in fresh]) - _secrets([before.get(leg.uid) for leg in each])
        earlier = {leg.uid: _hiding(tx, before[leg.uid], secrets) for leg in each if leg.uid in before}
        whole = [_hiding(tx, leg, secrets) if leg.uid in fresh else earlier[leg.uid] for leg in each]
        reported = [row for leg in each if (row := row_of.get(leg.uid)) and row.outcome_time]
        _add(tx, settled(whole, earlier), name, max(reported, key=lambda row: row.outcome_time, default=None))
    return bool(fresh)


def _add(tx: WorkspaceTransaction, parts: Sequence[Leg], name: str, reported: Any) -> None:
    """`reported` is its earlier row, if that had a late outcome. It outranks the legs that had started by then."""
    event = joined(parts)
    if reported:
        later = [leg.record for leg in parts if leg.started > reported.outcome_time]
        outcomes = [event.outcome, reported.outcome, *(record.get("outcome") for record in later)]
        metrics = event.metrics | json.loads(reported.metrics)
        metrics |= {name: value for record in later for name, value in record.get("metrics", {}).items()}
        event = event.model_copy(update={"outcome": next(filter(None, outcomes[::-1]), None), "metrics": metrics})
    rows = runs.rows_of(event, name)
    rows.run["outcome_time"] = reported.outcome_time if reported else 0
    rows.run["legs"] = encode([asdict(leg) for leg in parts]) if parts[-1].read else None
    runs.add(tx, [rows])


def _legs_of(tx: WorkspaceTransaction, row: Any) -> list[Leg]:
    if row.legs:
        return [Leg(**leg) for leg in json.loads(row.legs)]
    return [Leg(row.started, legs.record_of(tx, row))]


def _secrets(parts: Sequence[Leg | None]) -> set[str]:
    """A call that was stopped is among the decisions alone."""
    texts = (encode([leg.witnessed, leg.record.get("decisions")]) for leg in parts if leg)
    return {token for text in texts for token in MASKED.findall(text)}


def _hiding(tx: WorkspaceTransaction, leg: Leg, secrets: Collection[str]) -> Leg:
    """What a user said in one request may turn out to be a secret only in the next."""
    if not secrets:
        return leg
    masker = tx.masker

    def hidden(message: dict[str, Any]) -> dict[str, Any]:
        is_said = message["role"] != "tool" and isinstance(message.get("content"), str)
        return message | {"content": masker.hiding(message["content"], secrets)} if is_said else message

    episode = leg.record["episode"] | {"messages": [*map(hidden, leg.witnessed)]}
    return replace(leg, record=leg.record | {"episode": episode}, heard=[*map(hidden, leg.heard)])
