"""What a person on call can do at once: pause the patches, or block a tool for a while."""

import re
import time
from typing import Any

from anneal.govern.checks import names
from anneal.model.errors import InputError
from anneal.model.patch import Patch
from anneal.store import audit, fleet, graphs, patches, processes
from anneal.store.patches import RELEASED, Provenance, Version
from anneal.workspace.assessing import errors
from anneal.workspace.desk import Desk
from anneal.workspace.reviewing import FindingsError
from anneal.workspace.trials import in_words

LONGEST_BLOCK = 7 * 86400  # it has had no review, and a week is time enough to get one
_SWITCH = "(process)"  # the subject of pauses in the audit log; no patch can have this name


def pause(desk: Desk, reason: str | None = None) -> bool:
    """Turn off all but the essential patches and emergency blocks. Says whether that was a change."""
    return _switch(desk, "pause", reason)


def resume(desk: Desk) -> bool:
    return _switch(desk, "resume", None)


def _switch(desk: Desk, action: str, reason: str | None) -> bool:
    if processes.is_paused(desk) == (action == "pause"):
        return False
    processes.set_paused(desk, action == "pause")
    audit.record(desk, action, _SWITCH, reason=reason)
    text = f"{desk.actor} {action}d the patches" + (f": {reason}" if reason else ".")
    fleet.raise_alert(desk, f"{action} {processes.revision(desk)}", action, {"text": text})
    return True


def last_switch(desk: Desk) -> dict[str, Any] | None:
    """The audit entry of the latest pause or resumption."""
    return next(reversed(audit.entries(desk, [_SWITCH])), None)


def block(desk: Desk, tool: str, reason: str, seconds: float, when: str | None = None) -> Version:
    """Refuse a tool in every run, with no review. Only names and types are checked: a typo would block nothing."""
    if not 0 < seconds <= LONGEST_BLOCK:
        hint = "for longer, propose a patch"
        raise InputError(
            f"an emergency block lasts more than 0 seconds, and {in_words(LONGEST_BLOCK)} at most", hint=hint
        )
    if not reason.strip():
        raise InputError("an emergency block needs a reason", hint="the model is told it, and the audit log keeps it")
    patch = Patch.of({"id": _new_id(desk, tool), "scope": {"tool": tool}, "when": when, "do": {"block": reason}})
    if faults := errors(names.of_patch(patch, graphs.current(desk))):
        raise FindingsError("the block does not fit the graph", faults, hint="nothing was blocked")
    version = patches.add(desk, patch, Provenance(note="emergency block"))
    version = patches.move(desk, version, "approved", reason="emergency block, without review")
    expires = time.time() + seconds
    patches.move(desk, version, "active", 100, reason=reason, expires=expires)
    patches.set_expiry(desk, version, expires)
    text = f"{desk.actor} blocked {tool}{f' where {when}' if when else ''} for {in_words(seconds)}: {reason}"
    fleet.raise_alert(desk, f"block {version.key}", "block", {"text": text, "patches": [version.key]})
    return patches.find(desk, version.key)


def _new_id(desk: Desk, tool: str) -> str:
    """Each block is a patch of its own: a new version would lift the block before it."""
    stem, number = f"emergency-{re.sub(r'[^A-Za-z0-9_]+', '-', tool)[:100]}", 1
    while patches.versions_of(desk, f"{stem}-{number}"):
        number += 1
    return f"{stem}-{number}"


def expired(desk: Desk) -> list[Version]:
    """Interceptors have dropped these by their own clocks already."""
    return [version for version in patches.having(desk, RELEASED) if version.expires and version.expires <= time.time()]


def was_paused(desk: Desk, time: str) -> bool:
    return [entry["action"] for entry in audit.entries(desk, [_SWITCH]) if entry["at"] <= time][-1:] == ["pause"]
