"""The end of Claude Code's transcript of a session, for what its events leave out."""

import json
import mmap
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from anneal.model.trajectory import text_of

NOTIFICATION = "<task-notification>"
"""How the prompt begins that tells the agent of a background task's end. No person wrote it."""
_NOT_THE_USER = (NOTIFICATION, "Stop hook feedback", "[Request interrupted")


def replies(transcript: object, since: float | None) -> list[str]:
    """What the agent has said to the user after the time `since`, or without times, since the user's last prompt."""
    found = []
    for record, time in _backwards(transcript):
        if (time <= since) if time and since else _is_prompt(record):
            break
        if _is_the_model(record) and (text := text_of(record["message"].get("content")).strip()):
            found.append(text)
    return found[::-1]


def last_active(transcript: object) -> float | None:
    """When the agent last spoke, or its last call ended or was interrupted."""
    for record, time in _backwards(transcript):
        content = record["message"].get("content")
        parts = [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []
        if _is_the_model(record) or any(part.get("type") == "tool_result" for part in parts):
            return time
    return None


def _is_the_model(record: dict[str, Any]) -> bool:
    return bool(record["type"] == "assistant" and record["message"].get("model") != "<synthetic>")


def _is_prompt(record: dict[str, Any]) -> bool:
    text = text_of(record["message"].get("content")).lstrip()
    return record["type"] == "user" and bool(text) and not (record.get("isMeta") or text.startswith(_NOT_THE_USER))


def _backwards(transcript: object) -> Iterator[tuple[dict[str, Any], float | None]]:
    """The main conversation's messages, the latest first, each with its time."""
    with (
        suppress(OSError, ValueError),  # there is no file yet, or it is empty
        Path(str(transcript)).open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        end = len(content)
        while end > 0:
            start = content.rfind(b"\n", 0, end)
            with suppress(ValueError, LookupError, TypeError):  # a line that is still being written
                record = json.loads(content[start + 1 : end])
                is_message = record["type"] in ("assistant", "user") and isinstance(record["message"], dict)
                if is_message and not record.get("isSidechain"):
                    stamp = record.get("timestamp")
                    yield record, datetime.fromisoformat(stamp).timestamp() if stamp else None
            end = start
