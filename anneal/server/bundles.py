"""Each process's bundle, read from the database, so that servers which share one need not share a folder."""

from dataclasses import dataclass
from functools import cached_property
from threading import Lock

from anneal.runtime.bundle import read_bundle
from anneal.runtime.rulebook import Rulebook
from anneal.runtime.signing import Signer, etag_of
from anneal.store import processes
from anneal.store.database import encode
from anneal.workspace import access
from anneal.workspace.desk import Workspace
from anneal.workspace.publishing import bundle_data


@dataclass(frozen=True)
class Edition:
    revision: int
    body: bytes
    signer: Signer

    @cached_property
    def etag(self) -> str:
        return etag_of(self.body)

    @cached_property
    def book(self) -> Rulebook:
        return Rulebook(read_bundle(self.body, f"revision {self.revision}"))


class Bundles:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._building = workspace, Lock()
        self._editions: dict[str, Edition] = {}

    def current(self, process: str | None) -> Edition:
        with self._workspace.reading(process) as desk:
            revision = processes.revision(desk)
            with self._building:  # after a release the whole fleet asks at once, and one of them should do the work
                edition = self._editions.get(desk.process)
                if edition is None or edition.revision != revision:
                    body = encode(bundle_data(desk, desk.settings)).encode()
                    edition = self._editions[desk.process] = Edition(revision, body, access.signer(desk))
        return edition
