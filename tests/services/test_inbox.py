"""Escalated calls in the workspace: from an agent that follows the folder, and from events in any order."""

import json
import time
from itertools import permutations

import pytest

from anneal import Interceptor
from anneal.model.events import event_from
from anneal.services import approvals as inbox
from anneal.services.events import store_events
from anneal.services.workspace import Workspace
from anneal.store import approvals, audit

LARGE = {"id": "large", "scope": {"tool": "refund"}, "when": "args.amount > 100", "do": {"escalate": "Ask Kim."}}
REFUND = {"order": "W-1234", "amount": 500}
ID = "ap-" + "0" * 24
on_sqlite_alone = pytest.mark.parametrize("bare", ["sqlite"], indirect=True)


@pytest.fixture
def agent(anneal):
    anneal.release(LARGE)
    with Interceptor.load(anneal.workspace) as interceptor:
        yield interceptor


def ask(agent, id="chat", args=REFUND):
    """One request of a backend: a new run, which is gone afterwards."""
    run = agent.start(id, {"customer": id})
    run.user_said("My parcel never came.")
    decision = run.before_tool("refund", args)
    agent._shared.spool.flush()
    return decision


@on_sqlite_alone
def test_an_approval_reaches_a_later_run_once_and_only_with_those_arguments(anneal, agent):
    id = ask(agent).approval
    assert ask(agent).approval == id
    [listed] = anneal.json("approvals")
    assert (listed["id"], listed["args"], listed["patch"]) == (id, REFUND, "large@1")
    assert "Waiting for a person: 1 call." in anneal("status").stdout
    shown = anneal("approvals", "show", id).stdout
    assert all(text in shown for text in ("W-1234", "My parcel never came.", "more than 100"))

    assert anneal.json("approvals", "approve", id)["status"] == "approved"
    assert "tester has approved this call already" in anneal.error("approvals", "deny", id, exit=1)
    assert ask(agent, args=REFUND | {"amount": 501}).kind == "escalate"
    assert [ask(agent).kind, ask(agent).kind] == ["allow", "escalate"]
    assert [row["status"] for row in anneal.json("approvals", "--all") if row["id"] == id] == ["waiting", "used"]

    anneal("approvals", "deny", id, "--reason", "It was refunded before.")
    denied = ask(agent)
    assert (denied.kind, denied.reason) == ("block", "It was refunded before.")
    with Workspace(anneal.workspace) as workspace, workspace.reading() as tx:
        entries = audit.entries(tx, [id])
    assert [entry["action"] for entry in entries] == ["call approved", "approval used", "call denied"]
    assert [entry["detail"] for entry in entries] == [{"patch": "large@1"}] * 3
    anneal("audit", "--verify")


@on_sqlite_alone
def test_a_use_is_known_and_final_even_if_the_agent_reports_nothing(anneal, agent):
    anneal("approvals", "approve", id := ask(agent).approval)
    with Interceptor.load(anneal.workspace, record=False) as silent:
        for kind in ("allow", "escalate"):
            assert silent.start("chat").before_tool("refund", REFUND).kind == kind
            assert anneal.json("approvals", "show", id)["status"] == "used"


@on_sqlite_alone
def test_a_hosts_answer_closes_the_call_and_is_handed_to_no_other_run(anneal, agent, monkeypatch):
    monkeypatch.setattr(inbox, "ARRIVAL_SECONDS", 60)
    run = agent.start("chat")
    anneal("approvals", "approve", id := run.before_tool("refund", REFUND).approval)  # not yet spooled
    run.approve(id, by="ann")
    assert run.before_tool("refund", REFUND).kind == "allow"
    agent._shared.spool.flush()
    rows = anneal.json("approvals", "--all")
    assert [(row["status"], row["answer"]["by"]) for row in rows] == [("used", "ann"), ("lapsed", "tester")]
    assert ask(agent).kind == "escalate"

    agent.start("chat").approve(id, by="anyone")
    agent._shared.spool.flush()
    assert anneal.json("approvals") == []
    assert ask(agent).kind == "escalate"
    assert len(anneal.json("approvals")) == 1


@on_sqlite_alone
def test_calls_and_answers_expire(anneal, monkeypatch):
    (anneal.workspace / "settings.yaml").write_text("approval_seconds: 600")
    anneal.release(LARGE)
    monkeypatch.setattr(inbox, "ARRIVAL_SECONDS", 0)
    with Interceptor.load(anneal.workspace) as agent:
        assert agent._shared.book.bundle.settings["approval_seconds"] == 600
        unanswered, answered = ask(agent, "one").approval, ask(agent, "two").approval
        anneal("approvals", "approve", answered)
        monkeypatch.setattr(time, "time", lambda real=time.time: real() + 601)
        assert "has expired" in anneal.error("approvals", "approve", unanswered, exit=1)
        assert ask(agent, "two").kind == "escalate"
        assert [row["status"] for row in anneal.json("approvals", "--all")] == ["waiting", "lapsed", "expired"]
    assert list(anneal.workspace.glob("inbox/*/*")) == []


@on_sqlite_alone
def test_a_call_that_a_rollback_has_freed_waits_until_it_goes_ahead(anneal, agent, monkeypatch):
    monkeypatch.setattr(inbox, "ARRIVAL_SECONDS", 0)
    runs = [agent.start(id) for id in ("made", "kept")]
    made, kept = (run.before_tool("refund", REFUND).approval for run in runs)
    agent._shared.spool.flush()
    anneal("rollback", "large")
    with Interceptor.load(anneal.workspace) as later:
        assert later.restore(runs[0].save()).before_tool("refund", REFUND).kind == "allow"
        assert later.restore(runs[1].save()).before_tool("refund", {"amount": 501}).kind == "allow"
    assert [row["id"] for row in anneal.json("approvals")] == [kept]
    assert anneal.json("approvals", "show", made)["status"] == "freed"
    assert "has gone ahead" in anneal.error("approvals", "deny", made, exit=1)

    anneal.release(LARGE | {"when": "args.amount > 200"})
    with Interceptor.load(anneal.workspace) as later:
        assert ask(later, "made").approval == made
    assert [row["status"] for row in anneal.json("approvals", "--all") if row["id"] == made] == ["waiting", "freed"]


def test_events_in_any_order_and_twice_come_to_the_same(bare):
    now = time.time() - 100
    about = {"id": "chat", "run": "uid", "approval": ID}
    asks = [about | {"type": "escalation", "tool": "refund", "args": REFUND, "time": now + at} for at in (0, 1, 9)]
    answer = about | {
        "type": "answer",
        "approved": True,
        "by": "ann",
        "reason": "\0\ud800",
        "expires": now + 999,
        "time": now + 2,
    }
    events = [asks[0], answer, answer | {"used": True, "time": now + 3}, asks[2]]
    with Workspace(bare.workspace, create=True) as workspace, workspace.writing() as tx:
        for number, order in enumerate(permutations(events)):
            id = f"ap-{number:024}"
            for event in (*order, asks[1], *order):
                store_events(tx, [event_from(event | {"approval": id, "uid": f"{id}{event['time']}"})])
            calls = approvals.with_id(tx, id)
            assert sorted((call.status, call.tool) for call in calls) == [("used", "refund"), ("waiting", "refund")]
            assert [entry["action"] for entry in audit.entries(tx, [id])] == ["call approved", "approval used"]


def test_a_rule_that_people_always_approve_is_flagged_until_one_says_no(anneal, agent):
    (anneal.workspace / "settings.yaml").write_text("tidy: {min_answers: 2}")
    for id, flags in (("one", []), ("two", ["always_approved"])):
        anneal("approvals", "approve", ask(agent, id).approval)
        assert [flag["kind"] for flag in anneal.json("tidy")["flags"]] == flags
    assert "People approved all 2 calls" in anneal("show", "large").stdout
    anneal("approvals", "deny", ask(agent, "three").approval)
    expected = {"approved": 2, "denied": 1, "always_approved": False}
    assert anneal.json("show", "large")["answers"] == anneal.json("tidy")["answers"]["large@1"] == expected


def test_a_backup_keeps_the_calls_and_forgetting_erases_them(anneal, agent, monkeypatch):
    anneal("approvals", "deny", ask(agent, "one").approval, "--reason", "Zelda is a fraud.")
    ask(agent, "two", {"amount": 500, "note": "for Quentin only"})
    ask(agent, "three")
    anneal("export", "workspace", "backup.gz")
    calls = anneal.json("approvals", "--all")
    with monkeypatch.context() as copying:
        copying.delenv("ANNEAL_DATABASE_URL", raising=False)
        anneal("--workspace", "copy", "import", "workspace", "backup.gz")
        assert anneal.json("--workspace", "copy", "approvals", "--all") == calls

    anneal("forget", "customer=one", "--yes")
    anneal("forget", "--containing", "Quentin", "--yes")
    assert [row["run"] for row in anneal.json("approvals", "--all")] == ["three"]
    stored = b"".join(path.read_bytes() for path in anneal.workspace.rglob("*") if path.is_file())
    assert (b"Zelda" in stored, b"Quentin" in stored) == (False, False)
    (anneal.workspace / "settings.yaml").write_text("keep_episodes_days: 0.00000001")
    anneal("monitor", "--once")
    assert anneal.json("approvals", "--all") == []


@on_sqlite_alone
def test_a_secret_from_earlier_in_the_run_is_masked_in_the_call(anneal, agent):
    run = agent.start("chat")
    run.after_tool("log_in", {"password": "hunter2hunter2"}, "ok")
    id = run.before_tool("refund", {"amount": 500, "note": "use hunter2hunter2"}).approval
    agent._shared.spool.flush()
    shown = anneal.json("approvals", "show", id)
    assert ("hunter2" in json.dumps(shown), shown["args"]["note"][:12]) == (False, "use <masked:")


@on_sqlite_alone
def test_a_call_that_cannot_be_read_is_a_hand_over_and_not_a_question(anneal, agent):
    assert ask(agent, args="{broken").kind == "escalate"
    assert (anneal.json("approvals"), len(anneal.json("runs", "--waiting"))) == ([], 1)


@on_sqlite_alone
def test_bad_input_gets_one_line(anneal, monkeypatch):
    monkeypatch.setattr(inbox, "ARRIVAL_SECONDS", 0)
    for words in (["approve"], ["accept", ID], ["show", "nothing"], ["deny", ID], ["--reason", "x"]):
        assert anneal.error("approvals", *words).startswith("error: ")
