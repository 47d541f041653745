"""The guardrail inside a real LiteLLM proxy, in front of a simulated provider, all on loopback."""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import time
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import pytest

from tests.adapters.backend import CAP, MANAGER, Hooks, NotApplicable, backend_scenarios
from tests.adapters.conformance import (
    GRAPH,
    LIMIT,
    NO_PROMISES,
    NOTIFY,
    ONCE,
    READ,
    READ_FIRST,
    Stage,
    play,
    refund,
    scenarios,
)
from tests.adapters.proxy_clients import CLIENTS, ChatClient, MessagesClient, ResponsesClient
from tests.adapters.simulated_provider import provider

pytest.importorskip("litellm_proxy_extras")
openai = pytest.importorskip("openai")
anthropic = pytest.importorskip("anthropic")

KEY = "sk-only-for-this-test-0123456789abcdef"
HI = [{"role": "user", "content": "Hi."}]
each_api = pytest.mark.parametrize("client", CLIENTS)
whole_and_streamed = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])

# The real guardrail, with each scenario's patches and approvals in place of a workspace's.
STAGED = """
import json, pathlib, types
from anneal import Interceptor
from anneal.adapters.litellm_proxy import Guardrail

def staged(key):
    return json.loads(pathlib.Path("stage.json").read_text())[key]

def start(*args):
    run = Interceptor.from_patches(staged("patches"), staged("graph")).start(*args)
    for approval in staged("approved"):
        run.approve(approval, by="manager")
    return run

class Held(dict):
    def pop(self, key, default):
        held = super().pop(key, default)
        return None if staged("forgetful") else held

def make(**settings):
    guardrail = Guardrail(**settings)
    guardrail.interceptor, guardrail._resting = types.SimpleNamespace(start=start), Held()
    return guardrail
"""


class Proxy:
    def __init__(self, folder, port):
        self.folder, self.received = folder, []
        self.openai = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key=KEY, max_retries=0)
        self.anthropic = anthropic.Anthropic(base_url=f"http://127.0.0.1:{port}", api_key=KEY, max_retries=0)
        self.root = self.openai.with_options(base_url=f"http://127.0.0.1:{port}")

    def set(self, stage, forgetful=False):
        self.stage, self.received = stage, []
        staged = {"patches": stage.patches, "graph": GRAPH, "approved": stage.approved, "forgetful": forgetful}
        (self.folder / "stage.json").write_text(json.dumps(staged))

    def post(self, path, body):
        return self.root.post(path, body={"model": "m"} | body, cast_to=object)


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    proxy = Proxy(folder := tmp_path_factory.mktemp("proxy"), port)
    model = provider(proxy)
    Thread(target=model.serve_forever, daemon=True).start()
    base = f"http://127.0.0.1:{model.server_port}"
    models = {"m": ("openai/m", f"{base}/v1"), "c": ("anthropic/c", base), "chat-only": ("deepseek/d", f"{base}/v1")}
    # With these settings as LiteLLM reads them, a call would get through.
    lax = {"mode": "post_call", "run_in_parallel": True}
    guardrail = {"guardrail": "staged.make", "default_on": True, "open_routes": ["/left/*"]} | lax
    plain = {"guardrail": "anneal.adapters.litellm_proxy.Guardrail", "mode": "post_call", "source": "later"}
    passing = [{"path": path, "target": f"{base}/v1/chat/completions"} for path in ("/left/open", "/team/own", "/own")]
    config = {
        "model_list": [
            {"model_name": name, "litellm_params": {"model": model, "api_base": url, "api_key": "unused"}}
            for name, (model, url) in models.items()
        ],
        "guardrails": [
            {"guardrail_name": "anneal", "litellm_params": guardrail},
            {"guardrail_name": "plain", "litellm_params": plain},
        ],
        "litellm_settings": {"telemetry": False},
        "router_settings": {"num_retries": 0, "disable_cooldowns": True},
        "general_settings": {"master_key": KEY, "pass_through_endpoints": passing},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    (folder / "staged.py").write_text(STAGED)
    command = [Path(sys.executable).with_name("litellm"), "--config", "config.yaml", "--host", "127.0.0.1"]
    local = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "BLOG_POSTS", "POLICY_TEMPLATES", "AUTOROUTER_PRESETS")
    env = os.environ | {f"LITELLM_LOCAL_{name}": "True" for name in local}
    env |= {
        f"{name}_API_{key}": value for name in ("OPENAI", "ANTHROPIC") for key, value in [("BASE", base), ("KEY", "x")]
    }
    with (folder / "log").open("w") as log:
        process = subprocess.Popen([*command, "--port", str(port)], cwd=folder, env=env, stdout=log, stderr=log)
    try:
        while "Uvicorn running" not in (folder / "log").read_text():
            assert process.poll() is None, (folder / "log").read_text()
            time.sleep(0.1)
        yield proxy
    finally:
        process.kill()
        process.wait()
        model.shutdown()


@pytest.mark.parametrize("scenario", scenarios("model", "text_args"))
@pytest.mark.parametrize("client", [ChatClient, ResponsesClient])
def test_conformance(proxy, client, scenario):
    scenario(client(proxy))


@pytest.mark.parametrize("scenario", scenarios("model"))
def test_conformance_of_messages(proxy, scenario):
    scenario(MessagesClient(proxy))


STREAMED = "allowed_call|rewrite_reads|batch_gets|judged_whole|reply_is_judged|beside|decided_step"


@pytest.mark.parametrize("scenario", [each for each in scenarios("model") if re.search(STREAMED, each.id)])
@each_api
def test_conformance_streamed(proxy, client, scenario):
    scenario(client(proxy, stream=True))


class ProxyHooks(Hooks):
    pause = resume = NotApplicable("the client runs the loop, and an escalation ends its turn")
    ending = NotApplicable("the client decides when its turn ends")
    structured = NotApplicable("each API has its own way; see test_a_client_that_parses_gets_a_refusal")
    forms = ("blocks",)

    def __init__(self, client):
        self.client, self.turn = client, client.turn

    def failing(self, stage):
        self.client.failed = True
        self.client(stage)

    def in_form(self, stage, form):
        self.client.form = self.client.blocks
        self.client(stage)


# The client is given the rewritten call itself, so there is no note.
IN_A_BACKEND = [each for each in backend_scenarios(ProxyHooks) if "rewrite_note" not in each.id]


@pytest.mark.parametrize("scenario", IN_A_BACKEND)
@each_api
def test_when_each_request_reaches_another_worker(proxy, client, scenario):
    scenario(ProxyHooks(client(proxy, forgetful=True)))


@pytest.mark.parametrize("scenario", [each for each in IN_A_BACKEND if re.search("failed|json", each.id)])
@each_api
def test_when_one_worker_holds_the_conversation(proxy, client, scenario):
    scenario(ProxyHooks(client(proxy)))


@whole_and_streamed
@pytest.mark.parametrize(
    ("client", "model"),
    [(ChatClient, "c"), (ResponsesClient, "c"), (MessagesClient, "m"), (MessagesClient, "chat-only")],
)
def test_an_api_that_litellm_translates_for_another_provider(proxy, client, model, stream):
    stage = play(client(proxy, stream, model=model), [LIMIT, MANAGER | {"scope": {"tool": "notify"}}], *SCRIPT)
    assert (stage.ran, len(stage.escalations)) == ([refund()], 1)


SCRIPT = [refund(1000)], [refund()], [NOTIFY]


@each_api
def test_the_client_is_handed_a_required_look_up(proxy, client):
    assert play(client(proxy), [READ_FIRST], [refund()], [refund()]).ran == [READ, refund()]


@each_api
def test_text_beside_a_refused_call_still_reaches_the_user(proxy, client):
    stage = play(client(proxy), [LIMIT], ["One moment.", refund(1000)], "I cannot.")
    assert (stage.ran, stage.shown) == ([], ["One moment.\n\nI cannot."])


@pytest.mark.parametrize(
    ("client", "given"),
    [
        (ChatClient, {"extra_body": {"top_k": 3, "chat_template_kwargs": {"thinking": False}}, "temperature": 0.5}),
        (ResponsesClient, {"include": ["reasoning.encrypted_content"], "store": False, "instructions": "Be brief."}),
        (MessagesClient, {"extra_body": {"top_k": 3}, "stop_sequences": ["END"]}),
    ],
)
def test_asking_again_keeps_the_parameters(proxy, client, given):
    play(client(proxy, **given), [NO_PROMISES], "I guarantee it.")
    first, again = ({k: v for k, v in each.items() if k not in ("messages", "input")} for each in proxy.received)
    assert first == again
    assert all(again[key] == value for key, value in (given.pop("extra_body", {}) | given).items())
    assert "anneal" not in json.dumps(proxy.received)


@whole_and_streamed
@pytest.mark.parametrize(("client", "seal"), [(ResponsesClient, '"sealed"'), (MessagesClient, '"signed"')])
def test_reasoning_stays_with_its_calls(proxy, client, seal, stream):
    play(client(proxy, stream, forgetful=True), [LIMIT, CAP], [refund(1000)], [refund()])
    assert [json.dumps(request).count(seal) for request in proxy.received] == [0, 1, 1]


def test_cache_marks_do_not_pile_up(proxy):
    play(MessagesClient(proxy), [], *[[READ]] * 3)
    assert [json.dumps(request).count("cache_control") for request in proxy.received] == [0, 1, 1, 1]


@each_api
def test_another_worker_finds_the_run_of_a_conversation_that_names_none(proxy, client):
    stage, agent = Stage([MANAGER, ONCE], [[READ], [refund()]]), client(proxy, forgetful=True, run=None)
    memory = agent.turn(stage, stage.prompt, None)
    stage.approved, stage.script = [stage.escalations[0].approval], [[refund()]]
    agent.turn(stage, "Go on.", memory)
    assert stage.ran == [READ, refund()]
    assert "chat-" not in json.dumps(proxy.received)


def test_conversations_that_open_alike_share_a_run_only_in_one_session(proxy):
    def run_of(**extra):
        return play(ChatClient(proxy, run=None, **extra), [MANAGER], [refund()]).escalations[0].run

    one, other = ({"extra_headers": {"x-litellm-session-id": name}} for name in ("session-one", "session-two"))
    assert run_of(**one) == run_of(**one)
    assert len({run_of(), run_of(), run_of(**one), run_of(**other)}) == 4


@whole_and_streamed
@each_api
def test_an_escalation_that_is_sent_back_waits_and_then_yields_the_approved_call(proxy, client, stream):
    stage, agent = Stage([MANAGER], [[refund()]]), client(proxy, stream, forgetful=True, run=None)
    memory = agent.turn(stage, stage.prompt, None)
    agent.told["escalation"] = agent.news
    assert agent.ask(memory, ["refund"])[2] == []
    stage.approved = [agent.news["approval"]]
    proxy.set(stage, forgetful=True)
    agent.turn(stage, None, memory)
    assert (stage.ran, len(stage.requests), stage.shown[-1]) == ([refund()], 2, "Done.")


def test_another_worker_does_not_rewrite_an_approved_call_again(proxy):
    fee = CAP | {"do": {"set_args": {"amount": {"expr": "args.amount + 5"}}}}
    stage = Stage([fee, MANAGER | {"when": "args.amount > 50"}], [[refund()]])
    memory = (agent := ChatClient(proxy, forgetful=True)).turn(stage, stage.prompt, None)
    agent.told["escalation"], stage.approved = agent.news, [agent.news["approval"]]
    agent.turn(stage, None, memory)
    assert stage.ran == [("refund", agent.news["args"])] == [refund(55)]


def test_a_client_that_parses_gets_a_refusal(proxy):
    import pydantic

    shape, tool = pydantic.create_model("Shape", done=bool), {"name": "refund", "strict": True, "parameters": {}}
    proxy.set(Stage([MANAGER], [[refund()], [refund()]]))
    tools = [{"type": "function", "function": tool}]
    reply = proxy.openai.chat.completions.parse(model="m", messages=HI, tools=tools, response_format=shape)
    assert "a person" in reply.choices[0].message.refusal
    reply = proxy.openai.responses.parse(model="m", input=HI, tools=[{"type": "function"} | tool], text_format=shape)
    assert "a person" in reply.output[0].content[0].refusal


CHAT, MESSAGES = {"messages": HI}, {"model": "c", "max_tokens": 5, "messages": HI}
UNANSWERED = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "refund", "arguments": "{}"}}]}


@pytest.mark.parametrize(
    ("path", "body", "complaint"),
    [
        ("/chat/completions", CHAT | {"model": "m,m"}, "one model"),
        ("/chat/completions", CHAT | {"model": "m, m", "fastest_response": True}, "one model"),
        ("/chat/completions", CHAT | {"n": 2}, "one choice"),
        ("/chat/completions", CHAT | {"extra_body": {"n": 2}}, "extra_body"),
        ("/chat/completions", CHAT | {"stream": "yes"}, "stream"),
        ("/chat/completions", CHAT | {"functions": [{"name": "refund"}]}, "`functions`"),
        ("/chat/completions", CHAT | {"tools": [{"type": "web_search"}]}, "function tools"),
        ("/chat/completions", CHAT | {"metadata": {"anneal": {"id": "1"}}}, "metadata.anneal"),
        ("/chat/completions", CHAT | {"metadata": {"anneal": {"run": "x" * 999}}}, "id cannot be"),
        ("/chat/completions", {"messages": [*HI, UNANSWERED]}, "no result"),
        ("/chat/completions", {"messages": [{"role": "assistant", "tool_calls": [{}]}]}, "cannot read"),
        ("/chat/completions", {"messages": [{"role": "function", "name": "f", "content": ""}]}, "holds 'function'"),
        ("/responses", {"input": "Hi.", "conversation": "conv_1"}, "`conversation`"),
        ("/responses", {"input": "Hi.", "background": True}, "`background`"),
        ("/responses", {"input": [{"type": "item_reference", "id": "fc_1"}]}, "item_reference"),
        ("/responses", {"input": "Hi.", "tools": [{"type": "custom", "name": "patch"}]}, "function tools"),
        ("/v1/messages", MESSAGES | {"tools": [{"type": "web_search_20250305", "name": "s"}]}, "function tools"),
        ("/v1/messages", MESSAGES | {"container": "c_1"}, "`container`"),
        ("/queue/chat/completions", CHAT, "cannot govern POST /queue"),
        ("/cursor/chat/completions", CHAT, "cannot govern POST"),
        ("/completions", {"prompt": "Hi."}, "cannot govern POST"),
        ("/v1/responses/compact", {"input": "Hi."}, "cannot govern POST"),
        ("/v1beta/models/m:generateContent", {"contents": []}, "cannot govern POST"),
        ("/openai/v1/chat/completions", CHAT, "cannot govern POST"),
        ("/anthropic/v1/messages", MESSAGES, "cannot govern POST"),
        ("/openai/v1/responses/", {"input": "Hi."}, "cannot govern POST"),
        ("/prompts/test", {}, "cannot govern POST"),
        ("/own", CHAT, "cannot govern POST"),
        ("/team/own", CHAT, "cannot govern POST"),
    ],
)
def test_what_cannot_be_judged_is_refused_before_a_model_is_asked(proxy, path, body, complaint):
    proxy.set(Stage([LIMIT], [[refund(1000)]]))
    with pytest.raises(openai.BadRequestError, match=complaint):
        proxy.post(path, body)
    assert proxy.received == []


@whole_and_streamed
@pytest.mark.parametrize(
    "path", ["/openai/deployments/m/chat/completions", "/engines/m/chat/completions", "/openai/v1/responses"]
)
def test_nothing_withheld_is_anywhere_in_the_answer_of_any_open_route(proxy, path, stream):
    proxy.set(Stage([NO_PROMISES, LIMIT], ["I guarantee it.", [refund(987654321)], "I will try."]))
    body = {"model": "m", "stream": stream} | (CHAT if "chat" in path else {"input": "Hi."})
    text = proxy.root.post(path, body=body, cast_to=str)
    assert "I will try." in text
    assert not re.search("guarantee it|987654321", text)


def test_a_worker_keeps_the_refusals_of_a_conversation_that_names_no_run(proxy):
    stage = play(ChatClient(proxy, run=None), [LIMIT], [refund(1000), NOTIFY])
    assert "Refunds stop at 100." in stage.answers["call_1"]


def test_a_history_that_the_provider_holds_is_refused(proxy):
    proxy.set(Stage([], []))
    first = proxy.openai.responses.create(model="m", input="Hi.")
    with pytest.raises(openai.BadRequestError, match="whole conversation"):
        proxy.openai.responses.create(model="m", input="More.", previous_response_id=first.id)
    with pytest.raises(openai.BadRequestError, match="cannot govern GET"):
        proxy.openai.responses.retrieve(first.id)  # the provider's copy has what was withheld


@whole_and_streamed
@pytest.mark.parametrize(
    ("client", "hosted"),
    [
        (ResponsesClient, {"type": "custom_tool_call", "id": "c", "call_id": "c", "name": "refund", "input": "1000"}),
        (MessagesClient, {"type": "server_tool_use", "id": "c", "name": "web_search", "input": {}}),
    ],
)
def test_an_answer_with_an_unknown_kind_of_call_is_withheld(proxy, client, hosted, stream):
    stage = Stage([], [])
    stage.respond = lambda messages: {"content": "Done.", "hosted": [hosted]}
    with pytest.raises((openai.APIError, anthropic.APIError, RuntimeError), match=r"withheld|response\.failed"):
        client(proxy, stream)(stage)


def test_harmless_routes_and_those_left_open_still_work(proxy):
    proxy.set(Stage([LIMIT], [[refund(1000)]]))
    assert proxy.openai.embeddings.create(model="m", input="Hi.", encoding_format="float").data[0].embedding == [0.5]
    assert {model.id for model in proxy.openai.models.list()} == {"m", "c", "chat-only"}
    assert proxy.root.get("/health/readiness", cast_to=object)["status"]
    assert proxy.post("/left/open", CHAT)["choices"][0]["message"]["tool_calls"]


def test_of_all_the_routes_to_a_model_only_these_are_open():
    from anneal.adapters.litellm_proxy import litellm  # noqa: F401  # imported as the adapter does, with no download
    from litellm.proxy._types import LiteLLMRoutes  # isort: skip

    from anneal.adapters.litellm_routes import is_known

    paths = {re.sub(r"\{.*?\}|\*", "x", path) for path in LiteLLMRoutes.llm_api_routes.value}
    posted = {
        re.sub(r"^(/openai)?(/v\d|/engines/x|/deployments/x)", "", path) for path in paths if is_known("POST", path)
    }
    no_model = "/(mcp|model|guardrails|introspect|token|agents|claude-code|traces|logs|vector_store/)"
    assert {path for path in posted if not re.match(no_model, path)} == {
        *("/chat/completions", "/responses", "/messages"),
        *("/embeddings", "/moderations", "/rerank", "/audio/speech", "/audio/transcriptions"),
        *("/images/generations", "/images/edits", "/messages/count_tokens", "/responses/input_tokens"),
        *("/utils/token_counter", "/utils/transform_request"),
    }


def test_without_a_bundle_requests_are_refused(proxy):
    proxy.set(Stage([], []))
    with pytest.raises(openai.InternalServerError, match="cannot load its patches"):
        proxy.openai.chat.completions.create(model="m", messages=HI, extra_body={"guardrails": ["plain"]})


def chat(guardrail, messages, said, **told):
    """One request through the two hooks, with no server around them."""
    from anneal.adapters.litellm_proxy import litellm

    async def ask():
        data = {"model": "m", "messages": messages, "metadata": {"anneal": told}}
        data["tools"] = [{"type": "function", "function": {"name": "refund"}}]
        await guardrail.async_pre_call_hook(caller := SimpleNamespace(api_key="key"), None, data, "acompletion")
        response = litellm.ModelResponse(choices=[{"message": said}])
        return await guardrail.async_post_call_success_hook(data, caller, response)

    return asyncio.run(ask()).choices[0].message.model_dump(exclude_none=True)


@pytest.mark.parametrize("told", [{"run": "T-1"}, {}], ids=["named", "unnamed"])
def test_two_workers_record_one_episode_and_hear_the_inbox(anneal, told):
    from anneal.adapters.litellm_proxy import Guardrail

    def asking(amount):
        function = {"name": "refund", "arguments": json.dumps({"amount": amount})}
        return {"tool_calls": [{"id": f"call_{amount}", "type": "function", "function": function}]}

    def request(worker, said):
        messages.append(message := chat(worker, messages, said, **told))
        worker.interceptor.flush()
        for call in message.get("tool_calls", []):
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": "refunded"})
        return [json.loads(call["function"]["arguments"])["amount"] for call in message.get("tool_calls", [])]

    anneal.release(MANAGER | {"id": "manager", "when": "args.amount > 100"})
    one, other, messages = Guardrail(guardrail_name="anneal"), Guardrail(guardrail_name="anneal"), list(HI)
    assert [request(one, asking(5)), request(other, asking(500))] == [[5], []]
    [waiting] = anneal.json("approvals")
    anneal("approvals", "approve", waiting["id"])
    assert [request(one, {"content": "The model is not asked."}), request(other, asking(500))] == [[500], []]
    for worker in (other, one):
        worker.interceptor.close()
    anneal("collect")
    [episode] = anneal.json("episodes")
    stored = anneal.json("episodes", episode["id"])["messages"]
    assert [message["role"] for message in stored].count("tool") == 2


def test_memory_is_bounded_and_runs_are_recorded(anneal, monkeypatch):
    from anneal.adapters import litellm_proxy

    monkeypatch.setattr(litellm_proxy, "MAX_CONVERSATIONS", 2)
    guardrail = litellm_proxy.Guardrail(guardrail_name="anneal")
    for number in range(5):
        chat(guardrail, HI, {"content": "Hello."}, run=f"open-{number}")
    chat(guardrail, HI, {"content": "Hello."}, run="ended", outcome="failure")
    assert (len(guardrail._resting), guardrail._turns) == (2, {})
    guardrail.interceptor.close()
    spooled = "".join(path.read_text() for path in (anneal.workspace / "spool").rglob("*") if path.is_file())
    assert (spooled.count("Hello."), spooled.count('"failure"')) == (6, 1)


def test_a_release_reaches_a_conversation_that_the_worker_holds():
    from anneal.adapters.litellm_proxy import Guardrail

    worker = Guardrail(source="none")
    worker.interceptor = Stage([], []).interceptor
    messages = [*HI, chat(worker, HI, {"content": "Hello."}), *HI]
    worker.interceptor._shared.book = Stage([MANAGER], []).interceptor._shared.book
    call = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": "{}"}}
    assert "a person" in chat(worker, messages, {"tool_calls": [call]})["content"]
