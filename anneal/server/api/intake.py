"""The queue for batches of events. A batch is acknowledged only when it is committed."""

import asyncio
from dataclasses import dataclass, field

from starlette.concurrency import run_in_threadpool

from anneal.server.api.worker import PROCESSES, WorkerPool
from anneal.server.metrics import Counters
from anneal.services.event_batches import Receipt, receive
from anneal.services.workspace import Workspace

BYTES_PER_TRANSACTION = 2**20  # a rollback waits for the transaction in progress, so that must be short


@dataclass(frozen=True, eq=False)
class _Batch:
    process: str | None
    body: bytes
    receipt: asyncio.Future[Receipt] = field(default_factory=asyncio.Future)


class Intake:
    """Batches that arrive during one commit share the next. They wait on the event loop, so they hold no thread."""

    def __init__(self, workspace: Workspace, counters: Counters, worker: bool) -> None:
        self._workspace, self._counters = workspace, counters
        self._worker = WorkerPool(workspace) if worker else None
        self._waiting: list[_Batch] = []
        self._draining: list[asyncio.Task[None]] = []

    async def take(self, process: str | None, body: bytes) -> Receipt:
        self._waiting.append(batch := _Batch(process, body))
        self._draining = [task for task in self._draining if not task.done()]
        if len(self._draining) < (PROCESSES if self._worker else 1):
            self._draining.append(asyncio.create_task(self._drain()))
        receipt = await asyncio.shield(batch.receipt)
        self._counters.events.labels("accepted").inc(receipt.accepted)
        self._counters.events.labels("rejected").inc(receipt.rejected)
        return receipt

    def close(self) -> None:
        if self._worker:
            self._worker.close()

    async def _drain(self) -> None:
        while self._waiting:
            group = self._next_group()
            try:
                receipts = await self._receive(group[0].process, [batch.body for batch in group])
            except Exception as error:
                for batch in group:
                    batch.receipt.set_exception(error)
            else:
                for batch, receipt in zip(group, receipts, strict=True):
                    batch.receipt.set_result(receipt)

    def _next_group(self) -> list[_Batch]:
        """The oldest batch, and the later ones of its process that fit. A small one may pass a large one."""
        group, left, room = self._waiting[:1], [], BYTES_PER_TRANSACTION - len(self._waiting[0].body)
        for batch in self._waiting[1:]:
            if batch.process == group[0].process and len(batch.body) <= room:
                group.append(batch)
                room -= len(batch.body)
            else:
                left.append(batch)
        self._waiting = left
        return group

    async def _receive(self, process: str | None, bodies: list[bytes]) -> list[Receipt]:
        if self._worker:
            return await self._worker.receive(process, bodies)
        return await run_in_threadpool(receive, self._workspace, process, bodies)
