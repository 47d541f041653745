"""For use cases of several transactions, which do their slow parts outside the write lock."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from anneal.model.progress import Progress, quiet
from anneal.model.versions import Version
from anneal.services.assessments import Assessment, History, assess, save_assessments
from anneal.services.workspace import Workspace, WorkspaceTransaction


class Transactions(Protocol):
    """Opens them on one process, as one person. A command's options and a request both do."""

    def reading(self) -> AbstractContextManager[WorkspaceTransaction]: ...

    def writing(self) -> AbstractContextManager[WorkspaceTransaction]: ...


@dataclass(frozen=True)
class JobTransactions:
    workspace: Workspace
    process: str
    actor: str
    progress: Progress = quiet

    def reading(self) -> AbstractContextManager[WorkspaceTransaction]:
        return self.workspace.reading(self.process, progress=self.progress)

    def writing(self) -> AbstractContextManager[WorkspaceTransaction]:
        return self.workspace.writing(self.process, actor=self.actor)


def assess_unlocked(db: Transactions, versions: Sequence[Version], history: History | None = None) -> list[Assessment]:
    """Assess stored versions, each as if it alone were approved, and keep the results."""
    with db.reading() as tx:
        assessments = assess(tx, versions, history, together=False)
    with db.writing() as tx:
        save_assessments(tx, assessments)
    return assessments
