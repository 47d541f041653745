"""Explanations, and labels, below the pages."""

import json

from anneal import Interceptor
from tests.server.harness import CONTEXT, VIP, api_of, run_event

NOT_B = {"id": "not-b", "scope": {"tool": "assign_ticket"}, "when": 'args.group == "B"', "do": {"block": "B is away."}}


def test_a_guard_that_stops_a_rewritten_call_is_explained_on_that_call(support):
    files = [word for patch in (VIP, NOT_B) for word in ("--with", support.write(f"{patch['id']}.json", patch))]
    tried = support.json("try", "assign_ticket", '{"group": "A"}', "--context", json.dumps(CONTEXT), *files)
    [guard] = [why for why in tried["why"] if why["patch"] == "not-b"]
    assert (tried["by"], guard["matched"], guard["terms"][0]["facts"]) == (["not-b"], True, {"args.group": "B"})


def test_a_rewrite_that_lacks_a_fact_names_it(support):
    patch = {"id": "own", "scope": NOT_B["scope"], "do": {"set_args": {"group": {"expr": "context.team"}}}}
    [why] = support.json("try", "assign_ticket", '{"group": "A"}', "--with", support.write("own.json", patch))["why"]
    assert [need["missing"] for need in why["needs"]] == [["context.team"]]


def test_a_check_that_fails_inside_the_interceptor_is_a_stop_too(support, monkeypatch):
    support.release(VIP)
    with Interceptor.load(support.workspace) as interceptor:
        monkeypatch.setattr("anneal.runtime.rulebook.Rulebook.shortcut", lambda *_: 1 / 0)
        interceptor.start("broken", CONTEXT).before_tool("assign_ticket", {"group": "A"})
    [step] = support.json("why", "broken")["steps"]
    assert (step["kind"], step["reason"]) == ("block", "This could not be checked (ZeroDivisionError).")


def test_a_hand_over_that_came_only_as_an_alert_is_explained(anneal):
    with api_of(anneal) as api:
        api.report(run_event("old"), {"type": "escalation", "uid": "uid-old-1", "id": "old", "reason": "Too long."})
    assert [(step["kind"], step["reason"]) for step in anneal.json("why", "old")["steps"]] == [
        ("escalate", "Too long.")
    ]


def test_a_label_is_taken_off_by_command_and_by_route(anneal):
    def outcomes():
        return [row["outcome"] for name in ("runs", "episodes") for row in anneal.json(name)]

    with api_of(anneal) as api:
        api.report(run_event("a") | {"outcome": "success"})
        assert anneal.json("label", "a", "None") == {"id": "a", "outcome": None}
        assert outcomes() == [None, None]
        assert api.post("label", "contributor", id="a", outcome="Failure") == {"id": "a", "outcome": "failure"}
        api.post("label", "agent", status=403, id="a", outcome=None)
        assert "none to take the label off" in anneal.error("label", "a", "")
        assert outcomes() == ["failure", "failure"]
        api.post("label", "contributor", id="a", outcome=None)
        assert outcomes() == [None, None]
