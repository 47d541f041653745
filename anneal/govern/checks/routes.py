"""The paths through a graph under a set of rules, each step labelled with the contexts that allow it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.values import MISSING
from anneal.govern.checks.change import with_edits
from anneal.govern.solver.claims import Claim, Is, On, all_of, any_of, fires, scoped, untrue, with_conditions
from anneal.govern.solver.contexts import possibly
from anneal.govern.solver.smt import OutOfBudgetError
from anneal.govern.solver.substitution import ARGS, literal, reads, substitute
from anneal.model.effects import REFUSALS, STOPS
from anneal.model.graph import Graph
from anneal.model.machine import Machine
from anneal.model.rule import Rule

_MAX_CHAIN = 30  # requirements of requirements
Arguments = tuple[tuple[str, c.Expr], ...]


class Location(NamedTuple):
    """A node, with the state that a run is in there: none between two actions."""

    node: str
    state: str | None


class Transition(NamedTuple):
    source: Location
    target: Location
    when: Claim


class Flow(NamedTuple):
    """The smallest set of locations that holds the seeds and is closed under the steps."""

    seeds: list[tuple[Location, Claim]]
    steps: list[Transition]


class CallOutcomes(NamedTuple):
    """What can come of trying a call."""

    passes: Claim = True
    escalates: Claim = False


class _Guard(NamedTuple):
    rule: Rule
    switched: bool
    needed: CallOutcomes | None
    """The outcomes of the call that the rule requires."""


@dataclass(frozen=True)
class Routes:
    start: Location
    steps: list[Transition] = field(default_factory=list)
    exits: list[tuple[Location, Claim]] = field(default_factory=list)
    """Where a run can end: by finishing, or by escalation to a person."""
    attempts: dict[str, list[tuple[Location, Claim]]] = field(default_factory=dict)
    """For each action, where it can be tried without being refused."""

    @property
    def reached(self) -> Flow:
        return Flow([(self.start, True)], self.steps)

    @property
    def finishing(self) -> Flow:
        return Flow(self.exits, [Transition(target, source, when) for source, target, when in self.steps])


def bears_on_routes(rule: Rule) -> bool:
    return bool(rule.edits) or (rule.effect in STOPS and rule.moment != "reply")


class RouteBuilder:
    """Builds the routes of one graph under different rules, so that equal claims are the same object."""

    def __init__(self, base: Graph) -> None:
        self.base = base
        self._possible: dict[tuple[Claim, str | None], Claim] = {}
        # Rules are keyed by identity, as hashing one walks its whole condition; the checks keep them alive.
        self._call_outcomes: dict[object, CallOutcomes] = {}
        self._stateful: dict[int, bool] = {}

    def reads_state(self, rule: Rule) -> bool:
        if id(rule) not in self._stateful:
            self._stateful[id(rule)] = "state" in reads(scoped(rule)) | reads(rule.expect or c.TRUE)
        return self._stateful[id(rule)]

    def outcomes(self, guards: Sequence[_Guard], tool: str | None, args: Arguments, state: str | None) -> CallOutcomes:
        stateful = any(self.reads_state(guard.rule) for guard in guards)
        key = tuple((id(rule), *rest) for rule, *rest in guards), tool, args, stateful and state
        if key not in self._call_outcomes:
            outcomes = _outcomes(guards, args, lambda claim: _in_state(claim, state) if stateful else claim)
            self._call_outcomes[key] = CallOutcomes(*(possibly(claim, tool) for claim in outcomes))
        return self._call_outcomes[key]

    def possibly(self, claim: Claim, tool: str | None = None) -> Claim:
        if (known := self._possible.get((claim, tool))) is None:
            known = self._possible[claim, tool] = possibly(claim, tool)
        return known

    def routes(self, rules: Sequence[Rule], switched: Collection[str] = ()) -> Routes:
        """The `switched` rules may each be on or off."""
        edits = any(rule.edits for rule in rules)
        machine = Machine(with_edits(self.base, rules).data) if edits else self.base.machine
        table, nodes = _OutcomeTable(self, rules, switched), machine.nodes

        def locate(name: str, state: str | None) -> Location:
            return Location(name, {"state": name, "action": None}.get(nodes[name]["kind"], state))

        routes = Routes(locate(machine.graph["start"], None))
        routes.attempts.update({name: [] for name, node in nodes.items() if node["kind"] == "action"})
        todo, seen = [routes.start], {routes.start}
        for here in todo:
            if nodes[here.node].get("final"):
                routes.exits.append((here, any_of(*table.at("finish", None, (), here.state))))
            for name, when in machine.arcs[here.node]:
                there, node, outcomes = locate(name, here.state), nodes[name], CallOutcomes()
                leads = when is c.TRUE or self.possibly(untrue(Is(when, False)))
                if node["kind"] == "action":
                    args = tuple((key, literal(value)) for key, value in node.get("args", {}).items())
                    outcomes = table.at("tool", node["tool"], args, here.state)
                    routes.attempts[name].append((here, all_of(leads, any_of(*outcomes))))
                    routes.exits.append((here, all_of(leads, outcomes.escalates)))
                routes.steps.append(Transition(here, there, all_of(leads, outcomes.passes)))
                if there not in seen:
                    seen.add(there)
                    todo.append(there)
        return routes


def _in_state(claim: Claim, state: str | None) -> Claim:
    swaps: dict[c.Expr, c.Expr] = {c.Fact("state"): literal(state or MISSING)}
    return with_conditions(claim, lambda condition: substitute(condition, swaps.get))


class _OutcomeTable:
    """The outcomes of each call under one set of rules, memoised."""

    def __init__(self, builder: RouteBuilder, rules: Iterable[Rule], switched: Collection[str]) -> None:
        self.builder, self.switched = builder, switched
        self._rules: dict[tuple[str, str | None], list[Rule]] = defaultdict(list)
        for rule in (rule for rule in rules if rule.effect in STOPS):
            for tool in rule.tools or (None,):
                self._rules[rule.moment, tool].append(rule)
        self._known: dict[tuple[str, str | None, Arguments, str | None], CallOutcomes] = {}
        self._depth = 0
        self._states_matter = any(builder.reads_state(rule) for some in self._rules.values() for rule in some)

    def at(self, moment: str, tool: str | None, args: Arguments, state: str | None) -> CallOutcomes:
        key = moment, tool, args, state if self._states_matter else None
        if key not in self._known:
            self._known[key] = CallOutcomes()  # the loop check reports a requirement that leads back here
            self._depth += 1
            if self._depth > _MAX_CHAIN:
                raise OutOfBudgetError
            self._known[key] = self._compute(*key)
            self._depth -= 1
        return self._known[key]

    def _compute(self, moment: str, tool: str | None, args: Arguments, state: str | None) -> CallOutcomes:
        everywhere = [rule for rule in self._rules[moment, None] if not tool or rule.target != tool]
        rules = [*(self._rules[moment, tool] if tool else ()), *everywhere]
        guards = [
            _Guard(
                rule,
                rule.id in self.switched,
                self.at("tool", rule.target, _fixed(rule), state) if rule.target else None,
            )
            for rule in rules
            if state is None or rule.state in (None, state)
        ]
        return self.builder.outcomes(guards, tool, args, state) if guards else CallOutcomes()


def _fixed(rule: Rule) -> Arguments:
    """The arguments of a requirement that the agent cannot influence."""
    return tuple(sorted((pair for pair in rule.args if reads(pair[1]) <= {"context"}), key=lambda pair: pair[0]))


def _outcomes(guards: Sequence[_Guard], args: Arguments, in_state: Callable[[Claim], Claim]) -> CallOutcomes:
    """What happens to one call, in the order of precedence that `decide` follows."""
    firing: dict[str, list[Claim]] = defaultdict(list)
    met, escalated = [], []
    for rule, switched, needed in guards:
        on = On(rule.id) if switched else True
        fired = all_of(on, in_state(fires(rule)))
        firing[rule.effect].append(fired)
        if rule.target and needed:
            # A call that can never be made is not in the history either.
            never_made = untrue(Is(c.Past(c.Query.CALLED, rule.target, _fixed(rule))))
            met.append(any_of(needed.passes, untrue(on), all_of(untrue(fired), never_made)))
            if rule.expect:
                met.append(any_of(untrue(fired), in_state(Is(rule.expect))))
            escalated.append(all_of(fired, needed.escalates))
    block, escalate, skip = (any_of(*firing[effect]) for effect in REFUSALS)
    # An argument whose value is unknown is left to the model.
    is_call = [any_of(Is(c.Compare("==", c.at(ARGS, k), v)), untrue(Is(c.Compare("==", v, v)))) for k, v in args]
    tried = all_of(*is_call, untrue(block))
    return CallOutcomes(
        passes=all_of(tried, untrue(escalate), any_of(skip, all_of(*met))),
        escalates=all_of(tried, any_of(escalate, all_of(untrue(skip), any_of(*escalated)))),
    )
