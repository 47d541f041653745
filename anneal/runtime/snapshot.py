"""Copying a host's value into plain JSON data, so that what a run saw cannot change later."""

import json
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from enum import Enum
from numbers import Integral, Number
from typing import Any

from anneal.conditions.values import UNKNOWN, Gap


def _as_data(value: Any) -> Any:
    if isinstance(value, Gap):
        return None
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return list(value)
    if isinstance(value, Number):
        return int(value) if isinstance(value, Integral) else float(value)  # type: ignore[arg-type]
    if isinstance(value, Enum):
        return value.value
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


as_json = json.JSONEncoder(default=_as_data, skipkeys=True, separators=(",", ":")).encode


def snapshot(value: Any) -> Any:
    """A copy as JSON data, or UNKNOWN for what JSON cannot hold, such as a structure that contains itself."""
    if value is None or type(value) in (str, int, float, bool, Gap):
        return value
    try:
        return json.loads(as_json(value))
    except (ValueError, TypeError, RecursionError):
        return UNKNOWN
