import json
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from types import SimpleNamespace

import pytest

from anneal import Interceptor
from anneal.cli import operations
from anneal.model.bundle import read_bundle
from anneal.runtime.bundles.paths import bundle_path
from anneal.runtime.rulebook import Rulebook
from anneal.services import alerts, monitor
from anneal.services.workspace import Workspace
from anneal.store import audit, patches

FIX = {"id": "fix", "scope": {"tool": "pay"}, "do": {"set_args": {"safe": True}}}
CAP = {"id": "cap", "scope": {"tool": "pay"}, "when": "args.amount > 100", "do": {"block": "Too much."}}
MAIL = {"id": "mail", "scope": {"tool": "mail"}, "do": {"block": "No mail."}}


def traffic(shell, runs, ending=lambda patched: {}, amount=lambda number: 1):
    """Returns the id of each run, and whether a patch acted in it."""
    acted = {}
    with Interceptor.load(shell.workspace) as interceptor:
        for number in range(runs):
            run = interceptor.start(id := f"run-{shell.sent + number}")
            acted[id] = run.before_tool("pay", {"amount": amount(number)}).kind != "allow"
            run.finish(**ending(acted[id]))
    shell.sent += runs
    return acted


def harms(patched):
    return {"outcome": "failure" if patched else "success"}


def helps(patched):
    return harms(not patched)


def moves(shell, exit=0):
    return [(move["kind"], move["patch"]) for move in shell.json("monitor", "--once", exit=exit)["moves"]]


def kind(shell, tool, **args):
    with Interceptor.load(shell.workspace) as interceptor:
        return interceptor.start("probe").before_tool(tool, args).kind


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def shell(anneal):
    anneal.sent = 0
    anneal.configure = lambda **settings: anneal.write(".anneal/settings.yaml", settings)
    anneal.configure(rollout={"min_runs": 10})
    return anneal


@pytest.fixture
def hook(shell):
    """A webhook on loopback. It gives the `answers` in turn, and then 200; None is no answer."""
    hook, released = SimpleNamespace(answers=[], received=[]), Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            hook.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if (answer := hook.answers.pop(0) if hook.answers else 200) is None:
                released.wait()
                return
            self.send_response(answer)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        hook.url = f"http://127.0.0.1:{server.server_port}/alerts"
        shell.configure(webhook={"url": hook.url})
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield hook
        released.set()
        server.shutdown()


def test_a_good_patch_takes_one_stage_at_a_time_and_the_log_has_the_numbers(shell):
    shell.release(FIX, percent=10)
    for percent in (50, 100):
        traffic(shell, 250, helps)
        assert moves(shell) == [("advanced", "fix@1")]
        assert moves(shell) == []
        assert shell.json("patches")[0]["percent"] == percent
    with Workspace(shell.workspace) as workspace, workspace.reading() as tx:
        last = audit.entries(tx)[-1]
    numbers = last["detail"]["numbers"]
    assert (last["actor"], numbers["patched"]["outcomes"] + numbers["control"]["outcomes"]) == ("monitor", 500)
    shell("audit", "--verify")


def test_a_rollback_takes_dependants_and_two_monitors_make_it_once(shell, hook):
    shell.release(FIX, percent=50)
    shell.release(MAIL | {"requires": ["fix"]}, percent=0)
    traffic(shell, 80, harms)
    with Workspace(shell.workspace) as one, Workspace(shell.workspace) as two, ThreadPoolExecutor() as pool:
        [move] = [move for found in pool.map(monitor.watch, (one, two)) for move in found]
    assert "So was what requires it: mail@1" in move.text
    assert set(shell.statuses().values()) == {"rolled_back"}
    assert [(alert["kind"], alert["patches"]) for alert in hook.received] == [("rollback", ["fix@1", "mail@1"])]


def test_the_monitor_rolls_back_before_it_checks_an_advance(shell, monkeypatch):
    shell.release(FIX, percent=50)
    traffic(shell, 250, helps)
    shell.release(CAP, percent=50)
    with Interceptor.load(shell.workspace) as interceptor:
        for number in range(80):
            run = interceptor.start(f"large-{number}")
            run.finish(**harms(run.before_tool("pay", {"amount": 500}).kind == "block"))
    plan, seen = monitor.releases.plan_rollout, []
    monkeypatch.setattr(monitor.releases, "plan_rollout", lambda *given: seen.append(shell.statuses()) or plan(*given))
    with Workspace(shell.workspace) as workspace:
        monitor.watch(workspace)
    assert seen == [{"fix@1": "canary", "cap@1": "rolled_back"}]


def test_outcomes_may_come_late_twice_or_never(shell):
    shell.release(FIX, percent=50)
    acted = traffic(shell, 120)
    assert moves(shell) == []
    assert "the outcome is known for 0 of" in shell("status").stdout
    with Interceptor.load(shell.workspace) as interceptor:
        for id in list(acted)[:80] * 2:
            interceptor.report(id, **harms(acted[id]))
    [trial] = shell.json("status")["rollouts"]
    assert trial["patched"]["outcomes"] + trial["control"]["outcomes"] == 80
    assert moves(shell) == [("rolled_back", "fix@1")]


def test_an_open_trial_forecasts_its_verdict(shell):
    shell.release(FIX, percent=50)
    traffic(shell, 60, lambda patched: {"outcome": "success"})
    assert "expect one in about" in shell("monitor", "--once").stdout


def test_a_patch_is_judged_by_its_own_metric(shell):
    shell.release(FIX | {"watch": {"metric": "loss", "better": "lower", "range": [0, 50]}}, percent=50)
    traffic(shell, 80, lambda patched: harms(patched) | {"metrics": {"loss": 0 if patched else 900}})
    [trial] = shell.json("status")["rollouts"]
    assert [trial["series"][-1][arm]["mean"] for arm in ("patched", "control")] == [0, 50]
    assert moves(shell) == [("advanced", "fix@1")]


@pytest.mark.parametrize(
    ("keys", "ending", "told"),
    [({"watch": {"alert_only": True}}, harms, "harm"), ({}, lambda patched: {} if patched else harms(False), "held")],
)
def test_alert_only_harm_and_uneven_coverage_are_told_once_and_move_nothing(shell, keys, ending, told):
    shell.release(FIX | keys, percent=50)
    traffic(shell, 80, ending)
    assert moves(shell) + moves(shell) == [(told, "fix@1")]
    assert shell.statuses() == {"fix@1": "canary"}


def test_nothing_advances_while_paused(shell):
    shell.release(FIX, percent=50)
    traffic(shell, 80, helps)
    shell("pause")
    assert moves(shell) == []
    shell("resume")
    assert moves(shell) == [("advanced", "fix@1")]


@pytest.mark.parametrize(("amount", "wires"), [(500, {"stopped"}), (None, {"stopped", "unknown"})])
def test_a_sudden_rate_trips_the_wire_of_an_active_patch(shell, hook, amount, wires):
    shell.release(CAP)
    traffic(shell, 500, amount=lambda number: 500 if number % 20 == 0 else 1)
    assert moves(shell) == []
    traffic(shell, 100, amount=lambda number: amount)
    assert moves(shell) + moves(shell) == [("tripwire", "cap@1")] * len(wires)
    assert {alert["numbers"]["wire"] for alert in hook.received} == wires
    assert shell.statuses() == {"cap@1": "active"}


def test_a_wire_can_roll_back_a_new_patch_that_blocks_everything(shell):
    shell.configure(tripwire={"roll_back": True})
    shell.release(CAP)
    traffic(shell, 40, amount=lambda number: 500)
    assert moves(shell) == [("rolled_back", "cap@1")]


def test_interceptor_errors_trip_a_wire(shell, monkeypatch):
    shell.release(FIX)
    monkeypatch.setattr(Rulebook, "in_force", lambda *_: 1 / 0)
    traffic(shell, 40)
    assert moves(shell) == [("tripwire", None)]


def test_pause_and_block_reach_a_run_in_progress(shell):
    shell.release(FIX, MAIL | {"essential": True})
    with Interceptor.load(shell.workspace) as interceptor:
        run = interceptor.start("long")
        for command, kinds in [
            (["pause", "--reason", "odd"], ["allow", "block"]),
            (["block", "pay", "--reason", "Fraud."], ["block", "block"]),
            (["rollback", "emergency-pay-1"], ["allow", "block"]),
            (["resume"], ["rewrite", "block"]),
        ]:
            shell(*command)
            revision = shell.json("status")["revision"]
            eventually(lambda: interceptor.revision == revision)  # noqa: B023
            assert [run.before_tool(tool, {}).kind for tool in ("pay", "mail")] == kinds
    shell("audit", "--verify")


def test_a_pause_keeps_what_an_essential_patch_requires(shell):
    shell.release(FIX, CAP, MAIL | {"essential": True, "requires": ["fix"]})
    assert shell.json("pause", "--reason", "odd")["in_force"] == ["fix@1", "mail@1"]
    bundle = read_bundle(bundle_path(shell.workspace, "default").read_text(), "bundle")
    assert [release.key for release in bundle.releases] == ["fix@1", "mail@1"]
    assert "PAUSED by tester" in shell("status").stdout


def test_blocks_add_up_and_expire_without_the_monitor(shell, monkeypatch):
    shell("block", "pay", "--for", "1h", "--reason", "Fraud.", "--when", "args.amount > 9")
    shell("block", "pay", "--for", "3h", "--reason", "Bug.", "--when", "args.amount < 0")
    assert [kind(shell, "pay", amount=amount) for amount in (10, 5, -1)] == ["block", "allow", "block"]
    assert shell("status").stdout.count("BLOCKED pay") == 2
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + 7200)
    assert [kind(shell, "pay", amount=amount) for amount in (10, -1)] == ["allow", "block"]
    assert moves(shell) == [("expired", "emergency-pay-1@1")]


def test_a_block_may_cut_off_the_graph_but_not_misspell_it(support):
    assert "assign_ticket" in support("block", "asign_ticket", "--reason", "Down.", exit=1).output
    support("block", "assign_ticket", "--reason", "Down.")
    assert kind(support, "assign_ticket", group="A") == "block"


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--for", "soon"], "not a duration"),
        (["--for", "30d"], "7 days at most"),
        (["--when", "args.("], "when:"),
        (["--reason", " "], "needs a reason"),
        (["--process", "defualt"], "did you mean 'default'"),
    ],
)
def test_a_bad_block_gets_one_line(shell, args, words):
    assert words in shell.error("block", "pay", "--reason", "Down.", *args)
    assert shell.statuses() == {}


@pytest.mark.parametrize("url", ["ftp://127.0.0.1/", "http://", "http://127.0.0.1:port/", "hooks"])
def test_a_bad_webhook_gets_one_line(shell, url):
    shell.configure(webhook={"url": url})
    assert "webhook.url" in shell.error("status")


def test_manual_rollbacks_and_escalations_reach_the_webhook(shell, hook):
    shell.release(MAIL | {"do": {"escalate": "Ask Kim."}})
    assert kind(shell, "mail") == "escalate"
    shell("rollback", "mail", "--reason", "Noisy.")
    assert moves(shell) + moves(shell) == []
    texts = ["[default] mail@1 was rolled back. Noisy.", "[default] Run probe needs a person: Ask Kim."]
    assert [alert["text"] for alert in hook.received] == texts
    [interceptor] = shell.json("status")["interceptors"]
    assert (interceptor["behind"], interceptor["dropped"]) == (True, 0)


@pytest.mark.parametrize("answer", [500, 302, None])
def test_a_failed_delivery_is_tried_again_after_a_wait(shell, hook, monkeypatch, answer):
    shell.configure(webhook={"url": hook.url, "timeout": 20 if answer else 0.2})
    hook.answers = [answer]
    shell("pause")
    assert moves(shell, exit=1) + moves(shell) == [("fault", None)]
    assert "(not delivered)" in shell("status").stdout
    shell.configure(webhook={"url": hook.url})
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + alerts.FIRST_RETRY_SECONDS)
    assert moves(shell) + moves(shell) == []
    first, second = hook.received
    assert first == second


def test_a_fault_in_one_process_does_not_stop_another(shell, monkeypatch):
    shell("publish", "--process", "broken")
    shell.release(FIX, percent=50)
    traffic(shell, 80, harms)
    tripped = monitor.tripped
    monkeypatch.setattr(monitor, "tripped", lambda tx: 1 / 0 if tx.process == "broken" else tripped(tx))
    assert moves(shell, exit=1) == [("fault", None), ("rolled_back", "fix@1")]


def test_a_canary_does_not_advance_without_what_it_requires(shell):
    shell.release(MAIL)
    shell.release(FIX | {"requires": ["mail"]}, percent=50)
    traffic(shell, 80, helps)
    with Workspace(shell.workspace) as workspace, workspace.writing() as tx:
        patches.move(tx, patches.find(tx, "mail"), "retired")
    [move] = shell.json("monitor", "--once")["moves"]
    assert move["text"].startswith("fix@1 stays at 50%: fix requires mail")


def test_the_monitor_goes_on_until_it_is_interrupted(shell, monkeypatch):
    shell.release(FIX, percent=50)

    def interrupt():
        raise KeyboardInterrupt

    between = [lambda: traffic(shell, 80, harms), interrupt]
    monkeypatch.setattr(operations, "time", SimpleNamespace(sleep=lambda _: between.pop(0)()))
    assert "fix@1 was rolled back" in shell("monitor").stdout
