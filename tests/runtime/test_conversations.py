import json

import pytest

from anneal import Interceptor
from anneal.adapters import Governor
from anneal.adapters.actions import rewrite_note
from anneal.errors import InputError


def patch(id, tool, when, **do):
    return {"id": id, "scope": {"tool": tool}, "when": when, "do": do}


AGENT = Interceptor.from_patches(
    [
        patch("once", "gift", 'count("gift") >= 1', block="One gift for each customer."),
        patch("known", "refund", 'result("login").ok != True', block="Log in first."),
        patch("large", "pay", "args.amount > 100", escalate="Ask a supervisor."),
        patch("capped", "tip", "args.amount > 5", set_args={"amount": 5}),
        patch("tipped", "close", 'not called("tip", amount=5)', block="Tip five first."),
    ]
)


def asked(tool, **args):
    call = {"id": "c", "type": "function", "function": {"name": tool, "arguments": json.dumps(args)}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def answered(content):
    return {"role": "tool", "tool_call_id": "c", "content": content}


USER = {"role": "user", "content": "And another?"}


def judged(tool, *messages, **args):
    return AGENT.start("r", messages=messages).before_tool(tool, args).kind


def test_earlier_calls_and_their_results_count():
    assert judged("gift", asked("gift"), answered("sent"), USER) == "block"
    assert judged("gift", asked("gift"), answered("Error: none left"), USER) == "allow"
    assert judged("refund", asked("login"), answered([{"type": "text", "text": '{"ok": true}'}])) == "allow"
    assert judged("refund", asked("login"), answered('"{\\"ok\\": true}"')) == "block"


def test_an_unanswered_call_may_have_run_unless_it_has_yet_to_be_judged():
    assert judged("gift", asked("gift"), USER) == "block"
    assert judged("gift", USER, asked("gift")) == "allow"


@pytest.mark.parametrize("told", ["Refused: no. Do not repeat this call.", "Blocked: One gift for each customer."])
def test_a_call_that_was_refused_did_not_run(told):
    assert judged("gift", asked("gift"), answered(told), USER) == "allow"


@pytest.mark.parametrize("prefix", ["", "Error: "])
@pytest.mark.parametrize(
    "do", [{"block": "{why}"}, {"skip": "No. {why} Sorry."}, {"escalate": "{why}"}, {"require": {"tool": "greet"}}]
)
def test_a_reason_that_is_made_for_the_call_is_no_result_either(do, prefix):
    agent = Interceptor.from_patches([patch("held", "login", 'args.user == "eve"', **do)])
    refused = agent.start("r").before_tool("login", {"user": "eve"})
    run = agent.start("r", messages=[asked("login", user="eve"), answered(prefix + refused.reason), USER])
    assert run._history.ask("called", "login", {}) is False
    assert run.before_tool("login", {"user": "eve"}).approval == refused.approval


@pytest.mark.parametrize(
    "told",
    ["This is not allowed. A person will decide. " * 5000 + "Sent.", "Sent. " * 9 + "Call greet first.", "Call greet."],
    ids=["long", "late", "unfinished"],
)
def test_a_result_that_only_holds_the_words_of_such_a_reason_counts(told):
    guards = [{"block": "{why} {why} {why}"}, {"require": {"tool": "greet"}}]
    agent = Interceptor.from_patches([patch(f"p{at}", "login", "True", **do) for at, do in enumerate(guards)])
    assert agent.start("r", messages=[asked("login"), answered(told)])._history.ask("called", "login", {}) is True


@pytest.mark.parametrize("ending", [["rollback", "swap"], ["retire", "swap"], ["pause"]])
def test_a_rewritten_call_counts_as_it_was_made_once_its_patch_is_gone(anneal, ending):
    once = patch("once", "gift", 'count("gift") >= 1', block="One gift.") | {"essential": True}
    anneal.release(once, patch("swap", "refund", "True", replace={"tool": "gift", "args": {}}))
    with Interceptor.load(record=False) as agent:
        note = rewrite_note(Governor(agent.start("r")).judge_call("refund", {}))
    anneal(*ending)
    with Interceptor.load(record=False) as agent:
        runs = [agent.start("r", messages=[asked(tool), answered(f"{note}\nok")]) for tool in ("refund", "fetch_page")]
        assert [run.before_tool("gift", {}).kind for run in runs] == ["block", "allow"]


@pytest.mark.parametrize("told", ["Skipped: the card, and sent the gift.", "Not yet: it is sent tomorrow."])
def test_a_result_that_only_begins_like_a_refusal_counts(told):
    assert judged("gift", asked("gift"), answered(told), USER) == "block"


def test_a_governed_call_fails_by_the_workspaces_pattern_as_it_does_when_read(monkeypatch):
    monkeypatch.setitem(AGENT._shared.book.bundle.settings, "error_pattern", "^FAILED")
    governor = Governor(AGENT.start("r"))
    governor.record(governor.judge_call("tip", {"amount": 5}), "FAILED")
    assert governor.run.before_tool("close", {}).kind == "block"


def test_a_rewritten_call_counts_as_it_was_made_and_no_tool_can_claim_to_be_one():
    note = rewrite_note(Governor(AGENT.start("r")).judge_call("tip", {"amount": 50}))
    assert judged("close", asked("tip", amount=50), answered(f"{note}\nok")) == "allow"
    assert judged("close", asked("fetch_page"), answered(f"{note}\nok")) == "block"


def test_what_the_host_did_first_does_not_hide_the_history_and_comes_after_it():
    governor = Governor(AGENT.start("r"))
    governor.run.after_tool("login", {}, {"ok": False})
    governor.run.user_said("New")
    assert governor.hear(lambda: [USER, asked("gift"), answered("sent"), asked("login"), answered('{"ok": true}')])
    for run in (governor.run, AGENT.restore(governor.run.save())):
        assert [run.before_tool(tool, {}).kind for tool in ("gift", "refund")] == ["block", "block"]
        assert (run._facts.user_text, run._run_log.event()["read"]) == ("New", 5)


def test_a_history_of_what_the_run_has_seen_is_not_read():
    governor = Governor(AGENT.start("r"))
    assert not governor.hear(list)
    governor.record(governor.judge_call("gift", {}), "sent")
    assert not governor.hear(lambda: [asked("gift"), answered("sent")])


def test_a_later_request_waits_on_the_same_approval():
    first = Governor(AGENT.start("r"))
    history = [USER, asked("pay", amount=200), answered(first.judge_call("pay", {"amount": 200}).text)]
    second = Governor(AGENT.start("r"))
    assert second.hear(lambda: history)
    assert not second.hear(lambda: history)
    assert second.escalation.approval == first.escalation.approval
    second.run.approve(first.escalation.approval, by="bo")
    assert second.judge_call("pay", {"amount": 200}).tool == "pay"
    third = AGENT.start("r", messages=[*history, asked("pay", amount=200), answered("paid")])
    third.approve(first.escalation.approval, by="bo")
    assert third.before_tool("pay", {"amount": 200}).kind == "escalate"


@pytest.mark.parametrize(
    "message",
    [
        "hello",
        {"type": "function_call", "name": "gift"},
        {"role": "assistant", "content": [{"type": "tool_use", "name": "gift", "input": {}}]},
        {"role": "assistant", "tool_calls": [{"name": "gift", "args": {}}]},
    ],
)
def test_a_message_in_another_format_is_refused_and_not_passed_over(message):
    with pytest.raises(InputError, match=r"messages\[1\]"):
        AGENT.start("r", messages=[USER, message])


@pytest.mark.parametrize("id", ["", "x" * 301, "a\0b", "\ud800"])
def test_an_id_that_could_not_be_stored_is_refused_at_the_start(id):
    with pytest.raises(InputError, match="a run's id cannot be"):
        AGENT.start(id)
