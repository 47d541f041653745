"""Governing plain functions, for a hand-written loop or a framework that has no adapter."""

import inspect
import json
from collections.abc import Callable, Mapping
from functools import partial, wraps
from typing import Any, TypeVar, cast

from anneal.adapters.actions import AllowedCall, Refusal, Result
from anneal.adapters.governor import current
from anneal.adapters.steps import Steps, adrive, drive
from anneal.errors import InputError, RefusedError, did_you_mean
from anneal.runtime.run import Args
from anneal.runtime.snapshot import as_text

F = TypeVar("F", bound=Callable[..., Any])
_GATHERING = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.POSITIONAL_ONLY)


class CallRefusedError(RefusedError):
    """The function was not called. The message is written for the model; `kind` is that of the decision."""

    def __init__(self, message: str, kind: str = "block") -> None:
        super().__init__(message)
        self.kind = kind


class Toolbox:
    """A decorator for the tools of one agent. A patch can have any of them called ahead of another, or in its place."""

    def __init__(self) -> None:
        self._functions: dict[str, Callable[..., Any]] = {}

    def __call__(self, function: F) -> F:
        name, signature = function.__name__, inspect.signature(function)
        if any(parameter.kind in _GATHERING for parameter in signature.parameters.values()):
            raise InputError("a patch reads arguments by name, so each must take one", place=name)
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise InputError("a generator has no result to record", place=name, hint="return a list")
        if name in self._functions:
            raise InputError("this toolbox has a tool of that name already", place=name)
        self._functions[name] = function

        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            return drive(self._calling(name, _named(signature, args, kwargs), self._blocking()))

        @wraps(function)
        async def acall(*args: Any, **kwargs: Any) -> Any:
            return await adrive(self._calling(name, _named(signature, args, kwargs), list(self._functions)))

        return cast(F, acall if inspect.iscoroutinefunction(function) else call)

    def answer(self, tool: str, args: Args) -> str:
        """Make a model's call, and give the text of the tool message: its result, or the refusal.

        After a rewrite the text says what ran, so that `start(messages=...)` can read the conversation back.
        """
        return drive(self._answering(tool, args, self._blocking()))

    async def aanswer(self, tool: str, args: Args) -> str:
        return await adrive(self._answering(tool, args, list(self._functions)))

    def _blocking(self) -> list[str]:
        return [tool for tool, function in self._functions.items() if not inspect.iscoroutinefunction(function)]

    def _answering(self, name: str, args: Args, at_hand: list[str]) -> Steps[str]:
        governor = current()
        if name not in self._functions:
            hint = did_you_mean(name, self._functions) or "there are none"
            return governor.reject(name, f"There is no tool {name} ({hint}).").text
        if name not in at_hand:
            raise InputError("this tool is a coroutine", place=name, hint="use `await toolbox.aanswer(...)`")
        try:
            given = json.loads(args) if isinstance(args, str) else args
            named = _named(inspect.signature(self._functions[name]), (), given)
        except (ValueError, TypeError, RecursionError) as error:
            return governor.reject(name, f"The arguments are not a JSON object that fits the tool: {error}.").text
        outcome = yield from governor.calling(name, named, self._executing, tools=at_hand)
        return outcome.text if isinstance(outcome, Refusal) else outcome.note + as_text(outcome.value)

    def _calling(self, name: str, args: dict[str, Any], at_hand: list[str]) -> Steps[Any]:
        outcome = yield from current().calling(name, args, self._executing, tools=at_hand)
        if isinstance(outcome, Refusal):
            # Returned, the text would pass for a result: `if login(user):` must not go on.
            raise CallRefusedError(outcome.text, outcome.kind)
        return outcome.value

    def _executing(self, call: AllowedCall) -> Steps[Result]:
        return Result((yield partial(self._functions[call.tool], **call.args)))


def _named(signature: inspect.Signature, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments as the function will see them, defaults included."""
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    named: dict[str, Any] = {}
    for name, value in bound.arguments.items():
        named |= value if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD else {name: value}
    return named
