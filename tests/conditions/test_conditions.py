import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anneal.conditions import tree as c
from anneal.conditions.english import claim
from anneal.conditions.evaluator import holds
from anneal.conditions.facts import Facts, Log, Step
from anneal.conditions.functions import NAMES
from anneal.conditions.parser import parse, parse_names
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


SHOP = Facts(
    history=Log([
        Step("get", {"id": 1}, {"id": 1, "status": "open", "note": "a", "parts": [{"id": 1, "status": "sent"}]}),
        Step("login", {}, True),
        Step("search", {}, [[{"no": "F1", "day": 1, "fare": 5}], [], [{"no": "F1", "day": 2, "fare": 9}]]),
        Step("get", {"id": 2}, {"id": 2, "status": "open"}),
        Step("close", {"id": 2}, {"order": {"id": 2, "status": "closed"}}),
    ]),
    agent_text="Shall I cancel?",
)  # fmt: skip


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("record(id=2).status == 'closed' and result('get', id=2).status == 'open'", True),
        ("record(id=1).status == 'open'", True),  # an object wins over those inside it
        ("record(id=1.0).note == 'a'", True),
        ("has(record(id=True)) or has(record(id='1'))", False),
        ("has(record(id=args.id))", UNKNOWN),
        ("record(no='F1').fare == 9 and record(no='F1', day=1).fare == 5", True),
        ("results('get', id=2) == [{'id': 2, 'status': 'open'}] and results('put') == []", True),
        ("position('get') == 4 and position('get', id=1) == 1 and not has(position('put'))", True),
        ("max(f.fare for leg in result('search') for f in leg) == 9", True),
        ("has(min(x for x in []))", UNKNOWN),
        ("min('b', 'a') == 'a' and max(1, 2.5, -3) == 2.5", True),
        ("max(1, 'a') == 1", UNKNOWN),
        ("(1 if 'yes' else 2) == 1", UNKNOWN),
        ("(args.gone if False else 2) == 2", True),
        ("sum(a * b for a, b in zip([1, 2, 3], [10, 100])) == 210", True),
        ("any(a == b for a, b in zip('ab', 'ab'))", UNKNOWN),
        ("has({'gold': 3}['silver'])", False),
        ("startswith(lower(agent_text), 'shall') and endswith(agent_text, '?')", True),
        ("startswith(5, '5')", UNKNOWN),
    ],
)
def test_meaning_of_records_and_their_companions(text, answer):
    assert holds(parse(text), SHOP) is answer


def test_a_name_sees_those_before_it_and_a_loop_variable_hides_it():
    names = parse_names({"x": "2", "y": "x * 3"})
    assert holds(parse("y == 6 and all(x == 1 and y == 6 for x in [1])", names), FACTS) is True


@pytest.mark.parametrize(
    ("let", "message"),
    [
        ({"a": "b", "b": "1"}, "'b' is not a fact"),
        ({"args": "1"}, "already has a meaning"),
        ({"my name": "1"}, "cannot be a name"),
        ({"a0": "args.n"} | {f"a{n + 1}": f"a{n} + a{n}" for n in range(40)}, "written out"),
        ({"a": "any(any(y for y in x) for x in args.l)", "b": "any(any(a for y in x) for x in args.l)"}, "written out"),
    ],
)
def test_refusals_of_names(let, message):
    with pytest.raises(InputError, match=message):
        parse_names(let)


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
        ("record()", "named keys"),
        ("record('order', id=1)", "named keys"),
        ("any(a for a, b in args.pairs)", "two with zip"),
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
