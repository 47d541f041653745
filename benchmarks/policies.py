"""Written policies against labelled calls: the breaches that each rule stops, and the good runs that it disturbs.

    python benchmarks/policies.py [--data FOLDER] [--reasons]

The runs are τ-bench's and τ²-bench's (sierra-research, MIT). Their calls are model-labelled.
"""

import argparse
import gzip
import json
from pathlib import Path

from anneal.model.decision import decide, scan
from anneal.model.trajectory import trajectory_of
from anneal.runtime.bundles.sources import read_patches

DATA = Path(__file__).resolve().parents[2] / "shared/data/once"
FOLDER = Path(__file__).parent / "policies"
POLICIES = {"airline": ["airline.yaml", "airline_unlabelled.yaml"], "retail": ["shop.yaml"]}


def labelled_calls(path):
    """For each run, its calls with their facts and labels."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for episode in map(json.loads, lines):
            yield [(call, facts, episode["labels"][call.index]) for call, facts in trajectory_of(episode).moments()]


def measure(rule, runs):
    """Whether each breach was stopped, whether each run with a good call in scope was disturbed, and one reason."""
    stopped, disturbed, reason, find = [], [], None, scan([rule])
    for run in runs:
        good = []
        for call, facts, label in run:
            decision = decide(find, "tool", call.tool, facts)
            if isinstance(label, dict) and rule.id in label:
                right = label[rule.id]
                stopped.append(
                    decision.args == call.args | right if isinstance(right, dict) else decision.kind != "allow"
                )
            elif label == "fine" and call.tool in rule.tools:
                good.append(decision.kind != "allow")
            reason = reason or decision.reason
        if good:
            disturbed.append(any(good))
    return stopped, disturbed, reason


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--reasons", action="store_true", help="print what the agent is told, once for each rule")
    options = parser.parse_args()
    for domain, names in POLICIES.items():
        runs = list(labelled_calls(options.data / domain / "test.jsonl.gz"))
        for patch in (located.patch for located in read_patches(FOLDER / name for name in names)):
            stopped, disturbed, reason = measure(patch.rule, runs)
            breaches = f"stops {sum(stopped)} of {len(stopped)} breaches" if stopped else "has no labelled breach"
            print(f"{domain}/{patch.id}: {breaches}, disturbs {sum(disturbed)} of {len(disturbed)} runs")
            if options.reasons and reason:
                print(f"    {reason}")


if __name__ == "__main__":
    main()
