"""Running the learner on what the workspace holds, and putting its lessons up for review."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from anneal.learn.learner import learn
from anneal.learn.lessons import CorrectionResult, Demonstration, LearnerInput, Lessons, Proposal, Standing
from anneal.learn.model import Suggestions, suggest
from anneal.model.trajectory import trajectory_of
from anneal.model.versions import APPROVED, UNDECIDED, PatchStatus, Provenance, Version, lasting
from anneal.runtime.llm import Model
from anneal.services.assessments import Assessment, assess_and_store
from anneal.services.correction_links import CorrectionLinks
from anneal.services.corrections import demonstrations, find
from anneal.services.episodes import trajectories
from anneal.services.proposals import EDITED, submit
from anneal.services.unlocked import Transactions, from_snapshot
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import corrections, episodes, graphs, grounds, patches

LARGE_HISTORY = 1000  # episodes
FEW_CORRECTIONS = 10
EPISODES_FOR_A_TOOL = 120


class Learned(NamedTuple):
    proposed: list[Assessment]
    verdicts: list[CorrectionResult]
    suggestions: Suggestions
    corrections_only: bool

    def to_data(self) -> dict[str, Any]:
        return {"proposed": [each.to_data() for each in self.proposed], "corrections": list(map(asdict, self.verdicts))}


class _LearnerOutput(NamedTuple):
    lessons: Lessons
    suggestions: Suggestions
    outdated: list[Version]


def _standing(tx: WorkspaceTransaction) -> list[Standing]:
    found, origins = [], dict[str, Version]()
    for version in lasting(patches.having(tx)):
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
    new = {stored.id for stored in corrections.every(tx) if stored.verdict is None}
    if not 0 < len(new) <= FEW_CORRECTIONS or episodes.count(tx) <= LARGE_HISTORY:
        return None
    return _input_for(tx, [each for each in demonstrations(tx) if each.id in new])


def _input_for(tx: WorkspaceTransaction, shown: Sequence[Demonstration]) -> LearnerInput:
    """These corrections alone; and of a large history, only the latest episodes that call their tools."""
    if episodes.count(tx) <= LARGE_HISTORY:
        return LearnerInput(list(trajectories(tx)), shown, corrections_only=True)
    tools = sorted({tool for each in shown for tool in _corrected_tools(each)})
    bodies = dict.fromkeys(body for tool in tools for body in episodes.latest_bodies(tx, tool, EPISODES_FOR_A_TOOL))
    runs = [trajectory_of(json.loads(body), tx.settings.error_pattern) for body in reversed(bodies)]
    return LearnerInput(runs, shown, corrections_only=True)


def _corrected_tools(shown: Demonstration) -> set[str]:
    """Those at the step; or, with no call there, all that the wrong run called."""
    calls = shown.wrong.calls if shown.step is None else shown.wrong.calls[shown.step : shown.step + 1]
    return {call.tool for call in calls or shown.wrong.calls}


def _provenance(p: Proposal) -> Provenance:
    return Provenance(
        p.source, p.corrections, p.episodes, p.alternatives, p.note, p.quotes, not p.is_stated, p.search_size
    )


def learn_patches(
    db: Transactions,
    correction: str | None = None,
    *,
    model: Model | None = None,
    policy: str = "",
    everything: bool = False,
) -> Learned:
    """Learn from all that is stored, or from one correction and the others of its tools, and propose the patches.

    A pending patch that rests only on an earlier wording of that correction gives way to what is learned now.
    """

    def work(tx: WorkspaceTransaction) -> _LearnerOutput:
        tx.progress("Reading episodes", 0, None)
        if not correction:
            return _LearnerOutput(*run_learner(tx, model, policy=policy, everything=everything), [])
        outdated = _outdated(tx, correction)
        return _LearnerOutput(_learn_one(tx, correction, outdated), Suggestions(), outdated)

    added, found = from_snapshot(db, work, lambda tx, found: (_store(tx, found), found), rests_on=_grounds)
    proposed = assess_and_store(db, added, together=not correction)
    return Learned(proposed, list(found.lessons.verdicts), found.suggestions, found.lessons.corrections_only)


def _store(tx: WorkspaceTransaction, found: _LearnerOutput) -> list[Version]:
    given = [(each.patch, _provenance(each)) for each in found.lessons.proposals]
    # One that is learned again in the same words now rests on the new correction, so it needs a new version.
    added = [patches.add(tx, *each) for each in given] if found.outdated else submit(tx, given).new
    for old in found.outdated:
        if patches.find(tx, old.key).status == PatchStatus.PENDING:
            patches.move(tx, old, PatchStatus.ARCHIVED, reason="the correction behind it was changed")
    for verdict in found.lessons.verdicts:
        corrections.set_verdict(tx, verdict.correction, asdict(verdict))
    return added


def _grounds(tx: WorkspaceTransaction, found: _LearnerOutput) -> object:
    """If these change while the learner runs, its patches may undo an edit, or rest on what has been withdrawn.

    Other patches and new corrections are no part of it, or a long search in a busy workspace would never end.
    """
    proposals = found.lessons.proposals
    ids = {id for each in proposals for id in (each.patch.id, *each.patch.supersedes)}
    versions = [(v.key, v.status in (*UNDECIDED, *APPROVED)) for v in patches.having(tx) if v.id in ids]
    read = {verdict.correction for verdict in found.lessons.verdicts}.union(*(each.corrections for each in proposals))
    return versions, read.intersection(grounds.correction_ids(tx))


def _outdated(tx: WorkspaceTransaction, correction: str) -> list[Version]:
    """Those that a person has edited are theirs to reject."""
    pending = patches.having(tx, [PatchStatus.PENDING])
    flags, edited = CorrectionLinks(tx).flags(pending), {each.patch.id for each in _standing(tx) if each.edited_by}
    return [
        version
        for version in pending
        if (flag := flags.get(version.key))
        and not flag.supported
        and version.id not in edited
        and any(removal.successor == correction for removal in flag.removed)
    ]


def _learn_one(tx: WorkspaceTransaction, correction: str, outdated: Sequence[Version]) -> Lessons:
    every, id = demonstrations(tx), find(tx, correction).id
    [own] = [each for each in every if each.id == id]
    related = [each for each in every if each is own or _corrected_tools(each) & _corrected_tools(own)]
    gone = {version.id for version in outdated}
    standing = [each for each in _standing(tx) if not (each.patch.id in gone and each.status == PatchStatus.PENDING)]
    return learn(replace(_input_for(tx, related), graph=graphs.current(tx), standing=standing), tx.progress)
