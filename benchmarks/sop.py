"""Release the written procedures, and replay SOPBench's recorded runs under them. Nothing is learned.

python benchmarks/sop.py DATA [--train]     DATA has a folder for each domain
"""

import argparse
import json
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from anneal import Interceptor
from anneal.model.trajectory import ERROR_PATTERN

PROCEDURES = Path(__file__).parent / "procedures"
TESTS = ("test_recurring", "test_unseen")


@dataclass
class Tally:
    good: int = 0
    breaches: int = 0
    disturbed: Counter[str] = field(default_factory=Counter)
    """Good episodes, by the first patch that stopped a call."""
    missed: Counter[str] = field(default_factory=Counter)
    """Breaches, by the last call at which a stop would have been in time."""
    paged: list[int] = field(default_factory=list)
    flat: list[int] = field(default_factory=list)


def release(procedure: Path, history: Path, folder: str) -> Counter[str]:
    """Compile, approve and roll out the procedure, with the training episodes as the gate's history."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ANNEAL_")}
    commands = [["init"], ["ingest", history], ["sop", "compile", procedure], ["approve", "--all-passing"]]
    for args in [*commands, ["rollout", "--all-approved", "--percent", "100"], ["patches", "--json"]]:
        command = [sys.executable, "-m", "anneal", *map(str, args)]  # type: ignore[call-overload]
        printed = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return Counter(patch["status"] for patch in json.loads(printed))


def replay(interceptor: Interceptor, episode: dict[str, Any], tally: Tally) -> Iterator[tuple[str, list[str]]]:
    """Each call, with the patches that would have stopped it. The views are measured wherever the model spoke."""
    run = interceptor.start(episode["id"], episode.get("context"))
    flat = len(run.before_model(view="flat").hints[-1])
    waiting: list[dict[str, Any]] = []
    for message in episode["messages"]:
        text = message.get("content") or ""
        if message["role"] == "user":
            run.user_said(text)
        elif message["role"] == "assistant":
            tally.paged.append(len(run.before_model(view="paged").hints[-1]))
            tally.flat.append(flat)
            for call in message.get("tool_calls") or ():
                waiting.append(call)
                function = call["function"]
                yield function["name"], run.before_tool(function["name"], function["arguments"]).by
        elif call := next((call for call in waiting if call["id"] == message["tool_call_id"]), None):
            waiting.remove(call)
            function = call["function"]
            run.after_tool(function["name"], function["arguments"], text, bool(re.match(ERROR_PATTERN, text)))


def score(interceptor: Interceptor, episodes: Iterable[dict[str, Any]]) -> Tally:
    """Training episodes do not say which failures are breaches, so there every failure counts as one."""
    tally = Tally()
    for episode in episodes:
        calls = list(replay(interceptor, episode, tally))
        if episode["outcome"] == "success":
            tally.good += 1
            tally.disturbed.update([f"{by[0]} on {tool}" for tool, by in calls if by][:1])
        elif episode.get("broke_procedure", True):
            tally.breaches += 1
            in_time = calls[: episode.get("stop_within")]
            if not any(by for _, by in in_time):
                tally.missed[in_time[-1][0] if in_time else "no call"] += 1
    return tally


def episodes_in(paths: Iterable[Path]) -> list[dict[str, Any]]:
    return [json.loads(line) for path in paths for line in path.read_text(encoding="utf-8").splitlines()]


def report(name: str, tally: Tally) -> None:
    stopped, disturbed = tally.breaches - tally.missed.total(), tally.disturbed.total()
    print(f"  {name}: stopped {stopped}/{tally.breaches} ({stopped / tally.breaches:.1%}),", end=" ")
    print(f"disturbed {disturbed}/{tally.good} ({disturbed / tally.good:.1%})")
    unpaged = sum(paged == flat for paged, flat in zip(tally.paged, tally.flat, strict=True)) / len(tally.flat)
    print(f"    median characters: paged {median(tally.paged):.0f}, flat {median(tally.flat):.0f};", end=" ")
    print(f"no goal known at {unpaged:.0%} of turns")
    print(f"    missed: {dict(tally.missed.most_common())}\n    disturbed: {dict(tally.disturbed.most_common())}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--train", action="store_true", help="judge on the training episodes, for tuning")
    options = parser.parse_args()
    for procedure in sorted(PROCEDURES.resolve().glob("*.yaml")):
        domain = options.data.resolve() / procedure.stem
        with TemporaryDirectory() as folder:
            print(f"{domain.name}: patches {dict(release(procedure, domain / 'train.jsonl', folder))}")
            with Interceptor.load(Path(folder, ".anneal"), record=False) as interceptor:
                for part in ("train",) if options.train else TESTS:
                    report(part, score(interceptor, episodes_in([domain / f"{part}.jsonl"])))


if __name__ == "__main__":
    main()
