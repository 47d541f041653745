"""The units of evidence: a call as it was judged, and a mistake that some patch should have stopped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from anneal.conditions.facts import Facts, Log, Step
from anneal.conditions.values import same
from anneal.model.trajectory import Attempt


@dataclass(slots=True, eq=False)
class Moment:
    call: Attempt
    facts: Facts
    task: str
    episode: str | None = None
    """None for a moment that never happened: a demonstrated or declined call, or a patch's example."""
    good: bool = False
    firm: bool = False
    """A person vouches for this very call, so it cannot be written off as a wrong label."""
    day: date | None = None

    @property
    def tool(self) -> str:
        return self.call.tool

    @property
    def args(self) -> dict[str, Any]:
        return self.facts.args if isinstance(self.facts.args, dict) else {}

    @property
    def history(self) -> Sequence[Step]:
        assert isinstance(self.facts.history, Log)
        return self.facts.history.done

    def counts_after(self, since: date | None) -> bool:
        """Whether it speaks for the policy in force from `since`. An undated moment is taken to be older."""
        return since is None or (self.day is not None and self.day >= since)


@dataclass(slots=True, eq=False)
class Case:
    """One mistake. Stopping any one of its moments deals with it, for the share of the credit given there."""

    source: str
    """`correction`, `tool_error` or `contrast`; `declined` and `example` for moments that never happened."""
    task: str
    weight: float
    moments: Mapping[Moment, float]
    episode: str | None = None
    correction: str | None = None
    since: date | None = None
    note: str = ""
    trusted: bool = False
    """A person pointed at this mistake, so it is worth a patch even if it is seen only once."""
    instead: Attempt | None = None
    """The call to make in place of the only moment."""
    missing: str | None = None
    """The tool that should have been called first, where nothing else will do."""
    shown: Mapping[str, float] | None = None
    """The share of the task's good runs that called each tool, where known: only those can have been missed."""

    @property
    def edited(self) -> bool:
        """Whether a person kept the step and changed the call. Another tool with none of its values is another step."""
        if not (self.trusted and self.instead):
            return False
        [moment] = self.moments
        values = self.instead.args.values() if isinstance(self.instead.args, dict) else ()
        return self.instead.tool == moment.tool or any(same(old, new) for old in moment.args.values() for new in values)


@dataclass(slots=True)
class Evidence:
    moments: list[Moment] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    rights: dict[str, list[Moment]] = field(default_factory=dict)
    """For each correction, the calls that it shows to be right."""
    wrongs: dict[str, list[Moment]] = field(default_factory=dict)
    """For each correction, the calls of its wrong episode."""
    excused: list[Moment] = field(default_factory=list)
    """Examples in which a standing patch must do nothing. They say nothing of other patches."""
    edited: set[Moment] = field(default_factory=set)
    """Calls that a person changed and would not have had wait. To stop one is to defeat its correction."""
    good_episodes: int = 0
    preparatory: frozenset[str] = frozenset()
    """Tools that only look things up on the way to something else."""
