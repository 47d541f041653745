"""Putting the hooks into Claude Code's settings and taking them out, with all else there left as it is."""

import json
import shlex
import sys
from pathlib import Path
from typing import Any

from anneal.errors import InputError
from anneal.features.coding.folders import HOOK_MARK, text_in
from anneal.runtime.files import read_text, replacing

TIMEOUTS = {"UserPromptSubmit": 10, "PreToolUse": 10, "PostToolUse": 30, "PostToolUseFailure": 30, "Stop": 600}
TIMEOUTS |= {"SubagentStop": 600, "SessionEnd": 10}


def with_hooks(path: Path, workspace: Path, process: str | None) -> dict[str, Any]:
    # Without -P, a project's own `json.py` would be imported in place of the standard one.
    words = [sys.executable, "-P", *HOOK_MARK.split(), "--workspace", str(workspace.absolute())]
    command = shlex.join([*words, "--process", process] if process else words)
    settings = without_hooks(path)
    for event, timeout in TIMEOUTS.items():
        group = {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}
        settings.setdefault("hooks", {}).setdefault(event, []).append(
            {"matcher": "*", **group} if "Tool" in event else group
        )
    return settings


def without_hooks(path: Path) -> dict[str, Any]:
    text = read_text(path) if path.exists() else ""
    try:
        settings: dict[str, Any] = json.loads(text.strip() or "{}")
        hooks = settings.get("hooks", {})
        for event in hooks.keys() & TIMEOUTS.keys():
            if not isinstance(hooks[event], list):
                raise TypeError
            hooks[event] = [kept for group in hooks[event] if (kept := _without_ours(group))]
            if not hooks[event]:
                del hooks[event]
    except (ValueError, TypeError, AttributeError):
        raise InputError("these are not Claude Code's settings", place=str(path), hint="put its JSON right") from None
    return {key: value for key, value in settings.items() if key != "hooks" or value}


def lacks_events(path: Path) -> bool:
    """Whether the file has the hooks, but not for all the events that they answer."""
    try:
        hooks = json.loads(text_in(path))["hooks"]
        return 0 < sum(HOOK_MARK in json.dumps(hooks.get(event)) for event in TIMEOUTS) < len(TIMEOUTS)
    except (ValueError, LookupError, TypeError, AttributeError):
        return False


def _without_ours(group: dict[str, Any]) -> dict[str, Any] | None:
    hooks = group.get("hooks", [])
    theirs = [hook for hook in hooks if HOOK_MARK not in hook.get("command", "")]
    return group if theirs == hooks else group | {"hooks": theirs} if theirs else None


def save(path: Path, settings: dict[str, Any]) -> None:
    """Write the file, following a link and keeping its mode, since settings may hold keys."""
    path.parent.mkdir(exist_ok=True)
    with replacing(path.resolve(), path.stat().st_mode & 0o777 if path.exists() else 0o666) as file:
        file.write(f"{json.dumps(settings, indent=2, ensure_ascii=False)}\n".encode(errors="backslashreplace"))
