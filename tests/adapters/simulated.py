"""A stage's simulated model, in the forms that the frameworks can talk to."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from tests.adapters.conformance import chunks

_HEAD = {"id": "simulated", "created": 1, "model": "simulated"}


@contextmanager
def endpoint(stage):
    """The address of an OpenAI-style server on loopback, which streams when it is asked to."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            message = stage.respond(request["messages"])
            end = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
            if request.get("stream"):
                choices = [*({"index": 0, "delta": delta} for delta in chunks(message)), end | {"delta": {}}]
                events = [json.dumps(_HEAD | {"object": "chat.completion.chunk", "choices": [c]}) for c in choices]
                kind, body = "text/event-stream", "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"])
            else:
                whole = _HEAD | {"object": "chat.completion", "choices": [end | {"message": message}]}
                kind, body = "application/json", json.dumps(whole)
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.005,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def langchain_model(stage):
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage, AIMessageChunk, convert_to_openai_messages
    from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

    def fields(message):
        calls = {"tool_calls": message["tool_calls"]} if "tool_calls" in message else {}
        return {"content": message.get("content") or "", "additional_kwargs": calls}

    class Simulated(BaseChatModel):
        _llm_type = "simulated"

        def bind_tools(self, tools, **_):
            return self

        def _generate(self, messages, *_, **__):
            message = stage.respond(convert_to_openai_messages(messages))
            return ChatResult(generations=[ChatGeneration(message=AIMessage(**fields(message)))])

        def _stream(self, messages, *_, **__):
            for delta in chunks(stage.respond(convert_to_openai_messages(messages))):
                yield ChatGenerationChunk(message=AIMessageChunk(**fields(delta)))

    return Simulated()
