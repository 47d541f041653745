"""The SDK's items as OpenAI chat messages, and fetching them where the provider keeps the conversation."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any

from agents import Model, OpenAIResponsesModel
from openai import OpenAIError

from anneal.adapters.governor import current
from anneal.adapters.openai_agents.outputs import FAILURE, read_back
from anneal.adapters.openai_agents.scratch import scratch
from anneal.errors import InputError
from anneal.model.trajectory import text_of
from anneal.runtime.feedback import Rewritten, recognised

Item = dict[str, Any]
MOST_RESPONSES = 200  # each costs two requests
_HINT = "keep the run between turns with run.save() and interceptor.restore(), or give start() the messages"

log = logging.getLogger("anneal")


async def listen(items: list[Item], model: Model, conversation: str | None, response: str | None) -> bool:
    """Have a new run go on from `items`, and from what the provider keeps under either id. Returns whether it did."""
    governor = current()
    if governor.nested or scratch().has_listened:
        return False
    if (conversation or response) and governor.run._is_fresh():
        kept = await _kept(model, conversation, response)
        known = set(map(_call_key, kept)) - {None}
        items = [*kept, *(item for item in items if _call_key(item) not in known)]
    is_heard = governor.hear(lambda: messages_of(items))
    scratch().has_listened = True
    return is_heard


def messages_of(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        if item.get("type") == "function_call":
            name, namespace = item["name"], item.get("namespace")
            name = f"{namespace}.{name}" if namespace and namespace != name else name
            call = {"id": item["call_id"], "function": {"name": name, "arguments": item.get("arguments")}}
            yield {"role": "assistant", "tool_calls": [call]}
        elif item.get("type") == "function_call_output":
            text = text_of(item.get("output"))
            own = note.result if isinstance(note := recognised(text), Rewritten) else text
            flag = {"is_error": True} if FAILURE.match(own) else {}
            yield {"role": "tool", "tool_call_id": item["call_id"], "content": read_back(text), **flag}
        elif item.get("role") in ("user", "assistant"):
            yield {"role": item["role"], "content": text_of(item.get("content"))}


async def _kept(model: Model, conversation: str | None, response: str | None) -> list[Item]:
    place, why = "conversation_id" if conversation else "previous_response_id", "this model has no Responses client"
    if isinstance(model, OpenAIResponsesModel):
        client = model._get_client()
        try:
            if conversation:
                return [item.to_dict() async for item in client.conversations.items.list(conversation, order="asc")]
            if (items := await _chain(client, response)) is not None:
                return items
            why = f"it is longer than {MOST_RESPONSES} responses"
        except OpenAIError as error:
            why = type(error).__name__
    problem = InputError(f"the history that the provider keeps cannot be read: {why}", place=place, hint=_HINT)
    if current().run._book.reads_history:
        raise problem
    log.warning("the run %s is recorded without its earlier turns. %s", current().run.id, problem)
    return []


async def _chain(client: Any, last: str | None) -> list[Item] | None:
    """A response's input may repeat the items of those before it, so each id is taken once."""
    items: list[Item] = []
    for _ in range(MOST_RESPONSES):
        response = await client.responses.retrieve(last)
        given = [item async for item in client.responses.input_items.list(last, order="asc")]
        items = [*(item.to_dict() for item in [*given, *response.output]), *items]
        if not (last := response.previous_response_id):
            return list({_call_key(item) or item.get("id") or id(item): item for item in items}.values())
    return None


def _call_key(item: Item) -> tuple[str, str] | None:
    return (item["type"], item["call_id"]) if item.get("call_id") else None
