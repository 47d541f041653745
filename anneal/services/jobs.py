"""Long work on background threads, with its progress.

A job is named by what it works out, so asking twice starts it once. It lives in one server's memory. What must last
it writes to the workspace itself, and it must be safe to repeat: another server, or this one after a restart, knows
nothing of it and may be asked for the same work.
"""

import logging
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import Event, Lock, Semaphore, Thread
from typing import Any, Generic, TypeVar

from anneal.errors import AnnealError
from anneal.model.progress import Progress

T = TypeVar("T")
AT_ONCE = 2  # they share the interpreter with the requests
KEPT = 100  # finished jobs
GRACE_SECONDS = 5

log = logging.getLogger("anneal")


class _CancelledError(Exception):
    pass


@dataclass
class Job(Generic[T]):
    basis: Hashable
    task: str = "Waiting for other work"
    done: int = 0
    total: int | None = None
    result: T | None = None
    error: AnnealError | None = None
    ended: Event = field(default_factory=Event)
    is_cancelled: bool = False

    @property
    def is_running(self) -> bool:
        return not self.ended.is_set()

    def report(self, task: str, done: int, total: int | None) -> None:
        """The job's `Progress`, and the point at which it stops if it is no longer wanted."""
        if self.is_cancelled:
            raise _CancelledError
        self.task, self.done, self.total = task, done, total


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[Hashable, Job[Any]] = {}
        self._lock, self._turns = Lock(), Semaphore(AT_ONCE)

    def ensure(self, name: Hashable, work: Callable[[Progress], T], *, basis: Hashable = None) -> Job[T]:
        """The job of this name, running or finished. It is started if there is none, or none on this `basis`.

        `work` opens its own transactions. `basis` stands for what it reads, so that no result outlives its grounds.
        """
        with self._lock:
            if (job := self._jobs.get(name)) and job.basis == basis:
                return job
            self._drop(name)
            for old in [name for name, each in self._jobs.items() if not each.is_running][:-KEPT]:
                self._drop(old)
            job = self._jobs[name] = Job(basis)
        Thread(target=self._run, args=(job, work), name="anneal-job", daemon=True).start()
        return job

    def get(self, name: Hashable) -> Job[Any] | None:
        return self._jobs.get(name)

    def discard(self, name: Hashable) -> None:
        """Stop the job or forget its result, so that the next `ensure` starts it afresh."""
        with self._lock:
            self._drop(name)

    def close(self) -> None:
        jobs = list(self._jobs.items())
        for name, _ in jobs:
            self.discard(name)
        for _, job in jobs:
            job.ended.wait(GRACE_SECONDS)

    def _drop(self, name: Hashable) -> None:
        if job := self._jobs.pop(name, None):
            job.is_cancelled = True

    def _run(self, job: Job[T], work: Callable[[Progress], T]) -> None:
        try:
            with self._turns:
                job.report("Starting", 0, None)
                job.result = work(job.report)
        except _CancelledError:
            job.error = AnnealError("this work was overtaken by a change", hint="reload the page")
        except AnnealError as error:
            job.error = error
        except Exception:
            log.exception("a background job failed")
            job.error = AnnealError("this work failed through a fault in ANNEAL", hint="the server's log has more")
        finally:
            job.ended.set()
