"""Opening a workspace, and the one transaction in which each use case runs."""

import getpass
import logging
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
from anneal.runtime.files import write_atomically
from anneal.runtime.recording.masker import Masker
from anneal.services import settings
from anneal.services.bundle_files import BundleFiles
from anneal.services.bundles import bundle_data
from anneal.services.salvage import salvaged_settings
from anneal.services.settings import Settings, read_settings
from anneal.store import keys, processes
from anneal.store.database import Database, Transaction, encode, postgres_url

DATABASE = "anneal.db"
log = logging.getLogger("anneal")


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
        self,
        folder: Path,
        *,
        create: bool = False,
        private: bool = False,
        process: str | None = None,
        urgent: bool = False,
    ) -> None:
        """A `private` workspace keeps to its own SQLite file, even where a shared database is configured.

        With `create`, a `process` is made and becomes the default. An `urgent` one opens even if its settings have a
        fault, which is then in `settings_fault`.
        """
        shared = None if private else os.environ.get("ANNEAL_DATABASE_URL")
        if not (create or shared or (folder / DATABASE).exists()):
            raise InputError("there is no workspace here", place=str(folder), hint="`anneal init` makes one")
        url = postgres_url(shared) if shared else URL.create("sqlite", database=str(folder.absolute() / DATABASE))
        has_settings = (folder / settings.FILE).exists()
        if create := create or not folder.exists():
            (folder / "bundles").mkdir(parents=True, exist_ok=True)
            if not has_settings:
                write_atomically(folder / settings.FILE, settings.TEMPLATE.encode())
        self.folder = folder
        self.settings_fault: InputError | None = None
        try:
            self.settings = read_settings(folder)
        except InputError as fault:
            if not urgent:
                raise
            self.settings, self.settings_fault = salvaged_settings(folder), fault
        self._files = BundleFiles(folder)
        self.database = Database(url)
        if shared and not has_settings:
            self._warn_of_defaults()
        if create:
            with self.writing(process) as tx:
                if process:
                    processes.make_default(tx.db, process)
        if not self.settings_fault:
            self.publish()

    def _warn_of_defaults(self) -> None:
        """A database that is in use has other folders, whose settings may be stricter than the defaults."""
        with self.database.transaction(write=False) as db:
            if processes.names(db):
                log.warning(
                    "warning: %s was missing, so the default gate, masked fields and self_approval apply here "
                    "(the shared database holds no settings: copy that file from the workspace that you work with)",
                    self.folder / settings.FILE,
                )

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
            keys.secret(db, "mask")  # made here, so that a snapshot always finds it
            yield WorkspaceTransaction(db, process, actor or local_user(), self.folder, self.settings, progress)
        self.publish()

    def writing_existing(
        self, process: str | None, *, actor: str | None = None
    ) -> AbstractContextManager[WorkspaceTransaction]:
        """Like `writing`, but refuses an unknown process, so that a mistyped name does not start a new one."""
        with self.reading(process) as tx:
            return self.writing(tx.process, actor=actor)

    def publish(self) -> None:
        """Write the bundle files that are out of date or damaged. Each folder that shares a database has its own.

        A bundle is written only after its commit. If we die in between, the next command writes it. It is built on a
        snapshot, and built again under the lock only if another change has come meanwhile.
        """
        with self.database.transaction(write=False) as db:
            built = {stale: self._bundle(db, stale[0]) for stale in self._stale(db)}
            if not built and (self._files.default() == processes.default(db) or not processes.names(db)):
                return
        with self.database.transaction(write=True) as db:
            for process, revision in self._stale(db):
                body = built.get((process, revision)) or self._bundle(db, process)
                self._files.write(process, revision, body, is_provisional=bool(self.settings_fault))
            self._files.name_default(processes.default(db))

    def _bundle(self, db: Connection, process: str) -> bytes:
        return encode(bundle_data(Transaction(db, process, ""), self.settings)).encode()

    def _stale(self, db: Connection) -> list[tuple[str, int]]:
        """The processes whose files must be written, each with its revision."""
        revisions = ((name, processes.revision(Transaction(db, name, ""))) for name in processes.names(db))
        return [each for each in revisions if not self._files.is_current(*each)]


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
