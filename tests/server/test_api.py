import json
import subprocess
import sys

import pytest

from anneal import Interceptor
from anneal.errors import StoreError
from anneal.store import episodes, fleet, runs
from tests.server.harness import CONTEXT, VIP, api_of, eventually, run_event

ASSIGN = {"method": "before_tool", "tool": "assign_ticket", "args": {"group": "A"}}


@pytest.fixture
def api(support):
    with api_of(support) as api:
        yield api


def stored(api):
    with api.workspace.reading() as tx:
        return {episode["id"]: episode for episode in map(json.loads, episodes.bodies(tx))}


def assigned(id, group, tier):
    call = {"id": "1", "function": {"name": "assign_ticket", "arguments": json.dumps({"group": group})}}
    messages = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "1", "content": "ok"}]
    return run_event(id, messages=messages, context={"tier": tier, "amount": 80})


def test_the_whole_road_over_http(support, api):
    good = [assigned(f"basic-{number}", "A", "basic") | {"outcome": "success"} for number in range(5)]
    api.report(*good, assigned("wrong", "A", "VIP"))
    instead = [{"tool": "assign_ticket", "args": {"group": "B"}}]
    api.post("correct", "contributor", corrections=[{"wrong": "wrong", "step": 0, "instead": instead}])
    [learned] = api.post("learn", "contributor")["proposed"]
    assert api.send("GET", f"patches/{learned['id']}").json()["author"] == "contributor"
    api.post("approve", "reviewer", patches=[f"{learned['id']}@1"])
    api.post("rollout", "reviewer", patches=[learned["id"]], percent=100)
    turn = {"start": {"id": "t", "context": CONTEXT}, "steps": [ASSIGN]}
    assert api.post("decide", "agent", **turn)["decisions"][0]["args"] == {"group": "B"}
    api.post("rollback", "reviewer", patch=learned["id"])
    assert api.post("decide", "agent", **turn)["decisions"][0]["kind"] == "allow"
    support("audit", "--verify")


def test_a_rollout_from_a_state_that_has_passed_is_refused(support, api):
    support.propose(VIP)
    assert api.send("POST", "reject", json={"patch": "vip", "status": "approved"}).status_code == 409
    support("approve", "vip")
    support("rollout", "vip", "--percent", 50)

    def promote(**expected):
        return api.send("POST", "rollout", json={"patches": ["vip"], "percent": 25} | expected)

    for stale in ({"status": "canary", "from_percent": 10}, {"status": "approved"}, {"from_percent": 0}):
        refusal = promote(**stale)
        assert (refusal.status_code, "in force for 50% of runs" in refusal.json()["error"]) == (409, True)
    assert promote(status="canary", from_percent=50).status_code == 200
    support("pause")
    [row] = api.send("GET", "patches").json()
    assert (row["percent"], row["acts_in_percent"]) == (25, 0)
    assert [row] == support.json("patches")


def test_a_pause_and_an_emergency_block_reach_a_run_in_progress(support, api):
    support.release(VIP)
    run = api.post("decide", start={"id": "t", "context": CONTEXT}, steps=[])["run"]
    block = {"tool": "assign_ticket", "reason": "It is down.", "seconds": 600}
    for route, body, kind in [("pause", {}, "allow"), ("resume", {}, "rewrite"), ("block", block, "block")]:
        api.post(route, "reviewer", "ada", **body)
        assert api.post("decide", run=run, steps=[ASSIGN])["decisions"][0]["kind"] == kind
    assert [block["by"] for block in api.send("GET", "status").json()["blocks"]] == ["ada"]


def test_a_result_fails_by_the_error_pattern_unless_the_host_says_otherwise(support, api):
    support.release(VIP | {"when": 'not called("get_ticket")', "do": {"block": "Read it first."}})
    read = {"method": "after_tool", "tool": "get_ticket", "result": "Error: no such ticket"}
    for said, kind in [({}, "block"), ({"error": False}, "allow")]:
        answer = api.post("decide", start={"id": "t", "context": CONTEXT}, steps=[read | said, ASSIGN])
        assert answer["decisions"][0]["kind"] == kind


def test_a_fixed_clock_goes_with_the_run(support, api):
    support.release(VIP | {"when": 'now < "2020"'})
    run = api.post("decide", start={"id": "t", "context": CONTEXT, "now": "2019-05-15"}, steps=[])["run"]
    assert api.post("decide", run=run, steps=[ASSIGN, {"method": "finish"}])["decisions"][0]["kind"] == "rewrite"
    assert support.json("episodes", "t")["time"] == "2019-05-15T00:00:00+00:00"


def test_an_etag_holds_on_every_server_until_a_release(support, api):
    etag = {"if-none-match": api.send("GET", "bundle").headers["etag"]}
    with api_of(support) as other:
        assert other.send("GET", "bundle", headers=etag).status_code == 304
        support.release(VIP)
        eventually(lambda: other.send("GET", "bundle", headers=etag).status_code == 200)
        assert other.send("GET", "bundle").json()["releases"][0]["patch"]["id"] == "vip"


def test_events_may_come_twice_and_in_any_order(api):
    outcome = {"type": "outcome", "id": "a", "time": 1, "outcome": "failure"}
    for batch in ([outcome], [run_event("a"), run_event("a")], [outcome, run_event("a")]):
        assert api.report(*batch)["accepted"] == len(batch)
    assert {id: episode["outcome"] for id, episode in stored(api).items()} == {"a": "failure"}


def test_a_bad_event_costs_only_itself(api):
    unstorable = run_event("odd", task="\ud800")
    bad = ["{broken", "[" * 100_000, {"type": "run"}, {"type": "gossip"}, unstorable]
    receipt = api.report(run_event("a"), *bad, "", run_event("b"))
    assert (receipt["accepted"], receipt["rejected"]) == (2, 5)
    assert [error["line"] for error in receipt["errors"]] == [2, 3, 4, 5, 6]
    assert stored(api).keys() == {"a", "b"}


def test_intake_bundles_and_tokens_on_postgresql(support, postgres):
    support("init")
    support.release(VIP, percent=50)
    with api_of(support) as api:
        api.post("decide", start={"id": "t", "context": CONTEXT}, steps=[ASSIGN, {"method": "finish"}])
        for _ in range(2):
            receipt = api.report(run_event("a"), run_event("nul\0"), run_event("b"))
            assert (receipt["accepted"], receipt["rejected"], stored(api).keys()) == (2, 1, {"t", "a", "b"})
        assert api.send("GET", "bundle").json()["releases"][0]["percent"] == 50
        assert 'status="canary"} 1' in api.send("GET", "metrics").text
        assert len(api.send("DELETE", "tokens/agent").json()["revoked"]) == 1


def test_nothing_is_acknowledged_while_the_database_fails(api, monkeypatch):
    def full(*_):
        raise StoreError("the database failed: disk is full", place="where")

    monkeypatch.setattr(runs, "add", full)
    response = api.send("POST", "events", content=json.dumps(run_event("a")))
    assert (response.status_code, response.json()["place"], stored(api)) == (503, None, {})


def test_events_from_other_languages_are_masked(api):
    said = [{"role": "user", "content": "It is hunter2-hunter2."}]
    api.report(run_event("a", context={"password": "hunter2-hunter2"}, messages=said))
    text = json.dumps(stored(api)["a"])
    assert "hunter2" not in text and text.count("<masked:") == 2


def test_a_run_goes_on_at_another_server_and_is_recorded_with_its_arm(support, api):
    once = {"id": "once", "scope": {"tool": "get_ticket"}, "when": 'called("get_ticket")', "do": {"escalate": "Again?"}}
    support.release(once)
    support.release(VIP, percent=50)
    look = {"method": "before_tool", "tool": "get_ticket", "args": "{}"}
    steps = [ASSIGN, look, look | {"method": "after_tool", "result": {"password": "hunter2-hunter2"}}]
    first = api.post("decide", start={"id": "t-1", "context": CONTEXT}, steps=steps)
    assert stored(api) == {}
    with api_of(support) as other:
        second = other.post("decide", run=first["run"], steps=[look, {"method": "finish", "outcome": "success"}])
    with Interceptor.load(support.workspace, record=False) as local:
        expected = local.start("t-1", CONTEXT).before_tool("assign_ticket", {"group": "A"}).kind
    assert [d["kind"] for d in first["decisions"] + second["decisions"]] == [expected, "allow", "escalate"]
    assert stored(api)["t-1"]["outcome"] == "success" and "hunter2" not in json.dumps(stored(api))
    with api.workspace.reading() as tx:
        assert [alert["kind"] for alert in fleet.latest_alerts(tx)] == ["escalation"]
        arm = tx.db.execute(runs.encounters.select().where(runs.encounters.c.patch == "vip@1")).one()
    assert (arm.enforced, arm.percent) == (expected == "rewrite", 50)


@pytest.mark.parametrize(
    ("route", "body", "told"),
    [
        ("decide", {"steps": []}, "give `start` or `run`"),
        ("decide", {"start": {"id": "a", "now": "soon"}, "steps": []}, "now cannot be 'soon'"),
        ("decide", {"run": "{}", "steps": []}, "not a saved run"),
        ("decide", {"start": {"id": "a"}, "steps": [{"method": "save"}]}, "'save'"),
        ("propose", {"patches": [VIP | {"wen": "True"}]}, "did you mean 'when'"),
        ("propose", {"patches": [VIP, VIP]}, "the same id"),
        ("propose", {"patches": [VIP | {"process": "bank"}]}, "?process=bank"),
        ("propose?process=suport", {"patches": [VIP]}, "did you mean 'support'"),
        ("events?process=suport", {}, "did you mean 'support'"),
        ("correct", {"corrections": [{"wrong": "gone", "note": "No."}]}, "there is no episode"),
        ("rollout", {"patches": ["vip"], "percent": 101}, "body.percent"),
        ("reject", {"patch": "vip"}, "there is no patch"),
    ],
)
def test_bad_input_is_told_in_one_line(api, route, body, told):
    assert told in str(api.post(route, status=400, **body))


def test_the_monitor_runs_inside_on_one_server_and_is_counted(support):
    support.release(VIP)
    with api_of(support) as api, api.workspace.database.exclusively("monitor"), api_of(support, True) as waiting:
        eventually(lambda: 'passes_total{result="elsewhere"}' in waiting.send("GET", "metrics").text)
    with api_of(support, monitor=True) as api:
        api.report(run_event("a"), "nonsense")
        eventually(lambda: 'passes_total{result="done"}' in api.send("GET", "metrics").text)
        assert {
            'anneal_events_total{result="rejected"} 1.0',
            'anneal_requests_total{route="events",status="200"} 1.0',
            'anneal_patches{process="support",status="active"} 1.0',
        } <= set(api.send("GET", "metrics").text.splitlines())


def test_other_commands_and_local_interceptors_do_not_import_the_server():
    code = """if True:
        import sys
        from anneal import Interceptor
        assert not {"anneal.runtime.bundles.remote", "cryptography"} & sys.modules.keys()
        import anneal.cli.app
        assert not {"fastapi", "uvicorn"} & sys.modules.keys()
    """
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
