import asyncio
import json
from functools import partial

import pytest

from anneal.adapters import GovernedAgent
from tests.adapters.backend import Hooks, NotApplicable, as_data, backend_scenarios, raising
from tests.adapters.conformance import FEATURES, NOTIFY, ONCE, Stage, play, refund, scenarios
from tests.adapters.simulated import endpoint

pytest.importorskip("openai")


def drive(stage, asynchronous=False, **options):
    def delegate(task: str) -> str:
        return agent.run(task).reply

    with endpoint(stage) as address, stage.governor():
        tools = [*stage.tools, delegate]
        agent = GovernedAgent("openai/simulated", tools=tools, api_base=address, api_key="unused", **options)
        if asynchronous:
            asyncio.run(agent.arun(stage.prompt, on_reply=stage.shown.append))
        else:
            agent.run(stage.prompt, on_reply=stage.shown.append)


@pytest.mark.parametrize("scenario", scenarios(*FEATURES))
@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("asynchronous", [False, True], ids=["sync", "async"])
def test_conformance(scenario, asynchronous, stream):
    scenario(partial(drive, asynchronous=asynchronous, stream=stream))


class AgentHooks(Hooks):
    pause = resume = NotApplicable("an escalation ends the turn, and a later turn takes up the answer")
    ending = structured = NotApplicable("a turn always ends with the model's text")
    forms = ("data",)

    def turn(self, stage, text, memory):
        with endpoint(stage) as address, stage.governor():
            agent = GovernedAgent("openai/simulated", tools=stage.tools, api_base=address, api_key="unused")
            return json.dumps(agent.run(text, history=json.loads(memory or "[]")).messages)

    def failing(self, stage):
        drive(raising(stage))

    def in_form(self, stage, form):
        drive(as_data(stage))


@pytest.mark.parametrize("scenario", backend_scenarios(AgentHooks))
def test_in_a_backend(scenario):
    scenario(AgentHooks())


def test_mistaken_calls_are_answered_and_do_not_count():
    stage = play(drive, [ONCE], [("refnud", {}), refund("plenty"), refund()])
    assert "did you mean 'refund'" in stage.answers["call_1"]
    assert "valid integer" in stage.answers["call_2"]
    assert stage.ran == [refund()]


def test_an_agent_that_never_stops_escalates():
    stage = play(partial(drive, max_turns=2), [], *[[NOTIFY]] * 5)
    assert stage.ran == [NOTIFY] * 2
    assert [escalation.reason for escalation in stage.escalations] == ["The agent had not finished after 2 turns."]


def test_a_conversation_goes_on_in_the_same_run():
    stage = Stage([ONCE], [[refund()], "Refunded.", [refund()], "I cannot."])
    with endpoint(stage) as address, stage.governor():
        agent = GovernedAgent("openai/simulated", tools=stage.tools, api_base=address, api_key="unused")
        turn = agent.run("Again.", history=agent.run(stage.prompt).messages)
    assert (stage.ran, turn.reply, len(turn.messages)) == ([refund()], "I cannot.", 8)
