"""Corrections that change a call, or put another before it: each gets the effect that it asked for."""

from itertools import product
from pathlib import Path

import pytest

from anneal.conditions.parser import parse
from anneal.learn.lessons import Standing
from anneal.model.patch import Patch
from anneal.runtime.bundles.sources import read_graph
from tests.learn.scenes import assign, failed, instead, last_call, pair, run, stand, taught, ticket

FROZEN, DRY = {"goods": "frozen"}, {"goods": "dry"}
SUPPORT = read_graph(Path(__file__).parents[2] / "graph_schemas" / "support.yaml")


def call(tool, n, result="ok", **more):
    return tool, {"parcel": f"P-{n}", **more}, result


def ship(n, mode="ground", **more):
    return call("ship", n, mode=mode, **more)


def by(mode, n):
    return instead(failed(f"w{n}", ship(n), context=FROZEN), 0, ship(n, mode)[:2])


def inspected(n, context=FROZEN):
    return instead(failed(f"w{n}", ship(n), context=context), 0, call("inspect", n)[:2], ship(n)[:2])


DRY_RUNS = [run(f"g{n}", ship(n), context=DRY) for n in range(10, 14)]


@pytest.mark.parametrize("right", [call("ship_cold", 90), ("hand_over", {}, "ok")])
def test_a_replacement_shown_as_two_episodes_is_not_also_blocked(right):
    history = [run(f"g{n}", call("get_parcel", n), ship(n), context=DRY) for n in range(10, 13)]
    wrong = failed("w", call("get_parcel", 90), ship(90), context=FROZEN)
    lessons = taught(pair(wrong, run("r", call("get_parcel", 90), right, context=FROZEN)), history=history)
    assert [each.patch.rule.effect for each in lessons.proposals] == ["replace"]
    assert last_call(lessons, call("get_parcel", 77), ship(77), context=FROZEN).tool == right[0]


def test_uncorrected_failures_of_the_same_kind_do_not_block_a_rewrite():
    failures = [failed(f"b{n}", ship(n), context=FROZEN) for n in range(20, 50)]
    lessons = taught(by("air", 90), history=DRY_RUNS + failures)
    assert [each.patch.rule.effect for each in lessons.proposals] == ["set_args"]


def test_a_prerequisite_can_have_a_condition():
    lessons = taught(inspected(90), history=DRY_RUNS)
    [proposal] = lessons.proposals
    assert (proposal.patch.when, proposal.patch.rule.target) == ('context.goods == "frozen"', "inspect")
    kinds = [last_call(lessons, call("inspect", 11), ship(77), context=each).kind for each in (FROZEN, DRY, {})]
    assert kinds == ["require", "allow", "require"]
    assert last_call(lessons, call("inspect", 77), ship(77), context=FROZEN).kind == "allow"
    assert not taught(inspected(90), history=DRY_RUNS, standing=stand(lessons)).proposals


def test_a_conditional_prerequisite_spares_the_unknown_where_good_runs_do():
    lessons = taught(inspected(90), history=[*DRY_RUNS, run("bare", ship(20))])
    assert [last_call(lessons, ship(77), context=each).kind for each in (FROZEN, DRY, {})] == [
        "require",
        "allow",
        "allow",
    ]
    assert last_call(lessons, ("ship", {"mode": "ground"}, "ok"), context=FROZEN).kind == "allow"


def test_the_readings_of_a_prerequisite_are_conditions_for_it():
    history = [run(f"g{n}", ship(n), context=DRY | {"zone": "near"}) for n in range(10, 14)]
    [verdict] = taught(inspected(90, FROZEN | {"zone": "far"}), history=history).verdicts
    assert {reading.when for reading in verdict.readings} >= {'context.zone == "far"', 'context.goods == "frozen"'}


def test_a_call_can_be_both_changed_and_made_to_wait():
    shown = instead(failed("w", ship(90), context=FROZEN), 0, call("inspect", 90)[:2], ship(90, "air")[:2])
    lessons = taught(shown, history=DRY_RUNS)
    assert last_call(lessons, ship(77), context=FROZEN).kind == "require"
    assert last_call(lessons, call("inspect", 77), ship(77), context=FROZEN).args["mode"] == "air"


def test_edits_that_contradict_each_other_are_named_and_never_blocked():
    [old] = standing = stand(taught(by("air", 90), history=DRY_RUNS))
    lessons = taught(by("air", 90), by("sea", 91), history=DRY_RUNS, standing=standing)
    first, second = lessons.verdicts
    assert not lessons.proposals
    assert (first.covered_by, second.covered_by, second.contradicts) == ([old.patch.id], [], [old.patch.id])
    assert f"contradicts {old.patch.id} and correction fix-w90" in second.reason


def test_a_standing_block_does_not_cover_an_edit():
    ban = Patch.of({"id": "ban", "scope": {"tool": "ship"}, "when": 'args.mode == "ground"', "do": {"block": "No."}})
    [verdict] = taught(by("air", 90), standing=[Standing(ban, "active", learned=False)]).verdicts
    assert "ban" not in verdict.covered_by
    assert verdict.contradicts == ["ban"]


def test_removing_an_argument_loses_no_other():
    lessons = taught(instead(failed("w", ship(90, rush=True), context=DRY), 0, ship(90)[:2]), history=DRY_RUNS)
    assert last_call(lessons, ship(77, rush=True), context=DRY).args == ship(77)[1]
    others = ship(77, rush=True, insured=500), call("ship", 77, rush=True, insured=500), call("ship", 77, rush=True)
    assert [last_call(lessons, each, context=DRY).kind for each in others] == ["allow"] * 3


def test_a_value_set_beside_a_removal_keeps_its_condition():
    lessons = taught(
        instead(failed("w", ship(90, rush=True), context=FROZEN), 0, ship(90, "air")[:2]), history=DRY_RUNS
    )
    assert [last_call(lessons, ship(77, rush=True), context=each).kind for each in (FROZEN, DRY)] == [
        "rewrite",
        "allow",
    ]


def test_of_several_new_calls_the_most_akin_is_the_replacement_and_waits_for_those_before_it():
    right = run("r", call("inspect", 90), call("ship_cold", 90), call("notify", 90), context=FROZEN)
    lessons = taught(pair(failed("w", ship(90), context=FROZEN), right), history=DRY_RUNS)
    assert last_call(lessons, ship(77), context=FROZEN).tool == "inspect"
    assert last_call(lessons, call("inspect", 77), ship(77), context=FROZEN).tool == "ship_cold"
    assert last_call(lessons, ship(77), context=DRY).kind == "allow"


def routed(wrong, right, *facts):
    shown = failed("-".join(map(str, facts)), assign(wrong), context=ticket(*facts))
    return instead(shown, 0, assign(right)[:2])


DESK = [
    run(f"g{n}", assign(group), context=ticket(tier, category, amount))
    for n, ((tier, group), (category, amount)) in enumerate(
        product([("basic", "A"), ("VIP", "B")], [("billing", 40), ("delivery", 700), ("account", 260)])
    )
]
VIPS = [routed("A", "B", "VIP", "account", amount) for amount in (90, 330)]
LARGE = [routed("A", "finance", "VIP", "billing", 1500), routed("A", "finance", "VIP", "delivery", 3200)]
MIXED = [routed("A", "finance", "basic", "billing", 2100), routed("B", "finance", "VIP", "account", 1250)]


def test_one_change_from_several_values_is_one_patch():
    [proposal] = taught(*MIXED, history=DESK).proposals
    assert proposal.patch.when == 'context.amount > 1000 and args.group != "finance"'


@pytest.mark.parametrize("graph", [None, SUPPORT])
@pytest.mark.parametrize("large", [LARGE, LARGE + MIXED])
@pytest.mark.parametrize("first", ["neither", "large", "vips"])
def test_a_rule_yields_to_another_and_stays_short(graph, large, first):
    standing = stand(taught(*{"neither": [], "large": large, "vips": VIPS}[first], history=DESK, graph=graph))
    lessons = taught(*VIPS, *large, history=DESK, graph=graph, standing=standing)
    patches = {each.patch.id: each.patch for each in [*standing, *lessons.proposals]}
    vip, finance = sorted(patches.values(), key=lambda patch: patch.priority)
    assert vip.priority < finance.priority
    assert vip.when == 'context.tier == "VIP" and args.group == "A"'
    assert finance.when.startswith("context.amount > 1000 and args.group")
    after = [Standing(patch, "active", learned=True) for patch in patches.values()]
    again = taught(*VIPS, *large, history=DESK, graph=graph, standing=after)
    assert not again.proposals
    assert not any(verdict.contradicts for verdict in again.verdicts)


def test_a_threshold_of_the_graph_is_preferred_to_a_guess():
    shown = routed("A", "finance", "basic", "billing", 90_000)
    history = [run(f"g{amount}", assign("A"), context=ticket("basic", amount=amount)) for amount in (10, 20)]
    [proposal] = taught(shown, history=history, graph=SUPPORT).proposals
    assert proposal.patch.when == 'context.amount > 1000 and args.group == "A"'


def test_no_reading_is_another_in_a_different_order():
    history = [
        run("g1", ship(11), context={"goods": "dry", "size": "small", "zone": "far"}),
        run("g2", ship(12), context={"goods": "frozen", "size": "large", "zone": "near"}),
        run("g3", ship(13), context={"goods": "dry", "size": "small", "zone": "near"}),
    ]
    wrong = failed("w", ship(90), context={"goods": "frozen", "size": "small", "zone": "far"})
    [verdict] = taught(instead(wrong, 0, ship(90, "air")[:2]), history=history).verdicts
    conditions = [frozenset(parse(reading.when).operands) for reading in verdict.readings]
    assert len(set(conditions)) == len(conditions) > 1
