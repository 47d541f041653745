import asyncio
from functools import partial

import pytest

pytest.importorskip("pydantic_ai")
pytest.importorskip("openai")

from openai import AsyncOpenAI
from pydantic import BaseModel
from pydantic_ai import Agent, UnexpectedModelBehavior
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from anneal.adapters.pydantic_ai import Governed
from tests.adapters.conformance import FEATURES, NO_PROMISES, Stage, play, scenarios
from tests.adapters.simulated import endpoint


def agent_at(address, **options):
    provider = OpenAIProvider(openai_client=AsyncOpenAI(base_url=address, api_key="unused"))
    return Agent(OpenAIChatModel("simulated", provider=provider), capabilities=[Governed()], **options)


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


def test_an_agent_that_cannot_answer_in_text_fails_after_an_escalation():
    stage = Stage([{"scope": {"finish": True}, "do": {"escalate": "Ask."}}], [[("final_result", {"response": 1})]])
    with endpoint(stage) as address, stage.governor(), pytest.raises(UnexpectedModelBehavior):
        agent_at(address, output_type=int).run_sync("Count.")
    assert (len(stage.requests), len(stage.escalations)) == (1, 1)
