"""What Python source calls, imports, raises and catches, as plain data for conditions."""

import ast
import builtins
import re
import warnings
from collections.abc import Container, Iterator, Mapping
from typing import Any

_TELLING = (ast.Call, ast.Import, ast.ImportFrom, ast.Raise, ast.ExceptHandler)
_CLASS_HEADER = re.compile(r"^[ \t]*class[ \t]+(\w+)(?:\[[^\]\n]*\])?\(([^)]*)\)", re.MULTILINE)


def bases_in(source: str) -> dict[str, list[str]]:
    """Each class's bases by their last names. A pattern finds them, since parsing a whole project takes seconds."""
    return {name: re.findall(r"(\w+)\s*(?:,|\[|$)", bases) for name, bases in _CLASS_HEADER.findall(source)}


def constructs(
    path: str, source: str, bases: Mapping[str, list[str]], lines: Container[int] | None = None
) -> list[dict[str, Any]]:
    """The constructs that begin on `lines`. `names` includes a class's ancestors and a module's packages."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return []
    known = {**bases, **bases_in(source)}
    return [
        {"path": path, "line": node.lineno, "kind": kind, "names": names}
        for statement in tree.body
        if lines is None or any(line in lines for line in _span(statement))
        for node in ast.walk(statement)
        if isinstance(node, _TELLING) and (lines is None or node.lineno in lines)
        for kind, names in _named(node, known)
    ]


def _span(statement: ast.stmt) -> range:
    first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    return range(first, (statement.end_lineno or first) + 1)


def _named(node: ast.AST, bases: Mapping[str, list[str]]) -> Iterator[tuple[str, list[str]]]:
    match node:
        case ast.Call(function) if name := _dotted(function):
            yield "call", [name]
        case ast.Import(aliases):
            yield from (("import", _packages(alias.name)) for alias in aliases)
        case ast.ImportFrom(str(module), aliases, 0):
            yield from (("import", _packages(f"{module}.{alias.name}")) for alias in aliases)
        case ast.Raise(ast.Call(raised) | raised) if raised:
            # `raise error` and `raise make_error()` name no class, so nothing can be said of them.
            if (name := _dotted(raised).rpartition(".")[2]).lstrip("_")[:1].isupper():
                yield "raise", _ancestry(name, bases)
        case ast.ExceptHandler(caught):
            classes = caught.elts if isinstance(caught, ast.Tuple) else [caught]
            yield "except", [_dotted(each) if each else "bare" for each in classes]


def _dotted(node: ast.expr) -> str:
    names = []
    while isinstance(node, ast.Attribute):
        names.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(names)]) if isinstance(node, ast.Name) else ""


def _packages(module: str) -> list[str]:
    parts = module.split(".")
    return [".".join(parts[:count]) for count in range(len(parts), 0, -1)]


def _ancestry(name: str, bases: Mapping[str, list[str]]) -> list[str]:
    line = [name]
    for member in line:
        built_in = [base.__name__ for base in getattr(getattr(builtins, member, None), "__bases__", ())]
        line += [base for base in bases.get(member, built_in) if base not in line and base != "object"]
    return line
