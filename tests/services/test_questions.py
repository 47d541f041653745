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
    anneal("correct", "bad", "--step", 0, "--instead", "assign_ticket(ticket=T, group=B)", "--note", "Wrong team")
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
