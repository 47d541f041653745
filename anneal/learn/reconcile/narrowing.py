"""A narrower condition that spares the stops marked wrong: one threshold moved, or one short clause added."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate
from anneal.conditions.values import is_number
from anneal.govern.explanation import named_text
from anneal.govern.replay.stops import ORDERS, Stop, decision_at, simple_tests
from anneal.learn.evidence.moments import FINISH, REPLY, Evidence, Moment
from anneal.learn.terms.table import TruthTable
from anneal.learn.terms.thresholds import LARGEST, roundest
from anneal.learn.terms.vocabulary import vocabulary
from anneal.model.effects import DecisionKind
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.rule import Rule
from anneal.model.trajectory import Attempt
from anneal.text import counted

LOSS_COST = 10  # of giving up every unmarked stop, in the units of a clause's cost
MOST_CLAUSES = 40  # of those that tell the marks apart
TASKS_FOR_A_CLAUSE = 3  # with a wrong stop each, before a clause that spares them is more than a coincidence


class Narrowing(NamedTuple):
    patch: Patch
    clause: c.Expr | None
    """What was added, and so guessed. None for a moved threshold."""
    doubt: str
    """Why the marks do not bear that clause out. Empty if they do."""


def narrowings(patch: Patch, stops: Sequence[Stop], graph: Graph | None, looks: frozenset[str]) -> Iterator[Narrowing]:
    """Patches that make none of the wrong stops and all the right ones, the best first.

    The best keeps most of the stops that history speaks for, and then is short and gives up few of the unmarked ones.
    Until one is marked right it must keep all of those. With no stop to keep, any clause would do, so there is none.
    """
    rule = patch.rule
    wrong, right = [stop for stop in stops if stop.mark is False], [stop for stop in stops if stop.mark]
    unmarked = [stop for stop in stops if stop.mark is None]
    wanted = right or [stop for stop in unmarked if stop.helps]
    if rule.edits or not (wrong and wanted):
        return
    moved = [(when, None, 0.0) for when in _moved(rule, wrong, stops)]
    added = [(c.both(rule.when, clause), clause, cost) for clause, cost in _added(rule, wrong, wanted, graph, looks)]
    ranked = []
    for when, clause, cost in (*moved, *added):
        narrower = replace(rule, when=when)
        if any(_fires(narrower, stop) for stop in wrong) or not all(_fires(narrower, stop) for stop in wanted):
            continue
        lost = [stop for stop in unmarked if not _fires(narrower, stop)]
        price = cost + LOSS_COST * len(lost) / (len(unmarked) or 1)
        ranked.append((sum(stop.helps for stop in lost), price, named_text(when, rule.names), clause))
    fitting = [clause for *_, clause in ranked if clause]
    for *_, text, clause in sorted(ranked, key=lambda each: each[:3]):
        yield Narrowing(patch.changed(when=text), clause, _doubt(clause, fitting, wrong) if clause else "")


def _doubt(clause: c.Expr, fitting: Sequence[c.Expr], wrong: Sequence[Stop]) -> str:
    if (tasks := len({stop.run.task for stop in wrong})) < TASKS_FOR_A_CLAUSE:
        return f"the wrong stops are from {counted(tasks, 'task')}, and it takes {TASKS_FOR_A_CLAUSE}"
    has_rival = any(_facts_in(other) != _facts_in(clause) for other in fitting)
    return "a clause about other facts fits the marks as well" if has_rival else ""


def _facts_in(expr: c.Expr) -> set[c.Expr]:
    """A field goes by its name, since several paths can lead to one fact."""
    if isinstance(expr, c.Get):
        return {expr.key}
    return {expr} if isinstance(expr, c.Fact | c.Lookup) else set().union(*map(_facts_in, c.parts(expr)))


def _fires(rule: Rule, stop: Stop) -> bool:
    return decision_at(rule, stop.moment, stop.facts).kind != DecisionKind.ALLOW


def _moved(rule: Rule, wrong: Sequence[Stop], stops: Sequence[Stop]) -> Iterator[c.Expr]:
    """Each threshold, moved to a round number just past the wrong stops."""
    for test, positive in simple_tests(rule.when):
        if not (isinstance(test, c.Compare) and test.op in ORDERS):
            continue
        for limit, term, is_above in ((test.right, test.left, ">" in test.op), (test.left, test.right, "<" in test.op)):
            if not (isinstance(limit, c.Const) and is_number(limit.value)):
                continue
            sign = 1 if is_above == positive else -1  # the direction in which it fires
            values = {
                stop: sign * value
                for stop in stops
                if is_number(value := evaluate(term, stop.facts)) and abs(value) < LARGEST
            }
            low = max([sign * limit.value, *(values[stop] for stop in wrong if stop in values)])
            if (high := min((value for value in values.values() if value > low), default=None)) is None:
                continue
            fires_at_limit = ("=" in test.op) == positive
            cut = sign * (-roundest(-high, -low) if fires_at_limit else roundest(low, high))
            new = c.Const(int(cut) if cut == int(cut) else round(cut, 7))
            moved = replace(test, right=new) if limit is test.right else replace(test, left=new)
            yield c.substituted(rule.when, {test: moved})


def _added(
    rule: Rule, wrong: Sequence[Stop], wanted: Sequence[Stop], graph: Graph | None, looks: frozenset[str]
) -> Iterator[tuple[c.Expr, float]]:
    """With its cost, each clause of the learner's vocabulary that tells the wanted stops from the wrong."""
    moments = [_moment(stop) for stop in (*wrong, *wanted)]
    table = TruthTable(moments[0].tool, moments)
    spared = table.where(lambda moment: moment.good)
    found = vocabulary(table, table.everything & ~spared, Evidence(moments, looks=looks, graph=graph)).clauses
    fitting = [clause for clause in found if (clause.true, clause.false) == (table.everything & ~spared, spared)]
    for clause in [clause for clause in fitting if not _is_way_round(rule, clause.expr)][:MOST_CLAUSES]:
        yield clause.expr, clause.cost


def _is_way_round(rule: Rule, clause: c.Expr) -> bool:
    """Whether it asks if another tool was called, so that the agent could lift the rule by one call more or less."""
    return any(
        isinstance(part, c.Past)
        and part.question in (c.Query.CALLED, c.Query.COUNT, c.Query.POSITION)
        and part.tool not in rule.tools
        for part in c.walk(clause)
    )


def _moment(stop: Stop) -> Moment:
    tool = stop.moment.tool or (REPLY if stop.moment.kind == "reply" else FINISH)
    call = Attempt(0, tool, stop.facts.args if stop.moment.tool else {})
    return Moment(call, stop.facts, stop.run.task, stop.run.id, good=stop.mark is False, firm=stop.mark is not None)
