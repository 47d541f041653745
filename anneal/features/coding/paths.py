"""Paths as rules name them, and the globs that match them. Nothing here looks at a file."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, NamedTuple
from zlib import crc32

from anneal.features.coding.shell.words import HOLE, HOME, ROOT, START

MAX_NAME = 1024  # characters. No file's name is longer, and fnmatch takes quadratic time on a run of `[`


class CallPlace(NamedTuple):
    """Where a call is made, as a hook gives it in the argument `place`. Without one, all is relative."""

    root: str = ""
    folder: str = "."
    home: str = "~"
    branch: str | None = None
    digest: str = ""
    """Of the command that the lists below belong to. A rewritten one comes with the place of the one that was sent."""
    changes: list[str] | None = None
    """The paths that the command changes, with globs, links and folders looked up."""
    stages: list[str] | None = None
    partial: bool = False
    """Whether `changes` stops short in a large folder."""

    @classmethod
    def of(cls, args: Any) -> "CallPlace":
        given = args.get("place") if isinstance(args, dict) else None
        if not isinstance(given, dict):
            return NOWHERE
        texts = [given.get(name) for name in cls._fields[:5]]
        lists = [given.get(name) for name in cls._fields[5:7]]
        fields: list[Any] = [text if isinstance(text, str) else NOWHERE[at] for at, text in enumerate(texts)]
        fields += [each if isinstance(each, list) else None for each in lists]
        return cls(*fields)._replace(partial=given.get("partial") is True)

    def is_of(self, command: str) -> bool:
        return self.digest in ("", digest_of(command))

    def full(self, path: str) -> str:
        """A path of a command, with the marks of folders filled in."""
        return path.replace(START, self.folder).replace(ROOT, self.root or ".").replace(HOME, self.home)

    def named(self, path: str) -> str:
        """From the root if it lies in the project, and otherwise in full."""
        path = posixpath.normpath(self.full(path))
        return "." if path == self.root else path.removeprefix(f"{self.root}/") if self.root else path


NOWHERE = CallPlace()


@lru_cache(maxsize=16)
def digest_of(command: str) -> str:
    return f"{crc32(command.encode(errors='replace')):08x}"


def any_matches(names: Sequence[str], pattern: str, place: CallPlace) -> bool:
    """Whether a path is one that the pattern matches, or lies in a folder that it matches."""
    if pattern.startswith("~/") and place.root:
        pattern = place.home + pattern[1:]
    segments, literal = _segments(pattern)
    # Most rules bear on none of a project's many files, and one search through all their names shows that.
    if literal not in "\0".join([place.root, *names]):
        return False
    for name in names:
        if not place.root:
            if literal in name and _within(posixpath.normpath(name), segments):
                return True
            continue
        name = place.named(name) if name.startswith("/") else name
        # A path of the project is matched from its root. To reach outside it, a pattern must be absolute. A folder
        # that only running the line would show may be anywhere.
        may_be_inside = not name.startswith("/") or name.startswith(f"/{HOLE}")
        if may_be_inside and literal in name and _within(posixpath.normpath(name), segments):
            return True
        if pattern.startswith("/") and _within(posixpath.join(place.root, name)[1:], segments[1:]):
            return True
    return False


def may_cover(path: str, pattern: str, *, tree: bool) -> bool:
    """Whether a glob of the shell, or a folder with all under it, takes in what the pattern spells from the root."""
    names = [name[:MAX_NAME] for name in posixpath.normpath(path).split("/") if name != "."]
    segments = [part for part in pattern.split("/") if part not in ("", ".")]
    if "**" in names:
        at = names.index("**")
        return may_cover("/".join(names[:at]) or ".", pattern, tree=True) and names[at + 1 :] in (["*"], segments[-1:])
    if len(names) < len(segments) and not tree:
        return False
    return (
        all(
            (fnmatchcase(segment, name) and (name[:1] == "." or segment[:1] != ".")) or fnmatchcase(name, segment)
            for name, segment in zip(names, segments, strict=False)
        )
        and "**" not in segments[: len(names)]
    )


def literal_of(pattern: str) -> str:
    """The longest text that every matching path holds."""
    literal: str = max(re.split(r"[*?/]", pattern.removeprefix("./")), key=len)
    return literal


def lies_in(path: str, folder: str) -> bool:
    return path.startswith(f"{folder.rstrip('/')}/")


@lru_cache(maxsize=1024)
def _segments(pattern: str) -> tuple[list[str], str]:
    """Only `*`, `**` and `?` are special: brackets are common in the names of web routes."""
    segments = [part.replace("[", "[[]") for part in pattern.split("/") if part not in ("", ".")]
    return segments if pattern.startswith("./") else ["**", *segments], literal_of(pattern)


def _within(path: str, segments: list[str]) -> bool:
    names, reached = path.split("/"), {0}
    for segment in segments:
        if segment == "**":
            reached = set(range(min(reached), len(names) + 1))
        elif not (reached := {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], segment)}):
            return False
    return True
