"""`anneal hook run`, which is called at each step of an agent, and so loads nothing of the full command line."""

import json
import os
import sys
from pathlib import Path

from anneal.errors import AnnealError, InputError
from anneal.features.coding.claude_code import Hook
from anneal.features.coding.folders import WORKSPACE, project_folder


def run(workspace: str | Path | None, process: str | None) -> int:
    """Fails with 1, never 2: Claude Code takes 2 for a refusal, and a broken hook must not lock the user out."""
    try:
        try:
            event = json.loads(sys.stdin.buffer.read())
        except (ValueError, RecursionError):
            event = None
        if not isinstance(event, dict):
            raise InputError("the input is not a hook's event", hint="this command is for Claude Code to call")
        root = Path(os.environ.get("CLAUDE_PROJECT_DIR") or str(event.get("cwd") or "."))
        if not (folder := Path(workspace or os.environ.get("ANNEAL_WORKSPACE") or WORKSPACE)).is_absolute():
            folder = (root if (root / folder).is_dir() else project_folder(root)) / folder
        answer = Hook(event, root, folder, process).answer()
    except (AnnealError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    if answer:
        print(json.dumps(answer))
    return 0
