"""Slow work, such as the solver's, a replay or learning, is done on a snapshot, so that no emergency waits for it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from anneal.errors import RefusedError
from anneal.model.progress import Progress, quiet
from anneal.services.workspace import Workspace, WorkspaceTransaction

Found = TypeVar("Found")
Done = TypeVar("Done")
ATTEMPTS = 5


class Transactions(Protocol):
    """Opens them on one process, as one person. A command's options and a request both do."""

    @property
    def actor(self) -> str: ...

    def reading(self) -> AbstractContextManager[WorkspaceTransaction]: ...

    def writing(self) -> AbstractContextManager[WorkspaceTransaction]: ...


@dataclass(frozen=True)
class JobTransactions:
    workspace: Workspace
    process: str | None
    actor: str
    progress: Progress = quiet

    def reading(self) -> AbstractContextManager[WorkspaceTransaction]:
        return self.workspace.reading(self.process, progress=self.progress)

    def writing(self) -> AbstractContextManager[WorkspaceTransaction]:
        return self.workspace.writing(self.process, actor=self.actor)


def from_snapshot(
    db: Transactions,
    work: Callable[[WorkspaceTransaction], Found],
    commit: Callable[[WorkspaceTransaction, Found], Done],
    *,
    rests_on: Callable[[WorkspaceTransaction, Found], object],
) -> Done:
    """Do `work` without the write lock. Then `commit` its result if `rests_on` is unchanged, and else start over.

    `commit` and `rests_on` run under the lock, and must be quick.
    """
    for _ in range(ATTEMPTS):
        with db.reading() as tx:
            found = work(snapshot := replace(tx, actor=db.actor))
            grounds = tx.process, rests_on(snapshot, found)
        with db.writing() as tx:
            if (tx.process, rests_on(tx, found)) == grounds:
                return commit(tx, found)
    raise RefusedError("other decisions kept coming in meanwhile", hint="nothing was changed; try again")
