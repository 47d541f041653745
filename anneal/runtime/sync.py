"""An interceptor's background work: taking in new bundles, and writing out recorded events."""

import logging
import os
import time
import weakref
from pathlib import Path

from anneal.runtime.background import PeriodicTasks, done_within
from anneal.runtime.bundles.feeds import Feed, FileFeed
from anneal.runtime.freshness import Freshness
from anneal.runtime.recording.masker import Masker
from anneal.runtime.recording.spool import Spool
from anneal.runtime.rulebook import Rulebook
from anneal.runtime.run import Run
from anneal.runtime.shared_state import SharedState

PathLike = str | os.PathLike[str]
WRITE_SECONDS = 0.05  # a process that a signal ends loses what has yet to be written
SHIP_EVERY_SECONDS = 1.0

log = logging.getLogger("anneal")


def default_workspace() -> Path:
    """An agent that has a `.anneal` stays with it, whatever the commands of its shell are pointed at."""
    local, named = Path(".anneal"), Path(os.environ.get("ANNEAL_WORKSPACE") or ".anneal")
    if not local.exists():
        return named
    if named.resolve() != local.resolve():
        log.warning("following %s, while commands act on ANNEAL_WORKSPACE=%s; give the one you mean", local, named)
    return local


def feed_for(
    source: PathLike, process: str | None, token: str | None, public_key: str | None, cache: PathLike | None
) -> Feed:
    if isinstance(source, str) and source.lower().startswith(("http://", "https://")):
        from anneal.runtime.bundles.remote import RemoteFeed

        return RemoteFeed(source, process, token, public_key, Path(cache) if cache else None)
    return FileFeed(Path(source), process)


class Sync:
    """It holds `shared` weakly, and stops when its interceptor and runs are gone, or at exit."""

    def __init__(self, shared: SharedState, open_runs: weakref.WeakSet[Run], feed: Feed, record: bool) -> None:
        self._spool = shared.spool = Spool(feed.spool_folder) if record and feed.spool_folder else None
        shared.inbox = feed.inbox
        self._shared, self._open, self._feed = weakref.ref(shared), open_runs, feed
        self._lost = 0
        self._adopt(shared.book)
        self.freshness = Freshness(self._refresh)
        jobs = [(self.freshness.poll, feed.interval)]
        jobs += [(self._spool.flush, WRITE_SECONDS), (self._ship, SHIP_EVERY_SECONDS)] if self._spool else []
        self._tasks = PeriodicTasks(jobs, self._at_fork, self._end)
        weakref.finalize(shared, self.stop)

    def stop(self) -> None:
        self.freshness.stop()
        self._tasks.stop()

    def flush(self, seconds: float) -> bool:
        """Whether all that was recorded since the last flush has reached the workspace or the server in time."""
        if not (spool := self._spool):
            return True
        deadline = time.monotonic() + seconds

        def deliver() -> bool:
            self._record_open_runs()
            spool.flush()
            while not self._feed.ship():
                if time.monotonic() > deadline:
                    return False
            return True

        if not done_within(seconds, deliver):
            return False
        before, self._lost = self._lost, spool.dropped + self._feed.refused
        return self._lost == before

    def _adopt(self, book: Rulebook) -> None:
        if spool := self._spool:
            mask = book.bundle.settings.get("mask")
            spool.masker, spool.revision = Masker(**mask) if mask else None, book.bundle.revision

    def _refresh(self) -> None:
        if (bundle := self._feed.fresh()) and (live := self._shared()):
            self._adopt(book := live.book.succeeded_by(bundle))
            live.book = book
            self._feed.keep()

    def _ship(self) -> None:
        self._feed.ship()

    def _record_open_runs(self) -> None:
        for run in [ref() for ref in list(self._open.data)]:  # type: ignore[attr-defined]
            if run:
                run._shared.record(run._run_log)

    def _at_fork(self) -> None:
        self.freshness.reset()
        self._lost = self._feed.refused
        if self._spool:
            self._spool.reset()

    def _end(self) -> None:
        self._record_open_runs()
        try:
            if self._spool:
                self._spool.flush(closing=True)
                self._feed.ship()
        except (OSError, ValueError) as error:
            log.warning("some events wait in the spool for the next start: %s", error)
