"""Where a run is in its process graph."""

from typing import Any

from anneal.model.decide import Decision
from anneal.model.edits import EditedGraph
from anneal.model.facts import Facts
from anneal.model.machine import Machine, Position
from anneal.model.values import MISSING


class Route:
    """A position in the graph in force, and one in the graph as it was before any `edit_graph` patch."""

    __slots__ = ("edits", "machine", "named", "position", "unedited")

    def __init__(self, machine: Machine | None, edits: EditedGraph | None) -> None:
        self.machine, self.edits = edits.after if edits else machine, edits
        self.position: Position = machine.start if machine else frozenset()
        self.unedited = self.position
        self.named: str | None = None

    def state(self, facts: Facts) -> Any:
        return self.named or (self.machine.state(self.position, facts) if self.machine else MISSING)

    def enter(self, state: str) -> None:
        self.named = state
        if self.machine:
            self.position = frozenset([state]).intersection(self.machine.nodes)
        if self.edits:
            self.unedited = frozenset([state]).intersection(self.edits.before.nodes)

    def advance(self, tool: str, facts: Facts) -> bool:
        """Follow a call that succeeded, and say whether it was the step that left the graph."""
        if not self.machine:
            return False
        was, self.position = self.position, self.machine.advance(self.position, tool, facts)
        if self.position is not was:
            self.named = None
        if self.edits and not self.position & self.edits.added:
            self.unedited = self.edits.before.advance(self.unedited, tool, facts)
        return bool(was) and not self.position

    def objection(self, tool: str | None, facts: Facts) -> Decision | None:
        """What the edits have against this call, or against finishing if `tool` is None."""
        return self.edits.objection(self.unedited, self.position, tool, facts) if self.edits else None
