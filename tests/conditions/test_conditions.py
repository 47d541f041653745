import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anneal.conditions import tree as c
from anneal.conditions.english import claim
from anneal.conditions.evaluator import holds
from anneal.conditions.facts import Facts, Log, Step
from anneal.conditions.functions import NAMES
from anneal.conditions.parser import parse
from anneal.conditions.printer import spell
from anneal.conditions.values import UNKNOWN, read_args, read_result
from anneal.errors import InputError
from tests import generators

FACTS = Facts(
    args={"n": 3, "flag": True, "none": None, "nan": float("nan"), "ids": ["a", "b"], "from": "x"},
    context={"cart": [{"price": 2, "gift": True}, {"price": 5, "gift": False}], "odd": [{"price": 1}, {}]},
    history=Log([Step("login", {"user": "a"}, False), Step("login", {"user": "a"}, True)], [Step("pay", {"n": 3})]),
    classes={"premium": frozenset(["VIP"])},
)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("args.flag == 1", False),
        ("[args.flag] == [1]", False),
        ("args.n == 3.0", True),
        ("args.none == None", True),
        ("args.gone == None", UNKNOWN),
        ("args.none is not None or args.flag == true", True),
        ("args.nan > 1", UNKNOWN),
        ("1 < args.n <= 3", True),
        ("args.flag + 1 == 2", UNKNOWN),
        ('"a" * 1000000000000 == ""', UNKNOWN),
        ("not args.gone > 1", UNKNOWN),
        ("args.n and True", UNKNOWN),
        ("args.gone > 1 and False", False),
        ("args.gone > 1 or True", True),
        ('args.ids[-1] == "b" and not has(args.ids[2])', True),
        ("has(args.__class__)", False),
        ("sum(i.price for i in context.cart if not i.gift) == 5", True),
        ("any(i.price == 1 for i in context.odd)", True),
        ("all(i.price == 1 for i in context.odd)", UNKNOWN),
        ("sum(i.price for i in context.odd) > 0", UNKNOWN),
        ("all(x > 1 for x in [])", True),
        ('result("login", user="a")', True),
        ('count("login") == 2 and count("pay", n=args.n) == 1 and not called("pay")', True),
        ('called("login", **{"from": args["from"]})', False),
        ('has(result("logout"))', False),
        ('days_between("2024-01-01", "2024-01-02T12:00:00Z") == 1.5', True),
        ('days_between("soon", "2024-01-02") > 0', UNKNOWN),
        ('is_a("VIP", "premium") and not is_a("basic", "premium")', True),
        ('similar("a", "b")', UNKNOWN),
        ("args.n == 3\nand args.flag  # over two lines", True),
    ],
)
def test_meaning(text, answer):
    assert holds(parse(text), FACTS) is answer


def test_broken_json_hides_even_the_absence_of_an_argument():
    assert holds(parse("has(args.force)"), Facts(args=read_args('{"force": tru'))) is UNKNOWN


@pytest.mark.parametrize("text", ['{"n": NaN}', "[1]", '{"a":' * 500 + "1" + "}" * 500])
def test_arguments_that_are_no_plain_object_are_unknown(text):
    assert read_args(text) is UNKNOWN


def test_a_result_that_is_not_json_stays_text():
    assert [read_result(text) for text in ("true", "Infinity", "done")] == [True, "Infinity", "done"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("contxt.a == 1", "did you mean 'context'"),
        ("calld('x')", "did you mean 'called'"),
        ("args.a.lower() == 'x'", "calls a method"),
        ("().__class__", "no fields"),
        ("2 ** 99", "not part of"),
        ("True) or (False", None),
        ("True, False", "cannot read"),
        ("called(args.tool)", "in quotes"),
        ("matches(reply, '(?<=a)b')", "bad pattern"),
        ("not " * 100 + "True", "may nest"),
        ("(" * 5000, "cannot read"),
        ("", "cannot read"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


def test_spelling_parses_back_to_the_same_tree():
    rng = random.Random(1)
    for _ in range(2000):
        tree = generators.condition(rng, 3)
        assert parse(spell(tree)) == tree
        assert claim(tree) != claim(tree, denied=True)


def test_the_fuzzers_meet_every_function():
    rng = random.Random(2)
    parts = [part for _ in range(500) for part in c.walk(generators.condition(rng, 3))]
    assert {part.function for part in parts if isinstance(part, c.Apply)} == set(NAMES)


@given(st.lists(st.sampled_from([*"()[]{}.,:'\"*-=<\\\0\n é", "args", "any", " for x in ", "1", "not ", "called"])))
def test_any_text_parses_or_is_refused(pieces):
    try:
        tree = parse("".join(pieces))
    except InputError as error:
        assert error.message
    else:
        assert holds(tree, FACTS) in (True, False, UNKNOWN)
