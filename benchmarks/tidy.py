"""Grow a workspace to 500 overlapping patches, tidy it from the command line, and compare its decisions."""

import argparse
import json
import os
import platform
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from anneal import Interceptor

TOOLS = [f"tool_{index}" for index in range(8)]
TIERS = ["basic", "silver", "gold", "VIP"]
REGIONS = [f"region_{index}" for index in range(12)]
Call = tuple[str, dict[str, Any]]
Run = tuple[dict[str, Any], list[Call]]


def make_patch(rng: random.Random, number: int) -> dict[str, Any]:
    """Lessons of six effects, each learned again and again with another threshold, tier, region or wording."""
    tier, region = f'context.tier == "{rng.choice(TIERS)}"', f'context.region == "{rng.choice(REGIONS)}"'
    limit = rng.randrange(600, 1000, 10)
    do, conditions = rng.choice([
        ({"block": f"More than {limit} is too much."}, [f"args.amount > {limit}"]),
        ({"block": "Too much for this tier."}, [f"{tier} and args.amount > {limit - 200}"]),
        ({"escalate": "A person decides."}, [f"{region} and args.count > 7", f"args.count >= {rng.randrange(9, 12)}"]),
        ({"skip": "There is nothing to do."}, [f"args.amount < {rng.randrange(5, 60)}", "args.count == 0"]),
        ({"set_args": {"queue": "fast"}}, [region, f"{tier} and {region}", f"{tier} and args.count > 4"]),
        ({"require": {"tool": "login"}}, [f"{tier} and args.count > {rng.randrange(3, 8)}"]),
        ({"hint": "Quote the local price."}, [region, f"{region} and args.amount > {limit}"]),
    ])  # fmt: skip
    patch = {"id": f"lesson-{number}", "scope": {"tool": rng.choice(TOOLS)}, "when": rng.choice(conditions), "do": do}
    return patch | ({"priority": 1} if rng.random() < 0.05 else {})


def make_run(rng: random.Random) -> Run:
    def with_gaps(facts: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in facts.items() if rng.random() > 0.05}

    calls = [
        (rng.choice(TOOLS), with_gaps({"amount": rng.randrange(1000), "count": rng.randrange(12)})) for _ in range(5)
    ]
    calls.insert(rng.randrange(6), ("login", {}))
    return with_gaps({"tier": rng.choice(TIERS), "region": rng.choice(REGIONS)}), calls


def as_episode(number: int, run: Run) -> dict[str, Any]:
    messages: list[dict[str, Any]] = []
    for index, (tool, args) in enumerate(run[1]):
        call = {"id": f"c{index}", "function": {"name": tool, "arguments": json.dumps(args)}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"c{index}", "content": "ok"})
    return {"id": f"episode-{number}", "context": run[0], "messages": messages, "outcome": "success"}


def decisions(bundle: Path, runs: list[Run]) -> list[tuple[Any, ...]]:
    made = []
    with Interceptor.load(bundle) as interceptor:
        for number, (context, calls) in enumerate(runs):
            run = interceptor.start(f"episode-{number}", context=context)
            for tool, args in calls:
                decision = run.before_tool(tool, args)
                made.append((decision.kind, decision.tool, decision.args, sorted(decision.hints)))
                run.after_tool(tool, args, "ok")
    return made


def anneal(folder: Path, *args: str) -> Any:
    command = [sys.executable, "-m", "anneal", "--workspace", str(folder / "workspace"), "--json", *args]
    own_database = {name: value for name, value in os.environ.items() if name != "ANNEAL_DATABASE_URL"}
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, env=own_database).stdout)


def snapshot(folder: Path, name: str) -> Path:
    """A copy of the bundle, so that the comparison records no runs in the workspace."""
    (folder / name).write_bytes((folder / "workspace/bundles/default.json").read_bytes())
    return folder / name


def measure(folder: Path, patches: list[dict[str, Any]], runs: list[Run]) -> bool:
    (folder / "patches.json").write_text(json.dumps(patches))
    (folder / "episodes.jsonl").write_text("".join(json.dumps(as_episode(*pair)) + "\n" for pair in enumerate(runs)))
    print(f"Growing a workspace to {len(patches)} patches and {len(runs):,} episodes...", flush=True)
    anneal(folder, "init")
    anneal(folder, "propose", str(folder / "patches.json"))
    anneal(folder, "approve", *(patch["id"] for patch in patches))
    anneal(folder, "rollout", "--all-approved", "--percent", "100")
    anneal(folder, "ingest", str(folder / "episodes.jsonl"))
    before = decisions(snapshot(folder, "before.json"), runs)
    for command in ("tidy", "approve --all-passing", "rollout --all-approved --percent 100"):
        started, spent = time.perf_counter(), sum(os.times()[2:4])
        anneal(folder, *command.split())
        print(f"{command:40}{time.perf_counter() - started:5.1f} s, {sum(os.times()[2:4]) - spent:5.1f} s of CPU")
    after = decisions(snapshot(folder, "after.json"), runs)
    active = sum(row["status"] == "active" for row in anneal(folder, "patches"))
    again, changed = anneal(folder, "tidy"), sum(old != new for old, new in zip(before, after, strict=True))
    print(f"{len(patches)} patches became {active}. Of {len(before):,} decisions, {changed} changed.")
    print(f"Their kinds: {dict(Counter(kind for kind, *_ in before))}")
    print(f"The next tidy proposes {len(again['proposed'])} merges and {len(again['retirements'])} retirements.")
    return not changed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patches", type=int, default=500)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    rng = random.Random(given.seed)
    print(f"Python {platform.python_version()} on {platform.machine()}")
    patches = [make_patch(rng, number) for number in range(given.patches)]
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if measure(Path(folder), patches, [make_run(rng) for _ in range(given.episodes)]) else 1)


if __name__ == "__main__":
    main()
