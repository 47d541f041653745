"""Outcomes that are given after the fact. A person's label outranks a table of outcomes, and that a trace's own.

The audit log cannot be erased and an episode's id may name a customer, so the log has the episode's number instead.
"""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from anneal.errors import InputError
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import attempts, audit, episodes, runs
from anneal.store.episodes import SET_BY
from anneal.text import counted

PERSON, TABLE = "person", "table"
_ACTION, _SUBJECT = "label", "episode #"


def by_person(tx: WorkspaceTransaction, id: str, outcome: str | None) -> str | None:
    """Set an episode's outcome, or with None or `none` take it off. Returns the outcome as stored."""
    if outcome is not None and outcome.lower() not in ("success", "failure", "none"):
        raise InputError(f"{outcome!r} is not an outcome", hint="give success, failure, or none to take the label off")
    given = None if str(outcome).lower() == "none" else str(outcome).lower()
    stored = episodes.get(tx, id)
    if (stored.get("outcome"), stored.get(SET_BY)) != (given, PERSON):
        subject = f"{_SUBJECT}{episodes.number_of(tx, id)}"
        audit.record(tx, _ACTION, subject, outcome=given or "none", was=stored.get("outcome") or "none")
    give(tx, stored, given, PERSON)
    return given


def give(tx: WorkspaceTransaction, stored: dict[str, Any], outcome: str | None, by: str) -> None:
    """Where the episode is a live run, its label counts for the rollout statistics too."""
    episodes.overwrite(tx, stored | {"outcome": outcome, SET_BY: by})
    if run := runs.of_episode(tx, stored["id"]):
        attempts.label(tx, run.seq, outcome, time.time())


@contextmanager
def kept_through_reports(tx: WorkspaceTransaction, ids: Collection[str]) -> Iterator[None]:
    """Whatever is stored meanwhile of the live runs with these ids, the labels that people gave them stand."""
    before = [episodes.get(tx, id) for id in episodes.known(tx, attempts.with_late_outcome(tx, ids))]
    yield
    for old in before:
        if old.get(SET_BY) == PERSON and (run := runs.of_episode(tx, old["id"])):
            episodes.overwrite(tx, episodes.get(tx, old["id"]) | {"outcome": old.get("outcome"), SET_BY: PERSON})
            attempts.label(tx, run.seq, old.get("outcome"), run.outcome_time or time.time())


def log_ingested(tx: WorkspaceTransaction, count: int) -> None:
    """One entry for all the stored episodes whose outcome an ingest has changed."""
    if count:
        audit.record(tx, _ACTION, counted(count, "episode"), reason="new outcomes were ingested")


def with_episode(tx: WorkspaceTransaction, entry: dict[str, Any]) -> dict[str, Any]:
    """An audit entry, with the id of the episode that it labelled for as long as that is stored."""
    if entry["action"] != _ACTION or not entry["subject"].startswith(_SUBJECT):
        return entry
    return entry | {"episode": episodes.id_of(tx, int(entry["subject"].removeprefix(_SUBJECT)), entry["at"])}
