"""How often the monitor's verdicts are wrong, and how soon they come.

    python benchmarks/rollout.py [--trials 500] [--runs 20000] [--seed 1]

Each trial starts a canary at 10% under the default settings, and asks the monitor's own rule for a verdict after every
single run. Every run matches the patch and reports its outcome at once.
"""

import argparse
import random
from statistics import median
from typing import NamedTuple

from anneal.govern.rollout import Policy
from anneal.govern.rollout.sequential_test import Bets

CONTROL_SUCCESS = 0.8


class Ending(NamedTuple):
    status: str
    patched_runs: int


def simulate(rng: random.Random, policy: Policy, patched_success: float, runs: int) -> Ending:
    percent, scores, patched_runs, in_stage = policy.stages[0], Bets(), 0, 0
    reported = Bets()  # stays empty, as no outcome is missing
    for _ in range(runs):
        patched = rng.random() < percent / 100
        scores.add(percent / 100, patched, rng.random() < (patched_success if patched else CONTROL_SUCCESS))
        patched_runs, in_stage = patched_runs + patched, in_stage + patched
        verdict = policy.verdict(scores, reported, in_stage)
        if verdict == "harmful":
            return Ending("rolled back", patched_runs)
        if verdict == "safe" and (stage := policy.stage_after(percent)):
            percent, in_stage = stage, 0
        if percent == 100:
            return Ending("active", patched_runs)
    return Ending("canary", patched_runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--runs", type=int, default=20_000, help="a trial ends undecided after so many")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for patched_success in (0.8, 0.65, 0.7):
        rng = random.Random(f"{options.seed} {patched_success}")
        endings = [simulate(rng, Policy(), patched_success, options.runs) for _ in range(options.trials)]
        print(f"Success {CONTROL_SUCCESS:.0%} without the patch, {patched_success:.0%} with it:")
        for status in ("rolled back", "active", "canary"):
            counts = [ending.patched_runs for ending in endings if ending.status == status]
            after = f", after a median of {median(counts):,.0f} patched runs" if counts else ""
            print(f"  {status:12}{len(counts) / len(endings):6.1%}{after}", flush=True)


if __name__ == "__main__":
    main()
