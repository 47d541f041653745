"""Pages that wait for a background job. The page that wants the result asks for it on every view:

    job = in_background(request, ("insights", tx.process), work, basis=...)
    if job.is_running:
        return working(request, tx, job, "Reading the runs")

The page from `working` asks the same address until the job has ended, so it does not matter which server answers.
"""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from fastapi import Response

from anneal.model.progress import Progress
from anneal.server.pages.request import PageRequest
from anneal.services.jobs import Job, Jobs
from anneal.services.workspace import WorkspaceTransaction

T = TypeVar("T")
PATIENCE_SECONDS = 1  # quick work needs no progress page


def jobs_of(request: PageRequest) -> Jobs:
    jobs: Jobs = request.http.app.state.jobs
    return jobs


def in_background(
    request: PageRequest, name: Hashable, work: Callable[[Progress], T], *, basis: Hashable = None
) -> Job[T]:
    """A job that is running or has its result. A failure is raised once, and the next view tries again.

    A transaction that was open during this call does not see what the job wrote.
    """
    job = jobs_of(request).ensure(name, work, basis=basis)
    if job.ended.wait(PATIENCE_SECONDS) and job.error:
        if not (job.is_cancelled or request.is_poll):
            jobs_of(request).discard(name)
        raise job.error
    return job


def working(request: PageRequest, tx: WorkspaceTransaction, job: Job[Any], title: str, section: str = "") -> Response:
    response = request.render("working.html", tx, job=job, title=title, section=section)
    if notice := request.cookies.read(request.http, "notice"):  # it is meant for the page that follows
        request.cookies.write(request.http, response, "notice", notice)
    return response
