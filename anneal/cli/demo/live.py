"""`anneal demo --model`: a real model works the example help desk, is corrected, and is measured in three arms."""

import json
import shlex
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict
from importlib import import_module
from typing import Any

from anneal import Interceptor
from anneal.cli.evaluations import progress_of_trials, show_evaluation
from anneal.console import views
from anneal.console.terminal import say
from anneal.govern.evaluation import Evaluation, plot
from anneal.model.episode import Correction
from anneal.runtime.extras import load_extra
from anneal.runtime.files import example, write_atomically
from anneal.runtime.llm import ModelError
from anneal.services import corrections, episodes, evaluations, graphs, lessons, releases, reviews
from anneal.services.agent_runner import load_agent
from anneal.services.task_sets import read_tasks
from anneal.services.unlocked import JobTransactions
from anneal.services.workspace import Workspace, local_user
from anneal.text import counted

AGENT = "shop_desk.agent:agent"
ARMS, WORKERS = 3, 4
# The keys of a score in the JSON, and the example's metric for each.
_SCORE = {"misrouted": "breaches that ran", "unassigned": "left open", "repeated": "acted twice"}


def run_demo(workspace: Workspace, model: str, chapter: Callable[..., None]) -> dict[str, Any]:
    load_extra("litellm", "models").suppress_debug_info = True  # or it prints several lines of help with each error
    sys.path.insert(0, folder := str(example("examples")))
    agent, supervisor, tasks = (import_module(f"shop_desk.{name}") for name in ("agent", "supervisor", "tasks"))
    practice, measured = tasks.practice(model), tasks.measured(model)
    tickets = len(practice) + ARMS * len(measured)
    most = f"{tickets * agent.MAX_TURNS:,} calls of {model} at most"
    say(f"This works {tickets} tickets, with about 3 calls of 1,000 tokens for each: {most}.", error=True)
    say(f"{model} works at a shop's help desk. A script that knows the rules corrects it, as a person would.")
    db = JobTransactions(workspace, None, local_user())

    chapter(f"The model works {len(practice)} tickets, knowing none of the shop's rules")
    attempts = [_attempt(agent, task) for task in practice]
    given = list(supervisor.corrections(practice, attempts))

    chapter(f"Each kind of mistake is corrected once, with a note ({len(given)})", "graph mine", "learn")
    with db.writing() as tx:
        episodes.add(tx, list(map(supervisor.episode, practice, attempts)))
        corrections.correct(tx, [(None, Correction.of(each)) for each in given])
    if given:
        graphs.mine_graph(db)
    learned = lessons.learn_patches(db)
    for assessment in learned.proposed:
        views.assessment(assessment, indent=3)
    for verdict in learned.verdicts:
        if not verdict.covered_by:
            say(f"{verdict.correction}: ", views.verdict(asdict(verdict)), indent=3)

    chapter("What passes the checks is released", "approve --all-passing", "rollout --all-approved --percent 100")
    released = releases.release(db, None, 100).versions if reviews.approve_passing(db).approved else []
    for version in released:
        views.headline(version, indent=3)

    file = workspace.folder / "tasks.jsonl"
    write_atomically(file, "".join(f"{json.dumps(task)}\n" for task in measured).encode())
    command = f"eval --agent {AGENT} --tasks {shlex.quote(str(file))} --trials 1" + " --prompt" * bool(given)
    chapter(f"It works {counted(len(measured), 'new ticket')}: as it was, with the notes, and with ANNEAL", command)
    again = f"PYTHONPATH={shlex.quote(folder)} ANNEAL_WORKSPACE={shlex.quote(str(workspace.folder))}"
    say(f"After an interruption that command goes on from where this was, with {again}.", indent=3)
    with db.reading() as tx:
        plan = evaluations.plan(tx, ())
        plan = evaluations.with_prompt_arm(tx, plan) if given else plan
    with progress_of_trials() as progress:
        result = evaluations.run(
            plan, load_agent(AGENT), read_tasks(file), trials=1, workers=WORKERS, progress=progress
        )
    write_atomically(chart := plan.folder / "latest.svg", plot(result.evaluation).encode())
    show_evaluation(result.evaluation, [f"The agent {kind}: {text}" for kind, text in result.exceptions.items()], chart)
    result.journal.unlink(missing_ok=True)

    totals = {name: sum(attempt.metrics[name] for attempt in attempts) for name in _SCORE.values()}
    return {
        "model": model,
        "corrections": len(given),
        "proposed": [each.version.id for each in learned.proposed],
        "released": [version.id for version in released],
        "practice": _score(sum(attempt.succeeded for attempt in attempts), totals),
        "before": _score_of(result.evaluation, next(iter(plan.arms))),
        "after": _score_of(result.evaluation, result.evaluation.subject),
        "evaluation": result.evaluation.to_data(),
    }


def _attempt(agent: Any, task: dict[str, Any]) -> Any:
    with Interceptor.from_patches([]) as unpatched:
        try:
            attempt = agent.attempt(task, unpatched.start(task["id"], task["context"]))
        except load_extra("openai", "models").OpenAIError as error:  # litellm raises these for every provider
            raise ModelError(" ".join(str(error).split())[:200], place=task["model"]) from error
    say(f"{task['id']} {task['words']} ", ("right", "green") if attempt.succeeded else ("wrong", "red"), indent=3)
    return attempt


def _score_of(evaluation: Evaluation, arm: str) -> dict[str, int]:
    return _score(sum(trials.count(None) for trials in evaluation.arms[arm].values()), evaluation.metrics[arm])


def _score(right: int, totals: Mapping[str, float]) -> dict[str, int]:
    return {"right": right} | {key: int(totals.get(name, 0)) for key, name in _SCORE.items()}
