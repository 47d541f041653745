"""LangChain's messages: what they hold, and how a tool's reply carries ANNEAL's note."""

from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, ToolMessage
from langgraph.types import Command

from anneal.runtime.snapshot import as_text

UNREADABLE = "unreadable arguments"
NOTE, REFUSED = "anneal_note", "anneal_refused"  # keys of a tool message's `response_metadata`
_ROLES = {"human": "user", "ai": "assistant"}


def arguments(args: dict[str, Any]) -> Any:
    return args.get(UNREADABLE, args) or {}


def result_of(reply: ToolMessage) -> Any:
    """Its text, or the blocks themselves where none has any."""
    return str(reply.text) or reply.content


def reply_in(returned: Any, call_id: str | None) -> ToolMessage | None:
    """A tool gives a message, a `Command` that has one among its changes to the state, or a list of those."""
    if isinstance(returned, Command):
        update = returned.update
        returned = update.get("messages") if isinstance(update, dict) else getattr(update, "messages", update)
    if isinstance(returned, list):
        return next(filter(None, (reply_in(part, call_id) for part in returned)), None)
    return returned if isinstance(returned, ToolMessage) and returned.tool_call_id == call_id else None


def last_replies(messages: list[BaseMessage]) -> list[ToolMessage]:
    """The tool messages with which the conversation ends."""
    replies: list[ToolMessage] = []
    for message in reversed(messages):
        if not isinstance(message, ToolMessage):
            break
        replies.insert(0, message)
    return replies


def noted(note: str, content: Any) -> Any:
    if isinstance(content, str):
        return note + content
    return [{"type": "text", "text": note}, *content] if content else note + as_text(content)


def for_model(message: Any) -> Any:
    """With the note that was kept out of its content, since that might go to the user."""
    if isinstance(message, ToolMessage) and (note := message.response_metadata.get(NOTE)):
        return message.model_copy(update={"content": noted(note, message.content)})
    return message


def chat_call(id: str | None, tool: str | None, args: Any) -> dict[str, Any]:
    return {"id": id, "type": "function", "function": {"name": tool or "", "arguments": as_text(args)}}


def chat_message(message: BaseMessage) -> dict[str, Any]:
    """As an OpenAI chat message. Only text is kept, so no provider's own blocks can make it unreadable."""
    if isinstance(message, ToolMessage):
        failed = {"is_error": True} if message.status == "error" else {}
        content = as_text(result_of(for_model(message)))
        return {"role": "tool", "tool_call_id": message.tool_call_id, "content": content, **failed}
    if isinstance(message, AIMessage):
        calls = [chat_call(call["id"], call["name"], arguments(call["args"])) for call in message.tool_calls]
        return {"role": "assistant", "content": str(message.text), "tool_calls": calls}
    role = message.role if isinstance(message, ChatMessage) else message.type
    return {"role": _ROLES.get(role, role), "content": str(message.text)}
