"""Running the monitor, and the renewal of assessments, on background threads of the server."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from anneal.errors import AnnealError
from anneal.server.metrics import Counters
from anneal.services import monitor, renewal
from anneal.services.workspace import Workspace

REST_SECONDS = 5
GRACE_SECONDS = 5  # a pass that is cut off after this loses only its open transaction

log = logging.getLogger("anneal")


def one_pass(workspace: Workspace) -> str:
    try:
        if (moves := monitor.watch_exclusively(workspace)) is None:
            return "elsewhere"
    except Exception as error:  # the monitor must outlive any fault
        log.error("the monitor failed, and will try again: %s", error, exc_info=not isinstance(error, AnnealError))
        return "failed"
    for move in moves:
        log.log(logging.ERROR if move.kind == "fault" else logging.INFO, "%s: %s", move.process, move.text)
    return "failed" if any(move.kind == "fault" for move in moves) else "done"


@contextmanager
def watching(workspace: Workspace, counters: Counters) -> Iterator[None]:
    stopped = Event()

    def repeat() -> None:
        while not stopped.is_set():
            counters.monitor_passes.labels(one_pass(workspace)).inc()
            stopped.wait(REST_SECONDS)

    def keep_assessments() -> None:  # on a thread of its own, since no rollback may wait for a replay
        while not stopped.wait(REST_SECONDS):
            try:
                renewal.renew_exclusively(workspace)
            except Exception as error:
                log.error("assessments were not renewed: %s", error, exc_info=not isinstance(error, AnnealError))

    tasks = {"anneal-monitor": repeat, "anneal-renewal": keep_assessments}
    threads = [Thread(target=task, name=name, daemon=True) for name, task in tasks.items()]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopped.set()
        for thread in threads:
            thread.join(GRACE_SECONDS)
