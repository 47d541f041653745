"""How long a block, a pause, a rollback and a report of events take while other work runs.

    python benchmarks/emergencies.py [--episodes 5000] [--postgres URL]

Each kind of work is a real command in a process of its own. Until it ends, this process opens the workspace and does
the four in turn, so the times leave out the start of Python. They are wall-clock times. `held` is the most CPU time
that the command spent in one writing transaction, which depends less on how busy the machine is. With --postgres the
workspace is in a new database of that server, which is dropped afterwards.
"""

import argparse
import gc
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock
from uuid import uuid4

from ingest import episode
from sqlalchemy import Connection, make_url

from anneal import Interceptor
from anneal.services import emergencies, withdrawals
from anneal.services.event_batches import receive
from anneal.services.unlocked import JobTransactions
from anneal.services.workspace import Workspace
from anneal.store.database import Database

ANNEAL = [sys.executable, str(Path(__file__).absolute()), "anneal"]
LONGEST_TURN = Path("longest-turn")
ACTIONS = ("block", "pause", "rollback", "events")
IDLE_SECONDS = 3
FOLDER = Path(".anneal")


def drill(times: dict[str, list[float]]) -> None:
    @contextmanager
    def timed(action: str) -> Iterator[Workspace]:
        began = time.perf_counter()
        with Workspace(FOLDER) as workspace:
            yield workspace
        times[action].append(time.perf_counter() - began)

    with timed("block") as workspace, workspace.writing() as tx:
        block = emergencies.block(tx, "tool_0", "drill", 3600)
    with timed("pause") as workspace, workspace.writing() as tx:
        emergencies.pause(tx)
    with Workspace(FOLDER) as workspace, workspace.writing() as tx:
        emergencies.resume(tx)
    with timed("rollback") as workspace:
        withdrawals.roll_back(JobTransactions(workspace, None, "drill"), block.id)
    with timed("events") as workspace:
        outcome = {"type": "outcome", "id": uuid4().hex, "time": time.time(), "outcome": "success"}
        receive(workspace, None, [json.dumps(outcome).encode()])


def run_command(words: list[str]) -> None:
    """The command line, noting its longest turn."""
    from anneal.cli.app import app

    transaction, turns = Database.transaction, [0.0]

    @contextmanager
    def timed(self: Database, *, write: bool) -> Iterator[Connection]:
        with transaction(self, write=write) as db:
            began = time.thread_time()
            yield db
        turns.append(time.thread_time() - began if write else 0)

    try:
        with mock.patch.object(Database, "transaction", timed):
            app(words)
    finally:
        LONGEST_TURN.write_text(f"{max(turns):.2f}")


def measure(name: str, command: list[str]) -> None:
    times, began = defaultdict[str, list[float]](list), time.perf_counter()
    LONGEST_TURN.write_text("")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as work:
        while work.poll() is None:
            drill(times)
            time.sleep(0.2)
    if work.returncode:
        sys.exit(f"{name} failed")
    worst = "".join(f"{max(times[action]):10.2f}" for action in ACTIONS)
    print(
        f"{name:24}{time.perf_counter() - began:8.0f}{LONGEST_TURN.read_text():>8}{len(times['block']):8}{worst}",
        flush=True,
    )


def write_lines(name: str, count: int, line: Callable[[int], str]) -> str:
    with Path(name).open("w") as file:
        file.writelines(f"{line(number)}\n" for number in range(count))
    return name


def spool(count: int) -> None:
    with Interceptor.load(FOLDER) as interceptor:
        for number in range(count):
            run = interceptor.start(f"run-{number}")
            run.before_tool("tool_1", {"order": number})
            run.after_tool("tool_1", {"order": number}, {"items": [f"item {number + n}" for n in range(100)]})
            run.finish(outcome="success")
            if number % 500 == 0:
                interceptor.flush()


def works(count: int) -> Iterator[tuple[str, list[str]]]:
    """Each is made ready only when its turn comes."""
    template = json.dumps(episode(0))
    yield "idle", [sys.executable, "-c", f"import time; time.sleep({IDLE_SECONDS})"]
    yield (
        "ingest, a slow pipe",
        ["sh", "-c", f'(sleep {IDLE_SECONDS}; echo "$0") | "$@"', template, *ANNEAL, "ingest", "-"],
    )
    file = write_lines("episodes.jsonl", count, lambda n: json.dumps(episode(n)).replace("NUMBER", f"e{n}"))
    yield "ingest", [*ANNEAL, "ingest", file]
    file = write_lines("outcomes.csv", count + 1, lambda n: f"e{n - 1},failure" if n else "id,outcome")
    yield "ingest, outcomes", [*ANNEAL, "ingest", file]
    file = write_lines("corrections.jsonl", count, lambda n: json.dumps({"wrong": f"e{n}", "step": 1, "instead": []}))
    yield "correct", [*ANNEAL, "correct", file]
    yield "graph mine", [*ANNEAL, "graph", "mine"]
    spool(4 * count)
    yield "collect", [*ANNEAL, "collect"]
    yield "export workspace", [*ANNEAL, "export", "workspace", "backup.gz"]
    (FOLDER / "settings.yaml").write_text("keep_episodes_days: 0.000001\n")
    yield "monitor, all expire", [*ANNEAL, "monitor", "--once"]


@contextmanager
def database(server: str | None) -> Iterator[None]:
    os.environ.pop("ANNEAL_DATABASE_URL", None)
    if server is None:
        yield
        return
    import psycopg

    with psycopg.connect(server, autocommit=True) as db:
        db.execute(f"CREATE DATABASE {(name := f'emergencies_{uuid4().hex}')}")
        os.environ["ANNEAL_DATABASE_URL"] = make_url(server).set(database=name).render_as_string(hide_password=False)
        try:
            yield
        finally:
            db.execute(f"DROP DATABASE {name} WITH (FORCE)")


def main() -> None:
    if sys.argv[1:2] == ["anneal"]:
        run_command(sys.argv[2:])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=5000, help="of 20 kB each")
    parser.add_argument("--postgres", metavar="URL")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder, chdir(folder), database(arguments.postgres):
        subprocess.run([*ANNEAL, "init"], check=True, capture_output=True)
        drill(defaultdict(list))  # which loads what is imported late
        gc.freeze()  # or this process's own collections would pass for waits
        columns = "".join(f"{each:>10}" for each in ACTIONS)
        print(f"{'the longest, in seconds':24}{'work':>8}{'held':>8}{'drills':>8}{columns}")
        for name, command in works(arguments.episodes):
            measure(name, command)


if __name__ == "__main__":
    main()
