"""python -m shop_desk MODEL: let a litellm model practise, and write the files that the next commands read."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from anneal import Interceptor
from shop_desk import agent, supervisor, tasks


def write(name: str, rows: Iterable[dict[str, Any]]) -> None:
    Path(name).write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")


def main(model: str) -> None:
    practice, attempts = tasks.practice(model), []
    with Interceptor.from_patches([]) as unpatched:
        for task in practice:
            attempts.append(agent.attempt(task, unpatched.start(task["id"], task["context"])))
            print(task["id"], "right" if attempts[-1].succeeded else "wrong", flush=True)
    write("episodes.jsonl", map(supervisor.episode, practice, attempts))
    write("corrections.jsonl", supervisor.corrections(practice, attempts))
    write("tasks.jsonl", tasks.measured(model))


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
