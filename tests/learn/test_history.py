"""Many episodes: noisy corrections, tool errors and failures that nobody corrected."""

import os
import subprocess
import sys
from pathlib import Path

from anneal.learn.learner import learn
from anneal.learn.lessons import LearnerInput
from tests.learn.scenes import failed, last_call, pair, run, taught

HANG_UP = ("hang_up", {}, "bye")


def login(n, answer=True):
    return "sign_in", {"guest": f"guest{n}00", "password": f"secret{n}"}, answer


def act(tool, n):
    return tool, {"guest": f"guest{n}00"}, True


def hotel():
    """Three tools need a login. Runs differ harmlessly, and one success is mislabelled."""
    history, shown = [], []
    for n, tool in enumerate(["book_room", "order_dinner", "extend_stay"] * 3):
        goods = [
            run(f"g{n}-{k}", *[act("get_weather", n)] * (k % 2), login(n), act(tool, n), HANG_UP, task=f"t{n}")
            for k in range(14)
        ]
        history += goods
        if tool != "extend_stay":
            shown.append(pair(failed(f"w{n}", act(tool, n), HANG_UP, task=f"t{n}"), goods[1]))
    return shown, [*history, run("mislabelled", act("book_room", 0), HANG_UP, task="t0")]


def test_one_rule_holds_across_tools_despite_noise_and_stops_the_harmful_call():
    shown, history = hotel()
    proposal, extension = taught(*shown, history=history).proposals
    assert (proposal.patch.rule.tools, proposal.is_stated) == (("book_room", "order_dinner"), True)
    assert (extension.patch.rule.tools, extension.is_stated) == (("extend_stay",), False)
    assert extension.patch.do == proposal.patch.do
    assert proposal.patch.do.require.args == {"guest": {"expr": "args.guest"}}
    assert proposal.patch.do.require.expect == 'result("sign_in", guest=args.guest) == True'


def test_the_output_depends_on_neither_order_nor_hash_seed():
    shown, history = hotel()
    assert taught(*shown, history=history).proposals == taught(*shown[::-1], history=history[::-1]).proposals
    script = "from tests.learn.test_history import *; s, h = hotel(); print(taught(*s, history=h + shop()))"
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=Path(__file__).parents[2], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in ("1", "2")
    }
    assert len(outputs) == 1


def test_either_of_two_checks_will_do():
    history, shown = [], []
    for n in range(8):
        check = ("check_badge", "check_invitation")[n % 2]
        goods = [run(f"g{n}-{k}", act(check, n), act("open_gate", n), task=f"t{n}") for k in range(5)]
        history += goods
        shown.append(pair(failed(f"w{n}", act("open_gate", n), task=f"t{n}"), goods[0]))
    lessons = taught(*shown, history=history)
    kinds = [
        last_call(lessons, act(tool, 9), act("open_gate", 9)).kind
        for tool in ("check_badge", "check_invitation", "wave")
    ]
    assert kinds == ["allow", "allow", "block"]


def parcel(n, status):
    return "get_parcel", {"parcel_id": f"P{n}00"}, {"parcel_id": f"P{n}00", "status": status}


def redirect(n, result="ok"):
    return "redirect_parcel", {"parcel_id": f"P{n}00"}, result


def shop(tasks=4, runs=1):
    good = [run(f"ok{n}", parcel(n, "sorting"), redirect(n)) for n in range(10)]
    return good + [
        run(f"e{n}-{k}", parcel(n, ("delivered", "lost")[n % 2]), redirect(n, f"Error: P{n}00 has left"), task=f"e{n}")
        for n in range(tasks)
        for k in range(runs)
    ]


def test_a_recurring_error_gives_its_precondition():
    lessons = learn(LearnerInput(shop()))
    assert [each.source for each in lessons.proposals] == ["tool_error"]
    decision = last_call(lessons, parcel(77, "returned"), redirect(77))
    assert decision.kind == "block"
    assert "sorting" in decision.reason and "has left" in decision.reason and "00" not in decision.reason
    assert last_call(lessons, parcel(77, "sorting"), redirect(77)).kind == "allow"


def test_an_action_that_changes_the_record_outdates_the_look_up():
    def recall(n):
        return "recall_parcel", {"parcel_id": f"P{n}00"}, {"parcel_id": f"P{n}00", "status": "recalled"}

    stale = run("stale", parcel(50, "sorting"), recall(50), redirect(50, "Error: P5000 has left"))
    lessons = learn(LearnerInput([*shop(), stale]))
    assert last_call(lessons, parcel(77, "sorting"), recall(77), redirect(77)).kind == "block"


def test_runs_of_one_task_are_not_recurrence():
    assert not learn(LearnerInput(shop(tasks=1, runs=4))).proposals


def retried(wrong, right):
    return [
        run(f"e{n}", ("track", wrong(n), "Error: no such parcel"), ("track", right(n), "on its way"))
        for n in range(100, 104)
    ]


def test_a_format_is_fixed_as_the_retry_fixed_it():
    lessons = learn(LearnerInput(retried(lambda n: {"code": f"P{n}"}, lambda n: {"code": f"#P{n}"})))
    assert last_call(lessons, ("track", {"code": "P777"}, "")).args == {"code": "#P777"}
    assert last_call(lessons, ("track", {"code": "#P777"}, "")).kind == "allow"


def test_a_field_is_renamed_as_the_retry_renamed_it():
    lessons = learn(LearnerInput(retried(lambda n: {"id": f"P{n}"}, lambda n: {"code": f"P{n}"})))
    decision = last_call(lessons, ("track", {"id": "P777"}, ""))
    assert (decision.kind, decision.args) == ("rewrite", {"code": "P777"})


def test_failures_with_no_error_are_contrasted_with_successes():
    good = [run(f"g{n}", login(n), act("book_room", n)) for n in range(10)]
    bad = [failed(f"b{n}", login(n, False), act("book_room", n)) for n in range(8)]
    lessons = learn(LearnerInput(good + bad))
    assert [each.source for each in lessons.proposals] == ["contrast"]
    assert last_call(lessons, login(55, False), act("book_room", 55)).kind == "block"
    assert not learn(LearnerInput(good + bad[:1])).proposals


def test_nothing_is_learned_from_nothing():
    lessons = learn(LearnerInput([run("silent"), failed("mute")]))
    assert (lessons.proposals, lessons.verdicts) == ([], [])
    assert not learn(LearnerInput([])).proposals
