"""Agents' traces: spans, transcripts and logged API calls."""

import json

import pytest

from anneal.conditions.values import Gap
from anneal.model.trajectory import trajectory_of
from anneal.traces.reader import episodes_in
from tests.builders import episode

USER = {"role": "user", "content": "Refund me"}


def asks(id, tool="get", **args):
    return {"role": "assistant", "tool_calls": [{"id": id, "function": {"name": tool, "arguments": json.dumps(args)}}]}


def answers(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


def span(start, operation, attributes, **fields):
    attributes = {f"gen_ai.{key}": value for key, value in ({"operation.name": operation} | attributes).items()}
    place = {"trace_id": "t", "span_id": f"s{start}", "start_time": start, "end_time": start + 1}
    return place | {"attributes": attributes} | fields


def chat(start, inputs, output, **fields):
    return span(
        start, "chat", {"input.messages": json.dumps(inputs), "output.messages": json.dumps([output])}, **fields
    )


def tool(start, name, result, args=None, **fields):
    content = {"tool.name": name, "tool.call.arguments": args, "tool.call.result": result}
    return span(start, "execute_tool", content, **fields)


def line(number, role, content, reply=None, **fields):
    place = {"sessionId": "s", "uuid": f"u{number}", "timestamp": f"2025-01-01T00:00:{number:02}Z"}
    return place | {"type": role, "message": {"id": reply, "content": content}} | fields


def use(id, name, **args):
    return [{"type": "tool_use", "id": id, "name": name, "input": args}]


def got(id, content, **fields):
    return [{"type": "tool_result", "tool_use_id": id, "content": content, **fields}]


SESSION = [
    line(0, "user", "Fix it"),
    line(1, "assistant", "Looking", "m1"),
    line(2, "assistant", use("a", "Task", prompt="Find it", subagent_type="scout"), "m1"),
    line(3, "user", "Find it", isSidechain=True),
    line(4, "assistant", use("b", "Grep", pattern="x"), "m2", isSidechain=True, parentUuid="u3"),
    line(5, "user", got("b", "no files", is_error=True), isSidechain=True, parentUuid="u4"),
    line(6, "user", got("a", "nowhere")),
]


@pytest.fixture
def read(tmp_path):
    def read(records):
        (file := tmp_path / "trace.jsonl").write_text("\n".join(map(json.dumps, records)))
        [(_, only)] = episodes_in([file])
        return only

    return read


@pytest.fixture
def ingest(anneal):
    def ingest(id, records, *options):
        anneal("ingest", anneal.write("trace.jsonl", records), *options)
        return anneal.json("episodes", id)

    return ingest


def steps(stored):
    return [(call.tool, call.args, call.result, call.error) for call in trajectory_of(stored).calls]


def user_texts(stored):
    return [what for kind, what in trajectory_of(stored).events if kind == "user"]


def callers(stored):
    return [message.get("agent") for message in stored["messages"] if message.get("tool_calls")]


@pytest.mark.parametrize("ids", [("a", "b"), ("a", "a"), (None, None)], ids=["distinct", "repeated", "missing"])
@pytest.mark.parametrize("form", ["messages", "spans", "spans and tools", "exchanges"])
def test_calls_are_paired_and_counted_once_however_often_they_are_repeated(read, form, ids):
    talk = [USER, asks(ids[0], n=1), answers(ids[0], "one"), asks(ids[1], n=1), answers(ids[1], "two")]
    talk.append({"role": "assistant", "content": "Done"})
    chats = [chat(10 * n, talk[:n], talk[n]) for n in (5, 1, 3)]
    records = {
        "messages": talk,
        "spans": chats,
        "spans and tools": [*chats, tool(20, "get", "one", {"n": 1}), tool(40, "get", "two", {"n": 1})],
        "exchanges": [
            {"request": {"messages": talk[:n]}, "response": {"choices": [{"message": talk[n]}]}} for n in (1, 3, 5)
        ],
    }
    stored = read(records[form])
    assert steps(stored) == [("get", {"n": 1}, "one", False), ("get", {"n": 1}, "two", False)]
    assert user_texts(stored) == ["Refund me"]


def test_arguments_that_were_left_out_are_unknown_and_the_user_is_told(anneal):
    file = anneal.write("t.jsonl", [tool(1, "get", "ok"), tool(3, "list", "ok", "{}")])
    assert "the arguments of 1 tool call were left out" in anneal("ingest", file).stderr
    unknown, empty = (args for _, args, _, _ in steps(anneal.json("episodes", "t")))
    assert (isinstance(unknown, Gap), empty) == (True, {})


def test_failures_are_read_from_a_status_and_from_an_mcp_result(read):
    def mcp(text, failed):
        return json.dumps({"content": [{"type": "text", "text": text}], "isError": failed})

    timeout = {"code": "STATUS_CODE_ERROR", "message": "timed out"}
    stored = read([tool(1, "a", None, status=timeout), tool(3, "b", mcp("no", True)), tool(5, "c", mcp("[1]", False))])
    assert [step[2:] for step in steps(stored)] == [("timed out", True), ("no", True), ([1], False)]


def test_a_sub_agent_in_spans_is_named_and_its_brief_is_not_the_users(read):
    stored = read(
        [
            chat(1, [USER], asks("a", "delegate")),
            tool(3, "delegate", "done", end_time=20),
            span(4, "invoke_agent", {"agent.name": "clerk"}, parent_span_id="s3", end_time=19),
            chat(5, [{"role": "user", "content": "Look it up"}], asks("b"), parent_span_id="s4"),
            tool(7, "get", "ok", parent_span_id="s4"),
        ]
    )
    assert (callers(stored), user_texts(stored)) == ([None, "clerk"], ["Refund me"])


@pytest.mark.parametrize(("instructions", "turns"), [("Classify", 1), ("Help", 2)])
def test_a_later_stage_that_quotes_the_user_is_not_the_user(read, instructions, turns):
    later = [{"role": "system", "content": instructions}, {"role": "user", "content": "Refund me, in full"}]
    stored = read([chat(1, [{"role": "system", "content": "Help"}, USER], asks("a")), chat(3, later, asks("b"))])
    assert len(user_texts(stored)) == turns


def test_a_side_chain_is_named_after_its_kind_of_agent(read):
    stored = read(SESSION)
    assert (callers(stored), user_texts(stored)) == ([None, "scout"], ["Fix it"])
    assert [step[2:] for step in steps(stored)] == [("nowhere", False), ("no files", True)]


@pytest.mark.parametrize("lines", [2, 5], ids=["inside a reply", "inside a side chain"])
def test_a_session_that_has_grown_replaces_its_beginning(anneal, lines):
    begun, whole = anneal.write("begun.jsonl", SESSION[:lines]), anneal.write("whole.jsonl", SESSION)
    before = anneal.json("ingest", begun)
    anneal("label", "s", "failure")
    after = anneal.json("ingest", whole)
    assert (after["extended"], before["tool_calls"] + after["tool_calls"]) == (1, 2)
    assert anneal.json("ingest", begun)["known"] == 1
    anneal("ingest", whole, "--process", "fresh")
    assert anneal.json("episodes", "s") == anneal.json("episodes", "s", "--process", "fresh") | {
        "outcome": "failure",
        "outcome_set_by": "person",
    }


def test_growth_that_would_renumber_a_step_is_refused(anneal):
    anneal("ingest", anneal.write("s.jsonl", SESSION))
    late = line(7, "assistant", use("c", "Read"), "m1")
    assert "another episode has the id 's'" in anneal.error("ingest", anneal.write("s.jsonl", [*SESSION, late]))


def test_snapshots_in_one_file_leave_the_fullest(ingest):
    snapshots = [episode("e", *[("get", {})] * count) for count in (1, 3, 2)]
    assert ingest("e", snapshots) == snapshots[1]


TRACE = {
    "id": "t",
    "input": "Refund me",
    "output": "Done",
    "metadata": {"customer": '{"tier": "VIP"}'},
    "tags": ["eu"],
    "observations": [],
    "scores": [{"name": "quality", "value": 0.7}],
}


def test_context_is_filled_from_metadata_also_afterwards(anneal, ingest):
    assert "context" not in ingest("t", [TRACE])
    assert "did you mean 'customer'" in anneal.error("ingest", "trace.jsonl", "--context", "custmer")
    stored = ingest("t", [TRACE], "--context", "tier=customer.tier", "--context", "region=tags.0")
    assert stored["context"] == {"tier": "VIP", "region": "eu"}
    assert ingest("t", [TRACE], "--score", "quality>0") == stored | {"outcome": "success"}


def test_a_score_decides_the_outcome_only_when_asked(anneal, ingest):
    assert "outcome" not in ingest("t", [TRACE])
    assert "--score 'quality>=0.8'" in anneal.error("ingest", "trace.jsonl", "--score", "quality")
    assert ingest("t", [TRACE], "--score", "quality>=0.8")["outcome"] == "failure"
    assert ingest("t", [TRACE], "--score", "quality >= .5")["outcome"] == "success"


def test_swe_agents_last_call_has_the_arguments_that_it_was_given(read):
    history = [USER, asks("a", "bash", command="ls") | {"action": "ls"}]
    trajectory = [{"action": "ls", "observation": "a.py"}, {"action": "submit", "observation": "diff"}]
    stored = read([{"history": history, "trajectory": trajectory}])
    assert steps(stored) == [("bash", {"command": "ls"}, "a.py", False), ("submit", {}, "diff", False)]
