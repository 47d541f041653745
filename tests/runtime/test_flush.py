"""Hosts that are frozen or terminated."""

import signal
import subprocess
import sys
import time
from threading import Event
from types import SimpleNamespace

from anneal import Interceptor
from anneal.runtime import freshness, sync
from anneal.runtime.bundles.feeds import FileFeed
from anneal.runtime.recording import spool
from tests.builders import VIP, to_group
from tests.runtime.test_survival import eventually, group

HOST = """
import sys
from anneal import Interceptor
interceptor = Interceptor.load(sys.argv[1])
interceptor.start("last").finish("success")
sys.stdin.read()
"""


def test_a_flush_records_open_runs_and_they_go_on(anneal, monkeypatch):
    monkeypatch.setattr(sync, "WRITE_SECONDS", 3600)
    with Interceptor.load(anneal.workspace) as interceptor:
        run = interceptor.start("open")
        for calls in (1, 2):
            run.after_tool("pay", {}, "paid")
            assert interceptor.flush(60)
            anneal("collect")
            assert [(row["id"], row["calls"]) for row in anneal.json("episodes")] == [("open", calls)]
    assert Interceptor.from_patches([]).flush()


def test_a_flush_says_once_that_records_were_lost(anneal, monkeypatch):
    monkeypatch.setattr(spool, "MAX_EVENT_BYTES", 1)
    with Interceptor.load(anneal.workspace) as interceptor:
        interceptor.start("large").finish()
        assert [interceptor.flush(60), interceptor.flush(60)] == [False, True]


def test_a_flush_does_not_outwait_its_time_and_never_raises(anneal, monkeypatch):
    with Interceptor.load(anneal.workspace) as interceptor, monkeypatch.context() as patch:
        answered = Event()
        patch.setattr(FileFeed, "ship", lambda _: answered.wait())
        assert not interceptor.flush(0.01)
        answered.set()
        patch.setattr(FileFeed, "ship", lambda _: 1 / 0)
        assert not interceptor.flush(60)


def test_a_terminated_host_has_written_its_finished_runs_and_dies_as_it_would_have(anneal):
    with subprocess.Popen([sys.executable, "-c", HOST, anneal.workspace], stdin=subprocess.PIPE) as host:
        eventually(lambda: any(anneal.workspace.glob("spool/*/[0-9]*.jsonl")))
        host.terminate()
        assert host.wait() == -signal.SIGTERM
    assert anneal.json("collect")["runs"] == 1


def test_the_first_run_after_a_freeze_has_the_latest_bundle(support, monkeypatch):
    monkeypatch.setattr(FileFeed, "interval", 3600)
    monkeypatch.setattr(freshness, "WAIT_SECONDS", 60)
    with Interceptor.load(support.workspace) as interceptor:
        support.release(to_group("p", "B"))
        monkeypatch.setattr(freshness, "time", SimpleNamespace(time=lambda: time.time() + 600))
        assert group(interceptor.start("thawed", VIP)) == "B"


def test_a_server_that_is_down_is_waited_for_once(monkeypatch):
    clock, polls = SimpleNamespace(time=lambda: 0), []
    monkeypatch.setattr(freshness, "time", clock)
    monkeypatch.setattr(freshness, "WAIT_SECONDS", 60)
    fresh = freshness.Freshness(lambda: polls.append(1) or 1 / 0)
    for now in (1, 600, 601, 610):
        clock.time = lambda now=now: now
        fresh.ensure()
    assert polls == [1]
