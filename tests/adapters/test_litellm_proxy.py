"""The guardrail inside a real LiteLLM proxy, in front of a simulated model, all on loopback."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import pytest

from tests.adapters.conformance import (
    CONTEXT,
    GRAPH,
    LIMIT,
    ONCE,
    READ,
    READ_FIRST,
    RUN_ID,
    chunks,
    play,
    refund,
    scenarios,
)

pytest.importorskip("litellm_proxy_extras")
openai = pytest.importorskip("openai")

# The real guardrail, with each scenario's patches in place of a workspace's.
STAGED = """
import json, pathlib, types
from anneal import Interceptor
from anneal.adapters.litellm_proxy import Guardrail

def start(*args):
    return Interceptor.from_patches(*json.loads(pathlib.Path("stage.json").read_text())).start(*args)

def make(**settings):
    guardrail = Guardrail(**settings)
    guardrail.interceptor = types.SimpleNamespace(start=start)
    return guardrail
"""


def upstream(proxy):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            message = proxy.stage.respond(request["messages"])
            head, end = {"id": "1", "created": 1, "model": "m"}, "tool_calls" if "tool_calls" in message else "stop"
            body = json.dumps(head | {"choices": [{"index": 0, "finish_reason": end, "message": message}]})
            if request.get("stream"):
                choices = [*({"delta": delta} for delta in chunks(message)), {"delta": {}, "finish_reason": end}]
                events = [json.dumps(head | {"choices": [{"index": 0} | choice]}) for choice in choices]
                body = "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"])
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    proxy = SimpleNamespace(folder=(folder := tmp_path_factory.mktemp("proxy")))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    model = upstream(proxy)
    Thread(target=model.serve_forever, daemon=True).start()
    route = {"model": "openai/m", "api_key": "unused", "api_base": f"http://127.0.0.1:{model.server_port}/v1"}
    guardrail = {"guardrail": "staged.make", "mode": "post_call", "default_on": True}
    plain = {"guardrail": "anneal.adapters.litellm_proxy.Guardrail", "mode": "post_call", "source": "later"}
    config = {
        "model_list": [{"model_name": "m", "litellm_params": route}],
        "guardrails": [
            {"guardrail_name": "anneal", "litellm_params": guardrail},
            {"guardrail_name": "plain", "litellm_params": plain},
        ],
        "litellm_settings": {"telemetry": False},
        "general_settings": {"master_key": "sk-only-for-this-test-0123456789abcdef"},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    (folder / "staged.py").write_text(STAGED)
    command = [Path(sys.executable).with_name("litellm"), "--config", "config.yaml", "--host", "127.0.0.1"]
    local = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "BLOG_POSTS", "POLICY_TEMPLATES", "AUTOROUTER_PRESETS")
    env = os.environ | {f"LITELLM_LOCAL_{name}": "True" for name in local}
    with (folder / "log").open("w") as log:
        process = subprocess.Popen([*command, "--port", str(port)], cwd=folder, env=env, stdout=log, stderr=log)
    try:
        while "Uvicorn running" not in (folder / "log").read_text():
            assert process.poll() is None, (folder / "log").read_text()
            time.sleep(0.1)
        key = config["general_settings"]["master_key"]
        proxy.client = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key=key, max_retries=0)
        yield proxy
    finally:
        process.kill()
        process.wait()
        model.shutdown()


def driver(proxy, stream=False, forgetful=False):
    def drive(stage):
        proxy.stage = stage
        (proxy.folder / "stage.json").write_text(json.dumps([stage.patches, GRAPH]))
        tools = {tool.__name__: tool for tool in stage.tools}
        messages = [{"role": "user", "content": stage.prompt}]
        while True:
            reply = proxy.client.chat.completions.create(
                model="m",
                messages=messages,
                tools=[{"type": "function", "function": {"name": name}} for name in tools],
                stream=stream,
                metadata={"anneal": {"run": f"run-{len(messages)}" if forgetful else RUN_ID, "context": CONTEXT}},
            )
            parts = [chunk.choices[0].delta for chunk in reply] if stream else [reply.choices[0].message]
            text = "".join(part.content or "" for part in parts)
            calls = [call.model_dump(exclude={"index"}) for part in parts for call in part.tool_calls or ()]
            stage.shown.append(text)
            for part in parts:
                if news := (part.model_extra.get("provider_specific_fields") or {}).get("anneal_escalation"):
                    stage.on_escalate(SimpleNamespace(**news))
            if not calls:
                return
            messages.append({"role": "assistant", "content": text, "tool_calls": calls})
            for call in calls:
                result = tools[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})

    return drive


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("scenario", scenarios("model", "text_args"))
def test_conformance(proxy, scenario, stream):
    scenario(driver(proxy, stream))


def test_the_client_is_handed_a_required_look_up(proxy):
    stage = play(driver(proxy), [READ_FIRST], [refund()], [refund()])
    assert stage.ran == [READ, refund()]


def test_a_run_that_the_proxy_does_not_hold_is_rebuilt_from_the_request(proxy):
    stage = play(driver(proxy, forgetful=True), [ONCE], [refund()], [refund()])
    assert stage.ran == [refund()]
    assert "One refund an order." in stage.answers["call_2"]


@pytest.mark.parametrize(
    ("extra", "complaint"),
    [
        ({"n": 2}, "one choice"),
        ({"functions": [{"name": "refund"}]}, "`functions`"),
        ({"tools": [{"type": "web_search"}]}, "function tools"),
        ({"metadata": {"anneal": {"id": "1"}}}, "metadata.anneal"),
    ],
)
def test_what_cannot_be_judged_is_refused(proxy, extra, complaint):
    with pytest.raises(openai.BadRequestError, match=complaint):
        proxy.client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi."}], **extra)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/responses", {"input": "Hi."}),
        ("/completions", {"prompt": "Hi."}),
        ("/messages", {"max_tokens": 5, "messages": [{"role": "user", "content": "Hi."}]}),
    ],
)
def test_other_endpoints_are_refused(proxy, path, body):
    with pytest.raises(openai.BadRequestError, match="cannot govern"):
        proxy.client.post(path, body={"model": "m"} | body, cast_to=object)


def test_without_a_bundle_requests_are_refused(proxy):
    (proxy.folder / "stage.json").write_text("[[]]")
    with pytest.raises(openai.InternalServerError, match="cannot load its patches"):
        proxy.client.chat.completions.create(
            model="m", messages=[{"role": "user", "content": "Hi."}], extra_body={"guardrails": ["plain"]}
        )


def test_text_beside_a_refused_call_still_reaches_the_user(proxy):
    stage = play(driver(proxy), [LIMIT], ["One moment.", refund(1000)], "I cannot.")
    assert (stage.ran, stage.shown) == ([], ["One moment.\n\nI cannot."])


def test_memory_is_bounded_and_runs_are_recorded(anneal, monkeypatch):
    from anneal.adapters import litellm_proxy

    monkeypatch.setattr(litellm_proxy, "MAX_CONVERSATIONS", 2)
    guardrail, caller = litellm_proxy.Guardrail(guardrail_name="anneal"), SimpleNamespace(api_key="key")

    async def chat(**told):
        data = {"model": "m", "messages": [{"role": "user", "content": "Hi."}], "metadata": {"anneal": told}}
        await guardrail.async_pre_call_hook(caller, None, data, "acompletion")
        response = litellm_proxy.litellm.ModelResponse(choices=[{"message": {"content": "Hello."}}])
        await guardrail.async_post_call_success_hook(data, caller, response)

    for number in range(5):
        asyncio.run(chat(run=f"open-{number}"))
    asyncio.run(chat(run="ended", outcome="failure"))
    assert (len(guardrail._resting), guardrail._turns) == (2, {})
    guardrail.interceptor.close()
    spooled = "".join(path.read_text() for path in (anneal.workspace / "spool").rglob("*") if path.is_file())
    assert (spooled.count("Hello."), spooled.count('"failure"')) == (6, 1)
