"""Measure mining on real logs: the fit on held-back cases at several noise thresholds, and the command's time.

    python benchmarks/mining.py

The event logs are those in pm4py's test data and the agents' runs are SOPBench's, read from ../shared/data beside the
repository.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from anneal.graphs.miner import NOISE, mine
from anneal.model.trajectory import trajectory_of
from anneal.traces.reader import episodes_in

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
LOGS = (
    "processes/helpdesk.xes.gz",
    "processes/receipt.csv",
    *(f"sop/{d}/train.jsonl" for d in ("bank", "dmv", "library")),
)


def print_fit(log: Path) -> None:
    episodes = [trajectory_of(episode) for _, episode in episodes_in([log])]
    for noise in (0, NOISE, 0.01):
        graph, _, fit = mine(lambda: episodes, noise=noise)
        assert fit
        print(
            f"  noise {noise}: {sum(bool(edge.count) for edge in graph.edges)} routes, "
            f"replays {fit.replayed:.1%} of {fit.cases}, never seen {fit.unseen:.1%} "
            f"({fit.unseen_if_all_allowed:.1%} if all is allowed)",
            [node.when for node in graph.nodes.values() if node.when],
        )


def print_time(log: Path) -> None:
    with TemporaryDirectory() as folder:
        anneal = [sys.executable, "-m", "anneal", "--workspace", f"{folder}/workspace"]
        for arguments in (["init"], ["ingest", str(log)], ["graph", "mine"]):
            began, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run([*anneal, *arguments], check=True, capture_output=True)
        processor = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
        print(f"  `graph mine`, with start-up: {time.perf_counter() - began:.1f} s, {processor:.1f} s of CPU")


if __name__ == "__main__":
    if not DATA.is_dir():
        sys.exit(f"The logs are not in {DATA}.")
    for name in LOGS:
        print(name)
        print_fit(DATA / name)
    print(LOGS[0])
    print_time(DATA / LOGS[0])
