"""Claude Code's transcripts and `stream-json` output. A session is an episode, its sub-agents' work included."""

from collections.abc import Iterator

from anneal.model.trajectory import text_of
from anneal.traces.builder import Data, Imported, delegated, first, present
from anneal.traces.formats.anthropic import messages_of

_BOOKKEEPING = ("summary", "file-history-snapshot", "queue-operation")
_SUB_AGENT = "sub-agent"


def fits(record: Data) -> bool:
    in_session = "sessionId" in record or "session_id" in record
    return "type" in record and "messages" not in record and (in_session or record["type"] in _BOOKKEEPING)


def parts_of(record: Data) -> Iterator[tuple[str, Data]]:
    session = first(record, "sessionId", "session_id")
    if record.get("type") == "progress" and (data := record.get("data") or {}).get("type") == "agent_progress":
        record = data["message"] | {"isSidechain": True, "parent_tool_use_id": record.get("parentToolUseID")}
    if record.get("type") in ("user", "assistant"):
        line = {key: value for key, value in record.items() if key not in ("message", "toolUseResult")}
        message = {"role": record["type"]} | record["message"]
        yield str(session), line | {"session": session, "message": message}


def read(lines: list[Data]) -> Iterator[Imported]:
    lines = list({line.get("uuid") or number: line for number, line in enumerate(lines)}.values())
    if all(line.get("timestamp") for line in lines):  # a sub-agent may have a file of its own
        lines.sort(key=lambda line: line["timestamp"])
    messages: list[Data] = []
    turns: dict[str, Data] = {}
    for line, agent in _attributed(lines):
        for message in messages_of(line["message"]):
            if agent:
                message = delegated(message, agent)
            elif message["role"] == "user" and (line.get("isMeta") or line.get("isCompactSummary")):
                message["role"] = "developer"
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


def _extend(begun: Data, more: Data) -> None:
    begun["content"] = "\n".join(filter(None, (begun["content"], more["content"]))) or None
    begun |= present(tool_calls=[*begun.get("tool_calls", ()), *more.get("tool_calls", ())] or None)


def _attributed(lines: list[Data]) -> Iterator[tuple[Data, str | None]]:
    """Each line with its sub-agent, if any: the `subagent_type` of the call that holds the side chain's prompt."""
    kinds: dict[str | None, str] = {}  # by a call's id, by its prompt, and by the lines of a side chain
    for line in lines:
        content, agent = line["message"].get("content"), None
        if line.get("isSidechain") or line.get("parent_tool_use_id"):
            leads = line.get("parent_tool_use_id"), line.get("parentUuid"), text_of(content)
            agent = next((kinds[lead] for lead in leads if lead and lead in kinds), line.get("agentId") or _SUB_AGENT)
            kinds[line.get("uuid")] = agent
        if isinstance(content, list):
            for block in content:
                if isinstance(asked := block.get("input"), dict) and isinstance(asked.get("prompt"), str):
                    kinds[block.get("id")] = kinds[asked["prompt"]] = asked.get("subagent_type") or _SUB_AGENT
        yield line, agent
