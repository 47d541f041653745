import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import wraps

import pytest

from anneal import AnnealError
from anneal.adapters import CallRefusedError, Governor, Toolbox
from tests.adapters.backend import Hooks, NotApplicable, backend_scenarios, raising
from tests.adapters.conformance import LIMIT, ONCE, Stage, on_refund, refund, scenarios


def loop(stage, answer_all, task, messages=None):
    """The loop that a user of the decorator writes."""
    messages = [] if messages is None else messages
    messages.append({"role": "user", "content": task})
    while "tool_calls" in (message := stage.respond(list(messages))):
        calls = message["tool_calls"]
        answers = answer_all([(call["function"]["name"], json.loads(call["function"]["arguments"])) for call in calls])
        replies = [{"role": "tool", "tool_call_id": c["id"], "content": a} for c, a in zip(calls, answers, strict=True)]
        messages += [message, *replies]
    messages.append(message)
    return message["content"]


def in_threads(stage):
    def delegate(task):
        return loop(stage, answer_all, task)

    def answer(context, tool, args):
        try:
            return context.run(tools[tool], **args)
        except CallRefusedError as refusal:
            return str(refusal)

    def answer_all(calls):
        with ThreadPoolExecutor(8) as pool:
            return [job.result() for job in [pool.submit(answer, copy_context(), *call) for call in calls]]

    tools = {tool.__name__: tool for tool in map(Toolbox(), [*stage.tools, delegate])}
    with stage.governor():
        stage.shown.append(loop(stage, answer_all, stage.prompt))


def in_tasks(stage):
    def slow(function):
        @wraps(function)
        async def tool(**args):
            await asyncio.sleep(0)
            return function(**args)

        return tool

    async def answer_all(calls):
        answers = await asyncio.gather(*(tools[tool](**args) for tool, args in calls), return_exceptions=True)
        return [str(answer) for answer in answers]

    tools = {tool.__name__: tool for tool in map(Toolbox(), map(slow, stage.tools))}
    with stage.governor():
        stage.shown.append(loop(stage, lambda calls: asyncio.run(answer_all(calls)), stage.prompt))


@pytest.mark.parametrize("scenario", scenarios("lookups", "nested"))
def test_sync(scenario):
    scenario(in_threads)


@pytest.mark.parametrize("scenario", scenarios("lookups"))
def test_async(scenario):
    scenario(in_tasks)


class ToolboxHooks(Hooks):
    pause = resume = ending = structured = NotApplicable("the loop is the host's own")
    in_form = NotApplicable("a function's value goes to the host as it is")

    def turn(self, stage, text, memory):
        def answer(tool, args):
            try:
                return toolbox.answer(tool, args)
            except OSError as error:
                return f"Error: {error}"

        toolbox, messages = Toolbox(), json.loads(memory or "[]")
        for tool in stage.tools:
            toolbox(tool)
        with stage.governor(messages) as governor:
            governor.user_said(text)
            loop(stage, lambda calls: [answer(*call) for call in calls], text, messages)
        return json.dumps(messages)

    def failing(self, stage):
        self.turn(raising(stage), stage.prompt, None)


@pytest.mark.parametrize("scenario", backend_scenarios(ToolboxHooks))
def test_in_a_backend(scenario):
    scenario(ToolboxHooks())


def test_positional_arguments_and_defaults_are_judged():
    @Toolbox()
    def refund(order, amount=500):
        return amount

    with Stage([LIMIT], []).governor():
        assert refund("7", 20) == 20
        with pytest.raises(CallRefusedError, match="stop at 100"):
            refund("7")


def test_a_call_that_raised_does_not_count():
    @Toolbox()
    def refund(order, amount):
        return 100 / amount

    with Stage([ONCE], []).governor():
        with pytest.raises(ZeroDivisionError):
            refund("7", 0)
        assert refund("7", 50) == 2


def test_nothing_runs_outside_a_governor():
    stage = Stage([], [])
    with pytest.raises(AnnealError, match="outside a run"):
        Toolbox()(stage.tools[1])("7", 50)
    assert stage.ran == []


def test_an_escalation_holds_until_the_host_resumes():
    stage = Stage([on_refund({"escalate": "Too much."}, "args.amount > 100")], [])
    tool = Toolbox()(stage.tools[1])
    with stage.governor() as governor:
        for amount in (500, 50):
            with pytest.raises(CallRefusedError, match="Handed to a person"):
                tool("7", amount)
        governor.resume()
        tool("7", 50)
    assert stage.ran == [refund(50)]
    assert [(e.tool, e.args, e.patches) for e in stage.escalations] == [(*refund(500), ("patch-0",))]


def test_on_escalate_may_be_async():
    heard = []

    async def on_escalate(escalation):
        heard.append(escalation.reason)

    @Toolbox()
    async def refund():
        pass

    run = Stage([on_refund({"escalate": "Ask."})], []).interceptor.start("1")
    with Governor(run, on_escalate=on_escalate), pytest.raises(CallRefusedError):
        asyncio.run(refund())
    assert heard == ["Ask."]


@pytest.mark.parametrize(
    ("module", "package", "extra"),
    [
        ("langchain", "langchain", "langchain"),
        ("openai_agents", "agents", "openai-agents"),
        ("pydantic_ai", "pydantic_ai", "pydantic-ai"),
    ],
)
def test_a_missing_framework_names_its_extra(module, package, extra):
    code = f"import sys; sys.modules[{package!r}] = None; import anneal.adapters.{module}"
    assert f"`{extra}` extra" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
