import asyncio
import gc
import json
import multiprocessing
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from anneal import Interceptor
from anneal.model.trajectory import trajectory_of
from anneal.runtime.bundles.paths import bundle_path
from anneal.runtime.recording import spool
from tests.builders import PATCHES, SUPPORT, VIP, to_group

TO_A = {"ticket": "T", "group": "A"}
ONCE = {"id": "once", "scope": {"tool": "pay"}, "when": "count('pay') >= 1", "do": {"block": "Once only."}}


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def group(run):
    return run.before_tool("assign_ticket", TO_A).args["group"]


def test_parallel_calls_from_threads_and_tasks_admit_one():
    interceptor = Interceptor.from_patches(ONCE)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            for run in (interceptor.start(str(n)) for n in range(200)):
                assert list(pool.map(lambda r: r.before_tool("pay", {}).kind, [run] * 8)).count("allow") == 1
    finally:
        sys.setswitchinterval(interval)

    async def tasks(run):
        return await asyncio.gather(*(asyncio.to_thread(run.before_tool, "pay", {}) for _ in range(8)))

    assert [d.kind for d in asyncio.run(tasks(interceptor.start("a")))].count("allow") == 1


def test_a_run_keeps_its_bundle_but_a_rollback_reaches_it(support):
    support.release(to_group("p", "B"))
    with Interceptor.load(support.workspace) as interceptor:
        old, revision = interceptor.start("old", VIP), interceptor.revision
        support.release(to_group("p", "finance"))
        eventually(lambda: interceptor.revision > revision)
        new, revision = interceptor.start("new", VIP), interceptor.revision
        assert (group(old), group(new)) == ("B", "finance")
        support("rollback", "p")
        eventually(lambda: interceptor.revision > revision)
        assert (group(old), group(new)) == ("B", "B")


def test_a_run_gets_what_stands_in_for_a_rolled_back_version_though_that_is_replaced_in_turn(anneal):
    def limit(amount):
        return {"id": "limit", "scope": {"tool": "pay"}, "when": f"args.sum > {amount}", "do": {"escalate": "Ask."}}

    anneal.release(limit(100))
    anneal.release(limit(10))
    with Interceptor.load(anneal.workspace) as interceptor:
        run = interceptor.start("r")
        run.before_tool("pay", {"sum": 50})
        anneal("rollback", "limit")
        anneal.release(limit(200))
        revision = json.loads(bundle_path(anneal.workspace, "default").read_text())["revision"]
        eventually(lambda: interceptor.revision == revision)
        assert [run.before_tool("pay", {"sum": sum}).kind for sum in (150, 500)] == ["allow", "escalate"]
        assert [decision["by"] for decision in run._run_log.event()["decisions"]] == [["limit@2"], ["limit@3"]]
    assert [call["patch"] for call in anneal.json("approvals")] == ["limit@3", "limit@2"]


def test_a_restored_run_counts_in_the_arm_that_it_began_in(anneal):
    anneal.release(ONCE | {"when": "True"}, percent=1)
    with Interceptor.load(anneal.workspace, record=False) as interceptor:
        assert (run := interceptor.start("r")).before_tool("pay", {}).kind == "allow"
    anneal("rollout", "once", "--percent", 99)
    with Interceptor.load(anneal.workspace, record=False) as interceptor:
        assert (run := interceptor.restore(run.save())).before_tool("pay", {}).kind == "block"
    assert json.loads(run.save())["arms"] == {"once@1": [False, 1]}


def test_a_pause_leaves_a_run_the_patch_that_an_essential_one_has_superseded(anneal):
    anneal.release(ONCE | {"essential": True})
    with Interceptor.load(anneal.workspace) as interceptor:
        run = interceptor.start("r")
        anneal.release(ONCE | {"id": "just-once", "essential": True, "supersedes": ["once"]})
        anneal("pause")
        revision = json.loads(bundle_path(anneal.workspace, "default").read_text())["revision"]
        eventually(lambda: interceptor.revision == revision)
        assert [run.before_tool("pay", {}).kind for _ in range(2)] == ["allow", "block"]


def test_the_workspace_variable_serves_where_there_is_no_local_workspace(anneal, monkeypatch, caplog):
    anneal.release(ONCE)
    monkeypatch.setenv("ANNEAL_WORKSPACE", str(anneal.folder / "other"))
    anneal("init")
    with Interceptor.load() as local:
        assert local._shared.book.rules
    assert "while commands act on ANNEAL_WORKSPACE" in caplog.text
    monkeypatch.chdir(anneal.folder / "other")
    with Interceptor.load() as named:
        assert not named._shared.book.rules


def test_rolling_back_an_edit_frees_a_run_in_progress(support):
    support("propose", PATCHES / "review-before-finance.yaml")
    support("approve", "--all-passing")
    support("rollout", "--all-approved", "--percent", 100)
    with Interceptor.load(support.workspace) as interceptor:
        run, call = interceptor.start("r", VIP | {"amount": 5000}), ("assign_ticket", TO_A | {"group": "finance"})
        assert run.before_tool(*call).kind == "require"
        support("rollback", "review-before-finance")
        eventually(lambda: run.before_tool(*call).kind == "allow")


def test_a_corrupt_or_missing_bundle_leaves_the_last_good_one(support, caplog):
    support.release(to_group("p", "B"))
    path = bundle_path(support.workspace, "support")
    with Interceptor.load(support.workspace) as interceptor:
        for spoil, message in ((lambda: path.write_text('{"format": 1'), "not a bundle"), (path.unlink, "cannot read")):
            spoil()
            eventually(lambda message=message: message in caplog.text)
            assert group(interceptor.start("r", VIP)) == "B"
        support("rollback", "p")
        eventually(lambda: group(interceptor.start("r", VIP)) == "A")


@pytest.mark.parametrize("on_error", ["allow", "block"])
def test_an_internal_error_follows_on_error(on_error, caplog):
    def broken(facts):
        raise RuntimeError("no")

    interceptor = Interceptor.from_patches(ONCE, on_error=on_error)
    interceptor._shared.book.matcher.by_tool["pay"] = broken
    assert interceptor.start("r").before_tool("pay", {"n": 1}).kind == on_error
    assert "RuntimeError" in caplog.text


def test_a_saved_run_goes_on_in_another_process(support):
    support.release(
        ONCE | {"scope": {"tool": "assign_ticket"}, "when": "count('assign_ticket') >= 1", "if_unknown": "fire"}
    )
    with Interceptor.load(support.workspace) as interceptor:
        run = interceptor.start("r", VIP)
        run.user_said("Hello")
        run.before_tool("assign_ticket", TO_A, call_id="1")
        saved = run.save()
    code = """if True:
        import sys
        from anneal import Interceptor
        run = Interceptor.load().restore(sys.stdin.read())
        print(run.before_tool("assign_ticket", {}).kind)
        run.after_tool("assign_ticket", {"group": "A"}, "done", call_id="1")
        run.finish("success")
    """
    assert subprocess.run([sys.executable, "-c", code], input=saved, capture_output=True, text=True).stdout == "block\n"
    support("collect")
    [episode] = support.json("episodes")
    assert (episode["id"], episode["outcome"], episode["calls"]) == ("r", "success", 1)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_forked_workers_record_their_own_runs_once(anneal):
    with Interceptor.load(anneal.workspace) as interceptor:
        interceptor.start("parent").finish("success")
        fork = multiprocessing.get_context("fork")
        workers = [fork.Process(target=lambda n=n: interceptor.start(f"child-{n}").finish("failure")) for n in range(2)]
        for step in ("start", "join"):
            for worker in workers:
                getattr(worker, step)()
    anneal("collect")
    assert sorted(row["id"] for row in anneal.json("episodes")) == ["child-0", "child-1", "parent"]


def test_a_full_disk_drops_events_and_counts_them(anneal, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(spool, "write_atomically", full)
    monkeypatch.setattr(spool, "MAX_QUEUED", 5)
    with Interceptor.load(anneal.workspace) as interceptor:
        for number in range(20):
            interceptor.start(str(number)).finish("success")
    assert interceptor.dropped == 20


def test_finished_runs_leave_nothing_behind(anneal):
    with Interceptor.load(anneal.workspace) as interceptor:

        def held_after(count):
            for number in range(count):
                run = interceptor.start(str(number), {"n": number})
                run.before_tool("t", {"n": number})
                run.finish()
            interceptor._shared.spool.flush()
            gc.collect()
            return tracemalloc.get_traced_memory()[0]

        tracemalloc.start()
        try:
            first, later = held_after(200), held_after(3000)
        finally:
            tracemalloc.stop()
    assert later - first < 3000 * 100  # a run that stayed would hold over 1,000 bytes; other threads hold a few


def test_a_run_becomes_the_episode_that_really_happened(support):
    support.release(to_group("p", "B"))
    with Interceptor.load(support.workspace) as interceptor:
        interceptor.report("r", "failure")
        run = interceptor.start("r", VIP | {"tier": "basic"})
        run.user_said("Hello")
        run.update_context({"tier": "VIP"})
        calls = [run.before_tool("get_ticket", {"ticket": "T"}), run.before_tool("assign_ticket", TO_A)]
        for call in reversed(calls):
            run.after_tool(call.tool, call.args, {"ok": True})
        run.agent_said("Done")
        run.finish()
    assert [support.json("collect")["runs"] for _ in "12"] == [1, 0]
    episode = support.json("episodes", "r")
    assert episode["outcome"] == "failure"
    kinds = [kind for kind, _ in trajectory_of(episode).events]
    assert kinds == ["user", "context", "call", "call", "result", "result", "agent"]
    sent = [call.args for call in trajectory_of(episode).calls]
    assert sent == [{"ticket": "T"}, TO_A | {"group": "B"}]
    vip_block = {"id": "q", "scope": {"tool": "get_ticket"}, "when": "context.tier == 'VIP'", "do": {"block": "no"}}
    assert "r, call 0" in support("replay", support.write("q.json", vip_block)).stdout


def test_decisions_go_out_as_spans():
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("test")
    run = Interceptor.from_patches(ONCE, tracer=tracer).start("r")
    with tracer.start_as_current_span("agent") as parent:
        run.before_tool("pay", {"card": "4111"})
        run.before_tool("pay", {"card": "4111"})
    _, blocked, _ = exporter.get_finished_spans()
    assert (blocked.attributes["anneal.decision"], blocked.attributes["anneal.patches"]) == ("block", ("once",))
    assert blocked.parent.span_id == parent.get_span_context().span_id
    assert "4111" not in blocked.to_json()


def test_guidance_holds_only_what_can_bear_and_keeps_its_budget():
    hint = {"id": "h", "scope": {"state": "assignment"}, "do": {"hint": "Be brief."}}
    interceptor = Interceptor.from_patches(
        [hint, ONCE | {"when": "args.n > 1"}, PATCHES / "vip-to-team-b.yaml"], SUPPORT
    )
    vip, basic = (interceptor.start("r", VIP | {"tier": tier}) for tier in ("VIP", "basic"))
    assert [len(run.guidance(["assign_ticket"]).splitlines()) for run in (vip, basic)] == [3, 2]
    assert "Once only" in vip.guidance()
    assert vip.guidance(max_tokens=25).splitlines()[1:] == ["- Be brief."]
    assert vip.guidance(max_tokens=1) == ""


def test_only_a_complete_read_may_be_made_without_the_model():
    run = Interceptor.from_patches(PATCHES / "read-before-assigning.yaml", SUPPORT).start("r", VIP)
    assert [run.can_make(run.before_tool("assign_ticket", args)) for args in (TO_A, {"group": "A"})] == [True, False]
    edit = Interceptor.from_patches(PATCHES / "review-before-finance.yaml", SUPPORT).start("r", VIP | {"amount": 5000})
    assert not edit.can_make(edit.before_tool("assign_ticket", {"group": "finance"}))
