"""Running the learner on what the workspace holds, and putting its lessons up for review."""

from dataclasses import asdict, replace
from typing import Any, NamedTuple

from anneal.learn.learner import learn
from anneal.learn.lessons import CorrectionResult, LearnerInput, Lessons, Standing
from anneal.learn.model import Suggestions, suggest
from anneal.model.versions import PatchStatus, Provenance
from anneal.runtime.llm import Model
from anneal.services.assessments import Assessment
from anneal.services.corrections import demonstrations
from anneal.services.episodes import trajectories
from anneal.services.proposals import propose
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import corrections, graphs, patches


class Learned(NamedTuple):
    proposed: list[Assessment]
    verdicts: list[CorrectionResult]

    def to_data(self) -> dict[str, Any]:
        return {"proposed": [each.to_data() for each in self.proposed], "corrections": list(map(asdict, self.verdicts))}


def _learner_input(tx: WorkspaceTransaction) -> LearnerInput:
    episodes = list(trajectories(tx))
    standing = [
        Standing(v.patch, v.status, v.provenance.learned, v.provenance.corrections, v.provenance.episodes)
        for v in patches.having(tx)
        if v.status != PatchStatus.ARCHIVED
    ]
    return LearnerInput(episodes, demonstrations(tx, episodes), graphs.current(tx), standing)


def run_learner(tx: WorkspaceTransaction, model: Model | None = None) -> tuple[Lessons, Suggestions]:
    """This is slow and only reads, so call it in a reading transaction."""
    given = _learner_input(tx)
    suggestions = suggest(given, model, tx.progress) if model else Suggestions()
    return learn(replace(given, suggestions=suggestions.patches), tx.progress), suggestions


def propose_lessons(tx: WorkspaceTransaction, lessons: Lessons) -> Learned:
    given = [
        (p.patch, Provenance(p.source, p.corrections, p.episodes, p.alternatives, quotes=p.quotes))
        for p in lessons.proposals
    ]
    for verdict in lessons.verdicts:
        corrections.set_verdict(tx, verdict.correction, asdict(verdict))
    return Learned(propose(tx, given).new, list(lessons.verdicts))
