"""The paths that a line changes, as far as its words tell. What a script does inside is not seen."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from anneal.features.coding.shell.options import Invocation, invocation
from anneal.features.coding.shell.reader import Command, commands
from anneal.features.coding.shell.repository import folder_of
from anneal.features.coding.shell.words import HOLE, ROOT
from anneal.features.coding.shell.wrappers import found_by

_EVERY_OPERAND = ("rmdir", "touch", "tee", "truncate", "mkdir", "shred", "sponge", "dos2unix", "unix2dos")
_COPYING = ("cp", "mv", "ln", "install", "rsync", "scp", "git mv")
# Formatters and fixers, each with the options of which it needs one to write. With none listed, it writes unless told
# only to check.
_FORMATTERS = {
    **dict.fromkeys(("black", "isort", "ruff format", "rustfmt", "deno fmt", "terraform fmt", "dart format"), ()),
    **dict.fromkeys(("prettier", "biome format", "biome check", "biome lint"), ("--write", "--fix", "--apply")),
    **dict.fromkeys(("eslint", "stylelint", "ruff check", "oxlint", "markdownlint"), ("--fix",)),
    **dict.fromkeys(("gofmt", "goimports", "gofumpt", "shfmt"), ("-w",)),
    **dict.fromkeys(("autopep8", "yapf", "clang-format"), ("--in-place",)),
    "rubocop": ("-a", "-A", "--autocorrect", "--autocorrect-all"),
}
_OUTPUT_OPTIONS = {
    "sort": ("--output",),
    "curl": ("--dump-header", "--cookie-jar"),
    "wget": ("--output-document", "--output-file"),
    "patch": ("--output",),
}


class PathChange(NamedTuple):
    path: str
    """It may be a glob."""
    kind: str = "file"
    """`file`; `entry` for a name that goes, but not what it links to; `tree` for that and all under it; `existing`
    for a tree if it is there, since the word may name a branch; `copy` for `source` arriving at it or in it; `diff`
    for the files that the diff `source` names, from it."""
    source: str = ""


@lru_cache(maxsize=256)
def changes(text: str) -> tuple[PathChange, ...] | None:
    if (found := commands(text)) is None:
        return None
    made = []
    for command in found:
        made += [PathChange(_at(command.folder, path)) for path in command.outputs]
        if command.words and not (given := invocation(command.words)).has("--dry-run", "--help"):
            folder = folder_of(command)
            for path, kind, source in _changed(given, command):
                made.append(PathChange(_at(folder, path), kind, source and _at(folder, source)))
    return tuple(made)


def named_in(diff: str) -> list[str]:
    """The files that a unified diff changes."""
    names = re.findall(r"^(?:\+\+\+|---|rename to|rename from) (?:[ab]/)?([^\t\r\n]+)", diff, re.MULTILINE)
    return [name for name in names if name != "/dev/null"]


def _at(folder: str, path: str) -> str:
    return posixpath.join(folder, path or HOLE)


def _each(paths: Iterable[str], *, tree: bool = False) -> list[PathChange]:
    return [PathChange(path, "tree" if tree else "file") for path in paths]


def _changed(given: Invocation, command: Command) -> Iterator[PathChange]:
    name, paths = given.name, given.arguments
    yield from _each(given.values(*_OUTPUT_OPTIONS.get(name, ())))
    if name in _EVERY_OPERAND:
        yield from _each(paths)
    elif name in ("rm", "unlink", "rimraf", "trash"):
        is_deep = name in ("rimraf", "trash") or given.has("--recursive")
        yield from (PathChange(path, "tree" if is_deep else "entry") for path in paths)
    elif name in ("chmod", "chown", "chgrp"):
        mode_is_an_option = given.has("--reference", "-r", "-w", "-x")
        yield from _each(paths[not mode_is_an_option :], tree=given.has("--recursive"))
    elif name in _COPYING:
        yield from _copied(given)
    elif name in ("sed", "perl", "ruby", "yq", "awk"):
        if given.has("--in-place") or "inplace" in given.values("--include"):
            paths = [path for path in paths if path]  # BSD's `sed -i ''`
            yield from _each(paths[not given.has("--expression", "--file") :])
    elif name == "dd":
        yield from _each(word[3:] for word in paths if word.startswith("of="))
    elif name == "find" and given.has("-delete"):
        yield from _each(found_by(command.words[1:]))
    elif name in ("patch", "git apply") and not given.has("--check", "--stat", "--numstat", "--cached", "--output"):
        folder = "".join(given.values("--directory")[-1:]) or "."
        target, diffs = (paths[:1], []) if name == "patch" else ([], paths)
        yield from _each(posixpath.join(folder, path) for path in target or named_in(command.stdin or ""))
        if not target:
            yield from (PathChange(folder, "diff", d) for d in (*diffs, *given.values("--input"), *command.inputs))
    elif given.program == "git":
        yield from _by_git(given)
    else:
        yield from _each(_unpacked(given))
        yield from _each(_downloaded(given))
        yield from _each(_formatted(given))


def _copied(given: Invocation) -> Iterator[PathChange]:
    paths, folders = given.arguments, given.values("--target-directory")
    if given.name == "install" and given.has("--directory"):
        yield from _each(paths)
        return
    if given.name == "ln" and len(paths) == 1 and not folders:
        folders = ["."]
    sources, target = (paths, f"{folders[-1]}/") if folders else (paths[:-1], "".join(paths[-1:]))
    if given.name.endswith("mv") or given.has("--remove-source-files"):
        yield from _each(sources, tree=True)
    if given.name in ("rsync", "scp") and ":" in target.partition("/")[0]:
        return
    if given.has("--delete") and any(source.endswith("/") for source in sources):
        yield PathChange(target, "tree")
    for source in sources:
        only_its_content = given.has("--no-target-directory") or (given.name == "rsync" and source.endswith("/"))
        yield PathChange(target, "copy", posixpath.join(source, ".") if only_its_content else source)


def _by_git(given: Invocation) -> list[PathChange]:
    paths = given.arguments
    after_dashes = [] if given.paths_from is None else given.operands[given.paths_from :]
    match given.name:
        case "git rm" if not given.has("--cached"):
            pass
        case "git restore" if given.has("--worktree") or not given.has("--staged"):
            pass
        case "git checkout" if not given.has("-b", "-B", "--orphan"):
            if given.paths_from is None and len(paths) == 1:
                return [PathChange(paths[0], "existing")]
            paths = after_dashes or paths[1:] + [path for path in paths[:1] if "." in path]
        case "git clean":
            paths = paths or ["."]
        case "git reset" if given.has("--hard"):
            paths = [ROOT]
        case "git stash":
            paths = after_dashes or (paths[1:] if paths[:1] == ["push"] else [])
        case "git clone":
            return _each(paths[1:2])
        case _:
            return []
    # git matches a glob at any depth, and `:/` is the root.
    paths = [f"**/{path}" if path.startswith("*") else path for path in paths]
    return _each((f"{ROOT}/{path[2:]}" if path.startswith(":/") else path for path in paths), tree=True)


def _unpacked(given: Invocation) -> list[str]:
    """What archivers write. The names inside an archive are not seen."""
    paths = given.arguments
    match given.name:
        case "tar" if given.has("--extract") and not given.has("--to-stdout"):
            return [posixpath.join(".", *given.values("--directory"), path) for path in paths or [HOLE]]
        case "tar" if given.has("--create", "--append", "--update", "--delete"):
            return given.values("--file")
        case "unzip" if not given.has("-l", "-t", "-p", "-v", "-c"):
            return [posixpath.join(".", *given.values("-d"), path) for path in paths[1:] or [HOLE]]
        case "zip":
            return paths[:1]
        case "gzip" | "gunzip" | "bzip2" | "xz" if not given.has("--stdout", "--list", "--test"):
            return paths
    return []


def _downloaded(given: Invocation) -> list[str]:
    names = [posixpath.basename(url.partition("?")[0]) or HOLE for url in given.arguments]
    if given.name == "curl":
        names = given.values("--output") + names * given.has("--remote-name")
    elif given.name != "wget" or given.has("--output-document", "--spider"):
        return []
    return [posixpath.join(".", *given.values("--output-dir", "--directory-prefix"), name) for name in names]


def _formatted(given: Invocation) -> list[str]:
    """The paths that a formatter is pointed at. Which files under them it would change is not known."""
    name, paths = given.program, given.operands
    if paths and f"{name} {paths[0]}" in _FORMATTERS:
        name, paths = f"{name} {paths[0]}", paths[1:]
    if name not in _FORMATTERS or given.has("--check", "--check-only", "-check", "--diff"):
        return []
    return paths if not _FORMATTERS[name] or given.has(*_FORMATTERS[name]) else []
