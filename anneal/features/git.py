"""Running git, for the features that read a repository."""

import subprocess
from collections.abc import Mapping, Sequence
from io import BytesIO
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


def texts_at(root: Path, commit: str, paths: Sequence[str]) -> dict[str, str]:
    """The text that each of these files has in the commit, for those that it has. One process reads them all."""
    paths = [path for path in paths if "\n" not in path]
    asked = "".join(f"{commit}:./{path}\n" for path in paths).encode(errors="surrogateescape")
    if not paths:
        return {}
    try:
        done = subprocess.run(["git", "cat-file", "--batch"], cwd=root, input=asked, capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return {}
    printed, texts = BytesIO(done.stdout), {}
    for path in paths:
        if (size := printed.readline().rpartition(b" ")[2].strip()).isdigit():
            texts[path] = printed.read(int(size) + 1)[:-1].decode("utf-8-sig", errors="replace")
    return texts
