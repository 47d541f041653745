"""Error responses. The API answers with the same JSON that a failed command prints, and the rest with a page."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Scope

from anneal.errors import AnnealError, RefusedError, StoreError
from anneal.model.findings import Finding, FindingsError
from anneal.server.headers import HEADERS
from anneal.server.pages.problems import failure_page

API = "/v1"


class Json(Response):
    """Escapes all but ASCII, since text from an agent may hold half a surrogate pair, which UTF-8 cannot."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return json.dumps(content, separators=(",", ":")).encode()


@dataclass(frozen=True)
class ErrorBody:
    ok: bool
    error: str
    place: str | None
    hint: str | None
    findings: list[dict[str, Any]]


def is_api(scope: Scope) -> bool:
    return bool(scope["path"].startswith(f"{API}/"))


def failure(
    scope: Scope,
    status: int,
    message: str,
    *,
    place: str | None = None,
    hint: str | None = None,
    findings: Sequence[Finding] = (),
    headers: Mapping[str, str] | None = None,
) -> Response:
    accepted = Headers(scope=scope).get("accept", "")
    if not is_api(scope) and ("html" in accepted or "json" not in accepted):
        return failure_page(Request(scope), status, message, headers)
    return Json(asdict(ErrorBody(False, message, place, hint, [f.to_data() for f in findings])), status, headers)


def add_error_handlers(api: FastAPI) -> None:
    @api.exception_handler(AnnealError)
    async def on_anneal_error(request: Request, error: AnnealError) -> Response:
        if isinstance(error, StoreError):  # its place is the database's address, which callers must not see
            return failure(request.scope, 503, error.message, hint=error.hint)
        status = 409 if isinstance(error, RefusedError) else 400
        findings = error.findings if isinstance(error, FindingsError) else ()
        return failure(request.scope, status, error.message, place=error.place, hint=error.hint, findings=findings)

    @api.exception_handler(HTTPException)
    def on_http_error(request: Request, error: HTTPException) -> Response:  # in a thread, as a page reads the log-in
        hint = f"{API}/openapi.json lists the routes" if error.status_code in (404, 405) else None
        return failure(request.scope, error.status_code, error.detail, hint=hint, headers=error.headers)

    @api.exception_handler(RequestValidationError)
    async def on_invalid_request(request: Request, error: RequestValidationError) -> Response:
        fault = max(error.errors(), key=lambda fault: len(fault["loc"]))
        place, cause = ".".join(map(str, fault["loc"])), fault.get("ctx", {}).get("error")
        if isinstance(cause, AnnealError):
            return failure(request.scope, 400, cause.message, place=place, hint=cause.hint)
        message = fault["msg"][0].lower() + fault["msg"][1:]
        return failure(request.scope, 400, message, place=place, hint=f"{API}/openapi.json describes the request")

    @api.exception_handler(ClientDisconnect)
    async def on_disconnect(request: Request, error: ClientDisconnect) -> Response:
        return failure(request.scope, 400, "the request was cut off")  # handled so that it is not logged

    @api.exception_handler(Exception)  # this one answers outside the middleware, which would add the headers
    async def on_unexpected_error(request: Request, error: Exception) -> Response:
        return failure(request.scope, 500, "the server failed", hint="its log says why", headers=HEADERS)
