"""A compiled bundle, shared by all the runs that started under it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from anneal.conditions import tree as c
from anneal.conditions.parser import parse
from anneal.errors import InputError
from anneal.model.bundle import Bundle, gc_paused
from anneal.model.decision import Decision, Matches
from anneal.model.edits import EditedGraph, edited
from anneal.model.effects import REFUSALS, STOPS, DecisionKind, EffectKind
from anneal.model.machine import Machine
from anneal.model.reasons import reason_ends
from anneal.model.rule import WHY, Rule
from anneal.runtime.embeddings import similarity
from anneal.runtime.history import Keys
from anneal.runtime.matcher import Hits, Matcher
from anneal.runtime.observers import observers_for
from anneal.runtime.perception import Perceive, Perception

_NO_STOP = (-1, "", DecisionKind.ALLOW, "")


class Rulebook:
    @gc_paused()
    def __init__(self, bundle: Bundle, perceive: Perceive | None = None) -> None:
        self.bundle, self._perceive = bundle, perceive
        self.rules = [release.rule for release in bundle.releases]
        self.matcher = Matcher(self.rules)
        self.machine = Machine(bundle.graph) if bundle.graph else None
        self.coercions: dict[Any, Any] = self.machine.coercions if self.machine else {}
        self.classes = self.machine.classes if self.machine else {}
        self.edits = [position for position, rule in enumerate(self.rules) if rule.effect == EffectKind.EDIT_GRAPH]
        if self.edits and not self.machine:
            raise InputError(f"the patch {self.rules[self.edits[0]].id} edits a graph, but there is no graph")
        self.observers = observers_for(bundle)

        positions = {release.key: position for position, release in enumerate(bundle.releases)}
        self._successors: dict[int, list[int]] = {}
        self._versions: dict[str, list[int]] = {}
        for position, release in enumerate(bundle.releases):
            self._versions.setdefault(release.rule.id, []).append(position)
            for key in positions.keys() & release.replaces:
                self._successors.setdefault(positions[key], []).append(position)
        # The releases that are not simply on for every run.
        self._varying = {at for at, release in enumerate(bundle.releases) if not release.is_always_on}
        self._varying.update(self._successors)
        self._plain_stops = self._rank_plain_stops()

        read, self.record_keys = _names_read(self.rules, self.machine)
        self.reads_now = "now" in read
        self.reads_state = "state" in read or any(rule.state for rule in self.rules)
        self.similar = similarity() if "similar" in read else None
        self.perception = Perception(bundle.graph, read, perceive) if perceive and bundle.graph else None
        self._edited: dict[tuple[int, ...], EditedGraph | None] = {}
        self._amended: WeakKeyDictionary[Rulebook, Rulebook | None] = WeakKeyDictionary()
        self._predecessors: WeakSet[Rulebook] = WeakSet()

    @cached_property
    def reasons(self) -> frozenset[str]:
        """The fixed reasons of the guards. A tool message that gives one tells of a call that did not run."""
        return frozenset(rule.text for rule in self.rules if rule.effect in STOPS and " " in rule.text)

    @cached_property
    def varying_reasons(self) -> dict[tuple[str, ...], set[str]]:
        """Likewise for the reasons that differ from call to call: their openings, by how they close."""
        found: dict[tuple[str, ...], set[str]] = {}
        for openings, closings in (ends for rule in self.rules if rule.effect in STOPS for ends in reason_ends(rule)):
            found.setdefault(closings, set()).update(openings)
        return found

    @cached_property
    def reads_history(self) -> bool:
        """Whether any decision can depend on earlier turns."""
        parts = (part for rule in self.rules for tree in rule.trees for part in c.walk(tree))
        return (
            self.reads_state
            or any(rule.effect in (EffectKind.REQUIRE, EffectKind.EDIT_GRAPH) for rule in self.rules)
            or any(isinstance(part, c.Lookup) or part == c.Fact("agent_text") for part in parts)
        )

    def typed(self, tool: str, args: Any) -> Any:
        return self.coercions[tool](args) if tool in self.coercions else args

    def _rank_plain_stops(self) -> list[tuple[int, str, DecisionKind, str] | None]:
        """For each refusal that is on for every run and has a fixed reason: its strength, id, kind and reason."""
        rules = self.rules
        plain = [
            at
            for at, rule in enumerate(rules)
            if rule.effect in REFUSALS and WHY not in rule.text and at not in self._varying
        ]
        plain.sort(key=lambda at: (-STOPS.index(rules[at].effect), rules[at].rank))
        ranked = {
            at: (place, rules[at].id, DecisionKind(rules[at].effect), rules[at].text) for place, at in enumerate(plain)
        }
        return [ranked.get(at) for at in range(len(rules))]

    def shortcut(self, hits: Hits, tool: str | None, args: dict[str, Any] | None) -> Decision | None:
        """What `decide` would give where only plain stops matched: the strongest simply wins."""
        hits.sort()
        best, ids = _NO_STOP, []
        for position, answer in hits:
            if (stop := self._plain_stops[position]) is None or answer is not True:
                return None
            ids.append(stop[1])
            if stop[0] > best[0]:
                best = stop
        return Decision(best[2], tool, args, best[3], [], ids, [best[1]], [])

    def in_force(self, hits: Hits, unit: str, arms: dict[str, tuple[bool, float]]) -> Matches:
        """The hits that are on for one run. The canaries that matched are added to `arms`, whether on or off.

        A run that is restored under a larger share keeps the arm that it has, since only that one was drawn by chance.
        """
        rules, unknown = [], []
        for position, answer in sorted(hits):
            rule = self.rules[position]
            fires = answer is True or rule.fires_if_unknown
            if position in self._varying:
                if fires:
                    arms |= self._arms((position, *self._successors.get(position, ())), unit) | arms
                if not self.is_on(position, unit):
                    continue
            if answer is not True:
                unknown.append(rule.id)
            if fires:
                rules.append(rule)
        return Matches(rules, unknown)

    def _arms(self, positions: Sequence[int], unit: str) -> dict[str, tuple[bool, float]]:
        releases = [(self.bundle.releases[at], self.is_on(at, unit)) for at in positions]
        return {release.key: (on, release.percent) for release, on in releases if release.percent < 100}

    def edit_arms(self, unit: str) -> dict[str, tuple[bool, float]]:
        """The canary arms of the graph edits. An edit changes the whole process, so it counts for every run."""
        return self._arms(self.edits, unit)

    def is_on(self, position: int, unit: str) -> bool:
        releases = self.bundle.releases
        replaced = any(releases[successor].is_on_for(unit) for successor in self._successors.get(position, ()))
        return not replaced and releases[position].is_on_for(unit)

    def rules_on(self, unit: str) -> list[Rule]:
        return [rule for position, rule in enumerate(self.rules) if self.is_on(position, unit)]

    def rule_of(self, id: str, unit: str) -> Rule | None:
        """The version of a patch that is on for a run."""
        return next((self.rules[at] for at in reversed(self._versions.get(id, ())) if self.is_on(at, unit)), None)

    def keys_of(self, ids: Sequence[str], unit: str) -> list[str]:
        """`id@version` for patches that acted in a run."""
        found = [
            [at for at in self._versions.get(id, ()) if at not in self._varying or self.is_on(at, unit)] for id in ids
        ]
        return [self.bundle.releases[at[-1]].key if at else id for id, at in zip(ids, found, strict=True)]

    def is_complete_read(self, call: Decision) -> bool:
        """Whether the tool only reads, and the call has all that the schema and the patch itself ask for."""
        if not (self.machine and call.tool in self.machine.read_only):
            return False
        schema = self.machine.graph["tools"][call.tool].get("args", {})
        needed = set(schema.get("required", schema.get("properties", ())))
        needed |= {name for id in call.by for at in self._versions.get(id, ()) for name, _ in self.rules[at].args}
        return needed <= (call.args or {}).keys()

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

    def succeeded_by(self, bundle: Bundle) -> Rulebook:
        """Compile the next bundle, and its amendments for runs in progress, so that their threads need not."""
        book = Rulebook(bundle, self._perceive)
        book._predecessors = WeakSet([self, *self._predecessors])
        for earlier in book._predecessors:
            book.amend(earlier)
        return book

    def amend(self, earlier: Rulebook) -> Rulebook:
        """For a run that started under `earlier`: its releases, less withdrawn ones, plus emergency blocks."""
        if earlier not in self._amended:
            old, withdrawn = earlier.bundle.releases, self.bundle.withdrawn
            kept = [release for release in old if release.key not in withdrawn]
            restored = {key for release in old for key in withdrawn.get(release.key, ())}
            have = {release.key for release in kept}
            added = [r for r in self.bundle.releases if (r.is_emergency or r.key in restored) and r.key not in have]
            changed = bool(added) or len(kept) < len(old)
            amended = replace(earlier.bundle, releases=[*kept, *added])
            self._amended[earlier] = Rulebook(amended, self._perceive) if changed else None
        return self._amended[earlier] or earlier


def _names_read(rules: Sequence[Rule], machine: Machine | None) -> tuple[set[str], set[Keys]]:
    """The facts, context keys (as `context.key`) and functions that any condition reads, and its records' keys."""
    todo = [arc.when for arcs in machine.arcs.values() for arc in arcs] if machine else []
    for rule in rules:
        details = [detail for edit in rule.edits for detail in edit.values() if isinstance(detail, dict)]
        todo += rule.trees
        todo += [parse(detail["when"]) for detail in details if "when" in detail]
    names, record_keys = set(), set()
    while todo:
        if type(expr := todo.pop()) is c.Const:
            continue
        if type(expr) is c.Get and type(expr.base) is c.Fact and type(expr.key) is c.Const:
            names.add(f"{expr.base.name}.{expr.key.value}")
        elif type(expr) is c.Fact:
            names.add(expr.name)
        else:
            if type(expr) is c.Apply:
                names.add(expr.function)
            elif type(expr) is c.Record:
                record_keys.add(tuple(name for name, _ in expr.where))
            todo += c.parts(expr)
    return names, record_keys
