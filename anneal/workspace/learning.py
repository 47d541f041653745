"""Running the learner on what the workspace holds, and putting its lessons up for review."""

from dataclasses import asdict, replace
from typing import NamedTuple

from anneal.learn.learner import learn
from anneal.learn.lessons import Lessons, Material, Standing, Verdict
from anneal.learn.suggest import Suggestions, suggest
from anneal.runtime.llm import Model
from anneal.store import corrections, graphs, patches
from anneal.store.patches import Provenance
from anneal.workspace import history
from anneal.workspace.assessing import Assessment
from anneal.workspace.correcting import demonstrations
from anneal.workspace.desk import Desk
from anneal.workspace.proposing import propose


class Learned(NamedTuple):
    proposed: list[Assessment]
    verdicts: list[Verdict]


def material(desk: Desk) -> Material:
    episodes = list(history.trajectories(desk))
    standing = [
        Standing(v.patch, v.status, v.provenance.learned, v.provenance.corrections, v.provenance.episodes)
        for v in patches.having(desk)
        if v.status != "archived"
    ]
    return Material(episodes, demonstrations(desk, episodes), graphs.current(desk), standing)


def study(desk: Desk, model: Model | None = None) -> tuple[Lessons, Suggestions]:
    """The long part, which only reads, so that it keeps no writer waiting."""
    given = material(desk)
    suggestions = suggest(given, model, desk.progress) if model else Suggestions()
    return learn(replace(given, suggestions=suggestions.patches), desk.progress), suggestions


def adopt(desk: Desk, lessons: Lessons) -> Learned:
    given = [(p.patch, Provenance(p.source, p.corrections, p.episodes, p.alternatives)) for p in lessons.proposals]
    for verdict in lessons.verdicts:
        corrections.set_verdict(desk, verdict.correction, asdict(verdict))
    return Learned(propose(desk, given).new, list(lessons.verdicts))
