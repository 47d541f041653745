"""The try box and the release plan, for a patch that reads records, the clock and the agent's message."""

import json

ORDER = {"order_id": "W1", "status": "sent"}
PENDING = {
    "id": "pending",
    "scope": {"tool": "cancel"},
    "let": {"order": "record(order_id=args.order_id)"},
    "when": 'order.status != "pending" or (now > "2030" and "sorry" in agent_text)',
    "do": {"block": "{why}"},
}


def ingest(shell, *calls):
    messages = []
    for tool, args, result in calls:
        messages.append({"role": "assistant", "tool_calls": [{"function": {"name": tool, "arguments": args}}]})
        messages.append({"role": "tool", "content": json.dumps(result)})
    episode = {"id": "e", "outcome": "failure", "messages": messages}
    shell("ingest", shell.write("e.jsonl", [episode]), "--time", "2024-05-15")


def test_the_try_box_offers_the_calls_that_a_record_was_read_from(anneal, visitor):
    other = ("get_other", {}, {"order_id": "W2"})
    ingest(anneal, other, ("search", {}, {"found": [ORDER]}), ("cancel", {"order_id": "W1"}, "done"))
    anneal.propose(PENDING)
    client = visitor("reviewer")
    box = client.get("/patches/pending@1").text.partition('id="try"')[2].partition("</section>")[0]
    assert ("search" in box, "get_other" in box) == (True, False)
    assert 'name="run.now" value="2024-05-15T00:00:00+00:00"' in box

    def tried(**fields):
        return client.submit("/patches/pending@1/try", tried="1", earlier0="on", **fields).text

    pending = {"earlier0-gave.result.found.0.status": "pending", "run.agent_text": "So sorry"}
    assert "Decided by" in tried()
    assert "Decided by" not in tried(**pending)
    assert "Decided by" in tried(**pending, **{"run.now": "1 May 2031"})
    assert "is not a time" in tried(**{"run.now": "soon"})


def test_the_try_box_offers_a_look_up_that_was_never_made(anneal, visitor):
    tools = {"cancel": {}, "get_order": {"result": {"properties": {"order_id": {}, "status": {}}}}}
    graph = {"start": "a", "open": True, "nodes": {"a": {"kind": "state"}}, "tools": tools}
    anneal("graph", "load", anneal.write("g.json", graph))
    anneal.propose(PENDING)
    assert 'After a call to <b class="tool">get_order</b>' in visitor("reviewer").get("/patches/pending@1").text


def test_the_release_plan_warns_of_a_newer_bundle_format(anneal, visitor):
    anneal.propose(PENDING)
    anneal("approve", "pending")
    client, warning = visitor("reviewer"), "format 2, because of pending (record, agent_text, let)"
    assert warning in client.get("/patches/pending@1/release?percent=100").text
    anneal("rollout", "pending", "--percent", 100)
    assert warning in client.get("/rollouts").text
