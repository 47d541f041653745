"""A stored assessment knows what it rests on, and is renewed when that changes."""

from pathlib import Path

import pytest

from anneal.model.findings import FindingsError
from anneal.services import assessments, renewal, reviews
from anneal.services.unlocked import JobTransactions
from anneal.services.workspace import Workspace
from anneal.store import patches

ROOT = Path(__file__).parents[2]
SCOPE = {"tool": "assign_ticket"}
VIP = {"id": "vip", "scope": SCOPE, "when": 'context.tier == "VIP"', "do": {"set_args": {"group": "B"}}}
LARGE = {"id": "large", "scope": SCOPE, "when": "context.amount > 500", "do": {"set_args": {"group": "finance"}}}


def stored(workspace, key="vip@1"):
    with workspace.reading() as tx:
        return renewal.as_of_now(tx, [patches.find(tx, key)])[0].assessment


def test_each_change_outdates_what_rests_on_it_and_renewal_agrees_with_show(anneal):
    anneal("ingest", ROOT / "examples/tickets.jsonl")
    anneal.propose(VIP)
    changes = [
        (["graph", "mine"], ["findings", "evidence"]),
        (["propose", anneal.write("large.json", LARGE)], ["findings"]),
        (["approve", "large"], ["findings"]),
        (["rollout", "large", "--percent", 100], []),
        (["rollback", "large"], ["findings"]),
        (["ingest", anneal.write("more.jsonl", [{"id": "new", "messages": []}])], ["episodes"]),
        (["label", "T-41", "success"], ["episodes"]),
        (["correct", "T-41", "--step", 1, "--note", "VIPs go to B"], ["evidence"]),
    ]
    with Workspace(anneal.workspace) as workspace:
        for command, outdated in changes:
            anneal(*command)
            assert stored(workspace)["outdated"] == outdated, command
            with workspace.reading() as tx:
                process = tx.process
            renewal.renew(workspace, process, ["vip@1"])
            now, shown = stored(workspace), anneal.json("show", "vip")
            assert now["outdated"] == []
            assert all(now[key] == shown[key] for key in ("passes", "objections", "impact", "scorecard"))
            assert [f["check"] for f in now["findings"]] == [f["check"] for f in shown["findings"]]


def test_patches_proposed_together_are_renewed_each_by_itself_unasked(anneal):
    anneal.propose(VIP, LARGE, VIP | {"id": "after", "requires": ["vip"], "excludes": ["large"], "priority": 1})
    with Workspace(anneal.workspace) as workspace:
        assert [renewal.renew_exclusively(workspace) for _ in range(2)] == [3, 0]
        found = {
            id: [(f["check"], f["severity"]) for f in stored(workspace, id)["findings"]] for id in ("large", "after")
        }
    assert found["large"] == [("conflict", "warning"), ("dependency", "warning")]
    assert found["after"] == [("dependency", "error"), ("dependency", "warning")]


def test_an_approval_checks_without_the_lock_and_again_after_another(anneal, monkeypatch):
    anneal.propose(VIP, LARGE)

    def overtaken(tx, versions):
        monkeypatch.setattr(reviews, "assess", assessments.assess)
        assessed = assessments.assess(tx, versions)
        anneal("approve", "large")
        return assessed

    monkeypatch.setattr(reviews, "assess", overtaken)
    with Workspace(anneal.workspace) as workspace:
        with pytest.raises(FindingsError):
            reviews.approve(JobTransactions(workspace, None, "ann"), ["vip"])
        assert (stored(workspace)["passes"], stored(workspace)["outdated"]) == (False, [])
    assert anneal.statuses() == {"vip@1": "pending", "large@1": "approved"}
