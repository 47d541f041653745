"""Forms whose work may take long. It runs as a job, and unless it ends at once the person watches its progress."""

import secrets
from collections.abc import Callable
from typing import NamedTuple

from fastapi import Response

from anneal.model.progress import Progress
from anneal.server.pages.jobs import in_background, jobs_of, working
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services.unlocked import JobTransactions, Transactions

routes = PageRouter()
TITLES = {
    "learn": "Learning",
    "mark": "Weighing your mark",
    "adjust": "Checking the new values",
    "answer": "Weighing your answer",
}


class Destination(NamedTuple):
    url: str
    notice: str


def carry_out(request: PageRequest, kind: str, back: str, act: Callable[[Transactions], Destination]) -> Response:
    """`back` is the page to go to if the job's end cannot be told, as on another server."""
    assert request.identity
    with request.reading() as tx:
        process, actor, token = tx.process, request.identity.name, secrets.token_hex(8)

    def work(progress: Progress) -> Destination:
        return act(JobTransactions(request.workspace, process, actor, progress))

    if done := in_background(request, ("action", token), work).result:
        return request.redirect(*done)
    return request.redirect(request.url("work", token, kind=kind, back=back))


@routes.page("/work/{key}")
def work_page(request: PageRequest) -> Response:
    back = request.query("back")
    back = back if back.startswith("/") and back[1:2] not in ("/", "\\") and back.isprintable() else request.url()
    if not (job := jobs_of(request).get(("action", request.key))):
        notice = "This server cannot tell how that work went. If its result is not here yet, reload in a moment."
        return request.redirect(back, notice)
    if job.is_running:
        with request.reading() as tx:
            return working(request, tx, job, TITLES.get(request.query("kind"), "Working"))
    if job.result:
        return request.redirect(*job.result)
    return request.render("work_failed.html", status=409, failure=job.error, back=back)
