"""The routes for operators: health, metrics, emergencies and tokens."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from anneal.model.findings import Finding
from anneal.model.formats import Condition, Name
from anneal.server import metrics
from anneal.server.api.bodies import Body, Reason
from anneal.server.api.callers import AsAdmin, AsAgent, AsContributor, AsReviewer
from anneal.services import access, emergencies
from anneal.services.older_interceptors import current_warnings
from anneal.services.status import process_status
from anneal.services.workspace import WorkspaceTransaction

routes = APIRouter(tags=["operations"])
Data = dict[str, Any]


class Pause(Body):
    reason: Reason = None


class Block(Body):
    tool: Name
    reason: str
    seconds: float
    when: Condition | None = None


class NewToken(Body):
    name: str
    role: str


@routes.get("/health")
def health(request: Request) -> Data:
    """200 if the database answers, and 503 if not. It needs no token."""
    with request.app.state.workspace.reading():
        return {"ok": True}


@routes.get("/metrics", response_class=PlainTextResponse)
def prometheus(request: Request, caller: AsAgent) -> Response:
    """Metrics of all processes, in Prometheus's text format."""
    return Response(metrics.exposition(caller.workspace, request.app.state.counters), media_type=metrics.CONTENT_TYPE)


@routes.get("/status")
def status(caller: AsContributor) -> Data:
    """What is in force, who enforces it, and what has gone wrong lately."""
    with caller.reading() as tx:
        return process_status(tx)


@routes.post("/pause")
def pause(caller: AsReviewer, given: Pause | None = None) -> Data:
    """Turn off all but the essential patches and emergency blocks."""
    with caller.writing() as tx:
        return {"paused": True, "changed": emergencies.pause(tx, given.reason if given else None)} | _findings(tx)


@routes.post("/resume")
def resume(caller: AsReviewer) -> Data:
    """End a pause."""
    with caller.writing() as tx:
        return {"paused": False, "changed": emergencies.resume(tx)} | _findings(tx)


@routes.post("/block")
def block(caller: AsReviewer, given: Block) -> Data:
    """Refuse a tool for a while, in runs in progress too, with no review."""
    with caller.writing() as tx:
        version = emergencies.block(tx, given.tool, given.reason, given.seconds, given.when)
    with caller.reading() as tx:
        return version.to_data() | {"expires": version.expires} | _findings(tx, *emergencies.doubts(tx, version))


def _findings(tx: WorkspaceTransaction, *more: Finding) -> Data:
    return {"findings": [finding.to_data() for finding in (*more, *current_warnings(tx))]}


@routes.get("/tokens")
def list_tokens(caller: AsAdmin) -> Data:
    with caller.reading() as tx:
        return access.token_list(tx).to_data()


@routes.post("/tokens")
def create_token(caller: AsAdmin, given: NewToken) -> Data:
    """The answer is the only place where the token can be read."""
    with caller.writing() as tx:
        return given.to_data() | {"token": access.create_token(tx, given.name, given.role)}


@routes.delete("/tokens/{name:path}")
def revoke_token(caller: AsAdmin, name: str) -> Data:
    """Revoke the token with this id, or all tokens with this name."""
    with caller.writing() as tx:
        return {"revoked": [token._asdict() for token in access.revoke(tx, name)]}
