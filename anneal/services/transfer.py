"""Patches as YAML files for git, and a whole workspace as one backup file."""

import gzip
import json
import shutil
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, TextIO

from sqlalchemy.exc import StatementError

from anneal.errors import AnnealError, InputError
from anneal.model.documents import as_yaml
from anneal.model.patch import Patch
from anneal.model.progress import Progress, quiet
from anneal.model.versions import APPROVED, EmergencyBlock, Provenance
from anneal.runtime.files import read_text, reading, replacing, write_atomically
from anneal.services import settings
from anneal.services.proposals import Submitted, submit
from anneal.services.workspace import Workspace, WorkspaceTransaction
from anneal.store import audit, backup, patches, processes
from anneal.store.database import Transaction, encode, known_revisions

BACKUP_FORMAT = 1
SUFFIXES = (".yaml", ".yml", ".json")
SHOW_EVERY = 1000


def export_patches(tx: WorkspaceTransaction, names: Sequence[str], folder: Path, told: Mapping[str, Any]) -> list[Path]:
    """One file for each patch; by default for the latest version of each that is approved or released.

    `told` holds `provenance.told` for the versions that have one, by key.
    """
    versions = [patches.find(tx, name, prefer=APPROVED) for name in names] or patches.having(tx, APPROVED)
    folder.mkdir(parents=True, exist_ok=True)
    written = []
    # An emergency block's expiry is no part of its patch, so a copy would last for ever.
    for version in {version.id: version for version in versions if not isinstance(version, EmergencyBlock)}.values():
        origin = version.provenance
        approvals = [e["actor"] for e in audit.entries(tx, [version.key]) if e["detail"].get("to") == "approved"]
        provenance: dict[str, Any] = {
            "source": origin.source,
            "note": origin.note,
            "author": version.author,
            "proposed": version.stored_at,
        }
        provenance |= {"approved_by": next(iter(approvals), None), "told": told.get(version.key)}
        lists = {name: list(getattr(origin, name)) for name in ("corrections", "episodes", "alternatives", "quotes")}
        said = {key: value for key, value in (provenance | lists).items() if value}
        if origin.inferred or origin.source == "contrast":
            said |= {"inferred": origin.inferred, "search_size": origin.search_size}
        data = version.patch.to_data() | {"provenance": said}
        written.append(path := folder / f"{version.id.replace(':', '%3A')}.yaml")
        write_atomically(path, f"{as_yaml(data)}\n".encode())
    return written


def patch_files(paths: Sequence[Path]) -> list[Path]:
    files = [f for path in paths for f in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    if not (files := [file for file in files if file in paths or file.suffix.lower() in SUFFIXES]):
        raise InputError("there is no patch file here", place=str(paths[0]))
    return files


def import_patches(tx: WorkspaceTransaction, given: Sequence[Patch]) -> Submitted:
    return submit(tx, [(patch, _imported(patch)) for patch in given])


def _imported(patch: Patch) -> Provenance:
    """The file's provenance is kept as a note. An approval given elsewhere is not carried over."""
    if not (origin := patch.provenance):
        return Provenance(note="imported")
    claims = [
        f"proposed by {origin.author}" if origin.author else "",
        f"approved by {origin.approved_by}" if origin.approved_by else "",
    ]
    note = "; ".join(filter(None, ["imported", *claims, origin.note]))
    inferred = origin.source == "contrast" if origin.inferred is None else origin.inferred
    lists = origin.corrections, origin.episodes, origin.alternatives
    return Provenance(origin.source, *lists, note, origin.quotes, inferred=inferred, search_size=origin.search_size)


def back_up(tx: WorkspaceTransaction, path: Path) -> int:
    """All processes, from one snapshot. The file holds the workspace's keys, so only its owner may read it."""
    settings_file = tx.folder / settings.FILE
    head = {"anneal_backup": BACKUP_FORMAT, "schema": known_revisions()[-1]}
    count = 0
    with replacing(path, mode=0o600) as file, gzip.open(file, "wt", compresslevel=3, encoding="utf-8") as lines:
        print(encode(head | {"settings": read_text(settings_file) if settings_file.exists() else ""}), file=lines)
        for count, row in enumerate(backup.dump(tx.db), 1):
            print(encode(row), file=lines)
            if count % SHOW_EVERY == 0:
                tx.progress("Backing up", count, None)
    return count


def restore(workspace: Workspace, path: Path, progress: Progress = quiet) -> int:
    """Fill an empty workspace, and verify its audit log before committing.

    It is one transaction, since half a workspace must never be in force. The lock is taken only once the whole file has
    arrived, and never in a workspace that is in use.
    """
    with workspace.reading() as tx:
        backup.expect_empty(tx.db)
    with TemporaryFile(dir=workspace.folder) as copy:
        with reading(path), path.open("rb") as file:
            shutil.copyfileobj(file, copy)
        copy.seek(0)
        with workspace.writing(progress=progress) as tx:
            return _restore(workspace, tx, copy, path)


def _restore(workspace: Workspace, tx: WorkspaceTransaction, file: IO[bytes], path: Path) -> int:
    count = 0

    def rows(lines: TextIO) -> Iterator[Any]:
        nonlocal count
        for count, line in enumerate(lines, 1):
            if count % SHOW_EVERY == 0:
                tx.progress("Restoring", count, None)
            yield json.loads(line)

    with reading(path), gzip.open(file, "rt", encoding="utf-8") as lines:
        try:
            head = json.loads(lines.readline())
            if head["anneal_backup"] > BACKUP_FORMAT:
                raise InputError("a newer version of ANNEAL wrote this backup", hint="upgrade ANNEAL")
            backup.load(tx.db, head["schema"], rows(lines))
            saved_settings = head["settings"].encode()
        except AnnealError:
            raise
        except (ValueError, LookupError, TypeError, EOFError, zlib.error, gzip.BadGzipFile, StatementError):
            hint = "`anneal export workspace FILE` writes one"
            raise InputError("it is not a whole backup, so nothing was restored", place=str(path), hint=hint) from None
    if faults := audit.verify(tx.db).faults:
        raise InputError(f"its audit log does not verify: {faults[0]}", place=str(path))
    for process in processes.names(tx.db):
        processes.touch(Transaction(tx.db, process, tx.actor))
    write_atomically(workspace.folder / settings.FILE, saved_settings)
    workspace.settings = settings.read_settings(workspace.folder)
    return count
