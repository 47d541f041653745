"""Judging the recorded calls that a patch would stop. Marks outrank outcomes, and narrow the patch."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from anneal.conditions.printer import spell
from anneal.errors import InputError
from anneal.govern.replay import run_examples
from anneal.govern.replay.stop_examples import example_of
from anneal.govern.replay.stops import Stop, facts_by_step, most_informative_first
from anneal.govern.replay.trials import Trial
from anneal.learn.reconcile.narrowing import narrowings
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.versions import APPROVED, UNDECIDED, Version
from anneal.services.assessments import Assessment, History, assess_and_store, history_for
from anneal.services.episodes import trajectory
from anneal.services.proposals import without_old_numbers
from anneal.services.unlocked import Transactions
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import episodes, graphs, marks, patches
from anneal.text import counted

OPEN = (*UNDECIDED, *APPROVED)
MOST_STOPS = 300  # unmarked ones that are read in full, to be ranked
MOST_EXAMPLES = 10  # of each kind of mark
MOST_TRIED = 10  # narrower conditions, against the examples that the patch has already
EXAMPLE_NAMES = {True: "a stop marked right", False: "a stop marked wrong"}


class Stops(NamedTuple):
    version: Version
    stops: list[Stop]
    """The most informative first, and the marked ones last."""
    total: int

    @property
    def unmarked(self) -> int:
        return self.total - sum(stop.mark is not None for stop in self.stops)

    def to_data(self, limit: int) -> dict[str, Any]:
        return {
            "patch": self.version.key,
            "total": self.total,
            "unmarked": self.unmarked,
            "stops": [stop.to_data() for stop in self.stops if stop.mark is None][:limit],
            "marked": [stop.to_data() for stop in self.stops if stop.mark is not None],
        }


class Marked(NamedTuple):
    assessment: Assessment
    """Of the version that was marked."""
    narrowed: Assessment | None
    message: str
    """What came of the marks."""

    def to_data(self) -> dict[str, Any]:
        narrowed = self.narrowed and self.narrowed.to_data()
        return {"marked": self.assessment.to_data(), "narrowed": narrowed, "message": self.message}


def stops_of(tx: WorkspaceTransaction, name: str) -> Stops:
    version = patches.find(tx, name, prefer=OPEN)
    stops, total = _read(tx, version, history_for(tx, [version]))
    return Stops(version, most_informative_first(stops), total)


def mark(db: Transactions, name: str, given: Mapping[str, bool | None]) -> Marked:
    """`given` says for each stop, as `EPISODE:STEP`, whether it is right. None clears its mark."""
    places = {(episode, step): right for stop, right in given.items() for episode, _, step in [stop.rpartition(":")]}
    with db.reading() as tx:
        version = patches.find(tx, name, prefer=OPEN)
        history = history_for(tx, [version], also=[episode for episode, _ in places])
    known = {(trial.run.id, at.step) for trial in _fired(version, history) for at, _ in trial.answers}
    with db.writing() as tx:
        before = marks.MarkReader(tx).of(version)
        for (episode, step), right in places.items():
            if (episode, step) not in known and (episode, step) not in before:
                hint = f"`anneal mark {version.key}` lists its stops, each as EPISODE:STEP"
                raise InputError(f"{version.key} makes no stop at {f'{episode}:{step}'.lstrip(':')!r}", hint=hint)
            if before.get((episode, step)) != right:
                episodes.get(tx, episode)  # it may have been erased since the replay
                marks.put(tx, version, episode, step, right)
    [assessment] = assess_and_store(db, [version], history)
    narrowed, message = _narrow(db, version, history)
    with db.reading() as tx:
        current = replace(assessment, version=patches.find(tx, version.key))
    return Marked(current, narrowed, f"Marked {counted(len(given), 'stop')}. {message}".strip())


def _fired(version: Version, history: History) -> list[Trial]:
    trials = history.trials.of(version.patch.rule)
    fired = (Trial(trial.run, [pair for pair in trial.answers if pair[1].fired]) for trial in trials)
    return [trial for trial in fired if trial.answers]


def _read(tx: WorkspaceTransaction, version: Version, history: History) -> tuple[list[Stop], int]:
    """All the marked stops and a spread of the others, with their facts; and how many there are in all."""
    marked, graph = marks.MarkReader(tx).of(version), graphs.current(tx)
    found = [(trial.run, *pair) for trial in _fired(version, history) for pair in trial.answers]
    repeats: dict[str, int] = {}
    turns = {}
    for run, at, _ in reversed(found):
        repeats[run.task] = turns[run.id, at.step] = repeats.get(run.task, 0) + 1
    unmarked = sorted((place for place in turns if place not in marked), key=turns.__getitem__)
    chosen = {*marked, *unmarked[:MOST_STOPS]}
    ids = dict.fromkeys(run.id for run, at, _ in found if (run.id, at.step) in chosen)
    facts = {id: facts_by_step(trajectory(tx, id), graph.machine if graph else None) for id in ids}
    stops = [
        Stop(version.patch.rule, run, at, answer, facts[run.id][at.step], marked.get((run.id, at.step)))
        for run, at, answer in found
        if (run.id, at.step) in chosen
    ]
    return stops, len(found)


def _narrow(db: Transactions, version: Version, history: History) -> tuple[Assessment | None, str]:
    with db.reading() as tx:
        marked, graph = marks.MarkReader(tx).of(version), graphs.current(tx)
        stops = [] if all(marked.values()) else _read(tx, version, history)[0]
        if not (wrong := [stop for stop in stops if stop.mark is False]):
            return None, ""
        if overtaken := _overtaken(tx, version):
            return None, overtaken
    for patch, clause, doubt in islice(narrowings(version.patch, stops, graph, history.read_only), MOST_TRIED):
        if kept := _with_examples(without_old_numbers(version.patch, patch), stops, graph):
            origin = replace(version.provenance, alternatives=(), note=f"version {version.version}, narrowed by marks")
            if clause:
                origin = replace(origin, guesses={**origin.guesses, spell(clause): doubt})
            if origin.inferred:  # it is now fitted to these too, so they no longer test it
                fitted = {stop.run.id for stop in stops if stop.mark is not None}
                origin = replace(origin, episodes=sorted(fitted.union(origin.episodes)))
            with db.writing() as tx:
                if overtaken := _overtaken(tx, version):
                    return None, overtaken
                if marks.MarkReader(tx).of(version) != marked:
                    return None, "It is not narrowed, since its marks have changed meanwhile."
                added = patches.add(tx, kept, origin)
            [new] = assess_and_store(db, [added])
            spared = counted(len(wrong), "wrong stop") + (" by a guessed clause" if clause else "")
            return new, f"{new.version.key} spares {spared}, and is up for review."
    if not any(stop.mark or (stop.mark is None and stop.helps) for stop in stops):
        return None, "It cannot be narrowed until some stop is marked right. If none is, reject it."
    return (
        None,
        "No short clause or moved threshold spares the wrong stops and keeps the right ones. Edit or reject it.",
    )


def _overtaken(tx: WorkspaceTransaction, version: Version) -> str | None:
    latest = patches.find(tx, version.id, prefer=OPEN)
    is_current = latest.key == version.key and latest.status in OPEN
    return None if is_current else f"It is not narrowed, since {latest.key} is {latest.status}."


def _with_examples(patch: Patch, stops: Sequence[Stop], graph: Graph | None) -> Patch | None:
    """The patch with the marks as examples. None if it fails one that it had; those of right stops are made afresh."""
    own = [example.to_data() for example in patch.examples if example.name != EXAMPLE_NAMES[True]]
    if run_examples(patch.changed(examples=own), graph):
        return None
    examples = list(own)
    for right, name in EXAMPLE_NAMES.items():
        for stop in [stop for stop in stops if stop.mark is right][:MOST_EXAMPLES]:
            example = {"name": name} | example_of(stop, patch.rule, graph.machine if graph else None)
            # An example cannot say that a call was in flight, or that its arguments were not JSON.
            is_faithful = (example["expect"] != "allow") == right
            if is_faithful and example not in examples and not run_examples(patch.changed(examples=[example]), graph):
                examples.append(example)
    return patch.changed(examples=examples)
