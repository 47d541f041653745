"""Replay in batches of episodes, in this process or on an executor. The tallies are merged in order."""

import json
import pickle
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache, partial
from typing import Any

from anneal.errors import AnnealError
from anneal.govern.replay.failure_point import CorrectedEpisode, Lookups
from anneal.govern.replay.impact import Impact, Replay
from anneal.govern.replay.patch_sets import PatchSets, patch_sets_of
from anneal.govern.replay.playback import Playback, script_of
from anneal.govern.replay.tally import LabelledEpisode, Tally
from anneal.govern.replay.trials import Trials, judges
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.progress import Progress, quiet
from anneal.model.rule import Rule
from anneal.model.trajectory import ERROR_PATTERN, trajectory_of

BATCH_CHARACTERS = 1_000_000  # about a tenth of a second of work, next to which sending it costs little
BATCHES_IN_FLIGHT = 32  # keeps as many workers busy, and bounds the text held in memory


@dataclass(frozen=True, slots=True)
class _Job:
    """All that a worker needs besides the episodes."""

    patch_sets: PatchSets
    lookups: Lookups
    corrected: Mapping[str, CorrectedEpisode]
    since: Mapping[str, date]
    error_pattern: str
    keeps_trials: bool


@dataclass(slots=True)
class _Totals:
    labels: Counter[str | None] = field(default_factory=Counter)
    moments: Counter[tuple[str, str | None]] = field(default_factory=Counter)
    """By kind and tool."""
    whole: Tally = field(default_factory=Tally)
    each: defaultdict[str, Tally] = field(default_factory=partial(defaultdict, Tally))
    trials: Trials = field(default_factory=Trials)

    def merge(self, later: "_Totals") -> None:
        self.labels.update(later.labels)
        self.moments.update(later.moments)
        self.trials.merge(later.trials)
        self.whole.merge(later.whole)
        for id, tally in later.each.items():
            self.each[id].merge(tally)

    def impact(self, tally: Tally, rules: Sequence[Rule]) -> Impact:
        judged = sum(count for at, count in self.moments.items() if any(judges(rule, *at) for rule in rules))
        judged = max(judged, tally.counts["unknown"], tally.counts["matched"])  # a rewrite can bring a call into scope
        good, failed = self.labels["good"], self.labels["failed"]
        return tally.impact({"episodes": self.labels.total(), "good": good, "failed": failed, "judged": judged})


def replay(
    candidates: Sequence[Patch],
    baseline: Sequence[Patch],
    graph: Graph | None,
    episodes: Iterable[str],
    *,
    removed: Collection[str] = (),
    corrected: Mapping[str, CorrectedEpisode] = {},
    since: Mapping[str, date] = {},
    error_pattern: str = ERROR_PATTERN,
    read_only: frozenset[str] = frozenset(),
    trials: Trials | None = None,
    executor: Executor | None = None,
    total: int | None = None,
    progress: Progress = quiet,
) -> Replay:
    """What the candidates would have decided in `episodes`, each the JSON text of one that has been validated.

    `corrected` is keyed by episode id. `since` gives, by patch id, the day on which its policy came in.
    A candidate replaces the baseline patch with its id, and those that it supersedes. `removed` ones just go.
    `read_only` has the tools that seem to be look-ups. `trials` is filled for a scorecard, and grows with the episodes.
    """
    slim = {id: correction.slim() for id, correction in corrected.items()}
    patch_sets, lookups = patch_sets_of(candidates, baseline, graph, removed), Lookups.of(graph, read_only)
    job = pickle.dumps(_Job(patch_sets, lookups, slim, dict(since), error_pattern, trials is not None))
    totals = _Totals(trials=trials or Trials())
    progress("Replaying", 0, total)
    for part in _results(job, _batches(episodes), executor):
        totals.merge(part)
        progress("Replaying", totals.labels.total(), total)
    return Replay(
        totals.impact(totals.whole, [patch.rule for patch in (*candidates, *(p for p in baseline if p.id in removed))]),
        {patch.id: totals.impact(totals.each[patch.id], [patch.rule]) for patch in candidates},
    )


def _batches(episodes: Iterable[str]) -> Iterator[list[str]]:
    batch, size = [], 0
    for text in episodes:
        batch.append(text)
        if (size := size + len(text)) >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _results(job: bytes, batches: Iterable[list[str]], executor: Executor | None) -> Iterator[_Totals]:
    if executor is None:
        yield from map(partial(_tally, job), batches)
        return
    # `Executor.map` would read every batch before it gave the first result.
    waiting: deque[Future[_Totals]] = deque()
    try:
        for batch in batches:
            waiting.append(executor.submit(partial(_tally, job, batch)))  # Dask would search bare arguments for keys
            while waiting and (len(waiting) >= BATCHES_IN_FLIGHT or waiting[0].done()):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenExecutor as error:
        raise AnnealError("a replay worker stopped before it was done", hint="try fewer workers") from error
    finally:
        for future in waiting:
            future.cancel()


@lru_cache(maxsize=2)
def _prepared(pickled: bytes) -> tuple[_Job, Playback]:
    """An executor has no set-up hook, so the job comes with each batch and a worker compiles it once."""
    job: _Job = pickle.loads(pickled)
    return job, Playback(job.patch_sets)


def _tally(pickled: bytes, batch: list[str]) -> _Totals:
    job, playback = _prepared(pickled)
    patch_sets, totals = job.patch_sets, _Totals()
    ids = {patch_set: patch_set.members[position].id for position, patch_set in patch_sets.alone.items()}
    candidates = frozenset(ids.values())
    for text in batch:
        episode = trajectory_of(json.loads(text), job.error_pattern)
        case = LabelledEpisode(episode, job.corrected.get(episode.id), job.lookups, job.since)
        script = script_of(episode)
        totals.labels[case.label] += 1
        totals.moments.update([(moment.kind, moment.tool) for _, _, moment in script if moment])
        states: dict[int, Any] = {}
        found = playback.decisions(episode, script, states if job.keeps_trials else None)
        totals.whole.add(case, found.pop(patch_sets.before, {}), found.pop(patch_sets.after, {}), candidates)
        for patch_set, decisions in found.items():
            totals.each[ids[patch_set]].add(case, {}, decisions, candidates)
        if job.keeps_trials:
            totals.trials.add(case, script, states, {ids[patch_set]: made for patch_set, made in found.items()})
    return totals
