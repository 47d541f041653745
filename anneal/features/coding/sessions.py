"""What a hook, which is a new process each time, keeps on disk: a session's steps, and corrections overheard."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Any

from anneal.conditions.values import MASKED
from anneal.runtime.recording.masker import Masker
from anneal.runtime.snapshot import as_json

KEEP_SECONDS = 7 * 86400  # a session that is resumed later starts with no history
_BEFORE_CUT = 8000  # characters, more than a private key has
_OF_USERS = ("text", "args", "output", "reason", "entries")  # the parts of a step that may hold a secret


def personal_workspace() -> Path:
    """The workspace for the rules that apply in all of a user's projects."""
    return Path.home() / ".anneal"


def name_for(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=12).hexdigest()


def _append(path: Path, entry: dict[str, Any]) -> None:
    """In one write, since the hooks of parallel calls run at once. Commands may hold secrets, hence the mode."""
    path.parent.mkdir(exist_ok=True)
    with open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(f"{json.dumps({'time': time.time()} | entry)}\n".encode())


def _entries(path: Path) -> list[dict[str, Any]]:
    try:
        lines = path.read_text(errors="replace").splitlines()
        entries = json.loads(f"[{','.join(lines)}]")  # three times as quick as a line at a time
    except FileNotFoundError:
        return []
    except ValueError:
        entries = []
        for line in lines:
            with suppress(ValueError):  # cut short by a crash
                entries.append(json.loads(line))
    return [entry for entry in entries if isinstance(entry, dict) and "time" in entry]


def _log_file(workspace: Path, session: str) -> Path:
    return workspace / "sessions" / f"{name_for(session)}.jsonl"


class SessionLog:
    """The steps of one session, as one of its agents sees them. A step that cannot be written stops nothing."""

    def __init__(self, workspace: Path, session: str, agent: str | None = None, masker: Masker | None = None) -> None:
        self.workspace, self.session, self.agent, self.masker = workspace, session, agent, masker
        self.failure: OSError | None = None

    @cached_property
    def steps(self) -> list[dict[str, Any]]:
        try:
            return [step for step in _entries(_log_file(self.workspace, self.session)) if "kind" in step]
        except OSError as error:
            self.failure = error
            return []

    @property
    def turn(self) -> list[dict[str, Any]]:
        """The steps from the user's last prompt on."""
        starts = (at for at, step in enumerate(self.steps) if step["kind"] == "prompt" and not step.get("notice"))
        return self.steps[max(starts, default=0) :]

    def untold(self, problems: Sequence[str], *, catching_up: bool) -> list[str]:
        """What to tell the user now. The client shows nothing of a sub-agent's, so that waits for `catching_up`."""
        if not (problems or catching_up):
            return []
        waiting = dict.fromkeys(problems)
        for step in self.steps if catching_up else ():
            if step["kind"] == "untold":
                waiting[step["text"]] = None
            elif step["kind"] == "told" and step["text"] not in problems:
                waiting.pop(step["text"], None)
        known = ("told", "untold") if self.agent else ("told",)
        told = {step["text"] for step in self.turn if step["kind"] in known}
        for text in (new := [text for text in waiting if text not in told]):
            self.note(known[-1], text=text)
        return [] if self.agent else new

    def note(self, kind: str, **detail: Any) -> None:
        detail |= {"agent": self.agent} if self.agent else {}
        detail |= self.masked({key: detail[key] for key in _OF_USERS if key in detail})
        step = {"kind": kind, **detail, "time": time.time()}
        if "steps" in vars(self):  # most hooks have no need to read the log
            self.steps.append(step)
        try:
            _append(_log_file(self.workspace, self.session), step)
        except OSError as error:
            self.failure = error

    def masked(self, values: dict[str, Any]) -> dict[str, Any]:
        """With their secrets masked, those that only an earlier step has shown to be secrets included."""
        if not (self.masker and values):
            return values
        if self.masker.may_concern(as_json(values)):
            values = self.masker.masked(values)
            self.secrets.update(MASKED.findall(as_json(values)))
        return _hiding(values, self.masker, self.secrets) if self.secrets else values

    def masked_end(self, text: str, length: int) -> str:
        """Masked before it is cut, or the cut could part a secret from the name that shows it to be one."""
        return str(self.masked({"text": text[-_BEFORE_CUT - length :]})["text"][-length:])

    @cached_property
    def secrets(self) -> set[str]:
        """The tokens of the secrets that the session has shown so far."""
        with suppress(OSError):
            if b"<masked:" in (log := _log_file(self.workspace, self.session).read_bytes()):
                return set(MASKED.findall(log.decode(errors="replace")))
        return set()


def _hiding(value: Any, masker: Masker, secrets: set[str]) -> Any:
    if isinstance(value, dict):
        return {key: _hiding(part, masker, secrets) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_hiding(part, masker, secrets) for part in value]
    return masker.hiding(value, secrets) if isinstance(value, str) else value


def leave(workspace: Path, checkout: Path, work: dict[str, Any]) -> None:
    """Keep the unchecked work of a session that has ended, for the next one in that checkout."""
    _append(_left_file(workspace, checkout), {"work": work})


def take_over(workspace: Path, checkout: Path) -> list[dict[str, Any]]:
    file = _left_file(workspace, checkout)
    if left := [entry["work"] for entry in _entries(file)]:
        file.unlink(missing_ok=True)
    return left


def _left_file(workspace: Path, checkout: Path) -> Path:
    return workspace / "sessions" / f"left-{name_for(str(checkout))}.jsonl"


def drop_old(workspace: Path) -> None:
    for path in (workspace / "sessions").glob("*.jsonl"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - KEEP_SECONDS:
                path.unlink()


def overhear(workspace: Path, session: str, sentence: str) -> None:
    _append(workspace / "heard" / f"{name_for(session + sentence)}.jsonl", {"session": session, "sentence": sentence})


def overheard(workspace: Path) -> list[tuple[Path, dict[str, Any]]]:
    """Oldest first, each with the file to delete once it has been dealt with."""
    found = [(path, entry) for path in (workspace / "heard").glob("*.jsonl") for entry in _entries(path)[-1:]]
    return sorted(found, key=lambda pair: pair[1]["time"])
