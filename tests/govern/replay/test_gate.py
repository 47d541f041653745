import json
import random
from typing import Any

import pytest

from anneal.errors import InputError
from anneal.govern.replay import Gate, Scorecard, Trials, evidence_of, replay, scorecard
from anneal.govern.replay.inference import Table, Votes
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.versions import Provenance
from tests.govern.replay.generated import GRAPH
from tests.govern.replay.recorded import call, episode, patch, tools_graph

LARGE = patch("pay", "args.n > 100")
WRITTEN, NOTED = Provenance(), Provenance("correction", episodes=["failure-500-0"], quotes=["Not so much."])
INFERRED = Provenance("contrast", episodes=["failure-500-0"], inferred=True, search_size=100)
Episodes = list[dict[str, Any]]


def runs(count: int, outcome: str | None, n: int, tool: str = "pay", **rest: Any) -> Episodes:
    return [episode(outcome, call(tool, n=n), id=f"{outcome}-{n}-{at}", **rest) for at in range(count)]


def card(
    episodes: Episodes,
    origin: Provenance = WRITTEN,
    candidate: Patch = LARGE,
    marks: dict[str, bool] | None = None,
    graph: Graph | None = None,
    **settings: Any,
) -> Scorecard:
    trials = Trials()
    impact = replay([candidate], [], graph, map(json.dumps, episodes), trials=trials).each[candidate.id]
    marked = {(id, "0"): right for id, right in (marks or {}).items()}
    evidence = evidence_of(candidate.rule, trials, marked, origin.episodes)
    return scorecard(candidate, origin, impact, evidence, graph=graph, gate=Gate.of(settings))


def test_runs_outside_the_scope_test_nothing() -> None:
    found = card(runs(503, "success", 5, "look"))
    assert found.passes and found.untested
    assert (found.to_data()["disturbed"]["of"], found.to_data()["false_alarms_per_1000"]) == (0, None)
    assert "Untested: no good call is in its scope." in found.summary()


def test_a_call_that_is_skipped_for_want_of_a_fact_tests_nothing() -> None:
    assert card(runs(9, "success", 5), candidate=patch("pay", "args.other > 1", if_unknown="skip")).untested


def test_the_state_is_part_of_the_scope() -> None:
    closing = patch("", "args.n > 100", scope={"state": "paid", "tool": "close"})
    paid = episode("success", call("pay"), call("close", n=1), id="paid")
    assert card([paid, *runs(5, "success", 1, "close")], candidate=closing, graph=GRAPH).evidence.disturbed.of == 1


def test_repeats_of_a_task_neither_narrow_the_interval_nor_drown_another_task() -> None:
    assert (
        card(runs(100, "success", 5, task="t")).evidence.disturbed.interval
        == card(runs(1, "success", 5)).evidence.disturbed.interval
    )
    found = card(runs(100, "success", 5, task="t") + runs(1, "success", 500))
    assert found.evidence.disturbed.share == 0.5


@pytest.mark.parametrize(("repeats", "passes"), [(100, True), (5, False)])
def test_a_patch_is_held_back_if_it_disturbs_too_much_both_by_task_and_by_episode(repeats: int, passes: bool) -> None:
    history = runs(repeats, "success", 5, task="t") + runs(1, "success", 500) + runs(200, "success", 1, "look")
    assert card(history).passes == passes


def test_false_alarms_are_out_of_all_runs() -> None:
    alarms = card(
        runs(9, "success", 5) + runs(1, "success", 500) + runs(90, "success", 1, "look")
    ).evidence.false_alarms
    assert alarms == pytest.approx((10, 1.8, 54.5), abs=0.1)


@pytest.mark.parametrize("history", [[], runs(1, "failure", 500), runs(1, "failure", 500) + runs(3, "success", 5)])
def test_a_stated_patch_needs_no_crowd(history: Episodes) -> None:
    assert (card(history, NOTED).passes, card(history, INFERRED).passes) == (True, False)


def test_one_good_run_in_seven_is_too_many_until_it_is_marked() -> None:
    history = runs(6, "success", 5) + runs(1, "success", 500) + runs(200, "success", 1, "look")
    [objection] = card(history).objections
    assert "1 of 7 good episodes in its scope" in objection and "mark 1 stop right or wrong" in objection
    settled = card(history, marks={"success-500-0": True})
    assert (settled.passes, settled.support, settled.evidence.disturbed.of) == (True, 1, 6)
    assert not card(history, marks={"success-500-0": False}).passes
    assert card(history, max_disturbed=0.02).passes
    assert not card(history, max_disturbed=0.02, max_disturbed_in_scope=0.1).passes


def test_an_inferred_patch_must_beat_its_search() -> None:
    assert card(runs(5, "failure", 500) + runs(20, "success", 5), INFERRED).passes
    [objection] = card(runs(2, "failure", 500) + runs(20, "success", 5), INFERRED).objections
    assert "coincidence" in objection and "a search of 100 conditions" in objection


def test_an_inferred_patch_must_hold_on_other_tasks_for_each_tool() -> None:
    history = runs(9, "failure", 500, task="t") + runs(20, "success", 5, task="t")
    assert "held on 0 tasks that it was not learned from" in card(history, INFERRED).objections[0]
    history += runs(2, "success", 6)
    assert card(history, INFERRED).passes
    [objection] = card(history, INFERRED, LARGE.changed(scope={"tool": ["pay", "refund"]})).objections
    assert "no good call of refund" in objection


def test_a_requirement_holds_only_where_it_was_met() -> None:
    required = patch("pay", "args.n > 100", do={"require": {"tool": "look"}})
    met = episode("success", call("look"), call("pay", n=500))
    assert card([met, *runs(5, "success", 5)], INFERRED, required).evidence.other_tasks == 1


def test_a_call_that_erred_counts_as_a_failure() -> None:
    retried = [episode("success", call("pay", "Error: no", n=500), call("pay", n=5), id=f"e{n}") for n in range(9)]
    found = card(retried, INFERRED)
    assert (found.evidence.table, found.passes) == (Table(fired_bad=9, quiet_good=9), True)


def test_marks_alone_decide_where_there_are_no_outcomes() -> None:
    history = runs(6, None, 500) + runs(20, None, 5)
    right = {f"None-500-{at}": True for at in range(5)}
    assert [card(history, INFERRED, marks=marks).passes for marks in ({}, right)] == [False, True]
    assert not card(runs(6, None, 500, task="t"), INFERRED, marks=right).passes
    assert [card(history, marks=marks).passes for marks in ({}, {"None-500-0": False})] == [True, False]


def test_the_best_of_a_search_over_random_outcomes_is_held_back() -> None:
    def passes(seed: int) -> bool:
        dice = random.Random(seed)
        history = [episode(dice.choice(["success", "failure"]), call("pay", n=n), id=str(n)) for n in range(40)]
        origin = Provenance("contrast", inferred=True, search_size=20)
        return any(card(history, origin, patch("pay", f"args.n >= {n} and args.n < {n + 4}")).passes for n in range(20))

    assert sum(map(passes, range(20))) <= 1


def test_the_exact_tests() -> None:
    assert Table(3, 1, 1, 3).chance == pytest.approx(17 / 70)
    assert (Table().chance, Votes().chance, Votes(5, 0).chance, Votes(2, 1).chance) == (1, 1, 1 / 32, 0.5)


def test_a_made_up_tool_never_passes() -> None:
    history = [episode("failure", call("N/A", "Error: no such tool"))]
    assert "made it up" in card(history, candidate=patch("N/A")).objections[0]
    assert card(history, candidate=patch("N/A"), graph=tools_graph("N/A")).passes


@pytest.mark.parametrize(
    ("setting", "objection"),
    [
        ({"min_support": 4}, "in 3 episodes, and the gate asks for 4"),
        ({"min_tasks": 2}, "comes from 1 task, and the gate asks for 2"),
        ({"min_consistency": 0.9}, "helps in 3 episodes and disturbs 1"),
        ({"max_disturbed": 0}, "1 of 100 good episodes, and the gate allows 0%"),
        ({"max_disturbed_higher_risk": 0.005}, "the gate allows 0.5%"),
        ({"max_disturbed_in_scope": 0.005}, "1 of 100 good episodes in its scope"),
        ({"max_unknown": 0}, "unknown at 1 of 104 decisions"),
    ],
)
def test_each_setting_has_its_objection(setting: dict[str, Any], objection: str) -> None:
    history = runs(3, "failure", 500, task="t") + runs(1, "success", 500) + runs(99, "success", 5)
    found = card([*history, episode(None, call("pay"))], NOTED, **setting)
    [said] = found.objections
    assert objection in said
    assert f"Held back: {said}." in found.summary()
    assert json.loads(json.dumps(found.to_data()))["passes"] is False


def test_hand_written_patches_can_be_held_to_support() -> None:
    assert not card([], support_for_handwritten=True).passes


def test_a_hint_needs_no_support() -> None:
    assert card([], INFERRED, patch("pay", do={"hint": "Careful."})).passes


def test_little_history_is_about_the_scope() -> None:
    others = runs(50, "success", 1, "look")
    assert [card(others + runs(judged, "success", 5)).little_history for judged in (19, 20)] == [True, False]


def test_a_patch_on_a_tool_that_writes_is_the_higher_risk() -> None:
    patches = [
        patch("look"),
        patch("", scope={"reply": True}),
        patch("pay"),
        patch("look", do={"replace": {"tool": "pay"}}),
        patch("", scope={"state": "s"}),
    ]
    risks = [card([], candidate=each, graph=tools_graph("look")).risk for each in patches]
    assert risks == ["lower", "lower", "higher", "higher", "higher"]


def test_settings_are_described_and_checked() -> None:
    assert all(field.description for field in Gate.model_fields.values())
    with pytest.raises(InputError, match="did you mean 'max_disturbed'"):
        Gate.of({"max_disturbd": 0.1})
    with pytest.raises(InputError, match="max_disturbed"):
        Gate.of({"max_disturbed": 2})
