"""A call as a person types or reads it: `assign_ticket(group="B")`."""

import ast
import json
import re
from typing import Any

from anneal.errors import InputError
from anneal.model.episode import Call

_WORDS = {"true": True, "false": False, "null": None}
_HINT = """write it like 'assign_ticket(group="B")' or 'assign_ticket {"group": "B"}'"""


def read_call(text: str) -> Call:
    """Takes `tool(k=v)`, `tool {JSON}`, `tool({JSON})`, a bare `tool`, or `{"tool": ..., "args": ...}`."""
    tool, rest = re.split(r"(?=[\s({]|$)", text.strip(), maxsplit=1)
    rest = rest.strip()
    try:
        if not tool:
            return Call.of(json.loads(rest))
        inner = rest[1:-1].strip() if rest.startswith("(") and rest.endswith(")") else rest
        return Call.of({"tool": tool, "args": read_fields(inner)})
    except (ValueError, RecursionError):
        raise InputError(f"cannot read the call {text[:80]!r}", hint=_HINT) from None


def read_fields(text: str) -> dict[str, Any]:
    """Takes a JSON object, or `k=v, k=v` where a bare word is text."""
    try:
        if text.lstrip().startswith("{"):
            return dict(_literal(ast.parse(text.strip(), mode="eval").body) if "'" in text[:3] else json.loads(text))
        call = ast.parse(f"f({text})", mode="eval").body
        if isinstance(call, ast.Call) and not call.args and all(keyword.arg for keyword in call.keywords):
            return dict(json.loads(json.dumps({keyword.arg: _literal(keyword.value) for keyword in call.keywords})))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        pass
    raise InputError(f"cannot read {text[:80]!r}", hint="""give a JSON object, or fields such as 'tier="VIP", n=3'""")


def _literal(node: ast.expr | None) -> Any:
    match node:
        case ast.Name(word):
            return _WORDS.get(word, word)
        case ast.List(items):
            return [_literal(item) for item in items]
        case ast.Dict(keys, values):
            return dict(zip(map(_literal, keys), map(_literal, values), strict=True))
    return ast.literal_eval(node or "")


def as_sent(args: Any) -> Any:
    """Without the `place` that a coding agent's hooks add for conditions to read."""
    place = args.get("place") if isinstance(args, dict) else None
    is_added = isinstance(place, dict) and place.keys() >= {"root", "folder", "home"}
    return {name: value for name, value in args.items() if name != "place"} if is_added else args


def call_text(tool: str | None, args: object) -> str:
    if not isinstance(args, dict):
        return f"{tool}(?)"
    given = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in as_sent(args).items())
    return f"{tool}({', '.join(given)})"
