import random

import pytest

from anneal.conditions.facts import Facts, Log, Step
from anneal.conditions.parser import parse
from anneal.conditions.printer import spell
from anneal.conditions.values import MISSING, UNKNOWN
from anneal.govern.solver.search import Solver, SolverAnswer
from anneal.govern.upkeep.merges import merges, subsumed
from anneal.govern.upkeep.proof import Prover
from anneal.govern.upkeep.simplifier import MAX_CASES, either
from anneal.model.decision import decide, scan
from anneal.model.graph import Graph
from anneal.model.patch import Patch

BLOCK, LOGIN, CONFIRM = {"block": "No."}, {"require": {"tool": "login"}}, {"require": {"tool": "confirm"}}


def patch(id, when, do=BLOCK, **fields):
    return Patch.of({"id": id, "scope": {"tool": "pay"}, "when": when, "do": do} | fields)


def merged(*bundle, graph=None):
    return {m.patch.when: sorted(part.id for part in m.parts) for m in merges(bundle, Prover(bundle, graph))}


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        (["args.x > 5", "args.x > 7"], "args.x > 5"),
        (["args.x < 5", "args.x <= 5"], "args.x <= 5"),
        (["args.x == 1", "args.x == True", "args.x in [1, 2]"], "args.x in [1, True, 2]"),
        (["args.y == 1 and args.x > 5", "args.x > 5 and args.y == 2"], "args.y in [1, 2] and args.x > 5"),
        (["args.x > 5", "args.x > 7 and args.y == 1"], "args.x > 5"),
        (["args.a and args.x > 5", "args.a and args.y < 1"], "args.a and (args.x > 5 or args.y < 1)"),
        (["args.x >= 5 and args.x < 9", "args.x > 1 and args.x < 5"], "args.x > 1 and args.x < 9"),
        (
            ["args.x > 1 and args.x < 5", "args.x > 5 and args.x < 9"],
            "args.x > 1 and args.x < 5 or args.x > 5 and args.x < 9",
        ),
        (["args.x > 5", "args.x <= 5"], "args.x > 5 or args.x <= 5"),  # which is unknown without an x
    ],
)
def test_conditions_are_simplified(conditions, expected):
    assert spell(either(map(parse, conditions), Prover([], None).never)) == expected


def test_a_long_family_is_split_into_readable_patches():
    found = merged(*(patch(f"p{n}", f"args.field_{n} > 1") for n in range(2 * MAX_CASES)))
    assert [len(parts) for parts in found.values()] == [MAX_CASES, MAX_CASES]


def test_a_guard_that_fires_on_unknowns_is_not_subsumed_by_one_that_does_not():
    assert not merged(patch("wide", "args.x > 5", if_unknown="skip"), patch("narrow", "args.x > 7"))
    assert merged(patch("wide", "args.x > 5"), patch("narrow", "args.x > 7", if_unknown="skip"))


def test_broken_json_and_calls_outside_the_schema_count():
    lax = patch("lax", "not has(args.x)", if_unknown="skip")
    assert merged(lax, patch("strict", "not has(args.x)", {"skip": "No."}, if_unknown="fire")) == {}
    schema = {"type": "object", "required": ["x"], "properties": {"x": {"enum": [1, 2]}}}
    graph = Graph.of(
        {"tools": {"pay": {"args": schema}}, "start": "s", "nodes": {"s": {"kind": "state", "final": True}}}
    )
    assert merged(patch("a", "args.x == 1"), patch("b", "args.x != 2"), graph=graph) == {"args.x != 2": ["a", "b"]}


def test_a_merge_does_not_overtake_a_rival():
    first, last = patch("first", "args.x == 1", LOGIN), patch("last", "args.y == 1", LOGIN)
    rival = patch("rival", "args.z == 1", CONFIRM)
    assert not merged(first, rival, last)
    assert merged(rival, first, last)
    assert merged(first, rival.changed(priority=1), last)


def test_what_the_solver_cannot_tell_is_not_equivalent(monkeypatch):
    assert not merged(patch("a", 'matches(args.x, "a")'), patch("b", 'matches(args.x, "ab")', {"skip": "No."}))
    monkeypatch.setattr(Solver, "refutes", lambda *_: None)
    monkeypatch.setattr(Solver, "find", lambda *_: SolverAnswer(None))
    assert not merged(patch("a", "args.x > 5"), patch("b", "args.x > 7"))


def test_a_block_takes_in_neither_a_hint_nor_an_essential_patch():
    narrow = [patch("hint", "args.x > 7", {"hint": "Mind."}), patch("vital", "args.x > 7", essential=True)]
    fix = patch("fix", "args.x > 7", {"set_args": {"x": 1}})
    assert merged(patch("cap", "args.x > 5"), fix) == {"args.x > 5": ["cap", "fix"]}
    assert not merged(patch("cap", "args.x > 5"), *narrow)


def test_of_two_that_subsume_each_other_one_stays():
    twins = [patch("a", "args.x > 5"), patch("b", "5 < args.x")]
    assert subsumed(twins, twins, Prover(twins, None)) == {"b": "a"}


EFFECTS = [
    *(BLOCK, {"block": "Never."}, {"escalate": "Ask."}, {"skip": "Skip."}, {"hint": "One."}, {"hint": "Two."}),
    *(LOGIN, CONFIRM, {"require": {"tool": "login", "expect": 'result("login") == True'}}),
    *({"set_args": {"x": 1}}, {"set_args": {"x": 3}}, {"set_args": {"y": {"expr": "context.k"}}}),
    {"replace": {"tool": "mail", "args": {"x": 2}}},
]
SCOPES = [*[{"tool": "pay"}] * 6, {"tool": ["pay", "mail"]}, {"state": "open"}, {"state": "open", "tool": "pay"}]
VALUES = [0, 1, 2, 3, 4, 1.5, "a", None, True]


def random_patch(rng, id, effects):
    def term():
        fact = rng.choice(["args.x", "args.x", "args.y", "context.k"])
        test = f"{fact} {rng.choice(['>', '>=', '<', '==', '==', '!='])} {rng.randrange(4)}"
        return rng.choice([test] * 8 + [f"not has({fact})", 'called("confirm")'])

    when = rng.choice([" and ", " and ", " or "]).join(term() for _ in range(rng.choice([1, 1, 2])))
    more = {"priority": int(rng.random() < 0.15), "if_unknown": rng.choice([None] * 4 + ["skip", "fire"])}
    return patch(id, when, rng.choice(effects), scope=rng.choice(SCOPES), **more)


def random_moment(rng):
    def some(*names):
        return {name: rng.choice(VALUES) for name in names if rng.random() < 0.8}

    done = [Step(tool, {}, rng.random() < 0.5) for tool in ("login", "confirm") if rng.random() < 0.3]
    moment, tool = rng.choice([*[("tool", "pay")] * 6, ("tool", "mail"), ("tool", "login"), ("model", None)])
    args = MISSING if moment == "model" else UNKNOWN if rng.random() < 0.05 else some("x", "y")
    return moment, tool, Facts(args, some("k"), rng.choice(["open", "shut", MISSING]), history=Log(done))


def decisions(bundle, moments):
    made = (decide(scan([each.rule for each in bundle]), *moment) for moment in moments)
    return [(each.kind, each.tool, repr(sorted((each.args or {}).items())), set(each.hints)) for each in made]


def with_merges(bundle, chosen):
    gone = {part.id for merge in chosen for part in merge.parts}
    return [each for each in bundle if each.id not in gone] + [merge.patch for merge in chosen]


@pytest.mark.parametrize("seed", range(16))
def test_tidying_changes_no_decision(seed):
    rng = random.Random(seed)
    effects = rng.sample(EFFECTS, 4)
    bundle = [random_patch(rng, f"p{number}", effects) for number in range(18)]
    moments, prover = [random_moment(rng) for _ in range(150)], Prover(bundle, None)
    found, going, expected = merges(bundle, prover), subsumed(bundle, bundle, prover), decisions(bundle, moments)
    assert found or going
    assert decisions(with_merges(bundle, found), moments) == expected
    assert decisions(with_merges(bundle, rng.sample(found, len(found) // 2)), moments) == expected
    assert decisions([each for each in bundle if each.id not in going], moments) == expected
