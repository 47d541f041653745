"""Polling for bundles, in a host that may be frozen between its requests."""

import time
from collections.abc import Callable
from threading import Lock

from anneal.runtime.background import done_within

STALE_SECONDS = 5.0  # the most that a rollback may take
STALE_AFTER_FAILURE_SECONDS = 30.0  # longer than a poll and its back-off, so a server that is down delays no run
WAIT_SECONDS = 1.0


class Freshness:
    """Goes by the wall clock, since the monotonic one may stand still while a machine is suspended."""

    def __init__(self, refresh: Callable[[], None]) -> None:
        self._refresh, self._is_stopped = refresh, False
        self._good_until, self._noticed = time.time() + STALE_SECONDS, 0.0
        self.reset()

    def reset(self) -> None:
        """Also called in a forked child, where the thread that held the lock is gone."""
        self._lock = Lock()

    def stop(self) -> None:
        """A closed interceptor keeps the bundle that it has."""
        self._is_stopped = True

    def poll(self) -> None:
        with self._lock:
            self._poll()

    def ensure(self) -> None:
        """If polls have been missed, wait briefly for one. The runs that start meanwhile share that wait."""
        if (now := time.time()) <= self._good_until or self._is_stopped:
            return
        if now - self._noticed > STALE_AFTER_FAILURE_SECONDS or self._noticed <= self._good_until:
            self._noticed = now
        if (left := self._noticed + WAIT_SECONDS - now) > 0:
            done_within(left, self._catch_up)

    def _catch_up(self) -> bool:
        with self._lock:
            if time.time() > self._good_until:
                self._poll()
        return True

    def _poll(self) -> None:
        began, lasts = time.time(), STALE_AFTER_FAILURE_SECONDS
        try:
            self._refresh()
            lasts = STALE_SECONDS
        finally:
            self._good_until = began + lasts
