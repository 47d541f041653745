"""The solver against the reference evaluator, on random conditions with missing facts and history."""

import random

import pytest

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate, holds
from anneal.conditions.functions import NAMES
from anneal.conditions.parser import parse
from anneal.conditions.printer import spell
from anneal.conditions.values import UNKNOWN
from anneal.govern.solver.claims import Is, all_of, true_of, untrue
from anneal.govern.solver.search import Solver
from anneal.govern.solver.substitution import literal
from tests import generators


def outcome(tree, value):
    return all_of(untrue(Is(tree)), untrue(Is(tree, False))) if value is UNKNOWN else Is(tree, value is True)


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_what_really_happens_is_never_refuted_and_is_mostly_found_again(depth):
    rng, solver, found, trials = random.Random(7), Solver(None), 0, 100
    for _ in range(trials):
        facts = solver.facts(generators.situation(rng))
        trees = [generators.condition(rng, depth) for _ in range(2)]
        claim = all_of(*(outcome(tree, holds(tree, facts)) for tree in trees))
        possible, witness = solver.find(claim, "call")
        assert possible is not False, (list(map(spell, trees)), facts)
        if witness is not None:
            found += 1
            assert true_of(claim, solver.facts(witness))
    assert found >= 0.95 * trials


@pytest.mark.parametrize("name", NAMES)
def test_the_theory_of_each_function_allows_what_it_computes(name):
    rng, solver = random.Random(name), Solver(None)
    for _ in range(40):
        facts, call = solver.facts(generators.situation(rng)), generators.applied(rng, name, 1, ())
        value = evaluate(call, facts)
        pinned = [c.Compare("==", part, literal(evaluate(part, facts))) for part in call.operands]
        tests = [*pinned, c.Compare("==", call, literal(value)), c.Apply("has", (call,))]
        claim = all_of(*(outcome(test, holds(test, facts)) for test in tests))
        assert not solver.refutes(claim, "call"), (spell(call), facts)


@pytest.mark.parametrize(
    "text",
    [
        "args.x > 5 and args.x < 3",
        "args.x == 'a' and args.x in ['b', 'c']",
        "args.x == True and args.x == 1",
        "args.day < '2024-01' and args.day > '2024-06'",
        "has(args.x.y) and not has(args.x)",
        "args.a == args.b and called('t', k=args.a) and not called('t', k=args.b)",
        "args.a == args.b and result('t', k=args.a).f != result('t', k=args.b).f",
        "result('t', k=1) == 2 and not called('t')",
        "called('t', k=1) and count('t') == 0",
        "count('t', k=1) > count('t')",
        "args.k == 'a' and context.m[args.k] != context.m.a",
        "days_between(args.a, now) > 30 and days_between(args.a, now) < 7",
        "len(args.x) < 0",
        "args.a == args.b and record(id=args.a).f != record(id=args.b).f",
        "record(id=args.a).id != args.a",
        "has(position('t')) and not called('t')",
        "position('t') == position('u')",
        "len(results('t')) > count('t')",
        "results('t')[-1] != result('t')",
        "{'a': 1, 'b': 2}[args.k] > 2",
        "(1 if args.x else 2) == 3",
        "max(0, args.n - 3) < 0",
        "len(zip(args.a, args.b)) > len(args.a)",
        "startswith(args.x, 'gift_') and startswith(args.x, 'card_')",
        "endswith(args.x, '@a.example') and not endswith(args.x, '.example')",
        "args.x == 'Ab' and lower(args.x) != 'ab'",
        "args.x in ['ab', 'cd'] and matches(args.x, '^z')",
    ],
)
def test_contradictions_are_proved(text: str) -> None:
    assert Solver(None).find(Is(parse(text)), "call").possible is False


@pytest.mark.parametrize(
    "text",
    [
        "days_between(result('order', id=args.id).placed, now) > 30",
        "any(i.price > 3 for i in args.items) and not all(i.price > 3 for i in args.items)",
        r"matches(user_text, '(?i)\\b(refund|cancel)') and 'today' in user_text",
        "count('t', k=1) == 2 and count('t') == 3 and result('t').stock[args.k] == 2",
        "args.x in result('t').allowed and len(args.x) == 3",
        "record(id=record(id=args.id).owner).status == 'left' and record(id=args.id).status == 'open'",
        "position('login') < position('logout') and position('logout') < position('pay') and count('login') == 2",
        "len(results('t')) == 2 and results('t')[0].n == 1 and result('t').n == 2",
        "any(a == b for a, b in zip(args.old, args.new)) and args.old[0] != args.new[0]",
        "max(i.price for i in args.items) == 7 and min(i.price for i in args.items) == 3",
        "startswith(args.x, 'gift_') and endswith(args.x, '_old') and lower(args.y) == 'a'",
        "args.day < now and days_between(now, args.due) > 3 and days_between(args.day, args.due) < 9",
        "args.day > '2024' and args.day < '2025'",
    ],
)
def test_witnesses_are_built_for_dates_lists_patterns_and_history(text: str) -> None:
    solver = Solver(None)
    witness = solver.find(Is(parse(text)), "call").witness
    assert witness is not None
    assert holds(parse(text), solver.facts(witness)) is True


def test_running_out_of_budget_is_no_answer_and_leaves_the_solver_usable(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("anneal.govern.solver.smt.BUDGET", 20_000)
    pigeons = [f"args.p{i} in {list(range(9))}" for i in range(10)]
    apart = [f"args.p{i} != args.p{j}" for i in range(10) for j in range(i)]
    solver = Solver(None)
    assert solver.refutes(Is(parse(" and ".join(pigeons + apart))), "call") is None
    assert solver.refutes(Is(parse("args.x > 1 and args.x < 1")), "call") is True
