"""Looking at patches."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from anneal.govern.checks import boundary_cases
from anneal.govern.evaluation import Evaluation
from anneal.model.documents import Located
from anneal.model.english import sentence
from anneal.model.patch import Example, Patch
from anneal.runtime.sources import read_patches
from anneal.store import audit, graphs, listings, patches
from anneal.store.patches import APPROVED, UNDECIDED, Version
from anneal.workspace.assessing import Assessment, assess, evaluation_of
from anneal.workspace.desk import Desk


def summary(version: Version) -> dict[str, Any]:
    return {name: getattr(version, name) for name in ("id", "version", "status", "percent", "author", "changed_at")} | {
        "source": version.provenance.source,
        "sentence": sentence(version.patch.rule),
        "patch": version.patch.to_data(),
    }


def current(desk: Desk) -> list[Version]:
    """The latest version of each patch, and any earlier one that is still approved or released."""
    versions = patches.having(desk)
    latest = {version.id: version for version in versions}
    return [version for version in versions if latest[version.id] is version or version.status in APPROVED]


def page(desk: Desk, statuses: Collection[str], *, containing: str = "", limit: int, skip: int = 0) -> list[Version]:
    """What awaits a decision comes oldest first, like any queue; all else newest first."""
    newest_first = not set(statuses) <= set(UNDECIDED)
    keys = listings.patch_keys(desk, statuses, containing=containing, newest_first=newest_first, limit=limit, skip=skip)
    return [patches.find(desk, key) for key in keys]


class Dossier(NamedTuple):
    assessment: Assessment
    boundary_cases: list[Example]
    story: list[dict[str, Any]]
    """The audit entries of all the patch's versions."""
    evaluation: Evaluation | None

    def to_data(self) -> dict[str, Any]:
        version = self.assessment.version
        cases = [case.to_data() for case in self.boundary_cases]
        extras = {"provenance": asdict(version.provenance), "boundary_cases": cases, "history": self.story}
        evaluation = self.evaluation and self.evaluation.to_data()
        return summary(version) | self.assessment.to_data() | extras | {"evaluation": evaluation}


def dossier(desk: Desk, name: str) -> Dossier:
    [assessment] = assess(desk, [version := patches.find(desk, name)])
    cases = boundary_cases(version.patch, graphs.current(desk)) if assessment.scorecard.little_history else []
    story = audit.entries(desk, [v.key for v in patches.versions_of(desk, version.id)])
    return Dossier(assessment, cases, story, evaluation_of(desk, version))


class Selection(NamedTuple):
    stored: list[Version]
    files: list[Located]

    @property
    def patches(self) -> list[Patch]:
        given = [*(version.patch for version in self.stored), *(located.patch for located in self.files)]
        return list({patch.id: patch for patch in given}.values())


def select(desk: Desk, names: Sequence[str]) -> Selection:
    """Each name is a patch file or a stored patch. With no name: all that awaits a decision, or else all approved."""
    if not names:
        return Selection(patches.having(desk, UNDECIDED) or patches.having(desk, APPROVED), [])
    files = [name for name in names if Path(name).is_file() or Path(name).suffix.lower() in (".yaml", ".yml", ".json")]
    return Selection([patches.find(desk, name) for name in names if name not in files], read_patches(files))
