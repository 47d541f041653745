"""The hooks of an agent's run."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pydantic_ai import (
    CallToolsNode,
    DeferredToolRequests,
    ModelRequestNode,
    ModelRetry,
    RunContext,
    ToolApproved,
    ToolDefinition,
    ToolDenied,
)
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import (
    ModelRequest,
    RetryFeedbackPart,
    RetryInfo,
    SystemPromptPart,
    ToolCallPart,
    ToolReturn,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestContext
from pydantic_ai.output import OutputContext
from pydantic_ai.result import FinalResult
from pydantic_ai.toolsets import AbstractToolset
from pydantic_graph import End

from anneal.adapters.actions import AllowedCall, Refusal
from anneal.adapters.governor import current
from anneal.adapters.pydantic_ai.approvals import as_seen, take_denial
from anneal.adapters.pydantic_ai.history import chat_messages, prompt_text, result_text
from anneal.adapters.pydantic_ai.model import JudgedModel
from anneal.adapters.pydantic_ai.outputs import OutputCall, RefusedOutput
from anneal.adapters.pydantic_ai.state import KEY, AgentRunState
from anneal.adapters.pydantic_ai.tools import JudgedToolset, defer
from anneal.adapters.steps import adrive
from anneal.runtime.snapshot import as_text

_output_call: ContextVar[OutputCall] = ContextVar("anneal_output_call")


@dataclass(kw_only=True)
class Governed(AbstractCapability[Any]):
    """Put it last in `capabilities`, so that it judges the call that really runs."""

    allow_hosted_tools: bool = False
    _state: AgentRunState = field(default_factory=AgentRunState, init=False, repr=False, compare=False)

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return replace(self)

    def get_wrapper_model(self, model: Model) -> Model:
        return JudgedModel(model, self._state, self.allow_hosted_tools)

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return JudgedToolset(toolset, self._state)

    async def before_run(self, ctx: RunContext[Any]) -> None:
        """With no prompt, the user's new message may be the last of the history, as a UI adapter sends it."""
        history, prompt = list(ctx.messages), ctx.prompt
        parts = history[-1].parts if history and prompt is None else []
        last = [part for part in parts if not isinstance(part, SystemPromptPart)]
        if last and isinstance(last[-1], UserPromptPart) and not any(isinstance(p, ToolReturnPart) for p in last):
            history, prompt = history[:-1], last[-1].content
        current().hear(lambda: chat_messages(history))
        if prompt is not None:
            current().user_said(prompt_text(prompt))

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        self._state.manager = ctx.tool_manager
        return request_context

    async def before_node_run(self, ctx: RunContext[Any], *, node: Any) -> Any:
        """Take in the host's answers, so that a call which goes on beside them is judged on what they say."""
        state = self._state
        state.response = node.model_response if isinstance(node, CallToolsNode) else None
        answers = (node.tool_call_results if state.response else None) or {}
        for call in state.response.tool_calls if state.response else []:
            id, answer = call.tool_call_id, answers.get(call.tool_call_id, "skip")
            if request := state.kept(id).get("request"):
                current().run._was_asked(request)
            if isinstance(answer, ToolApproved):
                answers[id] = as_seen(state, id, answer)
            elif isinstance(answer, ToolDenied):
                take_denial(state, id, (node.tool_call_answered_by or {}).get(id), answer.message)
            elif answer != "skip":
                made = state.kept(id).get("made") or {"tool": call.tool_name, "args": call.args_as_dict()}
                state.made[id], is_error = made, not isinstance(answer, ToolReturn)
                result = getattr(answer, "content", answer) if is_error else answer.return_value
                current().record(AllowedCall(made["tool"], made["args"], id), result, is_error)
        return node

    async def after_node_run(self, ctx: RunContext[Any], *, node: Any, result: Any) -> Any:
        state = self._state
        if isinstance(result, CallToolsNode) and state.handover is not None:
            return End(FinalResult(state.handover))  # it fits no output type, and is no output function's to handle
        if not isinstance(node, CallToolsNode):
            return result
        state.manager = ctx.tool_manager
        request = result.request if isinstance(result, ModelRequestNode) else ctx.messages[-1]
        replies = {part.tool_call_id: part for part in request.parts if isinstance(part, ToolReturnPart)}
        ran_a_function = any("result" in made for made in state.made.values())
        for call in node.model_response.tool_calls:
            if reply := replies.get(call.tool_call_id):
                self._complete(call, reply)
        state.made.clear()
        if not isinstance(result, End):
            return result
        output, reply = result.data.output, replies.get(result.data.tool_call_id or "")
        if isinstance(output, DeferredToolRequests):
            output.calls[:] = [self._as_made(call, output) for call in output.calls]
            return result
        if isinstance(output, RefusedOutput):
            if reply:
                reply.content, reply.outcome = output.text, "failed"
            return _back_to_work(None if reply else output.text)
        if state.may_end and not ran_a_function:
            return result
        refusal = current().judge_reply(as_text(output), final=True)
        return _back_to_work(refusal.text) if refusal else result

    async def on_tool_validate_error(self, ctx: RunContext[Any], *, call: ToolCallPart, error: Any, **_: Any) -> Any:
        """Left alone, a second malformed call would end the run with an exception, and no person would hear of it."""
        raise await _failure(current().reject(call.tool_name, str(error)))

    async def after_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any]
    ) -> dict[str, Any]:
        """The host runs an external tool as the model called it. It is in flight until its result comes."""
        if tool_def.kind == "external":
            sent = call.args_as_dict()
            verdict = current().judge_call(call.tool_name, sent, call_id=call.tool_call_id, tools=(), may_rewrite=False)
            if isinstance(verdict, Refusal):
                raise await _failure(verdict)
            defer(self._state, verdict)
        return args

    async def before_output_validate(self, ctx: RunContext[Any], *, output: Any, **_: Any) -> Any:
        self._state.envelope = output
        return output

    async def wrap_output_process(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any, handler: Callable[[Any], Any]
    ) -> Any:
        if not output_context.has_function:
            return await handler(output)
        if ctx.partial_output:
            raise ModelRetry("An output function runs once its arguments are whole.")
        token = _output_call.set(call := OutputCall(self._state, ctx, output_context, output))
        try:
            return await call.make(handler)
        finally:
            _output_call.reset(token)

    async def before_output_process(self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any) -> Any:
        return _output_call.get().arguments(output) if output_context.has_function else output

    def _complete(self, call: ToolCallPart, reply: ToolReturnPart) -> None:
        """Take in what a handler of deferred calls has answered, and say in the reply what really ran."""
        state, id = self._state, call.tool_call_id
        deferred = state.deferred.pop(id, None)
        if reply.outcome in ("denied", "skipped"):
            take_denial(state, id, None, result_text(reply))
            current().run.cancel(id)
        elif deferred:
            current().record(deferred, result_text(reply), reply.outcome != "success")
        if note := state.notes.pop(id, "") or state.kept(id).get("note"):
            text, files = note + result_text(reply), reply.files
            reply.content = [text, *files] if files else text
        made = state.made.get(id)
        if made and made != {"tool": call.tool_name, "args": call.args_as_dict()}:
            if reply.metadata is None or isinstance(reply.metadata, dict):
                reply.metadata = (reply.metadata or {}) | {KEY: made}
            else:
                state.keep(id, made=made)

    def _as_made(self, call: ToolCallPart, requests: DeferredToolRequests) -> ToolCallPart:
        """The host is to do the work that was allowed, and not what the model asked for."""
        kept = self._state.kept(call.tool_call_id)
        if "note" not in kept:
            return call
        requests.validated_args[call.tool_call_id] = kept["made"]["args"]
        return replace(call, tool_name=kept["made"]["tool"], args=kept["made"]["args"])


async def _failure(refusal: Refusal) -> ToolFailed:
    await adrive(current().notifying())
    return ToolFailed(refusal.text)


def _back_to_work(advice: str | None) -> ModelRequestNode[Any, Any]:
    parts = [RetryFeedbackPart(advice, retry=RetryInfo("model_retry"))] if advice else []
    return ModelRequestNode(ModelRequest(parts))
