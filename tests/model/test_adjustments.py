import pytest

from anneal.errors import InputError
from anneal.model.adjustments import adjustables, adjusted
from anneal.model.patch import Patch


def patch(when, do=None, **let):
    return Patch.of({"id": "p", "scope": {"tool": "pay"}, "let": let, "when": when, "do": do or {"block": "No."}})


def with_typed(old, **by_label):
    names = {each.label: each.name for each in adjustables(old)}
    return adjusted(old, {names[label]: text for label, text in by_label.items()})


@pytest.mark.parametrize(
    ("when", "label", "typed", "expected"),
    [
        ("args.amount > 500", "Limit for the amount", "5,000", "args.amount > 5000"),
        ("500 <= args.amount", "Limit for the amount", "-2.5", "-2.5 <= args.amount"),
        ("args.amount > -5", "Limit for the amount", "7", "args.amount > 7"),
        ("1 < args.n < 9", "Limit for the n (2)", "20", "1 < args.n and args.n < 20"),
        ('args.tier == "a"', "Values for the tier", "b", 'args.tier == "b"'),
        ('"a" != args.tier', "Values for the tier", "a\n\n b \nb", 'args.tier not in ["a", "b"]'),
        ('args.zip in ["01"]', "Values for the zip", "01\n02", 'args.zip in ["01", "02"]'),
        ("args.code in [1, 2]", "Values for the code", "2\n3", "args.code in [2, 3]"),
        ('args.tier == "a"', "Values for the tier", '" or True or "', 'args.tier == "\\" or True or \\""'),
        ('startswith(args.card, "gift")', "Start of the card", "visa", 'startswith(args.card, "visa")'),
        ('args.day > "2024-01-01"', "Limit for the day", "2025-02-03", 'args.day > "2025-02-03"'),
        ("any(x.n > 2 for x in args.lines)", "Limit for its n", "3", "any(x.n > 3 for x in args.lines)"),
    ],
)
def test_a_value_of_a_condition(when, label, typed, expected):
    assert with_typed(patch(when), **{label: typed}).when == expected


def test_named_parts_keep_their_names_and_the_others_their_text():
    old = patch(
        "args.amount>cap[context.tier] and is_late and args.country in barred",
        cap='{"basic": 100, "VIP": 500}',
        grace="3",
        is_late="days_between(args.due, now) > grace",
        barred='["XX"]',
    )
    new = with_typed(old, **{"Cap for VIP": "900", "Grace": "5", "Barred": "XX\nYY"})
    assert new.let == old.let | {"cap": '{"basic": 100, "VIP": 900}', "grace": "5", "barred": '["XX", "YY"]'}
    assert new.when == old.when


def test_values_of_the_effect():
    old = patch("args.amount > 5", {"set_args": {"amount": 5, "when": "soon", "fee": {"expr": "args.amount * 0.1"}}})
    typed = {each.name: text for each, text in zip(adjustables(old), ("6", "6", "now", "0.2"), strict=True)}
    assert adjusted(old, typed).do.set_args == {"amount": 6, "when": "now", "fee": {"expr": "args.amount * 0.2"}}


def test_names_patterns_and_counters_are_not_offered():
    when = 'matches(user_text, "y+") and result("get", kind="a").items[0].ok == True and sum(1 for x in args.xs) > 2'
    assert [each.values for each in adjustables(patch(when))] == [(2,)]


@pytest.mark.parametrize("typed", ["$5", "five", "1,5", "nan", "1e999", " ", "args.other"])
def test_a_limit_must_be_a_number(typed):
    with pytest.raises(InputError) as refusal:
        with_typed(patch("args.amount > 500"), **{"Limit for the amount": typed})
    assert refusal.value.place == "Limit for the amount"
