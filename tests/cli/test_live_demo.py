"""The logic of `anneal demo --model`, with a simulated model. Its scores are no evidence of a gain."""

import json

from anneal.cli.demo.live import NEW, PRACTICE


def ignoring_the_tier(tickets):
    for ticket in tickets:
        arguments = json.dumps({"ticket": ticket.id, "group": "finance" if ticket.amount > 1000 else "A"})
        call = {"id": ticket.id, "type": "function", "function": {"name": "assign_ticket", "arguments": arguments}}
        yield from ({"tool_calls": [call]}, "Done.")


def test_a_mistake_is_corrected_and_measured_on_other_tickets(bare, scripted_model):
    assert not {ticket.amount for ticket in NEW} & {ticket.amount for ticket in PRACTICE}
    scripted_model.replies += ignoring_the_tier([*PRACTICE, *NEW, *NEW])
    story = bare.json("demo", "--model", scripted_model.name)
    assert story["corrections"] == 4
    assert (story["before"]["right"], story["after"]["right"]) == (8, 12)
    assert [row["status"] for row in bare.json("patches", "--workspace", "anneal-demo")] == ["active"]


def test_a_model_that_makes_no_call_leaves_nothing_to_learn(bare, scripted_model):
    scripted_model.replies += ["I would rather not."] * (len(PRACTICE) + 2 * len(NEW))
    story = bare.json("demo", "--model", scripted_model.name)
    assert story["released"] == []
    assert story["after"] == {"right": 0, "misrouted": 0, "unassigned": len(NEW), "repeated": 0}


def test_a_model_that_fails_is_one_line(bare, scripted_model):
    assert scripted_model.name in bare.error("demo", "--model", scripted_model.name)
