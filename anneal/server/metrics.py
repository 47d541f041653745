"""Prometheus metrics. Counters are this server's own; gauges are read from the database, so all servers agree."""

import time
from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, disable_created_metrics, generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from anneal.services import status
from anneal.services.workspace import Workspace

CONTENT_TYPE = "text/plain; version=0.0.4"

disable_created_metrics()  # type: ignore[no-untyped-call]  # or each counter would bring a `_created` series


class Counters:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        counter = partial(Counter, namespace="anneal", registry=self.registry)
        self.requests = counter("requests_total", "Requests answered.", ["route", "status"])
        self.seconds = counter("request_seconds_total", "Time spent answering.", ["route"])
        self.events = counter("events_total", "Events received.", ["result"])
        self.monitor_passes = counter("monitor_passes_total", "Turns of the monitor.", ["result"])


class RequestCounter:
    """Middleware that counts and times requests."""

    def __init__(self, app: ASGIApp, counters: Counters) -> None:
        self._app, self._counters = app, counters

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, code = time.monotonic(), 500

        async def send_noting_status(message: Message) -> None:
            nonlocal code
            code = message.get("status", code)
            await send(message)

        try:
            return await self._app(scope, receive, send_noting_status)
        finally:  # by the name of the route's function, since callers can make up any number of paths
            route = getattr(scope.get("endpoint"), "__name__", "other")
            self._counters.requests.labels(route, code).inc()
            self._counters.seconds.labels(route).inc(time.monotonic() - began)


def exposition(workspace: Workspace, counters: Counters) -> bytes:
    gauges = CollectorRegistry()
    gauge = partial(Gauge, namespace="anneal", registry=gauges)
    revisions = gauge("bundle_revision", "The revision being served.", ["process"])
    patches = gauge("patches", "Patch versions.", ["process", "status"])
    interceptors = gauge("interceptors", "Interceptors heard from lately.", ["process", "bundle"])
    dropped = gauge("interceptor_dropped_events", "Events that those could not record.", ["process"])
    with workspace.reading() as tx:
        for process, revision, tally, live in status.readings(tx):
            revisions.labels(process).set(revision)
            for patch_status, count in tally.items():
                patches.labels(process, patch_status).set(count)
            for row in live:
                interceptors.labels(process, "current" if row["revision"] == revision else "stale").inc()
                dropped.labels(process).inc(row["dropped"])
    return generate_latest(counters.registry) + generate_latest(gauges)
