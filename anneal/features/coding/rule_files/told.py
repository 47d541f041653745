"""What the prompt hook knows of the files that were told. It opens no database, so `tell` leaves this for it."""

import json
import shlex
from collections.abc import Collection, Mapping
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

from anneal.features.coding.sessions import personal_workspace
from anneal.runtime.files import write_atomically

MAX_BYTES = 1_000_000  # of a rule file


def fingerprint(content: bytes) -> str:
    return blake2b(content, digest_size=12).hexdigest()


class ToldFiles:
    def __init__(self, workspace: Path, root: Path) -> None:
        self._path, self._root = workspace / "rule_files.json", root
        self._is_personal = workspace == personal_workspace()
        self._files: dict[str, dict[str, Any]] = {}
        with suppress(OSError, ValueError, TypeError, LookupError, AttributeError):
            self._files = {
                name: {"seen": str(each["seen"]), "loaded": list(map(str, each["loaded"]))}
                for name, each in json.loads(self._path.read_bytes()).items()
            }

    @property
    def loaded(self) -> set[str]:
        """The ids of the rules whose words Claude Code has already, from the file itself."""
        return {id for each in self._files.values() for id in each["loaded"]}

    def remember(self, fingerprints: Mapping[str, str], loaded: Mapping[str, Collection[str]]) -> None:
        """An empty fingerprint is that of a file which is no longer followed."""
        self._files |= {name: {"seen": seen, "loaded": sorted(loaded[name])} for name, seen in fingerprints.items()}
        self._files = {name: each for name, each in self._files.items() if each["seen"]}
        self._save()

    def notice(self) -> str | None:
        """Says, once for each change, that files have changed since they were told."""
        changed = {name: now for name, each in self._files.items() if (now := self._now(name)) != each["seen"]}
        if not changed:
            return None
        for name, now in changed.items():
            self._files[name]["seen"] = now
        self._save()
        flags = " ".join(f"--file {shlex.quote(name)}" for name in changed) + " --personal" * self._is_personal
        return f"{', '.join(changed)} changed after it was told. Run `anneal tell {flags}` to follow that."

    def _now(self, name: str) -> str:
        with suppress(OSError, ValueError):
            if (path := self._root / name).is_file() and path.stat().st_size <= MAX_BYTES:
                return fingerprint(path.read_bytes())
        return "gone"

    def _save(self) -> None:
        with suppress(OSError):  # only a reminder is lost
            write_atomically(self._path, json.dumps(self._files).encode())
