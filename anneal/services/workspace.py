"""Opening a workspace, and the one transaction in which each use case runs."""

import getpass
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection

from anneal.errors import InputError, did_you_mean
from anneal.model.progress import Progress, quiet
from anneal.runtime.bundles.paths import bundle_path, revision_in
from anneal.runtime.files import write_atomically
from anneal.runtime.recording.masker import Masker
from anneal.services import settings
from anneal.services.bundles import publish
from anneal.services.settings import Settings, read_settings
from anneal.store import keys, processes
from anneal.store.database import Database, Transaction, encode, postgres_url

DATABASE = "anneal.db"


@dataclass(frozen=True)
class WorkspaceTransaction(Transaction):
    """A transaction, with the workspace's folder and settings, and a progress callback."""

    folder: Path
    settings: Settings
    progress: Progress

    @cached_property
    def masker(self) -> Masker:
        return Masker(keys.secret(self.db, "mask"), self.settings.masked_fields)

    def masked(self, record: dict[str, Any]) -> dict[str, Any]:
        return self.masker.masked(record) if self.masker.may_concern(encode(record)) else record


def local_user() -> str:
    try:
        return os.environ.get("ANNEAL_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user often has no name
        return "unknown"


class Workspace:
    def __init__(
        self, folder: Path, *, create: bool = False, private: bool = False, process: str | None = None
    ) -> None:
        """A `private` workspace keeps to its own SQLite file, even where a shared database is configured.

        With `create`, a `process` is made and becomes the default.
        """
        shared = None if private else os.environ.get("ANNEAL_DATABASE_URL")
        if not (create or shared or (folder / DATABASE).exists()):
            raise InputError("there is no workspace here", place=str(folder), hint="`anneal init` makes one")
        url = postgres_url(shared) if shared else URL.create("sqlite", database=str(folder.absolute() / DATABASE))
        if create := create or not folder.exists():
            (folder / "bundles").mkdir(parents=True, exist_ok=True)
            if not (folder / settings.FILE).exists():
                write_atomically(folder / settings.FILE, settings.TEMPLATE.encode())
        self.folder = folder
        self.settings = read_settings(folder)
        self.database = Database(url)
        if create:
            with self.writing(process) as tx:
                if process:
                    processes.make_default(tx.db, process)
        self._publish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.database.engine.dispose()

    @contextmanager
    def reading(
        self, process: str | None = None, *, progress: Progress = quiet, may_be_new: bool = False
    ) -> Iterator[WorkspaceTransaction]:
        """A snapshot. With `may_be_new`, a process that a later write would start is read as an empty one."""
        with self.database.transaction(write=False) as db:
            if process and not may_be_new and process not in (known := processes.names(db)):
                raise InputError(f"there is no process {process!r}", hint=did_you_mean(process, known))
            yield WorkspaceTransaction(db, process or processes.default(db), "", self.folder, self.settings, progress)

    @contextmanager
    def writing(
        self,
        process: str | None = None,
        *,
        named_in_file: str | None = None,
        actor: str | None = None,
        progress: Progress = quiet,
    ) -> Iterator[WorkspaceTransaction]:
        """Commit all of the block or none of it, and then publish what it changed."""
        with self.database.transaction(write=True) as db:
            process = process or _implied(db, named_in_file)
            processes.ensure(db, process)
            yield WorkspaceTransaction(db, process, actor or local_user(), self.folder, self.settings, progress)
        self._publish()

    def writing_existing(
        self, process: str | None, *, actor: str | None = None
    ) -> AbstractContextManager[WorkspaceTransaction]:
        """Like `writing`, but refuses an unknown process, so that a mistyped name does not start a new one."""
        with self.reading(process) as tx:
            return self.writing(tx.process, actor=actor)

    def _publish(self) -> None:
        """A bundle is written only after its commit. If we die in between, the next command writes it."""
        with self.database.transaction(write=False) as db:
            if not self._stale(db):
                return
        with self.database.transaction(write=True) as db:
            for process in self._stale(db):
                publish(Transaction(db, process, ""), self.folder, self.settings)

    def _stale(self, db: Connection) -> list[str]:
        """The processes whose bundle files are out of date. Each folder that shares a database has its own files."""
        revisions = {name: processes.revision(Transaction(db, name, "")) for name in processes.names(db)}
        return [name for name in revisions if revision_in(bundle_path(self.folder, name)) != revisions[name]]


def _implied(db: Connection, named_in_file: str | None) -> str:
    """The first file that names a process in an empty workspace makes that process the default."""
    default = processes.default(db)
    if named_in_file is None or named_in_file in processes.names(db):
        return named_in_file or default
    if not processes.is_empty(db, default):
        hint = f"add --process {default} to use it there, or --process {named_in_file} to start that process"
        raise InputError(f"the file is for the process {named_in_file!r}, not for {default!r}", hint=hint)
    processes.ensure(db, named_in_file)
    processes.make_default(db, named_in_file)
    return named_in_file
