"""What the runs of one interceptor share: the latest rulebook, and the spool for their records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from anneal.model.decision import Decision
from anneal.runtime.recording.run_log import RunLog
from anneal.runtime.rulebook import Rulebook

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

    def record(self, run_log: RunLog) -> None:
        if self.spool and run_log.length > run_log.recorded:
            run_log.recorded = run_log.length
            self.spool.put(run_log.event)

    def escalated(self, run_log: RunLog, reason: str | None, by: Sequence[str]) -> None:
        """Spool the run so far and the escalation at once, since the run may now wait for a person for hours."""
        if self.spool:
            self.record(run_log)
            event = {"type": "escalation", "uid": f"{run_log.uid}-{run_log.length}", "id": run_log.id}
            self.spool.put(lambda: event | {"reason": reason, "patches": list(by)})
