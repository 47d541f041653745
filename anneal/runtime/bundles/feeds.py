"""Where an interceptor's bundles come from, and where its events go."""

from pathlib import Path
from typing import Protocol
from urllib.parse import unquote

from anneal.errors import InputError, did_you_mean
from anneal.model.bundle import Bundle, read_bundle
from anneal.runtime.approvals import Inbox
from anneal.runtime.bundles.paths import answers_path, bundle_path, default_pointer, spool_path
from anneal.runtime.files import read_text, reading
from anneal.runtime.inbox import FolderInbox


class Feed(Protocol):
    interval: float
    """Seconds between polls."""
    spool_folder: Path | None
    refused: int
    """How many events were uploaded and not taken."""
    inbox: Inbox | None

    def first(self) -> Bundle: ...

    def fresh(self) -> Bundle | None:
        """A bundle that has not been returned before. Raises if it cannot be used."""

    def keep(self) -> None:
        """Called once the latest bundle has compiled and is in force."""

    def ship(self) -> bool:
        """Upload spooled events for a while, and say whether that was all of them."""


class FileFeed:
    interval = 0.2
    refused = 0

    def __init__(self, source: Path, process: str | None) -> None:
        self.spool_folder: Path | None = None
        self.inbox: Inbox | None = None
        self.path, self._stamp = source, (0, 0, 0)
        if not source.is_file():
            process = _published(source, process)
            self.path, self.spool_folder = (
                bundle_path(source, process).absolute(),
                spool_path(source, process).absolute(),
            )
            self.inbox = FolderInbox(answers_path(source, process).absolute())

    def first(self) -> Bundle:
        bundle = self.fresh()
        assert bundle is not None
        return bundle

    def fresh(self) -> Bundle | None:
        with reading(self.path):
            status = self.path.stat()
        if (stamp := (status.st_ino, status.st_mtime_ns, status.st_size)) == self._stamp:
            return None
        text, self._stamp = read_text(self.path), stamp
        return read_bundle(text, str(self.path))

    def keep(self) -> None:
        """It is on disk already."""

    def ship(self) -> bool:
        """The workspace collects its spool itself."""
        return True


def _published(workspace: Path, process: str | None) -> str:
    known = [unquote(path.stem) for path in bundle_path(workspace, "any").parent.glob("*.json")]
    if not known:
        raise InputError("there is no workspace or bundle here", place=str(workspace), hint="`anneal init` makes one")
    process = process or read_text(default_pointer(workspace))
    if process not in known:
        raise InputError(f"there is no process {process!r}", place=str(workspace), hint=did_you_mean(process, known))
    return process
