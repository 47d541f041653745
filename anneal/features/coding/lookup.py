"""Looking up on the disk what a line's words only point at, so that conditions need not."""

import os
import posixpath
from collections import deque
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from itertools import islice
from pathlib import Path

from anneal.features.coding.folders import root_of
from anneal.features.coding.paths import MAX_NAME, CallPlace, lies_in
from anneal.features.coding.shell.changes import PathChange, changes, named_in
from anneal.features.coding.shell.repository import index_steps, staged
from anneal.features.coding.shell.words import HOLE, MAX_TEXT
from anneal.features.git import git

MAX_LISTED = 5000  # entries of folders that are looked at for one line, the shallowest first
_NOT_ENTERED = (".git", "node_modules", ".venv", "venv", ".tox", "__pycache__", ".anneal", ".claude")


def real_path(path: str) -> str:
    """With links followed."""
    try:
        return os.path.realpath(path)
    except ValueError:  # no file can have this name
        return posixpath.normpath(path.replace("\0", HOLE).encode(errors="replace").decode())


class DiskLookup:
    def __init__(self, place: CallPlace) -> None:
        self.place, self.room = place, MAX_LISTED
        self.is_partial = False
        """Whether a folder had more in it than was looked at."""
        self._listings: dict[tuple[str, ...], list[str]] = {}
        self._real = cache(real_path)
        self._root_of = cache(lambda folder: root_of(folder, place.root))

    def names_of(self, path: str, *, follow_last: bool = True) -> list[str]:
        """A full path as rules name it: with links followed, and then as it is written if that differs."""
        folder, name = posixpath.split(path)
        is_link = os.path.islink(path)  # noqa: PTH114
        is_entry = name not in ("", ".", "..") and not (is_link and follow_last)
        real = posixpath.join(self._real(folder), name) if is_entry else real_path(path)
        is_folder = os.path.isdir(real) and not os.path.islink(real)  # noqa: PTH112, PTH114
        there = self.place._replace(root=self._root_of(real if is_folder else posixpath.dirname(real)))
        written = [name for name in [there.named(path)] if not name.startswith("/")]
        return list(dict.fromkeys([there.named(real), *written]))

    def changed_by(self, text: str) -> list[str] | None:
        """None if the line cannot be read."""
        if (found := changes(text)) is None:
            return None
        names: list[str] = []
        for change in dict.fromkeys(found):
            for path, below in self._reached(change):
                for name in self.names_of(path, follow_last=change.kind not in ("entry", "tree")):
                    names += [name, *(posixpath.normpath(f"{name}/{each}") for each in below)]
        return list(dict.fromkeys(names))

    def _reached(self, change: PathChange) -> Iterator[tuple[str, list[str]]]:
        """Each path, with those below it that change too."""
        path, source = self.place.full(change.path), self.place.full(change.source)
        if change.kind == "diff":
            yield from ((f"{path}/{name}", []) for name in named_in(_text_of(source)))
        elif change.kind == "copy":
            into = path.endswith("/") or os.path.isdir(path)  # noqa: PTH112
            for each in self._expanded(source) or [source]:
                yield f"{path}/{posixpath.basename(each.rstrip('/'))}" if into else path, self._below(each)
        else:
            # A glob that matches nothing changes nothing, unless the line first makes what it matches.
            for each in self._expanded(path) or [path] * (change.kind != "existing" and "/**/" not in path):
                is_deep = change.kind in ("tree", "existing") and not os.path.islink(each)  # noqa: PTH114
                holds_the_project = is_deep and lies_in(self.place.root, real_path(each))
                if holds_the_project:
                    yield self.place.root, self._below(self.place.root)
                yield each, self._below(each) if is_deep and not holds_the_project else []

    def _expanded(self, path: str) -> list[str]:
        """The existing paths that a glob matches."""
        if os.path.lexists(path):
            return [path]
        parts = [part[:MAX_NAME] for part in path.split("/")]
        first = next((at for at, part in enumerate(parts) if any(mark in part for mark in "*?[")), None)
        if first is None:
            return []
        found = ["/".join(parts[:first])]
        for at, part in enumerate(parts[first:], first):
            if part == "**":
                found += [f"{top}/{name}" for top in found for name in self._below(top or "/", folders_only=True)]
            elif any(mark in part for mark in "*?["):
                hidden_too = part.startswith(".") or parts[at - 1] == "**"  # `find` and git hide nothing
                entries = [(top, entry.name) for top in found for entry in self._entries(top or "/")]
                entries = [(top, name) for top, name in entries if name == part or fnmatchcase(name, part)]
                found = [f"{top}/{name}" for top, name in entries if hidden_too or not name.startswith(".")]
            else:
                found = [f"{top}/{part}" for top in found if os.path.lexists(f"{top}/{part}")]
        return found

    def _below(self, top: str, *, folders_only: bool = False) -> list[str]:
        found: list[str] = []
        if posixpath.basename(top.rstrip("/")) in _NOT_ENTERED:
            return found
        waiting, floor = deque([""]), self.room // 2  # half is left for the line's other paths
        while waiting and self.room > floor:
            folder = waiting.popleft()
            for entry in self._entries(f"{top}/{folder}"):
                is_entered = entry.is_dir(follow_symlinks=False) and entry.name not in _NOT_ENTERED
                found += [folder + entry.name] * (is_entered or not folders_only)
                waiting += [f"{folder}{entry.name}/"] * is_entered
        self.is_partial |= bool(waiting) or not self.room
        return found

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as entries:
                found = list(islice(entries, self.room))
        except (OSError, ValueError):
            return []
        self.room -= len(found)
        return found

    def staged_by(self, text: str) -> list[str]:
        """The files that the line stages or commits. git is asked only if it does either."""
        added, committed, made = list[str](), list[str](), list[str]()
        dropped: list[tuple[str, tuple[str, ...]]] = []
        for path, states, action in index_steps(text) if staged(text) else ():
            if (spec := self.place.named(real_path(self.place.full(path)))).startswith("/"):
                continue
            if action == "make":
                made.append(spec)
            elif action == "drop":
                dropped.append((spec, states))
                added = [name for name in added if not _is_under(name, spec)]
            else:
                found = [(name, state) for state in states for name in self._in_state(state, "ignored" in states)]
                if "untracked" in states:  # the line may make a file first
                    new = [name for name in (*made, spec) if _is_under(name, spec)]
                    found += [
                        (name, "untracked") for name in new if "ignored" in states or not self._is_accounted_for(name)
                    ]
                taken = [
                    name
                    for name, state in found
                    if _is_under(name, spec) and not any(state in gone and _is_under(name, at) for at, gone in dropped)
                ]
                added, committed = (
                    (added, [*committed, *added, *taken]) if action == "commit" else (added + taken, committed)
                )
        return list(dict.fromkeys([*committed, *added]))

    def _in_state(self, state: str, with_ignored: bool) -> list[str]:
        diff = ("diff", "--relative", "--name-only", "--diff-filter=d")
        others = ("ls-files", "--others", *["--exclude-standard"] * (not with_ignored))
        if (query := {"staged": (*diff, "--cached"), "modified": diff, "untracked": others}.get(state)) is None:
            return []
        if query not in self._listings:
            self._listings[query] = (git(Path(self.place.root), *query, "-z") or "").split("\0")[:-1]
        return self._listings[query]

    def _is_accounted_for(self, name: str) -> bool:
        """Whether git's listings are right about it: it is there already, or git would ignore it."""
        if os.path.lexists(f"{self.place.root}/{name}"):
            return True
        asking = ("--no-literal-pathspecs", "check-ignore", "--quiet", "--", name)
        return "\0" not in name and git(Path(self.place.root), *asking) is not None


def _is_under(name: str, spec: str) -> bool:
    return spec in (".", name) or lies_in(name, spec) or fnmatchcase(name, spec[:MAX_NAME])


def _text_of(path: str) -> str:
    try:
        if Path(path).is_file():
            with Path(path).open(errors="replace") as file:
                return file.read(MAX_TEXT)
    except (OSError, ValueError):
        pass
    return ""
