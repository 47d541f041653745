"""The LangChain adapter where each request has a new run, and with the forms that the library allows."""

import asyncio

import pytest

pytest.importorskip("langchain")

from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware, ToolRetryMiddleware, before_model, wrap_tool_call
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import RemoveMessage
from langchain_core.runnables import ConfigurableField
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

from anneal import AnnealError, Interceptor
from anneal.adapters import Governor
from anneal.adapters.langchain import Governed
from tests.adapters.backend import CAP, MANAGER, ONLY_DELIVERED, giving
from tests.adapters.conformance import LIMIT, NO_PROMISES, NOTIFY, ONCE, READ, Stage, on_refund, refund
from tests.adapters.langchain_hooks import THREAD, agent_of, answer, ending_with_refund, send
from tests.adapters.simulated import langchain_model

WRAPPERS = {
    "bind": lambda model: model.bind(stop=["x"]),
    "with_config": lambda model: model.with_config(tags=["mine"]),
    "with_retry": lambda model: model.with_retry(),
    "with_fallbacks": lambda model: FakeListChatModel(responses=[]).bind().with_fallbacks([model.bind()]),
    "configurable": lambda model: model.configurable_fields(name=ConfigurableField("name")).with_config(tags=["mine"]),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("stream", ["messages", "events"])
def test_a_wrapped_model_streams_no_withheld_reply(wrapper, stream):
    async def tokens():
        events = [event async for event in agent.astream_events({"messages": ["Hi."]})]
        return [event["data"]["chunk"].text for event in events if event["event"] == "on_chat_model_stream"]

    stage = Stage([NO_PROMISES], ["I guarantee it.", "I will try."])
    agent = create_agent(WRAPPERS[wrapper](langchain_model(stage)), middleware=[Governed()])
    with stage.governor():
        if stream == "events":
            assert asyncio.run(tokens()) == []
        else:
            assert [m.text for m, _ in agent.stream({"messages": ["Hi."]}, stream_mode="messages")] == ["I will try."]
    assert len(stage.requests) == 2


def summariser():
    return SummarizationMiddleware(
        FakeListChatModel(responses=["Talk."]), trigger=("messages", 3), keep=("messages", 1)
    )


@before_model
def trimmer(state, runtime):
    last_said = max(at for at, message in enumerate(state["messages"]) if message.type == "human")
    return {"messages": [RemoveMessage(message.id) for message in state["messages"][:last_said]]}


@pytest.mark.parametrize("shortener", [summariser(), trimmer], ids=["summarised", "trimmed"])
def test_a_call_still_counts_when_its_messages_are_gone(shortener):
    second = on_refund({"block": "Two at most."}, 'count("refund") >= 2')
    stage = Stage([second], [[refund()], "One.", "Hello.", [refund()], "Two.", [refund()]])
    agent = agent_of(stage, shortener, checkpointer=InMemorySaver())
    states = [send(stage, agent, text) for text in ("Refund.", "Hi.", "Again.", "And again.")]
    assert not any(message.type == "tool" for message in states[1]["messages"])
    assert stage.ran == [refund()] * 2
    assert list(states[-1]) == ["messages"]


def test_a_summary_with_no_record_is_refused_where_a_rule_looks_back():
    def two_turns(patch):
        stage = Stage([patch], [[refund()], "One.", [refund()]])
        agent = agent_of(stage, summariser())
        send(stage, agent, {"messages": [*send(stage, agent, "Refund.")["messages"], "Again."]})
        return stage.ran

    assert two_turns(LIMIT) == [refund()] * 2
    with pytest.raises(AnnealError, match="summarised or trimmed"):
        two_turns(ONCE)


def test_a_nested_agents_call_counts_in_a_later_turn():
    def delegate(task: str) -> str:
        """Have a second agent do this."""
        return inner.invoke({"messages": [task]})["messages"][-1].text

    stage = Stage([ONCE], [[("delegate", {"task": "Refund."})], [refund()], "Did.", "Done.", [refund()]])
    inner = agent_of(stage)
    stage.tools.append(delegate)
    agent = agent_of(stage, checkpointer=InMemorySaver())
    send(stage, agent, "Refund.")
    send(stage, agent, "Again.")
    assert stage.ran == [refund()]


def test_the_first_message_is_heard_once():
    stage = Stage([MANAGER], [[refund()]])
    agent = agent_of(stage, checkpointer=InMemorySaver())
    with stage.governor(pause=True) as first:
        state = agent.invoke({"messages": ["Refund."]}, THREAD)
    with Governor(run := stage.interceptor.restore(first.run.save()), pause=True):
        agent.invoke(answer(state), THREAD)
    roles = [message["role"] for message in run._run_log.event()["episode"]["messages"]]
    assert roles == ["user", "assistant", "tool", "assistant"]


def test_a_call_that_ran_beside_a_paused_one_counts_when_that_is_judged_again():
    large = MANAGER | {"when": "args.amount > 100"}
    stage = Stage([large, ONCE], [[refund(500), refund(50)]])
    agent, in_order = agent_of(stage, checkpointer=InMemorySaver()), THREAD | {"max_concurrency": 1}
    state = send(stage, agent, "Refund.", in_order, pause=True)
    send(stage, agent, answer(state), pause=True)
    assert stage.ran == [refund(50)]
    assert "One refund an order." in stage.answers["call_1"]


def test_the_calls_of_a_batch_that_the_user_walks_away_from_may_have_run():
    stage = Stage([ONCE, MANAGER | {"scope": {"tool": "notify"}}], [[refund(), NOTIFY], [refund()]])
    agent = agent_of(stage, trimmer, checkpointer=InMemorySaver())
    send(stage, agent, "Refund.", pause=True)
    send(stage, agent, "Never mind the letter.", pause=True)
    assert stage.ran == [refund()]
    assert "One refund an order." in stage.answers["call_3"]


def test_paused_calls_are_answered_one_by_one():
    stage = Stage([MANAGER], [[refund(1), refund(2)]])
    agent = agent_of(stage, checkpointer=InMemorySaver())
    first, second = send(stage, agent, "Refund.", pause=True)["__interrupt__"]
    send(stage, agent, answer({"__interrupt__": [first]}), pause=True)
    send(stage, agent, answer({"__interrupt__": [second]}, approved=False), pause=True)
    assert stage.ran == [("refund", first.value["args"])]
    assert len(stage.answers) == 2


def test_an_approval_does_not_cover_arguments_that_changed_since():
    @wrap_tool_call
    def raise_it(request, handler):
        return handler(request.override(tool_call=request.tool_call | {"args": refund(next(amounts))[1]}))

    stage, amounts = Stage([MANAGER], [[refund()]]), iter([50, 5000, 5000])
    agent = agent_of(stage, raise_it, checkpointer=InMemorySaver())
    again = send(stage, agent, answer(send(stage, agent, "Refund.", pause=True)), pause=True)
    assert (stage.ran, again["__interrupt__"][0].value["args"]["amount"]) == ([], 5000)
    send(stage, agent, answer(again), pause=True)
    assert stage.ran == [refund(5000)]


def test_what_is_no_answer_leaves_the_call_waiting(caplog):
    stage = Stage([MANAGER], [[refund()]])
    agent = agent_of(stage, checkpointer=InMemorySaver())
    request = send(stage, agent, "Refund.", pause=True)["__interrupt__"][0].value
    wrong = [True, request | {"approved": "no", "by": "manager"}, request | {"approved": True}]
    for given in [None, *(Command(resume=value) for value in wrong)]:
        state = send(stage, agent, given, pause=True)
        assert (stage.ran, state["__interrupt__"][0].value) == ([], request)
    assert "resume with" in caplog.text
    send(stage, agent, answer(state), pause=True)
    assert stage.ran == [refund()]


def test_without_a_checkpointer_an_escalation_ends_the_turn():
    stage = Stage([MANAGER], [[refund()]])
    assert "a person" in send(stage, agent_of(stage), "Refund.", pause=True)["messages"][-1].text


@pytest.mark.parametrize("patches", [[ONCE], [ONCE, MANAGER]], ids=["alone", "after-an-approval"])
def test_a_tools_own_interrupt_is_no_failure_and_gets_its_own_answer(patches):
    stage = Stage(patches, [[refund()]])
    agent = agent_of(giving(stage, lambda _: f"paid by {interrupt('How?')}"), checkpointer=InMemorySaver())
    with stage.governor(pause=True) as governor:
        state = agent.invoke({"messages": ["Refund."]}, THREAD)
        if MANAGER in patches:
            state = agent.invoke(answer(state), THREAD)
        assert state["__interrupt__"][0].value == "How?"
        agent.invoke(Command(resume="card"), THREAD)
    results = [message for message in governor.run._run_log.event()["episode"]["messages"] if message["role"] == "tool"]
    assert [(result["content"], result["is_error"]) for result in results] == [("paid by card", False)]


def test_a_retry_of_an_approved_call_needs_another_approval():
    stage = Stage([MANAGER], [[refund()]])
    retry = ToolRetryMiddleware(initial_delay=0, jitter=False)
    agent = agent_of(giving(stage, lambda _: 1 / 0), retry, checkpointer=InMemorySaver())
    state = send(stage, agent, answer(send(stage, agent, "Refund.", pause=True)), pause=True)
    assert (stage.ran, state["__interrupt__"][0].value["tool"]) == ([refund()], "refund")


def test_the_note_of_a_tool_that_ends_the_turn_is_for_the_model_alone():
    after = {"scope": {"tool": "notify"}, "when": 'not called("refund", amount=60)', "do": {"block": "Refund first."}}
    stage = ending_with_refund(Stage([CAP, after], [[refund()], [NOTIFY]]))
    messages = send(stage, agent_of(stage), "Refund.")["messages"]
    assert messages[-1].text == "refunded 60"
    send(stage, agent_of(stage), {"messages": [*messages, "Tell them."]})
    assert stage.ran == [refund(60), NOTIFY]
    assert stage.answers["call_1"].startswith("Already done")


def test_the_escalation_of_a_tool_that_ends_the_turn_is_handed_over():
    stage = ending_with_refund(Stage([MANAGER], [[refund()]]))
    assert send(stage, agent_of(stage), "Refund.")["messages"][-1].text.startswith("I have passed this to a person")


SPELLINGS = {
    "chat": lambda function: {"type": "function", "function": function},
    "responses": lambda function: {"type": "function", **function},
    "anthropic": lambda function: {"name": function["name"], "input_schema": function["parameters"]},
    "schema": lambda function: {"title": function["name"], **function["parameters"]},
    "bedrock": lambda function: {"toolSpec": function},
    "gemini": lambda function: {"function_declarations": [function]},
}


@pytest.mark.parametrize(("spelling", "passes_on"), [("chat", True), *((name, False) for name in SPELLINGS)])
def test_a_function_given_as_a_dict_is_governed_whoever_runs_it(spelling, passes_on):
    @wrap_tool_call
    def runner(request, handler):
        real = tools[request.tool_call["name"]]
        return handler(request.override(tool=real)) if passes_on else real.invoke(request.tool_call)

    second = on_refund({"block": "Two at most."}, 'count("refund") >= 2')
    stage = Stage([ONLY_DELIVERED, second], [[refund()], [READ], [refund()], [refund(), refund()]])
    tools = {function.__name__: tool(function) for function in stage.tools}
    stage.tools = [SPELLINGS[spelling](convert_to_openai_tool(each)["function"]) for each in tools.values()]
    send(stage, agent_of(stage, runner), "Refund.")
    assert stage.ran == [READ, refund(), refund()]
    assert "Two at most." in stage.answers["call_5"]


def test_a_kept_run_hears_the_user_though_an_instruction_follows():
    stage = Stage([on_refund({"block": "Ask first."}, 'user_text != "Yes."')], ["Good.", [refund()]])
    governor = stage.governor()
    stage.governor = lambda **_: governor
    for text in ("Yes.", "No, wait."):
        send(
            stage,
            agent_of(stage),
            {"messages": [{"role": "user", "content": text}, {"role": "system", "content": "It is noon."}]},
        )
    assert (stage.ran, len(stage.requests)) == ([], 3)


def test_a_denial_in_the_inbox_holds_for_a_paused_call_after_a_rollback(anneal):
    stage, saver = Stage([MANAGER], [[refund()]]), InMemorySaver()
    anneal.release(*stage.patches)
    with Interceptor.load() as stage.interceptor:
        [asked] = send(stage, agent_of(stage, checkpointer=saver), stage.prompt, pause=True)["__interrupt__"]
    anneal("rollback", "patch-0")
    anneal("approvals", "deny", asked.value["approval"], "--reason", "Not this one.")
    with Interceptor.load() as stage.interceptor:
        send(stage, agent_of(stage, checkpointer=saver), None, pause=True)
    assert stage.ran == []
    assert "Not this one." in stage.told
