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
    when: str | None = None
    """The condition, where the person gave it outright."""
    facts: Sequence[str] = ()
    """The facts that the person pointed at, as expressions."""


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A model's patch for one correction, which has passed the checks, the replay and a reading back."""

    correction: str
    patch: Patch
    quotes: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Standing:
    """A patch that the workspace has already, with the evidence that it was proposed on."""

    patch: Patch
    status: str
    learned: bool
    corrections: Sequence[str] = ()
    episodes: Sequence[str] = ()
    edited_by: str | None = None
    """The person who changed it after it was learned."""


@dataclass(frozen=True, slots=True)
class LearnerInput:
    episodes: Sequence[Trajectory]
    demonstrations: Sequence[Demonstration] = ()
    graph: Graph | None = None
    standing: Sequence[Standing] = ()
    suggestions: Sequence[Suggestion] = ()
    policy: str = ""
    """The written policy. The episodes' system prompts and the tools' descriptions are read as well."""
    corrections_only: bool = False
    """Leave errors and failures aside. The episodes then need only be those of the corrected tools."""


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
    quotes: Sequence[str] = ()
    """The words that it rests on: a note, a sentence of the policy, or a tool's error message."""
    is_stated: bool = False
    """It rests on such words, or on an edit that only one short condition explains. Otherwise it is inferred."""
    search_size: int = 0
    """The number of conditions that it was chosen from."""
    note: str | None = None
    """What a reviewer must know, such as that it undoes their edit."""


@dataclass(frozen=True, slots=True)
class RecordedCall:
    episode: str
    step: int
    text: str
    """The call, and the values that the reading takes from it, in words."""
    matches: bool


@dataclass(frozen=True, slots=True)
class Reading:
    """One way to understand a correction. Giving its `when` with the correction chooses it."""

    when: str
    sentence: str
    calls: Sequence[RecordedCall] = ()
    """Real calls on which it differs from the other readings."""


@dataclass(frozen=True, slots=True)
class CorrectionResult:
    """How one correction ended: covered by patches, or not explained for a reason."""

    correction: str
    covered_by: Sequence[str] = ()
    reason: str | None = None
    contradicts: Sequence[str] = ()
    """Released patches that would stop or change what the correction shows to be right."""
    understood: Sequence[str] = ()
    """The words of the note that were tied to facts, each with its fact."""
    not_understood: Sequence[str] = ()
    readings: Sequence[Reading] = ()
    """The best few, where the learner would not choose."""


@dataclass(frozen=True, slots=True)
class Lessons:
    proposals: Sequence[Proposal]
    verdicts: Sequence[CorrectionResult]
    corrections_only: bool = False
