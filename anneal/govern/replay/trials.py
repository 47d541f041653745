"""What each candidate did at each moment of each episode, in a form small enough to keep for a scorecard."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

from anneal.govern.replay.playback import Decisions, Script, step_names
from anneal.govern.replay.tally import LabelledEpisode
from anneal.model.effects import DecisionKind
from anneal.model.rule import Rule


class Moment(NamedTuple):
    step: str
    """A call's index, `reply-N` or `finish`."""
    kind: str
    tool: str | None
    state: str | None
    erred: bool
    succeeded: bool


class Run(NamedTuple):
    id: str
    task: str
    """Its own id, if it names no task."""
    label: str | None
    moments: tuple[Moment, ...]


class TrialAnswer(NamedTuple):
    """What one candidate made of one moment."""

    matched: bool = False
    unknown: bool = False
    fired: bool = False
    """It stopped or changed what the agent did."""
    bears: bool = False
    """It fired in a failed run, in time and on the failure."""
    intended: bool = False
    """It fired in a run from before its policy."""


class Trial(NamedTuple):
    """One run in a patch's scope, with the moments that the patch could touch."""

    run: Run
    answers: list[tuple[Moment, TrialAnswer]]


@dataclass
class Trials:
    runs: list[Run] = field(default_factory=list)
    answers: defaultdict[str, dict[str, dict[str, TrialAnswer]]] = field(default_factory=partial(defaultdict, dict))
    """By patch, episode and step, where the patch matched or was unknown."""

    def add(
        self, case: LabelledEpisode, script: Script, states: Mapping[int, Any], decided: Mapping[str, Decisions]
    ) -> None:
        """`states` is keyed by the order of the moment, and `decided` by patch."""
        episode, steps = case.episode, step_names(script)
        moments = tuple(
            Moment(
                step,
                at.kind,
                at.tool,
                state if isinstance(state := states.get(at.order), str) else None,
                erred=bool(at.call and at.call.error),
                succeeded=bool(at.call and at.call.succeeded),
            )
            for at, step in steps.items()
        )
        self.runs.append(Run(episode.id, episode.task or episode.id, case.label, moments))
        for id, decisions in decided.items():
            self.answers[id][episode.id] = {
                steps[at]: TrialAnswer(
                    matched=id in made.patches,
                    unknown=id in made.unknown,
                    fired=(fired := made.kind != DecisionKind.ALLOW),
                    bears=fired and case.label == "failed" and case.failure.is_met_by(at, made),
                    intended=fired and case.predates(made),
                )
                for at, made in decisions.items()
            }

    def merge(self, later: "Trials") -> None:
        self.runs += later.runs
        for id, answers in later.answers.items():
            self.answers[id] |= answers

    def of(self, rule: Rule, *, any_state: bool = False) -> Iterator[Trial]:
        """The runs with a moment that the rule covers, leaving out those that it skipped for want of a fact.

        `any_state` is for a rule that walks a graph of its own, of whose states there is no record here.
        """
        by_episode, silent = self.answers.get(rule.id, {}), TrialAnswer()
        places = sorted({at for tool in rule.tools for at in self._calling.get(tool, ())})
        for run in [self.runs[at] for at in places] if rule.tools else self.runs:
            given = by_episode.get(run.id, {})
            answers = [
                (moment, answer)
                for moment in run.moments
                if judges(rule, moment.kind, moment.tool)
                if (answer := given.get(moment.step, silent)).fired
                or (
                    (not answer.unknown or answer.matched)
                    and (any_state or answer.matched or rule.state in (None, moment.state))
                )
            ]
            if answers:
                yield Trial(run, answers)

    @cached_property
    def never_worked(self) -> frozenset[str]:
        """The tools that have erred, and have never answered without an error."""
        calls = [moment for run in self.runs for moment in run.moments if moment.tool]
        worked = {call.tool for call in calls if call.succeeded}
        return frozenset(call.tool for call in calls if call.tool and call.erred and call.tool not in worked)

    @cached_property
    def _calling(self) -> dict[str | None, list[int]]:
        places = defaultdict(list)
        for at, run in enumerate(self.runs):
            for tool in {moment.tool for moment in run.moments}:
                places[tool].append(at)
        return places


def judges(rule: Rule, moment: str, tool: str | None) -> bool:
    return moment != "reply" if rule.edits else rule.covers(moment, tool)
