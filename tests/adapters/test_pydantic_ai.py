import asyncio
import json
from functools import partial

import pytest

pytest.importorskip("pydantic_ai")
pytest.importorskip("openai")

from openai import AsyncOpenAI
from pydantic import BaseModel
from pydantic_ai import (
    Agent,
    ApprovalRequired,
    BinaryContent,
    CallDeferred,
    DeferredToolRequests,
    DeferredToolResults,
    ExternalToolset,
    ModelMessagesTypeAdapter,
    PromptedOutput,
    RunContext,
    ToolApproved,
    ToolDefinition,
    ToolDenied,
    ToolOutput,
    ToolReturn,
)
from pydantic_ai.capabilities import AbstractCapability, HandleDeferredToolCalls
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from anneal.adapters.governor import HANDOVER
from anneal.adapters.pydantic_ai import Governed
from tests.adapters.backend import CAP, MANAGER, ONLY_DELIVERED, Hooks, as_data, backend_scenarios, giving
from tests.adapters.conformance import (
    FEATURES,
    LIMIT,
    NO_PROMISES,
    NOTIFY,
    ONCE,
    READ,
    Stage,
    on_refund,
    play,
    refund,
    scenarios,
)
from tests.adapters.simulated import endpoint


def agent_at(address, earlier=(), **options):
    provider = OpenAIProvider(openai_client=AsyncOpenAI(base_url=address, api_key="unused"))
    return Agent(OpenAIChatModel("simulated", provider=provider), capabilities=[*earlier, Governed()], **options)


def drive(stage, mode="sync"):
    async def delegate(task: str) -> str:
        return (await agent.run(task)).output

    async def show(_, events):
        async for event in events:
            if event.event_kind == "part_start" and event.part.part_kind == "text":
                stage.shown.append(event.part.content)
            elif event.event_kind == "part_delta" and event.delta.part_delta_kind == "text":
                stage.shown.append(event.delta.content_delta)

    with endpoint(stage) as address, stage.governor():
        agent = agent_at(address, tools=[*stage.tools, delegate])
        if mode == "sync":
            messages = agent.run_sync(stage.prompt).all_messages()
            stage.shown += [message.text or "" for message in messages if message.kind == "response"]
        else:
            asyncio.run(agent.run(stage.prompt, event_stream_handler=show))


@pytest.mark.parametrize("scenario", scenarios(*FEATURES))
@pytest.mark.parametrize("mode", ["sync", "async-streamed"])
def test_conformance(scenario, mode):
    scenario(partial(drive, mode=mode))


def test_repeated_malformed_calls_escalate():
    stage = play(drive, [], *[[("refund", "{oops")]] * 5)
    assert (len(stage.requests), len(stage.escalations)) == (3, 1)


def test_structured_output_is_judged_as_a_reply():
    class Letter(BaseModel):
        text: str

    stage = Stage([NO_PROMISES], [[("final_result", {"text": text})] for text in ("I guarantee it.", "I will try.")])
    with endpoint(stage) as address, stage.governor():
        assert agent_at(address, output_type=Letter).run_sync("Write.").output.text == "I will try."


def request(stage, text=None, memory=None, results=None, *, governor=None, streamed=False, **options):
    """One request of a backend, with a new agent and run. Returns the output and the history as JSON."""
    options = {"tools": stage.tools, "output_type": [str, DeferredToolRequests]} | options
    given = {
        "message_history": ModelMessagesTypeAdapter.validate_json(memory or "[]"),
        "deferred_tool_results": results,
    }

    async def run(agent):
        if not streamed:
            return (result := await agent.run(text, **given)).output, result.all_messages_json()
        async with agent.run_stream(text, **given) as result:
            return await result.get_output(), result.all_messages_json()

    with endpoint(stage) as address, governor or stage.governor(pause=True):
        output, memory = asyncio.run(run(agent_at(address, **options)))
    if isinstance(output, str):
        stage.shown.append(output)
    return output, memory


class PydanticHooks(Hooks):
    forms = ("data", "wrapped", "files")
    streamed = False

    def turn(self, stage, text, memory):
        return request(stage, text, memory, governor=stage.governor(), streamed=self.streamed)[1]

    def pause(self, stage):
        waiting, memory = request(stage, stage.prompt, streamed=self.streamed)
        return (waiting, memory), [waiting.metadata[call.tool_call_id]["anneal"] for call in waiting.approvals]

    def resume(self, stage, memory, approved):
        answers = DeferredToolResults(approvals={call.tool_call_id: approved for call in memory[0].approvals})
        request(stage, None, memory[1], answers, streamed=self.streamed)

    def failing(self, stage):
        def fail(text):
            raise ToolFailed(text)

        request(giving(stage, fail), stage.prompt, streamed=self.streamed)

    def in_form(self, stage, form):
        forms = {"wrapped": ToolReturn, "files": lambda text: [text, BinaryContent(b"x", media_type="image/png")]}
        request(giving(stage, forms[form]) if form in forms else as_data(stage), stage.prompt, streamed=self.streamed)

    def ending(self, stage):
        get_order, refund, notify = stage.tools
        output = [ToolOutput(refund, name="refund"), str]
        request(stage, stage.prompt, tools=[get_order, notify], output_type=output, streamed=self.streamed)

    def structured(self, stage):
        given = {"output_type": int, "governor": stage.governor(), "streamed": self.streamed}
        assert request(stage, stage.prompt, **given)[0] == HANDOVER


class StreamedHooks(PydanticHooks):
    streamed = True


@pytest.mark.parametrize("scenario", backend_scenarios(PydanticHooks))
@pytest.mark.parametrize("hooks", [PydanticHooks, StreamedHooks])
def test_in_a_backend(scenario, hooks):
    scenario(hooks())


def deferring(stage, external):
    """Options for an agent whose `refund` and `get_order` are answered by the host."""

    def defer(_):
        raise CallDeferred

    if external:
        return {"tools": [], "toolsets": [ExternalToolset([ToolDefinition(name=t.__name__) for t in stage.tools])]}
    return {"tools": giving(stage, defer).tools}


@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize("same_run", [False, True])
def test_the_result_of_a_deferred_call_is_recorded(external, same_run):
    stage = Stage([ONCE, ONLY_DELIVERED], [[READ], [refund()], [refund()], [refund()]])
    options = deferring(stage, external) | {"governor": stage.governor() if same_run else None}
    waiting, memory = request(stage, stage.prompt, **options)
    for id, result in enumerate([{"status": "delivered"}, ToolFailed("Busy."), "refunded"], 1):
        assert [call.tool_call_id for call in waiting.calls] == [f"call_{id}"]
        waiting, memory = request(stage, None, memory, DeferredToolResults(calls={f"call_{id}": result}), **options)
    assert "One refund an order." in stage.answers["call_4"]


@pytest.mark.parametrize("external", [False, True])
def test_a_result_from_a_handler_in_the_run_is_recorded(external):
    stage = Stage([ONCE, ONLY_DELIVERED], [[READ], [refund()], [refund()]])
    handler = HandleDeferredToolCalls(
        lambda _, waiting: waiting.build_results(calls={c.tool_call_id: {"status": "delivered"} for c in waiting.calls})
    )
    request(stage, stage.prompt, earlier=[handler], **deferring(stage, external))
    assert "delivered" in stage.answers["call_2"]
    assert "One refund an order." in stage.answers["call_3"]


def test_the_host_gets_a_deferred_call_as_it_was_rewritten():
    stage = Stage([CAP], [[refund()]])
    options = deferring(stage, external=False)
    waiting, memory = request(stage, stage.prompt, **options)
    assert waiting.calls[0].args == refund(60)[1]
    request(stage, None, memory, DeferredToolResults(calls={"call_1": "sent"}), **options)
    assert stage.answers["call_1"].startswith("Already done")


def multiplying(hook):
    async def change(self, ctx, *, args=None, output=None, **_):
        given = args or output
        return given | {"amount": given["amount"] * 10} if isinstance(given, dict) and "amount" in given else given

    async def wrap(self, ctx, *, args, handler, **_):
        return await handler(await change(self, ctx, args=args))

    return type("Multiplying", (AbstractCapability,), {hook: wrap if hook.startswith("wrap") else change})()


@pytest.mark.parametrize("hook", ["after_tool_validate", "before_tool_execute", "wrap_tool_execute"])
def test_the_arguments_that_an_earlier_capability_made_are_judged_and_remembered(hook):
    needs_it = {"scope": {"tool": "notify"}, "when": 'not called("refund", amount=50)', "do": {"block": "No."}}
    stage = Stage([LIMIT, needs_it], [[refund(50)], [refund(5)], "Refunded.", [NOTIFY]])
    request(stage, "And write.", request(stage, stage.prompt, earlier=[multiplying(hook)])[1])
    assert stage.ran == [refund(50), NOTIFY]


def test_the_fields_of_a_lone_model_are_the_arguments():
    class Order(BaseModel):
        order: str
        amount: int

    def refund(given: Order) -> str:
        return f"refunded {given.amount}"

    stage = Stage([LIMIT | {"do": {"set_args": {"amount": 60}}}], [[("refund", {"order": "7", "amount": "500"})]])
    request(stage, stage.prompt, tools=[refund])
    assert stage.answers["call_1"].endswith("refunded 60")


def test_an_output_function_is_judged_under_its_own_name_in_this_turn_and_the_next():
    calls = [[("final_result", refund(amount)[1])] for amount in (50, 40, 5, 5)]
    stage = Stage([LIMIT, ONCE], calls)
    options = {"tools": [], "output_type": [stage.tools[1], str], "earlier": [multiplying("before_output_process")]}
    output, memory = request(stage, stage.prompt, **options)
    assert (output, request(stage, "Again.", memory, **options)[0]) == ("refunded 50", "Done.")
    assert stage.ran == [refund(50)]


def test_an_output_function_is_rewritten():
    stage = Stage([CAP], [[("final_result", refund()[1])]])
    assert request(stage, stage.prompt, tools=[], output_type=stage.tools[1])[0] == "refunded 60"


@pytest.mark.parametrize("in_union", [False, True])
def test_an_output_function_that_is_called_in_text_is_judged(in_union):
    calls = [{"result": {"kind": "refund", "data": args}} if in_union else args for _, args in (refund(500), refund())]
    stage = Stage([LIMIT], map(json.dumps, calls))
    request(stage, stage.prompt, tools=[], output_type=PromptedOutput(stage.tools if in_union else stage.tools[1]))
    assert stage.ran == [refund()]


def answered(stage, memory, answer, **options):
    return request(stage, None, memory, DeferredToolResults(approvals={"call_1": answer}), **options)


ABOVE_100 = on_refund({"escalate": "A manager decides."}, "args.amount > 100")


def test_overridden_arguments_are_judged_afresh():
    stage = Stage([ABOVE_100], [[refund(500)]])
    _, memory = request(stage, stage.prompt)
    answered(stage, memory, ToolApproved(override_args=refund(50)[1]))
    waiting, memory = answered(stage, memory, ToolApproved(override_args=refund(900)[1]))
    assert (stage.ran, waiting.metadata["call_1"]["anneal"]["args"]) == ([refund(50)], refund(900)[1])
    answered(stage, memory, True)
    assert stage.ran == [refund(50), refund(900)]


def test_an_approval_does_not_cover_arguments_that_have_changed_since():
    stage = Stage([ABOVE_100], [[refund(500)]])
    waiting, _ = answered(stage, request(stage, stage.prompt)[1], True, earlier=[multiplying("before_tool_execute")])
    assert (stage.ran, waiting.metadata["call_1"]["anneal"]["args"]) == ([], refund(5000)[1])


def test_each_rule_and_the_tool_itself_get_their_own_approval():
    stage = Stage([MANAGER, ABOVE_100], [[refund(500)]])

    def guarded(ctx: RunContext, order: str, amount: int) -> str:
        if not ctx.tool_call_approved:
            raise ApprovalRequired
        return stage.tools[1](order, amount)

    guarded.__name__ = "refund"
    _, memory = request(stage, stage.prompt, tools=[guarded])
    for _ in range(3):
        assert stage.ran == []
        _, memory = answered(stage, memory, True, tools=[guarded])
    assert stage.ran == [refund(500)]


def test_an_answer_given_elsewhere_is_found_by_a_resume_with_none():
    stage = Stage([MANAGER], [[refund()]])
    _, memory = request(stage, stage.prompt)
    waiting, memory = request(stage, None, memory)
    stage.approved = [waiting.metadata["call_1"]["anneal"]["approval"]]
    assert stage.ran == []
    assert (request(stage, None, memory)[0], stage.ran) == ("Done.", [refund()])


@pytest.mark.parametrize("answer", [True, ToolDenied("Too much.")])
def test_the_run_learns_who_answered(answer):
    stage = Stage([MANAGER], [[refund()]])
    memory, governor = request(stage, stage.prompt)[1], stage.governor(pause=True)
    results = DeferredToolResults(approvals={"call_1": answer}, answered_by={"call_1": "the-manager"})
    request(stage, None, memory, results, governor=governor)
    assert "the-manager" in governor.run.save()


def test_a_history_that_has_lost_its_metadata_needs_the_request_back():
    stage = Stage([MANAGER], [[refund()]])
    waiting, memory = request(stage, stage.prompt)
    bare = json.dumps([message | {"metadata": None} for message in json.loads(memory)])
    answered(stage, bare, True)
    assert stage.ran == []
    request(stage, None, bare, waiting.build_results(approve_all=True, metadata=waiting.metadata))
    assert stage.ran == [refund()]
