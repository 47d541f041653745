"""Boundary questions about learned patches, and what their answers change."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from anneal.errors import RefusedError
from anneal.learn.reconcile.questions import Question, answered, next_question
from anneal.model.versions import PatchStatus, Version
from anneal.services.episodes import trajectories
from anneal.services.proposals import Proposed, assessed, submit
from anneal.services.unlocked import Transactions
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import graphs, patches
from anneal.store.database import digest


class OpenQuestion(NamedTuple):
    version: Version
    question: Question

    @property
    def token(self) -> str:
        """Names the question, so that an answer is never applied to another one."""
        return digest([self.version.key, self.question.case])[:12]


def questions(tx: WorkspaceTransaction, names: Sequence[str] = ()) -> Iterator[OpenQuestion]:
    """The next question about each of these patches, or about each pending one that was learned."""
    versions = [patches.find(tx, name) for name in names] or patches.having(tx, [PatchStatus.PENDING])
    learned = [version for version in versions if version.provenance.learned]
    episodes, graph = list(trajectories(tx)) if learned else [], graphs.current(tx)
    for version in learned:
        origin = version.provenance
        if question := next_question(version.patch, origin.alternatives, origin.episodes, episodes, graph):
            yield OpenQuestion(version, question)


def answer(db: Transactions, asked: OpenQuestion, yes: bool) -> Proposed:
    """Propose the version that fits the answer, and keeps it as an example."""
    with db.writing() as tx:
        if patches.find(tx, asked.version.id).key != asked.version.key:
            raise RefusedError(f"{asked.version.id} has changed since the question was put", hint="ask again")
        patch, alternatives = answered(asked.question, yes, graphs.current(tx))
        origin = replace(asked.version.provenance, alternatives=alternatives, note=patch.examples[-1].name)
        submitted = submit(tx, [(patch, origin)])
    return assessed(db, submitted)
