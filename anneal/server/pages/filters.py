"""The templates' filters. They return plain text, which the templates escape."""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from anneal.conditions.english import claim
from anneal.conditions.parser import parse
from anneal.conditions.values import is_gap
from anneal.errors import AnnealError, StoreError
from anneal.model.calls import as_sent
from anneal.model.effects import DecisionKind
from anneal.model.english import statements
from anneal.model.versions import PatchStatus, Version
from anneal.server.pages import layout
from anneal.server.pages.faults import fault_in
from anneal.text import counted

_SOURCES = {
    "written": "Written",
    "correction": "Learned from corrections",
    "tool_error": "Learned from tool errors",
    "contrast": "Learned from failed episodes",
    "model": "Suggested by a model",
}


def words(name: str) -> str:
    return capital(name.replace("_", " "))


def capital(text: str) -> str:
    """A sentence that begins with an id, such as `to-b@1` or `get_order`, keeps its spelling."""
    return text if re.match(r"\S*([-_@\d]|\.\w)", text) else text[:1].upper() + text[1:]


def value(data: Any) -> str:
    return "unreadable" if is_gap(data) else json.dumps(data, ensure_ascii=False, default=str)


def moment(when: str | float) -> str:
    time = datetime.fromisoformat(when) if isinstance(when, str) else datetime.fromtimestamp(when, UTC)
    return f"{time.day} {time:%b %Y, %H:%M} UTC"


def decision(kind: str) -> str:
    match DecisionKind(kind):
        case DecisionKind.ALLOW:
            return "Allowed"
        case DecisionKind.REWRITE:
            return "Changed"
        case DecisionKind.REQUIRE:
            return "Another call first"
        case DecisionKind.SKIP:
            return "Skipped"
        case DecisionKind.ESCALATE:
            return "Handed to a person"
        case DecisionKind.BLOCK:
            return "Refused"


def status(version: Version) -> str:
    return f"Canary {version.percent:g}%" if version.status == PatchStatus.CANARY else words(version.status)


def advice(hint: str | None) -> str:
    """A hint, unless it is about the command line: the page has a control for that."""
    return "" if not hint or "`anneal " in hint or "--" in hint else hint


def error_line(error: AnnealError) -> str:
    """An error in one line. The place of a `StoreError` is the database's address, which visitors must not see."""
    line = f"{error.place}: {error.message}" if error.place and not isinstance(error, StoreError) else error.message
    return f"{line} ({error.hint})" if advice(error.hint) else line


FILTERS: dict[str, Callable[..., Any]] = {
    **{
        function.__name__: function for function in (words, capital, value, counted, moment, status, advice, error_line)
    },
    **{function.__name__: function for function in (layout.layout, layout.columns, layout.gist, layout.indented)},
    "changes": layout.changes,
    "as_sent": as_sent,
    "fault_in": fault_in,
    "statements": lambda version: statements(version.patch.rule),
    "claim": lambda condition: claim(parse(condition)),
    "decision": decision,
    "source": lambda source: _SOURCES.get(source, f"From {source.replace('_', ' ')}"),
    "percent": lambda share: f"{share:.1%}".replace(".0%", "%"),
    "present": lambda data: not is_gap(data),
    "options": lambda names: [(name, name) for name in names],
}
