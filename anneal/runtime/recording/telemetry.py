"""Decisions as OpenTelemetry spans, under whatever span is current. Arguments and texts stay out of them."""

from typing import Any

from anneal.model.decision import Decision
from anneal.runtime.recording.run_log import RunLog
from anneal.runtime.shared_state import Trace


def spans_on(tracer: Any) -> Trace:
    def trace(run_log: RunLog, moment: str, tool: str | None, decision: Decision) -> None:
        attributes: dict[str, Any] = {
            "anneal.run": run_log.id,
            "anneal.process": run_log.book.bundle.process,
            "anneal.revision": run_log.book.bundle.revision,
            "anneal.decision": decision.kind,
            "anneal.patches": decision.patches,
            "anneal.unknown": decision.unknown,
        }
        tracer.start_span(
            f"anneal.before_{moment}", attributes=attributes | ({"gen_ai.tool.name": tool} if tool else {})
        ).end()

    return trace
