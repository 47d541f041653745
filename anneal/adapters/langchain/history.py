"""How a new run goes on from the graph's state.

Messages may be trimmed or summarised, and never show look-ups or a nested agent's calls. So what really happened is
kept in the state beside them, and only the messages that came after that record are read.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any
from weakref import WeakSet

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.config import get_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.types import Interrupt

from anneal.adapters.governor import Governor
from anneal.adapters.langchain.messages import chat_call, chat_message
from anneal.adapters.steps import Steps
from anneal.errors import InputError
from anneal.model.effects import DecisionKind
from anneal.runtime.approvals import Wait
from anneal.runtime.feedback import refusal_text
from anneal.runtime.run import Run
from anneal.runtime.snapshot import as_json, as_text

RECORD = "anneal_record"
_heard: WeakSet[Run] = WeakSet()


def checkpointer() -> Any:
    return get_config()["configurable"].get(CONFIG_KEY_CHECKPOINTER)


def record_of(governor: Governor, state: Mapping[str, Any]) -> dict[str, str]:
    """The change to the state that keeps the run so far, and names the messages that this accounts for."""
    if governor.nested or not checkpointer():
        return {}
    covers = [message.id for message in state["messages"]]
    return {RECORD: as_json({"messages": list(_happened(governor.run)), "covers": covers})}


def go_on(
    governor: Governor, state: Mapping[str, Any], messages: Sequence[BaseMessage], *, is_over: bool = False
) -> None:
    """`is_over` says that a new turn begins, so that calls with no reply will never get one."""
    if governor.run not in _heard and not governor.nested:
        governor.hear(partial(_history, governor.run, state.get(RECORD), messages, is_over))
        _heard.add(governor.run)


def going_on_in_batch(governor: Governor, state: Mapping[str, Any], is_async: bool) -> Steps[None]:
    """Of a batch that was interrupted, only the checkpoint has the replies so far and what people were asked."""
    messages = list(state["messages"])
    if governor.run not in _heard and not governor.nested and (saver := checkpointer()):
        task = get_config()["configurable"]
        namespace, checkpoint = list(task["checkpoint_map"].items())[-1]
        place = {"configurable": {**task, "checkpoint_ns": namespace, "checkpoint_id": checkpoint}}
        saved = yield partial(saver.aget_tuple if is_async else saver.get_tuple, place)
        for _, channel, written in (saved and saved.pending_writes) or ():
            parts = written if isinstance(written, list | tuple) else [written]
            if channel == "messages":
                messages += [part for part in parts if isinstance(part, ToolMessage)]
            for asked in (part.value for part in parts if isinstance(part, Interrupt)):
                if isinstance(asked, dict) and asked.keys() >= {"approval", "tool", "args"}:
                    governor.run._was_asked(asked)
    go_on(governor, state, messages)


def _history(run: Run, record: str | None, messages: Sequence[BaseMessage], is_over: bool) -> list[dict[str, Any]]:
    if record is None and _is_cut(messages) and run._book.reads_history:
        raise InputError(
            "the conversation has been summarised or trimmed, so the rules cannot tell which calls were made",
            hint="give the agent a checkpointer, or keep the run with `run.save()` and `interceptor.restore`",
        )
    kept = json.loads(record) if record else {"messages": [], "covers": []}
    covered = set(kept["covers"]) - {None}
    later = [message for message in messages if message.id not in covered and not _is_summary(message)]
    history = kept["messages"] + [chat_message(message) for message in later]
    said = [message for message in history if message["role"] == "user"]
    if [message["content"] for message in said] == [run._facts.user_text]:  # a restored run has heard that much
        history.remove(said[0])
    return _with_abandoned_calls(history) if is_over else list(history)


def _with_abandoned_calls(history: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A new message makes LangGraph drop the replies of an interrupted batch, though some of its calls may have run.

    They are put first, where they count as in flight. At the end they would count as yet to be judged.
    """
    answered = set()
    for message in reversed(history):
        if message["role"] == "tool":
            answered.add(message["tool_call_id"])
        elif abandoned := [call for call in message.get("tool_calls", ()) if call["id"] not in answered]:
            message["tool_calls"] = [call for call in message["tool_calls"] if call["id"] in answered]
            calls = [call | {"id": f"abandoned{number}"} for number, call in enumerate(abandoned)]
            return [{"role": "assistant", "tool_calls": calls}, *history]
        else:
            break
    return history


def _is_summary(message: BaseMessage) -> bool:
    return message.additional_kwargs.get("lc_source") == "summarization"


def _is_cut(messages: Sequence[BaseMessage]) -> bool:
    asked = {
        call["id"]
        for message in messages
        if isinstance(message, AIMessage)
        for call in [*message.tool_calls, *message.invalid_tool_calls]
    }
    orphans = [
        message for message in messages if isinstance(message, ToolMessage) and message.tool_call_id not in asked
    ]
    return bool(orphans) or any(map(_is_summary, messages))


def _happened(run: Run) -> Iterator[dict[str, Any]]:
    """The run as chat messages, without its context, which each request gives anew."""
    entries = list(run._run_log.entries)
    for number, (_, tool, args, _) in enumerate(list(run._run_log.in_flight)):
        yield {"role": "assistant", "tool_calls": [chat_call(f"open{number}", tool, args)]}
    for at, entry in enumerate(entries):
        match entry:
            case ("user" | "agent") as role, text:
                yield {"role": "user" if role == "user" else "assistant", "content": text}
            case "result", tool, args, result, error, _:
                yield from _exchange(f"c{at}", tool, args, as_text(result), error)
            case "wait", reason, _, _, str(approval), *_ if not _went_on(entries[at:]):
                name, args = Wait(*entry[1:]).call
                text = refusal_text(DecisionKind.ESCALATE, reason, None, approval)
                yield from _exchange(f"c{at}", str(name), args, text, True)


def _exchange(id: str, tool: str, args: Any, result: str, error: bool) -> Iterator[dict[str, Any]]:
    yield {"role": "assistant", "tool_calls": [chat_call(id, tool, args)]}
    yield {"role": "tool", "tool_call_id": id, "content": result, "is_error": error}


def _went_on(entries: Sequence[tuple[Any, ...]]) -> bool:
    """Whether the agent was let go on within the turn, so that a new run must not stop at that escalation again."""
    kinds = [*(entry[0] for entry in entries), "end"]
    turn = kinds[: kinds.index("user") if "user" in kinds else None]
    return "resume" in turn[:-1]  # the user's next message comes with a resume of its own
