"""Whether an episode is a later export of one that was still running."""

from collections.abc import Mapping
from typing import Any

from anneal.model.trajectory import text_of

Episode = Mapping[str, Any]


def extends(later: Episode, earlier: Episode) -> bool:
    """All that `earlier` says still holds, and its steps keep their numbers. Messages and context may be added."""
    old, new = earlier["messages"], later["messages"]
    return (
        0 < len(old) <= len(new)
        and all(earlier.get(key) in (None, later.get(key)) for key in ("task", "time", "model"))
        and (earlier.get("context") or {}).items() <= (later.get("context") or {}).items()
        and all(map(_continues, new, old))
        and _starts(_calls(*new), _calls(*old))
    )


def _continues(later: Mapping[str, Any], earlier: Mapping[str, Any]) -> bool:
    """A reply is written block by block, so an export may have caught only its beginning."""
    return later == earlier or (
        later["role"] == earlier["role"] == "assistant"
        and text_of(later.get("content")).startswith(text_of(earlier.get("content")))
        and _starts(_calls(later), _calls(earlier))
        and all(later.get(key) == earlier[key] for key in earlier.keys() - {"content", "tool_calls"})
    )


def _calls(*messages: Mapping[str, Any]) -> list[Any]:
    return [call for message in messages for call in message.get("tool_calls") or ()]


def _starts(whole: list[Any], part: list[Any]) -> bool:
    return whole[: len(part)] == part
