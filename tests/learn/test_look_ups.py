"""Rules on facts that the agent does not always look up."""

from dataclasses import replace

import pytest

from anneal.learn.learner import learn
from anneal.learn.lessons import LearnerInput, Standing
from anneal.model.patch import Patch
from tests.learn.scenes import failed, instead, last_call, pair, run, stand, taught

STATES = ["ready", "ready", "faulty", "retired"]


def inspect(n, state="ready", **more):
    bike = {"bike_id": f"B{n}00", "condition": state, "gears": 3 + n % 5, "deposit": 40 + n, "depot": "north"}
    return "get_bike", {"bike_id": f"B{n}00"}, bike | more


def hire(n):
    return "hire_out", {"bike_id": f"B{n}00"}, "hired"


def pay_back(n, amount):
    return "pay_back", {"bike_id": f"B{n}00", "amount": amount}, "paid"


CAREFUL = [run(f"c{n}", inspect(n), hire(n)) for n in range(10, 30)]
LUCKY = [run(f"l{n}", hire(n)) for n in range(30, 40)]
ELSEWHERE = [run(f"e{n}", inspect(n, STATES[n % 4]), ("clean", {"bike_id": f"B{n}00"}, "ok")) for n in range(40, 52)]
NOTE = "A faulty bike can't be hired out."


def decisions(lessons):
    """For a bike that is ready, one that is faulty, and one that was not looked up."""
    runs = [(inspect(7), hire(7)), (inspect(7, "faulty"), hire(7)), (hire(7),)]
    return [last_call(lessons, *turns).kind for turns in runs]


@pytest.mark.parametrize("history", [CAREFUL, CAREFUL + LUCKY], ids=["careful", "often lucky"])
@pytest.mark.parametrize("calls", [[], [inspect(99)[:2]], [inspect(99)[:2], hire(99)[:2]]], ids=len)
def test_a_note_on_a_fact_that_was_not_looked_up_requires_the_look_up_and_tests_its_answer(history, calls):
    lessons = taught(instead(failed("w", hire(99)), 0, *calls, note=NOTE), history=history + ELSEWHERE)
    [proposal] = lessons.proposals
    assert decisions(lessons) == ["allow", "block", "require"]
    assert lessons.verdicts[0].covered_by == [proposal.patch.id]


def test_a_note_that_only_asks_for_the_look_up_tests_no_answer():
    shown = instead(failed("w", hire(99)), 0, inspect(99)[:2], note="Look the bike up before you hire it out.")
    assert decisions(taught(shown, history=CAREFUL + ELSEWHERE)) == ["allow", "allow", "require"]


def test_where_no_good_call_has_looked_the_fact_up_the_learner_asks_which_way_it_runs():
    shown = instead(failed("w", hire(99)), 0, note=NOTE)
    lessons = taught(shown, history=LUCKY + ELSEWHERE)
    [verdict] = lessons.verdicts
    field = "record(bike_id=args.bike_id).condition"
    assert not lessons.proposals
    assert "had not looked up" in verdict.reason
    assert {each.when for each in verdict.readings} == {f'{field} == "faulty"', f'{field} != "faulty"'}

    chosen = taught(replace(shown, when=f'{field} == "faulty"'), history=LUCKY + ELSEWHERE)
    assert decisions(chosen) == ["allow", "block", "require"]


def test_a_note_on_a_fact_that_no_run_has_seen_gets_no_readings():
    shown = instead(failed("w", hire(99)), 0, note="Never hire out a bike with a flat tyre.")
    lessons = taught(shown, history=LUCKY)
    [verdict] = lessons.verdicts
    assert not (lessons.proposals or verdict.readings or verdict.understood)
    assert "name the deciding field" in verdict.reason


def test_a_note_that_was_not_understood_is_not_taken_for_a_wish_to_look_things_up():
    shown = instead(failed("w", hire(99)), 0, note="Never hire out a bike with a flat tyre.")
    lessons = taught(shown, history=CAREFUL)
    assert not lessons.proposals
    assert "no condition on its answer" in lessons.verdicts[0].reason


def test_two_facts_that_no_call_shows_apart_are_not_compared_unasked():
    history = [run(f"c{n}", inspect(n, deposit_paid=500), hire(n)) for n in range(10, 30)]
    shown = instead(failed("w", hire(99)), 0, note="Not if the deposit is more than the deposit paid.")
    lessons = taught(shown, history=history)
    assert not lessons.proposals
    assert "had not looked up" in lessons.verdicts[0].reason


def test_a_rule_that_an_empty_answer_leaves_unknown_is_passed_over():
    def repairs(n, *costs):
        return "list_repairs", {"bike_id": f"B{n}00"}, {"repairs": [{"cost": each} for each in costs]}

    history = [run(f"c{n}", repairs(n, *[40 + n] * (n % 3)), hire(n)) for n in range(10, 30)]
    note = "Not if the first repair cost less than 30."
    lessons = taught(instead(failed("w", hire(99)), 0, repairs(99)[:2], note=note), history=history)
    assert [last_call(lessons, repairs(7, *costs), hire(7)).kind for costs in ([], [3], [50])] == [
        "allow",
        "block",
        "allow",
    ]


def test_a_limit_that_no_value_comes_near_is_not_taken_as_borne_out():
    lessons = taught(instead(failed("w", hire(99)), 0, note="No bike with gears over 900."), history=CAREFUL)
    assert not lessons.proposals
    assert len(lessons.verdicts[0].readings) == 2


def test_a_number_alone_is_not_turned_round_to_fit_another_field():
    history = [run(f"c{n}", inspect(n), hire(n)) for n in range(10, 30)]
    wrong = failed("w", inspect(99, deposit=5), hire(99))
    assert not taught(instead(wrong, 1, note="Never when it blows over 20."), history=history).proposals


def test_a_fact_in_sight_that_fits_the_note_goes_before_one_that_was_not_looked_up():
    def rider(n):
        return "get_rider", {"bike_id": f"B{n}00"}, {"bike_id": f"B{n}00", "rider_gears": 1}

    history = [run(f"r{n}", inspect(n), *[rider(n)] * (n % 2), hire(n)) for n in range(10, 40)]
    wrong = failed("w", inspect(99, gears=30), hire(99))
    [proposal] = taught(instead(wrong, 1, note="No rider gets more than 21 gears."), history=history).proposals
    assert proposal.patch.when == "record(bike_id=args.bike_id).gears > 21"


def test_another_step_in_place_of_the_wrong_one_is_not_held_to_the_look_up_before_it():
    right = run("r", inspect(99, "faulty"), ("apologise", {"text": "not today"}, "ok"), outcome=None)
    lessons = taught(replace(pair(failed("w", hire(99)), right), note=NOTE), history=CAREFUL)
    assert [each.patch.rule.tools for each in lessons.proposals] == [("hire_out",)]
    assert decisions(lessons) == ["allow", "block", "require"]


SEEN = instead(failed("w", inspect(99, "faulty"), hire(99)), 1, note=NOTE)


def test_a_rule_that_lucky_runs_keep_lenient_comes_with_a_requirement_of_its_look_up():
    lessons = taught(SEEN, history=CAREFUL + LUCKY)
    guard, requirement = lessons.proposals
    assert (guard.patch.if_unknown, requirement.patch.rule.target) == ("skip", "get_bike")
    assert "as 10 of 31 recorded calls would have" in requirement.note
    assert decisions(lessons) == ["allow", "block", "require"]
    assert lessons.verdicts[0].covered_by == [guard.patch.id]


def test_a_rule_that_insists_needs_no_requirement():
    [guard] = taught(SEEN, history=CAREFUL).proposals
    assert guard.patch.if_unknown == "fire"


@pytest.mark.parametrize("status", ["active", "rejected"])
def test_the_requirement_is_proposed_once(status):
    guard, requirement = stand(taught(SEEN, history=CAREFUL + LUCKY))
    assert not taught(SEEN, history=CAREFUL + LUCKY, standing=[guard, replace(requirement, status=status)]).proposals


def test_the_requirement_comes_when_the_agent_starts_to_skip_the_look_up():
    cap = instead(failed("w", inspect(9), pay_back(9, 90)), 1, pay_back(9, 49)[:2], note="Never more than the deposit.")
    history = [run(f"p{n}", inspect(n), pay_back(n, 30)) for n in range(10, 20)]
    first = taught(cap, history=history)
    later = taught(cap, history=[*history, run("x", pay_back(5, 20), outcome=None)], standing=stand(first))
    assert [each.patch.rule.target for each in [*first.proposals, *later.proposals]] == [None, "get_bike"]


@pytest.mark.parametrize(
    ("note", "history", "smaller"),
    [
        ("Never pay back more than the deposit.", [], "allow"),
        ("Never pay back more than the deposit.", range(10, 20), "allow"),
        ("Pay back the deposit.", [], "allow"),
        ("Pay back the deposit.", range(10, 20), "rewrite"),
    ],
)
def test_a_cap_leaves_a_smaller_amount_alone(note, history, smaller):
    history = [run(f"p{n}", inspect(n), pay_back(n, 40 + n)) for n in history]
    lessons = taught(
        instead(failed("w", inspect(9), pay_back(9, 90)), 1, pay_back(9, 49)[:2], note=note), history=history
    )
    assert last_call(lessons, inspect(1), pay_back(1, 70)).args["amount"] == 41
    assert last_call(lessons, inspect(1), pay_back(1, 20)).kind == smaller


def test_a_stated_cap_needs_no_history():
    shown = instead(failed("w", pay_back(9, 500)), 0, pay_back(9, 400)[:2], note="At most 400.")
    [proposal] = taught(shown).proposals
    assert proposal.patch.when == "args.amount > 400"


def written(**patch):
    return Standing(Patch.of({"id": "written", "scope": {"tool": "hire_out"}} | patch), "active", False)


def test_a_patch_about_other_facts_that_stops_the_call_does_not_stand_for_the_note():
    other = written(when="record(bike_id=args.bike_id).deposit > 100", do={"block": "too dear"})
    lessons = taught(SEEN, history=CAREFUL, standing=[other])
    [proposal] = lessons.proposals
    assert lessons.verdicts[0].covered_by == [proposal.patch.id]


def test_a_patch_about_the_same_facts_does():
    same = written(when='record(bike_id=args.bike_id).condition != "ready"', do={"block": "not ready"})
    lessons = learn(LearnerInput([*CAREFUL, SEEN.wrong], [SEEN], standing=[same]))
    assert (lessons.proposals, lessons.verdicts[0].covered_by) == ([], ["written"])


def test_asking_a_person_contradicts_no_demonstration():
    asks = written(scope={"tool": "pay_back"}, when="args.amount > 100", do={"escalate": "large"})
    shown = instead(failed("w", pay_back(9, 500)), 0, pay_back(9, 400)[:2], note="At most 400.")
    assert not taught(shown, standing=[asks]).verdicts[0].contradicts
