import time

import pytest

from anneal import Interceptor
from anneal.govern.rollout import Observation, Policy
from anneal.govern.upkeep.usage import is_unneeded
from anneal.model.bundle import read_bundle
from anneal.model.patch import Patch
from anneal.model.versions import Provenance
from anneal.runtime.bundles.paths import bundle_path
from anneal.services.workspace import Workspace
from anneal.store import patches
from anneal.store.tables import runs, standings
from tests.builders import episode

FIX = {"id": "fix", "scope": {"tool": "pay"}, "do": {"set_args": {"safe": True}}}


def guard(id, when, tool="pay", **fields):
    return {"id": id, "scope": {"tool": tool}, "when": when, "do": {"block": "No."}, **fields}


OVERLAPPING = [guard("a", "args.x == 1"), guard("b", "args.x == 2"), FIX | {"when": "args.x == 2"}]


def active(shell):
    return sorted(key for key, status in shell.statuses().items() if status == "active")


def traffic(shell, count, args, outcome=lambda decision: None):
    with Interceptor.load(shell.workspace) as interceptor:
        for number in range(count):
            run = interceptor.start(f"run-{number}")
            decision = run.before_tool("pay", args)
            if decision.kind != "block":
                run.after_tool("pay", decision.args, "ok")
            run.finish(outcome=outcome(decision))
    shell("collect")


def a_year_passes(shell):
    with Workspace(shell.workspace) as workspace, workspace.writing() as tx:
        tx.db.execute(runs.update().values(started=runs.c.started - 365 * 86400))
        tx.db.execute(standings.update().values(changed_at=f"{time.gmtime().tm_year - 2}-01-01T00:00:00.000+00:00"))


def configure(shell, text):
    (shell.workspace / "settings.yaml").write_text(text)
    shell("publish")


def retirements(shell):
    return {row["id"]: row["kind"] for row in shell.json("tidy")["retirements"]}


def test_a_merge_takes_the_usual_road_past_the_gate_and_back(anneal):
    anneal.release(*OVERLAPPING)
    anneal("ingest", anneal.write("good.jsonl", [episode("e", ("pay", {"x": 1}), outcome="success")]))
    [merge] = anneal.json("tidy")["proposed"]
    assert (merge["status"], merge["source"], merge["passes"]) == ("pending", "tidy", True)
    assert merge["scorecard"]["support"] == 0  # for which the gate would hold back a learned patch
    assert active(anneal) == ["a@1", "b@1", "fix@1"]
    assert "proposed 0 new merges" in anneal("tidy").stdout
    anneal("approve", "--all-passing")
    anneal("rollout", "--all-approved", "--percent", 100)
    assert active(anneal) == [f"{merge['id']}@1"]
    assert "args.x in [1, 2]" in anneal("show", merge["id"]).stdout
    anneal("rollback", merge["id"])
    assert active(anneal) == ["a@1", "b@1", "fix@1"]
    assert not anneal.json("tidy")["proposed"]
    anneal("audit", "--verify")


def test_a_rejected_merge_does_not_come_back_in_any_form(anneal):
    anneal.release(guard("wide", "args.x > 5"), guard("narrow", "args.x > 7"))
    assert anneal.json("tidy")["pending"] == ["wide@2"]
    anneal("reject", "wide")
    again = anneal.json("tidy")
    assert again["pending"] == again["retirements"] == []


def test_a_merge_is_held_back_once_a_part_has_changed(anneal):
    anneal.release(*OVERLAPPING)
    [first] = anneal.json("tidy")["pending"]
    anneal.release(guard("b", "args.x in [2, 3]"))
    assert not anneal.json("approve", "--all-passing")["approved"]
    again = anneal.json("tidy")
    assert (again["archived"], len(again["pending"])) == ([first], 1)
    anneal("approve", "--all-passing")
    anneal("retire", "a")
    assert "a has changed since" in anneal.error("rollout", "--all-approved", "--percent", 100, exit=1)


def test_a_required_patch_stays_and_what_it_subsumes_is_checked_again(anneal):
    user = guard("user", "args.x > 1", "mail", requires=["wide"])
    anneal.release(guard("wide", "args.x > 5"), guard("narrow", "args.x > 7"), user)
    assert not anneal.json("tidy", "--retire")["retired"]
    assert retirements(anneal) == {"narrow": "subsumed"}
    assert not anneal.json("tidy")["retirements"][0]["new"]
    anneal("rollback", "wide", "--with-dependants")
    assert anneal.json("tidy", "--retire") == {"retired": [], "left": ["narrow@1"]}


def test_idle_patches_are_retired_only_on_evidence_and_by_a_person(anneal):
    configure(anneal, "tidy: {min_runs: 5}")
    quiet = [guard(id, "args.x > 9", tool) for id, tool in [("idle", "pay"), ("unused", "fax"), ("dear", "mail")]]
    anneal.release(FIX, *quiet, guard("vital", "args.x > 9", "wipe", essential=True))
    traffic(anneal, 5, {"x": 1})
    assert not retirements(anneal)  # too young
    a_year_passes(anneal)
    assert not retirements(anneal)  # no traffic
    traffic(anneal, 5, {"x": 1})
    assert retirements(anneal) == {"idle": "idle", "unused": "unevaluated", "dear": "unevaluated"}
    anneal("tidy", "--keep", "dear")
    assert "Retired 2 patches" in anneal("tidy", "--retire").stdout
    assert active(anneal) == ["dear@1", "fix@1", "vital@1"]
    assert not retirements(anneal)


def test_the_holdout_spares_guards_on_writes_unless_asked(anneal):
    def shares():
        bundle = read_bundle(bundle_path(anneal.workspace, "default").read_bytes(), "")
        return {release.rule.id: release.percent for release in bundle.releases}

    anneal.release(FIX, guard("cap", "args.x > 9"), guard("vital", "args.y > 9", essential=True))
    assert shares() == {"fix": 100, "cap": 100, "vital": 100}
    configure(anneal, "tidy: {holdout_percent: 5}")
    assert shares() == {"fix": 95, "cap": 100, "vital": 100}
    configure(anneal, "tidy: {holdout_percent: 5, hold_out_guards: true}")
    assert shares() == {"fix": 95, "cap": 95, "vital": 100}


@pytest.mark.parametrize(("unpatched", "expected"), [("success", {"fix": "unneeded"}), ("failure", {})])
def test_the_holdout_shows_whether_a_patch_is_needed(anneal, unpatched, expected):
    configure(anneal, "tidy: {holdout_percent: 25}\nrollout: {min_runs: 30, margin: 0.2}")
    anneal.release(FIX)
    traffic(anneal, 300, {}, lambda decision: "success" if decision.kind == "rewrite" else unpatched)
    assert retirements(anneal) == expected


def test_a_patch_that_works_through_the_prompt_is_needed():
    def matches(one_held_out_in):
        return [Observation(number, 90, bool(number % one_held_out_in), 1) for number in range(3000)]

    assert is_unneeded(matches(10), Policy())
    assert not is_unneeded(matches(2), Policy())


def test_a_condition_that_went_unknown_is_flagged(anneal):
    anneal.release(guard("cap", "args.amount > 9", if_unknown="skip"))
    traffic(anneal, 12, {"cents": 1})
    traffic(anneal, 1, {"amount": 1})
    assert not anneal.json("tidy")["flags"]
    time.sleep(0.002)  # runs are ordered by the millisecond
    traffic(anneal, 12, {"cents": 1})
    [flag] = anneal.json("tidy")["flags"]
    assert "unknown in all 12 runs" in flag["reason"]


def test_the_flag_names_the_tool_that_changed(anneal):
    def load(argument):
        tools = {"pay": {"args": {"type": "object", "properties": {argument: {"type": "number"}}}}}
        graph = {"mined": True, "open": True, "tools": tools, "start": "s", "nodes": {"s": {"kind": "state"}}}
        anneal("graph", "load", anneal.write("graph.json", graph))

    load("amount")
    anneal.release(guard("cap", "args.amount > 9", if_unknown="skip"))
    load("cents")
    traffic(anneal, 12, {"cents": 1})
    assert "Since pay changed" in anneal("tidy").stdout


def test_the_flag_names_the_tool_that_no_longer_returns_a_record(anneal):
    def load(key):
        tools = {"pay": {}, "get": {"result": {"type": "object", "properties": {key: {}, "due": {}}}}}
        graph = {"mined": True, "open": True, "tools": tools, "start": "s", "nodes": {"s": {"kind": "state"}}}
        anneal("graph", "load", anneal.write("graph.json", graph))

    load("id")
    anneal.release(guard("cap", "record(id=args.id).due > 9", if_unknown="skip"))
    load("reference")
    traffic(anneal, 12, {"id": 1})
    assert "Since get changed" in anneal("tidy").stdout


def test_bad_input_gets_one_line(anneal):
    anneal.propose(FIX)
    assert "there is no patch" in anneal.error("tidy", "--keep", "fox")
    assert "anneal reject fix@1" in anneal.error("tidy", "--keep", "fix", exit=1)
    assert "not both" in anneal.error("tidy", "--keep", "fix", "--retire")


@pytest.mark.parametrize(
    ("id", "provenance", "managed"),
    [
        ("plain", Provenance(), False),
        ("plain", Provenance("chat"), True),
        ("plain", Provenance(compiled=True), True),
        ("sop.refunds.login", Provenance(), True),  # as version 0.1 stored a procedure's patch
    ],
)
def test_the_stored_provenance_says_what_tidy_spares(anneal, id, provenance, managed):
    patch = Patch.of({"id": id, "scope": {"tool": "pay"}, "do": {"block": "no"}})
    with Workspace(anneal.workspace) as workspace, workspace.writing() as tx:
        assert patches.add(tx, patch, provenance).provenance.managed == managed
