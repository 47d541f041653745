"""Finding and listing patch versions."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from anneal.errors import InputError, RefusedError, did_you_mean
from anneal.model.documents import Located
from anneal.model.patch import Patch
from anneal.model.versions import APPROVED, UNDECIDED, PatchStatus, Version, lasting
from anneal.runtime.bundles.sources import SUFFIXES, read_patches
from anneal.services.correction_links import CorrectionLinks
from anneal.services.reach import Reaches
from anneal.services.search import find_patches
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import listings, patches


def current(tx: WorkspaceTransaction) -> list[Version]:
    """The latest version of each patch, and any earlier one that is still approved or released."""
    versions = patches.having(tx)
    latest = {version.id: version for version in versions}
    return [version for version in versions if latest[version.id] is version or version.status in APPROVED]


def listing(tx: WorkspaceTransaction, versions: Sequence[Version]) -> list[dict[str, Any]]:
    """The versions as plain data, each with its flag and the share of runs in which it really acts."""
    flags, reaches = CorrectionLinks(tx).flags(versions), Reaches(tx)
    return [
        version.to_data()
        | {
            "flag": flags[version.key].to_data() if version.key in flags else None,
            "acts_in_percent": reaches.of(version).percent,
        }
        for version in versions
    ]


def page(tx: WorkspaceTransaction, statuses: Collection[PatchStatus], *, limit: int, skip: int = 0) -> list[Version]:
    """One page of versions: oldest first if they await a decision, and otherwise newest first."""
    newest_first = not set(statuses) <= set(UNDECIDED)
    keys = listings.patch_keys(tx, statuses, newest_first=newest_first, limit=limit, skip=skip)
    return [patches.find(tx, key) for key in keys]


def matching(tx: WorkspaceTransaction, query: str) -> list[Version]:
    """The versions of any status that the query finds, newest first."""
    return find_patches(reversed(patches.having(tx)), query)


def search(
    tx: WorkspaceTransaction,
    statuses: Collection[str] = (),
    *,
    words: str = "",
    tool: str | None = None,
    effect: str | None = None,
    source: str | None = None,
) -> list[Version]:
    """The versions with these statuses, or else the current ones, that pass every filter given."""
    for name in set(statuses) - set(PatchStatus):
        raise InputError(f"there is no status {name!r}", hint=did_you_mean(name, map(str, PatchStatus)))
    versions = patches.having(tx, list(map(PatchStatus, statuses))) if statuses else current(tx)
    return [
        version
        for version in find_patches(versions, words)
        if tool in (None, *version.patch.rule.tools)
        and effect in (None, version.patch.rule.effect)
        and source in (None, version.provenance.source)
    ]


def with_versions(tx: WorkspaceTransaction, name: str) -> tuple[Version, list[Version]]:
    """The version that `id` or `id@version` names, and all versions of its patch, oldest first."""
    version = patches.find(tx, name)
    return version, patches.versions_of(tx, version.id)


def editable(tx: WorkspaceTransaction, key: str) -> Version:
    """Refuses any version but the latest: changing an earlier one would silently undo what was done since."""
    version, (*_, latest) = with_versions(tx, key)
    if latest.key != version.key:
        raise RefusedError(f"{latest.author} has proposed version {latest.version} since", hint="change that one")
    return version


class Selection(NamedTuple):
    stored: list[Version]
    files: list[Located]

    @property
    def patches(self) -> list[Patch]:
        given = [*(version.patch for version in self.stored), *(located.patch for located in self.files)]
        return list({patch.id: patch for patch in given}.values())


def is_folder(tx: WorkspaceTransaction, name: str) -> bool:
    """A stored patch comes before a folder of the same name, which `NAME/` stands for."""
    return bool(name) and Path(name).is_dir() and not patches.versions_of(tx, name)


def _is_path(tx: WorkspaceTransaction, name: str) -> bool:
    return "/" in name or Path(name).is_file() or Path(name).suffix.lower() in SUFFIXES or is_folder(tx, name)


def select(tx: WorkspaceTransaction, names: Sequence[str]) -> Selection:
    """Each name is a file, a folder or a stored patch. With none: all that awaits a decision, or else all approved."""
    if not names:
        return Selection(patches.having(tx, UNDECIDED) or lasting(patches.having(tx, APPROVED)), [])
    files = [name for name in names if _is_path(tx, name)]
    return Selection([patches.find(tx, name) for name in names if name not in files], read_patches(files))
