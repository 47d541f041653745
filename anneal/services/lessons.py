"""Running the learner on what the workspace holds, and putting its lessons up for review."""

import json
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from anneal.learn.learner import learn
from anneal.learn.lessons import CorrectionResult, Demonstration, LearnerInput, Lessons, Standing
from anneal.learn.model import Suggestions, suggest
from anneal.model.trajectory import trajectory_of
from anneal.model.versions import PatchStatus, Provenance, Version
from anneal.runtime.llm import Model
from anneal.services.assessments import Assessment
from anneal.services.corrections import demonstrations
from anneal.services.episodes import trajectories
from anneal.services.proposals import EDITED, propose
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import corrections, episodes, graphs, patches

LARGE_HISTORY = 1000  # episodes
FEW_CORRECTIONS = 10
EPISODES_FOR_A_TOOL = 120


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
    tx: WorkspaceTransaction, model: Model | None = None, *, policy: str = "", everything: bool = False
) -> tuple[Lessons, Suggestions]:
    """This is slow and only reads, so call it in a reading transaction.

    In a large history, a few new corrections are learned from alone, unless `everything` or a policy is given.
    """
    given = None if everything or policy else _for_new_corrections(tx)
    if given is None:
        runs = list(trajectories(tx))
        given = LearnerInput(runs, demonstrations(tx, runs))
    given = replace(given, graph=graphs.current(tx), standing=_standing(tx), policy=policy)
    suggestions = suggest(given, model, tx.progress) if model else Suggestions()
    return learn(replace(given, suggestions=suggestions.patches), tx.progress), suggestions


def _for_new_corrections(tx: WorkspaceTransaction) -> LearnerInput | None:
    """The new corrections, with the latest episodes that call their tools."""
    new = {stored.id for stored in corrections.every(tx) if stored.verdict is None}
    if not 0 < len(new) <= FEW_CORRECTIONS or episodes.count(tx) <= LARGE_HISTORY:
        return None
    shown = [each for each in demonstrations(tx) if each.id in new]
    tools = sorted({tool for each in shown for tool in _corrected_tools(each)})
    bodies = dict.fromkeys(body for tool in tools for body in episodes.latest_bodies(tx, tool, EPISODES_FOR_A_TOOL))
    runs = [trajectory_of(json.loads(body), tx.settings.error_pattern) for body in reversed(bodies)]
    return LearnerInput(runs, shown, corrections_only=True)


def _corrected_tools(shown: Demonstration) -> set[str]:
    """Those at the step; or, with no call there, all that the wrong run called."""
    calls = shown.wrong.calls if shown.step is None else shown.wrong.calls[shown.step : shown.step + 1]
    return {call.tool for call in calls or shown.wrong.calls}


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
