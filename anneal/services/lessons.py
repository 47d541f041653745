"""Running the learner on what the workspace holds, and putting its lessons up for review."""

from dataclasses import asdict, replace
from typing import NamedTuple

from anneal.learn.learner import learn
from anneal.learn.lessons import CorrectionResult, LearnerInput, Lessons, Standing
from anneal.learn.suggestions import Suggestions, suggest
from anneal.model.versions import PatchStatus, Provenance
from anneal.runtime.llm import Model
from anneal.services import episodes as history
from anneal.services.assessments import Assessment
from anneal.services.corrections import demonstrations
from anneal.services.proposals import propose
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import corrections, graphs, patches


class Learned(NamedTuple):
    proposed: list[Assessment]
    verdicts: list[CorrectionResult]


def material(tx: WorkspaceTransaction) -> LearnerInput:
    episodes = list(history.trajectories(tx))
    standing = [
        Standing(v.patch, v.status, v.provenance.learned, v.provenance.corrections, v.provenance.episodes)
        for v in patches.having(tx)
        if v.status != PatchStatus.ARCHIVED
    ]
    return LearnerInput(episodes, demonstrations(tx, episodes), graphs.current(tx), standing)


def study(tx: WorkspaceTransaction, model: Model | None = None) -> tuple[Lessons, Suggestions]:
    """The long part, which only reads, so that it keeps no writer waiting."""
    given = material(tx)
    suggestions = suggest(given, model, tx.progress) if model else Suggestions()
    return learn(replace(given, suggestions=suggestions.patches), tx.progress), suggestions


def adopt(tx: WorkspaceTransaction, lessons: Lessons) -> Learned:
    given = [(p.patch, Provenance(p.source, p.corrections, p.episodes, p.alternatives)) for p in lessons.proposals]
    for verdict in lessons.verdicts:
        corrections.set_verdict(tx, verdict.correction, asdict(verdict))
    return Learned(propose(tx, given).new, list(lessons.verdicts))
