"""The facts of `context.project` that compare the work with the commit that it began from."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from anneal.features.coding.checking.languages import language_of
from anneal.features.coding.checking.manifests import dependencies_in, is_manifest
from anneal.features.coding.checking.removed_tests import may_hold_tests, removed_tests
from anneal.features.git import git, texts_at

MAX_PAIRS = 250_000  # of a new and a deleted file, among which moves are looked for
FACTS = ("edits", "grown_files", "new_files", "altered_files", "committed_files", "removed_tests", "new_dependencies")
_NAMING = {"go": ("go.mod", r'^module\s+"?([^\s"]+)'), "dart": ("pubspec.yaml", r"^name:\s*(\w+)")}


@dataclass
class ProjectChanges:
    root: Path
    base: str
    statuses: Mapping[str, str]
    """Git's letter for each path that differs from the base; `A` for a new one."""
    changed: Sequence[str]
    """Those of the paths that the work at hand has touched."""
    read: Callable[[str], str]
    sources: Mapping[str, tuple[str, set[int] | range]]
    """The text of each changed file, and the numbers of its new lines."""

    @cached_property
    def edits(self) -> list[dict[str, Any]]:
        """The whole text, since a line alone does not show whether it is in a comment. Moved lines are not new."""
        edits: list[dict[str, Any]] = []
        for path, (text, lines) in self.sources.items():
            if former := self._moved.get(path):
                known = set(former.split("\n"))
                lines = {at for at, line in enumerate(text.split("\n"), 1) if line not in known}
            edits.append({"path": path, "text": text} | ({"lines": sorted(lines)} if isinstance(lines, set) else {}))
            if own := self._own_names(path):
                edits[-1]["own"] = own
        return edits

    def _own_names(self, path: str) -> list[str]:
        """What an import of the project's own code begins with, in this file's language."""
        if language_of(path) == "python":
            return self._top_folders
        if not (naming := _NAMING.get(language_of(path))):
            return []
        texts = (self.read((folder / naming[0]).as_posix()) for folder in Path(path).parents)
        return [found[1] for text in texts if (found := re.search(naming[1], text, re.MULTILINE))]

    @cached_property
    def _top_folders(self) -> list[str]:
        return [name for top in (self.root, self.root / "src") for name in next(os.walk(top), ("", [], []))[1]]

    @cached_property
    def grown_files(self) -> list[dict[str, Any]]:
        before = self._before(path for path in self.sources if language_of(path)) | self._moved
        lengths = {path: _length(text) for path, (text, _) in self.sources.items()}
        return [{"path": path, "length": n} for path, n in lengths.items() if n > _length(before.get(path, ""))]

    @cached_property
    def new_files(self) -> list[str]:
        return [path for path in self._with("A") if path not in self._moved and os.path.lexists(self.root / path)]

    @cached_property
    def altered_files(self) -> list[str]:
        return [path for path in self.changed if self.statuses[path] != "A"]

    @cached_property
    def committed_files(self) -> list[str]:
        """What any new commit adds or changes, though a later one removes it. A pulled commit is somebody else's."""
        listing = ("--format=%x00/%H", "--name-only", "-z", "--relative", "--no-renames", "--diff-filter=d")
        if not (printed := git(self.root, "log", *listing, f"{self.base}..HEAD", "--")):
            return []
        made = git(self.root, "log", "-g", "--format=%H", "--grep-reflog=^commit", "--grep-reflog=^cherry-pick")
        made = (made or "") + (git(self.root, "rev-list", f"{self.base}..HEAD", "--not", "--remotes", "--") or "")
        commits = [[name.strip("\n") for name in commit.split("\0")] for commit in printed.split("\0/")[1:]]
        return sorted({path for commit, *paths in commits if commit in made for path in paths if path})

    @cached_property
    def removed_tests(self) -> list[str]:
        """Files of earlier work are read too, since a test may have been moved to one."""
        if not any(may_hold_tests(path) for path in self.altered_files):
            return []
        paths = list(filter(may_hold_tests, self.statuses))
        after = {path: self.read(path) for path in paths if os.path.lexists(self.root / path)}
        removed = removed_tests(self._before(paths), after)
        return [f"{path}: {name}" if name else path for path, name in removed if path in self.changed]

    @cached_property
    def new_dependencies(self) -> list[dict[str, str]]:
        """A package that has only moved, to another manifest or another group, is not new."""
        before = self._before(filter(is_manifest, self.statuses))
        known = {name for file in before.items() for name in dependencies_in(*file) or ()}
        return [
            {"path": path, "name": name}
            for path, (text, _) in self.sources.items()
            for name in sorted((dependencies_in(path, text) or set()) - known)
        ]

    @cached_property
    def _moved(self) -> dict[str, str]:
        """For a new file that has most lines of a deleted one, the text of that."""
        new = [path for path in self._with("A") if path in self.sources]
        deleted = [path for path, status in self.statuses.items() if status == "D" and language_of(path)]
        gone = self._before(deleted) if new and len(new) * len(deleted) <= MAX_PAIRS else {}
        lines = {path: _telling_lines(text) for path, text in gone.items()}
        moved = {}
        for path in new if gone else ():
            own = _telling_lines(self.sources[path][0])
            shared, former = max((len(own & theirs), former) for former, theirs in lines.items())
            if shared * 2 > len(lines[former]):
                moved[path] = gone[former]
        return moved

    def _with(self, status: str) -> Sequence[str]:
        return [path for path in self.changed if self.statuses[path] == status]

    def _before(self, paths: Iterable[str]) -> dict[str, str]:
        return texts_at(self.root, self.base, [path for path in paths if self.statuses.get(path) != "A"])


def _length(text: str) -> int:
    return text.count("\n") + (not text.endswith("\n")) if text else 0


def _telling_lines(text: str) -> set[str]:
    return {line for line in map(str.strip, text.split("\n")) if len(line) > 3}
