"""A procedure as the model reads it: the whole program, and the frame that is active."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate
from anneal.conditions.facts import Facts
from anneal.conditions.printer import spell
from anneal.conditions.values import is_gap
from anneal.errors import InputError, did_you_mean
from anneal.features.procedures.program import VIEWS, Check, Goal, Group, Need, Program, Recipe
from anneal.features.procedures.stack import CheckResult, StackMachine
from anneal.model.english import sentence
from anneal.model.rule import Rule

HOW_TO_READ = """\
Run the goal that the user asks for, one line at a time. A rule returns whether it holds, and the tool results that \
show it: never assume one. If a required rule fails, refuse and say which. Once the goal's call is made, stop."""
MAX_VALUE = 40  # characters; a longer value is left as its name, since the model has it in the conversation


def view(machine: StackMachine, name: str, patches: Sequence[Rule] = ()) -> str:
    """`patches` are those in force beside the procedure's own. While no goal is known, every view is the flat one."""
    if name not in VIEWS:
        raise InputError(f"there is no view {name!r}", hint=did_you_mean(name, VIEWS))
    active = [] if name == "flat" or machine.goal is None else [frame(machine, machine.goal, patches)]
    whole = [] if name == "paged" and active else [listing(machine.program, machine.facts.context, patches)]
    return "\n\n".join(active + whole)


def wording(need: Need) -> str:
    """A clause that is true where `need` is met."""
    if need.name or isinstance(need, Check):
        return f"it is not so that {need.says}" if need.denied else need.says
    clauses = [wording(member) if member.name else f"({wording(member)})" for member in need.members]
    return (", or " if need.kind == "any" else ", and ").join(clauses)


def listing(program: Program, context: Any = None, patches: Sequence[Rule] = ()) -> str:
    facts = Facts(context=context or {})
    lines = [f"Procedure {program.name}. {HOW_TO_READ}"]
    if program.enforce_order:
        lines.append('Keep the order of "and then": a look-up that comes too soon must be made again.')
    for goal in program.goals.values():
        lines += ["", f"goal {goal.tool}:  # {goal.says}"]
        lines += [f"  require {_formula(need)}, else refuse" for need in goal.requirements]
        lines += [f"  {line}" for line in _touching(patches, goal.tool)]
        lines += [f"  call {goal.tool}, then stop"]
    for name, rule in program.rules.items():
        lines += ["", f"rule {name}:  # {rule.says}", *(f"  {line}" for line in _body(rule, facts, patches))]
    return "\n".join(lines)


def _body(rule: Need, facts: Facts, patches: Sequence[Rule]) -> Iterator[str]:
    if isinstance(rule, Group):
        yield f"return {_members(rule)}"
        return
    first, *others = rule.recipes
    for lookup, name in _names(first).items():
        yield f"{name} = {_call(lookup, first, facts)}"
        yield from _touching(patches, lookup.tool)
    yield f"return {_test(first, facts)}"
    for recipe in others:
        if recipe.lookups:
            yield f"(a result of {' and '.join(lookup.tool for lookup in recipe.lookups)} may show it instead)"
    if rule.lasts:
        yield "(once it holds, it holds for later requests too)"
    if rule.until:
        yield f"(after {' or '.join(_call(call, first, facts) for call in rule.until)}, check it again)"


def _formula(need: Need) -> str:
    if isinstance(need, Group) and not need.name:
        return f"({_members(need)})"
    return f"not {need.name}" if need.denied else need.name


def _members(group: Group) -> str:
    return {"all": " and ", "any": " or ", "chain": " and then "}[group.kind].join(map(_formula, group.members))


def frame(machine: StackMachine, goal: Goal, patches: Sequence[Rule] = ()) -> str:
    if machine.done:
        return f"Goal {goal.tool} is done. Make no more calls: tell the user the outcome, and stop."
    verdict, facts = machine.run(goal.needs), machine.known()
    path = [step.routine.name for step in verdict.stack if step.routine.name and verdict.status in ("open", "failed")]
    lines = [f"Goal {' > '.join([goal.tool, *path])}"]
    if verdict.status == "failed":
        lines += _refusal(goal, verdict)
    elif verdict.status == "open":
        check, cursor = verdict.stack[-1]
        assert isinstance(check, Check)
        lookup = (recipe := check.recipes[0]).lookups[cursor]
        lines += [f"Now call {_call(lookup, recipe, facts)}, to find out whether {wording(check)}."]
        lines += [f"Do not call {goal.tool} yet.", *_touching(patches, lookup.tool)]
    else:
        lines += [*_go_ahead(machine, goal, facts), *_touching(patches, goal.tool)]
    return "\n".join(lines)


def _refusal(goal: Goal, verdict: CheckResult) -> Iterator[str]:
    routines = [step.routine for step in verdict.stack]
    failed = next((need for need in routines if isinstance(need, Group) and need.kind == "any"), routines[-1])
    yield f"Refuse, and do not call {goal.tool}: it is allowed only if {wording(failed)}."
    if sources := dict.fromkeys(lookup.tool for lookup in verdict.evidence):
        yield f"The evidence is from {', '.join(sources)}. Check again only if the user gives new details."


def _go_ahead(machine: StackMachine, goal: Goal, facts: Facts) -> Iterator[str]:
    if left := _left(machine, goal.needs, facts):
        yield f"If {left}, call {goal.tool} now. If not, refuse."
    else:
        yield f"Every rule holds. Now call {goal.tool}."


def _left(machine: StackMachine, need: Need, facts: Facts) -> str:
    """What the model must still check itself, because it depends on arguments that it has yet to send."""
    verdict = machine.run(need)
    if verdict.status != "left":
        return ""
    if isinstance(need, Group):
        parts = [part for member in need.members if (part := _left(machine, member, facts))]
        return parts[0] if len(parts) == 1 else f"({(' or ' if need.kind == 'any' else ' and ').join(parts)})"
    recipe = next(recipe for recipe in need.recipes if recipe.lookups == verdict.evidence)
    negation = "not: " if need.denied else ""
    return f"{wording(need)} ({negation}{_test(recipe, facts)})"


def _touching(patches: Sequence[Rule], tool: str) -> list[str]:
    return [f"Also: {sentence(rule)}" for rule in patches if tool in rule.tools]


def _names(recipe: Recipe) -> dict[c.Past, str]:
    several = len(recipe.lookups) > 1
    return {lookup: f"result{number if several else ''}" for number, lookup in enumerate(recipe.lookups, 1)}


def _call(lookup: c.Past, recipe: Recipe, facts: Facts) -> str:
    args = [f"{name}={_filled(value, _names(recipe), facts)}" for name, value in lookup.where]
    return f"{lookup.tool}({', '.join(args)})"


def _test(recipe: Recipe, facts: Facts) -> str:
    return _filled(recipe.holds, _names(recipe), facts)


def _filled(expr: c.Expr, names: Mapping[c.Past, str], facts: Facts) -> str:
    """The text of `expr`, with each short value that is known in place of its name."""
    words: dict[c.Expr, c.Expr] = {lookup: c.Var(name) for lookup, name in names.items()}
    for part in c.walk(expr):
        is_data = isinstance(c.path_of(part)[0], c.Fact | c.Lookup) and not any(type(p) is c.Var for p in c.walk(part))
        if is_data and not is_gap(value := evaluate(part, facts)) and isinstance(value, str | int | float):
            text = json.dumps(value, ensure_ascii=False)
            if len(text) <= MAX_VALUE:
                words[part] = c.Var(text)
    return spell(c.substituted(expr, words))
