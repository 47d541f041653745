"""What the model's hook and the tools' hooks tell each other, since the SDK passes nothing between them."""

from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from anneal.adapters.actions import AllowedCall, Refusal
from anneal.adapters.governor import current
from anneal.runtime.run import Run


@dataclass
class Scratch:
    has_listened: bool = False
    """Whether the run has been offered the SDK's history."""
    lacks_nested_calls: bool = False
    """Whether it was rebuilt from a paused turn, whose items leave out the calls of an agent that is used as a tool."""
    unfiltered: list[Any] = field(default_factory=list)
    """The turn's input, before `call_model_input_filter` has trimmed it."""
    verdicts: dict[tuple[str, str], AllowedCall | Refusal] = field(default_factory=dict)
    """By tool and call id, those that were reached before the SDK invoked the tool."""
    outputs: dict[str, list[Any]] = field(default_factory=dict)
    """By call id, the tool's own output, without what was added for the model. Empty for a refused call."""
    feedback: list[tuple[str, str]] = field(default_factory=list)
    """For the next model step, why a tool's result did not end the turn."""


_BY_RUN: WeakKeyDictionary[Run, Scratch] = WeakKeyDictionary()


def scratch() -> Scratch:
    return _BY_RUN.setdefault(current().run, Scratch())
