import json
import socket
import sys
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from datetime import date
from random import Random
from typing import Any

import pytest

from anneal.errors import InputError
from anneal.govern.replay import CorrectedEpisode, Replay, batches, executor_for, executors, replay
from anneal.model.trajectory import trajectory_of
from tests.govern.replay.generated import GRAPH, REVIEW, random_episode, random_patch


def replayed(executor: Executor | None, **options: Any) -> Replay:
    rng = Random(0)
    episodes = [random_episode(rng, f"e{number}") for number in range(200)]
    patches = [random_patch(rng, f"p{number}") for number in range(12)]
    corrected = {
        f"e{number}": CorrectedEpisode(right=trajectory_of(episodes[number + 1])) for number in range(0, 200, 7)
    }
    options |= {"corrected": corrected, "since": {"p5": date(2026, 1, 1)}, "executor": executor}
    return replay([*patches[2:], REVIEW], patches[:2], GRAPH, map(json.dumps, episodes), **options)


@pytest.fixture
def serial(monkeypatch: pytest.MonkeyPatch) -> Replay:
    """The answer from one batch. Later replays take many."""
    answer = replayed(None)
    assert answer.whole.caught and answer.whole.disturbed
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 5000)
    return answer


def test_batches_change_nothing_and_report_progress(serial: Replay) -> None:
    reports: list[tuple[int, int | None]] = []
    assert replayed(None, total=200, progress=lambda _, done, total: reports.append((done, total))) == serial
    assert len(reports) > 10
    assert (reports[0], reports[-1]) == ((0, 200), (200, 200))


def test_threads(serial: Replay) -> None:
    with ThreadPoolExecutor(3) as pool:
        assert replayed(pool) == serial


def test_processes(serial: Replay) -> None:
    with executor_for(2, None) as pool:
        assert pool is not None
        assert replayed(pool) == serial


def test_dask(serial: Replay) -> None:
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, processes=False, threads_per_worker=1, **options) as cluster:
        with pytest.raises(InputError, match="no workers"), executor_for(None, cluster.scheduler_address):
            pass
        cluster.scale(2)
        cluster.wait_for_workers(2)
        with executor_for(None, cluster.scheduler_address) as executor:
            assert replayed(executor) == serial


def test_a_slow_executor_is_not_sent_the_whole_history(monkeypatch: pytest.MonkeyPatch) -> None:
    class Lazy(Future[Any]):
        def __init__(self, work: Any) -> None:
            super().__init__()
            self.work = work

        def result(self, timeout: float | None = None) -> Any:
            return self.work()

    class Slow(Executor):
        def submit(self, work: Any, /, *args: Any, **kwargs: Any) -> Future[Any]:
            return Lazy(work)

    def episodes() -> Iterator[str]:
        for number in range(200):
            ahead.append(number - finished[-1])
            yield json.dumps({"id": str(number), "messages": []})

    ahead, finished = list[int](), list[int]()
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 1)
    replay([], [], None, episodes(), executor=Slow(), progress=lambda _, done, __: finished.append(done))
    assert (finished[-1], max(ahead)) == (200, batches.BATCHES_IN_FLIGHT - 1)


@pytest.mark.parametrize("workers", [None, 1])
def test_one_worker_needs_no_executor(workers: int | None) -> None:
    with executor_for(workers, None) as executor:
        assert executor is None


def test_bad_choices_are_refused(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, "distributed", None)
    for workers, scheduler, message in [(0, None, "0 workers"), (2, "x", "not both"), (None, "x", "`dask` extra")]:
        with pytest.raises(InputError, match=message), executor_for(workers, scheduler):
            pass


def test_a_scheduler_that_does_not_answer(monkeypatch: pytest.MonkeyPatch) -> None:
    pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match="no Dask scheduler answers") as caught, executor_for(None, address):
            pass
    assert "\n" not in str(caught.value)
