"""A bundle made ready to run. It is immutable, and shared by all the runs that started under it."""

from contextlib import suppress

from anneal.model import condition as c
from anneal.model.edits import EditedGraph, edited
from anneal.model.errors import InputError
from anneal.model.machine import Machine
from anneal.model.parse import parse
from anneal.model.rule import Rule
from anneal.runtime.bundle import Bundle
from anneal.runtime.embeddings import similarity
from anneal.runtime.matcher import Matcher


class Rulebook:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.rules = [release.rule for release in bundle.releases]
        self.matcher = Matcher(self.rules)
        self.machine = Machine(bundle.graph) if bundle.graph else None
        self.coercions = self.machine.coercions if self.machine else {}
        self.edits = [position for position, rule in enumerate(self.rules) if rule.effect == "edit_graph"]
        if self.edits and not self.machine:
            raise InputError(f"the patch {self.rules[self.edits[0]].id} edits a graph, but there is no graph")

        positions = {release.key: position for position, release in enumerate(bundle.releases)}
        self.successors: dict[int, list[int]] = {}
        for position, release in enumerate(bundle.releases):
            for key in positions.keys() & release.replaces:
                self.successors.setdefault(positions[key], []).append(position)
        self.varying = {p for p, release in enumerate(bundle.releases) if release.percent < 100} | {*self.successors}
        """The releases that are not simply on for every run."""

        trees = [tree for rule in self.rules for tree in _trees(rule)]
        trees += [arc.when for arcs in self.machine.arcs.values() for arc in arcs] if self.machine else []
        read = set[str]()
        for tree in trees:
            _gather(tree, read)
        self.reads_now = "now" in read
        self.reads_state = "state" in read or any(rule.state for rule in self.rules)
        self.context_read = {name.removeprefix("context.") for name in read if name.startswith("context.")}
        self.similar = similarity() if "similar" in read else None
        self._edited: dict[tuple[int, ...], EditedGraph | None] = {}

    def is_on(self, position: int, unit: str) -> bool:
        releases = self.bundle.releases
        replaced = any(releases[successor].takes_in(unit) for successor in self.successors.get(position, ()))
        return not replaced and releases[position].takes_in(unit)

    def edited_graph(self, unit: str) -> EditedGraph | None:
        """The graph as the edits in force for this run leave it. An edit that builds on one that is off is left out."""
        on = tuple(position for position in self.edits if self.is_on(position, unit))
        if self.machine and on not in self._edited:
            fitting: list[Rule] = []
            for position in on:
                with suppress(InputError):
                    edited(self.machine.graph, [*fitting, self.rules[position]])
                    fitting.append(self.rules[position])
            self._edited[on] = EditedGraph(self.machine, fitting) if fitting else None
        return self._edited.get(on)


def _trees(rule: Rule) -> list[c.Expr]:
    details = [detail for edit in rule.edits for detail in edit.values() if isinstance(detail, dict)]
    edits = [parse(detail["when"]) for detail in details if "when" in detail]
    return [rule.when, rule.expect or c.TRUE, *(value for _, value in rule.args), *edits]


def _gather(expr: c.Expr, names: set[str]) -> None:
    """Add the facts, the context's top-level keys and the functions that `expr` reads."""
    if type(expr) is c.Fact:
        names.add(expr.name)
    elif type(expr) is c.Get and type(expr.base) is c.Fact and type(expr.key) is c.Const:
        names.add(f"{expr.base.name}.{expr.key.value}")
    elif type(expr) is not c.Const:
        if type(expr) is c.Apply:
            names.add(expr.function)
        for part in c.parts(expr):
            _gather(part, names)
