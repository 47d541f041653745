"""Looking at patches."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from anneal.govern.checks import boundary_cases
from anneal.govern.evaluation import Evaluation
from anneal.model.documents import Located
from anneal.model.patch import Example, Patch
from anneal.model.versions import APPROVED, UNDECIDED, PatchStatus, Version
from anneal.runtime.bundles.sources import read_patches
from anneal.services.assessments import Assessment, assess, evaluation_of
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import audit, graphs, listings, patches


def current(tx: WorkspaceTransaction) -> list[Version]:
    """The latest version of each patch, and any earlier one that is still approved or released."""
    versions = patches.having(tx)
    latest = {version.id: version for version in versions}
    return [version for version in versions if latest[version.id] is version or version.status in APPROVED]


def page(
    tx: WorkspaceTransaction, statuses: Collection[PatchStatus], *, containing: str = "", limit: int, skip: int = 0
) -> list[Version]:
    """What awaits a decision comes oldest first, like any queue; all else newest first."""
    newest_first = not set(statuses) <= set(UNDECIDED)
    keys = listings.patch_keys(tx, statuses, containing=containing, newest_first=newest_first, limit=limit, skip=skip)
    return [patches.find(tx, key) for key in keys]


class PatchDetails(NamedTuple):
    assessment: Assessment
    boundary_cases: list[Example]
    story: list[dict[str, Any]]
    """The audit entries of all the patch's versions."""
    evaluation: Evaluation | None

    def to_data(self) -> dict[str, Any]:
        version = self.assessment.version
        cases = [case.to_data() for case in self.boundary_cases]
        extras = {"provenance": version.provenance.to_data(), "boundary_cases": cases, "history": self.story}
        evaluation = self.evaluation and self.evaluation.to_data()
        return self.assessment.to_data() | extras | {"evaluation": evaluation}


def dossier(tx: WorkspaceTransaction, name: str) -> PatchDetails:
    [assessment] = assess(tx, [version := patches.find(tx, name)])
    cases = boundary_cases(version.patch, graphs.current(tx)) if assessment.scorecard.little_history else []
    story = audit.entries(tx, [v.key for v in patches.versions_of(tx, version.id)])
    return PatchDetails(assessment, cases, story, evaluation_of(tx, version))


class Selection(NamedTuple):
    stored: list[Version]
    files: list[Located]

    @property
    def patches(self) -> list[Patch]:
        given = [*(version.patch for version in self.stored), *(located.patch for located in self.files)]
        return list({patch.id: patch for patch in given}.values())


def select(tx: WorkspaceTransaction, names: Sequence[str]) -> Selection:
    """Each name is a patch file or a stored patch. With no name: all that awaits a decision, or else all approved."""
    if not names:
        return Selection(patches.having(tx, UNDECIDED) or patches.having(tx, APPROVED), [])
    files = [name for name in names if Path(name).is_file() or Path(name).suffix.lower() in (".yaml", ".yml", ".json")]
    return Selection([patches.find(tx, name) for name in names if name not in files], read_patches(files))
