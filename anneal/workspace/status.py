"""One look at a process: what is in force, who enforces it, and what has gone wrong lately."""

import time
from typing import Any

from anneal.store import fleet, patches, processes
from anneal.workspace.alerting import message
from anneal.workspace.desk import Desk
from anneal.workspace.emergencies import last_switch
from anneal.workspace.trials import trial_of


def status(desk: Desk) -> dict[str, Any]:
    now, revision, paused = time.time(), processes.revision(desk), processes.is_paused(desk)
    switch = last_switch(desk) if paused else None
    return {
        "process": desk.process,
        "paused": paused,
        "pause": switch and {"by": switch["actor"], "at": switch["at"], "reason": switch["detail"].get("reason")},
        "revision": revision,
        "patches": patches.tally(desk),
        "blocks": [
            {"patch": v.key, "tool": v.patch.scope.tool, "when": v.patch.when, "reason": v.patch.do.block}
            | {"by": v.author, "seconds_left": v.expires - now}
            for v in patches.having(desk, ["active"])
            if v.expires and v.expires > now
        ],
        "rollouts": [trial_of(desk, version).to_data() for version in patches.having(desk, ["shadow", "canary"])],
        "interceptors": [
            row | {"seconds_since_contact": max(0, now - row["time"]), "behind": row["revision"] < revision}
            for row in fleet.statuses(desk)
        ],
        "webhook": desk.settings.webhook is not None,
        "alerts": [alert | {"text": message(alert)} for alert in fleet.latest_alerts(desk)],
    }
