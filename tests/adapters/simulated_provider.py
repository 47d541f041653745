"""A simulated provider on loopback, which speaks three model APIs for a stage's model, streamed and not."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from anneal.traces.formats import anthropic, openai_responses
from tests.adapters.conformance import chunks

THINKING = {"type": "thinking", "thinking": "Let me see.", "signature": "signed"}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}


def chat(request, respond):
    message = respond(request["messages"])
    head, end = {"id": "1", "created": 1, "model": "m"}, "tool_calls" if "tool_calls" in message else "stop"
    choices = [*({"delta": delta} for delta in chunks(message)), {"delta": {}, "finish_reason": end}]
    events = [head | {"choices": [{"index": 0} | choice]} for choice in choices]
    return head | {"choices": [{"index": 0, "finish_reason": end, "message": message}]}, events


def responses(request, respond):
    message = respond(openai_responses.conversation(request, {}))
    output = [REASONING, *message.get("hosted", [])]
    if message["content"]:
        part = {"type": "output_text", "text": message["content"], "annotations": []}
        output.append({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]})
    for call in message.get("tool_calls", []):
        output.append({"type": "function_call", "id": f"fc_{call['id']}", "call_id": call["id"]} | call["function"])
    usage = {"input_tokens": 3, "output_tokens": 2, "total_tokens": 5}
    answer = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    answer |= {"output": output, "usage": usage, "tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    answer["output_text"] = message["content"] or ""
    events = [{"type": "response.created", "response": answer | {"output": [], "status": "in_progress"}}]
    for index, item in enumerate(output):
        place = {"output_index": index, "item_id": item["id"]}
        events.append(place | {"type": "response.output_item.added", "item": item})
        if item["type"] == "function_call":
            events.append(place | {"type": "response.function_call_arguments.delta", "delta": item["arguments"]})
        events.append(place | {"type": "response.output_item.done", "item": item})
    return answer, [*events, {"type": "response.completed", "response": answer}]


def messages(request, respond):
    roles = [message["role"] for message in request["messages"]]
    assert roles == (["user", "assistant"] * len(roles))[: len(roles)], "the turns must alternate"
    assert json.dumps(request).count("cache_control") <= 4
    message = respond(anthropic.conversation(request, {}))
    thought = [{"type": f"{key}_delta", key: THINKING[key]} for key in ("thinking", "signature")]
    blocks = [(THINKING, {"thinking": "", "signature": ""}, thought), *((b, {}, []) for b in message.get("hosted", []))]
    if text := message["content"]:
        blocks.append(({"type": "text", "text": text}, {"text": ""}, [{"type": "text_delta", "text": text}]))
    for call in message.get("tool_calls", []):
        text = call["function"]["arguments"]
        block = {"type": "tool_use", "id": call["id"], "name": call["function"]["name"], "input": json.loads(text)}
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in (text[:-3], text[-3:])]
        blocks.append((block, {"input": {}}, deltas))
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "c", "stop_sequence": None}
    head |= {"usage": {"input_tokens": 3, "output_tokens": 2}}
    end = {"stop_reason": "tool_use" if "tool_calls" in message else "end_turn"}
    events = [{"type": "message_start", "message": head | {"content": [], "stop_reason": None}}]
    for index, (block, empty, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events += [{"type": "message_delta", "delta": end, "usage": {"output_tokens": 2}}, {"type": "message_stop"}]
    return head | end | {"content": [block for block, _, _ in blocks]}, events


def embeddings(request, respond):
    data = [{"object": "embedding", "index": 0, "embedding": [0.5]}]
    return {"object": "list", "model": "m", "data": data, "usage": {"prompt_tokens": 1, "total_tokens": 1}}, []


def provider(host):
    """Answers for `host.stage`, and appends each request to `host.received`."""
    apis = {"completions": chat, "responses": responses, "messages": messages, "embeddings": embeddings}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            host.received.append(request)
            api = apis[self.path.partition("?")[0].rpartition("/")[2]]
            answer, events = api(request, host.stage.respond)
            body = json.dumps(answer)
            if request.get("stream") and api is chat:
                body = "".join(f"data: {event}\n\n" for event in [*map(json.dumps, events), "[DONE]"])
            elif request.get("stream"):
                body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)
