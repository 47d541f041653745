"""Taking in what interceptors report. Every event can be taken twice to no effect, so none needs to be lost."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from anneal.model.errors import InputError
from anneal.model.events import EscalationEvent, Event, OutcomeEvent, RunEvent, StatusEvent, event_from
from anneal.model.progress import Progress, quiet
from anneal.runtime.bundle import spool_path
from anneal.store import episodes, fleet, runs
from anneal.traces.records import records
from anneal.workspace.desk import Desk, Workspace

BYTES_PER_TRANSACTION = 16 * 2**20


@dataclass
class Collected:
    runs: int = 0
    outcomes: int = 0
    invalid: int = 0


def take(desk: Desk, events: Sequence[Event], tally: Collected | None = None) -> Collected:
    tally = tally or Collected()
    stored = _take_runs(desk, [event for event in events if isinstance(event, RunEvent)])
    outcomes = [event for event in events if isinstance(event, OutcomeEvent)]
    _take_outcomes(desk, [*runs.take_held(desk, {event.episode.id for event in stored}), *outcomes])
    for event in events:
        if isinstance(event, StatusEvent):
            fleet.note_status(desk, event)
        elif isinstance(event, EscalationEvent):
            detail = {"run": event.id, "reason": event.reason, "patches": event.patches}
            fleet.raise_alert(desk, f"escalation {event.uid}", "escalation", detail)
    tally.runs += len(stored)
    tally.outcomes += len(outcomes)
    return tally


def _take_runs(desk: Desk, events: Sequence[RunEvent]) -> list[RunEvent]:
    longest = {event.uid: event for event in sorted(events, key=lambda event: event.length)}
    known = runs.by_uid(desk, longest)
    fresh = [event for uid, event in longest.items() if uid not in known or event.length > known[uid].length]
    fresh.sort(key=lambda event: event.episode.time.timestamp() if event.episode.time else 0)
    outdated = [known[event.uid] for event in fresh if event.uid in known]
    names = {row.uid: row.episode for row in outdated}
    taken = set(episodes.known(desk, {event.episode.id for event in fresh}))
    for event in fresh:  # a run whose id is in use, such as a ticket's second attempt, is kept under another
        id = event.episode.id
        taken.add(names.setdefault(event.uid, f"{id[:280]}~{event.uid[:12]}" if id in taken else id))
    bodies = {e.uid: e.episode.to_data() | {"id": names[e.uid], "outcome": e.outcome} for e in fresh}
    episodes.add(desk, [body for uid, body in bodies.items() if uid not in known])
    runs.remove(desk, [row.seq for row in outdated])
    runs.add(desk, fresh, names)
    for row in outdated:
        episodes.overwrite(desk, bodies[row.uid])
    # A late outcome outranks the run's own, so it is given again to the new record.
    late = [(row.id, row.outcome_time, row.outcome, json.loads(row.metrics)) for row in outdated if row.outcome_time]
    runs.hold(desk, [OutcomeEvent(type="outcome", id=i, time=t, outcome=o, metrics=m) for i, t, o, m in late])
    return fresh


def _take_outcomes(desk: Desk, events: Sequence[OutcomeEvent]) -> None:
    latest = runs.latest_by_id(desk, {event.id for event in events})
    runs.hold(desk, [event for event in events if event.id not in latest])
    for event in sorted(events, key=lambda event: event.time):
        run = latest.get(event.id)
        if run and runs.settle(desk, run, event.outcome, event.metrics, event.time) and event.outcome:
            episodes.set_outcome(desk, run.episode, event.outcome)


def collect(workspace: Workspace, process: str | None = None, progress: Progress = quiet) -> Collected:
    """Empty the process's spool. A segment is deleted only after its events are committed."""
    with workspace.reading(process) as desk:
        segments = sorted(spool_path(workspace.folder, desk.process).glob("*.jsonl"))
    tally, done = Collected(), 0
    for group in _groups(segments):
        progress("Collecting runs", done, len(segments))
        events = [event for segment in group for event in _events(segment, tally)]
        with workspace.writing(process) as desk:
            take(desk, events, tally)
        for segment in group:
            segment.unlink(missing_ok=True)
        done += len(group)
    return tally


def _groups(segments: Iterable[Path]) -> Iterator[list[Path]]:
    group, size = list[Path](), 0
    for segment in segments:
        with suppress(FileNotFoundError):  # another collector has been faster
            size += segment.stat().st_size
            group.append(segment)
        if size >= BYTES_PER_TRANSACTION:
            yield group
            group, size = [], 0
    yield from [group] if group else []


def _events(segment: Path, tally: Collected) -> Iterator[Event]:
    try:
        for place, value in records(segment):
            try:
                yield event_from(value, place)
            except InputError:
                tally.invalid += 1
    except InputError:
        tally.invalid += segment.exists()
