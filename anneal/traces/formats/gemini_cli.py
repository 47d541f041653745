"""Gemini CLI's saved sessions and its `stream-json` output. A session is an episode, with its sub-agents' work."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePath

from anneal.traces import logs, unread
from anneal.traces.builder import Data, Imported, call, delegated, first, present, result, said, turn
from anneal.traces.formats import gemini, openai_responses
from anneal.traces.logs import LogFormat, Timed
from anneal.traces.parts import Part, assembled, by_speaker, listed

_EVENTS = ("message", "tool_use", "tool_result", "error", "result")
_SCREEN = ("info", "error", "warning")
_NOTICE = re.compile(
    r"This is the Gemini CLI\. We are setting up|System: |Here is (the user's editor|a summary of changes)"
)
_INSERTED = re.compile(r"session_context|hook_context|state_snapshot")
_FAILED = re.compile(r"^(Exit Code:|Command exited with code:) -?[1-9]", re.MULTILINE)
"""A command that fails still has the status `success`."""
_SHELL = "run_shell_command"
_FILES = "--- Content from referenced files ---"


def _opens(record: Data, _: Data | None) -> bool:
    return {"sessionId", "projectHash"} <= record.keys() or (record.get("type") == "init" and "session_id" in record)


def _continues(record: Data) -> bool:
    is_entry = {"type", "timestamp"} <= record.keys() and ("id" in record or record["type"] in _EVENTS)
    return is_entry or bool(record.keys() & {"$set", "$rewindTo"})


LOG = LogFormat("gemini-cli", _opens, _continues)


def fits(record: Data) -> bool:
    return bool(logs.line_of(record, LOG.name)) or _is_prompt(record)


def _is_prompt(record: Data) -> bool:
    """`logs.json`, beside the sessions, repeats what the user typed."""
    return {"sessionId", "messageId"} <= record.keys() and isinstance(record.get("message"), str)


def parts_of(record: Data, file: str) -> Iterator[tuple[str, tuple[bool, Data]]]:
    """A sub-agent's file is in a folder that is named after the session."""
    if line := logs.line_of(record, LOG.name):
        folder = PurePath(file).parent.name if line.opening.get("kind") == "subagent" else None
        session = folder if folder not in (None, "", "chats") else first(line.opening, "sessionId", "session_id")
        yield str(session), (line.record is line.opening, line.record)
    elif not _is_prompt(record):
        raise KeyError("sessionId")


def read(lines: list[tuple[bool, Data]]) -> Iterator[Imported]:
    """A saved session says more than the output of the same run does."""
    found = logs.separate(lines)
    saved = [log for log in found if "sessionId" in log[0]]
    own = [log for log in saved if log[0].get("kind") != "subagent"]
    entries = _entries([line for log in own for line in log])
    agents = [_session(entries)]
    for log in (log for log in saved if log[0].get("kind") == "subagent"):
        agents.append([(time, delegated(message, "sub-agent")) for time, message in _session(_entries(log))])
    messages = logs.interleaved(agents) if saved else [message for log in found for message in _output(log)]
    opening = (own or saved or found)[0][0]
    model = next(filter(None, (each.get("model") for each in (opening, *entries))), None)
    id, time = first(opening, "sessionId", "session_id"), first(opening, "startTime", "timestamp")
    if messages:
        yield Imported(present(id=id, messages=messages, model=model, time=time), opening)


def _entries(lines: list[Data]) -> list[Data]:
    """An entry is written again as it grows. What a rewind or a summary takes out of the history did still happen."""
    entries: dict[str, Data] = {}
    for line in lines:
        for entry in line.get("messages") or ([line] if "id" in line else ()):
            entries[entry["id"]] = entry
        for entry in (line.get("$set") or {}).get("messages") or ():
            entries.setdefault(entry["id"], entry)
    return list(entries.values())


def _session(entries: list[Data]) -> list[Timed]:
    """Calls and results are listed under `toolCalls`, and may come again as parts of that entry or a later one."""
    timed: list[Timed] = []
    seen: set[tuple[bool, str]] = set()

    def is_new(part: Part) -> bool:
        if not (isinstance(part, dict) and (id := first(part, "id", "tool_call_id"))):
            return True
        was_seen = ("role" in part, id) in seen
        seen.add(("role" in part, id))
        return not was_seen

    for entry in entries:
        time, kind, made = str(entry.get("timestamp")), entry.get("type"), entry.get("toolCalls") or ()
        if kind not in ("user", "gemini", *_SCREEN):
            unread.note("message of type", kind)
        elif kind not in _SCREEN:
            parts = [gemini.part_of(part) for part in listed(entry.get("content"))]
            # Some providers use an id again, so a call under `toolCalls` is always a new one.
            seen.update((is_result, each.get("id")) for each in made for is_result in (False, True))
            parts = list(filter(is_new, _typed(parts) if kind == "user" else parts))
            parts += [call(each.get("id"), each["name"], each.get("args")) for each in made]
            timed += [(time, message) for message in assembled("user" if kind == "user" else "assistant", parts)]
            timed += [(str(each.get("timestamp") or time), answer) for each in made if (answer := _answer(each))]
    return timed


def _typed(parts: list[Part]) -> Iterator[Part]:
    """The files that a prompt names with `@` follow it, and what a tool has read follows its result."""
    is_inserted = False
    for part in parts:
        if isinstance(part, str):
            is_inserted = is_inserted or part.strip() == _FILES
            yield from [said("developer", part)] if is_inserted else by_speaker(part, _NOTICE, _INSERTED)
        else:
            is_inserted = is_inserted or part is not None
            yield part


def _answer(made: Data) -> Data | None:
    """`result` may hold the results of the whole turn."""
    parts = [gemini.part_of(part) for part in listed(made.get("result"))]
    results = [part for part in parts if isinstance(part, dict) and "role" in part]
    own = next((each for each in results if each.get("tool_call_id") == made.get("id")), results[0] if results else {})
    failed = made.get("status") in ("error", "cancelled") or own.get("is_error")
    content = own["content"] if own else "\n".join(part for part in parts if isinstance(part, str))
    failed = failed or (made["name"] == _SHELL and bool(_FAILED.search(str(content))))
    return result(made.get("id"), content, failed or None) if parts or failed else None


def _output(log: list[Data]) -> list[Data]:
    messages: list[Data] = []
    for before, event in pairwise(log):
        kind = event.get("type")
        if kind == "message" and event.get("delta") and before.get("delta"):
            messages[-1]["content"] += event["content"]
        elif kind == "message":
            messages.append(said(event["role"], event["content"]))
        elif kind == "tool_use":
            messages.append(turn(None, [call(event.get("tool_id"), event["tool_name"], event.get("parameters"))]))
        elif kind == "tool_result":
            answer = (event.get("error") or {}).get("message") or event.get("output") or ""
            failed = event.get("status") == "error" or bool(_FAILED.match(answer))
            messages.append(result(event.get("tool_id"), answer, failed or None))
        elif kind not in _EVENTS:
            unread.note("line of type", kind)
    return openai_responses.joined(messages)
