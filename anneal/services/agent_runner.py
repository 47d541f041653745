"""Running a user's agent many times over: several at once, with a journal so that a killed job can resume."""

import asyncio
import inspect
import json
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import reduce
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple

from anneal.errors import InputError, did_you_mean
from anneal.govern.evaluation import Failure
from anneal.model.effects import STOPS
from anneal.model.progress import Progress
from anneal.runtime.files import write_atomically
from anneal.runtime.interceptor import Interceptor
from anneal.runtime.run import Run
from anneal.services.task_sets import TaskSet
from anneal.store.database import encode

_CONTRACT = "write it as `def agent(task, run) -> bool`, sync or async"
TIMED_OUT = "timed out"
TIMEOUT = 600  # seconds


@dataclass(frozen=True)
class Agent:
    name: str
    call: Callable[[dict[str, Any], Run], Any]
    source: str
    """A digest of its module's file, so that trials from before an edit are not mixed with those after."""


class Trial(NamedTuple):
    arm: str
    task: str
    number: int


class TrialResults(NamedTuple):
    failures: dict[Trial, Failure]
    metrics: dict[Trial, dict[str, float]]
    """What the agent gave to `run.finish`."""
    resumed: int
    exceptions: dict[str, str]
    """One example of each kind, with its place. Its text may hold secrets, so it is never stored."""


def load_agent(name: str) -> Agent:
    """`module:function`. The current folder is searched first, as by `python -m`."""
    module_name, _, path = name.partition(":")
    if not all(part.isidentifier() for part in f"{module_name}.{path}".split(".")) or module_name.endswith(".py"):
        raise InputError("not the name of an agent", place=name, hint="write module:function, as in my_app.agent:solve")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)
    try:
        module = import_module(module_name)
    except (Exception, SystemExit) as error:
        hint = f"`python -c 'import {module_name}'` must work in this folder"
        raise InputError(f"importing it raised {type(error).__name__}: {error}", place=name, hint=hint) from None
    try:
        function: Any = reduce(getattr, path.split("."), module)
        with suppress(ValueError):  # some callables have no signature to look at
            inspect.signature(function).bind("task", "run")
    except AttributeError:
        known = [key for key, value in vars(module).items() if callable(value)]
        raise InputError(f"{module_name} has no {path!r}", place=name, hint=did_you_mean(path, known)) from None
    except TypeError:
        raise InputError("it cannot be called with a task and a run", place=name, hint=_CONTRACT) from None
    file = Path(getattr(module, "__file__", None) or "")
    return Agent(name, function, sha256(file.read_bytes() if file.is_file() else b"").hexdigest())


def run_trials(
    agent: Agent,
    tasks: TaskSet,
    arms: Mapping[str, Interceptor],
    *,
    trials: int,
    workers: int,
    timeout: float,
    journal: Path,
    progress: Progress,
) -> TrialResults:
    """Run each trial that the journal lacks. Arms alternate, so that a passing fault of the model affects all alike."""
    wanted = [Trial(arm, task, number) for number in range(trials) for task in tasks.by_id for arm in arms]
    journaled = {trial: result for trial, *result in _read_journal(journal, tasks)}
    failures = {trial: journaled[trial][0] for trial in wanted if trial in journaled}
    metrics, exceptions = {trial: journaled[trial][1] for trial in failures}, dict[str, str]()
    resumed, waiting = len(failures), (trial for trial in wanted if trial not in journaled)

    async def work() -> None:
        for trial in waiting:
            task = deepcopy(tasks.by_id[trial.task])  # or what one trial changes in it would reach the next
            run = arms[trial.arm].start(f"{trial.task}#{trial.number}", task.get("context"))
            attempt = asyncio.create_task(_answer(agent, task, run))
            if (await asyncio.wait([attempt], timeout=timeout))[0]:
                failure = _failure(agent, answer := attempt.result(), run)
                if failure and isinstance(answer, BaseException):
                    exceptions.setdefault(failure, _describe(answer, trial))
            else:
                attempt.cancel()
                failure = TIMED_OUT
            failures[trial], metrics[trial] = failure, dict(run._run_log.metrics)
            with journal.open("a", encoding="utf-8") as file:
                # The break comes first, to end a line cut by a kill.
                file.write(f"\n{encode([*trial, failure, metrics[trial]])}")
            progress("Trials", len(failures), len(wanted))

    async def work_together() -> None:
        await asyncio.gather(*(work() for _ in range(min(workers, len(wanted)))))

    progress("Trials", resumed, len(wanted))
    asyncio.run(work_together())
    return TrialResults(failures, metrics, resumed, exceptions)


def _read_journal(journal: Path, tasks: TaskSet) -> Iterator[tuple[Trial, Any, Any]]:
    """The first line of a journal names the task set, and each other line is a trial."""
    header, *lines = journal.read_bytes().split(b"\n") if journal.exists() else [b""]
    if not lines:
        journal.parent.mkdir(exist_ok=True)
        write_atomically(journal, encode({"task_set": tasks.digest}).encode())
    elif tasks.digest.encode() not in header:
        hint = f"give the same tasks to resume it, or delete {journal} to start again"
        raise InputError("an unfinished evaluation of this agent had other tasks", place=tasks.name, hint=hint)
    for line in lines:
        with suppress(ValueError, TypeError):  # a trial whose line was cut is made again
            arm, task, number, failure, *metrics = json.loads(line)
            yield Trial(arm, task, number), failure, dict(*metrics)


async def _answer(agent: Agent, task: dict[str, Any], run: Run) -> Any:
    """What the agent returned or raised. All async trials share one loop, as the agent's HTTP client will expect."""
    returned: Future[Any] = Future()
    returned.set_running_or_notify_cancel()

    def call() -> None:
        try:
            returned.set_result(agent.call(task, run))
        except (Exception, SystemExit) as error:  # as a result, since a future cannot carry a StopIteration
            returned.set_result(error)
        except BaseException as error:
            returned.set_exception(error)

    # A thread cannot be stopped. One whose time is up is left behind, and must not keep the command from ending.
    Thread(target=call, daemon=True).start()
    answer = await asyncio.wrap_future(returned)
    try:
        return await answer if inspect.isawaitable(answer) else answer
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if (worker := asyncio.current_task()) and worker.cancelling():
            raise asyncio.CancelledError from error  # we are being stopped, which is no fault of the agent's
        return error


def _failure(agent: Agent, answer: Any, run: Run) -> Failure:
    if isinstance(answer, BaseException):
        return f"raised {type(answer).__name__}"
    # Any other value is refused, since a reply such as "I could not do it" is true. NumPy's booleans pass.
    if not (hasattr(answer, "__float__") and getattr(answer, "ndim", 0) == 0 and answer in (True, False)):
        raise InputError(f"it returned {repr(answer)[:40]}, not True or False", place=agent.name, hint=_CONTRACT)
    if answer:
        return None
    for entry in reversed(run._run_log.entries):
        match entry:
            case ("read",):  # what came before was given as history, and is not this trial's doing
                break
            case "result", tool, _, _, True, _:
                return f"failed after an error from {tool}"
            case "decision", _, _, _, decision if decision.kind in STOPS and decision.by:
                return f"failed after {decision.kind} by {', '.join(decision.by)}"
    return "failed"


def _describe(error: BaseException, trial: Trial) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1:]
    place = "".join(f", at {each.filename}:{each.lineno}" for each in frame)
    return f"{' '.join(str(error).split())[:200]} (task {trial.task}{place})".lstrip()
