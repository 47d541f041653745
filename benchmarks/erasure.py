"""How long `forget` takes, how long an emergency block waits behind it, and how masking grows with the secrets.

The episodes are generated, each with words of its own, so that the search index is large. One in ten is erased.
`--postgres` names an empty database.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from anneal.runtime.recording.masker import DEFAULT_FIELDS, Masker
from anneal.services import episodes
from anneal.services.workspace import Workspace

WORDS = 100


def measure_masking() -> None:
    masker = Masker("benchmark", DEFAULT_FIELDS)
    for number in (1000, 4000, 16_000, 64_000):
        secrets = [f"sk-{random.randbytes(12).hex()}" for _ in range(number)]
        record = {"accounts": [{"api_key": secret, "note": f"The key {secret} was issued."} for secret in secrets]}
        began = time.process_time()
        masker.masked(record)
        print(f"{number:7,} secrets, each echoed once: {time.process_time() - began:.2f} s of CPU")


def fill(workspace: Workspace, number: int) -> None:
    for start in range(0, number, 1000):
        batch = []
        for at in range(start, min(start + 1000, number)):
            words = " ".join(f"w{random.randrange(10**6):x}"[:6].translate(_LETTERS) for _ in range(WORDS))
            said = f"I am {'bob' if at % 10 else 'eve'}@example.com {words}"
            batch.append({"id": f"e{at}", "messages": [{"role": "user", "content": said}]})
        with workspace.writing() as tx:
            episodes.add(tx, batch)


def measure_forget(workspace: Workspace) -> None:
    """A block is one short write, so its extra time is the wait for the write lock."""
    forget = ["forget", "--containing", "eve@example.com", "--yes"]
    began, waits = time.perf_counter(), []
    with subprocess.Popen([sys.executable, "-m", "anneal", "--workspace", workspace.folder, *forget]) as child:
        while child.poll() is None:
            asked = time.perf_counter()
            with workspace.writing():
                waits.append(time.perf_counter() - asked)
            time.sleep(0.05)
    cpu = os.times().children_user + os.times().children_system
    print(f"forget: {time.perf_counter() - began:.1f} s, {cpu:.1f} s of its own CPU")
    print(f"the longest of {len(waits)} waits for the write lock: {max(waits):.2f} s")


_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=50_000)
    parser.add_argument("--postgres")
    given = parser.parse_args()
    random.seed(0)
    if given.postgres:
        os.environ["ANNEAL_DATABASE_URL"] = given.postgres
    else:
        measure_masking()
    with tempfile.TemporaryDirectory() as folder, Workspace(Path(folder), create=True) as workspace:
        fill(workspace, given.episodes)
        measure_forget(workspace)


if __name__ == "__main__":
    main()
