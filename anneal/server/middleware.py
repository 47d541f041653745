"""The middleware for both the API and the pages: limits on size and rate, and the security headers."""

import time
from collections import OrderedDict

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from anneal.server.failures import failure, is_api
from anneal.server.headers import HEADERS
from anneal.services.settings import ServerLimits

BURST_SECONDS = 2
MAX_CLIENTS = 10_000


class RateLimiter:
    """A token bucket for each client. It is used only on the event loop, so it needs no lock."""

    def __init__(self, per_second: float) -> None:
        self._rate, self._burst = per_second, max(1, per_second * BURST_SECONDS)
        self._buckets: OrderedDict[object, tuple[float, float]] = OrderedDict()

    def admits(self, client: object, now: float) -> bool:
        left, then = self._buckets.pop(client, (self._burst, now))
        left = min(self._burst, left + (now - then) * self._rate)
        self._buckets[client] = (left - 1 if left >= 1 else left), now
        if len(self._buckets) > MAX_CLIENTS:
            self._buckets.popitem(last=False)
        return left >= 1


class RequestLimits:
    def __init__(self, app: ASGIApp, limits: ServerLimits) -> None:
        self._app, self._limiter = app, RateLimiter(limits.requests_per_second)
        self._max_bytes = limits.max_body_mb * 2**20
        self._too_large = f"a request may have {limits.max_body_mb} MB"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received = 0

        async def receive_within_limit() -> Message:  # a chunked body declares no length
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > self._max_bytes:
                raise HTTPException(413, self._too_large)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        return await (self._refusal(scope) or self._app)(scope, receive_within_limit, send_with_headers)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        # The pages have a rate limit of their own, so that a fleet behind the same proxy cannot lock a reviewer out.
        address = scope["client"][0] if scope.get("client") else None
        if not self._limiter.admits((address, is_api(scope)), time.monotonic()):
            return failure(scope, 429, "too many requests", hint="try again in a second", headers={"retry-after": "1"})
        declared = Headers(scope=scope).get("content-length", "")
        if declared.isdecimal() and int(declared) > self._max_bytes:
            return failure(scope, 413, self._too_large, hint="send it in parts")
        return None
