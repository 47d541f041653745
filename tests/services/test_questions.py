"""Boundary questions."""

import json

import pytest

from tests.builders import SUPPORT, VIP, episode

TO_A = {"ticket": "T", "group": "A"}


@pytest.fixture
def corrected(anneal):
    graph = (
        SUPPORT.read_text().replace("[basic, VIP]", "[basic, silver, gold, VIP]") + "classes: {premium: [VIP, gold]}"
    )
    anneal("graph", "load", anneal.write("graph.yaml", graph))
    good = episode("good", ("assign_ticket", TO_A), context=VIP | {"tier": "basic"}, outcome="success")
    anneal("ingest", anneal.write("e.jsonl", [good, episode("bad", ("assign_ticket", TO_A), context=VIP)]))
    anneal("correct", "bad", "--step", 0, "--instead", "assign_ticket(ticket=T, group=B)", "--note", "VIP goes to B")
    return anneal


@pytest.mark.parametrize(
    "policy",
    [
        lambda context: context["tier"] == "VIP",
        lambda context: context["tier"] in ("VIP", "gold"),
        lambda context: context["tier"] == "VIP" and context["category"] == "billing",
    ],
)
def test_a_few_answers_find_the_policy(corrected, policy):
    [learned] = corrected.json("learn")["proposed"]
    answers = 0
    while questions := corrected.json("ask"):
        corrected("ask", learned["id"], "--yes" if policy(questions[0]["case"]["context"]) else "--no")
        answers += 1
        assert answers <= 6
    assert len(corrected.json("show", learned["id"])["patch"]["examples"]) == answers > 0
    for tier in ("basic", "silver", "gold", "VIP"):
        for category in ("billing", "account"):
            context = VIP | {"tier": tier, "category": category}
            kind = corrected.json(
                "try", "assign_ticket", "group=A", "--context", json.dumps(context), "--with", learned["id"]
            )["kind"]
            assert (kind == "rewrite") == policy(context), context
    assert corrected.json("learn")["proposed"] == []


@pytest.mark.parametrize("reply", ["--yes", "--no"])
def test_a_recorded_call_is_asked_about_before_a_made_up_one(corrected, reply):
    [learned] = corrected.json("learn")["proposed"]
    assert "At step" not in corrected.json("ask")[0]["question"]
    context = VIP | {"tier": "gold", "email": "x@example.com"}
    seen = episode("seen", ("look_up", {}), ("assign_ticket", TO_A), context=context)
    corrected("ingest", corrected.write("more.jsonl", [seen]))
    [asked] = corrected.json("ask")
    assert asked["question"].startswith("At step 1 of seen the agent called assign_ticket, where ")
    assert "but the tier is not VIP" in asked["question"]
    assert "x@example.com" not in json.dumps(asked)
    corrected("ask", learned["id"], reply)
    tried = corrected.json("try", "assign_ticket", "group=A", "--context", json.dumps(context), "--with", learned["id"])
    assert (tried["kind"] == "rewrite") == (reply == "--yes")
    assert not any("of seen" in each["question"] for each in corrected.json("ask"))
