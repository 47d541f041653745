"""Unified diffs: writing them, and reading their hunks as code fragments that can be parsed."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from difflib import unified_diff
from itertools import product

from anneal.features.repairs.fixes import FileChange

CONTEXT = 6  # the most unchanged lines to keep on either side of a fragment
_CONTINUES = {"elif": "if ...:", "else": "if ...:", "except": "try:", "finally": "try:"}


def lines_of(text: str) -> list[str]:
    """Split as git does. `splitlines` would also break at a form feed."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def diff_of(changes: Iterable[FileChange]) -> str:
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for path, before, after in changes
        for line in unified_diff(lines_of(before), lines_of(after), f"a/{path}", f"b/{path}")
    )


def changed_lines(diff: str, signs: str = "+-") -> list[str]:
    """The changed lines, each with its sign and without its indentation."""
    lines = (line for line in diff.splitlines() if line[1:].strip() and not line.startswith(("+++ ", "--- ")))
    return [f"{line[0]} {line[1:].strip()}" for line in lines if line[0] in signs]


def hunks(diff: str) -> Iterator[FileChange]:
    for section in re.split(r"^\+\+\+ (?:b/)?", diff.replace("\r\n", "\n"), flags=re.MULTILINE)[1:]:
        path, *bodies = re.split(r"\n@@ .*", re.split(r"\n(?:diff --git |--- (?:a/|/dev/null))", section)[0])
        for body in bodies:
            lines = body.split("\n")[1:]
            before, after = ("".join(f"{x[1:]}\n" for x in lines if x[:1] in ("", " ", sign)) for sign in "-+")
            yield FileChange(path.strip(), before, after)


def parsed(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def compiles(source: str) -> bool:
    """Stricter than parsing: it also refuses a repeated keyword, or a `return` outside a function. Nothing is run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool(compile(source, "", "exec", dont_inherit=True))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def completed(change: FileChange) -> FileChange | None:
    """The change as two modules: as much of its context as parses, inside the blocks that its indentation implies."""
    if parsed(change.before) and parsed(change.after):
        return change
    old, new = change.before.splitlines(), change.after.splitlines()
    lead = _shared(old, new)
    trail = _shared(old[lead:][::-1], new[lead:][::-1])
    cuts = product(range(max(0, lead - CONTEXT), lead + 1), range(max(0, trail - CONTEXT), trail + 1))
    for start, end in sorted(cuts, key=sum):
        before, after = (_as_module(lines[start : len(lines) - end]) for lines in (old, new))
        if before and parsed(before) and parsed(after):
            return FileChange(change.path, before, after)
    return None


def _shared(old: list[str], new: list[str]) -> int:
    return next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def _as_module(lines: list[str]) -> str:
    code = [(len(line) - len(line.lstrip()), line.strip()) for line in lines if line.strip()[:1] not in ("", "#")]
    if not code:
        return ""
    headers: list[str] = []
    depth = code[0][0] + 1
    for number, (indent, text) in enumerate([*code, (0, "")]):
        if indent < depth:  # it lies in a block, or follows one, whose header is out of sight
            header = _CONTINUES.get(re.split(r"\W", text)[0])
            if number:
                headers.insert(0, " " * indent + (header or "if ...:"))
            elif header:
                headers.insert(0, f"{' ' * indent}{header} pass")
            depth = indent
    indent, last = code[-1]
    return "\n".join([*headers, *lines, *([" " * (indent + 4) + "pass"] if last.endswith(":") else []), ""])
