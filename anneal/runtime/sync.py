"""An interceptor's background work: taking in new bundles, and writing out recorded events."""

import logging
import os
import weakref
from pathlib import Path

from anneal.runtime.background import PeriodicTasks
from anneal.runtime.bundles.feeds import Feed, FileFeed
from anneal.runtime.recording.masker import Masker
from anneal.runtime.recording.spool import Spool
from anneal.runtime.rulebook import Rulebook
from anneal.runtime.run import Run
from anneal.runtime.shared_state import SharedState

PathLike = str | os.PathLike[str]
FLUSH_SECONDS = 1.0

log = logging.getLogger("anneal")


def feed_for(
    source: PathLike, process: str | None, token: str | None, public_key: str | None, cache: PathLike | None
) -> Feed:
    if isinstance(source, str) and source.lower().startswith(("http://", "https://")):
        from anneal.runtime.bundles.remote import RemoteFeed

        return RemoteFeed(source, process, token, public_key, Path(cache) if cache else None)
    return FileFeed(Path(source), process)


def start_sync(shared: SharedState, open_runs: weakref.WeakSet[Run], feed: Feed, record: bool) -> PeriodicTasks:
    """The tasks hold `shared` weakly, and stop when its interceptor and runs are gone, or at exit."""
    spool = shared.spool = Spool(feed.spool_folder) if record and feed.spool_folder else None
    shared.inbox = feed.inbox
    shared_ref = weakref.ref(shared)

    def adopt(book: Rulebook) -> None:
        if spool:
            mask = book.bundle.settings.get("mask")
            spool.masker, spool.revision = Masker(**mask) if mask else None, book.bundle.revision

    def refresh() -> None:
        if (bundle := feed.fresh()) and (live := shared_ref()):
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
                run._shared.record(run._run_log)
        try:
            flush(closing=True)
        except (OSError, ValueError) as error:
            log.warning("some events wait in the spool for the next start: %s", error)

    adopt(shared.book)
    tasks = PeriodicTasks(
        [(refresh, feed.interval), (flush, FLUSH_SECONDS)], spool.reset if spool else lambda: None, end
    )
    weakref.finalize(shared, tasks.stop)
    return tasks
