"""A bundle has the oldest format that holds it, and whoever changes it is told which interceptors it leaves behind."""

import json
import time

import pytest

from anneal import Interceptor
from anneal.model.bundle_formats import uses_in_graph, uses_in_rule
from anneal.model.patch import Patch
from anneal.runtime.bundles.paths import bundle_path, spool_path
from anneal.services.workspace import Workspace
from anneal.store.database import migrate
from anneal.store.tables import metadata
from tests.server.harness import api_of

OLD = {"id": "cap", "scope": {"tool": "refund"}, "when": "args.amount > 500", "do": {"block": "Too much. {why}"}}
NEW = OLD | {"id": "paid", "when": 'record(id=args.id).status != "paid"'}
NEWER = 'lower(user_text) == "yes"'
GRAPH = {"start": "a", "nodes": {"a": {"kind": "state", "final": True}}}


def bundle(shell):
    return json.loads(bundle_path(shell.workspace, "default").read_text())


def report(shell, name, **fields):
    """Leave a status in the spool. Without `format` it is what the first release writes."""
    (folder := spool_path(shell.workspace, "default")).mkdir(parents=True, exist_ok=True)
    status = {"type": "status", "name": name, "time": time.time(), "revision": 0, "dropped": 0} | fields
    (folder / f"status-{name}.jsonl").write_text(json.dumps(status))


def warnings(answer):
    return [finding["message"] for finding in answer["findings"] if finding["check"] == "bundle_format"]


@pytest.mark.parametrize(
    ("fields", "constructs"),
    [
        ({"when": 'any(x.a == {"b": 1} for x in result("t")) and sum(args.all) > count("t")'}, []),
        ({"when": 'len(results("t")) > position("t")'}, ["results", "position"]),
        ({"when": "startswith(agent_text, args.a if args.b else args.c)"}, ["startswith", "agent_text", "if-else"]),
        ({"when": "any(min(a, 1) > max(b) for a, b in zip(args.x, args.y))"}, ["zip", "min", "max"]),
        ({"let": {"unused": "1"}}, ["let"]),
        ({"do": {"set_args": {"a": [{"expr": "lower(args.a)"}]}}}, ["lower"]),
        ({"do": {"require": {"tool": "t", "expect": "record(id=1).ok"}}}, ["record"]),
        ({"when": None, "do": {"edit_graph": [{"add_edge": {"from": "a", "to": "a", "when": NEWER}}]}}, ["lower"]),
    ],
)
def test_what_a_patch_needs(fields, constructs):
    assert [use.construct for use in uses_in_rule(Patch.of(OLD | fields).rule)] == constructs


def test_what_a_graph_needs():
    rules = {"r": {"check": [{"tool": "t", "args": {"a": "min(args.a)"}, "holds": 'endswith(result.a, "x")'}]}}
    graph = {
        "nodes": {"j": {"kind": "judgment", "when": NEWER}},
        "edges": [{"from": "a", "to": "j", "when": "has(agent_text)"}, {"from": "a", "to": "b"}],
        "program": {"procedure": "p", "goals": {"g": {"when": NEWER}}, "rules": rules},
    }
    assert [use[:2] for use in uses_in_graph(graph)] == [
        ("the judgment j", "lower"),
        ("the edge a -> j", "agent_text"),
        *(("the procedure p", name) for name in ("lower", "min", "endswith")),
    ]


def test_keys_stay_out_of_the_bundle_and_an_edge_can_raise_its_format(anneal):
    anneal("graph", "load", anneal.write("g.json", GRAPH | {"keys": {"id": {}}}))
    assert (bundle(anneal)["format"], "keys" in bundle(anneal)["graph"]) == (1, False)
    anneal("graph", "load", anneal.write("g.json", GRAPH | {"edges": [{"from": "a", "to": "a", "when": NEWER}]}))
    assert bundle(anneal)["format"] == 2
    assert "the edge a -> a (lower)" in warnings(anneal.json("status"))[0]


def test_a_graph_that_old_interceptors_cannot_read_is_announced(anneal):
    report(anneal, "old-agent")
    assert warnings(anneal.json("graph", "load", anneal.write("g.json", GRAPH))) == []
    newer = anneal.write("g.json", GRAPH | {"edges": [{"from": "a", "to": "a", "when": NEWER}]})
    assert "Too old: old-agent." in warnings(anneal.json("graph", "load", newer))[0]
    assert "old-agent" in anneal("graph", "load", newer).stdout


def test_a_procedure_that_old_interceptors_cannot_read_is_announced(anneal):
    report(anneal, "old-agent")
    goal = {"says": "refund an order", "when": NEWER}
    file = anneal.write("p.json", {"procedure": "p", "goals": {"refund": goal}})
    assert "Too old: old-agent." in warnings(anneal.json("sop", "compile", file))[0]
    assert "old-agent" in anneal("sop", "compile", file).stdout


def test_a_reason_with_why_is_published_in_the_first_format(anneal):
    anneal.release(OLD)
    patch = bundle(anneal)["releases"][0]["patch"]
    assert (bundle(anneal)["format"], patch["template"]) == (1, "Too much. {why}")
    assert patch["do"]["block"].startswith("Too much. This is not allowed if the amount is more than 500")
    with Interceptor.load(anneal.workspace) as interceptor:
        assert "(900)" in interceptor.start("r").before_tool("refund", {"amount": 900}).reason


def test_a_release_that_old_interceptors_cannot_read_is_announced(anneal):
    report(anneal, "old-agent")
    report(anneal, "closed-agent", closed=True)
    report(anneal, "dead-agent", time=1)
    report(anneal, "new-agent", format=2)
    anneal.propose(NEW)
    anneal("approve", "paid")
    [waiting] = warnings(anneal.json("status"))
    assert bundle(anneal)["format"] == 1
    [released] = warnings(anneal.json("rollout", "paid", "--shadow"))
    assert bundle(anneal)["format"] == 2
    for told in (waiting, released):
        assert "paid (record)" in told
        assert told.endswith("emergency blocks included. Too old: old-agent.")
    assert "(too old)" in anneal("status").stdout


def test_an_emergency_says_whom_it_does_not_reach(anneal):
    anneal.release(OLD, NEW)
    report(anneal, "old-agent")
    assert "old-agent" in anneal("block", "refund", "--reason", "It is down.").stdout
    assert warnings(anneal.json("rollback", "cap"))
    assert (warnings(anneal.json("pause")), bundle(anneal)["format"]) == ([], 1)
    assert warnings(anneal.json("resume"))
    assert (warnings(anneal.json("rollback", "paid")), bundle(anneal)["format"]) == ([], 1)


def test_an_essential_patch_keeps_a_pause_from_old_interceptors(anneal):
    anneal.release(NEW | {"essential": True})
    report(anneal, "old-agent")
    with api_of(anneal) as api:
        assert "Too old: old-agent." in warnings(api.post("pause"))[0]


def test_a_fleet_that_is_up_to_date_is_not_warned_again(anneal):
    anneal.release(NEW)
    with Interceptor.load(anneal.workspace) as interceptor:
        interceptor._shared.spool.flush()
        status = anneal.json("status")
    assert (status["format"], status["interceptors"][0]["format"], warnings(status)) == (2, 2, [])
    assert warnings(anneal.json("status")) == []  # though it has closed
    report(anneal, "old-job", closed=True)
    assert warnings(anneal.json("status"))


def test_a_process_with_only_coding_rules_is_warned_once_an_old_interceptor_reports(anneal):
    anneal("tell", "don't use print in python code")
    anneal("approve", "--all-passing")
    assert warnings(anneal.json("status")) == []
    assert warnings(anneal.json("rollout", "--all-approved", "--percent", 100)) == []
    assert (warnings(anneal.json("status")), bundle(anneal)["format"]) == ([], 2)
    report(anneal, "old-agent")
    assert "Too old: old-agent." in warnings(anneal.json("status"))[0]
    report(anneal, "old-agent", closed=True)
    anneal.release(OLD)
    assert "No running interceptor has reported" in warnings(anneal.json("status"))[0]


def test_an_interceptor_stored_by_the_first_schema_reads_the_first_format(anneal):
    with Workspace(anneal.workspace) as workspace, workspace.database.transaction(write=True) as db:
        metadata.drop_all(db)
        db.exec_driver_sql("DELETE FROM alembic_version")
        migrate(db, "0001")
        db.exec_driver_sql(
            "INSERT INTO processes (name, is_default, revision, paused) VALUES ('default', TRUE, 0, FALSE)"
        )
        db.exec_driver_sql("INSERT INTO interceptors VALUES ('default', 'old-agent', 1, 0, 0, FALSE)")
    assert [(row["name"], row["format"]) for row in anneal.json("status")["interceptors"]] == [("old-agent", 1)]
