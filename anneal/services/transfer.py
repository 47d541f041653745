"""Taking in exported patches, and a whole workspace as one backup file."""

import gzip
import json
import shutil
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, TextIO

from sqlalchemy.exc import StatementError

from anneal.errors import AnnealError, InputError
from anneal.model.patch import Patch
from anneal.model.progress import Progress, quiet
from anneal.model.versions import Provenance
from anneal.runtime.files import read_text, reading, replacing, write_atomically
from anneal.services import settings
from anneal.services.proposals import Submitted, submit
from anneal.services.workspace import Workspace, WorkspaceTransaction
from anneal.store import audit, backup, processes
from anneal.store.database import Transaction, encode, known_revisions
from anneal.text import listed

BACKUP_FORMAT = 1
SHOW_EVERY = 1000


def import_patches(tx: WorkspaceTransaction, given: Sequence[Patch]) -> Submitted:
    return submit(tx, [(patch, imported(patch)) for patch in given])


def imported(patch: Patch) -> Provenance:
    """The file's provenance is kept as a note. Its approval is not carried over, and may be of an earlier text."""
    if not (origin := patch.provenance):
        return Provenance(note="imported")
    claims = [
        f"proposed by {origin.author}" if origin.author else "",
        f"approved by {origin.approved_by}" if origin.approved_by else "",
    ]
    said = f"its file says it was once {listed(filter(None, claims))}" if any(claims) else ""
    note = "; ".join(filter(None, ["imported", said, origin.note]))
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
