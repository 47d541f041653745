"""Whether an episode is a later export of one that was still running."""

from collections.abc import Mapping
from typing import Any

from anneal.model.trajectory import text_of

Episode = Mapping[str, Any]
_PROMPTS = ("user", "developer")


def extends(later: Episode, earlier: Episode) -> bool:
    """All that `earlier` says still holds, and its steps keep their numbers. Messages and context may be added."""
    old, new = earlier["messages"], later["messages"]
    return (
        bool(old)
        and all(earlier.get(key) in (None, later.get(key)) for key in ("task", "time", "model"))
        and (earlier.get("context") or {}).items() <= (later.get("context") or {}).items()
        and ((len(old) <= len(new) and all(map(_continues, new, old))) or _is_read_better(new, old))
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


def _is_read_better(new: list[Any], old: list[Any]) -> bool:
    """The same session, stored by a version that took notices for the user's words, or missed words typed mid-turn."""
    steps, words = zip(*map(_steps_and_words, (new, old)), strict=True)
    is_finer = any(message["role"] == "developer" or message.get("queued") for message in new)
    if not (is_finer and 0 < len(steps[1]) <= len(steps[0]) and all(map(_continues, *steps))):
        return False
    remaining = iter(words[0])
    return all(word in remaining for word in words[1]) and _spoken_for(new) >= _spoken_for(old)


def _steps_and_words(messages: list[Any]) -> tuple[list[Any], list[str]]:
    steps = [{k: v for k, v in m.items() if k != "agent"} for m in messages if m["role"] not in _PROMPTS]
    return steps, [word for m in messages if m["role"] in _PROMPTS for word in text_of(m.get("content")).split()]


def _spoken_for(messages: list[Any]) -> int:
    return sum(message["role"] == "developer" for message in messages)


def _calls(*messages: Mapping[str, Any]) -> list[Any]:
    return [call for message in messages for call in message.get("tool_calls") or ()]


def _starts(whole: list[Any], part: list[Any]) -> bool:
    return whole[: len(part)] == part
