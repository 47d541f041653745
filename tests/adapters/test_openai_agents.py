import asyncio
import json
from functools import partial

import pytest

pytest.importorskip("agents")

import mcp.types
from agents import (
    Agent,
    AgentOutputSchema,
    ItemHelpers,
    ModelBehaviorError,
    OpenAIChatCompletionsModel,
    RunConfig,
    Runner,
    ToolOutputText,
    ToolsToFinalOutputResult,
    UserError,
    WebSearchTool,
    function_tool,
    handoff,
    set_tracing_disabled,
)
from agents.mcp import MCPServer
from openai import AsyncOpenAI
from pydantic import BaseModel

from anneal import AnnealError
from anneal.adapters.governor import HANDOVER
from anneal.adapters.openai_agents import govern, request_of
from tests.adapters.agents_sdk import clerk, loaded, request
from tests.adapters.backend import CAP, MANAGER, NOTIFY_FIRST, ONLY_DELIVERED, Hooks, as_data, backend_scenarios, giving
from tests.adapters.conformance import FEATURES, LIMIT, NOTIFY, ONCE, READ, Stage, play, refund, scenarios
from tests.adapters.simulated import endpoint

set_tracing_disabled(True)


def delegating(agent):
    @function_tool
    async def delegate(task: str) -> str:
        return (await Runner.run(agent, task)).final_output

    agent.tools.append(delegate)
    return govern(agent)


def drive(stage, mode="sync", build=delegating):
    async def streamed():
        async for event in Runner.run_streamed(agent, stage.prompt).stream_events():
            if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
                stage.shown.append(event.data.delta)

    with endpoint(stage) as address, stage.governor():
        model = OpenAIChatCompletionsModel("simulated", AsyncOpenAI(base_url=address, api_key="unused"))
        agent = build(Agent("clerk", model=model, tools=[function_tool(tool) for tool in stage.tools]))
        if mode == "sync":
            stage.shown.append(ItemHelpers.text_message_outputs(Runner.run_sync(agent, stage.prompt).new_items))
        else:
            asyncio.run(streamed())


@pytest.mark.parametrize("scenario", scenarios(*FEATURES))
@pytest.mark.parametrize("mode", ["sync", "async-streamed"])
def test_conformance(scenario, mode):
    scenario(partial(drive, mode=mode))


def front(clerk, **options):
    return govern(Agent("front", model=clerk.model, **options))


@pytest.mark.parametrize(
    ("build", "first"),
    [
        (lambda clerk: front(clerk, handoffs=[clerk]), [("transfer_to_clerk", {})]),
        (lambda clerk: front(clerk, handoffs=[handoff(clerk)]), [("transfer_to_clerk", {})]),
        (lambda clerk: front(clerk, tools=[clerk.as_tool("clerk", "A clerk.")]), [("clerk", {"input": "Refund."})]),
        (lambda clerk: govern(clerk).clone(name="copy"), [refund(900)]),
    ],
    ids=["handoff", "handoff-object", "as-tool", "clone"],
)
def test_the_agents_that_it_reaches_are_governed(build, first):
    assert play(partial(drive, build=build), [LIMIT], first, [refund(1000)], [refund()]).ran == [refund()]


def test_a_handoff_is_judged():
    patch = {"scope": {"tool": "transfer_to_clerk"}, "do": {"block": "The clerk is away."}}
    stage = play(
        partial(drive, build=lambda clerk: front(clerk, handoffs=[clerk])), [patch], [("transfer_to_clerk", {})]
    )
    assert "The clerk is away." in stage.told
    assert stage.answers == {}


def test_a_call_that_failed_does_not_count():
    assert play(drive, [ONCE], [refund("plenty")], [refund()]).ran == [refund()]


def test_a_hosted_tool_needs_leave():
    with pytest.raises(AnnealError, match="web_search"):
        drive(Stage([], []), build=lambda clerk: front(clerk, tools=[WebSearchTool()]))


def test_no_tool_runs_under_a_model_that_replaces_the_governed_one():
    stage = Stage([], [[refund()]])
    with endpoint(stage) as address, stage.governor():
        model = OpenAIChatCompletionsModel("simulated", AsyncOpenAI(base_url=address, api_key="unused"))
        agent = govern(Agent("clerk", tools=[function_tool(tool) for tool in stage.tools]))
        with pytest.raises(UserError) as raised:
            Runner.run_sync(agent, stage.prompt, run_config=RunConfig(model=model))
    assert raised.value.__cause__.place == "RunConfig.model"
    assert stage.ran == []


class Receipt(BaseModel):
    text: str


class AgentsHooks(Hooks):
    forms = ("blocks", "block", "model", "data")
    streamed = False

    def run(self, stage, agent, given=None, **options):
        return request(stage, agent, given, streamed=self.streamed, **options)

    def turn(self, stage, text, memory):
        given = [*json.loads(memory or "[]"), {"role": "user", "content": text}]
        return json.dumps(self.run(stage, clerk(stage), given).to_input_list())

    def pause(self, stage):
        state = self.run(stage, clerk(stage), pause=True).to_state()
        return state.to_string(), [request_of(state, item) for item in state.get_interruptions()]

    def resume(self, stage, memory, approved):
        state = loaded(agent := clerk(stage), memory)
        for item in state.get_interruptions():
            (state.approve if approved else state.reject)(item)
        self.run(stage, agent, state, pause=True)

    def failing(self, stage):
        self.run(stage, clerk(stage, tools=[], mcp_servers=[Shop(stage, is_error=True)]))

    def in_form(self, stage, form):
        block = {
            "blocks": lambda text: [{"type": "text", "text": text}],
            "block": lambda text: {"type": "text", "text": text},
            "model": lambda text: ToolOutputText(text=text),
        }
        self.run(stage, clerk(as_data(stage) if form == "data" else giving(stage, block[form])))

    def ending(self, stage):
        self.run(stage, clerk(stage, tool_use_behavior={"stop_at_tool_names": ["refund"]}))

    def structured(self, stage):
        assert "a person" in self.run(stage, clerk(stage, output_type=Receipt)).final_output


@pytest.mark.parametrize("scenario", backend_scenarios(AgentsHooks))
@pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
def test_in_a_backend(scenario, streamed):
    hooks = AgentsHooks()
    hooks.streamed = streamed
    scenario(hooks)


class Shop(MCPServer):
    """The stage's tools as the SDK sees an MCP server's."""

    name = "shop"

    def __init__(self, stage, is_error=False, structured=False, **options):
        super().__init__(**options)
        self._tools = {tool.__name__: tool for tool in stage.tools}
        self._is_error, self._structured = is_error, structured

    async def list_tools(self, *_):
        return [mcp.types.Tool(name=name, input_schema={"type": "object"}) for name in self._tools]

    async def call_tool(self, tool_name, arguments, meta=None):
        text, data = self._tools[tool_name](**arguments), None
        if self._structured:
            text, data = "Here it is.", {"result": text}
        content = [mcp.types.TextContent(type="text", text=text)]
        return mcp.types.CallToolResult(content=content, structured_content=data, is_error=self._is_error)

    connect = cleanup = list_prompts = get_prompt = None


@pytest.mark.parametrize("structured", [False, True], ids=["text", "structured"])
def test_an_mcp_result_is_read_and_noted_and_the_hosts_extractor_still_runs(structured):
    stage = Stage([ONLY_DELIVERED, CAP], [[READ], [refund()]])
    server = Shop(stage, structured=structured, custom_data_extractor=lambda answer: {"tool": answer.tool_name})
    result = request(stage, clerk(stage, tools=[], mcp_servers=[server]))
    assert stage.ran == [READ, refund(60)]
    assert "Already done" in json.dumps(stage.answers["call_2"])
    assert result.new_items[-2].custom_data == {"tool": "refund"}


@pytest.mark.parametrize(("is_error", "ran"), [(True, [READ]), (False, [READ, refund()])])
def test_a_later_turn_knows_whether_an_mcp_call_failed(is_error, ran):
    stage = Stage([ONLY_DELIVERED], [[READ], "Looked.", [refund()]])
    agent = clerk(stage, tools=[], mcp_servers=[Shop(stage, is_error)])
    request(stage, agent, [*request(stage, agent).to_input_list(), {"role": "user", "content": "Go on."}])
    assert stage.ran == ran


def last_result(_, results):
    return ToolsToFinalOutputResult(is_final_output=True, final_output=results[-1].output)


@pytest.mark.parametrize("behavior", ["stop_on_first_tool", last_result])
@pytest.mark.parametrize(
    ("patch", "shown"), [(CAP, "refunded 60"), (LIMIT, "Done."), (MANAGER, HANDOVER), (NOTIFY_FIRST, HANDOVER)]
)
def test_the_user_is_shown_nothing_that_was_meant_for_the_model(behavior, patch, shown):
    stage = Stage([patch], [[refund(500)]])
    assert request(stage, clerk(stage, tool_use_behavior=behavior)).final_output == shown


def test_the_model_is_told_why_a_tool_did_not_end_the_turn():
    stage = Stage([NOTIFY_FIRST], [[refund()], [NOTIFY]])
    assert request(stage, clerk(stage, tool_use_behavior="stop_on_first_tool")).final_output == "notified"
    assert "You cannot stop yet: Notify the customer." in stage.told


def test_a_shared_output_schema_still_validates_after_an_escalation():
    schema, stage = AgentOutputSchema(Receipt), Stage([MANAGER], [[refund()], '{"text": "Hello."}', HANDOVER])
    agent = clerk(stage, output_type=schema)
    assert [request(stage, agent).final_output for _ in range(2)] == [HANDOVER, Receipt(text="Hello.")]
    with pytest.raises(ModelBehaviorError):
        request(stage, agent)


@pytest.mark.parametrize(("patch", "told"), [(LIMIT, "Refunds stop at 100."), (CAP, "Already done")])
def test_a_tool_with_an_output_schema_can_be_refused_and_rewritten(patch, told):
    stage = giving(Stage([patch], [[refund(500)]]), lambda text: Receipt(text=text))
    request(stage, clerk(stage, {"output_type": Receipt}))
    assert told in stage.answers["call_1"]
