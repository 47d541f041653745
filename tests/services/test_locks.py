"""An emergency never waits. Long work is held at a known point, and the emergencies must get through meanwhile."""

import json
import os
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event
from uuid import uuid4

import pytest

from anneal import Interceptor
from anneal.errors import InputError, RefusedError
from anneal.model.episode import Correction
from anneal.services import corrections, emergencies, episodes, events, graphs, ingestion, transfer, turns
from anneal.services.event_batches import receive
from anneal.services.unlocked import JobTransactions
from anneal.services.workspace import Workspace
from anneal.store import database
from tests.builders import episode

PATIENCE = 60  # after which a test fails; none waits so long when all is well


@pytest.fixture
def workspace(anneal, monkeypatch):
    monkeypatch.setattr(database, "WAIT_SECONDS", 20)
    monkeypatch.setenv("PGAPPNAME", uuid4().hex)  # to tell its connections from those of other tests
    with Workspace(anneal.workspace) as opened:
        yield opened


@pytest.fixture
def tiny_turns(monkeypatch):
    monkeypatch.setattr(turns, "TURN_SECONDS", 0)


def emergency(anneal):
    """All three, and an event. With the write lock held elsewhere, the first would fail."""
    anneal("block", "pay", "--reason", "drill")
    anneal("pause")
    anneal("rollback", anneal.json("status")["blocks"][0]["patch"])
    outcome = json.dumps({"type": "outcome", "id": "r", "time": 1, "outcome": "success"}).encode()
    with Workspace(anneal.workspace) as workspace:
        assert receive(workspace, None, [outcome])[0].accepted == 1


def during(monkeypatch, owner, name, action):
    """Do `action` when this function is first called. Returns a list that then has its result."""
    function, done = getattr(owner, name), []

    def held(*args, **options):
        monkeypatch.setattr(owner, name, function)
        done.append(action())
        return function(*args, **options)

    monkeypatch.setattr(owner, name, held)
    return done


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def someone_waits(workspace):
    if workspace.database.is_sqlite:
        with workspace.database.exclusively("queue") as is_free:
            return not is_free
    with workspace.reading() as tx:
        return tx.db.exec_driver_sql(
            "SELECT count(*) FROM pg_stat_activity"
            " WHERE wait_event = 'advisory' AND application_name = current_setting('application_name')"
        ).scalar()


def count(workspace):
    with workspace.reading() as tx:
        return episodes.count(tx)


def many(number):
    return [episode(f"e{n}", ("pay", {"amount": n})) for n in range(number)]


def test_a_waiting_writer_goes_before_the_next_turn(workspace, tiny_turns, monkeypatch):
    monkeypatch.setattr(database, "QUEUE_SECONDS", PATIENCE)
    paused = []

    def pause():
        with workspace.writing() as tx:
            emergencies.pause(tx)

    def work(tx, part):
        paused.append(emergencies.present_pause(tx) is not None)
        if part == 0:
            pool.submit(pause)
            until(lambda: someone_waits(workspace))

    with ThreadPoolExecutor() as pool:
        turns.in_turns(workspace.writing, range(2), work)
    assert paused == [False, True]


def test_a_writer_that_is_suspended_in_the_queue_stops_nobody(anneal, workspace, monkeypatch):
    monkeypatch.setattr(database, "QUEUE_SECONDS", 0.01)
    with workspace.database.exclusively("queue"):
        assert anneal.json("pause")["changed"]


@pytest.mark.parametrize("command", ["ingest", "correct"])
def test_a_slow_pipe_holds_no_lock(anneal, workspace, command):
    os.mkfifo(pipe := anneal.folder / "pipe.jsonl")
    line = many(1)[0] if command == "ingest" else {"wrong": many(1)[0], "step": 0, "instead": []}
    take = {
        "ingest": lambda: ingestion.ingest(workspace, None, [pipe]),
        "correct": lambda: corrections.correct_many(workspace, None, corrections.read_corrections(pipe)),
    }
    with ThreadPoolExecutor() as pool:
        taking = pool.submit(take[command])
        with pipe.open("w") as file:  # which returns once the other end is being read
            print(json.dumps(line), file=file, flush=True)
            emergency(anneal)
        taking.result()
    assert count(workspace) == 1


def between_turns(monkeypatch, workspace, action):
    """Do `action` before the second write. Returns a list that then has the number of episodes at that point."""
    writing, seen, calls = workspace.writing, [], []

    def held(*args, **options):
        calls.append(None)
        if len(calls) == 2:
            seen.append(count(workspace))
            action()
        return writing(*args, **options)

    monkeypatch.setattr(workspace, "writing", held)
    return seen


@pytest.mark.parametrize("work", ["ingest", "correct", "collect"])
def test_a_bulk_write_takes_turns(anneal, workspace, tiny_turns, monkeypatch, work):
    given = many(turns.BATCH_ITEMS + 1)
    seen = between_turns(monkeypatch, workspace, lambda: anneal("block", "pay", "--reason", "drill"))
    if work == "ingest":
        ingestion.ingest(workspace, None, [anneal.folder / anneal.write("e.jsonl", given)])
    elif work == "correct":
        placed = [(None, Correction.of({"wrong": each, "step": 0, "instead": []})) for each in given]
        assert len(corrections.correct_many(workspace, None, placed).new) == len(given)
    else:
        with Interceptor.load(anneal.workspace) as interceptor:
            for each in given:
                interceptor.start(each["id"]).finish()
        events.collect(workspace)
    assert 0 < seen[0] < count(workspace) == len(given)


@pytest.mark.parametrize(
    "last, complaint",
    [
        ("{", f"e.jsonl:{turns.BATCH_ITEMS + 2}"),
        (json.dumps(episode("e0", ("other", {}))), "another episode has the id 'e0'"),
        (json.dumps(episode("old", ("other", {}))), "another episode has the id 'old'"),
    ],
)
def test_bad_input_after_many_turns_worth_stores_nothing(anneal, workspace, tiny_turns, last, complaint):
    anneal("ingest", anneal.write("old.jsonl", [episode("old", ("pay", {}))]))
    text = "".join(f"{json.dumps(each)}\n" for each in many(turns.BATCH_ITEMS + 1)) + last
    assert complaint in anneal.error("ingest", anneal.write("e.jsonl", text))
    assert count(workspace) == 1


def test_an_outcome_without_its_episode_stores_nothing(anneal, workspace, tiny_turns):
    files = anneal.write("e.jsonl", many(2)), anneal.write("o.csv", "id,outcome\ne0,failure\nnone,success\n")
    assert "there is no episode 'none'" in anneal.error("ingest", *files)
    assert count(workspace) == 0


def test_an_id_that_is_taken_between_turns_is_reported(anneal, workspace, tiny_turns, monkeypatch):
    rival = anneal.write("rival.jsonl", [episode(f"e{turns.BATCH_ITEMS}", ("other", {}))])
    file = anneal.folder / anneal.write("e.jsonl", many(turns.BATCH_ITEMS + 2))
    between_turns(monkeypatch, workspace, lambda: anneal("ingest", rival))
    with pytest.raises(InputError, match=r"another episode has the id .* the rest was stored"):
        ingestion.ingest(workspace, None, [file])
    assert count(workspace) == turns.BATCH_ITEMS + 2


def test_mining_holds_no_lock(anneal, workspace, monkeypatch):
    anneal("ingest", anneal.write("e.jsonl", many(3)))
    done = during(monkeypatch, graphs, "mine", lambda: emergency(anneal))
    loaded, _ = graphs.mine_graph(JobTransactions(workspace, None, "tester"))
    assert done and loaded.is_new


def test_emptying_the_log_lets_writers_in_while_it_waits_for_a_reader(anneal, workspace, monkeypatch):
    if not workspace.database.is_sqlite:
        pytest.skip("only SQLite has such a log")
    has_tried, sleep = Event(), time.sleep
    monkeypatch.setattr(time, "sleep", lambda seconds: (has_tried.set(), sleep(seconds)))
    with ThreadPoolExecutor() as pool:
        with closing(sqlite3.connect(workspace.database.name, isolation_level=None)) as reader:
            reader.execute("BEGIN").execute("SELECT * FROM processes").fetchall()
            anneal("ingest", anneal.write("e.jsonl", many(1)))
            scrubbing = pool.submit(workspace.database.scrub)
            assert has_tried.wait(PATIENCE)
            emergency(anneal)
            assert not scrubbing.done()
        assert scrubbing.result()


def test_a_restore_takes_no_lock_until_its_file_has_arrived(anneal, workspace):
    os.mkfifo(pipe := anneal.folder / "backup.gz")
    anneal("export", "workspace", "whole.gz")
    with ThreadPoolExecutor() as pool:
        restoring = pool.submit(transfer.restore, workspace, pipe)
        with pipe.open("wb") as file:
            emergency(anneal)
            file.write((anneal.folder / "whole.gz").read_bytes())
        with pytest.raises(RefusedError, match="not empty"):
            restoring.result()
    assert "not empty" in anneal.error("import", "workspace", pipe, exit=1)  # before it reads: nobody writes there
