"""Ingesting, labelling and reading episodes."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from anneal.errors import InputError
from anneal.model.episode import Episode
from anneal.model.trajectory import Trajectory, trajectory_of
from anneal.services import labels
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import episodes
from anneal.store.episodes import SET_BY
from anneal.traces import unread
from anneal.traces.builder import present
from anneal.traces.continuation import extends
from anneal.traces.outcomes import Label
from anneal.traces.reader import ReadOptions, contents
from anneal.traces.records import Record
from anneal.traces.unread import Unread, UnreadKind

BATCH = 200
BATCH_BYTES = 8 * 2**20
MAX_REPORTED = 20


@dataclass
class Ingested:
    episodes: int = 0
    tool_calls: int = 0
    unknown_arguments: int = 0
    """Those of the tool calls whose arguments the trace left out."""
    known: int = 0
    extended: int = 0
    """Stored ones that a later export has added to."""
    relabelled: int = 0
    kept_label: int = 0
    """Stored ones whose label outranks the other outcome that came."""
    kept_time: int = 0
    """Stored ones whose time differs from the default time that was given."""
    invalid: int = 0
    problems: list[str] = field(default_factory=list)
    """The first few of the invalid ones."""
    unread: list[UnreadKind] = field(default_factory=list)
    """The parts that were not understood, and so left out of their episodes."""


class _Incoming(NamedTuple):
    place: str
    row: dict[str, Any]
    unknown_arguments: int
    has_own_time: bool


ErrorHandler = Callable[[InputError], None]


def ingest(
    tx: WorkspaceTransaction,
    paths: Iterable[Path],
    choices: ReadOptions | None = None,
    *,
    skip_invalid: bool = False,
    default_time: str | None = None,
) -> Ingested:
    """Store the episodes that are new. One that is stored already may grow or bring a new outcome, but not change.

    Tables of outcomes are applied last, so they may come before, after or without the episodes that they judge.
    `default_time` is for episodes that have no time, either in the file or in the store.
    """
    tally, batch, batch_bytes = Ingested(), [], 0
    judged: dict[str, Record] = {}

    def on_error(error: InputError) -> None:
        if not skip_invalid:
            hint = error.hint or "nothing was stored; --skip-invalid stores the rest"
            raise InputError(error.message, place=error.place, hint=hint)
        tally.invalid += 1
        if tally.invalid <= MAX_REPORTED:
            tally.problems.append(str(error))

    for place, value in contents(paths, choices or ReadOptions(), tx.progress):
        if isinstance(value, Unread):
            unread.count(tally.unread, value, place)
            continue
        if isinstance(value, Label):
            judged[value.id] = Record(place, value.outcome)
            continue
        try:
            batch.append(_incoming(tx, place, value, default_time))
        except InputError as error:
            on_error(error)
            continue
        batch_bytes += len(batch[-1].row["body"])
        if len(batch) == BATCH or batch_bytes > BATCH_BYTES:
            _store(tx, batch, tally, on_error)
            batch, batch_bytes = [], 0
    _store(tx, batch, tally, on_error)

    known = episodes.known(tx, judged)
    for id, (place, outcome) in judged.items():
        if id not in known:
            hint = "ingest its trace first; --skip-invalid applies the other outcomes"
            on_error(InputError(f"there is no episode {id!r}", place=place, hint=hint))
        elif (stored := episodes.get(tx, id)).get(SET_BY) == labels.PERSON:
            tally.kept_label += known[id][1] != outcome
        elif (known[id][1], stored.get(SET_BY)) != (outcome, labels.TABLE):
            labels.give(tx, stored, outcome, labels.TABLE)
            tally.relabelled += known[id][1] != outcome
    labels.log_ingested(tx, tally.relabelled)
    return tally


def _incoming(tx: WorkspaceTransaction, place: str, value: Any, default_time: str | None) -> _Incoming:
    if isinstance(value, InputError):
        raise value
    episode = tx.masked(Episode.of(value, place).to_data())
    episode.pop(SET_BY, None)  # only this workspace can say that a person gave the outcome
    has_own_time = bool(episode.get("time"))
    if default_time and not has_own_time:
        episode["time"] = default_time
    return _Incoming(place, episodes.row_of(episode), _unknown_arguments(episode), has_own_time)


def _unknown_arguments(episode: dict[str, Any]) -> int:
    calls = (call for m in episode["messages"] if m["role"] == "assistant" for call in m.get("tool_calls") or ())
    return sum(call["function"].get("arguments") is None for call in calls)


def _store(tx: WorkspaceTransaction, batch: list[_Incoming], tally: Ingested, on_error: ErrorHandler) -> None:
    known = episodes.known(tx, (incoming.row["id"] for incoming in batch))
    new, again = [], []
    for incoming in batch:
        row = incoming.row
        if row["id"] not in known:
            new.append(row)
            known[row["id"]] = row["digest"], row["outcome"]
            tally.tool_calls += row["calls"]
            tally.unknown_arguments += incoming.unknown_arguments
        else:
            again.append(incoming)
    episodes.add_rows(tx, new)
    tally.episodes += len(new)

    for incoming in again:
        id, outcome = incoming.row["id"], incoming.row["outcome"]
        if known[id][0] != incoming.row["digest"]:
            _reconcile(tx, incoming, tally, on_error)
            known |= episodes.known(tx, [id])
        elif outcome in (None, known[id][1]):
            tally.known += 1
        else:
            _relabel(tx, episodes.get(tx, id), outcome, tally)
            known |= episodes.known(tx, [id])


def _relabel(tx: WorkspaceTransaction, stored: dict[str, Any], outcome: str, tally: Ingested) -> None:
    if SET_BY in stored:
        tally.kept_label += 1
    else:
        episodes.set_outcome(tx, stored["id"], outcome)
        tally.relabelled += 1


def _reconcile(tx: WorkspaceTransaction, incoming: _Incoming, tally: Ingested, on_error: ErrorHandler) -> None:
    """Of two exports of one episode, keep the fuller. Two episodes under one id are an error."""
    arrived, stored = json.loads(incoming.row["body"]), episodes.get(tx, incoming.row["id"])
    is_same = False
    if stored.get("time") and not incoming.has_own_time:
        tally.kept_time += arrived.get("time") not in (None, stored["time"])
        arrived["time"] = stored["time"]
        is_same = episodes.content_digest(arrived) == episodes.content_digest(stored)
    if not is_same and extends(arrived, stored):
        kept = present(outcome=arrived.get("outcome") or stored.get("outcome"))
        if SET_BY in stored:
            kept = {"outcome": stored.get("outcome"), SET_BY: stored[SET_BY]}
            tally.kept_label += arrived.get("outcome") not in (None, kept["outcome"])
        episodes.overwrite(tx, arrived | kept)
        tally.extended += 1
        tally.tool_calls += incoming.row["calls"] - episodes.call_count(stored)
        tally.unknown_arguments += incoming.unknown_arguments - _unknown_arguments(stored)
    elif not (is_same or extends(stored, arrived)):
        hint = "if the sources share ids, give one a --prefix or its own --process; --skip-invalid keeps the first"
        on_error(InputError(f"another episode has the id {stored['id']!r}", place=incoming.place, hint=hint))
    elif arrived.get("outcome") not in (None, stored.get("outcome")) and arrived["messages"] == stored["messages"]:
        _relabel(tx, stored, arrived["outcome"], tally)
    else:
        tally.known += 1


def label(tx: WorkspaceTransaction, id: str, outcome: str | None) -> str | None:
    """Set an episode's outcome, or with None or `none` take it off. Returns the outcome as stored.

    It is logged, and no later ingest changes it.
    """
    return labels.by_person(tx, id, outcome)


def add(tx: WorkspaceTransaction, new: Sequence[dict[str, Any]]) -> None:
    """Store episodes under ids that are not in use. Unlike `ingest`, this neither checks nor masks them."""
    episodes.add(tx, new)


def count(tx: WorkspaceTransaction) -> int:
    return episodes.count(tx)


def as_stored(tx: WorkspaceTransaction, id: str) -> dict[str, Any]:
    return episodes.get(tx, id)


def trajectory(tx: WorkspaceTransaction, id: str) -> Trajectory:
    return trajectory_of(episodes.get(tx, id), tx.settings.error_pattern)


def trajectories(tx: WorkspaceTransaction) -> Iterator[Trajectory]:
    total = episodes.count(tx)
    for done, body in enumerate(episodes.bodies(tx)):
        if done % BATCH == 0:
            tx.progress("Reading episodes", done, total)
        yield trajectory_of(json.loads(body), tx.settings.error_pattern)
