"""The files of a workspace's folder that hold a text, and taking it out of those that ANNEAL can do without."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from anneal.runtime.bundles.paths import answers_path, bundle_path, spool_path
from anneal.runtime.files import replacing
from anneal.services.sought_text import SoughtText
from anneal.services.workspace import DATABASE, WorkspaceTransaction
from anneal.store import processes
from anneal.store.database import digest

ERASABLE = ("answers", "evaluations", "heard", "inbox", "repairs", "sessions", "spool")
"""The folders of caches, queues and journals. A text in any other file is reported."""


class HoldingFile(NamedTuple):
    path: Path
    process: str | None
    """None where all processes share it."""
    is_erasable: bool


def holding(tx: WorkspaceTransaction, sought: SoughtText) -> Iterator[HoldingFile]:
    places = (bundle_path, spool_path, answers_path)
    owners = {place(tx.folder, name): name for name in processes.names(tx.db) for place in places}
    for path in sorted(tx.folder.rglob("*")):
        top = path.relative_to(tx.folder).parts[0]
        if not top.startswith(DATABASE) and path.suffix != ".npy" and path.is_file() and _file_holds(path, sought):
            yield HoldingFile(path, owners.get(path) or owners.get(path.parent), top in ERASABLE)


def _file_holds(path: Path, sought: SoughtText) -> bool:
    with suppress(FileNotFoundError), path.open("rb") as lines:  # unless it has just been collected
        return any(_line_holds(line, sought) for line in lines)
    return False


def _line_holds(line: bytes, sought: SoughtText) -> bool:
    return bool(sought.found_in_stored(line.decode(errors="replace")))


def erase(tx: WorkspaceTransaction, sought: SoughtText) -> int:
    """JSON Lines lose the lines that hold it, and any other file goes. Returns the number of files."""
    paths = [file.path for file in holding(tx, sought) if file.is_erasable and file.process in (tx.process, None)]
    for path in paths:
        with suppress(FileNotFoundError):
            lines = path.read_bytes().splitlines(keepends=True) if path.suffix == ".jsonl" else []
            if kept := [line for line in lines if not _line_holds(line, sought)]:
                with replacing(path, path.stat().st_mode & 0o777) as file:
                    file.writelines(kept)
            else:
                path.unlink()
    return len(paths)


def drop_repairs_index(tx: WorkspaceTransaction) -> None:
    """It is built again from the fixes that are left."""
    shutil.rmtree(tx.folder / "repairs" / digest(tx.process)[:16], ignore_errors=True)
