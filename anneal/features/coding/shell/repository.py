"""What a line does to a git repository: the branches that it pushes to or commits on, and the paths that it stages."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from anneal.features.coding.shell.matching import branch_of
from anneal.features.coding.shell.options import Invocation, invocation
from anneal.features.coding.shell.reader import Command, commands
from anneal.features.coding.shell.words import HOLE, ROOT

_ON_THE_INDEX = ("git add", "git commit", "git reset", "git restore", "git rm", "rm")
_COMMITTING = ("git commit", "git merge", "git cherry-pick", "git revert", "git am")


class Staging(NamedTuple):
    path: str
    """A file, a folder or a glob."""
    states: tuple[str, ...]
    """Which files under it are taken: `staged`, `modified`, `untracked` or `ignored` ones."""
    action: str = "add"
    """`add` or `commit`; `drop` for files that are no longer in those states; `make` for one that is written."""


def folder_of(command: Command) -> str:
    """Where a git command works."""
    given = invocation(command.words)
    return posixpath.join(command.folder, *given.values("-C")) if given.program == "git" else command.folder


def pushed(text: str, branch: str | None, *, forced: bool = False) -> list[str | None]:
    """The branches that the line pushes to, from `branch`. None is one that is not known, and `*` is all."""
    found: list[str | None] = []
    for given, current in _on_branches(text, branch):
        if given.name == "git push" and (not forced or given.has("--force", "--force-with-lease", "--mirror")):
            targets = [branch_of(word) for word in given.arguments[1:]]
            if given.has("--all", "--mirror") or "" in targets:
                found.append("*")
            elif targets or not given.has("--tags"):
                found += [current if t in ("HEAD", "@") else None if HOLE in t else t for t in targets or ["HEAD"]]
    return found


def committed_on(text: str, branch: str | None) -> list[str | None]:
    return [
        current
        for given, current in _on_branches(text, branch)
        if given.name in _COMMITTING and not given.has("--abort", "--no-commit", "--ff-only")
    ]


def _on_branches(text: str, branch: str | None) -> Iterator[tuple[Invocation, str | None]]:
    """Each git command that does something, with the branch that it is on."""
    previous = None
    for _, given in _git_commands(text):
        yield given, branch
        target = None
        if given.name in ("git checkout", "git switch") and given.paths_from is None:
            named = given.values("-b", "-B", "--create", "--force-create", "--orphan")
            if not named and len(given.arguments) == 1 and not _is_a_file(given):
                named = [given.arguments[0].partition("/")[2]] if given.has("--track") else given.arguments
            target = "HEAD" if given.has("--detach") else next(iter(named), None)
        elif given.name == "git branch" and given.has("--move") and len(given.arguments) == 1:
            target = given.arguments[0]
        if target is not None:
            previous, branch = branch, previous if target == "-" else None if HOLE in target else target


def _is_a_file(given: Invocation) -> bool:
    word = given.arguments[0]
    is_like_one = word.startswith((".", "/")) or word.endswith("/") or posixpath.splitext(word)[1][1:].isalpha()
    return given.name == "git checkout" and is_like_one


def staged(text: str) -> list[Staging]:
    """What the line adds to the index or commits."""
    return [step for step in index_steps(text) if step.action in ("add", "commit")]


def index_steps(text: str) -> list[Staging]:
    """In order, all that bears on what the line stages and commits."""
    found = []
    for command in commands(text) or ():
        found += [Staging(posixpath.join(command.folder, path), (), "make") for path in command.outputs]
        given = invocation(command.words or ("",))
        if given.name in _ON_THE_INDEX and not given.has("--dry-run", "--help"):
            found += _index_steps(given, folder_of(command))
    return found


def _index_steps(given: Invocation, folder: str) -> Iterator[Staging]:
    specs = [re.fullmatch(r"(?s)(:[!^]|:\(exclude\))?(.*)", word) for word in given.arguments]
    paths = [ROOT if spec[2] == ":/" else posixpath.join(folder, spec[2]) for spec in specs if spec and not spec[1]]
    if given.name == "git add":
        excluded = [posixpath.join(folder, spec[2]) for spec in specs if spec and spec[1]]
        states = ["modified"] + ["untracked"] * (not given.has("--update")) + ["ignored"] * given.has("--force")
        takes_all = bool(excluded) or given.has("--all", "--update")
        yield from (Staging(path, tuple(states)) for path in paths or [ROOT] * takes_all)
        yield from (Staging(path, (), "drop") for path in excluded)
    elif given.name == "git commit":
        yield from (Staging(path, ("staged", "modified"), "commit") for path in paths or [ROOT] * given.has("--all"))
        if not paths or given.has("--include"):
            yield Staging(ROOT, ("staged",), "commit")
    elif given.name in ("rm", "git rm"):
        gone = ("modified", *["staged"] * (given.name == "git rm"), *["untracked"] * (not given.has("--cached")))
        yield from (Staging(path, gone, "drop") for path in paths)
    elif given.has("--staged") or (given.name == "git reset" and not given.has("--soft")):
        everything = [ROOT] * (given.arguments in ([], ["HEAD"]))
        yield from (Staging(path, ("staged",), "drop") for path in everything or paths)


def _git_commands(text: str) -> Iterator[tuple[Command, Invocation]]:
    for command in commands(text) or ():
        given = invocation(command.words or ("",))
        if given.program == "git" and not given.has("--dry-run", "--help"):
            yield command, given
