"""What a hook, which is a new process each time, keeps on disk: a session's steps, and corrections overheard."""

import json
import os
import time
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

KEEP_SECONDS = 7 * 86400  # a session that is resumed later starts with no history


def personal_workspace() -> Path:
    """The workspace for the rules that apply in all of a user's projects."""
    return Path.home() / ".anneal"


def _name(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=12).hexdigest()


def _append(path: Path, entry: dict[str, Any]) -> None:
    """In one write, since the hooks of parallel calls run at once. Commands may hold secrets, hence the mode."""
    path.parent.mkdir(exist_ok=True)
    with open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(f"{json.dumps(entry | {'time': time.time()})}\n".encode())


def _entries(path: Path) -> list[dict[str, Any]]:
    entries = []
    with suppress(FileNotFoundError):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):  # cut short by a crash
                entries.append(json.loads(line))
    return entries


def note(workspace: Path, session: str, kind: str, **detail: Any) -> None:
    _append(workspace / "sessions" / f"{_name(session)}.jsonl", {"kind": kind, **detail})


def steps(workspace: Path, session: str) -> list[dict[str, Any]]:
    return _entries(workspace / "sessions" / f"{_name(session)}.jsonl")


def drop_old(workspace: Path) -> None:
    for path in (workspace / "sessions").glob("*.jsonl"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - KEEP_SECONDS:
                path.unlink()


def overhear(workspace: Path, session: str, sentence: str) -> None:
    _append(workspace / "heard" / f"{_name(session + sentence)}.jsonl", {"session": session, "sentence": sentence})


def overheard(workspace: Path) -> list[tuple[Path, dict[str, Any]]]:
    """Oldest first, each with the file to delete once it has been dealt with."""
    found = [(path, entry) for path in (workspace / "heard").glob("*.jsonl") for entry in _entries(path)[-1:]]
    return sorted(found, key=lambda pair: pair[1]["time"])
