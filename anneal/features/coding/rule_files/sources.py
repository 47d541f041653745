"""Finding rule files and decoding them: folders, imports, front matter, and the files that each is for."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from anneal.errors import InputError
from anneal.features.coding.rule_files.markdown import Statement, statements_in
from anneal.features.coding.rule_files.told import MAX_BYTES, fingerprint
from anneal.features.coding.rule_files.wording import CODE_SPAN

MAX_FILES = 500
SUFFIXES = (".md", ".mdc", ".markdown", ".txt")

_FOR_THEIR_FOLDER = re.compile(r"(?i)(?:CLAUDE|AGENTS?|GEMINI)(?:\.\w+)?\.md|\.\w+rules")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n((?:[\w-]+:.*\n)(?:(?:[\w-]+:|[ \t#-]).*\n|\n)*?)---[ \t]*(?:\n|\Z)")
_IMPORT = re.compile(rf"{CODE_SPAN}|(?<![^\s(*])@(?P<path>[\w.~/-]*\w)")


@dataclass(frozen=True)
class RuleFile:
    name: str
    """Its path from the project's root, or in full if it lies outside."""
    statements: Sequence[Statement]
    folder: str = ""
    """The subfolder that its rules are for, and that its paths start from."""
    globs: Sequence[str] = ()
    """The files that its front matter limits it to."""
    imported_by: str = ""
    fingerprint: str = ""


def read(paths: Sequence[Path], root: Path) -> tuple[list[RuleFile], list[str]]:
    """The files, with those that they import, and a note on each import that was not followed."""
    root, notes = root.resolve(), list[str]()
    waiting = [(file, _folder_of(file, root), "") for path in paths for file in _files_at(path)]
    found: dict[str, RuleFile] = {}
    for path, folder, importer in waiting:
        if (name := name_of(path, root)) in found:
            continue
        if len(found) == MAX_FILES:
            raise InputError(f"there are more than {MAX_FILES} rule files", hint="give a smaller folder")
        found[name] = file = _read(path, name, folder, importer)
        for line, written in _imports(file):
            target = Path(os.path.realpath(path.parent / os.path.expanduser(written)))  # noqa: PTH111
            if target.is_relative_to(root) and target.suffix.lower() in SUFFIXES and os.path.isfile(target):  # noqa: PTH113
                waiting.append((target, folder, name))
            elif target.suffix.lower() in SUFFIXES:
                why = "is not there" if target.is_relative_to(root) else "lies outside the project"
                notes.append(f"{name}:{line}: @{written} {why}, so it was not read.")
    return list(found.values()), notes


def name_of(path: Path, root: Path) -> str:
    """Links are followed, since CLAUDE.md is often one to AGENTS.md."""
    real = Path(os.path.realpath(path))
    return (real.relative_to(root) if real.is_relative_to(root) else real).as_posix()


def _files_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    inside = path.resolve()
    files = [file for file in sorted(path.rglob("*")) if file.suffix.lower() in SUFFIXES and file.is_file()]
    return [file for file in files if file.resolve().is_relative_to(inside)]


def _folder_of(path: Path, root: Path) -> str:
    """`web/AGENTS.md` and `web/.cursor/rules/a.mdc` are for `web`, and `docs/style.md` is for the whole project."""
    name = PurePosixPath(name_of(path.parent, root), path.name)
    hidden = next((at for at, part in enumerate(name.parts[:-1]) if part.startswith(".")), None)
    if name.is_absolute() or (hidden is None and not _FOR_THEIR_FOLDER.fullmatch(name.name)):
        return ""
    return "/".join(name.parts[: -1 if hidden is None else hidden])


def _read(path: Path, name: str, folder: str, importer: str) -> RuleFile:
    data = _content(path)
    text, globs = _decoded(data, path), list[str]()
    if matter := _FRONT_MATTER.match(text):
        text, globs = "\n" * matter[0].count("\n") + text[matter.end() :], _globs(matter[1])
    try:
        return RuleFile(name, statements_in(text), folder, globs, importer, fingerprint(data))
    except InputError as error:
        raise InputError(error.message, place=str(path), hint=error.hint) from None


def _content(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise InputError("it is not an ordinary file", place=str(path), hint="give a Markdown file")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        hint = "give a Markdown file such as CLAUDE.md, or a folder of them"
        raise InputError(f"it cannot be read: {error.strerror}", place=str(path), hint=hint) from None
    if len(data) > MAX_BYTES:
        raise InputError(f"it is larger than {MAX_BYTES:,} bytes", place=str(path), hint="split it")
    return data


def _decoded(data: bytes, path: Path) -> str:
    try:
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError("it is not UTF-8 text", place=f"{path}:{line}", hint="save it as UTF-8") from None
    if "\0" in text:
        raise InputError("it is not text", place=str(path), hint="give a Markdown file, saved as UTF-8")
    # What a terminal would act on or hide could make a rule read otherwise than it works.
    text = re.sub(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff]", "", text)
    return re.sub(r"\r\n?", "\n", text).replace("\xa0", " ")


def _globs(matter: str) -> list[str]:
    """Cursor writes `globs: *.ts,*.tsx`, which is not YAML. Claude Code has `paths`, and Copilot `applyTo`."""
    found = re.search(r"(?m)^(?:globs|paths|applyTo):(.*(?:\n[ \t-].*)*)", matter)
    if not found or re.search(r"(?mi)^alwaysApply: *true", matter):
        return []
    globs = re.findall(
        r"(?:\{[^{}]*\}|\[\w[^\[\],]*\](?=[\w./])|[^\s,\"'\[\]])+", re.sub(r"(?m)^\s*- | #.*", "", found[1])
    )
    globs = [each for glob in globs if glob not in ("null", "~") for each in _expanded(glob)]
    return [] if {"*", "**", "**/*"}.intersection(globs) else list(dict.fromkeys(globs))


def _expanded(glob: str) -> list[str]:
    """Two pairs of braces at most, so that the number of globs stays small."""
    globs = [glob]
    for _ in range(2):
        parts = [re.fullmatch(r"(.*?)(?:\{([^{}]*)\}(.*))?", each) for each in globs]
        globs = [p[1] + way.strip() + (p[3] or "") for p in parts if p for way in (p[2] or "").split(",")[:20]]
    return globs


def _imports(file: RuleFile) -> Iterator[tuple[int, str]]:
    for statement in (each for each in file.statements if each.role != "example"):
        yield from ((statement.line, found["path"]) for found in _IMPORT.finditer(statement.words) if found["path"])
