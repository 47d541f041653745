import os
from uuid import uuid4

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from anneal import Interceptor
from anneal.services import workspace as tx
from anneal.store import search
from anneal.store.tables import metadata
from tests.builders import PATCHES, SUPPORT, VIP, episode, to_group

TO_A = {"ticket": "T", "group": "A"}


def groups(shell, runs=1, context=VIP):
    with Interceptor.load(shell.workspace) as interceptor:
        return [
            interceptor.start(f"r{n}", context).before_tool("assign_ticket", TO_A).args["group"] for n in range(runs)
        ]


def test_from_one_correction_to_an_enforced_patch(support):
    past = [episode("good", ("assign_ticket", TO_A), context=VIP | {"tier": "basic"}, outcome="success")]
    support("ingest", support.write("e.jsonl", [*past, episode("bad", ("assign_ticket", TO_A), context=VIP)]))
    assert "no step 5" in support.error("correct", "bad", "--step", 5, "--instead", "none")
    [correction] = support.json("correct", "bad", "--step", 0, "--instead", "assign_ticket(ticket=T, group=B)")["ids"]
    [learned] = support.json("learn")["proposed"]
    assert support.json("show", learned["id"])["provenance"]["corrections"] == [correction]
    assert support.json("learn")["proposed"] == []
    support("approve", "--all-passing")
    assert groups(support) == ["A"]
    support("rollout", "--all-approved", "--percent", 100)
    assert groups(support) + groups(support, context=VIP | {"tier": "basic"}) == ["B", "A"]
    support("rollback", learned["id"])
    assert groups(support) == ["A"]
    assert support.json("audit", "--verify")["ok"]


def test_a_correction_may_carry_its_episodes(anneal):
    wrong, right = (episode("same", ("assign_ticket", TO_A | {"group": group}), context=VIP) for group in "AB")
    file = anneal.write("c.jsonl", [{"wrong": wrong, "right": right}])
    assert [anneal.json("correct", file)["corrections"] for _ in "12"] == [1, 0]
    assert len(anneal.json("episodes")) == 2
    assert "c.jsonl:1: there is no episode 'x'" in anneal.error(
        "correct", anneal.write("c.jsonl", [{"wrong": "x", "note": "n"}])
    )


def test_only_legal_moves(support):
    support.propose(to_group("p", "B"))
    assert "p@1 is waiting for review (approve it first)" in support.error("rollout", "p", "--percent", 100, exit=1)
    support.error("rollback", "p", exit=1)
    support("reject", "p")
    support.error("approve", "p", exit=1)
    assert support.statuses() == {"p@1": "rejected"}


def test_approval_checks_against_what_is_approved_by_then(support):
    support.propose(to_group("first", "B"))
    support.propose(to_group("second", "finance", "context.amount > 500"))
    support.json("approve", "first", "second", exit=1)
    assert set(support.statuses().values()) == {"pending"}
    support("approve", "--all-passing")
    assert support.statuses() == {"first@1": "approved", "second@1": "pending"}
    [finding] = [f for f in support.json("approve", "second", exit=1)["findings"] if f["check"] == "conflict"]
    assert finding["witness"]["context"]["amount"] > 500


@pytest.mark.parametrize(("way", "group"), [("--narrow", "B"), ("--priority", "finance"), ("--supersede", "finance")])
def test_each_way_out_of_a_conflict(support, way, group):
    support.release(to_group("first", "B"))
    support.propose(to_group("second", "finance", "context.amount > 500"))
    support("resolve", "second", "first", way)
    support("approve", "second")
    support("rollout", "second", "--percent", 100)
    assert groups(support, context=VIP | {"amount": 600}) == [group]


def test_a_new_version_takes_over_by_canary_and_its_rollback_restores_the_old(support):
    support.release(to_group("p", "B"))
    support.release(to_group("p", "finance"), percent=20)
    early = groups(support, 300)
    assert 30 < early.count("finance") == 300 - early.count("B") < 90
    support("rollout", "p", "--percent", 60)
    assert all(later == "finance" for was, later in zip(early, groups(support, 300), strict=True) if was == "finance")
    support("rollout", "p", "--percent", 100)
    assert support.statuses() == {"p@1": "retired", "p@2": "active"}
    support("rollback", "p")
    assert (support.statuses(), set(groups(support, 50))) == ({"p@1": "active", "p@2": "rolled_back"}, {"B"})


def test_shadow_enforces_nothing(support):
    support.propose(to_group("p", "B"))
    support("approve", "p")
    support("rollout", "p", "--shadow")
    assert set(groups(support, 50)) == {"A"}


def test_a_dependant_is_never_stranded(support):
    support.propose(to_group("leaning", "B", "context.amount < 5", requires="base"), to_group("base", "B"))
    support("approve", "--all-passing")
    assert "roll base out" in support.error("rollout", "leaning", "--percent", 100, exit=1)
    support("rollout", "--all-approved", "--percent", 100)
    assert "--with-dependants" in support.error("retire", "base", exit=1)
    support("rollback", "base", "--with-dependants")
    assert set(support.statuses().values()) == {"rolled_back"}


def test_a_failing_example_stops_approval(support):
    support.propose(to_group("p", "B", examples=[{"context": VIP, "args": TO_A, "expect": "allow"}]))
    assert [f["check"] for f in support.json("approve", "p", exit=1)["findings"]] == ["example"]


def test_the_gate_is_configurable_and_a_person_may_overrule_it(support):
    good = [episode(f"e{n}", ("assign_ticket", TO_A), context=VIP, outcome="success") for n in range(3)]
    support("ingest", support.write("e.jsonl", good))
    support.propose(to_group("p", "B"))
    assert support.json("approve", "--all-passing")["approved"] == []
    support.write(".anneal/settings.yaml", "gate: {max_disturbd: 1}")
    assert "settings.yaml:1: gate: unknown key" in support.error("approve", "p")
    support.write(".anneal/settings.yaml", "")
    support("approve", "p")
    assert support.json("audit")[-1]["detail"]["overruled"]


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE audit SET actor = 'someone' WHERE seq = 2",
        "DELETE FROM audit WHERE seq = 2",
        "DELETE FROM audit WHERE seq = (SELECT max(seq) FROM audit)",
        "UPDATE patches SET body = replace(body, '\"B\"', '\"A\"')",
        "UPDATE standings SET percent = 5",
    ],
)
def test_tampering_shows(support, tampering):
    support.release(to_group("p", "B"))
    with tx.Workspace(support.workspace) as workspace, workspace.writing() as writing:
        writing.db.exec_driver_sql(tampering)
    assert support.json("audit", "--verify", exit=1)["faults"]


def test_a_bundle_that_a_crash_left_stale_is_written_by_the_next_command(support, monkeypatch):
    def die(*_, **__):
        raise OSError("the machine went down")

    with monkeypatch.context() as patched:
        patched.setattr(tx.BundleFiles, "write", die)
        support.propose(to_group("p", "B"))
        support("approve", "p")
        support.error("rollout", "p", "--percent", 100)
    assert groups(support) == ["A"]
    assert support.statuses() == {"p@1": "active"}
    assert groups(support) == ["B"]


def test_the_migrations_build_the_tables(anneal):
    with tx.Workspace(anneal.workspace) as workspace, workspace.reading() as reading:
        options = {"include_name": lambda name, kind, _: kind != "table" or not name.startswith(search.NAME)}
        assert compare_metadata(MigrationContext.configure(reading.db, opts=options), metadata) == []


def test_check_needs_no_workspace_and_names_the_line(bare):
    assert bare.json("check", "--graph", SUPPORT, PATCHES / "vip-to-team-b.yaml")["ok"]
    bare.write("p.yaml", "# A typo\n- id: p\n  scope: {tool: asign_ticket}\n  do: {block: no}")
    assert bare("check", "--graph", SUPPORT, "p.yaml", exit=1).stdout.startswith("p.yaml:2: error [existence]")


def test_try_says_why(support):
    support("propose", PATCHES / "read-before-assigning.yaml", PATCHES / "vip-to-team-b.yaml")
    call = ["try", "assign_ticket", "ticket=T, group=A", "--context", "tier=basic", "--with", "vip-to-team-b"]
    assert 'false   context.tier == "VIP"  (context.tier is "basic")' in support(*call).stdout
    call += ["--with", "read-before-assigning"]
    assert support.json(*call)["kind"] == "require"
    assert support.json(*call, "--after", 'get_ticket(ticket=T) -> {"status": "closed"}')["kind"] == "block"


def test_one_holder_of_a_job_at_a_time(anneal):
    job = f"job-{uuid4().hex}"  # PostgreSQL's locks span the schemas of tests that run side by side
    with tx.Workspace(anneal.workspace) as first, tx.Workspace(anneal.workspace) as second:
        with first.database.exclusively(job) as mine, second.database.exclusively(job) as theirs:
            assert (mine, theirs) == (True, False)
        with second.database.exclusively(job) as theirs:
            assert theirs


def test_a_second_folder_on_a_shared_database_gets_the_bundle(support):
    if not os.environ.get("ANNEAL_DATABASE_URL"):
        pytest.skip("only PostgreSQL is shared")
    support.release(to_group("p", "B"))
    support("rollback", "p", "--workspace", "elsewhere")
    assert support.statuses() == {"p@1": "rolled_back"}
    assert groups(support) == ["A"]


def test_a_bad_database_url_is_one_line_without_its_password(anneal, monkeypatch, tmp_path):
    for url, message in (
        ("mysql://u:hidden@h/d", "not a PostgreSQL URL"),
        (f"postgresql://u:hidden@/d?host={tmp_path}", "failed"),
    ):
        monkeypatch.setenv("ANNEAL_DATABASE_URL", url)
        line = anneal.error("patches")
        assert message in line
        assert "hidden" not in line


def test_a_rollback_tells_of_a_conflict_that_it_brings_back(support):
    support.release(to_group("old", "B"))
    support.release(to_group("new", "B", "context.amount < 5", supersedes="old"))
    support.release(to_group("third", "finance", "context.amount > 500"))
    assert [(f["check"], set(f["patches"])) for f in support.json("rollback", "new")["findings"]] == [
        ("conflict", {"old", "third"})
    ]


def test_a_scorecard_is_of_the_newest_episodes_and_replay_of_all(support):
    support(
        "ingest", support.write("e.jsonl", [episode(f"e{n}", ("assign_ticket", TO_A), context=VIP) for n in range(5)])
    )
    support("correct", "e0", "--step", 0, "--instead", "none")
    support.write(".anneal/settings.yaml", "scorecard_episodes: 2")
    [proposed] = support.propose(to_group("p", "B"))["proposed"]
    assert [flip["episode"] for flip in proposed["impact"]["flips"]] == ["e0", "e3", "e4"]
    assert support.json("replay")["whole"]["episodes"] == 5
