"""The command that says how reliable an agent is, and whether patches make it more so."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from anneal.console.options import Options, command, new_app
from anneal.console.terminal import progress_bar, say, table
from anneal.errors import InputError
from anneal.govern.evaluation import Evaluation, plot
from anneal.model.progress import Progress
from anneal.runtime.files import write_atomically
from anneal.services import evaluations
from anneal.services.agent_runner import TIMEOUT, load_agent
from anneal.services.retention import retention_plan
from anneal.services.task_sets import read_tasks
from anneal.text import counted

app = new_app()
TRIALS, WORKERS = 4, 4


@command(app, "eval")
def evaluate(
    options: Options,
    files: Annotated[list[Path] | None, Argument(metavar="[FILE]...", help="Episodes, in any known format.")] = None,
    against: Annotated[list[Path] | None, Option(metavar="FILE", help="Earlier episodes on the same tasks.")] = None,
    format: Annotated[str | None, Option(help="As for ingest.")] = None,
    score: Annotated[str | None, Option(help="As for ingest.")] = None,
    agent: Annotated[str | None, Option(metavar="MODULE:FUNCTION", help="Run this: agent(task, run) -> bool.")] = None,
    tasks: Annotated[Path | None, Option(metavar="FILE", help="Its tasks: JSON Lines, JSON or YAML.")] = None,
    trials: Annotated[int | None, Option(min=1, max=1000, help=f"Of each task. [default: {TRIALS}]")] = None,
    workers: Annotated[int | None, Option(min=1, help=f"Trials at a time. [default: {WORKERS}]")] = None,
    timeout: Annotated[float | None, Option(min=0.001, help=f"Seconds for a trial. [default: {TIMEOUT}]")] = None,
    candidate: Annotated[list[str] | None, Option(metavar="ID|FILE", help="Try this too; may be repeated.")] = None,
    prompt: Annotated[bool, Option("--prompt", help="Also try the released rules as lines in the prompt.")] = False,
    retention: Annotated[bool, Option("--retention", help="Compare strict with lenient retention.")] = False,
    plot_to: Annotated[Path | None, Option("--plot", metavar="FILE", help="Where to write the plot, as SVG.")] = None,
) -> None:
    """Measure mean success and pass^k. It reads recorded episodes, or runs your agent with and without patches."""
    if plot_to and (plot_to.suffix.lower() != ".svg" or not plot_to.parent.is_dir()):
        raise InputError("the plot cannot go there", place=str(plot_to), hint="name an .svg file in an existing folder")
    if files:
        running = {"agent": agent, "tasks": tasks, "trials": trials, "workers": workers, "candidate": candidate}
        _refuse("episode files", **running, timeout=timeout, prompt=prompt, retention=retention)
        with progress_bar() as progress:
            evaluation = evaluations.of_episodes(files, against or (), progress=progress, format=format, score=score)
        _report(options, evaluation, plot_to, {}, [])
    elif agent and tasks:
        _refuse("--agent", against=against, format=format, score=score)
        if retention:
            _refuse("--retention", candidate=candidate, prompt=prompt)
        if prompt:  # a stored evaluation is a comparison with what is released
            _refuse("--prompt", candidate=candidate)
        task_set = read_tasks(tasks)
        with options.reading() as tx:
            plan = retention_plan(tx) if retention else evaluations.plan(tx, candidate or ())
            plan = evaluations.with_prompt_arm(tx, plan) if prompt else plan
        with progress_of_trials() as progress:
            outcome = evaluations.run(
                plan,
                load_agent(agent),
                task_set,
                trials=trials or TRIALS,
                workers=workers or WORKERS,
                timeout=timeout or TIMEOUT,
                progress=progress,
            )
        _store_and_report(options, plan, outcome, plot_to or plan.folder / "latest.svg")
    else:
        raise InputError("there is nothing to evaluate", hint="give episode files, or both --agent and --tasks")


def _refuse(mode: str, **flags: object) -> None:
    for flag in filter(flags.get, flags):
        raise InputError(f"--{flag} does not go with {mode}", hint="give one or the other")


@contextmanager
def progress_of_trials() -> Iterator[Progress]:
    """What the agent prints meanwhile goes to standard error, so that --json stays JSON."""
    with progress_bar() as bar, redirect_stdout(sys.stderr):
        yield bar if sys.stderr.isatty() else _in_tenths()


def _in_tenths() -> Progress:
    """Print a line at each tenth of the work, since a CI job may take silence for a hang."""
    reported = set()

    def report(task: str, done: int, total: int | None) -> None:
        if total and (tenth := done * 10 // total) not in reported:
            reported.add(tenth)
            say(f"{task}: {done:,} of {total:,}", error=True)

    return report


def _store_and_report(
    options: Options, plan: evaluations.EvaluationPlan, outcome: evaluations.EvaluationResult, plot_to: Path
) -> None:
    if stored := [version.key for version in plan.subjects]:
        evaluations.save(options, plan.subjects, outcome.evaluation)
    lines = [f"The agent {kind}: {example}" for kind, example in outcome.exceptions.items()]
    if outcome.resumed:
        lines.append(f"Resumed, with {counted(outcome.resumed, 'trial')} done before.")
    if stored:
        lines.append(f"Stored with {', '.join(stored)}.")
    extras = {"stored_with": stored, "resumed": outcome.resumed, "exceptions": outcome.exceptions}
    _report(options, outcome.evaluation, plot_to, extras, lines)
    outcome.journal.unlink(missing_ok=True)


def _report(
    options: Options, evaluation: Evaluation, plot_to: Path | None, extras: dict[str, Any], lines: list[str]
) -> None:
    if plot_to:
        write_atomically(plot_to, plot(evaluation).encode())
    if not options.printed(evaluation.to_data() | extras | {"plot": plot_to and str(plot_to)}):
        show_evaluation(evaluation, lines, plot_to)


def show_evaluation(evaluation: Evaluation, lines: list[str], plot_to: Path | None) -> None:
    say((evaluation.headline, "bold"))
    header, *rows = evaluation.table()
    table(header, rows)
    for line in [*evaluation.remarks(), *lines]:
        say(line)
    if plot_to:
        say(f"Plot: {plot_to}")
