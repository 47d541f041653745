"""Pages that show assessments. A view starts the renewal of those that are outdated, and waits a moment for it."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import NamedTuple

from anneal.errors import AnnealError
from anneal.model.versions import Version
from anneal.server.pages.jobs import jobs_of
from anneal.server.pages.request import PageRequest
from anneal.services import renewal
from anneal.services.grounds import GroundsReader


class Assessed(NamedTuple):
    versions: list[Version]
    """As `renewal.as_of_now` gives them."""
    is_renewing: bool = False
    failure: AnnealError | None = None


def assessed(request: PageRequest, name: Hashable, keys: Sequence[str], patience: float) -> Assessed:
    """An open transaction does not see what is renewed. Other `keys` under one `name` end the earlier work.

    The page's script asks again with `waiting`, and then episodes that have come meanwhile start nothing more.
    """
    jobs = jobs_of(request)
    with request.reading() as tx:
        versions, process = renewal.find_as_of_now(tx, keys), tx.process
        if not (parts := {part for version in versions for part in renewal.outdated_parts(version)}):
            return Assessed(versions)
        basis = list(map(GroundsReader(tx).decided, versions))
    name, only_episodes = ("assessments", process, name), parts == {"episodes"}
    if (job := jobs.get(name)) and not job.is_running:
        jobs.discard(name)
        if request.query("waiting") and (only_episodes or job.error):
            return Assessed(versions, failure=job.error)
    job = jobs.ensure(name, partial(renewal.renew, request.workspace, process, keys), basis=(*keys, *basis))
    if not job.ended.wait(patience / 2 if only_episodes else patience):
        return Assessed(versions, is_renewing=True)
    with request.reading() as tx:
        versions = renewal.find_as_of_now(tx, keys)
    failure = None if job.is_cancelled else job.error
    overtaken = any(renewal.outdated_parts(version) not in ([], ["episodes"]) for version in versions)
    return Assessed(versions, overtaken and not failure, failure)
