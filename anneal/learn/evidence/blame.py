"""Which calls of a failed run may have done the harm, judged by what the good runs of its task did."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from anneal.learn.evidence.moments import Moment
from anneal.learn.weights import WEIGHTS

ENOUGH_TASKS = 5  # fewer say nothing about what all episodes do
ROUTINE = 0.5  # a tool in this share of the good runs is part of the routine, like logging in
SELDOM = 0.1  # a look-up that precedes an action no more often than this is made for its own sake
CLOSING = 0.8  # a tool without arguments that comes last this often only ends the conversation

Run = Sequence[Moment]


class Blame:
    def __init__(self, runs: Mapping[str, Run], good: Collection[str], read_only: Collection[str]) -> None:
        self.read_only = read_only
        self.good_runs: dict[str, list[Run]] = defaultdict(list)
        self._used: dict[str, Counter[str]] = defaultdict(Counter)
        for name in sorted(good):
            if run := runs[name]:
                self.good_runs[run[0].task].append(run)
                self._used[run[0].task].update({moment.tool for moment in run})
        self.closing = _closing([run for run in runs.values() if run])
        overall: Counter[str] = Counter()
        for used in self._used.values():
            overall.update(used)
        enough = len(self._used) >= ENOUGH_TASKS
        self._routine = {tool for tool, count in overall.items() if enough and count >= ROUTINE * len(good)}
        self._aims = {task: self._aim(task) for task in self._used}

    def shown(self, task: str) -> dict[str, float]:
        """For each tool, the share of a task's good runs that called it."""
        return {tool: count / len(self.good_runs[task]) for tool, count in self._used.get(task, Counter()).items()}

    def purposes(self) -> frozenset[str]:
        """The look-ups that customers come for: a task leads up to them, and they seldom lead to an action."""
        calls: Counter[str] = Counter()
        preparing: Counter[str] = Counter()
        for run in (run for runs in self.good_runs.values() for run in runs):
            last = max((place for place, moment in enumerate(run) if self._is_action(moment.tool)), default=0)
            calls.update(moment.tool for moment in run)
            preparing.update(moment.tool for moment in run[:last])
        return frozenset(aim for aim in self._aims.values() if aim and preparing[aim] <= SELDOM * calls[aim])

    def held_back(self, run: Run) -> Moment | None:
        """The first action that every good run of the task did without, or else such a look-up that ends the run."""
        calls = [moment for moment in run if moment.tool not in self.closing]
        if not calls or calls[0].task not in self._used:
            return None
        used = self._used[calls[0].task]
        never = [moment for moment in calls if not used[moment.tool] and moment.tool not in self._routine]
        actions = [moment for moment in never if moment.tool not in self.read_only]
        return next((moment for moment in actions if not moment.call.error), actions[0] if actions else None) or (
            calls[-1] if calls[-1] in never else None
        )

    def suspects(self, run: Run) -> dict[Moment, float]:
        """Each call, with the credit for stopping it."""
        calls = [moment for moment in run if moment.tool not in self.closing]
        if not calls:
            return {}
        culprit, scale = self.held_back(run), 1.0
        aim = self._aims.get(calls[0].task)
        if aim and self._is_action(aim):
            aimed = next((moment for moment in calls if moment.tool == aim), None)
            if culprit is None or culprit.tool in self.read_only:
                culprit, scale = aimed, 1.0 if aimed else WEIGHTS.look_up
            elif aimed and aimed.call.index < culprit.call.index and aimed.call.result is not False:
                return {moment: self._credit(moment, aimed) for moment in calls} | {culprit: WEIGHTS.afterthought}
        if culprit is None:
            actions = [each for each in calls if self._is_action(each.tool)]
            culprit = actions[-1] if actions else calls[-1]
        return {moment: scale * self._credit(moment, culprit) for moment in calls}

    def _is_action(self, tool: str) -> bool:
        return tool not in self.read_only and tool not in self._routine and tool not in self.closing

    def _credit(self, moment: Moment, culprit: Moment) -> float:
        if moment.call.index > culprit.call.index:
            return WEIGHTS.too_late
        if moment.tool == culprit.tool:
            return 1.0
        return WEIGHTS.nearby_call if self._is_action(moment.tool) else WEIGHTS.look_up

    def _aim(self, task: str) -> str | None:
        """The tool that the good runs of a task lead up to: the last of those that most of them call."""
        runs, used = self.good_runs[task], self._used[task]
        usual = {tool for tool, count in used.items() if 2 * count > len(runs)} - self.closing
        ends = Counter(next((each.tool for each in reversed(run) if each.tool in usual), None) for run in runs)
        return ends.most_common(1)[0][0]


def _closing(runs: Sequence[Run]) -> frozenset[str]:
    users = Counter(tool for run in runs for tool in {moment.tool for moment in run})
    ends: dict[str, list[str]] = defaultdict(list)
    for run in runs:
        if not run[-1].args:
            ends[run[-1].tool].append(run[-1].task)
    tasks = len({run[0].task for run in runs})
    return frozenset(
        tool
        for tool, ended in ends.items()
        if len(ended) >= CLOSING * users[tool] and len(set(ended)) >= max(ENOUGH_TASKS, ROUTINE * tasks)
    )
