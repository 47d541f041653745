"""Time proposing, approving and releasing many patches of one tool, and how long each holds the write lock."""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from anneal.model.patch import Patch
from anneal.model.versions import Provenance
from anneal.services import episodes, graphs, proposals, releases, reviews, withdrawals
from anneal.services.unlocked import JobTransactions
from anneal.services.workspace import Workspace, WorkspaceTransaction


@dataclass(frozen=True)
class TimedTransactions(JobTransactions):
    turns: list[float] = field(default_factory=list)

    @contextmanager
    def writing(self) -> Iterator[WorkspaceTransaction]:
        start = time.process_time()
        with super().writing() as tx:
            yield tx
        self.turns.append(time.process_time() - start)


def ticket(number: int) -> dict[str, Any]:
    call = {"id": "1", "type": "function", "function": {"name": "assign", "arguments": '{"group": "A"}'}}
    messages = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "1", "content": "ok"}]
    return {"id": f"T-{number}", "outcome": "success", "context": {"amount": number}, "messages": messages}


def guard(id: str, when: str) -> tuple[Patch, Provenance]:
    data = {"id": id, "scope": {"tool": "assign"}, "when": when, "if_unknown": "skip", "do": {"block": "No."}}
    return Patch.of(data), Provenance()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patches", type=int, default=300)
    given = [
        guard(f"g{n}", f'args.group == "G{n}" and context.amount > {n}') for n in range(parser.parse_args().patches)
    ]
    with TemporaryDirectory() as folder, Workspace(Path(folder), create=True, private=True) as workspace:
        db = TimedTransactions(workspace, None, "benchmark")
        with db.writing() as tx:
            episodes.add(tx, [ticket(number) for number in range(12)])
        graphs.mine_graph(db)
        steps: dict[str, Callable[[], str]] = {
            "propose": lambda: f"{len(proposals.propose(db, [*given, guard('harmful', 'True')]).new)} new",
            "approve --all-passing": lambda: f"{len(reviews.approve_passing(db).approved)} approved",
            "rollout": lambda: f"{len(releases.release(db, None, 100).versions)} released",
            "rollback": lambda: f"{len(withdrawals.roll_back(db, 'g0').versions)} rolled back",
        }
        for name, step in steps.items():
            db.turns.clear()
            start, outcome = time.process_time(), step()
            print(f"{name}: {outcome}; {time.process_time() - start:.1f} s, longest write {max(db.turns):.2f} s")


if __name__ == "__main__":
    main()
