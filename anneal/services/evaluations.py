"""Evaluating an agent: from its recorded episodes, or by running it with one set of patches and another."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from anneal.errors import InputError
from anneal.govern.evaluation import Evaluation, Failure, Results
from anneal.model.bundle import Bundle
from anneal.model.edits import edited
from anneal.model.english import sentence
from anneal.model.episode import Episode
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.progress import Progress, quiet
from anneal.model.versions import UNDECIDED, Provenance, Version
from anneal.runtime.bundles.sources import bundle_of
from anneal.runtime.interceptor import Interceptor
from anneal.services.agent_runner import TIMEOUT, Agent, Trial, run_trials
from anneal.services.assessments import assess_and_store, effective, enforced
from anneal.services.catalog import select
from anneal.services.task_sets import TaskSet
from anneal.services.unlocked import Transactions
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import corrections, evaluations, graphs, patches
from anneal.store.database import digest
from anneal.text import counted
from anneal.traces.reader import episodes_in
from anneal.traces.unread import UnreadKind

FOLDER = "evaluations"
IN_THE_PROMPT = "in the prompt"


def of_episodes(
    files: Sequence[Path], against: Sequence[Path] = (), *, progress: Progress = quiet, **choices: Any
) -> Evaluation:
    """Each episode is a trial of its task. `choices` are those of `episodes_in`."""
    arms, notes = dict[str, Results](), list[str]()
    for paths in filter(None, (against, files)):
        name = ", ".join(map(str, paths))
        if name in arms:
            raise InputError("both sides are the same", place=name, hint="give --against the earlier episodes")
        arms[name], remarks = _recorded(name, paths, progress, choices)
        notes += [f"{name}: {remark}" if against else remark for remark in remarks]
    return Evaluation(arms, notes=notes)


def _recorded(name: str, paths: Sequence[Path], progress: Progress, choices: Any) -> tuple[Results, list[str]]:
    results, irregular, seen, models = defaultdict[str, list[Failure]](list), Counter[str](), set(), set()
    unread: list[UnreadKind] = []
    for place, value in episodes_in(paths, progress=progress, left_out=unread, **choices):
        if isinstance(value, InputError):
            raise value
        episode, content = Episode.of(value, place), digest(value)
        if content in seen:
            irregular["Left out, as exact repeats"] += 1
        elif episode.outcome is None:
            irregular["Left out, with no outcome"] += 1
        else:
            irregular["With no task, so each counted as a task of its own"] += int(not episode.task)
            results[episode.task or f"episode {episode.id}"].append(None if episode.outcome == "success" else "failed")
            models.add(episode.model)
        seen.add(content)
    if not results:
        hint = 'give each an "outcome" of "success" or "failure", or name a score with --score'
        raise InputError("no episode has an outcome" if seen else "there is no episode in it", place=name, hint=hint)
    notes = [f"{what}: {counted(count, 'episode')}." for what, count in irregular.items() if count]
    notes += [f"Not understood: {part}." for part in unread]
    if len(known := sorted(filter(None, models))) > 1:
        notes.append(f"The trials of several models are pooled: {', '.join(known)}.")
    return dict(results), notes


@dataclass(frozen=True)
class EvaluationPlan:
    """What to run. It is read in one transaction, so that none stays open while the agent works."""

    arms: Mapping[str, Mapping[str, Patch]]
    """The patches of each arm in bundle order, by `id@version`, or by id if they are not stored."""
    graph: Graph | None
    error_pattern: str
    folder: Path
    subjects: Sequence[Version] = ()
    """The versions that the result is stored with."""
    notes: Sequence[str] = ()


class EvaluationResult(NamedTuple):
    evaluation: Evaluation
    resumed: int
    exceptions: Mapping[str, str]
    journal: Path
    """To be deleted once the result is safe."""


def plan_of(
    tx: WorkspaceTransaction,
    arms: Mapping[str, Mapping[str, Patch]],
    subjects: Sequence[Version] = (),
    notes: Sequence[str] = (),
) -> EvaluationPlan:
    """Every plan begins with the agent as it is without patches."""
    arms = {"no patches": {}, **arms}
    return EvaluationPlan(arms, graphs.current(tx), tx.settings.error_pattern, tx.folder / FOLDER, subjects, notes)


def in_force(versions: Sequence[Version]) -> dict[str, Patch]:
    keys = {version.id: version.key for version in versions}
    return {keys[patch.id]: patch for patch in effective(versions)}


def plan(tx: WorkspaceTransaction, candidates: Sequence[str]) -> EvaluationPlan:
    """The arms: no patches, the released ones, and those plus the candidates. Canaries count, and shadows do not."""
    released = enforced(tx)
    if not candidates:
        return plan_of(tx, {"released": in_force(released)})
    subjects, files = select(tx, candidates)
    unstored = []
    for patch in (located.patch for located in files):
        if same := [version for version in patches.versions_of(tx, patch.id) if version.patch.is_same_as(patch)]:
            subjects.append(same[-1])
        else:
            unstored.append(patch)
    subjects = list({version.key: version for version in subjects}.values())
    added = {version.key: version.patch for version in subjects} | {patch.id: patch for patch in unstored}
    for id, count in Counter(patch.id for patch in added.values()).items():
        if count > 1:
            raise InputError("two versions of a patch cannot be in force together", place=id, hint="take one at a time")
    before = in_force([version for version in released if version.key not in added])
    displaced = {id for patch in added.values() for id in (patch.id, *patch.supersedes)}
    after = {key: patch for key, patch in before.items() if patch.id not in displaced} | added
    for patch in added.values():
        for id in sorted(set(patch.requires) - {other.id for other in after.values()}):
            raise InputError(f"it requires {id}, which is not released", place=patch.id, hint=f"add --candidate {id}")
    notes = [f"{patch.id} was not proposed in this form, so the result is not stored with it." for patch in unstored]
    return plan_of(tx, {"released": before, "candidate": after}, subjects, notes)


def with_prompt_arm(tx: WorkspaceTransaction, plan: EvaluationPlan) -> EvaluationPlan:
    """Add an arm that only tells the model, in hints, each correction's note and each other rule of the last arm."""
    notes = {stored.id: stored.correction.note for stored in corrections.every(tx) if stored.correction.note}
    origins = {version.key: version.provenance for version in patches.having(tx)}
    *before, (name, last) = plan.arms.items()
    lines = list(notes.values())
    for key, patch in last.items():
        if not notes.keys() & origins.get(key, Provenance()).corrections:
            lines.append(patch.description or sentence(patch.rule))
    if not lines:
        raise InputError("there is no rule to put in the prompt", hint="release a patch first")
    hints = {
        f"line-{number}": Patch.of({"id": f"line-{number}", "scope": {"finish": True}, "do": {"hint": line}})
        for number, line in enumerate(dict.fromkeys(lines), 1)
    }
    fitting = Interceptor(bundle_of(list(hints.values()), None)).start("any").guidance().count("\n- ")
    cut = f"Only {fitting} of {len(hints)} lines fit in the prompt, unless the agent has raised its `guidance_tokens`."
    arms = {**dict(before), IN_THE_PROMPT: hints, name: last}
    return replace(plan, arms=arms, notes=[*plan.notes, *([cut] if fitting < len(hints) else [])])


def run(
    plan: EvaluationPlan,
    agent: Agent,
    tasks: TaskSet,
    *,
    trials: int,
    workers: int,
    timeout: float = TIMEOUT,
    progress: Progress = quiet,
) -> EvaluationResult:
    """Arms with the same patches share their trials, which saves their cost and shows no difference where none is."""
    digests = {name: digest([patch.to_data() for patch in arm.values()])[:16] for name, arm in plan.arms.items()}
    interceptors = {digests[name]: _interceptor(plan, list(arm.values())) for name, arm in plan.arms.items()}
    job = digest([agent.name, agent.source, digests, plan.graph and plan.graph.to_data(), plan.error_pattern])
    journal = plan.folder / f"{job[:16]}.jsonl"
    failures, metrics, resumed, exceptions = run_trials(
        agent, tasks, interceptors, trials=trials, workers=workers, timeout=timeout, journal=journal, progress=progress
    )
    arms = {
        name: {task: [failures[Trial(arm, task, number)] for number in range(trials)] for task in tasks.by_id}
        for name, arm in digests.items()
    }
    keys = {name: list(arm) for name, arm in plan.arms.items()}
    totals = {name: _totals([each for t, each in metrics.items() if t.arm == arm]) for name, arm in digests.items()}
    evaluation = Evaluation(arms, keys, agent.name, tasks.digest, plan.notes, totals)
    return EvaluationResult(evaluation, resumed, exceptions, journal)


def _totals(trials: Sequence[Mapping[str, float]]) -> dict[str, float]:
    names = dict.fromkeys(name for metrics in trials for name in metrics)
    return {name: sum(metrics.get(name, 0) for metrics in trials) for name in names}


def _interceptor(plan: EvaluationPlan, arm: Sequence[Patch]) -> Interceptor:
    """An interceptor with no spool, so that none of its runs can reach the episodes or a canary's statistics."""
    bundle = bundle_of(arm, plan.graph)
    if bundle.graph:
        edited(bundle.graph, [release.rule for release in bundle.releases])  # raises for an edit that does not fit
    return Interceptor(Bundle(bundle.releases, bundle.graph, settings={"error_pattern": plan.error_pattern}))


def save(db: Transactions, subjects: Sequence[Version], evaluation: Evaluation) -> None:
    """Store the result with each version, and bring up to date what the review queue says of it."""
    verdict = f"{evaluation.headline}: {'; '.join(evaluation.losses()) or 'no worse'}"
    with db.writing() as tx:
        for version in subjects:
            evaluations.add(tx, version, asdict(evaluation), verdict)
        current = [patches.find(tx, version.key) for version in subjects]
    assess_and_store(db, [version for version in current if version.status in UNDECIDED])
