"""Explaining runs, forgetting customers, and moving patches and workspaces."""

import gzip

import pytest

from anneal import Interceptor
from tests.builders import SUPPORT, VIP, episode, to_group

TO_A = {"ticket": "T", "group": "A"}
GUARD = {"id": "not-b", "scope": {"tool": "assign_ticket"}, "if_unknown": "fire", "do": {"escalate": "B is closed."}}


def work(shell, id, context=VIP, text="Hello"):
    with Interceptor.load(shell.workspace) as interceptor:
        run = interceptor.start(id, context)
        run.user_said(text)
        decision = run.before_tool("assign_ticket", TO_A)
        if decision.kind in ("allow", "rewrite"):
            run.after_tool(decision.tool, decision.args, "ok")
        run.finish("success")
    return decision


@pytest.fixture
def taught(support):
    support(
        "ingest", support.write("e.jsonl", [episode("bad", ("assign_ticket", TO_A), context=VIP | {"customer": 7})])
    )
    support("correct", "bad", "--step", 0, "--instead", "assign_ticket(ticket=T, group=B)", "--note", "VIP is for B")
    [learned] = support.json("learn")["proposed"]
    support("approve", learned["id"], "--reason", "Agreed.")
    support("rollout", learned["id"], "--percent", 100)
    support.id = learned["id"]
    return support


def test_why_names_the_version_the_facts_the_correction_and_the_approval(taught):
    work(taught, "r")
    told = taught("why", "r").stdout
    for part in (f"{taught.id}@1 matches", 'context.tier is "VIP"', "tester corrected bad", "VIP is for B", "Agreed."):
        assert part in told
    work(taught, "other", VIP | {"tier": "basic"})
    assert [row["id"] for row in taught.json("runs", "--patch", taught.id)] == ["r"]
    assert "it was ingested" in taught.error("why", "bad")


def test_why_a_patch_did_not_fire(support):
    def because(run, patch):
        return support.json("why", run, "--not", patch)["because"]

    support.propose(to_group("p", "B"))
    work(support, "early")
    support("approve", "p")
    support("rollout", "p", "--shadow")
    work(support, "shadowed")
    support("rollout", "p", "--percent", 100)
    support.release(GUARD | {"when": "context.amount == 13"}, GUARD | {"id": "far", "scope": {"reply": True}})
    for id, changes in {"basic": {"tier": "basic"}, "unlucky": {"amount": 13}, "plain": {}}.items():
        work(support, id, VIP | changes)
    assert [because(run, "p") for run in ("early", "shadowed", "basic", "unlucky", "plain")] == [
        "It was pending when the run started.",
        "It would have matched, but it was in shadow.",
        "Its condition did not hold.",
        "It matched, but not-b@1 took precedence.",
        "It did fire.",
    ]
    assert because("plain", "far") == "Nothing in the run was in its scope."
    assert 'context.tier is "basic"' in support("why", "basic", "--not", "p").stdout


def test_forgetting_one_customer_leaves_no_trace_and_a_whole_log(taught):
    work(taught, "hers", VIP | {"customer": 7}, "I am Zoë Quux")
    work(taught, "his", VIP | {"customer": 77}, "I am Zoë Quuxley")
    assert taught.json("forget", "--containing", "zoë quux") == {"erased": False, "episodes": 1, "ids": ["hers"]}
    gone = taught.json("forget", "customer=7", "--yes")
    assert (gone["episodes"], gone["corrections"]) == (2, 1)
    assert [row["id"] for row in taught.json("episodes") + taught.json("runs")] == ["his", "his"]
    assert not any(b'Quux"' in path.read_bytes() for path in taught.workspace.rglob("*") if path.is_file())
    assert taught.json("audit", "--verify")["ok"]
    assert taught.json("show", taught.id)["status"] == "active"
    assert taught.json("learn")["proposed"] == []


def test_forget_says_where_the_text_still_stands(support):
    support.propose(to_group("p", "B", "args.ticket == 'T-99'"))
    assert support.json("forget", "--containing", "T-99", "--yes")["still_in"] == ["p@1"]


def test_the_monitor_erases_what_has_expired(taught):
    for days, left in ((1, 1), (1e-9, 0)):
        taught.write(".anneal/settings.yaml", f"keep_episodes_days: {days:.9f}")
        taught("monitor", "--once")
        assert len(taught.json("episodes")) == left


def test_exported_patches_pass_a_check_and_arrive_pending_with_their_story(taught):
    taught("export", "patches", "out")
    assert taught.json("check", "--graph", SUPPORT, f"out/{taught.id}.yaml")["ok"]
    assert taught.json("import", "patches", "out")["proposed"] == []
    taught("import", "patches", "out", "--process", "other")
    here, there = taught.json("show", taught.id), taught.json("show", taught.id, "--process", "other")
    assert (there["status"], there["patch"]) == ("pending", here["patch"])
    assert there["provenance"]["corrections"] == here["provenance"]["corrections"]
    assert "approved by tester" in there["provenance"]["note"]


def test_patches_can_be_searched(taught):
    taught.propose(GUARD | {"when": "context.amount == 13"})
    filters = (["--search", "CLOSED 13"], ["--effect", "set_args"], ["--source", "written"], ["--tool", "get_ticket"])
    assert [[row["id"] for row in taught.json("patches", *f)] for f in filters] == [
        ["not-b"],
        [taught.id],
        ["not-b"],
        [],
    ]


@pytest.mark.parametrize("target", ["sqlite", "postgres"])
def test_a_backup_restores_whole_on_either_database(taught, target, request, monkeypatch):
    def all_of(shell):
        return [shell.json(*command.split()) for command in ("patches", "audit", "episodes", "corrections", "why r")]

    work(taught, "r")
    taught.write(".anneal/settings.yaml", "self_approval: true\n")
    taught("export", "workspace", "backup.gz")
    before = all_of(taught)
    assert "not empty" in taught.error("import", "workspace", "backup.gz", exit=1)
    monkeypatch.delenv("ANNEAL_DATABASE_URL", raising=False)
    if target == "postgres":
        request.getfixturevalue("new_postgres")()
    taught.workspace = taught.folder / "restored"
    monkeypatch.setenv("ANNEAL_WORKSPACE", "restored")
    whole = (taught.folder / "backup.gz").read_bytes()
    for damaged in (whole[:-30], gzip.compress(gzip.decompress(whole).replace(b"Agreed.", b"Forced."))):
        (taught.folder / "damaged.gz").write_bytes(damaged)
        assert "damaged.gz: " in taught.error("import", "workspace", "damaged.gz")
    taught("import", "workspace", "backup.gz")
    assert all_of(taught) == before
    assert (taught.workspace / "settings.yaml").read_text() == "self_approval: true\n"
    assert work(taught, "next").kind == "rewrite"
    assert taught.json("collect")["runs"] == 1


def test_an_emergency_block_is_not_exported(support):
    support("block", "assign_ticket", "--for", "1h", "--reason", "Hold on")
    assert support.json("export", "patches", "out")["files"] == []


def test_a_told_rule_can_be_reversed_after_an_import_and_a_tidy(anneal):
    def kinds():
        return [
            anneal.json("try", "Bash", f'command="{name} x"', "--process", "copy")["kind"] for name in ("pip", "npm")
        ]

    anneal("tell", "never run pip, and never run npm", "--yes")
    anneal("export", "patches", "out")
    for first in ("import patches out", "tidy"):
        for command in (first, "approve --all-passing", "rollout --all-approved --percent 100%"):
            anneal(*command.split(), "--process", "copy")
    assert kinds() == ["block", "block"]
    anneal("tell", "you can use pip again", "--yes", "--process", "copy")
    assert kinds() == ["allow", "block"]


def test_a_pause_is_named_by_why_and_by_verify(support):
    support.release(to_group("p", "B"))
    support("pause", "--reason", "Testing")
    work(support, "r")
    assert support.json("why", "r", "--not", "p")["because"] == "The process was paused when the run started."
    assert "paused" in support("verify").stdout


def test_tell_shows_why_a_rule_cannot_be_approved(support):
    assert "which the graph lacks" in support("tell", "never run pip").stdout


def test_an_answer_keeps_no_fact_that_no_condition_reads(support):
    bad = episode("bad", ("assign_ticket", TO_A), context=VIP | {"email": "x@example.com"})
    support("ingest", support.write("e.jsonl", [bad]))
    support("correct", "bad", "--step", 0, "--instead", "assign_ticket(ticket=T, group=B)", "--note", "VIP goes to B")
    [learned] = support.json("learn")["proposed"]
    support("ask", learned["id"], "--yes")
    assert support.json("forget", "email=x@example.com", "--yes")["still_in"] == []
