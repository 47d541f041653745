"""The functions with which conditions speak of a coding agent's work: `runs`, `writes` and `glob`."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from anneal.conditions.functions import LIST, TEXT, Function, Theory
from anneal.conditions.values import UNKNOWN, Truth, is_text
from anneal.features.coding.shell import Command, commands, program, unversioned

TEST_COMMANDS = (
    *("pytest", "unittest", "tox", "nox", "jest", "vitest", "rspec", "phpunit", "ctest"),
    *(f"{tool} test" for tool in ("npm", "pnpm", "yarn", "bun", "cargo", "go", "make", "mvn", "gradlew", "dotnet")),
    *(f"{tool} run test" for tool in ("npm", "pnpm", "yarn")),
)
# Only where the program is known to take both spellings: elsewhere `-f` is as often a file.
_SYNONYMS = {
    "rm": {"--force": "-f", "--recursive": "-r", "-R": "-r"},
    "git": {"--force": "-f", "--all": "-A"},
    "npm": {"i": "install", "--global": "-g"},
    "pnpm": {"i": "install", "--global": "-g"},
}
_CHANGE_ALL = {"rm", "rmdir", "mv", "touch", "tee", "truncate", "chmod", "chown", "mkdir", "unlink", "shred"}
_CHANGE_LAST = {"cp", "ln", "install", "rsync"}


def runs(text: object, pattern: object) -> Truth:
    """Whether shell text runs each command of `pattern`, with at least its subcommands and options."""
    if not (is_text(text) and is_text(pattern)) or (found := commands(text)) is None:
        return UNKNOWN
    if not (wanted := [command.words for command in commands(pattern) or () if command.words]):
        return UNKNOWN
    return all(any(_fits(command.words, words) for command in found if command.words) for words in wanted)


def _fits(words: Sequence[str], wanted: Sequence[str]) -> bool:
    name = program(words[0])
    if program(wanted[0]) not in (name, unversioned(name)):
        return False
    (options, operands, leading), (needed_options, needed, _) = _arguments(words), _arguments(wanted)
    if not needed_options <= options:
        return False
    remaining = iter(operands)
    return not needed or (needed[0] in leading and all(word in remaining for word in needed))


def _arguments(words: Sequence[str]) -> tuple[set[str], list[str], list[str]]:
    """The options, the operands, and those operands that may be the first: any before may be an option's value."""
    synonyms = _SYNONYMS.get(program(words[0]), {})
    options, operands, leading = set[str](), list[str](), list[str]()
    settled = may_be_value = False
    for word in words[1:]:
        if word.startswith("-") and len(word) > 1:
            spellings = {word, word.partition("=")[0]} if word[1] == "-" else {f"-{letter}" for letter in word[1:]}
            options |= {synonyms.get(spelling, spelling) for spelling in spellings}
            may_be_value = "=" not in word
        else:
            operands.append(synonyms.get(word, word))
            if not settled:
                leading.append(operands[-1])
            settled, may_be_value = settled or not may_be_value, False
    return options, operands, leading


def writes(text: object, pattern: object) -> Truth:
    """Whether shell text plainly changes a path that `pattern` matches. What a script does inside is not seen."""
    if not is_text(text) or (found := commands(text)) is None:
        return UNKNOWN
    return glob([posixpath.join(command.folder, path) for command in found for path in _written(command)], pattern)


def _written(command: Command) -> Iterator[str]:
    yield from command.outputs
    name, *rest = command.words or [""]
    name, operands = program(name), [word for word in rest if not word.startswith("-")]
    in_place = name in ("sed", "perl") and any(re.match("-[Ernp]*i|--in-place", word) for word in rest)
    if name in _CHANGE_ALL:
        yield from operands
    elif name in _CHANGE_LAST:
        yield from operands[-1:]
    elif in_place or (name == "git" and operands[:1] in (["rm"], ["mv"])):
        yield from operands[1:]
    elif name == "dd":
        yield from (word[3:] for word in operands if word.startswith("of="))


def glob(paths: object, pattern: object) -> Truth:
    """Whether a path, or any in a list, is one that `pattern` matches, or lies in a folder that it matches."""
    names = [paths] if is_text(paths) else paths
    if not (isinstance(names, list | tuple) and is_text(pattern) and pattern.strip("./")):
        return UNKNOWN
    segments, literal = _segments(pattern)
    try:
        # Most rules bear on none of a project's many files, and one search through all their names shows that.
        if literal not in "\0".join(names):
            return False
    except TypeError:
        return UNKNOWN
    return any(literal in path and _within(posixpath.normpath(path).split("/"), segments) for path in names)


@lru_cache(maxsize=1024)
def _segments(pattern: str) -> tuple[list[str], str]:
    """Only `*`, `**` and `?` are special: brackets are common in the names of web routes."""
    segments = [part.replace("[", "[[]") for part in pattern.split("/") if part not in ("", ".")]
    return segments if pattern.startswith("./") else ["**", *segments], max(
        re.split(r"[*?/]", pattern.removeprefix("./")), key=len
    )


def _within(names: list[str], segments: list[str]) -> bool:
    reached = {0}
    for segment in segments:
        if segment == "**":
            reached = set(range(min(reached), len(names) + 1))
        elif not (reached := {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], segment)}):
            return False
    return True


_MAY_FAIL = Theory(defined=None)  # the shell text may be unreadable, or the pattern empty

FUNCTIONS = {
    "runs": Function(
        takes=(TEXT, TEXT),
        gives="boolean",
        compute=runs,
        wording="{} runs {}",
        denial="{} does not run {}",
        theory=_MAY_FAIL,
    ),
    "writes": Function(
        takes=(TEXT, TEXT),
        gives="boolean",
        compute=writes,
        wording="{} writes to {}",
        denial="{} does not write to {}",
        theory=_MAY_FAIL,
    ),
    "glob": Function(
        takes=(TEXT | LIST, TEXT),
        gives="boolean",
        compute=glob,
        wording="{} has a path like {}",
        denial="{} has no path like {}",
        theory=_MAY_FAIL,
    ),
}
