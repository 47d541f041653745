"""Taking episodes in, and reading them back."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from anneal.model.episode import Episode
from anneal.model.errors import InputError
from anneal.model.trajectory import Trajectory, trajectory_of
from anneal.store import episodes, runs
from anneal.traces.building import present
from anneal.traces.growth import extends
from anneal.traces.outcomes import Label
from anneal.traces.reading import Choices, contents
from anneal.traces.records import Record
from anneal.workspace.desk import Desk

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
    invalid: int = 0
    problems: list[str] = field(default_factory=list)
    """The first few of the invalid ones."""


class _Arrival(NamedTuple):
    place: str
    row: dict[str, Any]
    unknown_arguments: int


Fault = Callable[[InputError], None]


def ingest(
    desk: Desk, paths: Iterable[Path], choices: Choices | None = None, *, skip_invalid: bool = False
) -> Ingested:
    """Store the episodes that are new. One that is stored already may grow or bring a new outcome, but not change.

    Tables of outcomes are applied last, so they may come before, after or without the episodes that they judge.
    """
    tally, batch, held = Ingested(), [], 0
    labels: dict[str, Record] = {}

    def fault(error: InputError) -> None:
        if not skip_invalid:
            hint = error.hint or "nothing was stored; --skip-invalid stores the rest"
            raise InputError(error.message, place=error.place, hint=hint)
        tally.invalid += 1
        tally.problems += [str(error)] * (tally.invalid <= MAX_REPORTED)

    for place, value in contents(paths, choices or Choices(), desk.progress):
        if isinstance(value, Label):
            labels[value.id] = Record(place, value.outcome)
            continue
        try:
            batch.append(_arrival(desk, place, value))
        except InputError as error:
            fault(error)
            continue
        held += len(batch[-1].row["body"])
        if len(batch) == BATCH or held > BATCH_BYTES:
            _store(desk, batch, tally, fault)
            batch, held = [], 0
    _store(desk, batch, tally, fault)

    known = episodes.known(desk, labels)
    for id, (place, outcome) in labels.items():
        if id not in known:
            hint = "ingest its trace first; --skip-invalid applies the other outcomes"
            fault(InputError(f"there is no episode {id!r}", place=place, hint=hint))
        elif known[id][1] != outcome:
            label(desk, id, outcome)
            tally.relabelled += 1
    return tally


def _arrival(desk: Desk, place: str, value: Any) -> _Arrival:
    if isinstance(value, InputError):
        raise value
    episode = desk.masked(Episode.of(value, place).to_data())
    return _Arrival(place, episodes.row_of(episode), _unknown_arguments(episode))


def _unknown_arguments(episode: dict[str, Any]) -> int:
    calls = (call for m in episode["messages"] if m["role"] == "assistant" for call in m.get("tool_calls") or ())
    return sum(call["function"].get("arguments") is None for call in calls)


def _store(desk: Desk, batch: list[_Arrival], tally: Ingested, fault: Fault) -> None:
    known = episodes.known(desk, (arrival.row["id"] for arrival in batch))
    new, again = [], []
    for arrival in batch:
        row = arrival.row
        if row["id"] not in known:
            new.append(row)
            known[row["id"]] = row["digest"], row["outcome"]
            tally.tool_calls += row["calls"]
            tally.unknown_arguments += arrival.unknown_arguments
        else:
            again.append(arrival)
    episodes.add_rows(desk, new)
    tally.episodes += len(new)

    for arrival in again:
        id, outcome = arrival.row["id"], arrival.row["outcome"]
        if known[id][0] != arrival.row["digest"]:
            _reconcile(desk, arrival, tally, fault)
            known |= episodes.known(desk, [id])
        elif outcome in (None, known[id][1]):
            tally.known += 1
        else:
            episodes.set_outcome(desk, id, outcome)
            known[id] = known[id][0], outcome
            tally.relabelled += 1


def _reconcile(desk: Desk, arrival: _Arrival, tally: Ingested, fault: Fault) -> None:
    """Of two exports of one episode, keep the fuller. Two episodes under one id are a fault."""
    arrived, stored = json.loads(arrival.row["body"]), episodes.get(desk, arrival.row["id"])
    if extends(arrived, stored):
        episodes.overwrite(desk, arrived | present(outcome=arrived.get("outcome") or stored.get("outcome")))
        tally.extended += 1
        tally.tool_calls += arrival.row["calls"] - episodes.call_count(stored)
        tally.unknown_arguments += arrival.unknown_arguments - _unknown_arguments(stored)
    elif not extends(stored, arrived):
        hint = "if the sources share ids, give one a --prefix or its own --process; --skip-invalid keeps the first"
        fault(InputError(f"another episode has the id {stored['id']!r}", place=arrival.place, hint=hint))
    elif arrived.get("outcome") not in (None, stored.get("outcome")) and arrived["messages"] == stored["messages"]:
        episodes.set_outcome(desk, stored["id"], arrived["outcome"])
        tally.relabelled += 1
    else:
        tally.known += 1


def label(desk: Desk, id: str, outcome: str) -> None:
    """A person's label counts for the rollout statistics too, where the episode is a live run."""
    labelled = Episode.of(episodes.get(desk, id) | {"outcome": outcome})
    episodes.overwrite(desk, labelled.to_data())
    if run := runs.of_episode(desk, id):
        runs.settle(desk, run, labelled.outcome, {}, time.time())


def read(desk: Desk, episode: dict[str, Any]) -> Trajectory:
    return trajectory_of(episode, desk.settings.error_pattern)


def trajectory(desk: Desk, id: str) -> Trajectory:
    return read(desk, episodes.get(desk, id))


def trajectories(desk: Desk) -> Iterator[Trajectory]:
    total = episodes.count(desk)
    for done, body in enumerate(episodes.bodies(desk)):
        if done % BATCH == 0:
            desk.progress("Reading episodes", done, total)
        yield read(desk, json.loads(body))
