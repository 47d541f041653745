"""Taking episodes in, and reading them back."""

import json
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from anneal.model.episode import Episode
from anneal.model.errors import InputError
from anneal.model.trajectory import Trajectory, trajectory_of
from anneal.store import episodes, runs
from anneal.traces.records import Record, records
from anneal.workspace.desk import Desk

BATCH = 200
MAX_REPORTED = 20


@dataclass
class Ingested:
    episodes: int = 0
    tool_calls: int = 0
    known: int = 0
    relabelled: int = 0
    invalid: int = 0
    problems: list[str] = field(default_factory=list)
    """The first few of the invalid ones."""


def ingest(desk: Desk, paths: Iterable[Path], *, skip_invalid: bool = False) -> Ingested:
    """Store the episodes that are new. One that is stored already may bring a new outcome, but no other change."""
    tally = Ingested()

    def fault(error: InputError) -> None:
        if not skip_invalid:
            hint = error.hint or "nothing was stored; --skip-invalid stores the rest"
            raise InputError(error.message, place=error.place, hint=hint)
        tally.invalid += 1
        tally.problems += [str(error)] * (tally.invalid <= MAX_REPORTED)

    def valid(found: Iterable[Record]) -> Iterator[Record]:
        for place, value in found:
            try:
                if isinstance(value, InputError):
                    raise value
                yield Record(place, desk.masked(Episode.of(value, place).to_data()))
            except InputError as error:
                fault(error)

    stream = valid(record for path in paths for record in records(path))
    while batch := list(islice(stream, BATCH)):
        known = episodes.known(desk, (episode["id"] for _, episode in batch))
        new, relabelled = [], []
        for place, episode in batch:
            content, outcome = episodes.content_digest(episode), episode.get("outcome")
            if episode["id"] not in known:
                new.append(episode)
            elif known[episode["id"]][0] != content:
                fault(InputError(f"another episode has the id {episode['id']!r}", place=place, hint="ids must differ"))
                continue
            elif outcome in (None, known[episode["id"]][1]):
                tally.known += 1
                continue
            else:
                relabelled.append(episode)
            known[episode["id"]] = content, outcome
        episodes.add(desk, new)
        for episode in relabelled:
            episodes.overwrite(desk, episode)
        tally.episodes += len(new)
        tally.tool_calls += sum(map(episodes.call_count, new))
        tally.relabelled += len(relabelled)
        desk.progress("Storing episodes", tally.episodes + tally.known, None)
    return tally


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
