"""The solver against the reference evaluator, on random conditions with missing facts and history."""

import random
from typing import Any

import pytest

from anneal.conditions.evaluator import holds
from anneal.conditions.parser import parse
from anneal.conditions.values import UNKNOWN
from anneal.govern.solver.claims import Claim, Is, all_of, true_of, untrue
from anneal.govern.solver.search import Solver

VALUES = [0, 1, 2, 2.5, -1, "a", "b", "", "2024-01-05", True, False, None, [], [1, "a"], {"f": 1}, {"f": "a"}]
PLAIN_TERMS = [
    *("args.x", "args.y", "context.x", "context.x.f", "user_text", "1", "2", "'a'", "None", "True"),
    *("args.x + 1", "args.x - context.x", "2 * args.y", "abs(args.x)", "args.y // 2", "args.x % 2"),
    *("count('t')", "count('t', k=args.x)", "result('t', k=args.x)", "result('t', k=args.y)", "result('t').f"),
]
HARD_TERMS = ["len(args.x)", "args.x * args.y", "args.x + args.y", "args.y[0]", "context.x[args.x]", "[args.x, 'a']"]
HARD_TERMS += ["sum(args.x)", "days_between(args.x, '2024-01-01')", "{'f': args.y}", "args.x[-1]"]


def condition(rng: random.Random, depth: int, hard: bool) -> str:
    if depth:
        joined = f" {rng.choice(['and', 'or'])} ".join(condition(rng, depth - 1, hard) for _ in range(2))
        return f"({'not ' * (rng.random() < 0.3)}({joined}))"
    left, right = rng.choices(PLAIN_TERMS + HARD_TERMS * hard, k=2)
    tests = [f"{left} {op} {right}" for op in ("==", "!=", "<", ">=")]
    tests += [f"has({left})", f"{left} in [1, 'a', {right}]", f"called('t', k={left})", "called('t')", "args.y"]
    if hard:
        tests += [f"{left} in args.y", "matches(args.x, 'a')", f"any(v == {left} for v in args.y if v != 1)"]
    return rng.choice(tests)


def situation(rng: random.Random) -> dict[str, Any]:
    def some(*names: str) -> dict[str, Any]:
        return {name: rng.choice(VALUES) for name in names if rng.random() < 0.8}

    history = [{"tool": "t", "args": some("k"), "result": rng.choice(VALUES)} for _ in range(rng.randrange(4))]
    text = {"user_text": rng.choice("ab")} if rng.random() < 0.7 else {}
    return {"args": some("x", "y"), "context": some("x"), "history": history, **text}


def outcome(text: str, value: object) -> Claim:
    tree = parse(text)
    return all_of(untrue(Is(tree)), untrue(Is(tree, False))) if value is UNKNOWN else Is(tree, value is True)


@pytest.mark.parametrize("hard", [False, True])
def test_what_really_happens_is_never_refuted_and_is_mostly_found_again(hard: bool) -> None:
    rng, solver, found, trials = random.Random(7), Solver(None), 0, 120
    for _ in range(trials):
        facts = solver.facts(situation(rng))
        texts = [condition(rng, rng.randrange(2), hard) for _ in range(3)]
        claim = all_of(*(outcome(text, holds(parse(text), facts)) for text in texts))
        possible, witness = solver.find(claim, "call")
        assert possible is not False, (texts, facts)
        if witness is not None:
            found += 1
            assert true_of(claim, solver.facts(witness))
    assert found >= (0.85 if hard else 0.97) * trials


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
