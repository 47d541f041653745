"""The Agents SDK across requests: its histories, and its approvals."""

import json
import subprocess
import sys
from dataclasses import dataclass
from datetime import date
from enum import Enum
from uuid import UUID

import pytest

pytest.importorskip("agents")

import httpx
from agents import (
    Agent,
    OpenAIResponsesModel,
    RunConfig,
    Runner,
    SQLiteSession,
    ToolGuardrailFunctionOutput,
    function_tool,
    tool_input_guardrail,
)
from openai import AsyncOpenAI
from pydantic import BaseModel

from anneal import AnnealError
from anneal.adapters import Governor
from anneal.adapters.openai_agents import approve, deny, govern, request_of
from anneal.adapters.openai_agents.outputs import read_back
from anneal.conditions.values import UNKNOWN
from tests.adapters.agents_sdk import SimulatedModel, clerk, loaded, output_for, request
from tests.adapters.backend import MANAGER, ONLY_DELIVERED, giving
from tests.adapters.conformance import LIMIT, NOTIFY, ONCE, READ, READ_FIRST, RUN_ID, Stage, on_refund, refund
from tests.builders import ROOT

NOTIFY_ONCE = {"scope": {"tool": "notify"}, "when": 'called("notify")', "do": {"block": "Once is enough."}}
AFTER_REFUND = {"scope": {"tool": "notify"}, "when": 'not called("refund")', "do": {"block": "Refund first."}}


def again(stage, agent, result, **options):
    return request(stage, agent, [*result.to_input_list(), {"role": "user", "content": "Again."}], **options)


def resumed(stage, build, result, answer=lambda state, item: state.approve(item), **options):
    """As a new request would: with a new agent and a new run, from the state's text."""
    state = loaded(agent := build(stage), result.to_state().to_string())
    for item in state.get_interruptions():
        answer(state, item)
    return request(stage, agent, state, pause=True, **options)


def paused(patches, *script, build=clerk, **options):
    stage = Stage(patches, script)
    return stage, request(stage, build(stage), pause=True, **options)


def test_a_session_is_the_history_also_of_a_paused_turn():
    stage = Stage([ONCE, MANAGER, NOTIFY_ONCE], [[NOTIFY], "Sent.", [refund()], [NOTIFY], "Refunded.", [refund()]])
    session = SQLiteSession("ticket")
    request(stage, clerk(stage), session=session)
    resumed(stage, clerk, request(stage, clerk(stage), session=session, pause=True), session=session)
    request(stage, clerk(stage), session=session)
    session.close()
    assert stage.ran == [NOTIFY, refund()]
    assert "One refund an order." in stage.answers["call_4"]


def test_calls_that_are_hidden_from_the_model_still_count():
    def last_only(call):
        call.model_data.input = [item for item in call.model_data.input if "role" in item][-1:]
        return call.model_data

    stage = Stage([ONCE], [[refund()], "Refunded.", [refund()]])
    again(stage, agent := clerk(stage), request(stage, agent), run_config=RunConfig(call_model_input_filter=last_only))
    assert stage.ran == [refund()]


class Status(Enum):
    DELIVERED = "delivered"


class Order(BaseModel):
    note: str = "it's a=b <c>"
    status: Status = Status.DELIVERED


@dataclass
class Parcel:
    status: str = "delivered"
    day: date = date(2024, 5, 1)


@pytest.mark.parametrize("value", [{"status": "delivered", "paid": True}, Order(), Parcel()], ids=type)
def test_a_result_that_the_sdk_keeps_as_python_prints_it_is_read_back(value):
    stage = giving(Stage([ONLY_DELIVERED], [[READ], "Found.", [refund()]]), lambda _: value)
    again(stage, agent := clerk(stage), request(stage, agent))
    assert stage.ran == [READ, refund()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("False", "false"),
        (str(Order()), """{"note": "it's a=b <c>", "status": "delivered"}"""),
        (str([UUID(int=1), -2]), '["00000000-0000-0000-0000-000000000001", -2]'),
        (str(Parcel()), {"status": "delivered", "day": UNKNOWN}),
        *((text, text) for text in ["(see below)", "[draft] Hello", "print(1)", "[" * 5000, '{"a": null}']),
    ],
    ids=lambda value: str(value)[:12],
)
def test_reading_back(text, expected):
    assert read_back(text) == expected


@tool_input_guardrail
def not_fifty(data):
    output = ToolGuardrailFunctionOutput
    return output.reject_content("Not that.") if "50" in data.context.tool_arguments else output.allow()


@pytest.mark.parametrize(
    ("call", "options"),
    [
        (refund("plenty"), {}),
        (refund("plenty"), {"failure_error_function": lambda *_: "That did not work."}),
        (refund(), {"tool_input_guardrails": [not_fifty]}),
        (refund(), {"needs_approval": True}),
    ],
    ids=["exception", "own-wording", "guardrail", "rejected"],
)
def test_a_call_that_came_to_nothing_unlocks_nothing_later(call, options):
    def build(stage):
        return clerk(stage, options)

    stage, result = paused([AFTER_REFUND], [call], "Sorry.", [NOTIFY], build=build)
    if result.interruptions:
        result = resumed(stage, build, result, lambda state, item: state.reject(item, rejection_message="Not today."))
    again(stage, build(stage), result)
    assert stage.ran == []
    assert "Refund first." in stage.answers["call_2"]


class Provider:
    """A simulated Responses API that keeps each conversation."""

    def __init__(self, stage):
        self.stage, self.responses, self.inputs, self.items, self.is_readable = stage, {}, {}, [], True

    def model(self):
        client = httpx.AsyncClient(transport=httpx.MockTransport(self.answer))
        options = {"base_url": "http://127.0.0.1/v1", "api_key": "unused", "max_retries": 0}
        return OpenAIResponsesModel("simulated", AsyncOpenAI(http_client=client, **options))

    def answer(self, sent):
        if sent.method == "POST":
            return httpx.Response(200, json=self.respond(json.loads(sent.content)))
        if not self.is_readable:
            return httpx.Response(403, json={})
        match sent.url.path.split("/")[2:]:
            case "responses", id:
                return httpx.Response(200, json=self.responses[id])
            case "responses", id, "input_items":
                return httpx.Response(200, json={"data": self.inputs[id], "has_more": False})
        return httpx.Response(200, json={"data": self.items, "has_more": False})

    def respond(self, body):
        id = f"resp_{len(self.responses)}"
        self.items += body["input"]
        output = [item.to_dict() for item in output_for(self.stage, self.items)]
        output = [item | {"id": f"{id}_{at}"} for at, item in enumerate(output)]
        self.items += output
        self.inputs[id] = body["input"]
        self.responses[id] = {"id": id, "output": output, "previous_response_id": body.get("previous_response_id")}
        return self.responses[id]


@pytest.mark.parametrize("key", ["conversation_id", "previous_response_id"])
def test_history_that_the_provider_keeps_is_fetched_or_the_turn_is_refused(key):
    def build(stage):
        return clerk(stage, model=provider.model())

    def going_on():
        return {key: "conv_1" if key == "conversation_id" else list(provider.responses)[-1]}

    script = [[READ], "Found.", [NOTIFY, refund()], [NOTIFY], "Refunded.", [refund()]]
    provider = Provider(stage := Stage([ONLY_DELIVERED, ONCE, MANAGER, NOTIFY_ONCE], script))
    request(stage, build(stage), **{key: "conv_1"} if key == "conversation_id" else {"auto_previous_response_id": True})
    resumed(stage, build, request(stage, build(stage), pause=True, **going_on()))
    request(stage, build(stage), **going_on())
    assert stage.ran == [READ, NOTIFY, refund()]
    assert "One refund an order." in stage.answers["call_5"]
    provider.is_readable = False
    with pytest.raises(AnnealError, match=f"{key}: the history that the provider keeps cannot be read"):
        request(stage, build(stage), **going_on())


def test_history_that_cannot_be_fetched_and_that_no_rule_reads_is_a_warning(caplog):
    stage = Stage([LIMIT], [])
    assert request(stage, clerk(stage), conversation_id="conv_1").final_output == "Done."
    assert "without its earlier turns" in caplog.text


def test_a_state_is_resumed_in_another_process():
    stage, result = paused([MANAGER, NOTIFY_ONCE], [NOTIFY, refund()])
    given = json.dumps([stage.patches, [[NOTIFY]], result.to_state().to_string()])
    command = [sys.executable, "-m", "tests.adapters.agents_sdk"]
    ran, answers = json.loads(subprocess.check_output(command, input=given, text=True, cwd=ROOT))
    assert (stage.ran, ran) == ([NOTIFY], [list(refund())])
    assert "Once is enough." in answers["call_3"]


@pytest.mark.parametrize("answer", [approve, deny])
def test_the_answer_is_recorded_with_the_name(answer):
    stage, result = paused([MANAGER], [refund()])
    state = result.to_state()
    answer(state, result.interruptions[0], by="ann")
    state = loaded(agent := clerk(stage), state.to_string())
    run = stage.interceptor.start(RUN_ID)
    stage.governor = lambda pause: Governor(run)
    request(stage, agent, state)
    [entry] = [entry for entry in run._run_log.entries if entry[0] == "answer"]
    assert entry[1:4] == (stage.escalations[0].approval, answer is approve, "ann")
    assert stage.ran == [refund()] * (answer is approve)


def test_a_resume_with_no_answer_waits_until_the_run_has_one():
    stage, result = paused([MANAGER], [refund()])
    result = resumed(stage, clerk, result, lambda *_: None)
    assert (len(result.interruptions), len(stage.escalations), stage.ran) == (1, 1, [])
    stage.approved = [stage.escalations[0].approval]
    assert resumed(stage, clerk, result, lambda *_: None).final_output == "Done."
    assert stage.ran == [refund()]


def test_each_escalation_of_a_call_pauses_it():
    stage, result = paused([MANAGER, on_refund({"escalate": "Finance decides."})], [refund()])
    reasons = set()
    for _ in range(2):
        assert stage.ran == []
        reasons.add(request_of(result.to_state(), *result.interruptions)["reason"])
        result = resumed(stage, clerk, result)
    assert (reasons, stage.ran) == ({"A manager decides.", "Finance decides."}, [refund()])


def test_always_approve_answers_for_one_call_only():
    stage, result = paused([MANAGER], [refund(10), refund(20)], [refund(30)])
    state = result.to_state()
    state.approve(result.interruptions[0], always_approve=True)
    request(stage, result.last_agent, state, pause=True)
    assert stage.ran == [refund(10)]


def test_an_approval_does_not_cover_arguments_that_were_changed_in_the_state():
    stage, result = paused([MANAGER], [refund()])
    state = loaded(agent := clerk(stage), result.to_state().to_string().replace('amount\\": 50', 'amount\\": 5000'))
    with pytest.raises(Exception, match="different invocation"):
        state.approve(*state.get_interruptions())
        request(stage, agent, state, pause=True)
    assert stage.ran == []


def test_a_call_pauses_for_what_a_look_up_or_its_neighbour_shows():
    stage, result = paused([READ_FIRST, on_refund({"escalate": "Ask."}, 'called("get_order")')], [refund()])
    assert (stage.ran, len(result.interruptions)) == ([READ], 1)
    resumed(stage, clerk, result)
    assert stage.ran == [READ, READ, refund()]
    stage, result = paused([on_refund({"escalate": "Ask."}, 'count("refund") >= 1')], [refund(10), refund(20)])
    assert (stage.ran, len(result.interruptions)) == ([refund(10)], 1)
    resumed(stage, clerk, result)
    assert stage.ran == [refund(10), refund(20)]


def test_what_is_refused_or_unreadable_does_not_pause():
    stage, result = paused([LIMIT, ONCE], [("refund", "{")], [refund(1000)], [refund()])
    assert (stage.ran, result.final_output) == ([refund()], "Done.")


def test_a_call_that_a_guardrail_stops_is_not_left_in_flight():
    script = [refund()], [refund(10)]
    stage, _ = paused([ONCE], *script, build=lambda stage: clerk(stage, {"tool_input_guardrails": [not_fifty]}))
    assert stage.ran == [refund(10)]


@pytest.mark.parametrize("patches", [[], [MANAGER]], ids=["alone", "with-an-escalation"])
def test_a_tools_own_approval_is_one_pause_and_knows_the_history(patches):
    def build(stage):
        return clerk(stage, {"needs_approval": True})

    stage, result = paused([ONLY_DELIVERED, ONCE, *patches], [READ], [refund()], build=build)
    assert (request_of(result.to_state(), *result.interruptions) is None) == (not patches)
    assert resumed(stage, build, result).final_output == "Done."
    assert stage.ran == [READ, refund()]


def test_an_agent_that_is_a_tool_pauses_its_caller_and_keeps_its_calls():
    def build(stage):
        return govern(Agent("front", model=SimulatedModel(stage), tools=[clerk(stage).as_tool("clerk", "A clerk.")]))

    once = {"scope": {"tool": "clerk"}, "when": 'count("clerk") >= 1', "do": {"block": "Once."}}
    script = [("clerk", {"input": "Refund."})], [READ], [refund()], "Refunded."
    stage, result = paused([ONLY_DELIVERED, MANAGER, once], *script, build=build)
    assert request_of(result.to_state(), *result.interruptions)["tool"] == "refund"
    resumed(stage, build, result, lambda state, item: approve(state, item, by="ann"))
    assert (stage.ran, stage.answers["call_1"]) == ([READ, refund()], "Refunded.")


def test_an_agent_inside_a_function_hands_over_since_its_pause_would_be_lost():
    def build(stage):
        @function_tool
        async def delegate(task: str) -> str:
            return (await Runner.run(clerk(stage), task)).final_output

        return clerk(stage, tools=[delegate])

    stage, result = paused([MANAGER], [("delegate", {"task": "Refund."})], [refund()], build=build)
    assert stage.ran == []
    assert "a person" in result.final_output


def test_a_kept_run_hears_the_user_though_an_instruction_follows():
    stage = Stage([on_refund({"block": "Ask first."}, 'user_text != "Yes."')], ["Good.", [refund()]])
    governor = stage.governor()
    stage.governor = lambda **_: governor
    for text in ("Yes.", "No, wait."):
        request(stage, clerk(stage), [{"role": "user", "content": text}, {"role": "system", "content": "It is noon."}])
    assert (stage.ran, len(stage.requests)) == ([], 3)
