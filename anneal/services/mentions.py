"""Where a customer stands in a workspace: in which episodes, other rows and files, and in which process."""

import json
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from anneal.conditions.values import get
from anneal.errors import InputError
from anneal.services import mentioning_files
from anneal.services.sought_text import MIN_TEXT, SoughtText
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import approvals, episodes, holdings, processes
from anneal.store.holdings import Holding
from anneal.text import counted

MAX_NAMED = 10


@dataclass
class TextMatches:
    ids: list[str] = field(default_factory=list)
    """The process's episodes."""
    records: Counter[str] = field(default_factory=Counter)
    """By table, or under `files`, what else would be erased or lose the text."""
    kept: list[str] = field(default_factory=list)
    """The places that `forget` cannot change."""
    other_processes: Counter[str] = field(default_factory=Counter)
    """How many episodes, other rows and files of each would be erased there."""
    inside_words: int = 0
    """The episodes that hold it only inside a longer word."""

    @property
    def erasable(self) -> list[str]:
        found = [counted(len(self.ids), "episode")] if self.ids else []
        return found + [f"{table} ({count:,})" for table, count in self.records.items()]


def with_context(tx: WorkspaceTransaction, path: str, value: str) -> TextMatches:
    """The episodes whose context ever had this value at this dotted path. An id's letter case may tell two apart."""
    keys, value = path.removeprefix("context.").split("."), unicodedata.normalize("NFC", value)

    def has(context: Any) -> bool:
        for key in keys:
            context = get(context, key)
        return isinstance(context, str | int) and unicodedata.normalize("NFC", str(context)) == value

    def ids_in(process: str) -> list[str]:
        found = (json.loads(body) for body in episodes.bodies(replace(tx, process=process)))
        return [e["id"] for e in found if any(has(part.get("context")) for part in (e, *e["messages"]))]

    others = Counter({name: len(ids_in(name)) for name in processes.names(tx.db) if name != tx.process})
    return TextMatches(ids_in(tx.process), other_processes=+others)


def mentioning(tx: WorkspaceTransaction, text: str, *, inside_words: bool = False) -> TextMatches:
    if not (sought := SoughtText(text, inside_words=inside_words)).is_telling:
        raise InputError(
            f"{text!r} is too short to tell whose episodes are meant", hint=f"give {MIN_TEXT} characters or more"
        )
    return everywhere(tx, sought)


def everywhere(tx: WorkspaceTransaction, sought: SoughtText) -> TextMatches:
    """Reads every table and every file of the workspace."""
    rows = list(holdings.holding(tx.db, sought.found_in_stored))
    ids, records = defaultdict[str, dict[str, None]](dict), defaultdict[str, Counter[str]](Counter)
    for row in rows:
        if row.erasable and (process := row.process):
            if episode := episode_of(replace(tx, process=process), row):
                ids[process][episode] = None
            else:
                records[process][row.table] += 1
    kept = unchangeable(row for row in rows if row.process in (tx.process, None))
    for file in mentioning_files.holding(tx, sought):
        if file.is_erasable:
            records[file.process or tx.process]["files"] += 1
        elif file.process in (tx.process, None):
            kept.append(f"the file {file.path.relative_to(tx.folder).as_posix()}")
    near = {row.names["id"] for row in rows if row.table == "episodes" and row.process == tx.process}
    own = ids.pop(tx.process, {})
    found = TextMatches(list(own), records.pop(tx.process, Counter()), kept, inside_words=len(near - own.keys()))
    found.other_processes.update({name: len(ids[name]) + records[name].total() for name in sorted({*ids, *records})})
    found.other_processes.update(
        row.process for row in rows if row.process and row.process != tx.process and row.columns and not row.erasable
    )
    return found


def episode_of(tx: WorkspaceTransaction, row: Holding) -> str | None:
    """The episode that goes when this row holds the text."""
    if row.table == "approvals":
        calls = approvals.with_id(tx, row.names["id"])
        return next((approvals.episode_of(tx, call) for call in calls if call.seq == row.key["seq"]), None)
    column = {"episodes": "id", "runs": "episode"}.get(row.table)
    return row.names[column] if column else None


def unchangeable(rows: Iterable[Holding]) -> list[str]:
    places, entries = dict[str, None](), list[int]()
    for row in rows:
        if columns := row.columns - row.erasable:
            if row.table == "audit":
                entries.append(row.key["seq"])
            else:
                places |= dict.fromkeys(_places(row, columns))
    more = f" and {len(entries) - MAX_NAMED:,} more" if len(entries) > MAX_NAMED else ""
    numbers = ", ".join(map(str, sorted(entries)[:MAX_NAMED]))
    return [*places, *([f"audit {'entries' if entries[1:] else 'entry'} {numbers}{more}"] if entries else [])]


def _places(row: Holding, columns: Collection[str]) -> Iterator[str]:
    if row.table == "patches":
        yield f"{row.names['id']}@{row.names['version']}"
    elif row.table == "graphs":
        yield f"graph version {row.names['version']}"
    else:
        yield from (f"the column {column} of {row.table}" for column in sorted(columns))
