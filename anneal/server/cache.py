"""A short-lived cache of database look-ups, so that a fleet's polls cost a few queries and not one each."""

import time
from collections.abc import Callable
from typing import Generic, TypeVar

from starlette.concurrency import run_in_threadpool

Key = TypeVar("Key")
Value = TypeVar("Value")
SECONDS = 0.5


class ExpiringCache(Generic[Key, Value]):
    def __init__(self, look_up: Callable[[Key], Value]) -> None:
        self._look_up = look_up
        self._known: dict[Key, tuple[float, Value]] = {}

    async def get(self, key: Key) -> Value:
        if (known := self._known.get(key)) and time.monotonic() - known[0] < SECONDS:
            return known[1]
        return await self.refresh(key)

    async def refresh(self, key: Key) -> Value:
        asked_at = time.monotonic()
        if (value := await run_in_threadpool(self._look_up, key)) is None:
            self._known.pop(key, None)  # only what exists is kept, so made-up keys fill no memory
        elif key not in self._known or self._known[key][0] < asked_at:
            self._known[key] = asked_at, value
        return value
