"""A stage's simulated model and tools for the Agents SDK, with no HTTP between them, and one request of a backend.

Run as a module, it resumes the saved state on standard input in a process of its own.
"""

import asyncio
import json
import sys

from agents import Agent, Model, ModelResponse, Runner, RunState, Usage, function_tool, set_tracing_disabled
from agents.models.chatcmpl_converter import Converter
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import Response, ResponseCompletedEvent

from anneal.adapters.openai_agents import govern
from tests.adapters.conformance import Stage

set_tracing_disabled(True)


def output_for(stage, items):
    message = stage.respond(Converter.items_to_messages(items))
    return Converter.message_to_output_items(ChatCompletionMessage(**message))


class SimulatedModel(Model):
    def __init__(self, stage):
        self._stage = stage

    async def get_response(self, input, **_):
        return ModelResponse(output_for(self._stage, input), Usage(), None)

    async def stream_response(self, input, **_):
        response = Response.model_construct(id="simulated", output=output_for(self._stage, input))
        yield ResponseCompletedEvent(type="response.completed", response=response, sequence_number=0)


def clerk(stage, refund=None, **options):
    """`refund` holds the options of that tool."""
    tools = [function_tool(tool, **(refund or {} if tool.__name__ == "refund" else {})) for tool in stage.tools]
    return govern(Agent("clerk", **{"model": SimulatedModel(stage), "tools": tools} | options))


def request(stage, agent, given=None, *, pause=False, streamed=False, **options):
    async def run():
        if not streamed:
            return await Runner.run(agent, given or stage.prompt, **options)
        result = Runner.run_streamed(agent, given or stage.prompt, **options)
        async for _ in result.stream_events():
            pass
        return result

    with stage.governor(pause=pause):
        result = asyncio.run(run())
    if not result.interruptions:
        stage.shown.append(result.final_output)
    return result


def loaded(agent, saved):
    return asyncio.run(RunState.from_string(agent, saved))


if __name__ == "__main__":
    patches, script, saved = json.load(sys.stdin)
    stage = Stage(patches, script)
    next(stage._ids), next(stage._ids)  # the first process has used these
    state = loaded(agent := clerk(stage), saved)
    state.approve(*state.get_interruptions())
    request(stage, agent, state, pause=True)
    print(json.dumps([stage.ran, stage.answers]))
