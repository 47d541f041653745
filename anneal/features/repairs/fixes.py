"""A fix at its three levels: the problem, the steps that were taken, and the edits to the code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

BLOCK = "block"


class FileChange(NamedTuple):
    """A file, or a fragment of one, before and after. A file that is not there has no text."""

    path: str
    before: str
    after: str


@dataclass(frozen=True)
class CodeEdit:
    """One expression, or one run of statements, as source text before and after."""

    before: str
    after: str
    place: str
    """BLOCK for statements; for an expression its role in its parent, such as `If.test`."""
    variables: Sequence[str] = ()
    """The names in it that its author was free to choose."""
    imports: Sequence[str] = ()
    """The import statements for the names that `after` brings in."""


@dataclass(frozen=True)
class Fix:
    source: str
    """`commit`, `episode` or `observed`."""
    origin: str
    """The commit's hash, or the id of the episode or of the agent's run."""
    problem: str
    diff: str
    paths: Sequence[str]
    project: str | None = None
    """The repository's first commit, which all of its clones share."""
    steps: Sequence[Sequence[str]] = ()
    """Pairs of an intent and what was done for it."""
    pitfalls: Sequence[str] = ()
    edits: Sequence[CodeEdit] = ()

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> Self:
        return cls(**{**data, "edits": [CodeEdit(**edit) for edit in data["edits"]]})
