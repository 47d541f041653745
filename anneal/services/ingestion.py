"""Ingesting episodes: all are read and checked without the write lock, and only then stored, in short turns."""

import json
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Literal, NamedTuple

from anneal.errors import InputError, StoreError
from anneal.model.episode import Episode
from anneal.model.progress import Progress, quiet
from anneal.runtime.recording.masker import Masker
from anneal.services import labels
from anneal.services.missing_calls import kept_at_the_end
from anneal.services.turns import batches, in_turns
from anneal.services.workspace import Workspace, WorkspaceTransaction
from anneal.store import episodes
from anneal.store.database import chunks, encode
from anneal.store.episodes import SET_BY
from anneal.traces import unread
from anneal.traces.builder import present
from anneal.traces.continuation import extends
from anneal.traces.outcomes import Label
from anneal.traces.reader import ReadOptions, contents
from anneal.traces.records import Record
from anneal.traces.unread import Unread, UnreadKind

MAX_REPORTED = 20
CHANGES_PER_PART = 20  # of stored episodes, each of which takes several queries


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


class _Staged:
    """The episodes that have been read, masked, in a temporary file that has no name."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.offsets: list[int] = []

    def add(self, incoming: _Incoming) -> None:
        self.offsets.append(self.aside(incoming))

    def aside(self, incoming: _Incoming) -> int:
        """Keep one that is not among those to be stored. Returns its offset."""
        offset = self._file.seek(0, os.SEEK_END)
        pickle.dump(incoming, self._file)
        return offset

    def at(self, offset: int) -> _Incoming:
        self._file.seek(offset)
        incoming: _Incoming = pickle.load(self._file)
        return incoming

    def __iter__(self) -> Iterator[_Incoming]:
        return map(self.at, self.offsets)


def ingest(
    workspace: Workspace,
    process: str | None,
    paths: Iterable[Path],
    choices: ReadOptions | None = None,
    *,
    skip_invalid: bool = False,
    default_time: str | None = None,
    progress: Progress = quiet,
) -> Ingested:
    """Store the episodes that are new. One that is stored already may grow or bring a new outcome, but not change.

    Tables of outcomes are applied last, so they may come before, after or without the episodes that they judge.
    `default_time` is for episodes that have no time, either in the file or in the store.
    Bad input stores nothing. An ingest that is cut off while it stores leaves whole episodes, and can be run again.
    """
    tally, overtaken = Ingested(), list[InputError]()
    judged: dict[str, Record] = {}

    def on_error(error: InputError) -> None:
        if not skip_invalid:
            hint = error.hint or "nothing was stored; --skip-invalid stores the rest"
            raise InputError(error.message, place=error.place, hint=hint)
        tally.invalid += 1
        if tally.invalid <= MAX_REPORTED:
            tally.problems.append(str(error))

    with workspace.reading(process, may_be_new=True) as tx:
        process, masker = tx.process, tx.masker
    with TemporaryFile(dir=workspace.folder) as file:
        staged = _Staged(file)
        for place, value in contents(paths, choices or ReadOptions(), progress):
            if isinstance(value, Unread):
                unread.count(tally.unread, value, place)
            elif isinstance(value, Label):
                judged[value.id] = Record(place, value.outcome)
            else:
                try:
                    staged.add(_incoming(masker, place, value, default_time))
                except InputError as error:
                    on_error(error)
        if not skip_invalid:
            with workspace.reading(process, may_be_new=True) as tx:
                _rehearse(tx, staged, judged, on_error)
        parts = _parts(staged, judged, tally, on_error if skip_invalid else overtaken.append, progress)
        try:
            in_turns(partial(_turn, workspace, process, tally), parts, lambda tx, part: part(tx))
        except StoreError as error:
            hint = "some of the episodes may be stored; the same command stores the rest"
            raise StoreError(error.message, place=error.place, hint=hint) from error
    if overtaken:
        hint = "another command changed that meanwhile; the rest was stored"
        raise InputError(overtaken[0].message, place=overtaken[0].place, hint=hint)
    return tally


def _incoming(masker: Masker, place: str, value: Any, default_time: str | None) -> _Incoming:
    if isinstance(value, InputError):
        raise value
    episode = Episode.of(value, place).to_data()
    episode = masker.masked(episode) if masker.may_concern(encode(episode)) else episode
    episode.pop(SET_BY, None)  # only this workspace can say that a person gave the outcome
    has_own_time = bool(episode.get("time"))
    if default_time and not has_own_time:
        episode["time"] = default_time
    return _Incoming(place, episodes.row_of(episode), _unknown_arguments(episode), has_own_time)


def _unknown_arguments(episode: dict[str, Any]) -> int:
    calls = (call for m in episode["messages"] if m["role"] == "assistant" for call in m.get("tool_calls") or ())
    return sum(call["function"].get("arguments") is None for call in calls)


def _rehearse(tx: WorkspaceTransaction, staged: _Staged, judged: dict[str, Record], on_error: ErrorHandler) -> None:
    """Find what storing would refuse: two episodes under one id, or an outcome without its episode."""
    fullest: dict[str, int] = {}
    for batch in batches(zip(staged.offsets, staged, strict=True), lambda pair: len(pair[1].row["body"])):
        known = episodes.known(tx, (incoming.row["id"] for _, incoming in batch))
        for offset, incoming in batch:
            id = incoming.row["id"]
            if id in fullest:
                earlier = json.loads(staged.at(fullest[id]).row["body"])
            elif id not in known:
                fullest[id] = offset
                continue
            elif known[id][0] == incoming.row["digest"]:
                continue
            else:
                earlier = episodes.get(tx, id)
            arrived, relation = _compared(incoming, earlier)
            if relation == "other":
                on_error(_clash(incoming))
            elif relation == "fuller":
                fullest[id] = staged.aside(incoming._replace(row={"body": encode(arrived)}))
    known = episodes.known(tx, judged)
    for id, (place, _) in judged.items():
        if id not in known and id not in fullest:
            on_error(_orphan(id, place))


def _compared(incoming: _Incoming, stored: dict[str, Any]) -> tuple[dict[str, Any], Literal["held", "fuller", "other"]]:
    """The episode as it would be stored, and whether the stored one holds it, is a part of it, or is another."""
    arrived = json.loads(incoming.row["body"])
    if stored.get("time") and not incoming.has_own_time:
        arrived["time"] = stored["time"]
    if episodes.content_digest(arrived) == episodes.content_digest(stored):
        return arrived, "held"
    return arrived, "fuller" if extends(arrived, stored) else "held" if extends(stored, arrived) else "other"


def _clash(incoming: _Incoming) -> InputError:
    hint = "if the sources share ids, give one a --prefix or its own --process; --skip-invalid keeps the first"
    return InputError(f"another episode has the id {incoming.row['id']!r}", place=incoming.place, hint=hint)


def _orphan(id: str, place: str) -> InputError:
    hint = "ingest its trace first; --skip-invalid applies the other outcomes"
    return InputError(f"there is no episode {id!r}", place=place, hint=hint)


@contextmanager
def _turn(workspace: Workspace, process: str, tally: Ingested) -> Iterator[WorkspaceTransaction]:
    """New outcomes are logged in the transaction that sets them."""
    with workspace.writing(process) as tx:
        before = tally.relabelled
        yield tx
        labels.log_ingested(tx, tally.relabelled - before)


def _parts(
    staged: _Staged, judged: dict[str, Record], tally: Ingested, on_error: ErrorHandler, progress: Progress
) -> Iterator[Callable[[WorkspaceTransaction], None]]:
    done = 0
    for batch in batches(staged, lambda incoming: len(incoming.row["body"])):
        progress("Storing", done, len(staged.offsets))
        done += len(batch)
        again: list[_Incoming] = []
        yield partial(_store_new, batch=batch, again=again, tally=tally)
        for some in chunks(again, CHANGES_PER_PART):
            yield partial(_store_again, batch=some, tally=tally, on_error=on_error)
    for outcomes in chunks(judged.items(), CHANGES_PER_PART):
        yield partial(_judge, judged=dict(outcomes), tally=tally, on_error=on_error)


def _store_new(tx: WorkspaceTransaction, batch: list[_Incoming], again: list[_Incoming], tally: Ingested) -> None:
    """Those whose ids are taken go into `again`."""
    taken, new = set(episodes.known(tx, (incoming.row["id"] for incoming in batch))), []
    for incoming in batch:
        if incoming.row["id"] in taken:
            again.append(incoming)
        else:
            new.append(incoming.row)
            taken.add(incoming.row["id"])
            tally.tool_calls += incoming.row["calls"]
            tally.unknown_arguments += incoming.unknown_arguments
    episodes.add_rows(tx, new)
    tally.episodes += len(new)


def _store_again(tx: WorkspaceTransaction, batch: list[_Incoming], tally: Ingested, on_error: ErrorHandler) -> None:
    known = episodes.known(tx, (incoming.row["id"] for incoming in batch))
    for incoming in batch:
        id, outcome = incoming.row["id"], incoming.row["outcome"]
        if id not in known:  # erased since the last turn
            _store_new(tx, [incoming], [], tally)
        elif known[id][0] != incoming.row["digest"]:
            _reconcile(tx, incoming, tally, on_error)
        elif outcome in (None, known[id][1]):
            tally.known += 1
            continue
        else:
            _relabel(tx, episodes.get(tx, id), outcome, tally)
        known |= episodes.known(tx, [id])


def _judge(tx: WorkspaceTransaction, judged: dict[str, Record], tally: Ingested, on_error: ErrorHandler) -> None:
    known = episodes.known(tx, judged)
    for id, (place, outcome) in judged.items():
        if id not in known:
            on_error(_orphan(id, place))
        elif (stored := episodes.get(tx, id)).get(SET_BY) == labels.PERSON:
            tally.kept_label += known[id][1] != outcome
        elif (known[id][1], stored.get(SET_BY)) != (outcome, labels.TABLE):
            labels.give(tx, stored, outcome, labels.TABLE)
            tally.relabelled += known[id][1] != outcome


def _relabel(tx: WorkspaceTransaction, stored: dict[str, Any], outcome: str, tally: Ingested) -> None:
    if SET_BY in stored:
        tally.kept_label += 1
    else:
        episodes.set_outcome(tx, stored["id"], outcome)
        tally.relabelled += 1


def _reconcile(tx: WorkspaceTransaction, incoming: _Incoming, tally: Ingested, on_error: ErrorHandler) -> None:
    """Of two exports of one episode, keep the fuller. Two episodes under one id are an error."""
    stored = episodes.get(tx, incoming.row["id"])
    arrived, relation = _compared(incoming, stored)
    tally.kept_time += json.loads(incoming.row["body"]).get("time") not in (None, arrived.get("time"))
    if relation == "fuller":
        kept = present(outcome=arrived.get("outcome") or stored.get("outcome"))
        if SET_BY in stored:
            kept = {"outcome": stored.get("outcome"), SET_BY: stored[SET_BY]}
            tally.kept_label += arrived.get("outcome") not in (None, kept["outcome"])
        with kept_at_the_end(tx, [stored["id"]]):
            episodes.overwrite(tx, arrived | kept)
        tally.extended += 1
        tally.tool_calls += incoming.row["calls"] - episodes.call_count(stored)
        tally.unknown_arguments += incoming.unknown_arguments - _unknown_arguments(stored)
    elif relation == "other":
        on_error(_clash(incoming))
    elif arrived.get("outcome") not in (None, stored.get("outcome")) and arrived["messages"] == stored["messages"]:
        _relabel(tx, stored, arrived["outcome"], tally)
    else:
        tally.known += 1
