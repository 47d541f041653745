"""Answers as files in a workspace folder. An approval is used by renaming its file, which only one process can do."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from anneal.runtime.approvals import Answer
from anneal.runtime.files import write_atomically

_SUFFIXES = {False: ".denied", True: ".approved"}


class UsedFile(NamedTuple):
    path: Path
    approval: str
    time: float
    expires: float
    """Tells the answer from others to the same id."""


def _read(path: Path) -> Answer | None:
    try:
        return Answer(**json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None


class FolderInbox:
    """Agents call `answer` and `use`. The rest is for the workspace, which calls it under its write lock."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def answer(self, approval: str) -> Answer | None:
        return _read(self._path(approval, False)) or _read(self._path(approval, True))

    def use(self, approval: str) -> bool:
        try:
            used = self._folder / f"{approval}.{time.time_ns()}.{os.urandom(4).hex()}.used"
            self._path(approval, True).rename(used)
        except FileNotFoundError:
            return False
        return True

    def offer(self, approval: str, answer: Answer) -> None:
        """The answer is looked for before its used file, as a rename in between would otherwise hide both."""
        path = self._path(approval, answer.approved)
        if not (path.exists() or any(use.expires == answer.expires for use in self.uses(approval))):
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(path, json.dumps(answer._asdict()).encode())

    def offers(self) -> list[tuple[Path, str, Answer | None]]:
        paths = [path for suffix in _SUFFIXES.values() for path in self._folder.glob(f"*{suffix}")]
        return [(path, path.stem, _read(path)) for path in paths]

    def uses(self, approval: str = "*") -> list[UsedFile]:
        found = []
        for path in self._folder.glob(f"{approval}.*.used"):
            with suppress(ValueError):  # some other file
                id, nanoseconds, _ = path.stem.split(".")
                if answer := _read(path):
                    found.append(UsedFile(path, id, int(nanoseconds) / 1e9, answer.expires))
        return found

    def _path(self, approval: str, approved: bool) -> Path:
        return self._folder / f"{approval}{_SUFFIXES[approved]}"
