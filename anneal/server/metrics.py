"""Prometheus metrics. Counters are this server's own; gauges are read from the database, so all servers agree."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from anneal.services.workspace import Workspace
from anneal.store import fleet, patches, processes

CONTENT_TYPE = "text/plain; version=0.0.4"
HEARD_WITHIN_SECONDS = 90  # three heartbeats
Samples = Mapping[tuple[str, ...], float]


@dataclass
class Counters:
    requests: Counter[tuple[str, ...]] = field(default_factory=Counter)
    seconds: dict[tuple[str, ...], float] = field(default_factory=dict)
    events: Counter[tuple[str, ...]] = field(default_factory=Counter)
    monitor_passes: Counter[tuple[str, ...]] = field(default_factory=Counter)


class Counting:
    def __init__(self, app: ASGIApp, counters: Counters) -> None:
        self._app, self._counters = app, counters

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.monotonic(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, noting)
        finally:  # by the name of the route's function, since callers can make up any number of paths
            route, seconds = getattr(scope.get("endpoint"), "__name__", "other"), self._counters.seconds
            self._counters.requests[route, str(status)] += 1
            seconds[route,] = seconds.get((route,), 0) + time.monotonic() - began


def _family(name: str, help: str, labels: str, samples: Samples) -> Iterator[str]:
    yield f"# HELP anneal_{name} {help}"
    yield f"# TYPE anneal_{name} {'counter' if name.endswith('_total') else 'gauge'}"
    for values, number in sorted(dict(samples).items()):
        escaped = (value.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n") for value in values)
        pairs = ",".join(f'{label}="{value}"' for label, value in zip(labels.split(), escaped, strict=True))
        yield f"anneal_{name}{{{pairs}}} {number}"


def exposition(workspace: Workspace, counters: Counters) -> str:
    revisions, statuses, interceptors, dropped = (Counter[tuple[str, ...]]() for _ in range(4))
    with workspace.reading() as default:
        for name in processes.names(default.db):
            tx = replace(default, process=name)
            revisions[name,] = revision = processes.revision(tx)
            statuses.update({(name, status): count for status, count in patches.tally(tx).items()})
            for row in fleet.statuses(tx):
                if not row["closed"] and time.time() - row["time"] < HEARD_WITHIN_SECONDS:
                    interceptors[name, "current" if row["revision"] == revision else "stale"] += 1
                    dropped[name,] += row["dropped"]
    families: list[tuple[str, str, str, Samples]] = [
        ("requests_total", "Requests answered.", "route status", counters.requests),
        ("request_seconds_total", "Time spent answering.", "route", counters.seconds),
        ("events_total", "Events received.", "result", counters.events),
        ("monitor_passes_total", "Turns of the monitor.", "result", counters.monitor_passes),
        ("bundle_revision", "The revision being served.", "process", revisions),
        ("patches", "Patch versions.", "process status", statuses),
        ("interceptors", "Interceptors heard from lately.", "process bundle", interceptors),
        ("interceptor_dropped_events", "Events that those could not record.", "process", dropped),
    ]
    return "".join(f"{line}\n" for family in families for line in _family(*family))
