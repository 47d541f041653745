"""From episodes and corrections to good moments and cases."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from statistics import median

from anneal.conditions.facts import Facts, Log, Step
from anneal.conditions.values import MISSING, UNKNOWN, instant, same
from anneal.learn.evidence.alignment import Difference, differences
from anneal.learn.evidence.blame import Blame
from anneal.learn.evidence.history import EpisodeIndex, HistoryAt
from anneal.learn.evidence.moments import FINISH, REPLY, Case, Evidence, Moment, is_edit
from anneal.learn.evidence.tools import read_only_tools
from anneal.learn.lessons import Demonstration, LearnerInput
from anneal.learn.weights import WEIGHTS
from anneal.model.patch import Patch
from anneal.model.situation import facts_of
from anneal.model.trajectory import Attempt, Trajectory

FEW_DIFFERENCES = 4  # with more, the right run is another attempt and not an edit of the wrong one
FEW_RUNS = 4  # where tasks have more, a right run that has an outcome is just another attempt, however alike
FULLEST_RUNS = 3  # of the good runs that declined a call, those that looked up most show the reason best

LIVE = ("draft", "pending", "approved", "shadow", "canary", "active")


def gather(given: LearnerInput) -> Evidence:
    """Sort every call into good, suspect or neither, and every mistake into a case."""
    return _Gatherer(given).evidence


def complaint(moment: Moment) -> str:
    """A call's error message without its particulars, so that it can be grouped and quoted."""
    text = str(moment.call.result).partition("\n")[0]
    for value in moment.args.values():
        if isinstance(value, str) and len(value) > 2:
            text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "…", text)
    text = re.sub(r"'([^']*)'|\"([^\"]*)\"", lambda m: m[0] if (m[1] or m[2]) in moment.args else "…", text)
    return re.sub(r"\S*[\d@]\S*", "…", text).removeprefix("Error: ").strip()[:200]


class _Gatherer:
    def __init__(self, given: LearnerInput) -> None:
        self.machine = given.graph.machine if given.graph else None
        shown = sorted(given.demonstrations, key=lambda each: each.id)
        sides = [side for each in shown for side in (each.wrong, each.right) if side]
        runs = dict(sorted({run.id: run for run in [*sides, *given.episodes]}.items()))
        wrong = {each.wrong.id for each in shown}
        right = {each.right.id for each in shown if each.right}
        self.good = {name for name, run in runs.items() if run.outcome == "success" or name in right} - wrong
        tasks = {name: run.task or name for name, run in runs.items()}
        tasks |= {each.right.id: tasks[each.wrong.id] for each in shown if each.right and not each.right.task}
        self.tasks = tasks
        self.wrong = wrong
        self.moments = {name: self._moments(run) for name, run in runs.items()}
        self.runs_of = Counter(tasks.values())
        self.usual_runs = median(self.runs_of.values() or [0])
        self.declined: set[tuple[str, str]] = set()
        demonstrated = [call.tool for each in shown for call in each.instead or ()]
        self.looks = read_only_tools(runs.values(), given.graph, demonstrated)
        self.runs = runs
        self.blame = Blame(self.moments, self.good, self.looks)
        self.evidence = Evidence(
            [each for run in self.moments.values() for each in run],
            good_episodes=len(self.good),
            preparatory=self.looks - self.blame.purposes(),
            looks=self.looks,
            graph=given.graph,
        )
        for each in shown:
            self.evidence.cases += self._corrected(each)
        for name, run in runs.items():
            self.evidence.cases += self._erred(self.moments[name])
            if run.outcome == "failure" and name not in wrong | right and not any(call.error for call in run.calls):
                suspects = self.blame.suspects(self.moments[name])
                self.evidence.cases.append(Case("contrast", tasks[name], WEIGHTS.contrasted, suspects, name))
        for standing in given.standing:
            if standing.status in LIVE:
                self.evidence.cases += self._examples(standing.patch)
        for tool in (REPLY, FINISH):
            if any(case.is_about(tool) for case in self.evidence.cases):
                firm = right - wrong
                self.evidence.moments += [
                    each for name in sorted(self.good) for each in self._turns(runs[name], tool, name in firm)
                ]
        early = {moment for case in self.evidence.cases if case.missing for moment in case.moments}
        self.evidence.edited = {
            moment for case in self.evidence.cases if case.edited for moment in case.moments
        } - early

    def _moments(self, run: Trajectory) -> list[Moment]:
        time = instant(run.time)
        day, good = time.date() if time else None, run.id in self.good
        is_unlabelled = run.outcome is None and not good and run.id not in self.wrong
        calls = list(run.moments(self.machine))
        logs = [facts.history for _, facts in calls if isinstance(facts.history, Log)]
        index = EpisodeIndex(logs[-1].done if logs else ())
        for (_, facts), log in zip(calls, logs, strict=True):
            facts.history = HistoryAt(index, log)
        task = self.tasks[run.id]
        return [
            Moment(call, facts, task, run.id, good and not call.error, False, day, is_unlabelled)
            for call, facts in calls
        ]

    def _turns(self, run: Trajectory, tool: str, firm: bool = False) -> list[Moment]:
        """The moments at which a run replies, or the one at which it finishes, each with the run's whole history."""
        steps = [
            Step(each.tool, each.facts.args, each.call.result) for each in self.moments[run.id] if each.call.succeeded
        ]
        facts = Facts(context=run.context, now=run.time or MISSING, history=Log(steps))
        replies = [what for kind, what in run.events if kind == "agent"]
        time, call = instant(run.time), Attempt(len(run.calls), tool, {})
        return [
            Moment(
                call,
                replace(facts, reply=reply),
                self.tasks[run.id],
                run.id,
                run.id in self.good,
                firm,
                time and time.date(),
            )
            for reply in (replies if tool == REPLY else replies[-1:] or [MISSING])
        ]

    def _corrected(self, shown: Demonstration) -> Iterator[Case]:
        wrong, task = self.moments[shown.wrong.id], self.tasks[shown.wrong.id]
        self.evidence.wrongs[shown.id] = wrong
        case = Case("correction", task, WEIGHTS.corrected, {}, shown.wrong.id, shown.id, shown.since, shown.note or "")
        case.when, case.facts = shown.when, shown.facts
        if shown.note and shown.instead is None and (replies := self._turns(shown.wrong, REPLY)):
            yield replace(case, source="reply", moments=dict.fromkeys(replies, 1.0))  # if the note is about one
        trusted = replace(case, weight=WEIGHTS.pointed, trusted=True)
        if shown.right:
            right = self.moments[shown.right.id]
            found = differences(shown.wrong.calls, shown.right.calls, self.looks)
            edited = len(found) <= FEW_DIFFERENCES and (
                shown.right.outcome is None or max(self.runs_of[task], self.usual_runs) <= FEW_RUNS
            )
            self._vouch(shown, right, firm=edited)
            cases: list[Case] = []
            if edited:
                cases += self._pointed(trusted, wrong, found) if found else self._untimely(trusted, wrong, right)
            elif found:
                case.shown = {moment.tool: 1.0 for moment in right} | self.blame.shown(task)
                if len(found) == 1 and self._is_swap(found[0]):
                    cases.append(replace(case, moments={wrong[found[0].position]: 1.0}, instead=found[0].right))
                else:
                    cases.append(replace(case, moments=self.blame.suspects(wrong)))
            yield from cases
            held = self.blame.held_back(wrong)
            if held and not any(each.edited and held in each.moments for each in cases):
                yield from self._declined(
                    case, held, WEIGHTS.declined * (WEIGHTS.pointed if edited else WEIGHTS.corrected)
                )
        elif shown.step is None:
            yield replace(case, moments=self.blame.suspects(wrong), is_open=True)
        elif shown.step < len(wrong):
            yield from self._stepped(replace(trusted, is_open=shown.instead is None), shown, wrong, wrong[shown.step])
        else:
            yield from (self._unfinished(trusted, call.tool) for call in shown.instead or ())

    def _unfinished(self, case: Case, tool: str) -> Case:
        """The run stopped where it should have called `tool`."""
        [end] = self._turns(self.runs[str(case.episode)], FINISH)
        return replace(case, moments={end: 1.0}, missing=tool)

    def _untimely(self, case: Case, wrong: list[Moment], right: list[Moment]) -> Iterator[Case]:
        """The same calls on both sides: the mistake is an action taken before the user had said something."""
        for early, due in zip(wrong, right, strict=True):
            if early.tool not in self.looks and early.facts.user_text != due.facts.user_text:
                yield replace(case, moments={early: 1.0})
                return

    def _is_swap(self, found: Difference) -> bool:
        """Whether both runs took the same step in different ways, rather than different steps."""
        if not (found.wrong and found.right):
            return False
        tools = {found.wrong.tool, found.right.tool}
        alike = isinstance(found.wrong.args, dict) and same(found.wrong.args, found.right.args)
        return len(tools) == 1 or (alike and tools.isdisjoint(self.looks | self.blame.closing))

    def _stepped(self, case: Case, shown: Demonstration, wrong: list[Moment], at: Moment) -> Iterator[Case]:
        calls = [Attempt(at.call.index, call.tool, dict(call.args)) for call in shown.instead or ()]
        right, history = [], tuple(at.history)
        for call in calls:
            args = self.machine.typed(call.tool, call.args) if self.machine else call.args
            right.append(Moment(call, replace(at.facts, args=args, history=Log(history)), at.task))
            history += (Step(call.tool, args, UNKNOWN),)
        self.evidence.moments += right
        self._vouch(shown, right, firm=True)
        found = [replace(each, position=at.call.index) for each in differences([at.call], calls, self.looks)]
        yield from self._pointed(case, wrong[: at.call.index + 1], found)

    def _vouch(self, shown: Demonstration, right: list[Moment], *, firm: bool) -> None:
        self.evidence.rights[shown.id] = [moment for moment in right if not moment.call.error]
        for moment in self.evidence.rights[shown.id]:
            moment.good, moment.firm = True, moment.firm or firm
            if shown.since:
                moment.day = max(moment.day or date.min, shown.since)

    def _pointed(self, case: Case, wrong: list[Moment], found: list[Difference]) -> Iterator[Case]:
        """One case for each edit that a person made."""
        looks = self.looks
        dropped = [
            each.wrong for each in found if each.wrong and not (each.right and each.right.tool == each.wrong.tool)
        ]
        acted = any(call.tool not in looks for call in dropped)
        replaced = {
            each.position: each.right
            for each in found
            if each.wrong in dropped and each.right and each.right.tool not in looks
            if each.wrong and is_edit(each.wrong, each.right)
        }
        for each in found:
            later = wrong[each.position :]
            if each.wrong is None:
                assert each.right is not None
                if call := replaced.get(each.position):
                    yield replace(case, moments={self._imagined(call, later[0]): 1.0}, missing=each.right.tool)
                elif later:
                    yield replace(case, moments=self._by_harm(later), missing=each.right.tool)
                elif len(wrong) == len(self.moments[str(case.episode)]) and not dropped:
                    yield self._unfinished(case, each.right.tool)
            elif each.wrong.tool in looks and each.wrong in dropped and acted:
                continue  # a look-up that only served the action which was dropped
            elif each.right and each.wrong.tool not in looks and each.right.tool in looks:
                # Looking in place of acting is no replacement: the action had to wait for the answer.
                yield replace(case, moments={later[0]: 1.0}, missing=each.right.tool)
            else:
                yield replace(case, moments={later[0]: 1.0}, instead=each.right)

    def _imagined(self, call: Attempt, at: Moment) -> Moment:
        """A replacement as it would be judged in the place of the wrong call, with nothing put before it."""
        args = self.machine.typed(call.tool, call.args) if self.machine else call.args
        self.evidence.moments.append(moment := Moment(call, replace(at.facts, args=args), at.task))
        return moment

    def _by_harm(self, moments: Sequence[Moment]) -> dict[Moment, float]:
        first = next((moment for moment in moments if moment.tool not in self.looks), moments[0])
        return {moment: 1.0 if moment is first else WEIGHTS.nearby_call for moment in moments}

    def _declined(self, case: Case, moment: Moment, weight: float) -> Iterator[Case]:
        """The call that good runs held back, set where they ended: what they had found out is the reason."""
        if (moment.task, moment.tool) in self.declined:
            return
        self.declined.add((moment.task, moment.tool))
        ends = [
            tuple(Step(each.tool, each.facts.args, each.call.result) for each in run if each.call.succeeded)
            for run in self.blame.good_runs[moment.task]
        ]
        ends = [tuple(step for step in steps if step.tool not in self.blame.closing) for steps in ends]
        ends.sort(key=lambda steps: -len({step.tool for step in steps}))
        weight *= WEIGHTS.look_up if moment.tool in self.looks else 1
        for steps in filter(None, ends[:FULLEST_RUNS]):
            held = Moment(moment.call, replace(moment.facts, history=Log(steps)), moment.task)
            self.evidence.moments.append(held)
            yield Case("declined", case.task, weight, {held: 1.0}, None, case.correction, case.since, shown={})

    def _erred(self, moments: Sequence[Moment]) -> Iterator[Case]:
        for place, moment in enumerate(moments):
            if moment.call.error:
                later = (each.call for each in moments[place + 1 :] if each.tool == moment.tool)
                retries = [call for call in later if call.succeeded and not same(call.args, moment.call.args)]
                retry = min(retries, key=lambda call: _distance(moment.call, call), default=None)
                yield Case("tool_error", moment.task, WEIGHTS.erred, {moment: 1.0}, moment.episode, instead=retry)

    def _examples(self, patch: Patch) -> Iterator[Case]:
        for number, example in enumerate(patch.examples):
            tool = example.tool or next(iter(patch.rule.tools), None)
            if tool is None:
                continue
            call = Attempt(0, tool, dict(example.args))
            moment = Moment(call, facts_of(example.to_data(), self.machine), f"{patch.id}#{number}", day=date.max)
            self.evidence.moments.append(moment)
            if example.expect == "allow":
                self.evidence.excused.append(moment)
                continue
            instead = None
            if example.expect == "rewrite":
                fixed = example.expect_args or patch.do.set_args or {}
                kept = {} if patch.do.replace else example.args
                instead = Attempt(0, patch.rule.target or tool, {**kept, **fixed})
            yield Case("example", moment.task, WEIGHTS.pointed, {moment: 1.0}, trusted=True, instead=instead)


def _distance(failed: Attempt, retry: Attempt) -> int:
    """How many pieces of text the two calls' arguments do not share."""
    return len(set(re.findall(r"\w+", str(failed.args))) ^ set(re.findall(r"\w+", str(retry.args))))
