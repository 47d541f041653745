"""Where a replay runs: in this process, on a pool of processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from threading import Thread

from anneal.errors import InputError
from anneal.runtime.extras import load_extra

CONNECT_SECONDS = 3  # Dask's own default keeps trying for 30


@contextmanager
def executor_for(workers: int | None, scheduler: str | None) -> Iterator[Executor | None]:
    """The executor to replay on. None, for this process, unless there is a scheduler or more than one worker."""
    if workers is not None and scheduler is not None:
        raise InputError("give a number of workers or a scheduler, but not both")
    if workers is not None and workers < 1:
        raise InputError(f"there cannot be {workers} workers", hint="give 1 or more")
    if scheduler is not None:
        with _cluster(scheduler) as executor:
            yield executor
    elif workers is None or workers == 1:
        yield None
    else:
        # A fork would copy the caller's database connections, and locks that its other threads hold.
        with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _follow_parent) as pool:
            yield pool


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it: a pool's workers would outlive one that was killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    distributed = load_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        hint = "give a running scheduler's address, as tcp://HOST:PORT"
        raise InputError("no Dask scheduler answers here", place=address, hint=hint) from error
    with client:
        if not client.nthreads():
            raise InputError("the Dask scheduler has no workers", place=address, hint="start one with `dask worker`")
        yield client.get_executor(pure=False)
