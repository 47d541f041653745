"""The evidence about one patch: the runs in its scope, counted by task, with a reviewer's marks above outcomes."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from anneal.govern.replay.inference import Table, Votes
from anneal.govern.replay.rate import Estimate, TaskRate, wilson
from anneal.govern.replay.trials import Moment, Run, Trial, TrialAnswer, Trials
from anneal.model.effects import EffectKind
from anneal.model.rule import Rule

Marks = Mapping[tuple[str, str], bool]
"""By episode and step, whether a stop there is right."""
_PLACES = {"tool": "the calls in its scope", "reply": "replies", "finish": "the finish"}


@dataclass(frozen=True, slots=True)
class Evidence:
    runs: int = 0
    """In the scope, whatever their outcome."""
    tasks: int = 0
    helped: int = 0
    """Runs with a stop that bears on the failure, is on a call that erred, or is marked right."""
    helped_tasks: int = 0
    caught: TaskRate = field(default_factory=TaskRate)
    """Of the failed runs in the scope."""
    disturbed: TaskRate = field(default_factory=TaskRate)
    """Of the runs with a good call in the scope."""
    all_good: int = 0
    """The good runs, in the scope or not."""
    false_alarms: Estimate | None = None
    """In 1,000 runs."""
    marked_right: int = 0
    marked_wrong: int = 0
    """Stops that it makes, like the next two."""
    unmarked: int = 0
    disputed: int = 0
    """Unmarked, and in good runs."""
    other_tasks: int = 0
    """Those that it was not learned from, and on which it held."""
    untried: Sequence[str] = ()
    """Its tools on which it has not been seen to hold in any task."""
    table: Table = field(default_factory=Table)
    votes: Votes = field(default_factory=Votes)
    never_worked: Sequence[str] = ()
    """Its tools that have only ever erred."""


class _Call(NamedTuple):
    moment: Moment
    answer: TrialAnswer
    mark: bool | None
    good: bool | None
    """Whether it should have gone through; None if nothing says."""

    @property
    def helps(self) -> bool:
        return self.answer.fired and (self.answer.bears or self.moment.erred if self.mark is None else self.mark)


class _Case(NamedTuple):
    """A run in the scope, with what is known of each of its calls."""

    run: Run
    calls: list[_Call]

    @property
    def good(self) -> list[_Call]:
        return [call for call in self.calls if call.good]

    @property
    def bad(self) -> list[_Call]:
        return [call for call in self.calls if call.good is False]

    @property
    def stops(self) -> list[_Call]:
        return [call for call in self.calls if call.answer.fired]

    @property
    def failed(self) -> bool:
        return any(call.mark or self.run.label == "failed" for call in self.bad)


def evidence_of(
    rule: Rule, trials: Trials, marks: Marks, learned_from: Collection[str], *, any_state: bool = False
) -> Evidence:
    """`learned_from` has the ids of episodes."""
    cases = [_case(trial, marks) for trial in trials.of(rule, any_state=any_state)]
    cited = set(learned_from)
    seen = {run.task for run in trials.runs if run.id in cited} if cited else set()
    fresh = [case for case in cases if case.run.task not in seen]
    helped = [case.run.task for case in cases if any(call.helps for call in case.calls)]
    stops = [call for case in cases for call in case.stops]
    return Evidence(
        runs=len(cases),
        tasks=len({case.run.task for case in cases}),
        helped=len(helped),
        helped_tasks=len(set(helped)),
        caught=TaskRate.among(
            (case.run.task, any(call.helps and (call.mark or call.answer.bears) for call in case.calls))
            for case in cases
            if case.failed
        ),
        disturbed=_disturbed(cases),
        all_good=sum(run.label == "good" for run in trials.runs)
        + sum(case.run.label != "good" and bool(case.good) for case in cases),
        false_alarms=_false_alarms(cases, len(trials.runs)),
        marked_right=sum(call.mark is True for call in stops),
        marked_wrong=sum(call.mark is False for call in stops),
        unmarked=sum(call.mark is None for call in stops),
        disputed=sum(call.mark is None and bool(call.good) for call in stops),
        other_tasks=len(set().union(*_held_on(rule, fresh).values())),
        untried=[tool for tool, tasks in _held_on(rule, cases).items() if not tasks],
        table=_table(cases),
        votes=_votes(fresh),
        never_worked=[tool for tool in (*rule.tools, rule.target) if tool and tool in trials.never_worked],
    )


def _case(trial: Trial, marks: Marks) -> _Case:
    calls = []
    for moment, answer in trial.answers:
        good: bool | None
        if (mark := marks.get((trial.run.id, moment.step))) is not None:
            good = not mark
        elif moment.erred or trial.run.label == "failed":
            good = False
        else:
            good = True if trial.run.label == "good" and not answer.intended else None
        calls.append(_Call(moment, answer, mark, good))
    return _Case(trial.run, calls)


def _fires(calls: Iterable[_Call]) -> bool:
    return any(call.answer.fired for call in calls)


def _disturbed(cases: Iterable[_Case]) -> TaskRate:
    return TaskRate.among((case.run.task, _fires(good)) for case in cases if (good := case.good))


def _table(cases: Iterable[_Case]) -> Table:
    """A run with a call that erred and a good one counts on both sides, once for each."""
    cells = Counter(
        (_fires(calls), good) for case in cases for good, calls in ((True, case.good), (False, case.bad)) if calls
    )
    return Table(cells[True, False], cells[True, True], cells[False, False], cells[False, True])


def _held_on(rule: Rule, cases: Iterable[_Case]) -> dict[str, set[str]]:
    """By tool, the tasks in which it let a good call through, or made a stop that is marked right."""
    anywhere = _PLACES[rule.moment]
    tasks: dict[str, set[str]] = {tool: set() for tool in rule.tools or [anywhere]}
    for case in cases:
        for moment, answer, mark, good in case.calls:
            let_through = good and not answer.unknown and (answer.matched or rule.effect != EffectKind.REQUIRE)
            if mark if answer.fired else let_through:
                tasks[moment.tool if rule.tools and moment.tool else anywhere].add(case.run.task)
    return tasks


def _votes(cases: Iterable[_Case]) -> Votes:
    marks = defaultdict(list)
    for case in cases:
        for call in case.stops:
            if call.mark is not None:
                marks[case.run.task].append(call.mark)
    right = sum(map(all, marks.values()))
    return Votes(right, len(marks) - right)


def _false_alarms(cases: Sequence[_Case], runs: int) -> Estimate | None:
    """Runs with an outcome speak for those without, until a reviewer has marked stops among those."""
    labelled = [case for case in cases if case.run.label]
    unlabelled = [case for case in cases if not case.run.label]
    rate = _disturbed(labelled)
    wrong = TaskRate.among(
        (case.run.task, not all(marks))
        for case in unlabelled
        if (marks := [call.mark for call in case.stops if call.mark is not None])
    )
    parts = [(rate, rate.of if wrong.of else rate.of + len(unlabelled))] if rate.of else []
    parts += [(wrong, sum(bool(case.stops) for case in unlabelled))] if wrong.of else []
    if not parts:
        return None
    scaled = [[count / runs * share for share in (each.share, *each.interval)] for each, count in parts]
    share, low, high = map(sum, zip(*scaled, strict=True))
    # How many runs come into the scope is uncertain too, which shows where nearly all of them are disturbed.
    least, most = wilson(min(share, 1) * runs, runs)
    return Estimate(1000 * share, 1000 * min(low, least), 1000 * max(high, most))
