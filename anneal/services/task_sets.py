"""The fixed set of tasks that an agent is evaluated on."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from anneal.errors import InputError
from anneal.model.documents import Document
from anneal.model.episode import Id, Recorded
from anneal.model.formats import validate
from anneal.runtime.files import read_text
from anneal.store.database import digest
from anneal.traces.records import Record, records

_HINT = 'a task is an object such as {"id": "T-1", "context": {...}}'


class Task(Recorded):
    """The two keys that ANNEAL reads. The others are for the agent."""

    id: Id
    context: dict[str, Any] | None = Field(default=None, description="What each of its runs starts with.")


@dataclass(frozen=True)
class TaskSet:
    name: str
    by_id: dict[str, dict[str, Any]]

    @property
    def digest(self) -> str:
        """Of what the tasks say, whatever their order and however the file is laid out."""
        return digest(self.by_id)[:16]


def read_tasks(path: Path) -> TaskSet:
    """From JSON Lines, or a list in JSON or YAML."""
    by_id, places = {}, dict[str, str]()
    for place, value in _yaml_records(path) if path.suffix.lower() in (".yaml", ".yml") else records(path):
        if isinstance(value, InputError):
            raise InputError(value.message, place=value.place or place, hint=value.hint or _HINT)
        if (id := _id_of(value, place)) in by_id:
            raise InputError(f"the id {id!r} is used at {places[id]} already", place=place, hint="give each its own")
        by_id[id], places[id] = value, place
    if not by_id:
        raise InputError("the file holds no task", place=str(path), hint=_HINT)
    return TaskSet(str(path), by_id)


def _id_of(value: Any, place: str) -> str:
    try:
        digest(value)
    except TypeError:
        raise InputError("a task may hold only what JSON can", place=place, hint="put its keys in quotes") from None
    try:
        return validate(Task, value, lambda _: place).id
    except InputError as error:
        raise InputError(error.message, place=place, hint=_HINT) from None


def _yaml_records(path: Path) -> Iterator[Record]:
    document = Document(str(path), read_text(path))
    for index, root in enumerate(document.roots):
        if isinstance(root, list):
            yield from (Record(document.place((index, number)), item) for number, item in enumerate(root))
        elif root is not None:
            yield Record(document.place((index,)), root)
