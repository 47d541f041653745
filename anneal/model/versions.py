"""A stored version of a patch: its status, and where it came from."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from functools import lru_cache
from typing import Any

from anneal.errors import RefusedError
from anneal.model.english import sentence
from anneal.model.patch import Patch


class PatchStatus(StrEnum):
    DRAFT = "draft"
    PENDING = "pending"
    APPROVED = "approved"
    SHADOW = "shadow"
    CANARY = "canary"
    ACTIVE = "active"
    ROLLED_BACK = "rolled_back"
    REJECTED = "rejected"
    RETIRED = "retired"
    ARCHIVED = "archived"

    def __repr__(self) -> str:
        return repr(self.value)


IN_ROLLOUT = (PatchStatus.SHADOW, PatchStatus.CANARY)
ENFORCED = (PatchStatus.CANARY, PatchStatus.ACTIVE)
RELEASED = (PatchStatus.SHADOW, *ENFORCED)
APPROVED = (PatchStatus.APPROVED, *RELEASED)
UNDECIDED = (PatchStatus.DRAFT, PatchStatus.PENDING)
WITHDRAWN = (PatchStatus.ROLLED_BACK, PatchStatus.RETIRED)


def next_statuses(status: PatchStatus) -> tuple[PatchStatus, ...]:
    """The statuses that a version may move to from this one."""
    match status:
        case PatchStatus.DRAFT:
            return PatchStatus.PENDING, PatchStatus.REJECTED, PatchStatus.ARCHIVED
        case PatchStatus.PENDING:
            return PatchStatus.APPROVED, PatchStatus.REJECTED, PatchStatus.ARCHIVED
        case PatchStatus.APPROVED:
            return *RELEASED, PatchStatus.REJECTED, PatchStatus.RETIRED
        case PatchStatus.SHADOW | PatchStatus.CANARY:
            return *ENFORCED, *WITHDRAWN
        case PatchStatus.ACTIVE:
            return WITHDRAWN
        case PatchStatus.ROLLED_BACK | PatchStatus.REJECTED | PatchStatus.RETIRED:
            return (PatchStatus.ARCHIVED,)
        case PatchStatus.ARCHIVED:
            return ()


@dataclass(frozen=True)
class Provenance:
    source: str = "written"
    """`written` by a person, said by one in `chat`, or what the learner learned it from."""
    corrections: Sequence[str] = ()
    episodes: Sequence[str] = ()
    alternatives: Sequence[str] = ()
    """Other conditions that fit the evidence as well."""
    note: str | None = None
    quotes: Sequence[str] = ()
    """The words that the patch rests on: a note, a sentence of the policy, or a tool's error message."""
    inferred: bool = False
    """It rests on a count of failures, and not on anybody's words or on an edit that nothing else explains."""
    search_size: int = 0
    """For an inferred patch, the number of conditions that it was chosen from."""
    compiled: bool = field(default=False, repr=False)
    """Generated from a written procedure."""
    file: str | None = None
    """The rule file that it was told from."""
    line: int | None = None
    guesses: Mapping[str, str] = field(default_factory=dict)
    """Each clause that was added to fit a reviewer's marks, with why they do not bear it out, or "" if they do."""

    @property
    def learned(self) -> bool:
        """Whether it rests on history. What a model drafts from a policy rests on that policy's words."""
        from_policy = self.source == "model" and self.quotes and not (self.corrections or self.episodes)
        return self.source not in ("written", "chat") and not from_policy

    @property
    def managed(self) -> bool:
        """Whether what made the patch finds it again by its id, so that `tidy` must not merge or retire it."""
        return self.compiled or self.source in ("chat", "repair")

    def to_data(self) -> dict[str, Any]:
        left_out: tuple[str, ...] = ("compiled",) if self.file else ("compiled", "file", "line")
        left_out += () if self.guesses else ("guesses",)
        return {name: value for name, value in asdict(self).items() if name not in left_out}


@dataclass(frozen=True)
class Version:
    seq: int
    id: str
    version: int
    author: str
    stored_at: str
    body: str
    provenance: Provenance
    status: PatchStatus
    percent: float
    changed_at: str
    displaced: Sequence[Sequence[Any]]
    """The key, status and percent of each version that was retired when this one became active."""
    assessment: dict[str, Any] | None

    @property
    def key(self) -> str:
        return f"{self.id}@{self.version}"

    @property
    def patch(self) -> Patch:
        return _patch_of(self.body)

    def replaces(self, other: "Version") -> bool:
        return other.version < self.version if other.id == self.id else other.id in self.patch.supersedes

    def to_data(self) -> dict[str, Any]:
        data = {name: getattr(self, name) for name in ("id", "version", "status", "percent", "author", "changed_at")}
        patch = self.patch
        return data | {"source": self.provenance.source, "sentence": sentence(patch.rule), "patch": patch.to_data()}


@dataclass(frozen=True)
class EmergencyBlock(Version):
    """A version that was made active without review, and that ends by itself."""

    expires: float
    """In seconds since 1970."""

    @property
    def has_expired(self) -> bool:
        return self.expires <= time.time()


def standing(version: Version) -> str:
    """Its status, as words that follow its name."""
    return {
        PatchStatus.DRAFT: "is still a draft",
        PatchStatus.PENDING: "is waiting for review",
        PatchStatus.APPROVED: "is approved and not yet released",
        PatchStatus.SHADOW: "is running in shadow",
        PatchStatus.CANARY: f"is in force for {version.percent:g}% of runs",
        PatchStatus.ACTIVE: "is in force for all runs",
    }.get(version.status, f"has been {version.status.replace('_', ' ')}")


def refused_move(version: Version, wanted: PatchStatus) -> RefusedError:
    """Why a version cannot take a status, and what to do instead."""
    status, said = version.status, f"{version.key} {standing(version)}"
    if status == wanted or (wanted == PatchStatus.APPROVED and status in APPROVED):
        done = "running in shadow" if wanted == PatchStatus.SHADOW else wanted.replace("_", " ")
        return RefusedError(f"{version.key} is already {done}")
    if status not in (*UNDECIDED, *APPROVED):
        archived = status == PatchStatus.ARCHIVED
        return RefusedError(said, hint="use its latest version" if archived else "propose it again to bring it back")
    if wanted in WITHDRAWN:
        return RefusedError(f"{version.key} has never been released", hint="reject it instead")
    if status in UNDECIDED:
        return RefusedError(
            said, hint="propose it for review first" if status == PatchStatus.DRAFT else "approve it first"
        )
    if wanted in RELEASED:
        return RefusedError(
            f"{said}, and a release cannot go back a stage", hint="roll it back to take it out of force"
        )
    return RefusedError(said, hint="roll it back or retire it instead" if status in RELEASED else "reject it instead")


@lru_cache(maxsize=16384)
def _patch_of(body: str) -> Patch:
    return Patch.of(json.loads(body))


def lasting(versions: Sequence[Version]) -> list[Version]:
    """All but the emergency blocks. Nothing is judged beside one, since what it hid would show when it ended."""
    return [version for version in versions if not isinstance(version, EmergencyBlock)]
