"""The inbox: the calls that wait for an answer, and the runs that were handed over with no call to approve."""

from fastapi import Response

from anneal.errors import InputError
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import approvals, handovers
from anneal.services.events import collect

routes = PageRouter()
SHOWN = 20
ANSWERS_SHOWN = 10


@routes.page("/waiting")
def waiting_page(request: PageRequest) -> Response:
    """With an `id` it shows that call alone, whatever has become of it, so that a refused answer can be read there."""
    page, id, process = request.number("page", 1) or 1, request.query("id"), request.query("process") or None
    if id:
        approvals.await_arrival(request.workspace, process, id, any_status=True)
    else:
        collect(request.workspace, process)
    window = {"limit": SHOWN + 1, "skip": (page - 1) * SHOWN}
    with request.reading() as tx:
        items = [approvals.find(tx, id)] if id else approvals.listing(tx, waiting=True, **window)
        runs = [] if id else handovers.not_in_inbox(tx, **window)
        return request.render(
            "waiting.html",
            tx,
            calls=[(item, item.conversation(tx)) for item in items[:SHOWN]],
            runs=runs[:SHOWN],
            settled=[] if id or page > 1 else approvals.listing(tx, waiting=False, limit=ANSWERS_SHOWN),
            page=page,
            more=max(len(items), len(runs)) > SHOWN,
        )


@routes.action("/waiting/answer", role="reviewer", back=waiting_page)
def answer_call(request: PageRequest) -> Response:
    word, number = request.field("answer"), request.field("seal") or ""
    if word not in ("approve", "deny") or not (number.isdecimal() and len(number) < 20):
        raise InputError("approve or deny the call")
    assert request.identity
    call = approvals.give_answer(
        request.workspace,
        request.query("process") or None,
        request.query("id"),
        approved=word == "approve",
        actor=request.identity.name,
        reason=request.field("reason"),
        number=int(number),
    ).call
    then = "goes through once" if call.approved else "is refused"
    return request.redirect(
        request.url("waiting"), f"{call.status.capitalize()}: {call.tool} {then} when the run goes on."
    )
