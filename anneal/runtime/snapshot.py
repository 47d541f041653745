"""The one boundary between a host's Python values and conditions: each value is copied into its JSON."""

import json
import math
from collections import deque
from collections.abc import Mapping, MappingView, Set
from copy import deepcopy
from dataclasses import fields, is_dataclass
from datetime import date, time
from enum import Enum
from numbers import Number
from types import SimpleNamespace
from typing import Any

from anneal.conditions.values import MAX_NESTING, UNKNOWN, Gap, Masked, is_gap, same
from anneal.errors import InputError

AS_THEY_ARE = frozenset({str, int, bool, type(None), Masked, Gap})
"""Immutable, and JSON already. A float is not among them, since it may be NaN."""
_SPELLED = frozenset({"uuid", "pathlib", "ipaddress", "pydantic", "pydantic_core"})
"""The packages whose values are text in JSON. They are named, so that none of them need be imported."""
_LARGEST_INTEGER = 10**4000  # Python refuses to write much longer ones


def snapshot(value: Any) -> Any:
    """A copy as JSON data. Each part that has no JSON, such as NaN or an open file, is UNKNOWN. It never raises."""
    return _copy(value, ())


def context_of(given: Any) -> dict[str, Any]:
    """Key by key, so that one that JSON cannot hold costs no other."""
    parts = (
        [snapshot({key: value}) for key, value in given.items()] if isinstance(given, Mapping) else [snapshot(given)]
    )
    if not (isinstance(given, Mapping) or isinstance(parts[0], dict)):
        raise InputError(f"a context cannot be a {type(given).__name__}", hint="give a dict")
    return {key: value for part in parts if part is not UNKNOWN for key, value in part.items()}


def in_hosts_terms(args: dict[str, Any], judged: Any, given: Any) -> dict[str, Any]:
    """A copy of a decision's arguments, with the host's own object for each that is as it was judged."""
    own = given if isinstance(given, Mapping) and isinstance(judged, dict) else {}
    return {
        name: own[name] if name in own and same(value, judged[name]) else deepcopy(value)
        for name, value in args.items()
    }


def _copy(value: Any, within: tuple[int, ...]) -> Any:
    if (kind := type(value)) is int:
        return value if abs(value) < _LARGEST_INTEGER else UNKNOWN
    if kind in AS_THEY_ARE:
        return value
    if kind is float:
        return value if math.isfinite(value) else UNKNOWN
    if len(within) >= MAX_NESTING or id(value) in within:
        return UNKNOWN
    within += (id(value),)
    try:
        if kind is dict:
            return {
                key if type(key) is str else _key(key): part if type(part) is str else _copy(part, within)
                for key, part in value.items()
            }
        return [_copy(part, within) for part in value] if kind is list else _copy(_plainer(value), within)
    except Exception:  # a host's object runs the host's code
        return UNKNOWN


def _key(key: Any) -> str:
    if isinstance(plain := snapshot(key), dict | list | Gap):
        raise TypeError("JSON has no such key")
    return plain if isinstance(plain, str) else json.dumps(plain)


def _plainer(value: Any) -> Any:
    """One step towards JSON."""
    match value:
        case Enum():
            return value.value
        case str():
            return str.__str__(value)
        case bytes() | bytearray():
            return value.decode()
        case date() | time():
            return value.isoformat()
        case Mapping():
            return dict(value)
        case list() | tuple() | deque() | MappingView():
            return list(value)  # type: ignore[arg-type]
        case Set():
            return sorted(map(snapshot, value), key=as_json)  # the same in every process
        case BaseException():
            return f"{type(value).__name__}: {value}"
        case SimpleNamespace():
            return vars(value)
    kind = type(value)
    if hasattr(kind, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(kind, "tolist"):  # NumPy's scalars and arrays
        return value.tolist()
    if is_dataclass(kind) or hasattr(kind, "__attrs_attrs__"):
        return {each.name: getattr(value, each.name) for each in getattr(kind, "__attrs_attrs__", ()) or fields(kind)}
    if isinstance(value, Number):
        whole, number = isinstance(value, int), float(value)  # type: ignore[arg-type]
        return round(value) if whole or (number.is_integer() and not isinstance(value, float)) else number  # type: ignore[call-overload]
    is_spelled = any(base.__module__.partition(".")[0] in _SPELLED for base in kind.__mro__)
    return str(value) if is_spelled and not hasattr(kind, "get_secret_value") else UNKNOWN


def _written(value: Any) -> Any:
    return None if is_gap(plain := snapshot(value)) else plain


as_json = json.JSONEncoder(default=_written, skipkeys=True, separators=(",", ":")).encode
"""What is unknown is written as null."""


def as_text(value: Any) -> str:
    """A tool's result for a model to read. One that has no JSON is shown as Python prints it."""
    if (plain := snapshot(value)) is UNKNOWN:
        return str(value)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False, default=_written)
