"""Finding what the agent keeps getting wrong, and having a model draft corrections of it."""

import json
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from itertools import chain, islice
from typing import Any

from anneal.conditions.values import instant
from anneal.learn.insights import reading, wording
from anneal.learn.insights.breaches import Breaches, Recurrence
from anneal.learn.insights.habits import find_habits
from anneal.learn.insights.outlines import Outline, Outliner
from anneal.learn.insights.partings import find_partings
from anneal.learn.insights.problems import Kind, Problem, Problems, Sighting
from anneal.learn.insights.ranking import Ranked, rank
from anneal.learn.insights.trends import Timeline
from anneal.learn.model.excerpts import cut, shown
from anneal.model.bundle import gc_paused
from anneal.model.calls import call_text
from anneal.model.english import sentence
from anneal.model.legs import Leg, only_heard
from anneal.model.trajectory import Trajectory, trajectory_of
from anneal.model.versions import ENFORCED, PatchStatus, Version
from anneal.runtime.llm import Model
from anneal.services.episodes import trajectory
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import audit, corrections, episodes, graphs, patches, processes, timeline

LAST = 20_000
LIMIT = 10
SAMPLE = 20
BATCH = 250
NOT_ENFORCED_YET = (PatchStatus.PENDING, PatchStatus.APPROVED, PatchStatus.SHADOW)

Data = dict[str, Any]


@dataclass
class Insights:
    stored: int
    versions: dict[str, Version]
    released: list[Recurrence]
    runs: list[Outline] = field(default_factory=list)
    problems: list[Ranked] = field(default_factory=list)
    acts: dict[str, dict[str, Sighting]] = field(default_factory=dict)
    """By run, where each patch would act."""


def analyse(tx: WorkspaceTransaction, last: int = LAST) -> Insights:
    """Looks at the `last` episodes. This is slow and only reads, so call it in a reading transaction."""
    versions, graph = patches.having(tx, (*NOT_ENFORCED_YET, *ENFORCED)), graphs.current(tx)
    released = [Recurrence(v, _release_time(tx, v)) for v in versions if v.status in ENFORCED]
    found = Insights(episodes.count(tx), {version.key: version for version in versions}, released)
    outliner, breaches, problems = Outliner(graph), Breaches(versions, graph), Problems()
    with gc_paused():
        for batch in _batches(tx, min(last, found.stored)):
            outliner.meet([run for _, run in batch])
            for entry, run in batch:
                found.runs.append(outline := outliner.outline(run, entry.started or _seconds(run.time)))
                seen = found.acts[run.id] = dict(breaches.of(run))
                for key, sighting in seen.items():
                    if found.versions[key].status in NOT_ENFORCED_YET:
                        problems.note(Kind.BREACH, (key,), outline, sighting)
                stored = datetime.fromisoformat(entry.stored_at).timestamp()
                heard = _heard_events(entry) if any(each.version.key in seen for each in released) else set()
                witnessed = dict(breaches.of(run, heard)) if heard else seen
                for each in released:
                    key = each.version.key
                    each.count(run.id, outline.time, stored, entry.acted, seen.get(key), witnessed.get(key))
        tx.progress("Ranking problems", 0, None)
        find_habits(found.runs, problems)
        find_partings(found.runs, problems)
        found.problems = rank(problems.values(), found.runs)
    return found


def grounds(tx: WorkspaceTransaction) -> tuple[int, list[tuple[str | None, int, int]]]:
    """Two marks: one changes with every decision and erasure, the other with the episodes and their labels."""
    return audit.latest(tx), timeline.tally(tx)


def _batches(tx: WorkspaceTransaction, total: int) -> Iterator[list[tuple[timeline.Entry, Trajectory]]]:
    entries = timeline.latest(tx, total)
    for done in range(0, total, BATCH):
        tx.progress("Reading episodes", done, total)
        yield [(entry, trajectory_of(entry.episode, tx.settings.error_pattern)) for entry in islice(entries, BATCH)]


def _heard_events(entry: timeline.Entry) -> set[int]:
    """The indices of the events that a resumed run read in its messages, and that no run recorded."""

    def events_before(place: int) -> int:
        return len(trajectory_of(entry.episode | {"messages": entry.episode["messages"][:place]}).events)

    spans = only_heard([Leg(**leg) for leg in json.loads(entry.legs)]) if entry.legs else []
    return {at for span in spans for at in range(events_before(span.start), events_before(span.stop))}


def _seconds(time: str | None) -> float | None:
    return moment.timestamp() if time and (moment := instant(time)) else None


def _release_time(tx: WorkspaceTransaction, version: Version) -> float:
    times = (entry["at"] for entry in audit.entries(tx, [version.key]) if entry["detail"].get("to") in ENFORCED)
    return datetime.fromisoformat(next(times, version.changed_at)).timestamp()


class Report:
    """Insights as plain data. `flags` go into each command, as does the process unless it is the default one."""

    def __init__(self, tx: WorkspaceTransaction, found: Insights, flags: Sequence[str] = ()) -> None:
        self.tx, self.found, self.timeline = tx, found, Timeline(found.runs)
        self.flags = [*flags, *(() if tx.process == processes.default(tx.db) else ("--process", tx.process))]

    def to_data(self, limit: int = LIMIT) -> Data:
        runs = self.found.runs
        return {
            "stored": self.found.stored,
            "runs": len(runs),
            "tasks": len({run.task for run in runs}),
            "with_outcome": sum(bool(run.outcome) for run in runs),
            "failed": sum(run.failed for run in runs),
            "problems": [self._problem(ranked) for ranked in self.found.problems[:limit]],
            "more": len(self.found.problems[limit:]),
            "released": [self._recurrence(each) for each in self.found.released],
        }

    def command(self, words: Sequence[str]) -> str:
        end = len(words) - 2 if words[-2:-1] == ["--"] else len(words)
        return shlex.join(["anneal", *words[:end], *self.flags, *words[end:]])

    def reading_data(self, read: reading.Reading) -> Data:
        commands = (wording.about("correct", d.episode, "--step", str(d.step), "--note", d.quote) for d in read.drafts)
        drafts = [asdict(draft) | {"accept": self.command(c)} for draft, c in zip(read.drafts, commands, strict=True)]
        return asdict(read) | {"drafts": drafts}

    def _problem(self, ranked: Ranked) -> Data:
        problem, run = ranked.problem, ranked.typical
        seen, trend = problem.sightings[run], self.timeline.trend(problem.sightings)
        version = self.found.versions[problem.subject[0]] if problem.kind == Kind.BREACH else None
        label = wording.DETAIL_LABELS.get(problem.kind)
        covered = None if version else self._covered(problem)
        return {
            "kind": problem.kind,
            "title": wording.title(problem),
            "tools": problem.tools,
            "runs": len(problem.sightings),
            "tasks": problem.tasks,
            "failed": sum(run.failed for run in problem.sightings),
            "failure_rate": ranked.failure_rate,
            "usual_failure_rate": ranked.usual_rate,
            "score": round(ranked.score, 3),
            "trend": trend and asdict(trend),
            "details": {"label": label, "runs": dict(problem.details[:5])} if label and problem.details else None,
            "patch": version and _patch(version),
            "also": [{"title": wording.title(side), "runs": len(side.sightings)} for side in ranked.sides],
            "typical": self._place(run.id, seen),
            "covered": covered,
            "next": self.command(self._next(problem, run.id, covered)),
        }

    def _next(self, problem: Problem, typical: str, covered: Data | None) -> list[str]:
        """A run that a patch covers needs no correction, and a new one would replace that which the patch rests on."""
        if covered and not covered["left"]:
            return wording.about("show", covered["patches"][0]["key"])
        id = covered["left"]["episode"] if covered else typical
        seen = next(seen for run, seen in problem.sightings.items() if run.id == id)
        return wording.next_command(problem, id, seen, self.found.versions)

    def _covered(self, problem: Problem) -> Data | None:
        """The runs in which a patch would act at the problem's own step, and one in which none would."""
        acting = {
            run: [key for key, at in self.found.acts[run.id].items() if at.step == seen.step]
            for run, seen in problem.sightings.items()
        }
        if not (keys := Counter(chain.from_iterable(acting.values()))):
            return None
        left = max((run for run in acting if not acting[run]), key=lambda run: run.failed, default=None)
        return {
            "runs": sum(map(bool, acting.values())),
            "patches": [_patch(self.found.versions[key]) for key, _ in keys.most_common(3)],
            "left": left and self._place(left.id, problem.sightings[left]),
        }

    def _place(self, id: str, seen: Sighting) -> Data:
        """`call` is None where the problem is that the run ends or replies there."""
        call = trajectory(self.tx, id).calls[seen.step] if seen.tool else None
        return {
            "episode": id,
            "step": seen.step,
            "call": call and cut(call_text(wording.short(call.tool), call.args), 300),
            "error": shown(call.result, 300) if call and call.error else None,
            "compare_with": seen.right,
            "show": self.command(wording.about("episodes", id)),
        }

    def _recurrence(self, each: Recurrence) -> Data:
        return _patch(each.version) | {
            "released_at": datetime.fromtimestamp(each.released, UTC).isoformat(timespec="seconds"),
            "before": {"runs": each.runs_before, "mistakes": each.mistakes_before},
            "since": {"runs": each.runs_since, "stopped": each.stopped, "got_through": each.got_through},
            "undated": each.undated,
            "example": each.example and self._place(*each.example),
        }


def _patch(version: Version) -> Data:
    said = sentence(version.patch.rule)
    return {"key": version.key, "status": version.status, "percent": version.percent, "sentence": said}


def draft_corrections(
    tx: WorkspaceTransaction, found: Insights, model: Model, policy: str | None = None, size: int = SAMPLE
) -> reading.Reading:
    """Stores nothing. Runs that a person has corrected are left out, so that no draft can replace that correction."""
    corrected = {stored.correction.wrong for stored in corrections.every(tx)}
    typical = {ranked.typical.id for ranked in found.problems[:LIMIT]}
    ids = reading.sample([run for run in found.runs if run.id not in corrected], typical, size)
    return reading.read_runs([trajectory(tx, id) for id in ids], policy, model, tx.progress)
