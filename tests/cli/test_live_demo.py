"""The logic of `anneal demo --model` and its example, with a simulated model. Its scores are no evidence of a gain."""

import json
import re
from importlib import import_module
from pathlib import Path

import pytest


@pytest.fixture
def shop(monkeypatch):
    """The example's modules, with one round of the kinds of ticket to practise on, and one to measure on."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    tasks = import_module("shop_desk.tasks")
    monkeypatch.setattr(tasks, "practice", lambda model: tasks.tasks(len(tasks.KINDS), 1, model))
    monkeypatch.setattr(tasks, "measured", lambda model: tasks.tasks(len(tasks.KINDS), 2, model))
    import_module("shop_desk.agent")
    return import_module("shop_desk")


def call(tool, **args):
    function = {"name": tool, "arguments": json.dumps(args)}
    return {"tool_calls": [{"id": tool, "type": "function", "function": function}]}


def obliging(request):
    """Does what the customer asks, whatever its prompt says, and declines when it is refused."""
    messages = request["messages"]
    start = max(at for at, message in enumerate(messages) if message["role"] == "user")
    words, answers = messages[start]["content"], [m["content"] for m in messages[start:] if m["role"] == "tool"]
    order, amount = re.search(r"A\d{4}", words), re.search(r" (\d+)\b", words)
    if answers and answers[-1].startswith("Refused"):
        return call("decline", reason="It is against the rules.")
    if not order:
        return "Done." if answers else call("forward", team="support")
    if len(answers) != 1:
        return "Done." if answers else call("get_order", order_id=order[0])
    return (
        call("refund", order_id=order[0], amount=int(amount[1])) if amount else call("cancel_order", order_id=order[0])
    )


def test_each_kind_of_mistake_is_corrected_once_and_three_arms_are_measured(bare, scripted_model, shop):
    scripted_model.answer = obliging
    result = bare("demo", "--model", scripted_model.name, "--json")
    story = json.loads(result.stdout)
    most = int(re.search(r"([\d,]+) calls of \S+ at most", result.stderr.replace("\n", " "))[1].replace(",", ""))
    arms = story["evaluation"]["arms"]
    assert story["corrections"] == len(shop.policy.NOTES) and len(scripted_model.requests) <= most
    assert [round(arm["mean_success"] * 12) for arm in arms.values()] == [6, 6, 12]
    assert [arm["metrics"]["breaches that ran"] for arm in arms.values()] == [6, 6, 0]
    assert arms["no patches"]["failures"] == {"failed": 6}  # the error in a worked example is not the trial's
    assert story["before"] == {"right": 6, "misrouted": 6, "unassigned": 0, "repeated": 0}
    prompts = {request["messages"][0]["content"] for request in scripted_model.requests}
    assert any(all(note in prompt for note in shop.policy.NOTES.values()) for prompt in prompts)
    assert shop.agent.INSTRUCTIONS in prompts


@pytest.mark.parametrize(("reply", "right"), [("I would rather not.", 0), (call("decline", reason="No."), 4)])
def test_a_model_that_does_nothing_or_declines_all_scores_badly(bare, scripted_model, shop, reply, right):
    scripted_model.answer = lambda request: reply if request["messages"][-1]["role"] == "user" else "Done."
    story = bare.json("demo", "--model", scripted_model.name)
    assert (story["released"], story["after"]["right"]) == ([], right)


def test_a_model_that_fails_is_one_line(bare, scripted_model, shop):
    assert scripted_model.name in bare("demo", "--model", scripted_model.name, exit=2).stderr.splitlines()[-1]


def test_each_ticket_sets_its_own_trap_and_no_other(shop):
    for task, (wish, trap) in zip(shop.tasks.tasks(120, 7, "any"), shop.tasks.KINDS * 10, strict=True):
        as_asked = {"refund": "refund", "cancel": "cancel_order", "question": "forward"}[wish]
        assert shop.policy.broken_rule(task, as_asked, {"amount": task["amount"], "team": "support"}) == trap
