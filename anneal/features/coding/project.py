"""The facts about a project's files that conditions read as `context.project`. Each is found only when asked for."""

import os
import re
import shlex
import subprocess
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from anneal.errors import AnnealError
from anneal.features.coding.checking import changes, coming
from anneal.features.coding.checking.usage import reads
from anneal.features.coding.functions import proved
from anneal.features.coding.git_queries import EXCLUDED, GitFailedError, GitQueries
from anneal.features.coding.paths import CallPlace
from anneal.features.coding.syntax import bases_in, constructs
from anneal.model.project_paths import paths_read
from anneal.model.rule import Rule

COMMAND_SECONDS = 300
MAX_SOURCE = 2**20  # bytes; a larger file is generated, or data
_FACTS = ("files", "created", "changed", "differing", "added", "syntax", "ran", *changes.FACTS, *coming.FACTS)
_HUNK = re.compile(r"^@@ \S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass
class Project:
    """The state of a folder at one time. Without git, or before the first commit, every file counts as new."""

    root: Path
    base: str | None = None
    """The commit that changes are counted from; by default the latest."""
    since: float = 0
    """A file that was last touched before this time is somebody else's work."""
    commands: Sequence[tuple[float, str]] | None = None
    """The shell commands that have succeeded, each with the time of its end, where that is known."""
    outputs: dict[str, str] = field(default_factory=dict)
    """The end of what each failed command printed, and why a model said no."""
    call: dict[str, Any] | None = None
    """The arguments of the call that is being judged, if one is."""
    carried: Collection[str] = ()
    """The paths that count as changed although they were last touched before `since`."""
    earlier_commands: Sequence[tuple[float, str]] = ()
    """Those of work that has been checked. Before a call they count too, if no file has been touched since."""
    looks: Sequence[dict[str, Any]] | None = None
    """The arguments of the session's calls that may have shown a file, where those are known."""
    hindrances: dict[str, str] = field(default_factory=dict, init=False)
    """Why a fact could not be found, by the last key of its path."""
    unread: list[str] = field(default_factory=list, init=False)
    """The changed files whose text is too large to read, or may not be read."""
    was_hindered: bool = field(default=False, init=False)
    """Whether git or a model has failed, which it may not do the next time."""

    def prefetch(self) -> None:
        self._git.prefetch()

    @cached_property
    def _git(self) -> GitQueries:
        return GitQueries(self.root, self.base or "HEAD")

    def has_work(self) -> bool:
        try:
            return bool(self.changed or self.created)
        except GitFailedError:
            return True

    def changed_until(self, time: float | None, or_among: Collection[str]) -> list[str]:
        """The changed paths, less those that were last touched after `time`."""
        try:
            return [path for path in self.changed if not time or path in or_among or self._touched(path) <= time]
        except GitFailedError:
            return sorted(or_among)

    def context(self, rules: Iterable[Rule]) -> dict[str, Any]:
        """What these rules read. It runs their commands and asks their models, so give only rules in force."""
        facts: dict[str, Any] = {}
        for path in sorted(paths_read(rules), key=lambda path: (path[0] in _FACTS, path)):  # commands may leave files
            try:
                self._find(path, facts)
            except GitFailedError as error:
                self.hindrances[path[-1]], self.was_hindered = str(error), True
        return {"project": facts}

    def _find(self, path: tuple[str, ...], facts: dict[str, Any]) -> None:
        match path:
            case ["passes", command]:
                facts.setdefault("passes", {})[command] = self._passes(command)
            case ["has_read", file] if self.looks is not None:
                facts.setdefault("has_read", {})[file] = self._has_read(file)
            case ["judged", model, rule] if (verdict := self._judged(model, rule)) is not None:
                facts.setdefault("judged", {}).setdefault(model, {})[rule] = verdict
            case [name, *_] if name in changes.FACTS:
                facts[name] = getattr(self._changes, name)
            case [name, *_] if name in coming.FACTS:
                facts[name] = getattr(coming.ComingChanges(self.root, self.call or {}, self._read), name)
            case [name, *_] if name in _FACTS and (value := getattr(self, name)) is not None:
                facts[name] = value

    @cached_property
    def files(self) -> list[str]:
        tracked = [path for path in self._git.listed("ls-files") or () if os.path.lexists(f"{self.root}/{path}")]
        return sorted({*tracked, *self._untracked})

    @cached_property
    def created(self) -> list[str]:
        """New files, including ignored ones, since stray files are nearly always ignored."""
        added = [path for path, status in self._statuses.items() if status == "A"]
        return sorted({*self._untracked, *(path for path in added if os.path.lexists(self.root / path))})

    @cached_property
    def differing(self) -> list[str]:
        """The files that are not as in the base, whenever they were touched."""
        new = self._git.entries("new")
        return sorted({*self._statuses, *(self._untracked if new is None else new)})

    @cached_property
    def changed(self) -> list[str]:
        return [path for path in self.differing if path in self.carried or self._touched(path) >= self.since]

    @cached_property
    def _changes(self) -> changes.ProjectChanges:
        statuses = {path: self._statuses.get(path, "A") for path in self.differing}
        return changes.ProjectChanges(self.root, self.base or "HEAD", statuses, self.changed, self._read, self._sources)

    @cached_property
    def added(self) -> list[dict[str, str]]:
        return [
            {"path": path, "text": "\n".join(line for at, line in enumerate(source.split("\n"), 1) if at in lines)}
            for path, (source, lines) in self._sources.items()
        ]

    @cached_property
    def syntax(self) -> list[dict[str, Any]]:
        sources = {path: found for path, found in self._sources.items() if path.endswith(".py")}
        bases: dict[str, list[str]] = {}
        if any("raise " in file["text"] for file in self.added):
            holders = self._git.listed("grep", "-lIE", "--untracked", r"^\s*class \w+.*\(")
            for path in self.files if holders is None else holders:
                if path.endswith(".py"):
                    bases |= bases_in(self._read(path))
        return [each for path, (source, lines) in sources.items() for each in constructs(path, source, bases, lines)]

    @cached_property
    def ran(self) -> list[str] | None:
        """A command that ran before the last edit says nothing of the work, nor does one whose status is lost."""
        if self.commands is None:
            return None
        if self.call and coming.edits_first(self.call):
            return []
        edited = max((self._touched(path) for path in self.changed if os.path.lexists(self.root / path)), default=0)
        counting = [command for time, command in self.commands if time >= edited]
        if self.call is not None and self.earlier_commands:
            touched = max(map(self._touched, {*(self._git.listed("ls-files") or ()), *self.differing}), default=0)
            counting += [command for time, command in self.earlier_commands if time >= touched]
        lines = (" && ".join(proved(command)) for command in counting)
        return [line for line in lines if line]

    @cached_property
    def _untracked(self) -> list[str]:
        if (listed := self._git.entries("untracked")) is not None:
            return listed
        found = []
        for folder, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if name not in EXCLUDED]
            found += [Path(folder, name).relative_to(self.root).as_posix() for name in names]
        return found

    @cached_property
    def _statuses(self) -> dict[str, str]:
        if (fields := self._git.entries("statuses")) is None:
            return dict.fromkeys(self._git.listed("ls-files") or (), "A")
        return dict(zip(fields[1::2], fields[::2], strict=True))

    @cached_property
    def _sources(self) -> dict[str, tuple[str, set[int] | range]]:
        """The text of each changed file, and the numbers of its new lines."""
        edited = [path for path in self.changed if self._statuses.get(path) == "M"]
        diff = self._git.answer("lines") if edited else None
        numbers = {}
        for section in f"\n{diff}".split("\ndiff --git ")[1:]:
            if name := re.search(r"^\+\+\+ ([^\t\n]+)", section, re.MULTILINE):
                spans = [range(int(at), int(at) + int(count or 1)) for at, count in _HUNK.findall(section)]
                numbers[name[1]] = {number for span in spans for number in span}
        self.unread = [path for path in self.changed if _is_out_of_reach(self.root / path)]
        return {
            path: (source, numbers.get(path, set()) if self._statuses.get(path) == "M" else range(MAX_SOURCE + 2))
            for path in self.changed
            if (source := self._read(path))
        }

    def _read(self, path: str) -> str:
        """The file's text. It is empty for a binary or huge file, and for a link out of the project."""
        try:
            file = (self.root / path).resolve()
            if not (file.is_relative_to(self.root.resolve()) and file.is_file()) or file.stat().st_size > MAX_SOURCE:
                return ""
            content = file.read_bytes()
        except (OSError, RuntimeError):  # the latter is a loop of links
            return ""
        return "" if b"\0" in content else content.decode("utf-8-sig", errors="replace")

    def _touched(self, path: str) -> float:
        """When the file last changed. For a deleted file, that is the time of its folder."""
        file = self.root / path
        return next(each for each in (file, *file.parents) if os.path.lexists(each)).lstat().st_ctime

    def _has_read(self, path: str) -> bool:
        """A file that is not there cannot be read, and must not hold the work up."""
        return not (self.root / path).is_file() or any(
            args.get("file_path") == path or reads(args.get("command"), path, CallPlace.of(args)) is True
            for args in self.looks or ()
        )

    def _passes(self, command: str) -> bool:
        """No shell is involved, so the text that was approved is all that runs."""
        self._git.drop_prefetched()  # the command may change the files
        try:
            done = subprocess.run(
                shlex.split(command) or [""],
                cwd=self.root,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=COMMAND_SECONDS,
            )
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            self.outputs[command] = str(error)
            return False
        if done.returncode:
            self.outputs[command] = done.stdout.decode(errors="replace").strip()[-1500:]
        return done.returncode == 0

    def _judged(self, model: str, rule: str) -> bool | None:
        from anneal.features.coding.judge import kept_by
        from anneal.runtime.llm import ModelError, model_named

        if not (added := {file["path"]: file["text"] for file in self.added if file["text"]}):
            return True
        try:
            verdict, self.outputs[rule] = kept_by(model_named(model), rule, added)
        except AnnealError as error:
            verdict, self.hindrances[rule] = None, str(error)
            self.was_hindered |= isinstance(error, ModelError)
        return verdict


def _is_out_of_reach(file: Path) -> bool:
    if not os.path.isfile(file) or file.is_symlink():  # noqa: PTH113
        return False
    try:
        with file.open("rb") as content:
            return file.stat().st_size > MAX_SOURCE and b"\0" not in content.read(8000)
    except OSError:
        return True
