"""The ways through a graph under a set of rules, each step labelled with the contexts that allow it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from anneal.govern.checks.change import with_edits
from anneal.govern.solver.claims import Claim, Is, On, all_of, any_of, fires, untrue, with_conditions
from anneal.govern.solver.contexts import possibly
from anneal.govern.solver.smt import OutOfBudgetError
from anneal.govern.solver.substitute import ARGS, literal, reads, substitute
from anneal.model import condition as c
from anneal.model.decide import STOPS
from anneal.model.graph import Graph
from anneal.model.machine import Machine
from anneal.model.rule import Rule
from anneal.model.values import MISSING

_MAX_CHAIN = 30  # requirements of requirements
Arguments = tuple[tuple[str, c.Expr], ...]


class Spot(NamedTuple):
    """A node, with the state that a run is in there: none between two actions."""

    node: str
    state: str | None


class Step(NamedTuple):
    source: Spot
    target: Spot
    when: Claim


class Flow(NamedTuple):
    """The smallest set of spots that holds the seeds and is closed under the steps."""

    seeds: list[tuple[Spot, Claim]]
    steps: list[Step]


class Gate(NamedTuple):
    """What can come of trying a call."""

    passes: Claim = True
    escalates: Claim = False


@dataclass(frozen=True)
class Routes:
    start: Spot
    steps: list[Step] = field(default_factory=list)
    exits: list[tuple[Spot, Claim]] = field(default_factory=list)
    """Finishing, and being handed to a person."""
    attempts: dict[str, list[tuple[Spot, Claim]]] = field(default_factory=dict)
    """For each action, where it can be tried without being refused."""

    @property
    def reached(self) -> Flow:
        return Flow([(self.start, True)], self.steps)

    @property
    def finishing(self) -> Flow:
        return Flow(self.exits, [Step(target, source, when) for source, target, when in self.steps])


def bears_on_routes(rule: Rule) -> bool:
    return bool(rule.edits) or (rule.effect in STOPS and rule.moment != "reply")


class Atlas:
    """Draws the routes of one graph under different rules, so that equal claims are the same object."""

    def __init__(self, base: Graph) -> None:
        self.base = base
        self._possible: dict[tuple[Claim, str | None], Claim] = {}
        self._firing: dict[tuple[Rule, str | None], Claim] = {}

    def possibly(self, claim: Claim, tool: str | None = None) -> Claim:
        if (known := self._possible.get((claim, tool))) is None:
            known = self._possible[claim, tool] = possibly(claim, tool)
        return known

    def fires(self, rule: Rule, state: str | None) -> Claim:
        if (known := self._firing.get((rule, state))) is None:
            known = self._firing[rule, state] = _in_state(fires(rule), state)
        return known

    def routes(self, rules: Sequence[Rule], switched: Collection[str] = ()) -> Routes:
        """The `switched` rules may each be on or off."""
        edits = any(rule.edits for rule in rules)
        machine = Machine(with_edits(self.base, rules).data) if edits else self.base.machine
        gates, nodes = _Gates(self, rules, switched), machine.nodes

        def spot(name: str, state: str | None) -> Spot:
            return Spot(name, {"state": name, "action": None}.get(nodes[name]["kind"], state))

        routes = Routes(spot(machine.graph["start"], None))
        routes.attempts.update({name: [] for name, node in nodes.items() if node["kind"] == "action"})
        todo, seen = [routes.start], {routes.start}
        for here in todo:
            if nodes[here.node].get("final"):
                routes.exits.append((here, any_of(*gates.at("finish", None, (), here.state))))
            for name, when in machine.arcs[here.node]:
                there, node, gate = spot(name, here.state), nodes[name], Gate()
                leads = when is c.TRUE or self.possibly(untrue(Is(when, False)))
                if node["kind"] == "action":
                    args = tuple((key, literal(value)) for key, value in node.get("args", {}).items())
                    gate = gates.at("tool", node["tool"], args, here.state)
                    routes.attempts[name].append((here, all_of(leads, any_of(*gate))))
                    routes.exits.append((here, all_of(leads, gate.escalates)))
                routes.steps.append(Step(here, there, all_of(leads, gate.passes)))
                if there not in seen:
                    seen.add(there)
                    todo.append(there)
        return routes


def _in_state(claim: Claim, state: str | None) -> Claim:
    swaps: dict[c.Expr, c.Expr] = {c.Fact("state"): literal(state or MISSING)}
    return with_conditions(claim, lambda condition: substitute(condition, swaps.get))


class _Gates:
    def __init__(self, atlas: Atlas, rules: Iterable[Rule], switched: Collection[str]) -> None:
        self.atlas, self.switched = atlas, switched
        self._rules: dict[tuple[str, str | None], list[Rule]] = defaultdict(list)
        for rule in (rule for rule in rules if rule.effect in STOPS):
            for tool in rule.tools or (None,):
                self._rules[rule.moment, tool].append(rule)
        self._known: dict[tuple[str, str | None, Arguments, str | None], Gate] = {}
        self._depth = 0

    def at(self, moment: str, tool: str | None, args: Arguments, state: str | None) -> Gate:
        key = moment, tool, args, state
        if key not in self._known:
            self._known[key] = Gate()  # a requirement that leads back here is the loop check's to report
            self._depth += 1
            if self._depth > _MAX_CHAIN:
                raise OutOfBudgetError
            self._known[key] = self._gate(*key)
            self._depth -= 1
        return self._known[key]

    def _gate(self, moment: str, tool: str | None, args: Arguments, state: str | None) -> Gate:
        firing: dict[str, list[Claim]] = defaultdict(list)
        met, handed_over = [], []
        for rule in [*(self._rules[moment, tool] if tool else ()), *self._rules[moment, None]]:
            if (state and rule.state not in (None, state)) or (not rule.tools and tool and rule.target == tool):
                continue
            on = On(rule.id) if rule.id in self.switched else True
            fired = all_of(on, self.atlas.fires(rule, state))
            firing[rule.effect].append(fired)
            if rule.target:
                fixed = tuple((name, value) for name, value in rule.args if reads(value) <= {"context"})
                needed = self.at("tool", rule.target, fixed, state)
                # A call that can never be made is not in the history either.
                never_made = untrue(Is(c.Past("called", rule.target, tuple(sorted(fixed, key=lambda pair: pair[0])))))
                met.append(any_of(needed.passes, untrue(on), all_of(untrue(fired), never_made)))
                met.append(any_of(untrue(fired), _in_state(Is(rule.expect), state)) if rule.expect else True)
                handed_over.append(all_of(fired, needed.escalates))
        if not firing:
            return Gate()
        block, escalate, skip = (any_of(*firing[effect]) for effect in ("block", "escalate", "skip"))
        # An argument whose value is unknown is left to the model.
        is_call = [any_of(Is(c.Compare("==", c.at(ARGS, k), v)), untrue(Is(c.Compare("==", v, v)))) for k, v in args]
        tried = all_of(*is_call, untrue(block))
        passes = all_of(tried, untrue(escalate), any_of(skip, all_of(*met)))
        escalates = all_of(tried, any_of(escalate, all_of(untrue(skip), any_of(*handed_over))))
        return Gate(self.atlas.possibly(passes, tool), self.atlas.possibly(escalates, tool))
