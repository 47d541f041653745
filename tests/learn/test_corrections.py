"""One or a few corrections in ordinary domains."""

import pytest

from anneal.learn.lessons import Demonstration
from anneal.model.graph import Graph
from tests.learn.scenes import assign, failed, instead, last_call, pair, reassigned, run, taught, ticket


def order(number, status="delivered", **more):
    return "get_order", {"order_id": f"O-{number}"}, {"status": status, **more}


def refund(number, amount=20, **more):
    return "refund", {"order_id": f"O-{number}", "amount": amount, **more}, "ok"


def test_with_no_note_the_one_short_condition_that_fits_is_proposed():
    history = [run(f"g{n}", assign("A"), context=ticket("basic")) for n in range(3)]
    lessons = taught(reassigned("w", "VIP"), history=history)
    [proposal] = lessons.proposals
    assert proposal.patch.when == 'context.tier == "VIP" and args.group == "A"'
    assert (proposal.patch.do.set_args, proposal.patch.if_unknown) == ({"group": "B"}, "skip")
    assert (proposal.corrections, proposal.episodes, proposal.is_stated) == (["fix-w"], ["w"], True)
    assert lessons.verdicts[0].covered_by == [proposal.patch.id]


def test_with_no_note_unrelated_conditions_that_fit_equally_are_offered_with_calls_that_tell_them_apart():
    history = [run("g", assign("A"), context=ticket("basic", "technical"))]
    history += [run("unlabelled", assign("A"), context=ticket("VIP", "technical"), outcome=None)]
    lessons = taught(reassigned("w", "VIP"), history=history)
    [verdict] = lessons.verdicts
    assert not (lessons.proposals or verdict.covered_by)
    readings = {reading.when: reading for reading in verdict.readings}
    assert readings.keys() >= {'context.tier == "VIP"', 'context.category == "billing"'}
    assert [(call.episode, call.matches) for call in readings['context.tier == "VIP"'].calls] == [("unlabelled", True)]

    [proposal] = taught(reassigned("w", "VIP", when='context.tier == "VIP"'), history=history).proposals
    assert proposal.patch.when == 'context.tier == "VIP" and args.group == "A"'


def test_good_history_overrules_the_first_guess():
    history = [run(f"g{n}", assign("A"), context=ticket("VIP", "technical")) for n in range(3)]
    [proposal] = taught(reassigned("w", "VIP"), history=history).proposals
    assert proposal.patch.when == 'context.category == "billing" and args.group == "A"'


def test_a_note_settles_what_the_evidence_leaves_open():
    [proposal] = taught(reassigned("w", "VIP", note="Billing questions go to B")).proposals
    assert proposal.patch.when == 'context.category == "billing" and args.group != "B"'
    assert proposal.quotes == ["Billing questions go to B"]


def test_two_fields_where_neither_is_enough():
    history = [
        run("g1", assign("A"), context=ticket("VIP", "technical")),
        run("g2", assign("A"), context=ticket("basic", "billing")),
    ]
    lessons = taught(reassigned("w", "VIP"), history=history)
    kinds = [last_call(lessons, assign("A"), context=each.context).kind for each in history]
    assert kinds == ["allow", "allow"]
    assert last_call(lessons, assign("A"), context=ticket("VIP", amount=5)).args["group"] == "B"


def test_a_class_of_the_graph_stands_for_its_members():
    graph = Graph.of({"start": "s", "nodes": {"s": {"kind": "state"}}, "classes": {"premium": ["VIP", "gold"]}})
    history = [run(tier, assign("A"), context=ticket(tier)) for tier in ("basic", "trial")]
    [proposal] = taught(reassigned("v", "VIP"), reassigned("g", "gold"), history=history, graph=graph).proposals
    assert proposal.patch.when == 'is_a(context.tier, "premium") and args.group == "A"'


def test_a_missing_look_up_is_required_for_the_same_thing():
    lessons = taught(pair(failed("w", refund(11)), run("r", order(11), refund(11))))
    decision = last_call(lessons, order(11), refund(22))
    assert (decision.kind, decision.tool, decision.args) == ("require", "get_order", {"order_id": "O-22"})
    assert last_call(lessons, order(22, "shipped"), refund(22)).kind == "allow"


def test_each_call_put_before_a_step_is_required_though_it_has_no_result():
    calls = [("get_order", {"order_id": "O-11"}), ("check_fraud", {"order_id": "O-11"}), refund(11)[:2]]
    lessons = taught(instead(failed("w", refund(11)), 0, *calls))
    assert sorted(each.patch.rule.target for each in lessons.proposals) == ["check_fraud", "get_order"]


def test_a_check_that_said_yes_has_to_say_yes():
    def verify(answer):
        return "verify_owner", {"order_id": "O-11"}, answer

    lessons = taught(pair(failed("w", refund(11)), run("r", verify(True), refund(11))))
    assert [last_call(lessons, verify(answer), refund(11)).kind for answer in (True, False)] == ["allow", "block"]


def test_a_wrong_tool_is_replaced_and_keeps_its_arguments():
    wrong = failed("w", ("delete_user", {"user_id": "u-17"}, "ok"))
    lessons = taught(instead(wrong, 0, ("deactivate_user", {"user_id": "u-17"})))
    decision = last_call(lessons, ("delete_user", {"user_id": "u-99"}, "ok"))
    assert (decision.kind, decision.tool, decision.args) == ("rewrite", "deactivate_user", {"user_id": "u-99"})


def test_a_value_from_an_earlier_result_becomes_an_expression():
    wrong = failed("w", order(11, card="card_123"), refund(11, card="card_999"))
    lessons = taught(instead(wrong, 1, refund(11, card="card_123")[:2]))
    assert last_call(lessons, order(22, card="card_456"), refund(22, card="card_000")).args["card"] == "card_456"


def test_a_call_not_to_be_made_is_blocked_on_what_the_look_up_found():
    history = [run(f"g{n}", order(n), refund(n)) for n in (21, 22, 23)]
    lessons = taught(pair(failed("w", order(11, "lost"), refund(11)), run("r", order(11, "lost"))), history=history)
    assert last_call(lessons, order(33, "lost"), refund(33)).kind == "block"
    assert last_call(lessons, order(33), refund(33)).kind == "allow"


def test_a_note_alone_marks_the_step_and_gives_the_threshold():
    wrong = failed("w", refund(11, 900))
    lessons = taught(Demonstration("c", wrong, step=0, note="Never refund an amount over 500."))
    assert [each.patch.when for each in lessons.proposals] == ["args.amount > 500"]


def test_a_limit_in_the_context_is_preferred_to_a_number():
    context = {"max_refund": 100}
    history = [run(f"g{n}", refund(n, n), context=context) for n in (20, 50, 90)]
    lessons = taught(instead(failed("w", refund(11, 400), context=context), 0), history=history)
    assert [each.patch.when for each in lessons.proposals] == ["args.amount > context.max_refund"]


def test_days_are_counted_between_dates():
    def scene(make, name, delivered):
        return make(name, order(11, delivered=delivered), refund(11), time="2025-06-30T00:00:00Z", context=window)

    window = {"refund_window_days": 30}
    history = [scene(run, f"g{day}", f"2025-06-{day}") for day in (10, 15, 25)]
    lessons = taught(instead(scene(failed, "w", "2025-03-01"), 1), history=history)
    probes = [order(11, delivered=day) for day in ("2025-12-01", "2025-10-01")]
    kinds = [last_call(lessons, probe, refund(11), time="2025-12-24", context=window).kind for probe in probes]
    assert kinds == ["allow", "block"]


def test_the_users_confirmation_is_learned():
    wrong = failed("w", "What would a refund come to?", refund(11))
    right = run("r", "What would a refund come to?", "Yes, go ahead.", refund(11))
    lessons = taught(pair(wrong, right))
    assert last_call(lessons, "How long does it take?", refund(22)).kind == "block"
    assert last_call(lessons, "Yes please", refund(22)).kind == "allow"


@pytest.mark.parametrize("field", ["password", "email", "customer_name", "api_key", "account_id"])
def test_nothing_personal_becomes_a_constant(field):
    wrong = failed("w", ("sign_up", {field: "alice"}, "ok"), context={field: "carol"})
    lessons = taught(instead(wrong, 0, ("sign_up", {field: "bob"})))
    assert not lessons.proposals
    assert lessons.verdicts[0].reason


def test_a_tool_is_not_banned_for_want_of_a_reason():
    lessons = taught(instead(failed("w", refund(11)), 0))
    assert not lessons.proposals
    assert "refund" in lessons.verdicts[0].reason


def test_the_same_calls_on_both_sides_teach_nothing():
    [verdict] = taught(pair(failed("w", refund(11)), run("r", refund(11)))).verdicts
    assert not verdict.covered_by
    assert "same calls" in verdict.reason


def test_arguments_that_are_not_json_are_only_data():
    wrong = failed("w", ("refund", "{broken", "Error: bad arguments"), refund(11))
    lessons = taught(pair(wrong, run("r", order(11), refund(11))))
    assert last_call(lessons, refund(22)).kind != "allow"
