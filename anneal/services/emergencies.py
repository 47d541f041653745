"""What a person on call can do at once: pause the patches, or block a tool for a while."""

import json
import re
import time
from typing import Any, NamedTuple

from anneal.errors import InputError, did_you_mean
from anneal.govern.checks import names
from anneal.model.findings import Finding, FindingsError
from anneal.model.patch import Patch
from anneal.model.trajectory import trajectory_of
from anneal.model.versions import RELEASED, EmergencyBlock, PatchStatus, Provenance, Version
from anneal.services.assessments import errors
from anneal.services.bundles import essential
from anneal.services.rollouts import in_words
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import audit, episodes, fleet, graphs, patches, processes
from anneal.store.database import digest

LONGEST_BLOCK = 7 * 86400  # it has had no review, and a week is time enough to get one
LATEST_EPISODES = 200  # in which a tool is looked for, where the graph does not have it
_SWITCH = "(process)"  # the subject of pauses in the audit log; no patch can have this name


class Pause(NamedTuple):
    entry: int
    """Its place in the audit log."""
    by: str
    at: str
    reason: str | None
    exempt: list[Version]
    off: list[Version]

    @property
    def digest(self) -> str:
        """Identifies this pause, and all that its end would put in force."""
        return digest([self.entry, [[version.key, version.percent] for version in self.off]])


def pause(tx: WorkspaceTransaction, reason: str | None = None) -> bool:
    """Turn off all but the essential patches and emergency blocks. Returns whether that was a change."""
    return _switch(tx, "pause", reason)


def resume(tx: WorkspaceTransaction) -> bool:
    return _switch(tx, "resume", None)


def exempt_from_pause(tx: WorkspaceTransaction) -> list[Version]:
    return essential(patches.having(tx, RELEASED))


def present_pause(tx: WorkspaceTransaction) -> Pause | None:
    if not (processes.is_paused(tx) and (switch := last_switch(tx))):
        return None
    released = patches.having(tx, RELEASED)
    kept = {version.key: version for version in essential(released)}
    off = [version for version in released if version.key not in kept]
    return Pause(switch["seq"], switch["actor"], switch["at"], switch["detail"].get("reason"), [*kept.values()], off)


def _switch(tx: WorkspaceTransaction, action: str, reason: str | None) -> bool:
    if processes.is_paused(tx) == (action == "pause"):
        return False
    processes.set_paused(tx, action == "pause")
    audit.record(tx, action, _SWITCH, reason=reason)
    text = f"{tx.actor} {action}d the patches" + (f": {reason}" if reason else ".")
    fleet.raise_alert(tx, f"{action} {processes.revision(tx)}", action, {"text": text})
    return True


def last_switch(tx: WorkspaceTransaction) -> dict[str, Any] | None:
    """The audit entry of the latest pause or resumption."""
    return next(reversed(audit.entries(tx, [_SWITCH])), None)


def block(tx: WorkspaceTransaction, tool: str, reason: str, seconds: float, when: str | None = None) -> EmergencyBlock:
    """Refuse a tool in every run, with no review. Only names and types are checked: a typo would block nothing."""
    if not 0 < seconds <= LONGEST_BLOCK:
        hint = "for longer, propose a patch"
        raise InputError(
            f"an emergency block lasts more than 0 seconds, and {in_words(LONGEST_BLOCK)} at most", hint=hint
        )
    if not reason.strip():
        raise InputError("an emergency block needs a reason", hint="the model is told it, and the audit log keeps it")
    patch = Patch.of({"id": _new_id(tx, tool), "scope": {"tool": tool}, "when": when, "do": {"block": reason}})
    if (graph := graphs.current(tx)) and graph.mined and tool not in graph.tools and tool in _tools_seen(tx):
        graph = None  # it was mined before the agent had this tool
    if faults := errors(names.of_patch(patch, graph)):
        raise FindingsError("the block does not fit the graph", faults, hint="nothing was blocked")
    version = patches.add(tx, patch, Provenance(note="emergency block"))
    version = patches.move(tx, version, PatchStatus.APPROVED, reason="emergency block, without review")
    expires = time.time() + seconds
    version = patches.move(tx, version, PatchStatus.ACTIVE, 100, reason=reason, expires=expires)
    text = f"{tx.actor} blocked {tool}{f' where {when}' if when else ''} for {in_words(seconds)}: {reason}"
    fleet.raise_alert(tx, f"block {version.key}", "block", {"text": text, "patches": [version.key]})
    return patches.make_emergency_block(tx, version, expires)


def doubts(tx: WorkspaceTransaction, block: EmergencyBlock) -> list[Finding]:
    """Signs that a block is mistyped. It stands as it was given, and nobody is asked: a script must not wait."""
    graph, (tool,) = graphs.current(tx), block.patch.rule.tools
    if graph and tool in graph.tools:
        return [
            finding for finding in names.of_patch(block.patch, graph) if graph.mined and finding.check != "stale_reason"
        ]
    known = _tools_seen(tx) | set(graph.tools if graph else ())
    if tool in known or not known:
        return []
    message = f"No tool {tool!r} is in the graph, the patches or the latest episodes, so this may block nothing."
    return [Finding("existence", "warning", (block.id,), message, hint=did_you_mean(tool, known))]


def _tools_seen(tx: WorkspaceTransaction) -> set[str]:
    reviewed = (version for version in patches.having(tx, RELEASED) if not isinstance(version, EmergencyBlock))
    tools = {tool for version in reviewed for tool in version.patch.rule.tools}
    for body in episodes.latest_bodies(tx, "messages", LATEST_EPISODES):
        tools |= {call.tool for call in trajectory_of(json.loads(body), tx.settings.error_pattern).calls}
    return tools


def _new_id(tx: WorkspaceTransaction, tool: str) -> str:
    """An unused id. A new version of an earlier block would lift that block."""
    stem, number = f"emergency-{re.sub(r'[^A-Za-z0-9_]+', '-', tool)[:100]}", 1
    while patches.versions_of(tx, f"{stem}-{number}"):
        number += 1
    return f"{stem}-{number}"


def expired(tx: WorkspaceTransaction) -> list[EmergencyBlock]:
    """The blocks to retire. Interceptors have already dropped them, by their own clocks."""
    return [version for version in patches.emergency_blocks(tx) if version.has_expired]


def was_paused(tx: WorkspaceTransaction, time: str) -> bool:
    return [entry["action"] for entry in audit.entries(tx, [_SWITCH]) if entry["at"] <= time][-1:] == ["pause"]
