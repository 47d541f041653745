"""One implementation for sync and async hosts: a generator yields each thing to call, and is sent what it returned."""

from collections.abc import Callable, Generator
from inspect import isawaitable, iscoroutine
from typing import Any, TypeVar

from anneal.errors import InputError

T = TypeVar("T")
Steps = Generator[Callable[[], Any], Any, T]


def drive(steps: Steps[T]) -> T:
    resume: Callable[[Any], Callable[[], Any]] = steps.send
    value = None
    while True:
        try:
            step = resume(value)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        try:
            resume, value = steps.send, step()
            if iscoroutine(value):
                value.close()
                raise InputError(
                    "a sync call cannot wait for this", place=value.__qualname__, hint="use the async form"
                )
        except BaseException as error:
            resume, value = steps.throw, error


async def adrive(steps: Steps[T]) -> T:
    resume: Callable[[Any], Callable[[], Any]] = steps.send
    value = None
    while True:
        try:
            step = resume(value)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        try:
            resume, value = steps.send, step()
            if isawaitable(value):
                value = await value
        except BaseException as error:
            resume, value = steps.throw, error
