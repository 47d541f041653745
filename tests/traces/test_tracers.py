"""One small run, in the shapes that tracers and their back ends give it."""

import json

import pytest

from anneal.model.episode import Episode
from anneal.model.trajectory import trajectory_of
from anneal.traces import records
from anneal.traces.reader import episodes_in

QUESTION = "Is order 7 paid?"
ARGS = {"order": "7"}
USER = {"role": "user", "content": QUESTION}
CALL = {"id": "c1", "type": "function", "function": {"name": "get_order", "arguments": json.dumps(ARGS)}}
ASKS = {"role": "assistant", "content": None, "tool_calls": [CALL]}
ANSWER = {"role": "tool", "tool_call_id": "c1", "content": "paid"}
REPLY = {"role": "assistant", "content": "Yes."}
TOOL = {"gen_ai.tool.name": "get_order", "gen_ai.tool.call.id": "c1"}
RAN = TOOL | {"gen_ai.tool.call.arguments": json.dumps(ARGS), "gen_ai.tool.call.result": "paid"}
STEP = ("get_order", ARGS, "paid", False)
WHOLE = {"user": [QUESTION], "calls": [STEP], "replies": ["Yes."], "unread": {}}


@pytest.fixture
def read(tmp_path):
    """What the one episode in these documents holds, each in a file of its own."""

    def read(*documents, **choices):
        files, left_out = [tmp_path / f"{number}.json" for number in range(len(documents))], []
        for file, document in zip(files, documents, strict=True):
            file.write_text(json.dumps(document))
        [(_, stored)] = episodes_in(files, left_out=left_out, **choices)
        run = trajectory_of(Episode.of(stored).to_data())
        return {
            "user": [what for kind, what in run.events if kind == "user"],
            "calls": [(call.tool, call.args, call.result, call.error) for call in run.calls],
            "replies": [m["content"] for m in stored["messages"] if m["role"] == "assistant" and m["content"]],
            "unread": {each.kind: each.count for each in left_out},
        } | {key: stored[key] for key in ("outcome", "context") if key in stored}

    return read


def observation(start, type, name, input=None, output=None, attributes=None, *, lasts=0.5, **fields):
    times = {"startTime": 1_700_000_000 + start, "endTime": 1_700_000_000 + start + lasts}
    content = {"input": input, "output": output, "metadata": json.dumps({"attributes": attributes or {}})}
    place = {"id": f"o{start}", "traceId": "t", "parentObservationId": "root"}
    return place | {"type": type, "name": name} | times | content | fields


def generation(start, input, output, attributes=None, **fields):
    return observation(start, "GENERATION", "chat", input, output, attributes, **fields)


def trace(*observations, **fields):
    return {"trace": {"id": "t"} | fields, "observations": list(observations)}


FIRST, LAST = generation(1, [USER], ASKS), generation(5, [USER, ASKS, ANSWER], REPLY)
LAST_ALONE = generation(5, None, REPLY)
ROOT = observation(0, "SPAN", "run", id="root", parentObservationId=None, lasts=9)
FLAT_PROMPT = f"developer: Be brief\nuser: {QUESTION}"
AI_SDK_CALL = {"toolCallId": "c1", "toolName": "get_order", "input": json.dumps(ARGS)}
TOOL_MESSAGE = {"lc": 1, "type": "constructor", "kwargs": {"content": "paid", "tool_call_id": "c1"}}
OPENINFERENCE = {"openinference.span.kind": "TOOL"}
LISTED = {"openinference.span.kind": "LLM"} | {f"llm.input_messages.0.message.{key}": USER[key] for key in USER}


def gemini(role, **part):
    return {"role": role, "parts": [part]}


def event_of_call(start, event, output=None):
    attributes = OPENINFERENCE | {"target": f"tool.shop.get_order.{event}", "tool.parameters": json.dumps(ARGS)}
    return observation(start, "SPAN", f"tool.shop.get_order.{event}-1", None, output, attributes, lasts=20)


FRAMEWORKS = {
    "a tool's name with a known prefix": [
        FIRST,
        observation(2, "TOOL", "running tool: get_order", ARGS, "paid"),
        LAST_ALONE,
    ],
    "with any other": [FIRST, observation(2, "TOOL", "Shop.get_order (v2)", ARGS, "paid"), LAST_ALONE],
    "known only by the call's id": [
        FIRST,
        observation(
            2, "TOOL", "invoke", None, "paid", {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.id": "c1"}
        ),
        LAST_ALONE,
    ],
    "a plain span with a tool's attributes": [FIRST, observation(2, "SPAN", "step", ARGS, "paid", TOOL), LAST_ALONE],
    "a plain span with a tool's name": [
        FIRST,
        observation(2, "SPAN", "get_order", ARGS, TOOL_MESSAGE),
        observation(3, "SPAN", "get_order", ARGS, "read again from a cache"),
        LAST_ALONE,
    ],
    "a result whose role is its tool's name": [
        FIRST,
        generation(5, [USER, ASKS, {"role": "get_order", "content": "paid"}], REPLY),
    ],
    "a result without the history": [FIRST, generation(5, [ANSWER], REPLY)],
    "calls in the place of text": [
        generation(1, [USER], [{"role": "assistant", "content": json.dumps([CALL])}]),
        generation(5, [USER, *({"role": "tool", "content": text} for text in (json.dumps([CALL]), "paid"))], REPLY),
    ],
    "calls as a bare list": [
        generation(0, {"prompt": QUESTION}, [AI_SDK_CALL], id="root", lasts=3),
        generation(1, [USER], json.dumps([AI_SDK_CALL])),
        generation(5, [ANSWER], "Yes.", parentObservationId=None),
    ],
    "calls kept apart from the output": [
        generation(
            1, [USER], None, toolCallNames=["get_order"], toolCalls=[json.dumps({"id": "c1", "arguments": ARGS})]
        ),
        generation(5, [ANSWER], REPLY),
    ],
    "a result that only the attributes have": [
        generation(
            1,
            {"contents": [gemini("user", text=QUESTION)]},
            gemini("model", function_call={"name": "get_order", "args": ARGS}),
        ),
        observation(
            2,
            "TOOL",
            "execute_tool get_order",
            "{}",
            "{}",
            TOOL | OPENINFERENCE | {"output.value": json.dumps({"id": "c1", "name": "get_order", "response": "paid"})},
            parentObservationId="o1",
        ),
        observation(3, "TOOL", "execute_tool (merged)", "{}", "{}", {"gen_ai.tool.name": "(merged tools)"}),
        LAST_ALONE,
    ],
    "wrapped arguments, and a prompt that the tracer spoiled": [
        FIRST,
        observation(2, "TOOL", "get_order", {"input": ARGS}, {"content": [{"type": "text", "text": "paid"}]}),
        generation(5, {"content": "role"}, REPLY),
    ],
    "printed messages around a flattened prompt": [
        generation(1, {"messages": [f"role='user' content='{QUESTION}'"]}, {"choices": [{"message": ASKS}]}, LISTED),
        generation(1.1, FLAT_PROMPT, "None", parentObservationId="o1"),
        generation(5, [ANSWER], REPLY),
    ],
    "a flattened prompt": [
        generation(1, FLAT_PROMPT, "None"),
        observation(2, "TOOL", "get_order", ARGS, "paid"),
        LAST_ALONE,
    ],
    "a decorated function": [generation(1, {"args": [QUESTION]}, ASKS), generation(5, [ANSWER], REPLY)],
    "a span for each event of a call": [
        generation(1, [USER], None),
        *(event_of_call(2, "start"), event_of_call(3, "success", "paid"), event_of_call(4, "finish")),
        LAST_ALONE,
    ],
    "a tool as quick as the clock": [FIRST, observation(5, "TOOL", "get_order", ARGS, "paid", id="x", lasts=0), LAST],
    "ids that are lists": [
        generation(1, [USER], ASKS | {"tool_calls": [CALL | {"id": ["run", "c1"]}]}),
        generation(5, [ANSWER | {"tool_call_id": ["run", "c1"]}], REPLY),
    ],
    "a request being built, and a result inside an object": [
        observation(0, "GENERATION", "OpenAI._prepare_chat", {"tools": ["<Tool>"]}, {"messages": ["Hi"]}, LISTED),
        FIRST,
        observation(2, "TOOL", "get_order", {"kwargs": ARGS}, {"tool_name": "", "raw_input": {}, "raw_output": "paid"}),
        LAST_ALONE,
    ],
    "a client that runs the tools itself": [
        generation(
            1,
            {"contents": QUESTION},
            {
                "candidates": [{"content": gemini("model", text="Yes.")}],
                "automatic_function_calling_history": [
                    gemini("user", text=QUESTION),
                    gemini("model", function_call={"name": "get_order", "args": ARGS}),
                    gemini("user", function_response={"name": "get_order", "response": "paid"}),
                ],
            },
        )
    ],
    "two tracers": [
        generation(5.1, None, REPLY),
        FIRST,
        generation(1.1, [USER], ASKS),
        *(observation(start, "TOOL", "get_order", ARGS, "paid", TOOL) for start in (2, 2.1)),
        LAST,
    ],
    "a model's span that was written after its tool's": [
        observation(0.5, "TOOL", "get_order", ARGS, "paid", TOOL, lasts=0.1),
        FIRST,
        LAST,
    ],
    "the whole run only on the root": [
        ROOT | {"input": {"messages": [["user", QUESTION]]}, "output": {"messages": [USER, ASKS, ANSWER, REPLY]}}
    ],
}


@pytest.mark.parametrize("shape", FRAMEWORKS)
def test_langfuse_gives_the_same_run_whichever_framework_wrote_it(read, shape):
    assert read(trace(*FRAMEWORKS[shape])) == WHOLE


def test_a_tool_that_ran_twice_is_two_calls(read):
    failed = observation(2, "TOOL", "get_order", ARGS, None, TOOL, level="ERROR", statusMessage="timed out")
    again = observation(3, "TOOL", "get_order", ARGS, "paid", TOOL)
    assert read(trace(FIRST, failed, again, LAST))["calls"] == [("get_order", ARGS, "timed out", True), STEP]


def test_a_tool_that_another_calls_is_a_call_of_its_own(read):
    inner = observation(2.1, "TOOL", "query", {}, "row", parentObservationId="o2", lasts=0.1)
    found = read(trace(FIRST, observation(2, "TOOL", "get_order", ARGS, "paid"), inner))
    assert found["calls"] == [STEP, ("query", {}, "row", False)]


def test_a_traces_own_input_is_read_through_its_quotes(read):
    found = read(trace(input=json.dumps(json.dumps({"prompt": QUESTION})), output=json.dumps("Yes.")))
    assert found == WHOLE | {"calls": []}


def test_structured_output_is_a_reply(read):
    assert read(trace(generation(1, [USER], {"paid": True})))["replies"] == ['{"paid": true}']


def test_a_role_that_is_not_known_is_reported_and_not_the_user(read):
    found = read(trace(generation(1, [USER, {"role": "critic", "content": "Refund it"}], REPLY)))
    assert (found["user"], sum(found["unread"].values())) == ([QUESTION], 1)


def test_what_is_not_understood_in_an_observations_attributes_is_reported_once(read):
    messages = json.dumps([USER, {"role": "critic", "content": "Refund it"}])
    for given in (None, messages):
        found = read(trace(generation(1, given, REPLY, {"gen_ai.input.messages": messages})))
        assert found["unread"] == {"message with the role 'critic'": 1}


def score(value, **fields):
    return {"id": "s", "projectId": "p", "name": "success", "dataType": "BOOLEAN", "value": value} | fields


@pytest.mark.parametrize(
    ("scores", "outcome", "unread"),
    [
        ([score(True, subject={"kind": "trace", "id": "t"})], "success", []),
        ([score(False, subject={"kind": "observation", "id": "root", "traceId": "t"})], "failure", []),
        ([score(1, trace_id="t", observation_id="root")], "success", []),
        ([score(0, traceId="t"), score(1, traceId="t", observationId="root")], "failure", []),
        ([score(0, traceId="t", timestamp="2025-02-01"), score(1, traceId="t", timestamp="2025-01-01")], "failure", []),
        ([score(1, traceId="t", observationId="o1")], None, ["score of a single step"]),
        ([score(1, subject={"kind": "session", "id": "s"})], None, ["score that names no trace 'session'"]),
        ([score(1, traceId="other")], None, ["score of a trace that is not in the files"]),
    ],
)
def test_a_score_judges_its_trace_or_is_reported(read, scores, outcome, unread):
    found = read({"data": scores}, {"data": [ROOT, FIRST, LAST]})
    assert (found.get("outcome"), list(found["unread"])) == (outcome, unread)


TAGS = ["vip", "tier:gold"]


@pytest.mark.parametrize("export", [trace(FIRST, tags=TAGS), [FIRST | {"tags": TAGS}]], ids=["trace", "rows"])
def test_tags_can_be_context(read, export):
    assert read(export, context={"tags": "tags", "tier": "tags.tier"})["context"] == {"tags": TAGS, "tier": "gold"}


def test_what_langfuse_left_out_or_added_is_reported(read):
    listed = {"id": "t", "observations": ["o1", "o2"]}
    found = read({"data": [listed, {"id": "empty", "projectId": "p"}]}, [FIRST, observation(3, "ORACLE", "ask")])
    assert found["unread"] == {
        "observation of the type 'ORACLE'": 1,
        "observation that is given only by its id": 1,
        "trace without a message or a tool call": 1,
    }


def tagged(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [tagged(each) for each in value]}}
    return {} if value is None else {"intValue" if isinstance(value, int) else "stringValue": str(value)}


def pairs(data):
    return [{"key": key, "value": tagged(value)} for key, value in data.items()]


def nanoseconds(start):
    return str(int((1_700_000_000 + start) * 1e9))


def otlp_span(start, attributes, name="span"):
    times = {"startTimeUnixNano": nanoseconds(start), "endTimeUnixNano": nanoseconds(start + 0.9)}
    return {"traceId": "t", "spanId": f"s{start}", "name": name, "attributes": pairs(attributes)} | times


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def logs(*records):
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": list(records)}]}]}


def log(span, time, name, body=None, attributes=None):
    place = {"traceId": "t", "spanId": span, "timeUnixNano": nanoseconds(time)}
    return place | {"eventName": name, "body": tagged(body), "attributes": pairs(attributes or {})}


def message_logs(span, start, inputs, output):
    asked = [log(span, start + n / 10, f"gen_ai.{m['role']}.message", m) for n, m in enumerate(inputs)]
    return [*asked, log(span, start + 0.8, "gen_ai.choice", {"index": 0, "message": output})]


def exchange(inputs, output):
    return {"gen_ai.input.messages": inputs, "gen_ai.output.messages": [output]}


def both_calls(attributes):
    return otlp(otlp_span(1, attributes([USER], ASKS)), otlp_span(5, attributes([USER, ASKS, ANSWER], REPLY)))


def plain(type, kind, given, got):
    return both_calls(lambda inputs, output: {type: kind, given: json.dumps(inputs), got: json.dumps(output)})


def jaeger_span(start, tags, events=()):
    def listed(data):
        return [{"key": key, "type": "string", "value": value} for key, value in data.items()]

    times = {"startTime": (1_700_000_000 + start) * 10**6, "duration": 1000}
    content = {"tags": listed(tags), "logs": [{"fields": listed(fields)} for fields in events]}
    return {"traceID": "t", "spanID": f"s{start}", "operationName": "span", "processID": "p1"} | times | content


def jaeger(*spans):
    return {"traceID": "t", "spans": list(spans), "processes": {"p1": {"serviceName": "shop", "tags": []}}}


def run(start, kind, name, inputs, outputs, **fields):
    times = {"start_time": f"2025-01-01T00:00:0{start}", "end_time": f"2025-01-01T00:00:0{start}.5"}
    return {"id": f"r{start}", "run_type": kind, "name": name, "inputs": inputs, "outputs": outputs} | times | fields


MODEL = {"gen_ai.request.model": "m"}
EMPTY = otlp(otlp_span(1, MODEL), otlp_span(5, MODEL))
LOGS = [*message_logs("s1", 1, [USER], ASKS), *message_logs("s5", 5, [USER, ASKS, ANSWER], REPLY)]
DETAILS = "gen_ai.client.inference.operation.details"
OPENING, CLOSING = otlp_span(1, exchange([USER], ASKS)), otlp_span(5, {"gen_ai.output.messages": [REPLY]})
JAEGER = jaeger(
    jaeger_span(1, MODEL, [{"event": "gen_ai.user.message", "content": QUESTION}]),
    jaeger_span(2, RAN),
    jaeger_span(5, {"gen_ai.output.messages": json.dumps([REPLY])}),
)
AGENT = run(0, "chain", "agent", {"messages": [USER]}, {"messages": [USER, ASKS, ANSWER, REPLY]})
RUNS = [
    run(1, "llm", "chat", {"messages": [[USER]]}, {"generations": [[{"message": ASKS}, {"message": REPLY}]]}),
    run(2, "tool", "get_order", {"input": str(ARGS)}, {"output": ANSWER}),
    run(5, "llm", "chat", {"messages": [USER, ASKS, ANSWER]}, {"choices": [{"message": REPLY}]}),
]
ROWS = [AGENT | {"trace_id": "r0"}, *(each | {"trace_id": "r0", "parent_run_id": "r0"} for each in RUNS)]
EXPORTS = {
    "a list of OTLP documents": [[otlp(OPENING), otlp(otlp_span(2, RAN), CLOSING)]],
    "a document under a key": [{"trace": otlp(OPENING, otlp_span(2, RAN), CLOSING)}],
    "logs beside the spans": [EMPTY | logs(*LOGS)],
    "logs before the spans": [logs(*LOGS) | EMPTY],
    "logs in another file, twice and out of order": [logs(*LOGS[::-1]), EMPTY, logs(*LOGS)],
    "logs alone": [logs(*LOGS)],
    "logs of two calls in one span": [otlp(otlp_span(0, {})), logs(*(each | {"spanId": "s0"} for each in LOGS))],
    "a log record for each call, and for a tool": [
        otlp(otlp_span(1, MODEL), otlp_span(2, TOOL), otlp_span(5, MODEL)),
        logs(
            log("s1", 3, DETAILS, None, exchange([USER], ASKS)),
            log("s2", 2, "gen_ai.choice", {"message": "paid"}),
            log("s5", 5, DETAILS, exchange([], REPLY)),
        ),
    ],
    "Gemini's messages in logs": [
        otlp(otlp_span(2, RAN), CLOSING),
        logs(
            log("s1", 0.9, "gen_ai.user.message", {"content": "<elided>"}),
            log("s1", 1, "gen_ai.user.message", {"content": gemini("user", text=QUESTION, function_call=None)}),
        ),
    ],
    "Langfuse's attributes": [
        plain("langfuse.observation.type", "generation", *(f"langfuse.observation.{side}put" for side in ("in", "out")))
    ],
    "MLflow's attributes": [plain("mlflow.spanType", '"CHAT_MODEL"', "mlflow.spanInputs", "mlflow.spanOutputs")],
    "a span's events gathered into one log record": [
        otlp(otlp_span(2, RAN), CLOSING),
        logs(
            log(
                "s1",
                1,
                "tracer",
                {"input": {"messages": [USER | {"content": {"content": json.dumps([{"text": QUESTION}])}}]}},
            )
        ),
    ],
    "LangSmith's attributes": [plain("langsmith.span.kind", "llm", "gen_ai.prompt", "gen_ai.completion")],
    "the AI SDK's attributes": [
        otlp(
            otlp_span(
                1, {"ai.prompt.messages": json.dumps([USER]), "ai.response.toolCalls": json.dumps([AI_SDK_CALL])}
            ),
            otlp_span(5, {"ai.prompt.messages": json.dumps([ANSWER]), "ai.response.text": "Yes."}),
        )
    ],
    "Jaeger's answer": [{"data": [JAEGER], "errors": None}],
    "a list of those": [[{"data": [JAEGER]}]],
    "one Jaeger trace": [JAEGER],
    "Langfuse's tables together": [{"traces": [{"id": "t", "projectId": "p"}], "observations": [FIRST, LAST]}],
    "LangSmith's rows": [ROWS[::-1]],
    "with objects as text": [
        {"runs": [row | {key: json.dumps(row[key]) for key in ("inputs", "outputs")} for row in ROWS]}
    ],
    "LangSmith's tree": [AGENT | {"child_runs": RUNS}],
    "its root alone": [AGENT],
}


@pytest.mark.parametrize("window", [records.WINDOW, 64], ids=["whole", "streamed"])
@pytest.mark.parametrize("shape", EXPORTS)
def test_every_export_gives_the_same_run(read, monkeypatch, shape, window):
    monkeypatch.setattr(records, "WINDOW", window)
    assert read(*EXPORTS[shape]) == WHOLE


def test_logs_and_spans_that_are_not_understood_are_reported(read):
    spans = otlp(otlp_span(1, exchange([USER, ANSWER], REPLY)), otlp_span(2, {"tool_name": "get_order"}, "shop.tool"))
    found = read(spans | logs(log("s1", 1, "shop.tool_result", "paid"), LOGS[0] | {"traceId": ""}))
    assert found["unread"] == {
        "span of a tool in unknown conventions 'shop.tool'": 1,
        "log record 'shop.tool_result'": 1,
        "log record outside any trace 'gen_ai.user.message'": 1,
        "result of a call that is not in the trace": 1,
    }


def test_jaeger_has_errors_parents_and_processes(read):
    failed = jaeger_span(1, TOOL | {"error": True, "otel.status_description": "timed out"})
    brief = jaeger_span(2, {"gen_ai.input.messages": json.dumps([USER])})
    brief["references"] = [{"refType": "CHILD_OF", "spanID": "s1"}]
    found = read({"data": [jaeger(failed, brief)]}, format="jaeger", context={"service": "service.name"})
    assert (found["calls"][0][2:], found["user"], found["context"]) == (("timed out", True), [], {"service": "shop"})


def test_langsmith_has_errors_feedback_and_metadata(read):
    failed = run(2, "tool", "get_order", ARGS, None, error="KeyError('7')Traceback (most recent call last):\n  File")
    root = AGENT | {"feedback_stats": {"correct": {"n": 2, "avg": 0.5}}, "extra": {"metadata": {"tier": "gold"}}}
    tree = root | {"child_runs": [RUNS[0], failed, run(3, "oracle", "ask", {}, {})]}
    found = read(tree, score="correct>=0.8", context={"tier": "tier"})
    assert found["calls"] == [("get_order", ARGS, "KeyError('7')", True)]
    assert (found["outcome"], found["context"]) == ("failure", {"tier": "gold"})
    assert found["unread"] == {"run of the type 'oracle'": 1}
