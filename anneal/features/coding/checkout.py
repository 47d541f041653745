"""Which checkout of a project a folder belongs to, read from git's own files with no process started."""

import os
from pathlib import Path

from anneal.features.coding.folders import checkout_of, git_folder_of, text_in, top_of


def root_of(folder: str | Path, project: str | Path) -> str:
    """The root of the project's worktree that holds the path. For any other path it is the project's own."""
    own = Path(os.path.realpath(project))
    return str(checkout_of(own, Path(folder)) or own)


def branch_at(folder: str) -> str | None:
    """The branch that is checked out; `HEAD` if none is, and None outside a repository."""
    if not (top := top_of(Path(folder))) or not (head := text_in(git_folder_of(top) / "HEAD").strip()):
        return None
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else "HEAD"
