"""The one object that an agent's host needs."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

from anneal.model.errors import InputError, did_you_mean
from anneal.runtime.bundle import Bundle, bundle_path, default_pointer, read_bundle
from anneal.runtime.files import read_text
from anneal.runtime.perception import Perceive, Perception
from anneal.runtime.rulebook import Rulebook
from anneal.runtime.run import Run
from anneal.runtime.snapshot import snapshot

PathLike = str | os.PathLike[str]


class Interceptor:
    """Enforces released patches inside an agent. Make one with `load` or `from_patches`, and share it."""

    def __init__(self, bundle: Bundle, perceive: Perceive | None = None) -> None:
        self._book = Rulebook(bundle)
        self._perception = Perception(self._book, perceive) if perceive else None

    @classmethod
    def load(
        cls, source: PathLike = ".anneal", *, process: str | None = None, perceive: Perceive | None = None
    ) -> Self:
        """Load the bundle that a workspace folder has published, or a bundle file."""
        path = _locate(Path(source), process)
        return cls(read_bundle(read_text(path), str(path)), perceive)

    @classmethod
    def from_patches(
        cls,
        patches: Iterable[Mapping[str, Any] | PathLike] | Mapping[str, Any] | PathLike,
        graph: Mapping[str, Any] | PathLike | None = None,
        *,
        perceive: Perceive | None = None,
    ) -> Self:
        """Enforce these patches, given as dicts or paths, with no check or approval: for tests and benchmarks."""
        from anneal.runtime.sources import ungoverned

        return cls(
            ungoverned([patches] if isinstance(patches, str | os.PathLike | Mapping) else patches, graph), perceive
        )

    def start(self, id: str, context: Mapping[str, Any] | None = None, *, canary_key: str | None = None) -> Run:
        """Begin a run. Its id picks its canary arms, unless a `canary_key`, such as the customer, is given."""
        facts = {key: snapshot(value) for key, value in (context or {}).items()}
        return Run(self._book, str(id), facts, str(id if canary_key is None else canary_key), None, self._perception)

    def close(self) -> None:
        """Release what the interceptor holds."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _locate(source: Path, process: str | None) -> Path:
    if source.is_file():
        return source
    known = [unquote(path.stem) for path in bundle_path(source, "any").parent.glob("*.json")]
    if not known:
        raise InputError("there is no workspace or bundle here", place=str(source), hint="`anneal init` makes one")
    if process is None:
        process = read_text(default_pointer(source))
    if process not in known:
        raise InputError(f"there is no process {process!r}", place=str(source), hint=did_you_mean(process, known))
    return bundle_path(source, process)
