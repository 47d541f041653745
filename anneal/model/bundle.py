"""The bundle: the released patches of one process in one JSON file, which is all that an interceptor needs."""

import gc
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import blake2b
from typing import Any

from anneal.errors import InputError
from anneal.model.rule import Rule, rule_from

FORMAT = 2
"""The newest format that this version reads."""


class ReleaseKind(StrEnum):
    REVIEWED = "reviewed"
    """An approved patch. It applies to runs that start after its release."""
    EMERGENCY = "emergency"
    """A block that skips review, reaches runs in progress at once, and expires."""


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
    """When an emergency block ends, in seconds since the epoch."""
    kind: ReleaseKind = ReleaseKind.REVIEWED

    @property
    def key(self) -> str:
        return f"{self.rule.id}@{self.version}"

    @property
    def is_emergency(self) -> bool:
        return self.kind is ReleaseKind.EMERGENCY

    @property
    def is_always_on(self) -> bool:
        return self.percent >= 100 and not self.is_emergency

    def is_on_for(self, unit: str) -> bool:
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


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pause the cycle collector while many long-lived objects are made: it would double the time and free nothing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _release_from(data: Mapping[str, Any]) -> Release:
    """The file marks an emergency block by giving it an expiry."""
    expires = data.get("expires")
    kind = ReleaseKind.EMERGENCY if expires else ReleaseKind.REVIEWED
    rule, replaces = rule_from(data["patch"]), data.get("replaces", ())
    return Release(rule, data["version"], float(data["percent"]), replaces, expires, kind)


@gc_paused()
def read_bundle(text: str | bytes, place: str) -> Bundle:
    try:
        data = json.loads(text)
        if data["format"] > FORMAT:
            raise InputError(f"it has format {data['format']}, and this version reads {FORMAT}", hint="upgrade ANNEAL")
        releases = [_release_from(release) for release in data["releases"]]
        return Bundle(releases, *(data[key] for key in ("graph", "process", "revision", "settings", "withdrawn")))
    except InputError as error:
        raise InputError(error.message, place=place, hint=error.hint) from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"not a bundle: {error!r}", place=place, hint="`anneal publish` writes it again") from None
