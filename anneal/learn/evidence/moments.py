"""The units of evidence: a call as it was judged, and a mistake that some patch should have stopped."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any

from anneal.conditions.facts import Facts, Log, Step
from anneal.conditions.values import objects_in, same
from anneal.learn.evidence.history import HistoryAt
from anneal.model.graph import Graph
from anneal.model.trajectory import Attempt

_LABEL_SAMPLE = 2000  # calls
_MOST_LABELS = 16
REPLY, FINISH = "<reply>", "<finish>"
"""In place of a tool, for the moments at which the agent speaks and stops."""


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
    is_unlabelled: bool = False
    """Its episode has no outcome, and nobody has corrected it."""

    @property
    def tool(self) -> str:
        return self.call.tool

    @property
    def args(self) -> dict[str, Any]:
        return self.facts.args if isinstance(self.facts.args, dict) else {}

    @property
    def history(self) -> Sequence[Step]:
        log = self.facts.history.log if isinstance(self.facts.history, HistoryAt) else self.facts.history
        assert isinstance(log, Log)
        return log.done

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
    when: str | None = None
    facts: Sequence[str] = ()
    is_open: bool = False
    """The person did not say what to do instead, so the call may be right with other arguments."""

    @property
    def has_words(self) -> bool:
        return bool(self.when or self.facts or self.note)

    def is_about(self, tool: str) -> bool:
        return any(moment.tool == tool for moment in self.moments)

    @property
    def edited(self) -> bool:
        """Whether a person kept the step and changed the call."""
        if not (self.trusted and self.instead):
            return False
        [moment] = self.moments
        return is_edit(replace(moment.call, args=moment.args), self.instead)


def is_edit(wrong: Attempt, right: Attempt) -> bool:
    """Another tool with none of the wrong call's values is another step."""
    old, new = (list(call.args.values()) if isinstance(call.args, dict) else [] for call in (wrong, right))
    return right.tool == wrong.tool or any(same(one, other) for one in old for other in new)


@dataclass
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
    looks: frozenset[str] = frozenset()
    """Tools that only read."""
    graph: Graph | None = None

    def calls_of(self, tool: str) -> Sequence[Moment]:
        return self._by_tool.get(tool, ())

    @cached_property
    def _by_tool(self) -> dict[str, list[Moment]]:
        found = defaultdict(list)
        for moment in self.moments:
            found[moment.tool].append(moment)
        return found

    @cached_property
    def labels(self) -> dict[str, list[str]]:
        """The texts that each field has had, or has listed, in any argument or result, where they are few."""
        seen: dict[str, set[str]] = defaultdict(set)
        for moment in self.moments[:: len(self.moments) // _LABEL_SAMPLE + 1]:
            for fields in objects_in([moment.call.args, moment.call.result, moment.facts.context]):
                for name, value in fields.items():
                    if len(seen[name]) <= _MOST_LABELS:
                        seen[name].update(
                            v for v in (value if isinstance(value, list) else [value]) if isinstance(v, str)
                        )
        return {name: sorted(values) for name, values in seen.items() if len(values) <= _MOST_LABELS}
