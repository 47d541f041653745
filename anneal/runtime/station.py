"""What the runs of one interceptor share: the latest rulebook, and the way out for their records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from anneal.model.decide import Decision
from anneal.runtime.rulebook import Rulebook
from anneal.runtime.spool import Spool
from anneal.runtime.trail import Trail

OnError = Literal["allow", "block"]
Trace = Callable[[Trail, str, str | None, Decision], None]


@dataclass(eq=False)
class Station:
    book: Rulebook
    """Replaced whole, by one assignment, so that no run ever sees half a bundle."""
    spool: Spool | None = None
    on_error: OnError = "block"
    trace: Trace | None = None

    def record(self, trail: Trail) -> None:
        if self.spool and trail.length > trail.recorded:
            trail.recorded = trail.length
            self.spool.put(trail.event)

    def escalated(self, trail: Trail, reason: str | None, by: Sequence[str]) -> None:
        """This goes out at once, since the run may now wait for a person for hours."""
        if self.spool:
            event = {"type": "escalation", "uid": f"{trail.uid}-{trail.length}", "id": trail.id}
            self.spool.put(lambda: event | {"reason": reason, "patches": list(by)})
