"""Storing the events that interceptors report. Storing one twice has no effect, so senders can safely retry."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from anneal.errors import InputError
from anneal.model.events import Event, OutcomeEvent, RunEvent, StatusEvent, event_from
from anneal.model.progress import Progress, quiet
from anneal.runtime.bundles.paths import spool_path
from anneal.services import answer_files, approval_events, labels
from anneal.services.continuations import store_legs
from anneal.services.missing_calls import kept_at_the_end
from anneal.services.turns import batches, in_turns
from anneal.services.workspace import Workspace, WorkspaceTransaction
from anneal.store import episodes, fleet, legs, runs
from anneal.store.runs import RunRows
from anneal.traces.records import records

BYTES_IN_MEMORY = 16 * 2**20


@dataclass
class Collected:
    runs: int = 0
    outcomes: int = 0
    invalid: int = 0


def prepared(event: Event) -> Event | RunRows:
    """Build a run's rows ahead of the writing transaction, to keep that short."""
    return runs.rows_of(event) if isinstance(event, RunEvent) else event


def weight(event: Event | RunRows) -> int:
    """About how many bytes storing it takes."""
    return len(event.episode["body"]) + len(event.run["decisions"]) if isinstance(event, RunRows) else 0


def store_events(
    tx: WorkspaceTransaction,
    events: Sequence[Event | RunRows],
    tally: Collected | None = None,
    *,
    is_spooled: bool = False,
) -> Collected:
    tally = tally or Collected()
    events = [event if isinstance(event, RunRows) else prepared(event) for event in events]
    reported = [event for event in events if isinstance(event, RunRows)]
    outcomes = [event for event in events if isinstance(event, OutcomeEvent)]
    ids = {each.run["id"] for each in reported}
    with labels.kept_through_reports(tx, ids.union(event.id for event in outcomes)):
        with kept_at_the_end(tx, ids):
            stored = _store_runs(tx, reported)
        _store_outcomes(tx, [*runs.take_held(tx, stored), *outcomes])
    for event in events:
        if isinstance(event, StatusEvent):
            fleet.note_status(tx, event)
    handovers = [event for event in events if isinstance(event, approval_events.CallEvent)]
    approval_events.store(tx, handovers, is_spooled=is_spooled)
    legs.gather_approvals(tx, {*stored, *(event.id for event in handovers)})
    tally.runs += len(stored)
    tally.outcomes += len(outcomes)
    return tally


def _store_runs(tx: WorkspaceTransaction, batch: Sequence[RunRows]) -> list[str]:
    """Returns the ids of the runs that were new or longer than before."""
    longest = {each.event.uid: each for each in sorted(batch, key=lambda each: each.event.length)}
    continued = {each.run["id"] for each in longest.values() if each.event.read}
    continued |= legs.continued(tx, {each.run["id"] for each in longest.values()})
    conversations = defaultdict[str, list[RunEvent]](list)
    for each in longest.values():
        if each.run["id"] in continued:
            conversations[each.run["id"]].append(each.event)
    stored = _store_whole(tx, {uid: each for uid, each in longest.items() if each.run["id"] not in continued})
    return stored + [id for id, events in conversations.items() if store_legs(tx, id, events)]


def _store_whole(tx: WorkspaceTransaction, longest: Mapping[str, RunRows]) -> list[str]:
    """Store runs that are each a whole conversation, by their uids."""
    known = runs.by_uid(tx, longest)
    fresh = [each for uid, each in longest.items() if uid not in known or each.event.length > known[uid].length]
    fresh.sort(key=lambda each: each.run["started"])
    outdated = [known[each.event.uid] for each in fresh if each.event.uid in known]
    names = {row.uid: row.episode for row in outdated}
    taken = set(episodes.known(tx, {each.run["id"] for each in fresh}))
    for at, (event, *_) in enumerate(fresh):
        id = event.episode.id
        taken.add(name := names.get(event.uid) or (runs.spare_name(id, event.uid) if id in taken else id))
        if name != id:
            fresh[at] = runs.rows_of(event, name)
    runs.remove(tx, [row.seq for row in outdated])
    runs.add(tx, fresh)
    # A late outcome outranks the run's own, so it is given again to the new record.
    late = [(row.id, row.outcome_time, row.outcome, json.loads(row.metrics)) for row in outdated if row.outcome_time]
    runs.hold(tx, [OutcomeEvent(type="outcome", id=i, time=t, outcome=o, metrics=m) for i, t, o, m in late])
    return [each.run["id"] for each in fresh]


def _store_outcomes(tx: WorkspaceTransaction, events: Sequence[OutcomeEvent]) -> None:
    latest = runs.latest_by_id(tx, {event.id for event in events})
    runs.hold(tx, [event for event in events if event.id not in latest])
    for event in sorted(events, key=lambda event: event.time):
        run = latest.get(event.id)
        if run and runs.set_late_outcome(tx, run, event.outcome, event.metrics, event.time) and event.outcome:
            episodes.set_outcome(tx, run.episode, event.outcome)


def collect(workspace: Workspace, process: str | None = None, progress: Progress = quiet) -> Collected:
    """Empty the process's spool. A segment is deleted only after its events are committed."""
    workspace.publish()  # a server opens its workspace only once, and would not notice a damaged bundle
    with workspace.reading(process) as tx:
        segments = sorted(spool_path(workspace.folder, tx.process).glob("*.jsonl"))
    tally, done, writing = Collected(), 0, partial(workspace.writing, process)
    for group in _groups(segments):
        progress("Collecting runs", done, len(segments))
        events = [prepared(event) for segment in group for event in _events(segment, tally)]
        in_turns(writing, batches(events, weight), partial(store_events, tally=tally, is_spooled=True))
        for segment in group:
            segment.unlink(missing_ok=True)
        done += len(group)
    answer_files.publish(workspace, process)
    return tally


def uncollected_statuses(tx: WorkspaceTransaction) -> list[StatusEvent]:
    """What interceptors have said of themselves since the spool was last emptied."""
    files = spool_path(tx.folder, tx.process).glob("status-*.jsonl")
    return [event for file in files for event in _events(file, Collected()) if isinstance(event, StatusEvent)]


def _groups(segments: Iterable[Path]) -> Iterator[list[Path]]:
    group, size = list[Path](), 0
    for segment in segments:
        with suppress(FileNotFoundError):  # another collector has been faster
            size += segment.stat().st_size
            group.append(segment)
        if size >= BYTES_IN_MEMORY:
            yield group
            group, size = [], 0
    if group:
        yield group


def _events(segment: Path, tally: Collected) -> Iterator[Event]:
    try:
        for place, value in records(segment):
            try:
                yield event_from(value, place)
            except InputError:
                tally.invalid += 1
    except InputError:
        if segment.exists():  # or else another collector has taken it
            tally.invalid += 1
