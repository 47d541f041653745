"""Sudden rates of stops, unknown conditions and errors. These need no outcomes, and cover active patches too."""

import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from anneal.govern.rollout import EventRate, Tripwire
from anneal.model.effects import EffectKind
from anneal.model.versions import ENFORCED, EmergencyBlock, Version
from anneal.services.emergencies import last_switch
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import patches, rollouts

BASELINE = 20_000  # runs before the window: long enough that a jump stands out for many passes, and quick to read
SKEW_SECONDS = 300  # runs dated further ahead come from a wrong clock, and would sit in the window for good
_WORDS = {"stopped": "stopped a step", "unknown": "had an unknown condition", "errors": "failed to judge a step"}


class TripwireAlert(NamedTuple):
    version: Version | None
    """None for errors, which are the interceptor's and no one patch's."""
    wire: str
    recent: EventRate
    before: EventRate
    time: float
    """When the latest run started."""

    def __str__(self) -> str:
        subject = self.version.key if self.version else "The interceptor"
        past = f", up from {self.before.share:.1%}" if self.before.runs else ""
        return f"{subject} {_WORDS[self.wire]} in {self.recent.share:.0%} of the last {self.recent.runs:,} runs{past}."


def tripped(tx: WorkspaceTransaction) -> Iterator[TripwireAlert]:
    wires = tx.settings.tripwire
    traffic = rollouts.traffic(tx, wires.window + BASELINE, time.time() + SKEW_SECONDS)
    if not traffic.starts:
        return
    recent, before = _rates(wires, traffic.starts, traffic.errors, since=0)
    if wires.has_jumped(recent, before) or wires.is_over_ceiling(recent):
        yield TripwireAlert(None, "errors", recent, before, traffic.starts[-1])
    switch = last_switch(tx)
    for version in patches.having(tx, ENFORCED):
        if isinstance(version, EmergencyBlock):
            continue
        # A new share, or the end of a pause, changes the rates by design.
        since = datetime.fromisoformat(max(version.changed_at, switch["at"] if switch else "")).timestamp()
        for wire, hits in (("stopped", traffic.stopped), ("unknown", traffic.unknown)):
            recent, before = _rates(wires, traffic.starts, hits.get(version.key, ()), since)
            if _is_sudden(wires, version, wire, recent, before):
                yield TripwireAlert(version, wire, recent, before, traffic.starts[-1])


def _is_sudden(wires: Tripwire, version: Version, wire: str, recent: EventRate, before: EventRate) -> bool:
    exposure = version.percent / 100
    may_be_routine = wire == "stopped" and version.patch.rule.effect not in (EffectKind.BLOCK, EffectKind.ESCALATE)
    if before.runs < wires.window and not may_be_routine and wires.is_over_ceiling(recent, exposure):
        return True
    return before.runs > 0 and wires.has_jumped(recent, before, exposure)


def _rates(
    wires: Tripwire, starts: Sequence[float], hits: Sequence[float], since: float
) -> tuple[EventRate, EventRate]:
    """In the window, and from `since` up to the window."""
    edge = max(since, starts[-min(wires.window, len(starts))])
    recent, total = (
        EventRate(*(len(times) - bisect_left(times, at) for times in (hits, starts))) for at in (edge, since)
    )
    return recent, EventRate(total.hits - recent.hits, total.runs - recent.runs)
