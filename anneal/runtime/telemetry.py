"""Decisions as OpenTelemetry spans, under whatever span is current. Arguments and texts stay out of them."""

from typing import Any

from anneal.model.decide import Decision
from anneal.runtime.station import Trace
from anneal.runtime.trail import Trail


def spans_on(tracer: Any) -> Trace:
    def trace(trail: Trail, moment: str, tool: str | None, decision: Decision) -> None:
        attributes: dict[str, Any] = {
            "anneal.run": trail.id,
            "anneal.process": trail.book.bundle.process,
            "anneal.revision": trail.book.bundle.revision,
            "anneal.decision": decision.kind,
            "anneal.patches": decision.patches,
            "anneal.unknown": decision.unknown,
        }
        tracer.start_span(
            f"anneal.before_{moment}", attributes=attributes | ({"gen_ai.tool.name": tool} if tool else {})
        ).end()

    return trace
