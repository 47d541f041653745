"""The processes that store events. On threads, that work would slow the polls by which a rollback reaches agents."""

import asyncio
import gc
import multiprocessing
import os
import signal
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import cache
from pathlib import Path
from threading import Thread

from anneal.errors import StoreError
from anneal.services.event_batches import Receipt, receive
from anneal.services.settings import Settings
from anneal.services.workspace import Workspace

# Each holds the write lock for about a third of its time. The lock is not fair, so more would starve a rollback.
PROCESSES = 2


class WorkerPool:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace_args = workspace.folder.absolute(), workspace.settings
        self._pool = self._new_pool()

    def _new_pool(self) -> ProcessPoolExecutor:
        pool = ProcessPoolExecutor(PROCESSES, multiprocessing.get_context("spawn"), _prepare_worker)
        for _ in range(PROCESSES):
            pool.submit(os.getpid)  # start them now, so that the first batch does not wait
        return pool

    async def receive(self, process: str | None, bodies: Sequence[bytes]) -> list[Receipt]:
        pool = self._pool
        try:
            return await asyncio.wrap_future(pool.submit(_receive, *self._workspace_args, process, bodies))
        except BrokenExecutor:
            if self._pool is pool:
                self._pool = self._new_pool()
            raise StoreError("the process that stores events has died", hint="send them again") from None

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server ends its worker, once it has answered its requests
    Thread(target=_end_with_server, daemon=True).start()
    gc.freeze()  # a batch is many short-lived objects, which would set off scans of all that is imported
    gc.set_threshold(100_000)


def _end_with_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
    os._exit(1)


@cache
def _workspace(folder: Path) -> Workspace:
    return Workspace(folder, urgent=True)


def _receive(folder: Path, settings: Settings, process: str | None, bodies: Sequence[bytes]) -> list[Receipt]:
    workspace = _workspace(folder)
    # The server's settings hold, even if the file has changed since it started.
    workspace.settings, workspace.settings_fault = settings, None
    return receive(workspace, process, bodies)
