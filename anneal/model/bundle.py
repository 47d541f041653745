"""The bundle: the released patches of one process in one JSON file, which is all that an interceptor needs."""

import gc
import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Any
from urllib.parse import quote

from anneal.errors import InputError
from anneal.model.rule import Rule, rule_from

FORMAT = 1


@dataclass(frozen=True, slots=True, eq=False)
class Release:
    """One version of a patch, and the share of runs that it is in force for."""

    rule: Rule
    version: int = 1
    percent: float = 100
    """0 is shadow: matches are logged, and nothing is enforced."""
    replaces: Sequence[str] = ()
    """The keys of releases that are off for a run while this one is on."""
    expires: float | None = None
    """Set on an emergency block, which reaches runs in progress too."""

    @property
    def key(self) -> str:
        return f"{self.rule.id}@{self.version}"

    def takes_in(self, unit: str) -> bool:
        """Whether this run or customer is in the canary. Raising `percent` only ever adds to it."""
        if self.percent >= 100:
            return self.expires is None or time.time() < self.expires
        digest = blake2b(f"{self.rule.id}\0{unit}".encode(errors="surrogatepass"), digest_size=8).digest()
        return int.from_bytes(digest) < self.percent / 100 * 2**64


@dataclass(frozen=True, slots=True, eq=False)
class Bundle:
    releases: Sequence[Release]
    graph: Mapping[str, Any] | None = None
    process: str = "default"
    revision: int = 0
    settings: Mapping[str, Any] = field(default_factory=dict)
    withdrawn: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The keys of releases that runs in progress must drop at once, each with those that come back in its place."""


def bundle_path(workspace: Path, process: str) -> Path:
    return workspace / "bundles" / f"{quote(process, safe='')}.json"


def spool_path(workspace: Path, process: str) -> Path:
    return workspace / "spool" / bundle_path(workspace, process).stem.replace(".", "%2E")


def default_pointer(workspace: Path) -> Path:
    """The file that names the process which is meant when none is given."""
    return workspace / "bundles" / "default-process"


def revision_in(path: Path) -> int | None:
    """The revision of a bundle file, from its first bytes; None where there is no such file."""
    try:
        with path.open("rb") as file:
            found = re.search(rb',"revision":(\d+),', file.read(4096))
    except OSError:
        return None
    return int(found[1]) if found else None


@contextmanager
def building() -> Iterator[None]:
    """Hold the cycle collector off while many lasting objects are made, or it takes half the time to find nothing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@building()
def read_bundle(text: str | bytes, place: str) -> Bundle:
    try:
        data = json.loads(text)
        if data["format"] > FORMAT:
            raise InputError(f"it has format {data['format']}, and this version reads {FORMAT}", hint="upgrade ANNEAL")
        releases = [
            Release(rule_from(r["patch"]), r["version"], float(r["percent"]), r.get("replaces", ()), r.get("expires"))
            for r in data["releases"]
        ]
        return Bundle(releases, *(data[key] for key in ("graph", "process", "revision", "settings", "withdrawn")))
    except InputError as error:
        raise InputError(error.message, place=place, hint=error.hint) from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"not a bundle: {error!r}", place=place, hint="`anneal publish` writes it again") from None
