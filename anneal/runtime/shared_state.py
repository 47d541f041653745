"""What the runs of one interceptor share: the latest rulebook, and the spool for their records."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from anneal.conditions.values import holds_unknown
from anneal.model.decision import Decision
from anneal.runtime.approvals import Answer, Inbox
from anneal.runtime.recording.run_log import RunLog
from anneal.runtime.rulebook import Rulebook
from anneal.runtime.snapshot import as_json, snapshot

if TYPE_CHECKING:
    from anneal.runtime.recording.spool import Spool

OnError = Literal["allow", "block"]
Trace = Callable[[RunLog, str, str | None, Decision], None]


@dataclass(eq=False)
class SharedState:
    book: Rulebook
    """Replaced whole, by one assignment, so that no run ever sees half a bundle."""
    spool: "Spool | None" = None
    on_error: OnError = "block"
    trace: Trace | None = None
    inbox: Inbox | None = None

    def record(self, run_log: RunLog) -> None:
        if self.spool and run_log.length > run_log.recorded:
            run_log.recorded = run_log.length
            self.spool.put(run_log.event)

    def escalated(self, run_log: RunLog, decision: Decision) -> None:
        """Spool the run so far and the escalation at once, since the run may now wait for a person for hours."""
        self.record(run_log)
        about: dict[str, Any] = {"reason": decision.reason, "patches": list(decision.by)}
        if decision.approval and decision.args is not None and not holds_unknown(decision.args):
            about |= {"approval": decision.approval, "tool": decision.tool, "args": decision.args}
            about["versions"] = run_log.keys_of(decision.by)
        self._tell("escalation", run_log, snapshot(about))

    def answered(self, run_log: RunLog, approval: str, answer: Answer, *, is_used: bool = False) -> None:
        """Tell the workspace of the host's own answer, or that an approval has let its call through."""
        self._tell("answer", run_log, {"approval": approval, **answer._asdict(), "used": is_used})

    def freed(self, run_log: RunLog, approval: str) -> None:
        """Tell the workspace that the call has gone ahead with no need of an answer."""
        self._tell("freed", run_log, {"approval": approval})

    def _tell(self, type: str, run_log: RunLog, about: dict[str, Any]) -> None:
        if self.spool:
            uid = f"{run_log.uid}-{run_log.length}" + (f"-{about['approval']}" if type == "answer" else "")
            event = {"type": type, "uid": uid, "run": run_log.uid, "id": run_log.id, "time": time.time(), **about}
            self.spool.put(partial(_masked, event, run_log, self.spool))


def _masked(event: dict[str, Any], run_log: RunLog, spool: "Spool") -> dict[str, Any]:
    """An argument or a reason may repeat what only the rest of the run shows to be a secret."""
    if not (masker := spool.masker) or not (event.get("args") or event.get("reason")):
        return event
    run = run_log.event()
    return masker.masked(event, beside=run) if masker.may_concern(as_json(run)) else event
