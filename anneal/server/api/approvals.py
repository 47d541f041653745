"""The routes for escalated calls: `approvals` for people, who answer, and `answers` for agents, which never do."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response
from pydantic import Field

from anneal.model.events import Time
from anneal.runtime.approvals import APPROVAL_ID
from anneal.runtime.bundles import signatures
from anneal.server.api.bodies import Body
from anneal.server.api.callers import AsAgent, AsContributor, AsReviewer, Caller
from anneal.server.api.fleet import Nonce, Signing
from anneal.server.failures import Json
from anneal.services import approvals
from anneal.services.events import collect

routes = APIRouter(tags=["approvals"])
Approval = Annotated[str, Path(pattern=f"^{APPROVAL_ID}$", description="The `approval` of an escalated call.")]
Data = dict[str, Any]


class CallAnswer(Body):
    reason: str | None = Field(default=None, description="Of a denial, what the model is told.")
    number: int | None = Field(default=None, description="Refused with 409 unless the call still has this number.")


class ApprovalUse(Body):
    time: Time | None = Field(default=None, description="By the clock that the agent's events go by.")


@routes.get("/approvals")
def escalated_calls(
    caller: AsContributor,
    all: bool = False,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    skip: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> list[Data]:
    """The calls that wait for a person, newest first. With `all`, those that no longer wait too."""
    collect(caller.workspace, caller.process)
    with caller.reading() as tx:
        return [item.to_data() for item in approvals.listing(tx, waiting=None if all else True, limit=limit, skip=skip)]


@routes.get("/approvals/{id}")
def escalated_call(caller: AsContributor, id: Approval) -> Data:
    """One call, with its conversation and the rule."""
    approvals.await_arrival(caller.workspace, caller.process, id, any_status=True)
    with caller.reading() as tx:
        return approvals.find(tx, id).in_full(tx)


@routes.post("/approvals/{id}/approve")
def approve_call(caller: AsReviewer, id: Approval, given: CallAnswer | None = None) -> Data:
    """Let the call, with these arguments, past its escalation once."""
    return _answer(caller, id, True, given or CallAnswer())


@routes.post("/approvals/{id}/deny")
def deny_call(caller: AsReviewer, id: Approval, given: CallAnswer | None = None) -> Data:
    """Have the call blocked, with the reason."""
    return _answer(caller, id, False, given or CallAnswer())


def _answer(caller: Caller, id: str, approved: bool, given: CallAnswer) -> Data:
    said = {"actor": caller.identity.name, **given.model_dump()}
    return approvals.give_answer(caller.workspace, caller.process, id, approved=approved, **said).to_data()


@routes.get("/answers/{id}")
def read_answer(caller: AsAgent, signer: Signing, id: Approval, nonce: Nonce = "") -> Response:
    """The `answer` that a reviewer has given and that still holds, or null. It has an `Anneal-Signature`."""
    answer = approvals.StoreInbox(caller.workspace, caller.process).answer(id)
    return _signed(caller, signer, nonce, f"answers/{id}", {"answer": answer and answer._asdict()})


@routes.post("/answers/{id}/use")
def use_answer(
    caller: AsAgent, signer: Signing, id: Approval, nonce: Nonce = "", given: ApprovalUse | None = None
) -> Response:
    """Use up an approval. Of all that try, one gets `used`: true, and gets it again if it repeats its nonce."""
    inbox = approvals.StoreInbox(caller.workspace, caller.process)
    used = inbox.use(id, given.time if given else None, nonce)
    return _signed(caller, signer, nonce, f"answers/{id}/use", {"used": used})


def _signed(caller: Caller, signer: signatures.Signer, nonce: str, route: str, data: Data) -> Response:
    response = Json(data, headers={"cache-control": "no-store"})
    statement = signatures.answer_statement(caller.process or "", nonce, route, bytes(response.body))
    response.headers[signatures.HEADER] = signer.sign(statement)
    return response
