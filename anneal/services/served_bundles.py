"""Each process's bundle, read from the database, so that servers which share one need not share a folder."""

from dataclasses import dataclass
from functools import cached_property
from threading import Lock

from anneal.model.bundle import read_bundle
from anneal.runtime.bundles.signatures import etag_of
from anneal.runtime.rulebook import Rulebook
from anneal.services.bundles import bundle_data
from anneal.services.workspace import Workspace
from anneal.store import processes
from anneal.store.database import encode


@dataclass(frozen=True)
class ServedBundle:
    revision: int
    body: bytes

    @cached_property
    def etag(self) -> str:
        return etag_of(self.body)

    @cached_property
    def book(self) -> Rulebook:
        return Rulebook(read_bundle(self.body, f"revision {self.revision}"))


class BundleCache:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._building = workspace, Lock()
        self._by_process: dict[str, ServedBundle] = {}

    def current(self, process: str | None) -> ServedBundle:
        with self._workspace.reading(process) as tx:
            revision = processes.revision(tx)
            with self._building:  # after a release the whole fleet asks at once, and one of them should do the work
                served = self._by_process.get(tx.process)
                if served is None or served.revision != revision:
                    body = encode(bundle_data(tx, tx.settings)).encode()
                    served = self._by_process[tx.process] = ServedBundle(revision, body)
        return served
