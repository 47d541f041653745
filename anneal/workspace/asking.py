"""Boundary questions about learned patches, and what their answers change."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from anneal.learn.questions import Question, answered, next_question
from anneal.model.errors import RefusedError
from anneal.store import graphs, patches
from anneal.store.database import digest
from anneal.store.patches import Version
from anneal.workspace import history
from anneal.workspace.desk import Desk
from anneal.workspace.proposing import Proposed, propose


class Asked(NamedTuple):
    version: Version
    question: Question

    @property
    def token(self) -> str:
        """Names the question, so that an answer is never taken for another one's."""
        return digest([self.version.key, self.question.case])[:12]


def questions(desk: Desk, names: Sequence[str] = ()) -> Iterator[Asked]:
    """The next question about each of these patches, or about each pending one that was learned."""
    versions = [patches.find(desk, name) for name in names] or patches.having(desk, ["pending"])
    learned = [version for version in versions if version.provenance.learned]
    episodes, graph = list(history.trajectories(desk)) if learned else [], graphs.current(desk)
    for version in learned:
        origin = version.provenance
        if question := next_question(version.patch, origin.alternatives, origin.episodes, episodes, graph):
            yield Asked(version, question)


def answer(desk: Desk, asked: Asked, yes: bool) -> Proposed:
    """Propose the version that fits the answer, and keeps it as an example."""
    if patches.find(desk, asked.version.id).key != asked.version.key:
        raise RefusedError(f"{asked.version.id} has changed since the question was put", hint="ask again")
    patch, alternatives = answered(asked.question, yes, graphs.current(desk))
    origin = replace(asked.version.provenance, alternatives=alternatives, note=patch.examples[-1].name)
    return propose(desk, [(patch, origin)])
