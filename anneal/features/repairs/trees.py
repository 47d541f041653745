"""Concrete syntax trees, seen without their layout."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import cache, lru_cache
from typing import Any

import libcst as cst

from anneal.features.repairs.diffs import parsed

Node = cst.CSTNode
Nodes = tuple[Node, ...]

LITERALS = (cst.BaseNumber, cst.SimpleString, cst.Ellipsis)
REFERENCES = (cst.Name, cst.Attribute, cst.Subscript)
LABELS = ("Attribute.attr", "Arg.keyword", "FunctionDef.name", "ClassDef.name")
"""The roles in which a name is not an expression."""
HEADS = ("If.test", "ExceptHandler.type", "For.iter", "WithItem.item")
"""The roles in which an expression steers a block."""

_PUNCTUATION = {"lpar", "rpar", "lbracket", "rbracket", "lbrace", "rbrace", "comma", "semicolon", "dot", "equal"}
_SPACING = {"header", "footer", "indent", "leading_lines", "lines_after_decorators", "colon", "second_colon"}
_OF_FILES = {"encoding", "default_indent", "default_newline", "has_trailing_newline"}
_LAYOUT = _PUNCTUATION | _SPACING | _OF_FILES


def module_of(source: str) -> cst.Module | None:
    """Python's own parser goes first, since it refuses the depth of nesting that would crash libcst's."""
    try:
        return cst.parse_module(source) if parsed(source) else None
    except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError):
        return None


def code(nodes: Sequence[Any]) -> str:
    return "".join(map(cst.Module([]).code_for_node, nodes))


@cache
def _meaningful(kind: Any) -> tuple[str, ...]:
    return tuple(f.name for f in fields(kind) if f.name not in _LAYOUT and "whitespace" not in f.name)


def parts(node: Node) -> dict[str, Any]:
    """The fields that carry meaning. Each is a node, a tuple of nodes, text or None."""
    values = ((name, getattr(node, name)) for name in _meaningful(node.__class__))
    return {
        name: tuple(v) if isinstance(v, list) else None if v is cst.MaybeSentinel.DEFAULT else v for name, v in values
    }


def role_of(parent: Node, field: str) -> str:
    return f"{'If' if isinstance(parent, cst.While) else type(parent).__name__}.{field}"


def key(value: Any) -> Any:
    """Equal for code that differs only in layout, comments and quotes."""
    if isinstance(value, tuple):
        return tuple(map(key, value))
    return _key(value) if isinstance(value, Node) else value or None


@lru_cache(maxsize=1 << 16)
def _key(node: Node) -> str:
    if isinstance(node, cst.SimpleString):
        return f"{node.prefix}{node.raw_value!r}"
    return f"{type(node).__name__}({','.join(map(_spelled, parts(node).values()))})"


def _spelled(value: Any) -> str:
    return f"[{','.join(map(_key, value))}]" if isinstance(value, tuple) else str(key(value))


def children(node: Node) -> Iterator[tuple[Node, str]]:
    for field, value in parts(node).items():
        for child in value if isinstance(value, tuple) else (value,):
            if isinstance(child, Node):
                yield child, role_of(node, field)


def walk(nodes: Sequence[Node], role: str = "") -> Iterator[tuple[Node, str]]:
    """The nodes and all that is in them, in the order of their fields, each with its role in its parent."""
    stack = [(node, role) for node in reversed(nodes)]
    while stack:
        yield (top := stack.pop())
        stack += reversed(list(children(top[0])))


def names_in(nodes: Sequence[Node]) -> list[str]:
    names = (node.value for node, role in walk(nodes) if isinstance(node, cst.Name) and role not in LABELS)
    return list(dict.fromkeys(names))
