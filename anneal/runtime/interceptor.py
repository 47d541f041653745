"""The one object that an agent's host needs."""

import logging
import os
import time
import weakref
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from anneal.model.errors import InputError
from anneal.runtime.background import Chores
from anneal.runtime.bundle import Bundle
from anneal.runtime.feeds import Feed, FileFeed
from anneal.runtime.masking import Masker
from anneal.runtime.perception import Perceive
from anneal.runtime.rulebook import Rulebook
from anneal.runtime.run import Run, restored
from anneal.runtime.snapshot import snapshot
from anneal.runtime.spool import Spool
from anneal.runtime.station import OnError, Station
from anneal.runtime.telemetry import spans_on
from anneal.runtime.trail import Trail, checked_outcome

PathLike = str | os.PathLike[str]
FLUSH_SECONDS = 1.0

log = logging.getLogger("anneal")


class Interceptor:
    """Enforces released patches inside an agent. Make one with `load` or `from_patches`, and share it."""

    def __init__(
        self, bundle: Bundle, *, on_error: OnError = "block", perceive: Perceive | None = None, tracer: Any = None
    ) -> None:
        if on_error not in ("allow", "block"):
            raise InputError(f"on_error cannot be {on_error!r}", hint='give "allow" or "block"')
        self._station = Station(Rulebook(bundle, perceive), None, on_error, spans_on(tracer) if tracer else None)
        self._open: weakref.WeakSet[Run] = weakref.WeakSet()
        self._chores: Chores | None = None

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

        With no `source` it is $ANNEAL_URL, or else `.anneal`. A server needs a `token` ($ANNEAL_TOKEN). Its bundles
        must verify under `public_key` ($ANNEAL_PUBLIC_KEY, or else the key that the token ends with). The last good
        one, and the events that wait to be sent, are kept in the folder `cache` ($ANNEAL_CACHE).

        `on_error` decides a step whose check fails inside ANNEAL. `perceive` fills the graph's perceived facts.
        `tracer` is an OpenTelemetry tracer, which gets a span for each decision.
        """
        source = source or os.environ.get("ANNEAL_URL") or ".anneal"
        feed: Feed
        if isinstance(source, str) and source.lower().startswith(("http://", "https://")):
            from anneal.runtime.remote import RemoteFeed

            feed = RemoteFeed(source, process, token, public_key, Path(cache) if cache else None)
        else:
            feed = FileFeed(Path(source), process)
        interceptor = cls(feed.first(), on_error=on_error, perceive=perceive, tracer=tracer)
        feed.keep()
        interceptor._chores = _follow(interceptor._station, interceptor._open, feed, record)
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
        from anneal.runtime.sources import ungoverned

        bundle = ungoverned([patches] if isinstance(patches, str | os.PathLike | Mapping) else patches, graph)
        return cls(bundle, on_error=on_error, perceive=perceive, tracer=tracer)

    @property
    def revision(self) -> int:
        """Of the bundle that new runs get."""
        return self._station.book.bundle.revision

    @property
    def dropped(self) -> int:
        """How many events could not be recorded."""
        return self._station.spool.dropped if self._station.spool else 0

    def start(self, id: str, context: Mapping[str, Any] | None = None, *, canary_key: str | None = None) -> Run:
        """Begin a run. Its id picks its canary arms, unless a `canary_key`, such as the customer, is given."""
        facts = {key: snapshot(value) for key, value in (context or {}).items()}
        trail = Trail(self._station.book, str(id), str(id if canary_key is None else canary_key), facts)
        return self._opened(Run(self._station, trail))

    def restore(self, saved: str) -> Run:
        """Go on with a run from the text that `Run.save` gave, under this interceptor's bundle."""
        return self._opened(restored(self._station, saved))

    def _opened(self, run: Run) -> Run:
        run._trail.arms.update(run._trail.book.edit_arms(run._trail.unit))
        if self._station.spool:
            self._open.add(run)
        return run

    def report(self, id: str, outcome: str | None = None, *, metrics: Mapping[str, float] | None = None) -> None:
        """Give the outcome of the latest run with this id, from any process and at any time. The last word counts."""
        outcome, numbers = checked_outcome(outcome, metrics)
        event = {"type": "outcome", "id": str(id), "outcome": outcome, "metrics": numbers, "time": time.time()}
        if self._station.spool:
            self._station.spool.put(lambda: event)

    def close(self) -> None:
        """Stop following the bundle, and write out all that is recorded, the runs that are still open included."""
        if self._chores:
            self._chores.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _follow(station: Station, open_runs: weakref.WeakSet[Run], feed: Feed, record: bool) -> Chores:
    """The chores hold the station only weakly, and end with it: when its interceptor and runs are gone, or at exit."""
    spool = station.spool = Spool(feed.spool_folder) if record and feed.spool_folder else None
    reach = weakref.ref(station)

    def adopt(book: Rulebook) -> None:
        if spool:
            mask = book.bundle.settings.get("mask")
            spool.masker, spool.revision = Masker(**mask) if mask else None, book.bundle.revision

    def refresh() -> None:
        if (bundle := feed.fresh()) and (live := reach()):
            adopt(book := live.book.succeeded_by(bundle))
            live.book = book
            feed.keep()

    def flush(closing: bool = False) -> None:
        if spool:
            spool.flush(closing)
            feed.ship()

    def end() -> None:
        for run in [ref() for ref in list(open_runs.data)]:  # type: ignore[attr-defined]
            if run:
                run._station.record(run._trail)
        try:
            flush(closing=True)
        except (OSError, ValueError) as error:
            log.warning("some events wait in the spool for the next start: %s", error)

    adopt(station.book)
    chores = Chores([(refresh, feed.interval), (flush, FLUSH_SECONDS)], spool.reset if spool else lambda: None, end)
    weakref.finalize(station, chores.stop)
    return chores
