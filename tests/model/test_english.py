"""What a reviewer reads, and what the model is told."""

import random

import pytest

from anneal import Interceptor
from anneal.adapters.governor import Governor
from anneal.conditions.facts import Facts
from anneal.conditions.printer import spell
from anneal.govern.checks import check
from anneal.model.english import sentence, statements
from anneal.model.patch import Patch
from anneal.model.reasons import reason
from anneal.model.situation import facts_of
from anneal.runtime.bundles.sources import read_patches
from anneal.services.proposals import without_old_numbers
from tests import generators
from tests.builders import ROOT

ORDER = "record(order_id=args.order_id)"


def lines(rule):
    for text, items in statements(rule):
        yield from (text, *(f"  - {item}" for item in items))


def block(when, **more):
    return {"id": "p", "scope": {"tool": "cancel_order"}, "when": when, "do": {"block": "{why}"}} | more


@pytest.mark.parametrize(
    ("when", "words"),
    [
        (f"{ORDER}.status != 'pending'", "unless the order's status is pending"),
        (f"{ORDER}.status not in ['new', 'on hold']", '''unless the order's status is new or "on hold"'''),
        ("args.amount > context.limits.maximum_deposit", "if the amount is more than the maximum deposit"),
        ("args.amount > context.amount", "if the call's amount is more than the context's amount"),
        (f"days_between({ORDER}.placed_on, now) > 30", "if the order's placed date is more than 30 days ago"),
        (f"{ORDER}.due < now", "if the order's due is in the past"),
        ("result('login', user=args.user) != True", "unless `login` returned true with the same user"),
        ("position('logout') > position('login')", "if the latest `logout` came after the latest `login`"),
        (
            f"not any(p.payment_id == args.card for p in {ORDER}.payments)",
            "unless the card is the payment id of one of the order's payments",
        ),
        (
            f"args.amount > sum(line.price for line in {ORDER}.lines)",
            "if the amount is more than the total price of the order's lines",
        ),
        (
            "any(not record(item_id=i).available for i in args.itemIds)",
            "unless for each of the item ids, that item is available",
        ),
        ("args.amount > 50 and context.tier != 'VIP'", "if the amount is more than 50, unless the tier is VIP"),
    ],
)
def test_a_condition_reads_as_a_person_would_say_it(when, words):
    assert next(lines(Patch.of(block(when)).rule)) == f"Refuse `cancel_order` {words}."


def test_several_clauses_are_a_list_and_names_and_missing_facts_are_told_apart():
    let = {"order": ORDER, "buyer": "record(id=order.user_id)"}
    when = "not (order.paid == 'card' or order.total < 5 or buyer.is_trusted)"
    assert list(lines(Patch.of(block(when, let=let, if_unknown="skip")).rule)) == [
        "Refuse `cancel_order` unless any of these hold:",
        "  - the order's paid is card",
        "  - the order's total is less than 5",
        "  - the buyer is trusted",
        """Here "the buyer" means the one whose id is the order's user id.""",
        "If a fact is missing, this rule does nothing.",
    ]


def test_two_records_of_one_kind_are_never_given_one_name():
    text = sentence(Patch.of(block("record(user_id=args.payer).tier != record(user_id=args.payee).tier")).rule)
    assert "whose user id is the payer" in text
    assert "whose user id is the payee" in text


def test_an_edit_of_the_graph():
    assert sentence(read_patches([ROOT / "patches/review-before-finance.yaml"])[0].patch.rule) == (
        "Change the process: add the action review, which calls request_review; the judgment large now goes to "
        "review if so; allow going from review to to_finance."
    )


def told(when, args, result=None, context=None):
    run = Interceptor.from_patches(block(when)).start("r", context)
    if result:
        run.after_tool("get_order", {}, {"order_id": "o1"} | result)
    return run.before_tool("cancel_order", {"order_id": "o1"} | args).reason


def test_the_reason_names_the_failed_test_with_its_values_and_the_next_step():
    assert told(f"{ORDER}.status != 'pending'", {}, {"status": "delivered"}).startswith(
        "This is not allowed: the order's status is delivered, not pending. Tell the user"
    )
    assert "the amount (600) is more than 500. Correct the call" in told("args.amount > 500", {"amount": 600})
    lines = {"lines": [{"price": 1}, {"price": 90}]}
    assert "in entry 2 of the order's lines, its price (90) is more than 75." in told(
        f"any(line.price > 75 for line in {ORDER}.lines)", {}, lines
    )


def test_the_reason_leaves_out_the_tests_that_did_not_decide():
    assert "tier" not in told("args.amount > 500 or context.tier == 'banned'", {"amount": 600}, context={"tier": "a"})


def test_the_reason_says_which_fact_is_missing():
    assert told(f"{ORDER}.status != 'pending'", {}) == (
        "This cannot be checked: nothing with order_id o1 has been looked up. Look it up first, then try again."
    )
    assert "the amount is missing" in told("args.amount > 500", {})
    assert "the amount (many) and 500 cannot be" in told("args.amount > 500", {"amount": "many"})


@pytest.mark.parametrize("code", ["swordfish", 4711])
def test_the_reason_never_gives_away_the_value_that_would_pass(code):
    assert str(code) not in told("args.code != context.code", {"code": "guess"}, context={"code": code})


@pytest.mark.parametrize(
    ("text", "stale"), [("Over $1,000 is too much", []), ("Over 500 is too much", ["500"]), ("No", [])]
)
def test_a_reason_that_quotes_another_number_is_flagged(text, stale):
    patch = Patch.of(block("args.amount > 1000", do={"block": text}))
    assert [f.check for f in check([patch])] == ["stale_reason"] * len(stale)


def test_an_edited_threshold_leaves_no_old_number_in_the_reason():
    old = Patch.of(block("args.amount > 500", do={"block": "Over 500 is too much"}))
    assert without_old_numbers(old, old.changed(when="args.amount > 600")).do.block == "{why}"
    assert without_old_numbers(old, old.changed(when="args.total > 500")).do.block == old.do.block


@pytest.mark.parametrize(("when", "added"), [("args.amount > 500", True), ("args.amount > context.limit", False)])
def test_an_adapter_adds_the_failed_test_to_the_authors_words_unless_it_reads_the_context(when, added):
    run = Interceptor.from_patches(block(when, do={"block": "Too much"})).start("r", {"limit": 500})
    text = Governor(run).judge_call("cancel_order", {"amount": 600}).text
    assert text.startswith("Refused: Too much. ")
    assert ("the amount (600) is more than" in text) is added


def test_any_condition_has_words_and_a_reason():
    rng = random.Random(5)
    for _ in range(600):
        rule = Patch.of(block(spell(generators.condition(rng, 3)))).rule
        assert sentence(rule).startswith("Refuse `cancel_order`")
        for facts in (Facts(), facts_of(generators.situation(rng))):
            assert reason(rule, facts).startswith(("This is not allowed", "This cannot be checked"))
