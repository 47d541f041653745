"""The stack machine that follows a run through its procedure.

It reads the run's log, and only when asked. So it costs a call nothing, and a restored run resumes where it was.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.evaluator import holds
from anneal.conditions.facts import Facts, Log, Step, updated
from anneal.conditions.values import MISSING, UNKNOWN, read_args, read_result, same
from anneal.features.procedures.program import (
    Check,
    Goal,
    Group,
    Need,
    Program,
    Recipe,
    arg_name,
    args_read,
    checks,
    made,
    outlasts,
)
from anneal.model.decision import Reader
from anneal.model.effects import STOPS
from anneal.runtime.observers import Deviation

Status = Literal["failed", "open", "left", "met"]
"""`open` lacks evidence. `left` has it, but depends on an argument of the goal that only the model knows so far."""
_WORST_FIRST: tuple[Status, ...] = ("failed", "open", "left", "met")
_BEST_FIRST: tuple[Status, ...] = ("met", "open", "left", "failed")


class Frame(NamedTuple):
    routine: Need
    cursor: int
    """The member of a group that is being checked, or the look-up of a check that is due."""


class CheckResult(NamedTuple):
    """What a subroutine returns: whether its rule holds, and on what evidence."""

    status: Status
    stack: tuple[Frame, ...]
    """From the routine down to the check that is open, or that failed."""
    evidence: tuple[c.Past, ...] = ()


class StackMachine:
    def __init__(self, program: Program, facts: Facts, typed: Reader = lambda _, args: args) -> None:
        """`facts` are those at the start of the run."""
        self.program, self.facts, self._typed = program, replace(facts, history=Log()), typed
        self.goal: Goal | None = None
        self.done = False
        self.deviations: list[Deviation] = []
        self._read = 0
        self._steps: list[Step] = []
        self._fresh: list[Step] = []
        self._given: dict[str, Any] = {}
        every = [check for goal in program.goals.values() for check in checks(goal.needs)]
        self._lookups = _tools(every)
        self._lasting = _tools([check for check in every if check.lasts])
        self._ask_for(facts.context.get("goal") if isinstance(facts.context, Mapping) else None)

    def follow(self, entries: Sequence[Sequence[Any]]) -> None:
        """Process the entries of a run log that have not been read yet."""
        for entry in entries[self._read :]:
            self._read += 1
            match entry:
                case "user", text:
                    self.facts.user_text = text
                    if self.done:
                        self.goal, self.done = None, False
                    asked = (
                        g.tool for g in self.program.goals.values() if g.when and holds(g.when, self.facts) is True
                    )
                    self._ask_for(next(asked, None))
                case "agent", text:
                    self.facts.agent_text = text
                case "context", changes, unset:
                    self.facts.context = updated(self.facts.context, changes | dict.fromkeys(unset, MISSING))
                    self._ask_for(changes.get("goal"))
                case "decision", "tool", tool, args, decision:
                    kind = decision["kind"] if isinstance(decision, dict) else decision.kind
                    if kind in STOPS and not self.done and self._counts_as_goal(tool):
                        self._set_goal(tool)
                        self._given = self._typed(tool, args) if isinstance(args, dict) else {}
                case "result", tool, args, result, error, _:
                    self._add_step(Step(tool, self._typed(tool, read_args(args)), read_result(result)), error)

    def finish(self) -> None:
        if self.goal and not self.done and self.run(self.goal.needs).status == "met":
            self.deviations.append(Deviation("unfinished", self.goal.tool))

    @property
    def variables(self) -> dict[str, Any]:
        """The goal's arguments, as far as the look-ups and any stopped attempt at it have shown them."""
        bound: dict[str, Any] = {}
        lookups = self.goal.lookups if self.goal else []
        for step in self._fresh:
            options = [_bindings(lookup, step) for lookup in lookups if lookup.tool == step.tool]
            agreeing = [o for o in options if all(same(bound.get(name, value), value) for name, value in o.items())]
            bound |= next(iter(agreeing or options), {})
        return bound | self._given

    def known(self) -> Facts:
        return replace(self.facts, args=self.variables)

    def run(self, need: Need, args: Any = None) -> CheckResult:
        """Call a routine: with the real arguments of the goal, or else with the variables."""
        return self._call(need, self.known() if args is None else replace(self.facts, args=args), args is None)

    def _call(self, need: Need, facts: Facts, partial: bool) -> CheckResult:
        if isinstance(need, Check):
            return self._check(need, facts, partial)
        returned = [self._call(member, facts, partial) for member in need.members]
        if not returned:
            return CheckResult("met", ())
        order = _BEST_FIRST if need.kind == "any" else _WORST_FIRST
        cursor = min(range(len(returned)), key=lambda at: order.index(returned[at].status))
        status, stack, _ = returned[cursor]
        evidence = dict.fromkeys(call for verdict in returned if verdict.status == status for call in verdict.evidence)
        return CheckResult(status, (Frame(need, cursor), *stack), tuple(evidence))

    def _check(self, check: Check, facts: Facts, partial: bool) -> CheckResult:
        fresh = replace(facts, history=Log(self._fresh))

        def counts(lookup: c.Past, recipe: Recipe) -> bool:
            """Endings are read from the whole run: forgetting a logout must not bring the login back."""
            answers = [holds(outlasts(lookup, call), facts) for call in recipe.ended_by(lookup)]
            stands = all(answer is True or (partial and answer is UNKNOWN) for answer in answers)
            return stands and holds(made(lookup), fresh) is True

        gathered = [[counts(lookup, recipe) for lookup in recipe.lookups] for recipe in check.recipes]
        for recipe, calls in zip(check.recipes, gathered, strict=True):
            if all(calls):
                answer = holds(recipe.holds, facts)
                status: Status = "met" if answer is (not check.denied) else "failed"
                if answer is UNKNOWN and partial and not facts.args.keys() >= set(args_read(recipe.holds)):
                    status = "left"
                return CheckResult(status, (Frame(check, 0),), recipe.lookups)
        return CheckResult("open", (Frame(check, gathered[0].index(False)),))

    def _ask_for(self, tool: Any) -> None:
        if isinstance(tool, str) and tool in self.program.goals:
            if self.goal and self.goal.tool != tool:
                self._drop_stale_evidence()
            self._set_goal(tool)

    def _set_goal(self, tool: str) -> None:
        self.goal, self.done, self._given = self.program.goals[tool], False, {}

    def _drop_stale_evidence(self) -> None:
        self._fresh = [step for step in self._fresh if step.tool in self._lasting]

    def _counts_as_goal(self, tool: str) -> bool:
        """A goal that is also a look-up counts as a goal only where it was asked for."""
        is_asked = self.goal is not None and self.goal.tool == tool
        return is_asked or (tool in self.program.goals and tool not in self._lookups)

    def _add_step(self, step: Step, erred: bool) -> None:
        self.deviations += self._deviations_in(step)
        if erred:
            return
        self._steps.append(step)
        self._fresh.append(step)
        self.facts.history = Log(self._steps)
        if self._counts_as_goal(step.tool):
            self._set_goal(step.tool)
            self.done = True
            if step.tool not in self._lookups:
                self._drop_stale_evidence()  # the action may have changed what was looked up
        elif self.goal is None:
            users = [g.tool for g in self.program.goals.values() if any(call.tool == step.tool for call in g.lookups)]
            if len(users) == 1 and step.tool not in self.program.goals:
                self._set_goal(users[0])

    def _deviations_in(self, step: Step) -> Iterator[Deviation]:
        goal, tool = self.goal, step.tool
        if goal and self.done:
            yield Deviation("after_done", goal.tool, tool)
        elif goal and tool != goal.tool and self._counts_as_goal(tool):
            yield Deviation("off_goal", goal.tool, tool)
        elif goal and (skipped := self._skipped_for(goal, tool)):
            yield Deviation("out_of_order", goal.tool, tool, skipped)
        if tool in self.program.goals:
            status, stack, _ = self.run(self.program.goals[tool].needs, step.args)
            if status != "met":
                rule = stack[-1].routine.name
                yield Deviation("no_evidence" if status == "open" else "against_evidence", tool, tool, rule)

    def _skipped_for(self, goal: Goal, tool: str) -> str | None:
        """The open check that a chain puts before this look-up."""
        for chain in _chains(goal.needs):
            status, stack, _ = self.run(chain)
            if status == "open":
                due = stack[0].cursor + 1
                sooner, later = (
                    [k for m in part for k in checks(m)] for part in (chain.members[:due], chain.members[due:])
                )
                if tool in _tools(later) - _tools(sooner):
                    return stack[-1].routine.name
        return None


def _chains(need: Need) -> Iterator[Group]:
    if isinstance(need, Group):
        if need.kind == "chain":
            yield need
        for member in need.members:
            yield from _chains(member)


def _tools(some: Sequence[Check]) -> set[str]:
    return {lookup.tool for check in some for recipe in check.recipes for lookup in recipe.lookups}


def _bindings(lookup: c.Past, step: Step) -> dict[str, Any]:
    sent = step.args if isinstance(step.args, dict) else {}
    return {name: sent[key] for key, value in lookup.where if key in sent and (name := arg_name(value))}
