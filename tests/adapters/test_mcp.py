import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest

from anneal.adapters.mcp import Relay
from tests.adapters.backend import Hooks, NotApplicable, backend_scenarios
from tests.adapters.conformance import LIMIT, ONCE, READ_FIRST, Stage, refund, scenarios

ANNEAL = [sys.executable, "-m", "anneal", "mcp"]
SERVER = Path(__file__).parents[2] / "examples/adapters/mcp_server.py"


def line(**message):
    return json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n"


def call(id, tool, args):
    return line(id=id, method="tools/call", params={"name": tool, "arguments": args})


def wired(stage):
    to_client, to_server = [], []
    return Relay(stage.governor(), to_client.append, to_server.append), to_client, to_server


def drive(stage, form=lambda text: {"content": [{"type": "text", "text": text}]}):
    """A simulated client and server. All calls of a turn are sent before any is answered."""
    relay, to_client, to_server = wired(stage)
    tools = {tool.__name__: tool for tool in stage.tools}
    relay.from_client(line(id=0, method="tools/list"))
    relay.from_server(line(id=0, result={"tools": [{"name": name} for name in tools]}))
    messages = [{"role": "user", "content": stage.prompt}]
    while (message := stage.respond(list(messages))).get("tool_calls"):
        del to_client[:], to_server[:]
        for asked in message["tool_calls"]:
            relay.from_client(call(asked["id"], asked["function"]["name"], json.loads(asked["function"]["arguments"])))
        for request in map(json.loads, to_server):
            text = tools[request["params"]["name"]](**request["params"]["arguments"])
            relay.from_server(line(id=request["id"], result=form(text)))
        messages.append(message)
        for reply in map(json.loads, to_client):
            result = reply["result"]
            text = "\n".join(block["text"] for block in result.get("content", []))
            text = text or json.dumps(result["structuredContent"])
            messages.append({"role": "tool", "tool_call_id": reply["id"], "content": text})
    stage.shown.append(message["content"])


@pytest.mark.parametrize("scenario", scenarios("lookups"))
def test_conformance(scenario):
    scenario(drive)


class McpHooks(Hooks):
    turn = pause = resume = ending = structured = NotApplicable("the proxy sees calls, and no turns")
    forms = ("blocks", "structured")

    def failing(self, stage):
        drive(stage, lambda text: {"content": [{"type": "text", "text": text}], "isError": True})

    def in_form(self, stage, form):
        def structured(text):
            return {"structuredContent": json.loads(text) if text.startswith("{") else {"result": text}}

        return drive(stage) if form == "blocks" else drive(stage, structured)


@pytest.mark.parametrize("scenario", backend_scenarios(McpHooks))
def test_in_a_backend(scenario):
    scenario(McpHooks())


def test_all_else_passes_byte_for_byte_but_for_stray_output():
    relay, to_client, to_server = wired(Stage([LIMIT], []))
    request, answer = b'{"id":1,  "method":"ping"}\n', b'{"result":{ },"id":1}\n'
    relay.from_client(request)
    relay.from_server(b"Starting up\n")
    relay.from_server(answer)
    assert (to_server, to_client) == ([request], [answer])


@pytest.mark.parametrize(
    "bad", [b"{oops\n", b"[" + call(1, *refund()) + b"]", call(None, *refund()), call(1, "refund", [1]), call(1, 5, {})]
)
def test_a_call_that_cannot_be_judged_is_answered_and_not_sent(bad):
    relay, to_client, to_server = wired(Stage([], []))
    relay.from_client(bad)
    assert (len(to_client), to_server) == (1, [])


def test_a_call_cancelled_during_its_look_up_is_not_made():
    relay, to_client, to_server = wired(Stage([READ_FIRST], []))
    relay.from_client(call(1, *refund()))
    relay.from_client(line(method="notifications/cancelled", params={"requestId": 1}))
    relay.from_server(line(id=json.loads(to_server[0])["id"], result={"structuredContent": {"status": "delivered"}}))
    assert (len(to_server), to_client) == (2, [])


@pytest.mark.parametrize(
    ("ending", "again"),
    [
        ({"error": {"message": "No."}}, True),
        ({"result": {"resultType": "input_required"}}, True),
        ({"result": {}}, False),
    ],
)
def test_only_a_call_that_succeeded_counts(ending, again):
    relay, _, to_server = wired(Stage([ONCE], []))
    relay.from_client(call(1, *refund()))
    relay.from_server(line(id=1, **ending))
    relay.from_client(call(2, *refund()))
    assert len(to_server) == 1 + again


def test_the_host_hears_of_an_escalation_and_resumes():
    relay, to_client, to_server = wired(Stage([LIMIT | {"do": {"escalate": "Ask."}}], []))
    relay.from_client(call(1, *refund(500)))
    assert json.loads(to_client[0])["result"]["_meta"]["anneal/escalation"]["reason"] == "Ask."
    relay.from_client(line(method="notifications/anneal", params={"user_text": "Less, then.", "outcome": "success"}))
    relay.from_client(call(2, *refund()))
    assert (len(to_server), relay.outcome) == (1, "success")


def test_the_real_client_and_server(anneal):
    mcp = pytest.importorskip("mcp")
    scope = {"scope": {"tool": "assign_ticket"}}
    anneal.release(
        scope
        | {"id": "vip", "when": 'context.tier == "VIP" and args.group == "A"', "do": {"set_args": {"group": "B"}}},
        scope | {"id": "closed", "when": 'args.group == "C"', "do": {"block": "Team C is closed."}},
    )
    args, huge = [*ANNEAL[1:], "--context", 'tier="VIP"', "--", sys.executable, str(SERVER)], "x" * 1_000_000

    async def talk():
        async with mcp.Client(mcp.StdioServerParameters(command=sys.executable, args=args)) as client:
            calls = [{"ticket": "T", "group": "A"}, {"ticket": "T", "group": "C"}, {"ticket": huge, "group": "D"}]
            return await asyncio.gather(*(client.call_tool("assign_ticket", args) for args in calls))

    rewritten, refused, long = asyncio.run(talk())
    assert rewritten.content[0].text == "T is with team B"
    assert "Already done" in json.dumps(rewritten.structured_content)
    assert refused.is_error and "Team C is closed." in refused.content[0].text
    assert long.content[0].text == f"{huge} is with team D"


def test_a_dying_server_fails_its_calls(anneal):
    dying = [sys.executable, "-c", "input(); raise SystemExit(7)"]
    with subprocess.Popen([*ANNEAL, "--", *dying], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as proxy:
        proxy.stdin.write(call(1, *refund()))
        assert "ended before it answered" in json.loads(proxy.stdout.read())["error"]["message"]
        assert proxy.wait() == 7


def test_no_command_gets_a_hint(anneal):
    assert "anneal mcp -- COMMAND" in anneal.error("mcp")


@pytest.mark.parametrize(("is_error", "allowed"), [(False, True), (True, False)])
def test_a_task_counts_once_its_result_is_known(is_error, allowed):
    needs_it = {"scope": {"tool": "notify"}, "when": 'not called("refund")', "do": {"block": "Refund first."}}
    relay, _, to_server = wired(Stage([ONCE, needs_it], []))
    relay.from_client(call(1, *refund()))
    relay.from_server(line(id=1, result={"resultType": "task", "taskId": "t", "status": "working"}))
    relay.from_client(call(2, "notify", {"order": "7"}))
    relay.from_client(call(3, *refund()))
    assert len(to_server) == 1
    relay.from_client(line(id=4, method="tasks/get", params={"taskId": "t"}))
    relay.from_server(line(id=4, result={"taskId": "t", "status": "completed", "result": {"isError": is_error}}))
    relay.from_client(call(5, "notify", {"order": "7"}))
    assert len(to_server) == 2 + allowed


def test_the_note_fits_a_closed_output_schema():
    relay, to_client, _ = wired(Stage([LIMIT | {"do": {"set_args": {"amount": 60}}}], []))
    relay.from_client(line(id=0, method="tools/list"))
    closed = {"properties": {"paid": {}}, "additionalProperties": False}
    relay.from_server(line(id=0, result={"tools": [{"name": "refund", "outputSchema": closed}]}))
    relay.from_client(call(1, *refund(500)))
    relay.from_server(line(id=1, result={"structuredContent": {"paid": 60}}))
    listed, result = (json.loads(sent)["result"] for sent in to_client)
    assert result["structuredContent"].keys() == listed["tools"][0]["outputSchema"]["properties"].keys()
    assert result["structuredContent"]["anneal_note"].startswith("Already done")


def test_repeated_refusals_lock_nothing():
    stage = Stage([LIMIT], [])
    relay, _, to_server = wired(stage)
    for id, amount in enumerate([500, 500, 500, 50]):
        relay.from_client(call(id, *refund(amount)))
    assert (len(to_server), len(stage.escalations)) == (1, 1)


def test_an_approved_call_goes_ahead_once_when_it_is_sent_again():
    relay, to_client, to_server = wired(Stage([LIMIT | {"do": {"escalate": "Ask."}}], []))
    relay.from_client(call(1, *refund(500)))
    approval = json.loads(to_client[0])["result"]["_meta"]["anneal/escalation"]["approval"]
    relay.from_client(line(method="notifications/anneal", params={"approve": approval, "by": "manager"}))
    relay.from_client(call(2, *refund(500)))
    relay.from_client(call(3, *refund(500)))
    assert [json.loads(sent)["id"] for sent in to_server] == [2]


def test_the_host_can_report_a_question_and_its_confirmation():
    unconfirmed = 'not (user_text == "Yes." and args.order in agent_text)'
    relay, _, to_server = wired(Stage([LIMIT | {"when": unconfirmed}], []))
    relay.from_client(call(1, *refund()))
    relay.from_client(line(method="notifications/anneal", params={"agent_text": "Refund 7?", "user_text": "Yes."}))
    relay.from_client(call(2, *refund()))
    assert [json.loads(sent)["id"] for sent in to_server] == [2]


def test_a_release_reaches_an_open_connection_and_knows_its_calls():
    relay, _, to_server = wired(stage := Stage([], []))
    relay.from_client(call(1, *refund()))
    relay.from_server(line(id=1, result={"content": []}))
    relay.from_client(call(2, *refund(order="8")))
    stage.interceptor._shared.book = Stage([ONCE], []).interceptor._shared.book
    for id, order in enumerate("789", 3):
        relay.from_client(call(id, *refund(order=order)))
    assert [json.loads(sent)["id"] for sent in to_server] == [1, 2, 5]
