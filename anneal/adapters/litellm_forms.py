"""LiteLLM's objects for each governed API, to and from plain JSON."""

import json
from collections.abc import Iterator, Sequence
from time import time
from typing import Any
from uuid import uuid4

from anneal.adapters.model_apis.base import Body, ModelApi
from anneal.adapters.model_apis.chat import ChatApi
from anneal.adapters.model_apis.messages import MessagesApi, assembled_message
from anneal.adapters.model_apis.responses import ResponsesApi, final_response
from anneal.runtime.extras import load_extra

litellm = load_extra("litellm", "proxy")
_Event = load_extra("litellm.types.llms.base", "proxy").BaseLiteLLMOpenAIResponseObject


def plain(value: Any) -> Body:
    body: Body = value if isinstance(value, dict) else value.model_dump(mode="json", warnings=False)
    return body


class ChatForm:
    """Also the base of the other two."""

    api: ModelApi = ChatApi()
    call_type = "acompletion"
    metadata = "metadata"
    """The key under which the proxy keeps its own notes on a request."""

    def whole(self, chunks: Sequence[Any]) -> Body:
        if (response := litellm.stream_chunk_builder(chunks)) is None:
            raise ValueError("an empty stream")
        return plain(response)

    def unasked(self) -> Body:
        """What to put right in LiteLLM's stand-in for an answer, where no model was asked."""
        return {}

    def changed(self, response: Any, changes: Body) -> Any:
        """A copy, since the response cache may hold the original."""
        [choice] = changes["choices"]
        message = litellm.Message(**choice["message"])
        return response.model_copy(update={"choices": [litellm.Choices(**choice | {"message": message})]})

    def chunks(self, answer: Body, request: Body) -> Iterator[Any]:
        for event in self.api.events(answer):
            if event["choices"] or (request.get("stream_options") or {}).get("include_usage"):
                yield litellm.ModelResponseStream(**event)


class ResponsesForm(ChatForm):
    api, call_type, metadata = ResponsesApi(), "aresponses", "litellm_metadata"

    def whole(self, chunks: Sequence[Any]) -> Body:
        return final_response([plain(chunk) for chunk in chunks[-3:]])

    def unasked(self) -> Body:
        usage = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}
        return {"id": f"resp_{uuid4().hex}", "created_at": int(time()), "usage": usage}

    def changed(self, response: Any, changes: Body) -> Any:
        typed = litellm.ResponsesAPIResponse(**plain(response) | changes)
        return response.model_copy(update={key: getattr(typed, key) for key in changes})

    def chunks(self, answer: Body, request: Body) -> Iterator[Any]:
        for event in self.api.events(answer):
            typed = {"response": litellm.ResponsesAPIResponse(**event["response"])} if "response" in event else {}
            yield _Event(**event | typed)


class MessagesForm(ChatForm):
    api, call_type, metadata = MessagesApi(), "anthropic_messages", "litellm_metadata"

    def whole(self, chunks: Sequence[Any]) -> Body:
        """The chunks are the provider's bytes, cut anywhere."""
        pieces = (framed(chunk) if isinstance(chunk, dict) else chunk for chunk in chunks)
        lines = b"".join(piece.encode() if isinstance(piece, str) else piece for piece in pieces).splitlines()
        data = (line[5:].strip() for line in lines if line.startswith(b"data:"))
        return assembled_message([json.loads(text) for text in data if text != b"[DONE]"])

    def unasked(self) -> Body:
        return {"id": f"msg_{uuid4().hex}", "usage": {"input_tokens": 0, "output_tokens": 0}}

    def changed(self, response: Any, changes: Body) -> Any:
        return plain(response) | changes

    def chunks(self, answer: Body, request: Body) -> Iterator[Any]:
        return (framed(event).encode() for event in self.api.events(answer))


def framed(event: Body) -> str:
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"


FORMS = {form.call_type: form for form in (ChatForm(), ResponsesForm(), MessagesForm())} | {"completion": ChatForm()}
