"""The routes that agents use."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from anneal.runtime.bundles import signatures
from anneal.server.api.callers import AsAgent, Bearer
from anneal.server.api.decisions import StepRequest, StepResponse, apply_steps
from anneal.server.failures import Json
from anneal.services.approvals import StoreInbox
from anneal.services.event_batches import Receipt

routes = APIRouter(tags=["fleet"])
Nonce = Annotated[str, Query(pattern=r"^[0-9A-Za-z_-]{0,64}$", description="Any random text. The signature covers it.")]
_LINES = {"requestBody": {"required": True, "content": {"application/jsonl": {"schema": {"type": "string"}}}}}


async def _signer(request: Request, caller: AsAgent, bearer: Bearer) -> signatures.Signer:
    """The one whose key the caller's token ends with."""
    assert bearer
    signer: signatures.Signer = await request.app.state.signers.get(bearer.credentials.partition(".")[2])
    return signer


Signing = Annotated[signatures.Signer, Depends(_signer)]


@routes.get("/bundle", responses={304: {"description": "The bundle still has the ETag that was given."}})
async def bundle(
    request: Request, caller: AsAgent, signer: Signing, nonce: Nonce = "", if_none_match: Annotated[str, Header()] = ""
) -> Response:
    """The released patches, with an `ETag` and an `Anneal-Signature`."""
    bundles = request.app.state.bundles
    served = await bundles.get(caller.process)
    if served.etag not in if_none_match:  # the caller may have had a newer one from another server
        served = await bundles.refresh(caller.process)
    signature = signer.sign(signatures.statement(caller.process or "", nonce, served.etag))
    headers = {"etag": served.etag, signatures.HEADER: signature}
    if served.etag in if_none_match:
        return Response(status_code=304, headers=headers)
    return Response(served.body, headers=headers, media_type="application/json")


@routes.post("/events", response_model=Receipt, openapi_extra=_LINES)
async def events(request: Request, caller: AsAgent) -> Response:
    """Report runs, outcomes, escalations, answers and statuses, one JSON object a line. A repeat changes nothing."""
    return Json(asdict(await request.app.state.intake.take(caller.process, await request.body())))


@routes.post("/decide", response_model=StepResponse)
async def decide(request: Request, caller: AsAgent, step_request: StepRequest) -> Response:
    """Tell a run what has happened, and ask about what comes next."""
    state = request.app.state
    served = await state.bundles.refresh(caller.process)
    inbox = StoreInbox(caller.workspace, caller.process)
    response, lines = await run_in_threadpool(lambda: apply_steps(served.book, step_request, inbox))
    if lines:
        await state.intake.take(caller.process, lines)
    return Json(asdict(response))
