"""Where a run is in its process graph."""

from dataclasses import replace
from typing import Any

from anneal.conditions.facts import Facts
from anneal.conditions.values import MISSING
from anneal.model.decision import Decision
from anneal.model.edits import EditedGraph
from anneal.model.effects import STOPS
from anneal.model.machine import Machine, Position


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

    def change_edits(self, machine: Machine | None, edits: EditedGraph | None) -> None:
        """After a rollback, go on from where the run is, or from where it would be without the step that is gone."""
        self.unedited = self.unedited if self.edits else self.position
        self.machine, self.edits = edits.after if edits else machine, edits
        if self.machine:
            nodes = self.machine.nodes
            self.position = self.position.intersection(nodes) or self.unedited.intersection(nodes)

    def overrule(self, decision: Decision, facts: Facts) -> Decision:
        """Apply the graph edits to the call as rewritten, or to the finish, unless another patch stops it."""
        if not self.edits or decision.kind in STOPS:
            return decision
        if decision.tool is not None and decision.args is not None:
            facts.args = self.edits.after.typed(decision.tool, decision.args)
        if not (objection := self.edits.objection(self.unedited, self.position, decision.tool, facts)):
            return decision
        patches = decision.patches + objection.patches
        return replace(objection, patches=patches, hints=decision.hints, unknown=decision.unknown)
