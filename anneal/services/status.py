"""One look at a process: what is in force, who enforces it, and what has gone wrong lately."""

import time
from typing import Any

from anneal.model.versions import IN_ROLLOUT
from anneal.services.alerts import message
from anneal.services.emergencies import last_switch
from anneal.services.rollouts import trial_of
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import fleet, patches, processes


def status(tx: WorkspaceTransaction) -> dict[str, Any]:
    now, revision, paused = time.time(), processes.revision(tx), processes.is_paused(tx)
    switch = last_switch(tx) if paused else None
    return {
        "process": tx.process,
        "paused": paused,
        "pause": switch and {"by": switch["actor"], "at": switch["at"], "reason": switch["detail"].get("reason")},
        "revision": revision,
        "patches": patches.tally(tx),
        "blocks": [
            {"patch": v.key, "tool": v.patch.scope.tool, "when": v.patch.when, "reason": v.patch.do.block}
            | {"by": v.author, "seconds_left": v.expires - now}
            for v in patches.emergency_blocks(tx)
            if not v.has_expired
        ],
        "rollouts": [trial_of(tx, version).to_data() for version in patches.having(tx, IN_ROLLOUT)],
        "interceptors": [
            row | {"seconds_since_contact": max(0, now - row["time"]), "behind": row["revision"] < revision}
            for row in fleet.statuses(tx)
        ],
        "webhook": tx.settings.webhook is not None,
        "alerts": [alert | {"text": message(alert)} for alert in fleet.latest_alerts(tx)],
    }
