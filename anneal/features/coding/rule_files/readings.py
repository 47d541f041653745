"""What each rule file held when it was told. The audit log keeps it, with one entry for each change."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from anneal.services.workspace import WorkspaceTransaction
from anneal.store import audit

_SUBJECT = "rule files"


@dataclass
class FileReading:
    file: str
    imported_by: str = ""
    rules: list[dict[str, Any]] = field(default_factory=list)
    """For each, its `line`, a `digest` of its words, and the `ids` of its patches."""
    answers: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By a rule's digest, the `model` that was asked about it and the `checks` that it gave."""

    @property
    def ids(self) -> set[str]:
        return {id for rule in self.rules for id in rule["ids"]}


def every(tx: WorkspaceTransaction) -> Iterator[FileReading]:
    """Oldest first."""
    return (FileReading(**entry["detail"]) for entry in audit.entries(tx, [_SUBJECT]) if entry["action"] == "read")


def latest(tx: WorkspaceTransaction) -> dict[str, FileReading]:
    return {reading.file: reading for reading in every(tx)}


def record(tx: WorkspaceTransaction, reading: FileReading) -> None:
    audit.record(tx, "read", _SUBJECT, **asdict(reading))


def places_of(tx: WorkspaceTransaction, id: str) -> list[dict[str, Any]]:
    """The `file` and `line` of each rule that the patch stands for."""
    return [
        {"file": name, "line": rule["line"]}
        for name, reading in latest(tx).items()
        for rule in reading.rules
        if id in rule["ids"]
    ]
