"""A tool's error without its particulars, so that errors with one cause read the same."""

import json
import re
import sys
from collections.abc import Mapping
from typing import Any

from anneal.learn.model.excerpts import cut, texts_in

GAP = "…"
LONGEST = 140
_PARTICULAR = re.compile(
    r"""(?<!\w)(?:'[^']*'|"[^"]*"|`[^`]*`)(?!\w)"""  # quoted
    r"|\S*[/\\@]\S*[^\s,.;:)]"  # a path or an address
    r"|[#$€£-]?[A-Za-z_-]*\d(?:[A-Za-z\d_-]|[.,:]\d)*"  # a number, a date or an id
)
_STATUS = re.compile(r"(?:(?:HTTP|status|code|error)\W{0,2}|^)[45]\d\d\b", re.IGNORECASE)


def cause_of(result: Any, args: Mapping[str, Any]) -> str:
    text = _message(result)[: 4 * LONGEST].removeprefix("Error:").strip()
    for value in sorted((value for value in texts_in(args) if len(value) > 2 and value in text), key=len, reverse=True):
        text = re.sub(rf"(?<![\w-]){re.escape(value)}(?![\w-])", GAP, text)
    statuses = {found.end() for found in _STATUS.finditer(text)}
    text = _PARTICULAR.sub(lambda found: found[0] if found.end() in statuses else GAP, text)
    text = re.sub(rf"#?{GAP}(?:[\s,]*{GAP})*", GAP, " ".join(text.split()))
    return sys.intern(cut(text.rstrip("."), LONGEST) or "no message")


def _message(result: Any) -> str:
    """The line that says what went wrong: the last of a traceback, or else the first."""
    if isinstance(result, dict):
        inner = next(
            (result[key] for key in ("message", "error", "detail") if isinstance(result.get(key), str | dict)), 0
        )
        return _message(inner) if inner else json.dumps(result, ensure_ascii=False, default=str).replace('"', "")
    lines = ("" if result is None else str(result)).strip().splitlines() or [""]
    return lines[-1] if any(line.startswith("Traceback") for line in lines) else lines[0]
