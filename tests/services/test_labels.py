"""Whose word on an outcome stands, and what the audit log says of it."""

import json

import pytest

from tests.builders import episode

ID = "ann@example.com"
RUN = episode(ID, ("get", {}), outcome="success")
LONGER = episode(ID, ("get", {}), ("put", {}), outcome="success")
LONGER["messages"][: len(RUN["messages"])] = RUN["messages"]


def outcome(anneal):
    return anneal.json("episodes", ID)["outcome"]


@pytest.mark.parametrize(("label", "stored"), [("failure", "failure"), ("none", None)])
def test_no_ingest_overwrites_a_persons_label(anneal, label, stored):
    anneal("ingest", anneal.write("e.jsonl", [RUN]), "--time", "2024-05-15")
    anneal("label", ID, label)
    timed = {"time": "2024-05-15T00:00:00Z"}
    for name, content in [
        ("same.jsonl", [RUN | timed]),
        ("untimed.jsonl", [RUN]),
        ("table.csv", f"id,outcome\n{ID},pass\n"),
        ("longer.jsonl", [LONGER]),
        ("claims.jsonl", [LONGER | {"outcome_set_by": "person"}]),
    ]:
        tally = anneal.json("ingest", anneal.write(name, content))
        assert (tally["kept_label"], tally["relabelled"], outcome(anneal)) == (1, 0, stored), name
    assert len(anneal.json("episodes", ID)["messages"]) == len(LONGER["messages"])


def test_a_table_of_outcomes_outranks_the_trace_and_gives_way_to_a_later_table(anneal):
    file = anneal.write("e.jsonl", [RUN])
    anneal("ingest", file, anneal.write("o.csv", f"id,outcome\n{ID},fail\n"))
    assert "1 kept the label given earlier" in anneal("ingest", file).stdout
    assert outcome(anneal) == "failure"
    anneal("ingest", anneal.write("o.csv", f"id,outcome\n{ID},pass\n"))
    assert outcome(anneal) == "success"
    assert [entry["subject"] for entry in anneal.json("audit")] == ["1 episode"] * 2


def test_a_label_is_audited_and_the_log_names_its_episode_only_while_that_is_stored(anneal):
    anneal("ingest", anneal.write("e.jsonl", [RUN]))
    for _ in "12":
        anneal("label", ID, "Failure")
    [entry] = anneal.json("audit")
    assert (entry["action"], entry["episode"]) == ("label", ID)
    assert entry["detail"] == {"outcome": "failure", "was": "success"}
    assert f"({ID})  label" in anneal("audit").stdout

    anneal("forget", "--containing", ID, "--yes")
    anneal("ingest", anneal.write("e.jsonl", [RUN | {"id": "another"}]))
    assert anneal.json("audit")[0]["episode"] is None
    assert ID not in json.dumps(anneal.json("audit"))
    assert anneal.json("audit", "--verify")["ok"]
