"""Codex's rollout files and the output of `codex exec --json`. A session is an episode, with its sub-agents' work."""

import re
from collections.abc import Iterator
from typing import Any

from anneal.conditions.values import get, read_result
from anneal.model.trajectory import text_of
from anneal.traces import logs, unread
from anneal.traces.builder import Data, Imported, call, delegated, fingerprint, first, present, result, said, turn
from anneal.traces.formats import openai_responses
from anneal.traces.logs import LogFormat, Timed
from anneal.traces.parts import assembled, by_speaker, listed

_EVENTS = ("thread.started", "turn.started", "turn.completed", "turn.failed", "error")
_ITEMS = ("item.started", "item.updated", "item.completed")
_KEPT = ("session_meta", "turn_context", "response_item")
_UNKEPT = (
    "event_msg",
    "compacted",
    "world_state",
    "inter_agent_communication_metadata",
    "token_usage_record",
    *_EVENTS,
)
"""Events repeat the items, for the screen."""
_NOTICE = re.compile(r"# AGENTS\.md instructions|Warning: (apply_patch was requested|The maximum number of unified)")
_INSERTED = re.compile(
    r"\w+_(context|instructions|notification)|skill|turn_aborted|user_shell_command|recommended_plugins|hook_prompt"
    r"|user_action|image"
)
_FAILED = re.compile(r"(?:(?!Output:).*\n){0,4}?(?:Exit code:|Process exited with code) -?[1-9]")
_ARGUMENTS = {
    "command_execution": ("command",),
    "file_change": ("changes",),
    "web_search": ("query",),
    "collab_tool_call": ("prompt", "receiver_thread_ids"),
}


def _opens(record: Data, opening: Data | None) -> bool:
    """A fork's file goes on with a copy of the one that it came from, whose first line is copied too."""
    if record.get("type") != "session_meta":
        return record.get("type") == "thread.started" or record.keys() - {"git"} == {"id", "timestamp", "instructions"}
    forked_from = _about(opening or {}).get("forked_from_id")
    return not forked_from or _about(record).get("id") != forked_from


def _continues(record: Data) -> bool:
    is_bare_item = record.get("type") == "message" or "record_type" in record or openai_responses.is_item(record)
    return "payload" in record or record.get("type") in (*_EVENTS, *_ITEMS) or is_bare_item


LOG = LogFormat("codex", _opens, _continues)


def _about(opening: Data) -> Data:
    """The first files had no `payload` around their lines."""
    return payload if isinstance(payload := opening.get("payload"), dict) else opening


def _parent(about: Data) -> Any:
    spawned = get(get(get(about.get("source"), "subagent"), "thread_spawn"), "parent_thread_id")
    return about.get("parent_thread_id") or (spawned if isinstance(spawned, str) else None)


def fits(record: Data) -> bool:
    return bool(logs.line_of(record, LOG.name)) or (record.get("type") in _KEPT and "payload" in record)


def parts_of(record: Data, file: str) -> Iterator[tuple[str, tuple[bool, Data]]]:
    _, opening, record = logs.line_of(record, LOG.name) or (None, {}, record)
    about, kind = _about(opening), record.get("type")
    session = about.get("session_id") or _parent(about) or first(about, "id", "thread_id") or file
    if record is opening or kind in (*_KEPT, *_ITEMS) or kind == "message" or openai_responses.is_item(record):
        yield str(session), (record is opening, record)
    elif kind not in _UNKEPT and "record_type" not in record:
        unread.note("line of type", kind)


def read(lines: list[tuple[bool, Data]]) -> Iterator[Imported]:
    """A rollout says more than the output of the same run does."""
    found = logs.separate(lines)
    if rollouts := [log for log in found if log[0].get("type") != "thread.started"]:
        rollouts.sort(key=lambda log: bool(_parent(_about(log[0]))))
        seen: set[str] = set()
        messages = logs.interleaved([list(_rollout(log, seen)) for log in rollouts])
    else:
        messages = [message for log in found for message in _output(log)]
    main = (rollouts or found)[0]
    about = _about(main[0])
    model = next((line["payload"].get("model") for line in main if line.get("type") == "turn_context"), None)
    id = first(about, "id", "thread_id") or f"codex-{fingerprint(messages)}"
    if messages:
        yield Imported(present(id=id, messages=messages, model=model, time=main[0].get("timestamp")), about)


def _rollout(log: list[Data], seen: set[str]) -> Iterator[Timed]:
    """`seen` has the items of the session's earlier logs, since a sub-agent's may start with a copy of them."""
    about, timed = _about(log[0]), list[Timed]()
    is_delegated = _parent(about) or (isinstance(about.get("source"), dict) and "subagent" in about["source"])
    agent = str(first(about, "agent_role", "agent_nickname") or "sub-agent") if is_delegated else None
    items = [(line, _about(line)) for line in log if line.get("type") not in ("session_meta", "turn_context", None)]
    is_fork = bool(about.get("forked_from_id"))
    own = [(line, item) for line, item in items if not ((is_fork or "call_id" in item) and fingerprint(item) in seen)]
    seen.update(fingerprint(item) for _, item in own)
    for line, item in own:
        for message in _item(item):
            last = timed[-1][1:] if timed else ()
            if len(joined := openai_responses.joined([*last, message])) == len(last):
                timed[-1] = timed[-1][0], joined[0]
            else:
                timed.append((str(line.get("timestamp")), message))
    return ((time, delegated(message, agent) if agent else message) for time, message in timed)


def _item(item: Data) -> list[Data]:
    if item.get("role") == "user":
        texts = (text_of([part] if isinstance(part, dict) else part) for part in listed(item.get("content")))
        return assembled(
            "user", (part for text in texts if text != "</image>" for part in by_speaker(text, _NOTICE, _INSERTED))
        )
    if item.get("type") == "agent_message":  # from another agent
        return [said("developer", text_of(item.get("content")))]
    if item.get("type") == "ghost_snapshot":
        return []
    if item.get("namespace") and item.get("name"):
        item = item | {"name": f"{item['namespace'].removesuffix('__')}__{item['name']}"}
    messages = openai_responses.messages_of(item)
    return [m | {"is_error": True} if m["role"] == "tool" and _has_failed(m["content"]) else m for m in messages]


def _has_failed(output: Any) -> bool:
    """A command's exit code is in a heading above its output, or in older files beside it."""
    code = get(get(read_result(output), "metadata"), "exit_code")
    return code != 0 if isinstance(code, int) else bool(_FAILED.match(text_of(output)))


def _output(log: list[Data]) -> Iterator[Data]:
    begun = set()
    for event in log[1:]:
        item, is_done = event["item"], event["type"] == "item.completed"
        kind, id = first(item, "type", "item_type"), item["id"]
        if kind in (*_ARGUMENTS, "mcp_tool_call"):
            if id not in begun and (is_done or kind != "web_search"):  # a search begins without its query
                begun.add(id)
                yield turn(None, [_call(kind, item)])
            if is_done:
                got = item.get("result") or {}
                answer = (
                    first(item, "aggregated_output", "error")
                    or got.get("structured_content")
                    or text_of(got.get("content"))
                )
                yield result(id, answer, item.get("status") in ("failed", "declined") or None)
        elif is_done and kind in ("agent_message", "assistant_message"):
            yield turn(item["text"], [])
        elif is_done and kind not in ("reasoning", "todo_list", "error"):
            unread.note("item", kind)


def _call(kind: str, item: Data) -> Data:
    if kind == "mcp_tool_call":
        return call(item["id"], f"mcp__{item['server']}__{item['tool']}", item.get("arguments"))
    return call(item["id"], item.get("tool") or kind, {key: item.get(key) for key in _ARGUMENTS[kind]})
