"""A Python value is judged as its JSON would be, and what has no JSON is unknown."""

import dataclasses
import enum
import json
from collections import OrderedDict, deque
from datetime import date
from decimal import Decimal
from pathlib import PurePosixPath
from uuid import UUID

import numpy as np
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from anneal import Interceptor

Env = enum.Enum("Env", {"PROD": "prod", "FIVE": 5})
Word = enum.StrEnum("Word", {"PROD": "prod"})
Box = dataclasses.make_dataclass("Box", ["k"])
Model = pydantic.create_model("Model", k=(str, ...))
ID = UUID(int=7)


class Hostile:
    def __getattribute__(self, name):
        raise RuntimeError(name)

    def __eq__(self, other):
        raise RuntimeError

    __hash__ = None


LEAVES = [
    *((value, value) for value in ("prod", 5, 9.5, True, None)),
    *((value, "prod") for value in (Env.PROD, Word.PROD, np.str_("prod"), PurePosixPath("prod"), b"prod")),
    *((value, 5) for value in (Env.FIVE, Decimal(5), np.int8(5), np.float32(5))),
    (Decimal("9.5"), 9.5),
    (Decimal("4.99999999999999999999"), 5),
    (np.True_, True),
    (ID, str(ID)),
    (date(2026, 1, 5), "2026-01-05"),
    (Model(k="prod"), {"k": "prod"}),
    (np.array([5, 6]), [5, 6]),
    (frozenset({"prod", "dev"}), ["dev", "prod"]),
    ({Env.PROD: 1, 5: 2}, {"prod": 1, "5": 2}),
]
VALUES = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.one_of(
        st.builds(
            lambda make, pairs: (make(p[0] for p in pairs), [p[1] for p in pairs]),
            st.sampled_from([list, tuple, deque]),
            st.lists(inner, max_size=2),
        ),
        st.builds(
            lambda make, pair: (make(k=pair[0]), {"k": pair[1]}), st.sampled_from([dict, OrderedDict, Box]), inner
        ),
    ),
    max_leaves=3,
)
TESTS = [
    '{} == "prod"',
    "{} > 6",
    "{} == True",
    '"prod" in {}',
    "{}.k == 5",
    "{}[0] == 5",
    "has({}.prod)",
    "len({}) == 2",
]
FACTS = ["args.x", "context.x", 'result("read").x']
CONDITIONS = [test.format(fact) for test in TESTS for fact in FACTS] + ['count("read", x=args.x) >= 1']
AGENT = Interceptor.from_patches(
    [
        {"id": f"p{n}", "scope": {"tool": "act"}, "when": when, "do": {"block": "No."}}
        for n, when in enumerate(CONDITIONS)
    ]
)


def prepared(value):
    run = AGENT.start("r", {"x": value})
    run.after_tool("read", {"x": value}, {"x": value})
    return run


def verdict(run, value):
    decision = run.before_tool("act", {"x": value})
    return decision.patches, decision.unknown


@given(VALUES)
@settings(max_examples=150)
def test_a_value_is_judged_as_its_json_before_and_after_save(pair):
    value, plain = pair
    right = verdict(prepared(plain), plain)
    assert verdict(run := prepared(value), value) == right
    assert verdict(AGENT.restore(run.save()), value) == right


def looped():
    (loop := []).extend([loop, loop])
    return loop


ODD = [object, Hostile, lambda: float("nan"), lambda: Decimal("inf"), lambda: 1j, lambda: b"\xff", lambda: iter("a")]


@pytest.mark.parametrize("make", [*ODD, lambda: pydantic.SecretStr("prod"), lambda: {(1, 2): 3}])
def test_what_has_no_json_is_unknown_and_stays_so(make):
    run, ids = prepared(value := make()), [f"p{n}" for n in range(len(CONDITIONS))]
    assert verdict(run, value) == verdict(AGENT.restore(run.save()), value) == (ids, ids)
    run.finish("success")


@pytest.mark.parametrize("make", [lambda: [object()], lambda: ["dev", float("nan")], looped])
def test_an_unknown_part_makes_unknown_only_what_depends_on_it(make):
    run = prepared(value := make())
    unknown = {CONDITIONS[int(id[1:])] for id in verdict(AGENT.restore(run.save()), value)[1]}
    assert {'"prod" in args.x', '"prod" in result("read").x', CONDITIONS[-1]} <= unknown
    assert "len(args.x) == 2" not in unknown


def test_changing_a_value_afterwards_changes_nothing():
    when = 'count("act", items=["a"]) >= 1 and context.tags == ["a"] and result("read") == ["a"]'
    run = Interceptor.from_patches([{"id": "p", "scope": {"tool": "act"}, "when": when, "do": {"block": "No."}}]).start(
        "r", {"tags": (shared := ["a"])}
    )
    run.after_tool("read", {}, shared)
    decision = run.before_tool("act", args := {"items": shared})
    shared.append("b"), decision.args.clear(), args.clear()
    again = run.before_tool("act", {})
    assert (again.kind, again.unknown) == ("block", [])


def test_the_host_gets_its_own_objects_back_beside_a_rewritten_argument():
    patch = {"id": "p", "scope": {"tool": "act"}, "when": 'args.env == "prod"', "do": {"set_args": {"dry": True}}}
    run, handle = Interceptor.from_patches([patch]).start("r"), Hostile()
    args = run.before_tool("act", {"env": Env.PROD, "order": ID, "file": handle}).args
    assert (args["env"], args["order"], args["dry"]) == (Env.PROD, ID, True)
    assert args["file"] is handle


def test_metrics_cross_the_same_boundary():
    run = AGENT.start("r")
    run.finish(metrics={"cost": Decimal("0.25"), "turns": np.int64(3), "ratio": float("nan"), "odd": Hostile()})
    assert json.loads(run.save())["metrics"] == {"cost": 0.25, "turns": 3}
