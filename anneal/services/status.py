"""The state of a process: what is in force, who enforces it, and what has gone wrong lately."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from anneal.model.versions import PatchStatus
from anneal.services.alerts import message
from anneal.services.emergencies import present_pause
from anneal.services.older_interceptors import current_warnings, needed_format, waiting_warnings
from anneal.services.reach import Reaches
from anneal.services.rollouts import in_progress
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import approvals, fleet, patches, processes, release_log
from anneal.store.release_log import StatusChange

HEARD_WITHIN_SECONDS = 90  # three heartbeats
LATEST_ROLLBACKS = 20


class ProcessOverview(NamedTuple):
    process: str
    processes: list[str]
    """The names of all processes of the workspace."""
    paused: bool
    tally: dict[PatchStatus, int]
    reaches: Reaches
    waiting_calls: int


class ProcessReadings(NamedTuple):
    process: str
    revision: int
    tally: dict[PatchStatus, int]
    interceptors: list[dict[str, Any]]
    """Those that are open, and have reported lately."""


def overview(tx: WorkspaceTransaction) -> ProcessOverview:
    names, paused = processes.names(tx.db), processes.is_paused(tx)
    return ProcessOverview(tx.process, names, paused, patches.tally(tx), Reaches(tx), approvals.waiting_count(tx))


def readings(tx: WorkspaceTransaction) -> Iterator[ProcessReadings]:
    """The figures of every process, for the server's metrics."""
    for name in processes.names(tx.db):
        own, since = replace(tx, process=name), time.time() - HEARD_WITHIN_SECONDS
        live = [row for row in fleet.statuses(own) if not row["closed"] and row["time"] > since]
        yield ProcessReadings(name, processes.revision(own), patches.tally(own), live)


def latest_alerts(tx: WorkspaceTransaction) -> list[dict[str, Any]]:
    return [alert | {"text": message(alert)} for alert in fleet.latest_alerts(tx)]


def rollbacks(tx: WorkspaceTransaction, limit: int = LATEST_ROLLBACKS, skip: int = 0) -> list[StatusChange]:
    """Newest first, each with its author and reason."""
    return release_log.rollbacks(tx, limit, skip)


def last_change(tx: WorkspaceTransaction, key: str) -> StatusChange | None:
    return release_log.last_change(tx, key)


def process_status(tx: WorkspaceTransaction) -> dict[str, Any]:
    now, revision, paused = time.time(), processes.revision(tx), processes.is_paused(tx)
    pause = present_pause(tx)
    return {
        "process": tx.process,
        "paused": paused,
        "pause": pause and {"by": pause.by, "at": pause.at, "reason": pause.reason, "off": [v.key for v in pause.off]},
        "revision": revision,
        "format": (format := needed_format(tx)),
        "findings": [finding.to_data() for finding in (*current_warnings(tx), *waiting_warnings(tx))],
        "patches": patches.tally(tx),
        "blocks": [
            {"patch": v.key, "tool": v.patch.scope.tool, "when": v.patch.when, "reason": v.patch.do.block}
            | {"by": v.author, "seconds_left": v.expires - now}
            for v in patches.emergency_blocks(tx)
            if not v.has_expired
        ],
        "rollouts": [rollout.to_data() for rollout in in_progress(tx)],
        "interceptors": [
            row
            | {"seconds_since_contact": max(0, now - row["time"]), "behind": row["revision"] < revision}
            | {"too_old": row["format"] < format}
            for row in fleet.statuses(tx)
        ],
        "waiting_calls": approvals.waiting_count(tx),
        "webhook": tx.settings.webhook is not None,
        "rollbacks": [rollback.to_data() for rollback in rollbacks(tx)],
        "alerts": latest_alerts(tx),
    }
