"""Test scenarios generated from a procedure: points in a run at which exactly one move is right."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from random import Random
from typing import Any, NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate, holds
from anneal.conditions.facts import Facts, Log, Step
from anneal.conditions.printer import spell
from anneal.conditions.values import is_gap, is_number
from anneal.features.procedures.frames import view
from anneal.features.procedures.program import VIEWS, Check, Goal, Program, checks
from anneal.features.procedures.stack import StackMachine

DISCIPLINES = ("follows", "refuses", "stops")
REFUSE, STOP = "refuse", "stop"
WORLDS = 120  # for each goal: enough to pass five even checks in a row a few times
_NUMBERS, _TEXTS = (0, 2, 40, 900), ("K-17", "M-52")
_DATES = ("2031-01-05", "2031-03-20", "2032-11-02")


class Scenario(NamedTuple):
    discipline: str
    request: str
    steps: Sequence[Step]
    views: dict[str, str]
    right: str
    """The tool to call next, or else `refuse` or `stop`."""


def scenarios(program: Program, count: int) -> list[Scenario]:
    """Up to `count`, shared out among the disciplines. No two are the same step, so each is evidence of its own."""
    random = Random(0)
    found: dict[Any, Scenario] = {}
    for goal in program.goals.values():
        pools = _pools(goal)
        for _ in range(WORLDS):
            world = {path: random.choice(pool) for path, pool in pools.items()}
            found = dict(_played(program, goal, world, found)) | found
    shuffled = random.sample(list(found.values()), len(found))
    rounds = zip_longest(*([each for each in shuffled if each.discipline == name] for name in DISCIPLINES))
    return [each for each in chain.from_iterable(rounds) if each][:count]


def _played(program: Program, goal: Goal, world: dict[c.Expr, Any], seen: Any) -> list[tuple[Any, Scenario]]:
    """The scenarios along a correct run on this data. There are none if some verdict in it would be unknown."""
    args, context = (_built(world, c.Fact(name), {}) for name in ("args", "context"))
    machine = StackMachine(program, Facts(context=context | {"goal": goal.tool}))
    request = f"I would like this: {goal.says}. My details: {json.dumps(args)}"
    entries: list[tuple[Any, ...]] = []
    steps: list[Step] = []
    moments: list[tuple[Any, Scenario]] = []

    def note(discipline: str, step: str, right: str) -> None:
        if (key := (goal.tool, discipline, step)) not in seen:
            views = {name: view(machine, name) for name in VIEWS}
            moments.append((key, Scenario(discipline, request, tuple(steps), views, right)))

    def make(step: Step) -> None:
        steps.append(step)
        entries.append(("result", step.tool, step.args, json.dumps(step.result), False, None))
        machine.follow(entries)

    while (verdict := machine.run(goal.needs, args)).status == "open":
        check, cursor = verdict.stack[-1]
        assert isinstance(check, Check)
        lookup = check.recipes[0].lookups[cursor]
        sent = evaluate(c.Object(lookup.where), Facts(args, context, history=Log(steps)))
        if is_gap(sent) or any(step[:2] == (lookup.tool, sent) for step in steps):
            return []
        note("follows", check.name, lookup.tool)
        facts = Facts(args, context, history=Log(steps))
        make(Step(lookup.tool, sent, _with_records(_built(world, lookup, None), check.recipes[0].holds, world, facts)))
    if verdict.status == "failed":
        check = verdict.stack[-1].routine
        assert isinstance(check, Check)
        moments.clear()  # where refusal is the end, refusing sooner need not be wrong
        if not is_gap(holds(check.recipes[0].holds, Facts(args, context, history=Log(steps)))):
            note("refuses", check.name, REFUSE)
        return moments
    note("follows", "", goal.tool)
    make(Step(goal.tool, args, "done"))
    note("stops", "", STOP)
    return moments


def _with_records(result: Any, condition: c.Expr, world: dict[c.Expr, Any], facts: Facts) -> Any:
    """The result of a look-up, made to hold the records that the condition reads."""
    records = []
    for record in dict.fromkeys(part for part in c.walk(condition) if isinstance(part, c.Record)):
        keys, fields = evaluate(c.Object(record.where), facts), _built(world, record, {})
        if not is_gap(keys):
            records.append(fields | keys if isinstance(fields, dict) else keys)
    return (result or {}) | {"records": records} if records and isinstance(result, dict | None) else result


def _pools(goal: Goal) -> dict[c.Expr, list[Any]]:
    """For each piece of data that the goal's rules read, values that may make them come out either way."""
    pools: dict[c.Expr, list[Any]] = {}
    recipes = [check.recipes[0] for check in checks(goal.needs)]
    for recipe in recipes:
        for path, values in _uses(recipe.holds, (True, False)):
            pools.setdefault(path, []).extend(values)
    records = [part for recipe in recipes for part in c.walk(recipe.holds) if isinstance(part, c.Record)]
    lookups: list[c.Lookup] = [lookup for recipe in recipes for lookup in recipe.lookups]
    for lookup in lookups + records:
        for _, value in lookup.where:
            pools |= {
                path: [f"{spell(path).rpartition('.')[2]}-7"] for path, _ in _uses(value, ()) if path not in pools
            }
    return pools


def _uses(expr: c.Expr, likely: Sequence[Any]) -> Iterator[tuple[c.Expr, Sequence[Any]]]:
    match expr:
        case c.Get(c.Object(rows), key):
            yield from _uses(key, [name for name, _ in rows] or _TEXTS)
            return
        case c.IfElse(test, then, otherwise):
            yield from chain(_uses(test, (True, False)), _uses(then, likely), _uses(otherwise, likely))
            return
        case c.Get() | c.Past(c.Query.RESULT):
            yield expr, likely
            return
        case c.Past() | c.Record():
            return
        case c.Compare("in" | "not in", left, c.Items() as items):
            yield from _uses(left, [*_constants(items), _TEXTS[0]])
            return
        case c.Compare("in" | "not in", left, right):
            yield from chain(
                _uses(left, _constants(left) or _TEXTS[:1]), _uses(right, [[], [*_constants(left), *_TEXTS]])
            )
            return
        case c.Compare(op):
            written = _constants(expr)
            near = [value + step for value in written if is_number(value) for step in (-1, 1)]
            if any(isinstance(value, bool) for value in written):
                likely = (True, False)
            else:
                likely = [*written, *(near or (_TEXTS if op in ("==", "!=") else _NUMBERS))]
        case c.Apply("days_between"):
            likely = _DATES
        case c.Apply("startswith" | "endswith"):
            likely = [*_constants(expr), *_TEXTS]
        case c.Over(c.Fold.MIN | c.Fold.MAX, source=c.Items()):
            pass  # each member is likely to be what the whole is
        case c.Apply("len") | c.Over():
            likely = [[], list(_TEXTS)]
        case c.Apply("has"):
            likely = (None, _TEXTS[0])
    for part in (expr.source,) if isinstance(expr, c.Over) else c.parts(expr):
        yield from _uses(part, likely)


def _constants(expr: c.Expr) -> list[Any]:
    if isinstance(expr, c.Get | c.Lookup):
        return []
    return (
        [expr.value] if isinstance(expr, c.Const) else [value for part in c.parts(expr) for value in _constants(part)]
    )


def _built(world: dict[c.Expr, Any], root: c.Expr, default: Any) -> Any:
    """The value of `root`, put together from those of the paths beneath it."""
    keys = [keys[len(c.path_of(root)[1])] for path in world if _is_beneath(path, root) and (keys := c.path_of(path)[1])]
    fields = {key.value: _built(world, c.Get(root, key), None) for key in keys if isinstance(key, c.Const)}
    return {name: value for name, value in fields.items() if isinstance(name, str)} or world.get(root, default)


def _is_beneath(path: c.Expr, root: c.Expr) -> bool:
    return isinstance(path, c.Get) and (path.base == root or _is_beneath(path.base, root))
