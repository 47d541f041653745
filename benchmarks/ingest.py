"""Peak memory and CPU time of `anneal ingest`, on generated episodes and on any files given.

    python benchmarks/ingest.py --megabytes 1024 [--array] [FILE...]

The generated file and its workspace need twice that much temporary space, and are deleted afterwards.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ANNEAL = [sys.executable, "-m", "anneal"]


def episode(number: int) -> dict[str, Any]:
    """About 20 kB, the size of a customer-service conversation."""
    messages: list[dict[str, Any]] = [{"role": "user", "content": f"Where is order {number}? " * 20}]
    for step in range(8):
        function = {"name": f"tool_{step}", "arguments": json.dumps({"order": number, "step": step})}
        items = [{"id": number + n, "name": f"item {n}", "status": "on its way"} for n in range(35)]
        messages.append({"role": "assistant", "tool_calls": [{"id": f"c{step}", "function": function}]})
        messages.append({"role": "tool", "tool_call_id": f"c{step}", "content": json.dumps(items)})
    return {"id": "NUMBER", "messages": messages, "outcome": "success"}


def generate(path: Path, megabytes: int, *, array: bool) -> None:
    templates = [json.dumps(episode(number)) for number in range(100)]
    with path.open("w") as file:
        file.write("[" if array else "")
        for number in range(megabytes * 2**20 // len(templates[0]) + 1):
            file.write(("," if array else "\n") if number else "")
            file.write(templates[number % len(templates)].replace("NUMBER", f"e{number}"))
        file.write("]" if array else "\n")


def measure(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        where = ["--workspace", f"{folder}/workspace", "--json"]
        subprocess.run([*ANNEAL, "init", *where], check=True, capture_output=True)
        with subprocess.Popen([*ANNEAL, "ingest", path, *where], stdout=subprocess.PIPE) as process:
            tally = json.load(process.stdout)
            _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(tally["error"])
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(
        f"{path.name}: {path.stat().st_size / 2**20:,.1f} MB, {tally['episodes']:,} episodes, "
        f"{tally['tool_calls']:,} calls; {usage.ru_utime + usage.ru_stime:.1f} s of CPU, {peak:.0f} MB at the peak"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--megabytes", type=int, default=0, help="generate this much")
    parser.add_argument("--array", action="store_true", help="as one JSON array on one line, not as JSON Lines")
    arguments = parser.parse_args()
    for path in arguments.files:
        measure(path)
    if arguments.megabytes:
        with tempfile.TemporaryDirectory() as folder:
            generated = Path(folder, "episodes.json")
            generate(generated, arguments.megabytes, array=arguments.array)
            measure(generated)


if __name__ == "__main__":
    main()
