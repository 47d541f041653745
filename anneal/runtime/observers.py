"""Run observers: how a feature follows a run without the runtime importing it.

An observer reads the run's log, and only when asked, so it adds nothing to the cost of judging a call.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Literal, Protocol

from anneal.model.bundle import Bundle
from anneal.model.rule import Rule

if TYPE_CHECKING:
    from anneal.runtime.recording.run_log import RunLog

HintWriter = Callable[[Sequence[Rule], str | None, str | None], str]
"""Takes the rules in force and the `model` and `view` of `Run.before_model`, and returns a hint."""

_MODULES = {"program": "anneal.features.procedures.observer"}
"""For each key of a graph that belongs to a feature, the module whose `observer_for(bundle)` makes the observer."""


@dataclass(frozen=True, slots=True)
class Deviation:
    """A step that departs from the goal or the rules that an observer expects the run to follow."""

    kind: Literal["no_evidence", "against_evidence", "out_of_order", "off_goal", "after_done", "unfinished"]
    goal: str
    tool: str | None = None
    rule: str | None = None

    def __str__(self) -> str:
        return {
            "no_evidence": f"{self.tool} was called with no evidence on {self.rule}",
            "against_evidence": f"{self.tool} was called though {self.rule} had failed",
            "out_of_order": f"{self.tool} was called before {self.rule} held",
            "off_goal": f"{self.tool} was called while the goal was {self.goal}",
            "after_done": f"{self.tool} was called after {self.goal} was done",
            "unfinished": f"the run ended without {self.goal}, though all its rules held",
        }[self.kind]


class RunObserver(Protocol):
    """Made once for a bundle, and shared by its runs."""

    def explains(self, patch_id: str) -> bool:
        """Whether its hints describe this patch, so that `Run.guidance` leaves it out."""

    def hint_writer(self, run_log: RunLog) -> HintWriter:
        """Called once for a run. The writer is called before each model call, and may keep state."""

    def deviations(self, run_log: RunLog) -> list[Deviation]:
        """The run's deviations so far. The recording thread calls this too, without the run's lock."""


def observers_for(bundle: Bundle) -> dict[str, RunObserver]:
    """Load the features that the bundle's graph uses. One that has nothing to observe returns None."""
    keys = [key for key in _MODULES if key in (bundle.graph or ())]
    return {key: observer for key in keys if (observer := import_module(_MODULES[key]).observer_for(bundle))}
