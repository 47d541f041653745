"""One conversation in each library's messages. The model in those that the real libraries write is scripted."""

import json

import pytest

from anneal.model.episode import Episode
from anneal.model.trajectory import trajectory_of
from anneal.traces.reader import episodes_in

PAID = {"paid": True}
EVENTS = [
    ("user", "Refund 7"),
    ("agent", "Looking."),
    ("call", "get_order", {"id": "7"}),
    ("call", "refund", {"id": "7"}),
    ("result", "get_order", PAID, False),
    ("result", "refund", "too late", True),
    ("agent", "Sorry."),
]
CALLS = [("a", "get_order"), ("b", "refund")]
ARGS = {"id": "7"}


@pytest.fixture
def read(tmp_path):
    def events_and_unread(content, **choices):
        (file := tmp_path / "chat.json").write_text(content if isinstance(content, str) else json.dumps(content))
        [(_, found)] = episodes_in([file], left_out=(unread := []), **choices)
        events = []
        for kind, what in trajectory_of(Episode.of(found).to_data()).events:
            if kind == "call":
                events.append((kind, what.tool, what.args))
            else:
                events.append((kind, what.tool, what.result, what.error) if kind == "result" else (kind, what))
        return events, {part.kind: part.count for part in unread}

    return events_and_unread


def text(words):
    return {"type": "text", "text": words}


def ai_sdk_model(arguments, *answers):
    made = [{"type": "tool-call", "toolCallId": id, "toolName": name, arguments: ARGS} for id, name in CALLS]
    got = [{"type": "tool-result", "toolCallId": id} | answer for id, answer in zip("ab", answers, strict=True)]
    return [
        {"role": "user", "content": "Refund 7"},
        {"role": "assistant", "content": [{"type": "reasoning", "text": "Hm."}, text("Looking."), *made]},
        {"role": "tool", "content": got},
        {"role": "assistant", "content": "Sorry."},
    ]


AI_SDK_UI = [
    {"id": "1", "role": "user", "parts": [text("Refund 7")]},
    {
        "id": "2",
        "role": "assistant",
        "parts": [
            {"type": "step-start"},
            text("Looking."),
            {"type": "tool-get_order", "toolCallId": "a", "state": "output-available", "input": ARGS, "output": PAID},
            {"type": "dynamic-tool", "toolName": "refund", "toolCallId": "b", "state": "output-error"}
            | {"input": ARGS, "errorText": "too late"},
            {"type": "data-progress", "data": 1},
            {"type": "step-start"},
            text("Sorry."),
        ],
    },
]
BEDROCK = [
    {
        "role": "user",
        "content": [{"guardContent": {"text": {"text": "Refund 7"}}}, {"cachePoint": {"type": "default"}}],
    },
    {
        "role": "assistant",
        "content": [{"text": "Looking."}, *({"toolUse": {"toolUseId": i, "name": n, "input": ARGS}} for i, n in CALLS)],
    },
    {
        "role": "user",
        "content": [
            {"toolResult": {"toolUseId": "a", "content": [{"json": PAID}]}},
            {"toolResult": {"toolUseId": "b", "content": [{"text": "too late"}], "status": "error"}},
        ],
    },
    {"role": "assistant", "content": [{"text": "Sorry."}]},
]


def gemini(made="functionCall", got="functionResponse"):
    answers = {"get_order": PAID, "refund": {"error": "too late"}}
    thought = {"text": "Hm.", "thought": True}
    return [
        {"parts": [{"text": "Refund 7"}]},
        {
            "role": "model",
            "parts": [thought, {"text": "Looking."}, *({made: {"name": n, "args": ARGS}} for n in answers)],
        },
        {"role": "user", "parts": [{got: {"name": n, "response": r}, "text": None} for n, r in answers.items()]},
        {"role": "model", "parts": [{"text": "Sorry."}]},
    ]


def invocation(length):
    bodies = (
        {"inputBodyJson": {"messages": BEDROCK[:length]}},
        {"outputBodyJson": {"output": {"message": BEDROCK[length]}}},
    )
    return {"requestId": f"r{length}", "modelId": "m", "input": bodies[0], "output": bodies[1]}


CONVERSATIONS = {
    "ai-sdk 4": ai_sdk_model("args", {"result": PAID}, {"result": "too late", "isError": True}),
    "ai-sdk 5": ai_sdk_model(
        "input", {"output": {"type": "json", "value": PAID}}, {"output": {"type": "error-text", "value": "too late"}}
    ),
    "ai-sdk ui": {"id": "chat", "messages": AI_SDK_UI},
    "bedrock": BEDROCK,
    "bedrock with reply": {"messages": BEDROCK[:3], "response": {"output": {"message": BEDROCK[3]}}},
    "bedrock invocation log": [invocation(1), invocation(3)],
    "gemini": gemini(),
    "gemini from python": {"history": gemini("function_call", "function_response")},
    "gemini exchange": {"request": {"contents": gemini()[:3]}, "response": {"candidates": [{"content": gemini()[3]}]}},
    "gemini with reply": {"contents": gemini()[:3], "response": {"candidates": [{"content": gemini()[3]}]}},
}


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_each_format_gives_the_same_conversation(read, name):
    assert read(CONVERSATIONS[name]) == read(CONVERSATIONS[name], format=name.split()[0]) == (EVENTS, {})


@pytest.mark.parametrize("with_parts", [True, False])
def test_a_ui_message_of_version_4_has_each_call_once(read, with_parts):
    made = [
        {"state": "result", "step": n, "toolCallId": id, "toolName": name, "args": ARGS, "result": n}
        for n, (id, name) in enumerate(CALLS)
    ]
    parts = [
        part for each in made for part in ({"type": "step-start"}, {"type": "tool-invocation", "toolInvocation": each})
    ]
    message = {"role": "assistant", "content": "Done.", "toolInvocations": made}
    events, _ = read([message | {"parts": [*parts, text("Done.")]} if with_parts else message])
    assert [event[:2] for event in events] == [
        *((kind, name) for _, name in CALLS for kind in ("call", "result")),
        ("agent", "Done."),
    ]


@pytest.mark.parametrize("other", [AI_SDK_UI[0], BEDROCK[0], gemini()[0]])
def test_openais_calls_are_kept_among_another_formats_messages(read, other):
    made = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "get_order", "arguments": ARGS}}]}
    events = read([other, made, {"role": "tool", "tool_call_id": "a", "content": PAID}])
    assert events == ([EVENTS[0], EVENTS[2], EVENTS[4]], {})


def test_geminis_results_are_paired_by_name(read):
    contents = gemini()
    contents[2]["parts"].reverse()
    assert read(contents)[0][4:6] == [EVENTS[5], EVENTS[4]]


def test_what_langchain_writes(read):
    messages = pytest.importorskip("langchain_core.messages")
    dumpd = pytest.importorskip("langchain_core.load").dumpd
    blocks = [text("Looking."), *({"type": "tool_use", "id": id, "name": name, "input": ARGS} for id, name in CALLS)]
    chat = [
        messages.SystemMessage("Be brief."),
        messages.HumanMessage("Refund 7"),
        messages.AIMessage(blocks, tool_calls=[{"id": id, "name": name, "args": ARGS} for id, name in CALLS]),
        messages.ToolMessage(json.dumps(PAID), tool_call_id="a"),
        messages.ToolMessage("too late", tool_call_id="b", status="error"),
        messages.AIMessageChunk("Sorry."),
    ]
    plain = [message.model_dump() for message in chat]
    for written in (messages.messages_to_dict(chat), dumpd({"messages": chat}), plain, {"values": {"messages": plain}}):
        assert read(written) == (EVENTS, {})
    broken = messages.AIMessage("", invalid_tool_calls=[{"id": "c", "name": "refund", "args": "{", "error": None}])
    assert read([dumpd(broken)])[0][0][:2] == ("call", "refund")


def test_what_pydantic_ai_writes(read):
    ai = pytest.importorskip("pydantic_ai")
    from pydantic_ai.models.function import FunctionModel

    def get_order(id: str) -> dict:
        return PAID

    def refund(id: str) -> str:
        raise ai.ModelRetry("too late")

    made = [ai.ToolCallPart(name, ARGS, id) for id, name in CALLS]
    replies = iter([[ai.ThinkingPart("Hm."), ai.TextPart("Looking."), *made], [ai.TextPart("Sorry.")]])
    model = FunctionModel(lambda *_: ai.ModelResponse(next(replies)))
    run = ai.Agent(model, instructions="Be brief.", tools=[get_order, refund]).run_sync("Refund 7")
    assert read(run.all_messages_json().decode()) == (EVENTS, {})


ODD = {"type": "hologram", "of": "a call"}
USE = {"type": "tool_use", "id": "a", "name": "get", "input": {}}


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ([{"role": "assistant", "content": [ODD]}], "content part 'hologram'"),
        ([{"role": "assistant", "content": [USE, ODD]}], "content part 'hologram'"),
        ([{"role": "assistant", "parts": [text("Hi"), ODD]}], "content part 'hologram'"),
        ([{"role": "user", "content": [{"cachePoint": {}}, {"hologram": {}}]}], "content part 'hologram'"),
        ([{"role": "model", "parts": [{"text": "Hi"}, {"hologram": {}}]}], "content part 'hologram'"),
        ([{"type": "ai", "content": [ODD]}], "content part 'hologram'"),
        ([{"kind": "response", "parts": [{"part_kind": "hologram"}]}], "content part 'hologram'"),
        ({"model": "m", "input": [{"role": "user", "content": "Hi"}, ODD]}, "item 'hologram'"),
        ([{"role": "assistant", "toolCalls": [{"name": "get"}]}], "message field 'toolCalls'"),
        ([{"role": "tool", "tool_call_id": "a", "content": "ok"}], "result without a call"),
        (
            [{"role": "assistant", "parts": [{"type": "tool-get", "toolCallId": "a", "state": "input-streaming"}]}],
            "call that was still being written",
        ),
    ],
)
def test_a_part_that_is_not_understood_is_counted(read, content, kind):
    assert read(content)[1] == {kind: 1}


def test_ingest_names_each_kind_with_its_count_and_first_place(anneal):
    odd = [{"role": "assistant", "content": [ODD, ODD, *({"type": f"t{n}"} for n in range(30))]}]
    file = anneal.write("e.jsonl", [{"id": "a", "messages": []}, {"id": "b", "messages": odd}])
    shown = anneal("ingest", file)
    assert f"not understood: content part 'hologram' (2, first at {file}:2)" in " ".join(shown.stderr.split())
    assert "32 parts not understood" in shown.stdout
    kinds = anneal.json("ingest", file)["unread"]
    assert kinds[0] == {"kind": "content part 'hologram'", "count": 2, "place": f"{file}:2", "hint": None}
    assert (len(kinds), kinds[-1]["kind"], kinds[-1]["count"]) == (21, "other kinds", 11)
