"""The entry point of the runtime: it loads a bundle and starts runs."""

from __future__ import annotations

import os
import time
import weakref
from collections.abc import Iterable, Mapping
from datetime import date
from typing import TYPE_CHECKING, Any, Self

from anneal.errors import InputError
from anneal.model.bundle import Bundle
from anneal.runtime.perception import Perceive
from anneal.runtime.recording.run_log import RunLog, checked_clock, checked_id, checked_outcome
from anneal.runtime.recording.telemetry import spans_on
from anneal.runtime.rulebook import Rulebook
from anneal.runtime.run import Run, restored
from anneal.runtime.shared_state import OnError, SharedState
from anneal.runtime.snapshot import context_of

if TYPE_CHECKING:
    from anneal.runtime.sync import Sync

PathLike = str | os.PathLike[str]


class Interceptor:
    """Enforces released patches inside an agent. Make one with `load` or `from_patches`, and share it."""

    def __init__(
        self, bundle: Bundle, *, on_error: OnError = "block", perceive: Perceive | None = None, tracer: Any = None
    ) -> None:
        if on_error not in ("allow", "block"):
            raise InputError(f"on_error cannot be {on_error!r}", hint='give "allow" or "block"')
        self._shared = SharedState(Rulebook(bundle, perceive), None, on_error, spans_on(tracer) if tracer else None)
        self._open: weakref.WeakSet[Run] = weakref.WeakSet()
        self._sync: Sync | None = None

    @classmethod
    def load(
        cls,
        source: PathLike | None = None,
        *,
        process: str | None = None,
        token: str | None = None,
        public_key: str | None = None,
        cache: PathLike | None = None,
        record: bool = True,
        on_error: OnError = "block",
        perceive: Perceive | None = None,
        tracer: Any = None,
    ) -> Self:
        """Follow what a workspace folder, a bundle file or a server's URL has released, and record runs for it.

        With no `source` it is $ANNEAL_URL, or else `.anneal`, or where there is none $ANNEAL_WORKSPACE.

        A server needs a `token` ($ANNEAL_TOKEN). Its bundles must verify under `public_key` ($ANNEAL_PUBLIC_KEY, or
        else the key that the token ends with). The last good one, and the events that wait to be sent, are kept in
        the folder `cache` ($ANNEAL_CACHE).

        `on_error` decides a step whose check fails inside ANNEAL. `perceive` fills the graph's perceived facts.
        `tracer` is an OpenTelemetry tracer, which gets a span for each decision.
        """
        from anneal.runtime.sync import Sync, default_workspace, feed_for

        source = source or os.environ.get("ANNEAL_URL") or default_workspace()
        feed = feed_for(source, process, token, public_key, cache)
        interceptor = cls(feed.first(), on_error=on_error, perceive=perceive, tracer=tracer)
        feed.keep()
        interceptor._sync = Sync(interceptor._shared, interceptor._open, feed, record)
        return interceptor

    @classmethod
    def from_patches(
        cls,
        patches: Iterable[Mapping[str, Any] | PathLike] | Mapping[str, Any] | PathLike,
        graph: Mapping[str, Any] | PathLike | None = None,
        *,
        on_error: OnError = "block",
        perceive: Perceive | None = None,
        tracer: Any = None,
    ) -> Self:
        """Enforce these patches, given as dicts or paths, with no check or approval: for tests and benchmarks."""
        from anneal.runtime.bundles.sources import ungoverned

        bundle = ungoverned([patches] if isinstance(patches, str | os.PathLike | Mapping) else patches, graph)
        return cls(bundle, on_error=on_error, perceive=perceive, tracer=tracer)

    @property
    def revision(self) -> int:
        """The revision of the bundle that new runs get."""
        return self._shared.book.bundle.revision

    @property
    def dropped(self) -> int:
        """How many events could not be recorded."""
        return self._shared.spool.dropped if self._shared.spool else 0

    def start(
        self,
        id: str,
        context: Mapping[str, Any] | None = None,
        *,
        canary_key: str | None = None,
        now: str | date | None = None,
        messages: Iterable[Any] | None = None,
    ) -> Run:
        """Begin a run. Its id picks its canary arms, unless a `canary_key`, such as the customer, is given.

        `now` fixes the clock that conditions read, and becomes the episode's `time`. With no zone it is UTC.
        `messages` are the conversation so far, as OpenAI chat messages. They are read, and not judged again.
        """
        clock = None if now is None else checked_clock(now)
        id, facts = checked_id(id), context_of(context or {})
        if self._sync:
            self._sync.freshness.ensure()
        run = Run(
            self._shared, RunLog(self._shared.book, id, str(id if canary_key is None else canary_key), facts, clock)
        )
        if messages is not None:
            run._read(messages)
        return self._opened(run)

    def restore(self, saved: str) -> Run:
        """Go on with a run from the text that `Run.save` gave, under this interceptor's bundle."""
        if self._sync:
            self._sync.freshness.ensure()
        return self._opened(restored(self._shared, saved))

    def _opened(self, run: Run) -> Run:
        run_log = run._run_log
        run_log.arms = run_log.book.edit_arms(run_log.unit) | run_log.arms
        if self._shared.spool:
            self._open.add(run)
        return run

    def report(self, id: str, outcome: str | None = None, *, metrics: Mapping[str, float] | None = None) -> None:
        """Give the outcome of the latest run with this id, from any process and at any time. The last report wins."""
        outcome, numbers = checked_outcome(outcome, metrics)
        event = {"type": "outcome", "id": checked_id(id), "outcome": outcome, "metrics": numbers, "time": time.time()}
        if self._shared.spool:
            self._shared.spool.put(lambda: event)

    def flush(self, timeout: float = 5.0) -> bool:
        """Record the open runs as they stand, and get all records to the workspace or the server.

        It waits `timeout` seconds at most and never raises. False means that some still wait, or that some have been
        dropped since the last flush.
        """
        return self._sync.flush(timeout) if self._sync else True

    def close(self) -> None:
        """Stop following the bundle, and write out all that is recorded, the runs that are still open included."""
        if self._sync:
            self._sync.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
