"""Claude Code's transcripts and `stream-json` output. A session is an episode, its sub-agents' work included."""

import re
from collections.abc import Iterator
from typing import Any

from anneal.model.trajectory import text_of
from anneal.traces import unread
from anneal.traces.builder import Data, Imported, delegated, fingerprint, first, present
from anneal.traces.formats.anthropic import has_blocks, messages_of, part_of
from anneal.traces.parts import Part, assembled, by_speaker, listed

_BOOKKEEPING = ("summary", "file-history-snapshot", "queue-operation")
_UNKEPT = (
    *_BOOKKEEPING,
    *("system", "progress", "attachment", "last-prompt", "custom-title", "ai-title", "tag", "mode", "permission-mode"),
    *("agent-name", "agent-color", "agent-setting", "pr-link", "frame-link", "worktree-state", "content-replacement"),
    *("attribution-snapshot", "file-history-delta", "fork-context-ref", "cost-state", "atis-latch", "tools-used"),
    *("api-request", "api-request-shape", "api-request-blob", "api-request-route", "call-started"),
    *("result", "stream_event", "rate_limit_event", "tool_progress", "tool_use_summary", "auth_status"),
)
_SUB_AGENT = "sub-agent"
_NOTICE = re.compile(
    r"<([\w-]+-notification|teammate-message|local-command-\w+|bash-std(out|err)|user-prompt-submit-hook)[ >]"
    r"|\[Request interrupted by user|\[SYSTEM NOTIFICATION"
)
_INSERTED = re.compile(r"system-reminder|ide_\w+")


def fits(record: Data) -> bool:
    in_session = "sessionId" in record or "session_id" in record
    is_line = "type" in record and (in_session or record["type"] in _BOOKKEEPING)
    return "messages" not in record and (is_line or _is_index(record))


def _is_index(record: Data) -> bool:
    """A project's folder has a list of its sessions, and a note on each sub-agent."""
    return "type" not in record and (
        "agentType" in record or record.keys() - {"originalPath"} == {"version", "entries"}
    )


def parts_of(record: Data) -> Iterator[tuple[str, Data]]:
    session = first(record, "sessionId", "session_id")
    if record.get("type") == "progress" and (data := record.get("data") or {}).get("type") == "agent_progress":
        record = data["message"] | {"isSidechain": True, "parent_tool_use_id": record.get("parentToolUseID")}
    if record.get("type") == "attachment" and (queued := record["attachment"]).get("type") == "queued_command":
        # What arrives while the agent works, from the user or from a sub-agent, has no line of the usual kind.
        is_meta = queued.get("isMeta") or queued.get("commandMode") not in (None, "prompt")
        record = record | {
            "type": "user",
            "message": {"content": queued.get("prompt")},
            "isMeta": is_meta,
            "queued": True,
        }
        record |= present(origin=queued.get("origin"))
    if record.get("type") in ("user", "assistant"):
        line = {key: value for key, value in record.items() if key not in ("message", "toolUseResult")}
        message = {"role": record["type"]} | record["message"]
        yield str(session), line | {"session": session, "message": message}
    elif record.get("type") not in _UNKEPT and not _is_index(record):
        unread.note("line of type", record.get("type"))


def read(lines: list[Data]) -> Iterator[Imported]:
    lines = list({line.get("uuid") or number: line for number, line in enumerate(lines)}.values())
    if all(line.get("timestamp") for line in lines):  # a sub-agent may have a file of its own
        lines.sort(key=lambda line: line["timestamp"])
    messages: list[Data] = []
    turns: dict[str, Data] = {}
    for line, agent in _attributed(list(_without_copies(lines))):
        for message in messages_of(line["message"]) if agent else _by_speaker(line):
            if agent:
                message = delegated(message, agent)
            message |= present(queued=line.get("queued"))
            # One reply is written as a line for each block, all under the reply's id.
            reply = line["message"].get("id") if message["role"] == "assistant" else None
            if reply and (begun := turns.setdefault(reply, message)) is not message:
                _extend(begun, message)
            else:
                messages.append(message)
    models = (line["message"].get("model") for line in lines if not line.get("isSidechain"))
    model = next((name for name in models if name and name != "<synthetic>"), None)
    id = lines[0]["session"] or lines[0].get("uuid")
    yield Imported(present(id=id, messages=messages, model=model, time=lines[0].get("timestamp")), lines[0])


def _without_copies(lines: list[Data]) -> Iterator[Data]:
    """A sub-agent that inherits the conversation starts with a copy of calls that another has made."""
    makers: dict[str, Any] = {}
    for line in sorted(lines, key=lambda line: bool(line.get("agentId"))):
        if has_blocks(line["message"]):
            makers.setdefault(fingerprint(line["message"]["content"]), line.get("agentId"))
    for line in lines:
        if (
            not (agent := line.get("agentId"))
            or makers.get(fingerprint(line["message"].get("content")), agent) == agent
        ):
            yield line


def _by_speaker(line: Data) -> list[Data]:
    """Notifications, reminders and other agents' messages are written as the user's, and get the role `developer`."""
    message = line["message"]
    if message["role"] != "user":
        return messages_of(message)
    origin = line["origin"].get("kind") if isinstance(line.get("origin"), dict) else None
    if origin not in (None, "human") or any(map(line.get, ("isMeta", "isCompactSummary", "isSynthetic"))):
        return messages_of(message | {"role": "developer"})
    parts: list[Part] = []
    for part in map(part_of, listed(message.get("content"))):
        parts += by_speaker(part, _NOTICE, _INSERTED) if isinstance(part, str) else [part]
    return assembled("user", parts)


def _extend(begun: Data, more: Data) -> None:
    begun["content"] = "\n".join(filter(None, (begun["content"], more["content"]))) or None
    begun |= present(tool_calls=[*begun.get("tool_calls", ()), *more.get("tool_calls", ())] or None)


def _attributed(lines: list[Data]) -> Iterator[tuple[Data, str | None]]:
    """Each line with its sub-agent, if any: the `subagent_type` of the call that holds the side chain's prompt."""
    kinds: dict[str | None, str] = {}  # by a call's id, by its prompt, and by the lines of a side chain
    for line in lines:
        content, agent = line["message"].get("content"), None
        if line.get("isSidechain") or line.get("parent_tool_use_id"):
            leads = line.get("parent_tool_use_id"), line.get("agentId"), line.get("parentUuid"), text_of(content)
            agent = next((kinds[lead] for lead in leads if lead and lead in kinds), line.get("agentId") or _SUB_AGENT)
            kinds[line.get("uuid")] = kinds[line.get("agentId")] = agent
        if isinstance(content, list):
            for block in content:
                asked = block.get("input") if isinstance(block, dict) else None
                if isinstance(asked, dict) and isinstance(asked.get("prompt"), str):
                    kinds[block.get("id")] = kinds[asked["prompt"]] = asked.get("subagent_type") or _SUB_AGENT
        yield line, agent
