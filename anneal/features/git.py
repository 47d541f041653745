"""Running git, for the features that read a repository."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

# Without --no-optional-locks, `status` would rewrite the index.
_OPTIONS = ("--no-optional-locks", "--literal-pathspecs", "-c", "core.quotePath=false")


def git(root: Path, *arguments: str, env: Mapping[str, str] | None = None, timeout: float | None = 30) -> str | None:
    """What git prints, or None if it fails, times out or is not installed."""
    command = ["git", *_OPTIONS, *arguments]
    try:
        done = subprocess.run(
            command, cwd=root, env=env, capture_output=True, stdin=subprocess.DEVNULL, timeout=timeout
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout.decode(errors="surrogateescape")
