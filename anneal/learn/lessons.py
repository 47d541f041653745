"""What the learner is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from anneal.model.episode import Call
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.trajectory import Trajectory


@dataclass(frozen=True, slots=True)
class Demonstration:
    """A stored correction, with its episodes looked up."""

    id: str
    wrong: Trajectory
    right: Trajectory | None = None
    step: int | None = None
    instead: Sequence[Call] | None = None
    note: str | None = None
    since: date | None = None


@dataclass(frozen=True, slots=True)
class Standing:
    """A patch that the workspace has already, with the evidence that it was proposed on."""

    patch: Patch
    status: str
    learned: bool
    corrections: Sequence[str] = ()
    episodes: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class LearnerInput:
    episodes: Sequence[Trajectory]
    demonstrations: Sequence[Demonstration] = ()
    graph: Graph | None = None
    standing: Sequence[Standing] = ()
    suggestions: Sequence[Patch] = ()
    """Patches from elsewhere, such as a model. They compete with the learner's own under the same scoring."""


@dataclass(frozen=True, slots=True)
class Proposal:
    """A patch with the id of a standing one is a new version of it."""

    patch: Patch
    source: str
    """`correction`, `tool_error`, `contrast` or `model`."""
    corrections: Sequence[str] = ()
    episodes: Sequence[str] = ()
    alternatives: Sequence[str] = ()
    """Other conditions that fit the evidence as well as the chosen one."""


@dataclass(frozen=True, slots=True)
class CorrectionResult:
    """How one correction ended: covered by patches, or not explained for a reason."""

    correction: str
    covered_by: Sequence[str] = ()
    reason: str | None = None
    contradicts: Sequence[str] = ()
    """Released patches that would stop or change what the correction shows to be right."""


@dataclass(frozen=True, slots=True)
class Lessons:
    proposals: Sequence[Proposal]
    verdicts: Sequence[CorrectionResult]
