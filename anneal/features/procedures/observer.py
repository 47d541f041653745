"""The run observer for a procedure. The runtime loads it by name when a bundle's graph has a `program`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from anneal.conditions.facts import Facts
from anneal.features.procedures import frames
from anneal.features.procedures.program import Program, program_from
from anneal.features.procedures.stack import StackMachine
from anneal.model.bundle import Bundle
from anneal.model.rule import Rule
from anneal.runtime.observers import Deviation, HintWriter, RunObserver
from anneal.runtime.recording.run_log import RunLog


def observer_for(bundle: Bundle) -> RunObserver | None:
    """A procedure applies to runs once one of its patches is released, even if only in shadow."""
    assert bundle.graph is not None
    program = program_from(bundle.graph["program"])
    return ProcedureObserver(program) if any(program.owns(release.rule.id) for release in bundle.releases) else None


@dataclass(frozen=True, slots=True)
class ProcedureObserver:
    program: Program

    def explains(self, patch_id: str) -> bool:
        return self.program.owns(patch_id)

    def hint_writer(self, run_log: RunLog) -> HintWriter:
        machine = self._machine_at_start(run_log)

        def write(rules: Sequence[Rule], model: str | None, view: str | None) -> str:
            machine.follow(run_log.entries)
            others = [rule for rule in rules if not self.program.owns(rule.id)]
            return frames.view(machine, view or self.program.views.get(model or "", "flat"), others)

        return write

    def deviations(self, run_log: RunLog) -> list[Deviation]:
        machine = self._machine_at_start(run_log)
        machine.follow(list(run_log.entries))
        if run_log.finished:
            machine.finish()
        return machine.deviations

    def _machine_at_start(self, run_log: RunLog) -> StackMachine:
        book, now = run_log.book, run_log.now or datetime.fromtimestamp(run_log.started, UTC).isoformat()
        facts = Facts(context=run_log.context, now=now, classes=book.classes, similar=book.similar)
        return StackMachine(self.program, facts, book.typed)
