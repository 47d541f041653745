"""A pytest plugin, for asserting on decisions. Every pytest run loads it, so it imports only the runtime."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from anneal.errors import InputError
from anneal.runtime.bundles.feeds import FileFeed
from anneal.runtime.interceptor import Interceptor, PathLike
from anneal.runtime.run import Run

DataOrPath = Mapping[str, Any] | PathLike


@pytest.fixture
def anneal_run(request: pytest.FixtureRequest) -> Callable[..., Run]:
    """A function that starts a run which is recorded nowhere: `anneal_run(*patches, graph=None, context=None)`.

    Patches and the graph are dicts or paths. With neither, the run has what the workspace has released for `process`.
    Paths are relative to pytest's root folder.
    """
    root = request.config.rootpath

    def rooted(source: DataOrPath) -> DataOrPath:
        return source if isinstance(source, Mapping) else root / source

    def start(
        *patches: DataOrPath,
        graph: DataOrPath | None = None,
        context: Mapping[str, Any] | None = None,
        process: str | None = None,
    ) -> Run:
        __tracebackhide__ = True
        try:
            if patches or graph:
                interceptor = Interceptor.from_patches(map(rooted, patches), rooted(graph) if graph else None)
            else:
                interceptor = _released(root / (os.environ.get("ANNEAL_WORKSPACE") or ".anneal"), process)
        except InputError as error:
            raise error.with_traceback(
                None
            ) from None  # its one line says all, and the frames of the plugin would bury it
        return interceptor.start(request.node.nodeid, context)

    return start


def _released(source: Path, process: str | None) -> Interceptor:
    """The released patches, with canaries at 100% so that a test's result does not depend on its name."""
    bundle = FileFeed(source, process).first()
    releases = [replace(release, percent=100) if release.percent else release for release in bundle.releases]
    return Interceptor(replace(bundle, releases=releases))
