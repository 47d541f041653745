"""Writing patches into a folder for git, without losing what a person has written there."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from anneal.errors import InputError
from anneal.model.documents import Document, as_yaml, patches_in
from anneal.model.patch import Patch
from anneal.model.versions import APPROVED, UNDECIDED, WITHDRAWN, EmergencyBlock, Version, standing
from anneal.runtime.bundles.sources import patch_files
from anneal.runtime.files import read_text, write_atomically
from anneal.services.folder_log import EXPORTED, FolderLog, folder_name
from anneal.services.sync_plans import LIVE, versions_by_id
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import audit, patches
from anneal.store.database import digest

_COMMENT = re.compile(r"(^|\s)#")


class FileNote(NamedTuple):
    file: Path
    reason: str


class _FoundFile(NamedTuple):
    path: Path
    text: str
    patches: dict[str, Patch]


@dataclass
class FolderExport:
    name: str
    files: list[Path] = field(default_factory=list)
    """Those that now hold the exported patches, whether or not they had to be written."""
    replaced: list[FileNote] = field(default_factory=list)
    removed: list[FileNote] = field(default_factory=list)
    kept: list[FileNote] = field(default_factory=list)
    """Not what the workspace has, and left so because a person's work would be lost."""
    waiting: list[FileNote] = field(default_factory=list)
    """Changes in the folder that have been proposed, and await a decision."""
    holds: dict[str, str | None] = field(default_factory=dict)
    digests: list[str] = field(default_factory=list)

    @property
    def notes(self) -> dict[str, list[FileNote]]:
        return {"replaced": self.replaced, "removed": self.removed, "waiting": self.waiting, "kept": self.kept}

    def to_data(self) -> dict[str, Any]:
        notes = {kind: [{"file": str(f), "reason": why} for f, why in notes] for kind, notes in self.notes.items()}
        return {"files": list(map(str, self.files))} | notes


def export_patches(
    tx: WorkspaceTransaction, names: Sequence[str], folder: Path, told: Mapping[str, Any], *, force: bool = False
) -> FolderExport:
    """One file for each named patch; or for each that is approved or released, and then none for one that is retired.

    `told` holds `provenance.told` for the versions that have one, by key. `record_export` should follow.
    """
    versions = [patches.find(tx, name, prefer=APPROVED) for name in names] or patches.having(tx, APPROVED)
    folder.mkdir(parents=True, exist_ok=True)
    exporter = _Exporter(tx, folder, told, force)
    # An emergency block's expiry is no part of its patch, so a copy would last for ever.
    for version in {version.id: version for version in versions if not isinstance(version, EmergencyBlock)}.values():
        exporter.write(version, is_named=bool(names))
    if not names:
        exporter.remove_withdrawn()
    return exporter.done


def record_export(tx: WorkspaceTransaction, done: FolderExport) -> None:
    FolderLog(tx, done.name).record(EXPORTED, done.holds, digests=done.digests)


class _Exporter:
    def __init__(self, tx: WorkspaceTransaction, folder: Path, told: Mapping[str, Any], force: bool) -> None:
        self.tx, self.folder, self.told, self.force = tx, folder, told, force
        self.log, self.stored = FolderLog(tx, folder_name(folder)), versions_by_id(tx)
        self.done = FolderExport(self.log.name)
        self.found: dict[str, _FoundFile] = {}
        self.unreadable: set[Path] = set()
        for path in patch_files(folder):
            try:
                text = read_text(path)
                file = _FoundFile(path, text, {p.patch.id: p.patch for p in patches_in(Document(str(path), text))})
            except InputError:
                self.unreadable.add(path)
                continue
            for id in file.patches:
                if (first := self.found.setdefault(id, file)) is not file:
                    message = f"the id {id!r} is used in {first.path} already, so nothing was exported"
                    raise InputError(message, place=str(path), hint="remove one of the two")

    def write(self, version: Version, *, is_named: bool) -> None:
        done, file = self.done, self.found.get(version.id)
        path = file.path if file else self.folder / f"{version.id.replace(':', '%3A')}.yaml"
        text = self._text(version, path)
        if file and file.patches[version.id].is_same_as(version.patch):
            if file.text == text or digest(file.text) not in self.log.digests:
                return self._hold(version, path)  # its layout and comments stay
        elif file:
            if not self._may_change(file, version.id):
                return None
            lost = self._edit_in(file, version.id)
            done.replaced.append(FileNote(path, f"it now holds {version.key}" + (f", though {lost}" if lost else "")))
        elif path in self.unreadable and self.force:
            done.replaced.append(FileNote(path, f"it now holds {version.key}, though it could not be read"))
        elif path.exists():
            problem = "it cannot be read as a patch" if path in self.unreadable else "it holds another patch"
            return done.kept.append(FileNote(path, f"{problem}, so {version.key} was not written"))
        elif version.key in self.log.retiring and not (self.force or is_named):
            return done.waiting.append(FileNote(path, f"it was deleted, and {version.key} is proposed to retire"))
        elif self.found and self.log.held.get(version.id):
            done.replaced.append(FileNote(path, f"it had been deleted, but {version.key} {standing(version)}"))
        write_atomically(path, text.encode())
        if digest(text) not in self.log.digests:
            done.digests.append(digest(text))
        return self._hold(version, path)

    def remove_withdrawn(self) -> None:
        for id, file in self.found.items():
            versions = self.stored[id]
            withdrawn = [version for version in versions if version.status in WITHDRAWN]
            if withdrawn and not any(version.status in LIVE for version in versions):
                state = f"{withdrawn[-1].key} {standing(withdrawn[-1])}"
                if self._may_change(file, id, f"{state}, but "):
                    lost = self._edit_in(file, id)
                    file.path.unlink()
                    self.done.removed.append(FileNote(file.path, state + (f", though {lost}" if lost else "")))
                    self.done.holds[id] = None

    def _hold(self, version: Version, path: Path) -> None:
        self.done.files.append(path)
        self.done.holds[version.id] = version.key

    def _may_change(self, file: _FoundFile, id: str, lead: str = "") -> bool:
        """Whether the file may be replaced or removed. If not, the reason is noted."""
        latest = self.stored[id][-1]
        if len(file.patches) > 1:
            self.done.kept.append(FileNote(file.path, f"{lead}it holds several patches: change {id} by hand"))
        elif self.force or not (edit := self._edit_in(file, id)):
            return True
        elif latest.status in UNDECIDED and latest.patch.is_same_as(file.patches[id]):
            self.done.waiting.append(FileNote(file.path, f"it holds {latest.key}, which {standing(latest)}"))
        else:
            self.done.kept.append(FileNote(file.path, lead + edit))
        return False

    def _edit_in(self, file: _FoundFile, id: str) -> str | None:
        """What a person would lose with this file."""
        patch, last = file.patches[id], self.log.held.get(id)
        alike = [v for v in self.stored[id] if v.status in (*APPROVED, *WITHDRAWN) and v.patch.is_same_as(patch)]
        if not alike or (last and last not in [version.key for version in alike]):
            return "the file has been edited"
        if digest(file.text) in self.log.digests or any(file.text == self._text(v, file.path) for v in alike):
            return None
        return (
            "the file has comments or provenance of its own" if patch.provenance or _COMMENT.search(file.text) else None
        )

    def _text(self, version: Version, path: Path) -> str:
        origin = version.provenance
        approvals = [e["actor"] for e in audit.entries(self.tx, [version.key]) if e["detail"].get("to") == "approved"]
        provenance: dict[str, Any] = {
            "source": origin.source,
            "note": origin.note,
            "author": version.author,
            "proposed": version.stored_at,
        }
        provenance |= {"approved_by": next(iter(approvals), None), "told": self.told.get(version.key)}
        lists = {name: list(getattr(origin, name)) for name in ("corrections", "episodes", "alternatives", "quotes")}
        said = {key: value for key, value in (provenance | lists).items() if value}
        if origin.inferred or origin.source == "contrast":
            said |= {"inferred": origin.inferred, "search_size": origin.search_size}
        data = version.patch.to_data() | {"provenance": said}
        return f"{json.dumps(data, indent=2) if path.suffix.lower() == '.json' else as_yaml(data)}\n"
