"""The bundle files of a workspace's folder. Each has a checksum beside it, by which damage is noticed."""

import logging
import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from anneal.runtime.bundles.paths import bundle_path, default_pointer
from anneal.runtime.files import write_atomically

log = logging.getLogger("anneal")


class BundleFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._verified: dict[str, tuple[object, ...]] = {}

    def is_current(self, process: str, revision: int) -> bool:
        """Whether the file is this revision, byte for byte. One that has not been touched is not read again."""
        path = bundle_path(self._folder, process)
        try:
            stat = path.stat()
            seen = revision, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
            if self._verified.get(process) != seen:
                if _checksum_path(path).read_bytes() != _checksum(revision, path.read_bytes()):
                    return False
                self._verified[process] = seen
        except OSError:
            return False
        return True

    def write(self, process: str, revision: int, body: bytes, *, is_provisional: bool = False) -> None:
        """A provisional file gets no checksum, so the next command writes it again. The caller holds the write lock."""
        path = bundle_path(self._folder, process)
        path.parent.mkdir(exist_ok=True)
        with suppress(OSError):
            noted = _checksum_path(path).read_bytes()
            if re.fullmatch(rb"%d \w{64}\n" % revision, noted) and noted != _checksum(revision, path.read_bytes()):
                log.warning("warning: %s was damaged, and is written again", path)
        _checksum_path(path).unlink(missing_ok=True)
        write_atomically(path, body)
        if not is_provisional:
            write_atomically(_checksum_path(path), _checksum(revision, body))

    def default(self) -> str | None:
        """The process that the folder names as its default."""
        try:
            return default_pointer(self._folder).read_text(encoding="utf-8", errors="replace")
        except OSError:
            return None

    def name_default(self, process: str) -> None:
        if self.default() != process:
            write_atomically(default_pointer(self._folder), process.encode())


def _checksum_path(bundle: Path) -> Path:
    return bundle.with_suffix(".sum")


def _checksum(revision: int, body: bytes) -> bytes:
    return f"{revision} {sha256(body).hexdigest()}\n".encode()
