"""The commit that an agent's changes are counted from, once it has pulled, merged or changed branch."""

import os
import re
from pathlib import Path

from anneal.features.git import git

MOVES_HEAD = re.compile(r"\b(?:pull|merge|rebase|switch|checkout|reset)\b")
_IDENTITY = {f"GIT_{who}_{what}": "anneal" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def base_past_others(root: Path, base: str, since: float) -> str:
    """`base` with the commits of HEAD's history that were made before `since`, which are not the agent's work."""
    if (listed := git(root, "rev-list", "--timestamp", "--parents", f"{base}..HEAD", "--")) is None:
        return base
    commits = [line.split() for line in listed.splitlines()]
    own = {commit: parents for time, commit, *parents in commits if int(time) >= int(since)}
    built_on = {parent for parents in own.values() for parent in parents} - own.keys() if own else {"HEAD"}
    match (git(root, "merge-base", "--independent", *built_on) or "").split():
        case [only]:
            return only
        case [first, second] if tree := git(root, "merge-tree", "--write-tree", first, second):
            # No commit has both sides without the agent's work. Nothing refers to this one, so git will prune it.
            merge = ("commit-tree", "--no-gpg-sign", "-m", "base", "-p", first, "-p", second, tree.strip())
            return (git(root, *merge, env=os.environ | _IDENTITY) or base).strip()
    return base
