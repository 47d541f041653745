"""Running the learner on what the workspace holds, and putting its lessons up for review."""

from dataclasses import asdict, replace
from typing import Any, NamedTuple

from anneal.learn.learner import learn
from anneal.learn.lessons import CorrectionResult, LearnerInput, Lessons, Standing
from anneal.learn.model import Suggestions, suggest
from anneal.model.versions import PatchStatus, Provenance, Version
from anneal.runtime.llm import Model
from anneal.services.assessments import Assessment
from anneal.services.corrections import demonstrations
from anneal.services.episodes import trajectories
from anneal.services.proposals import EDITED, propose
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import corrections, graphs, patches


class Learned(NamedTuple):
    proposed: list[Assessment]
    verdicts: list[CorrectionResult]

    def to_data(self) -> dict[str, Any]:
        return {"proposed": [each.to_data() for each in self.proposed], "corrections": list(map(asdict, self.verdicts))}


def _standing(tx: WorkspaceTransaction) -> list[Standing]:
    found, origins = [], dict[str, Version]()
    for version in patches.having(tx):
        origin, editor = version.provenance, None
        if origin.learned and not (origin.note or "").startswith(EDITED):
            origins[version.id] = version
        elif version.id in origins:
            origin, editor = origins[version.id].provenance, version.author
        if version.status != PatchStatus.ARCHIVED:
            found.append(
                Standing(version.patch, version.status, origin.learned, origin.corrections, origin.episodes, editor)
            )
    return found


def run_learner(
    tx: WorkspaceTransaction, model: Model | None = None, *, policy: str = ""
) -> tuple[Lessons, Suggestions]:
    """This is slow and only reads, so call it in a reading transaction."""
    episodes = list(trajectories(tx))
    given = LearnerInput(episodes, demonstrations(tx, episodes), graphs.current(tx), _standing(tx), policy=policy)
    suggestions = suggest(given, model, tx.progress) if model else Suggestions()
    return learn(replace(given, suggestions=suggestions.patches), tx.progress), suggestions


def propose_lessons(tx: WorkspaceTransaction, lessons: Lessons) -> Learned:
    given = [
        (
            p.patch,
            Provenance(
                p.source, p.corrections, p.episodes, p.alternatives, p.note, p.quotes, not p.is_stated, p.search_size
            ),
        )
        for p in lessons.proposals
    ]
    proposed = propose(tx, given).new
    for verdict in lessons.verdicts:
        corrections.set_verdict(tx, verdict.correction, asdict(verdict))
    return Learned(proposed, list(lessons.verdicts))
