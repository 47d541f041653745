"""Time and peak memory of `anneal insights`, on copies of recorded airline runs under new ids.

    python benchmarks/insights.py [--episodes 10000] [--patches FILE]

Every five copies of the runs get new tasks, and every run a time. The runs are from τ-bench (sierra-research, MIT).
"""

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

ANNEAL = [sys.executable, "-m", "anneal"]
RUNS = Path(__file__).parents[2] / "shared/data/traces/tau1_airline_gpt4o.json"


def anneal(workspace: Path, *words: object) -> None:
    subprocess.run([*ANNEAL, *map(str, words), "--workspace", workspace], check=True, capture_output=True)


def write_copies(source: Path, path: Path, count: int) -> None:
    """`source` is a workspace that holds the runs."""
    with closing(sqlite3.connect(source / "anneal.db")) as db:
        runs = [json.loads(body) for (body,) in db.execute("SELECT body FROM episodes ORDER BY seq")]
    with path.open("w") as file:
        for number in range(count):
            copy, at = divmod(number, len(runs))
            moment = datetime(2024, 5, 15, tzinfo=UTC) + timedelta(seconds=number)
            new = {"id": f"run-{number}", "task": f"{runs[at]['task']}-{copy // 5}", "time": moment.isoformat()}
            file.write(json.dumps(runs[at] | new) + "\n")


def measure(label: str, workspace: Path) -> None:
    started = time.perf_counter()
    with subprocess.Popen([*ANNEAL, "insights", "--json", "--workspace", workspace], stdout=subprocess.PIPE) as process:
        report = json.load(process.stdout)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(report["error"])
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(
        f"{label}: {report['runs']:,} runs in {time.perf_counter() - started:.1f} s, "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {peak:.0f} MB at the peak"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=10_000)
    parser.add_argument("--runs", type=Path, default=RUNS, help="the runs to copy")
    parser.add_argument("--patches", type=Path, help="measure with these patches pending, too")
    given = parser.parse_args()
    if not given.runs.exists():
        sys.exit(f"{given.runs} is not there; name a file of runs with --runs")
    with tempfile.TemporaryDirectory() as folder:
        source, copies, file = (Path(folder, name) for name in ("source", "copies", "copies.jsonl"))
        anneal(source, "init")
        anneal(source, "ingest", given.runs)
        write_copies(source, file, given.episodes)
        anneal(copies, "init")
        anneal(copies, "ingest", file)
        measure(f"{file.stat().st_size / 2**20:,.0f} MB, no patches", copies)
        if given.patches:
            anneal(copies, "graph", "mine")
            anneal(copies, "propose", given.patches)
            measure(f"with {given.patches.name} pending", copies)


if __name__ == "__main__":
    main()
