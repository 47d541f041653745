"""Governing plain functions, for a hand-written loop or a framework that has no adapter."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial, wraps
from typing import Any, TypeVar, cast

from anneal.adapters.actions import AllowedCall, Refusal, Result
from anneal.adapters.governor import current
from anneal.adapters.steps import Steps, adrive, drive
from anneal.errors import InputError, RefusedError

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
            at_hand = [tool for tool, other in self._functions.items() if not inspect.iscoroutinefunction(other)]
            return drive(self._calling(name, _named(signature, args, kwargs), at_hand))

        @wraps(function)
        async def acall(*args: Any, **kwargs: Any) -> Any:
            return await adrive(self._calling(name, _named(signature, args, kwargs), list(self._functions)))

        return cast(F, acall if inspect.iscoroutinefunction(function) else call)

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
