"""Tasks that repeat on their own threads, restart in a forked child, and finish at exit."""

import logging
import os
import random
import sys
from collections.abc import Callable
from threading import TIMEOUT_MAX, Event, Thread
from weakref import WeakSet

MAX_BACKOFF_SECONDS = 4.0  # a server that comes back must be noticed within the 5 s that a rollback may take

log = logging.getLogger("anneal")
_live: WeakSet["PeriodicTasks"] = WeakSet()


class PeriodicTasks:
    def __init__(
        self, jobs: list[tuple[Callable[[], None], float]], at_fork: Callable[[], None], at_end: Callable[[], None]
    ) -> None:
        """Each job comes with its interval in seconds."""
        self._jobs, self._at_fork, self._at_end = jobs, at_fork, at_end
        self._start()
        _live.add(self)

    def _start(self) -> None:
        self._stopped = Event()
        for job in self._jobs:
            Thread(target=self._repeat, args=job, name="anneal", daemon=True).start()

    def _repeat(self, job: Callable[[], None], interval: float) -> None:
        wait, fault, jitter = interval, None, random.Random()
        while not self._stopped.wait(wait * jitter.uniform(0.8, 1)):
            try:
                job()
                wait, fault = interval, None
            except Exception as error:  # the thread must survive any error, and logs a repeated one once
                if str(error) != fault:
                    log.warning("%s", error)
                fault = str(error)
                wait = min(2 * wait, max(interval, MAX_BACKOFF_SECONDS))

    def stop(self) -> None:
        self._stopped.set()
        _live.discard(self)
        self._at_end()


def done_within(seconds: float, job: Callable[[], bool]) -> bool:
    """Whether the job succeeded in time. It has a thread of its own, which goes on if it is late. Errors are logged."""
    results: list[bool] = []

    def work() -> None:
        try:
            results.append(job())
        except Exception as error:
            log.warning("%s", error)

    thread = Thread(target=work, name="anneal", daemon=True)
    try:
        thread.start()
    except RuntimeError as error:  # the interpreter is ending, or has no thread to spare
        log.warning("%s", error)
        return False
    thread.join(min(seconds, TIMEOUT_MAX))
    return results == [True]


def _in_forked_child() -> None:
    for tasks in list(_live):
        tasks._at_fork()
        tasks._start()
    if util := sys.modules.get("multiprocessing.util"):  # its workers end without running `atexit`
        util.register_after_fork(_stop_all, lambda _: util.Finalize(None, _stop_all, exitpriority=0))


def _stop_all() -> None:
    for tasks in list(_live):
        tasks.stop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_forked_child)
