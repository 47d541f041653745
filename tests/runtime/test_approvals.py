import time
from types import SimpleNamespace

import pytest

from anneal import Interceptor
from anneal.adapters import CallRefusedError, Governor, Toolbox
from anneal.adapters.actions import AllowedCall, ApprovalPause, Handover
from anneal.errors import InputError
from anneal.runtime.approvals import Answer


def guard(id, when, **do):
    return {"id": id, "scope": {"tool": "pay"}, "when": when, "do": do}


LARGE = guard("large", "args.amount > 100", escalate="Ask a supervisor.")
CALL = {"amount": 200, "to": "ann"}


def kinds(run, *calls):
    return [run.before_tool("pay", args).kind for args in calls]


def test_an_approval_lets_that_very_call_through_once_and_outlasts_save():
    agent = Interceptor.from_patches([LARGE])
    asked = (run := agent.start("r")).before_tool("pay", CALL)
    (run := agent.restore(run.save())).approve(asked.approval, by="bo")
    run.approve(asked.approval, by="cy")
    run = agent.restore(run.save())
    assert kinds(run, CALL | {"to": "eve"}, '{"to": "ann", "amount": 200.0}', CALL) == ["escalate", "allow", "escalate"]
    run.after_tool("pay", CALL | {"fee": 1}, "Error: declined")
    assert kinds(agent.restore(run.save()), CALL) == ["escalate"]


def test_other_patches_still_judge_an_approved_call_and_do_not_use_up_its_approval():
    closed = guard("closed", "context.closed", block="The desk is closed.")
    foreign = guard("foreign", 'args.to == "ann"', escalate="Ask compliance.")
    run = Interceptor.from_patches([LARGE, foreign, closed]).start("r", {"closed": False})
    run.approve((first := run.before_tool("pay", CALL)).approval, by="bo")
    run.approve((second := run.before_tool("pay", CALL)).approval, by="cy")
    assert {*first.by, *second.by} == {"large", "foreign"}
    run.update_context({"closed": True})
    assert kinds(run, CALL) == ["block"]
    run.update_context({"closed": False})
    assert kinds(run, CALL, CALL) == ["allow", "escalate"]


def test_an_approval_is_for_the_call_as_rewritten():
    run = Interceptor.from_patches([LARGE, guard("fee", "True", set_args={"amount": 500})]).start("r")
    asked = run.before_tool("pay", {"amount": 5})
    assert (asked.kind, asked.args) == ("escalate", {"amount": 500})
    run.approve(asked.approval, by="bo")
    assert kinds(run, {"amount": 5}, {"amount": 5}) == ["rewrite", "escalate"]


def test_the_host_is_shown_the_call_that_the_approval_is_for():
    governor = Governor(Interceptor.from_patches([LARGE, guard("fee", "True", set_args={"amount": 500})]).start("r"))
    governor.judge_call("pay", {"amount": 5})
    assert governor.escalation.args == {"amount": 500}


def test_a_denial_blocks_with_its_reason():
    agent = Interceptor.from_patches([LARGE])
    (run := agent.start("r")).deny(run.before_tool("pay", CALL).approval, by="bo", reason="Not this week.")
    decision = agent.restore(run.save()).before_tool("pay", CALL)
    assert (decision.kind, decision.reason, decision.approval) == ("block", "Not this week.", None)


def test_a_denial_holds_for_that_call_when_no_patch_escalates_it_any_more():
    patches = [guard("night", "context.night", escalate="Ask."), guard("round", "args.amount == 199", set_args=CALL)]
    agent = Interceptor.from_patches(patches)
    (run := agent.start("r", {"night": True})).deny(run.before_tool("pay", CALL).approval, by="bo")
    (run := agent.restore(run.save())).update_context({"night": False})
    assert kinds(run, CALL, CALL | {"amount": 199}, CALL | {"to": "eve"}) == ["block", "block", "allow"]


def test_a_denial_from_the_inbox_holds_once_that_is_out_of_reach():
    agent = Interceptor.from_patches([guard("night", "context.night", escalate="Ask.")])
    agent._shared.inbox = SimpleNamespace(answer=lambda _: None)
    (run := agent.start("r", {"night": True})).before_tool("pay", CALL)
    agent._shared.inbox.answer = lambda _: Answer(False, "bo", None, time.time() + 60)
    assert kinds(run, CALL) == ["block"]
    del agent._shared.inbox.answer
    (run := agent.restore(run.save())).update_context({"night": False})
    assert kinds(run, CALL) == ["block"]


def test_a_hosts_own_request_for_approval_is_not_looked_up_in_the_inbox():
    agent, looked_up = Interceptor.from_patches([]), []
    agent._shared.inbox = SimpleNamespace(answer=looked_up.append)
    for approval in (True, "../needed", ours := "ap-" + "0" * 24):
        (run := agent.start("r"))._was_asked({"approval": approval, "tool": "pay", "args": CALL})
        assert kinds(run, CALL, CALL) == ["allow", "allow"]
    assert looked_up == [ours]


@pytest.mark.parametrize("do", [{"set_args": {"amount": 195}}, {"replace": {"tool": "credit", "args": {"sum": 200}}}])
def test_an_approval_is_spent_by_a_call_that_is_rewritten_after_it(do):
    run = Interceptor.from_patches([LARGE, guard("change", "True", **do)]).start("r")
    run.approve(approval := run.before_tool("pay", CALL).approval, by="bo")
    made = run.before_tool("pay", CALL)
    run.after_tool(made.tool, made.args, "done")
    run.approve(approval, by="bo")  # as a host does that gives its stored answers to each request
    again = run.before_tool("pay", CALL)
    assert (made.kind, again.kind) == ("rewrite", "escalate")
    assert again.approval != approval


def test_an_approved_call_is_not_rewritten_a_second_time():
    agent = Interceptor.from_patches([LARGE, guard("fee", "True", set_args={"amount": {"expr": "args.amount + 5"}})])
    (governor := Governor(agent.start("r"))).judge_call("pay", {"amount": 100})
    governor = Governor(agent.restore(governor.run.save()))
    assert governor.escalation.args == {"amount": 105}
    governor.run.approve(governor.escalation.approval, by="bo")
    again = governor.before_model(["pay"])
    assert governor.judge_call(again.tool, again.args).args == {"amount": 105}


def test_the_call_that_waits_is_judged_again_when_it_is_sent_again():
    governor = Governor(Interceptor.from_patches([LARGE]).start("r"))
    governor.judge_call("pay", CALL)
    assert governor.escalation.approval in governor.judge_call("pay", CALL).text
    assert len(governor._unreported) == 1
    after_rollback = Governor(Interceptor.from_patches([]).restore(governor.run.save()))
    assert after_rollback.judge_call("pay", {"amount": 1}).kind == "escalate"
    assert isinstance(after_rollback.judge_call("pay", CALL), AllowedCall)
    assert after_rollback.escalation is None


def test_a_cancelled_call_keeps_its_approval_and_an_old_one_lapses(monkeypatch):
    run = Interceptor.from_patches([LARGE]).start("r")
    run.approve(run.before_tool("pay", CALL).approval, by="bo")
    for _ in range(2):
        assert run.before_tool("pay", CALL, call_id="c").kind == "allow"
        run.cancel("c")
    later = time.time() + 2 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert kinds(run, CALL) == ["escalate"]


def test_only_this_runs_approvals_are_taken_and_none_covers_unreadable_arguments():
    agent = Interceptor.from_patches([LARGE])
    run, other = agent.start("r"), agent.start("other")
    for approval in (None, "yes", other.before_tool("pay", CALL).approval):
        with pytest.raises(InputError):
            run.approve(approval, by="bo")
    run.approve(run.before_tool("pay", "{broken").approval, by="bo")
    assert kinds(run, "{other") == ["escalate"]


class OneUse:
    def __init__(self):
        self.answers = {}

    def answer(self, approval):
        return self.answers.get(approval)

    def use(self, approval):
        return self.answers.pop(approval, None) is not None


def test_of_two_copies_of_a_run_only_one_gets_the_inboxs_approval():
    agent = Interceptor.from_patches([LARGE])
    inbox = agent._shared.inbox = OneUse()
    asked = (run := agent.start("r")).before_tool("pay", CALL)
    inbox.answers[asked.approval] = Answer(True, "bo", None, time.time() + 60)
    assert [kinds(agent.restore(run.save()), CALL) for _ in range(2)] == [["allow"], ["escalate"]]
    inbox.answer = lambda approval: 1 / 0
    assert kinds(run, CALL) == ["escalate"]


def test_a_governed_run_waits_across_save_and_goes_on_with_the_approved_call():
    tool, paid = Toolbox(), []

    @tool
    def pay(amount: int):
        paid.append(amount)

    agent = Interceptor.from_patches([LARGE])
    run = agent.start("r")
    for amount in (200, 50):
        with Governor(run), pytest.raises(CallRefusedError):
            pay(amount)
        run = agent.restore(run.save())
    with Governor(run) as governor:
        assert isinstance(governor.before_model(["pay"]), Handover)
        run.approve(governor.escalation.approval, by="bo")
        made = governor.before_model(["pay"])
        assert isinstance(made, AllowedCall)
        pay(**made.args)
    with Governor(agent.restore(run.save())):
        pay(50)
    assert paid == [200, 50]


def test_once_the_user_has_spoken_again_the_model_is_only_told_of_the_answer():
    governor = Governor(run := Interceptor.from_patches([LARGE]).start("r"))
    governor.judge_call("pay", CALL)
    approval = governor.escalation.approval
    governor.user_said("Never mind.")
    run.approve(approval, by="bo")
    assert "A person has approved the call pay" in governor.before_model(["pay"]).guidance


def test_a_pause_holds_one_call_and_lets_the_others_go_on():
    governor = Governor(Interceptor.from_patches([LARGE]).start("r"), pause=True)
    paused = governor.judge_call("pay", CALL, can_pause=True)
    assert isinstance(paused, ApprovalPause)
    assert paused.request()["args"] == CALL
    assert isinstance(governor.judge_call("pay", {"amount": 5}, can_pause=True), AllowedCall)
