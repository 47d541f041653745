"""Approvals through a server: who may do what, what a webhook hears, and one use among many processes."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest

from anneal import Interceptor
from anneal.runtime import server_inbox
from anneal.runtime.bundles.signatures import HEADER, Verifier
from anneal.runtime.http import HttpClient, HttpResponse
from anneal.runtime.server_inbox import ServerInbox
from anneal.services import alerts
from anneal.services.settings import Webhook
from anneal.services.workspace import Workspace
from tests.server.harness import api_of
from tests.server.pages.conftest import serving
from tests.server.test_two_servers import receiver  # noqa: F401
from tests.services.test_inbox import LARGE, REFUND, ask

SAID = {"method": "user_said", "text": "My parcel never came."}
CALL = {"method": "before_tool", "tool": "refund", "args": REFUND}
AGENT = f"""
import sys
from anneal import Interceptor
with Interceptor.load(sys.argv[1]) as interceptor:
    run = interceptor.start("chat")
    print("ready", flush=True)
    input()
    print(run.before_tool("refund", {REFUND}).kind)
"""


@pytest.fixture
def api(anneal):
    anneal.release(LARGE)
    with api_of(anneal) as api:
        yield api


def decide(api, *steps):
    return api.post("decide", "agent", start={"id": "chat"}, steps=[SAID, *steps, CALL])["decisions"][0]


def test_only_a_reviewer_answers_and_an_agent_cannot_read_the_inbox(api):
    id = decide(api)["approval"]
    assert api.send("GET", "approvals", "agent").status_code == 403
    for role in ("agent", "contributor"):
        api.post(f"approvals/{id}/approve", role, status=403)
    assert api.post(f"answers/{id}/use", "agent") == {"used": False}
    shown = api.send("GET", f"approvals/{id}", "contributor").json()
    assert shown["conversation"] == [{"role": "user", "content": SAID["text"]}]

    assert decide(api, {"method": "approve", "approval": id, "by": "ann"})["kind"] == "allow"
    assert decide(api)["kind"] == "escalate"
    api.post(f"approvals/{id}/approve", "reviewer", status=409, number=shown["number"])
    assert api.post(f"approvals/{id}/approve", "reviewer", "kim")["answer"]["by"] == "kim"
    uses = [api.post(f"answers/{id}/use?nonce={nonce}", "agent")["used"] for nonce in "aab"]
    assert uses == [True, True, False]

    decide(api)
    api.post(f"approvals/{id}/deny", "reviewer", reason="No.")
    assert (decide(api)["reason"], api.post(f"answers/{id}/use", "agent")) == ("No.", {"used": False})


def test_an_answer_that_is_changed_or_played_back_is_refused(api, monkeypatch):
    api.post(f"approvals/{(id := decide(api)['approval'])}/deny", "reviewer")
    token, responses = api.token("agent"), []

    def through(_, target, headers, body):
        response = api.client.get(target, headers=headers)
        responses.append(HttpResponse(200, {HEADER: response.headers[HEADER]}, response.content))
        return tamper(responses)

    monkeypatch.setattr(HttpClient, "request", through)
    inbox = ServerInbox("http://127.0.0.1", token, Verifier(token.partition(".")[2]), "default")
    tamper = lambda seen: seen[-1]  # noqa: E731
    assert inbox.answer(id).approved is False
    for tamper in (lambda seen: seen[0], lambda seen: seen[-1]._replace(body=seen[-1].body.replace(b"false", b"true"))):  # noqa: B007
        with pytest.raises(ValueError, match="signature"):
            inbox.answer(id)


def test_a_server_that_does_not_reply_is_waited_for_once(api, monkeypatch):
    monkeypatch.setattr(server_inbox, "READ_SECONDS", 0.05)
    monkeypatch.setattr(server_inbox, "REST_SECONDS", 600)
    token, id = api.token("agent"), decide(api)["approval"]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        inbox = ServerInbox(f"http://127.0.0.1:{silent.getsockname()[1]}", token, Verifier(token.split(".")[1]), "")
        for fault in ("timed out", "too slow a moment ago"):
            with pytest.raises(ValueError, match=fault):
                inbox.answer(id)


def test_the_webhook_hears_once_of_the_call_the_conversation_and_the_rule(api, receiver):  # noqa: F811
    receiver.received.append(None)  # past its one failure
    api.workspace.settings = api.workspace.settings.model_copy(update={"webhook": Webhook(url=receiver.url)})
    [id] = {decide(api)["approval"] for _ in range(2)}
    alerts.deliver(api.workspace, "default")
    [body] = [each.body for each in receiver.received[1:]]
    assert (body["kind"], body["approval"], body["tool"], body["args"]) == ("escalation", id, "refund", REFUND)
    assert (body["conversation"][0]["content"], "more than 100" in body["rule"]) == (SAID["text"], True)


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_of_many_processes_on_servers_and_the_folder_one_uses_the_approval(bare, request, monkeypatch, database):
    if database == "postgres":
        request.getfixturevalue("postgres")
    bare("init")
    bare.release(LARGE)
    tokens = {role: bare.json("token", "create", role, "--role", role)["token"] for role in ("agent", "reviewer")}
    monkeypatch.setenv("ANNEAL_TOKEN", tokens["agent"])
    monkeypatch.setenv("ANNEAL_CACHE", str(bare.folder / "cache"))
    folders = ["one", "two"] if database == "postgres" else [bare.workspace]
    with ExitStack() as stack:
        workspaces = [stack.enter_context(Workspace(bare.folder / folder)) for folder in folders]
        sources = [stack.enter_context(serving(workspace)) for workspace in workspaces]
        sources += [] if database == "postgres" else [str(bare.workspace)]
        with Interceptor.load(sources[1]) as first:
            id = ask(first).approval
        bearer = {"authorization": f"Bearer {tokens['reviewer']}"}
        httpx.post(
            f"{sources[0]}/v1/approvals/{id}/approve", headers=bearer, timeout=60, trust_env=False
        ).raise_for_status()

        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        agents = [stack.enter_context(subprocess.Popen([sys.executable, "-c", AGENT, s], **pipes)) for s in sources * 2]
        assert [agent.stdout.readline() for agent in agents] == ["ready\n"] * 4
        for agent in agents:
            print(file=agent.stdin, flush=True)
        assert sorted(agent.stdout.read().strip() for agent in agents) == ["allow", *["escalate"] * 3]
    assert [row["status"] for row in bare.json("approvals", "--all")].count("used") == 1
    assert json.dumps(bare.json("audit")).count("approval used") == 1
