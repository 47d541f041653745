"""The values that a condition on one tool can speak of: arguments, context, and the results of related calls."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.facts import Step
from anneal.conditions.printer import spell
from anneal.conditions.values import is_number, same
from anneal.learn.evidence.moments import Moment
from anneal.learn.priors.names import is_date, is_label, is_secret
from anneal.learn.terms.table import TruthTable

SAMPLE = 240  # moments in which terms are looked for; every term found is then evaluated on all of them
JOINS_PER_TOOL = 2  # a transfer checks its sender and its recipient; a third way to join is a coincidence
DEPTH = 3  # of a path into a value; deeper fields belong to a dump of data and not to a rule
WIDEST_RECORD = 40  # an object with more keys is a map of things, and its keys are data
MOST_TERMS = 90  # pairs of terms are tried, so this bounds the work for each moment

ARGS, CONTEXT = c.Fact("args"), c.Fact("context")


@dataclass(frozen=True, slots=True)
class Term:
    expr: c.Expr
    origin: str
    """`args`, `context`, `now` or `result`."""
    name: str
    """Its last key, or else the tool that returned it."""
    kind: str
    """What it mostly holds: `flag`, `number`, `date`, `text`, `list`, `object` or `null`."""
    values: tuple[Any, ...]
    """Those in the sample."""

    @property
    def root(self) -> c.Expr:
        return c.path_of(self.expr)[0]


def sample(table: TruthTable) -> list[int]:
    """Rows spread over the table, with the rare kinds (errors, what a person vouched for) kept in."""
    kinds: dict[tuple[bool, ...], list[int]] = defaultdict(list)
    for row, moment in enumerate(table.moments):
        kinds[moment.good, moment.firm, moment.call.error, moment.episode is None].append(row)
    room = SAMPLE // min(len(kinds), 3)
    return sorted(row for rows in kinds.values() for row in rows[:: -(-len(rows) // room)])


def look_ups(moments: Sequence[Moment]) -> list[c.Past]:
    """The earlier calls, each joined to the call being judged on the values that they share."""
    seen: dict[str, Counter[tuple[tuple[str, c.Expr], ...]]] = defaultdict(Counter)
    for moment in moments:
        for tool, join in dict.fromkeys((step.tool, _join(step, moment)) for step in moment.history):
            seen[tool][join] += 1
    found = []
    for tool, joins in sorted(seen.items()):
        (usual, _), *others = joins.most_common()
        # A looser join than the usual one is the same call made about something else.
        distinct = [join for join, _ in others if not set(join) < set(usual)]
        found += [c.Past(c.Query.RESULT, tool, join) for join in [usual, *distinct][:JOINS_PER_TOOL]]
    return found


def look_ups_of(clauses: Sequence[c.Expr]) -> list[c.Past]:
    """The distinct earlier calls that clauses ask about."""
    pasts = (part for clause in clauses for part in c.walk(clause) if isinstance(part, c.Past))
    return list(dict.fromkeys(replace(past, question=c.Query.RESULT) for past in pasts))


def _join(step: Step, moment: Moment) -> tuple[tuple[str, c.Expr], ...]:
    join = []
    context = moment.facts.context if isinstance(moment.facts.context, dict) else {}
    for name, value in sorted(step.args.items()) if isinstance(step.args, dict) else ():
        places = [
            c.at(root, key)
            for root, fields in ((ARGS, moment.args), (CONTEXT, context))
            for key in sorted(fields, key=lambda key: (key != name, key))
            if same(fields[key], value) and (key == name or _distinctive(value)) and not is_secret(key)
        ]
        if places:
            join.append((name, places[0]))
    return tuple(join)


def _distinctive(value: Any) -> bool:
    """Small numbers and flags are equal by chance too often to join arguments of different names."""
    return bool(value) and (isinstance(value, str) or (type(value) is int and value > 99))


def terms(table: TruthTable, rows: Sequence[int], earlier: Sequence[c.Past]) -> list[Term]:
    found: list[Term] = []
    roots: list[tuple[c.Expr, str, str]] = [(ARGS, "args", ""), (CONTEXT, "context", ""), (c.Fact("now"), "now", "now")]
    for root, origin, name in roots + [(past, "result", past.tool) for past in earlier]:
        column = table.column(root)
        seen: dict[c.Expr, tuple[str, list[Any]]] = {}
        for row in rows:
            if row in column:
                for path, key, value in _paths(root, name, column[row], table.moments[row].args, DEPTH):
                    seen.setdefault(path, (key, []))[1].append(value)
        for path, (key, values) in sorted(seen.items(), key=lambda item: spell(item[0])):
            if path not in (ARGS, CONTEXT):
                kinds = Counter(kind_of(value) for value in values if value is not None)
                found.append(Term(path, origin, key, max(kinds, key=kinds.__getitem__, default="null"), tuple(values)))
    found.sort(key=lambda term: (term.origin != "args", -len(term.values) / len(c.path_of(term.expr)[1] or "x")))
    return found[:MOST_TERMS]


def _paths(path: c.Expr, name: str, value: Any, args: dict[str, Any], depth: int) -> Iterator[tuple[c.Expr, str, Any]]:
    yield path, name, value
    if not (isinstance(value, dict) and depth):
        return
    # An entry filed under one of the call's arguments is reached through that argument, never through its key.
    filed = {given: key for key, given in sorted(args.items()) if isinstance(given, str) and given in value}
    if path != ARGS:
        for given, key in filed.items():
            yield from _paths(c.Get(path, c.at(ARGS, key)), name, value[given], args, depth - 1)
    if path in (ARGS, CONTEXT) or not (filed or _is_map(value)):
        for key, part in value.items():
            if is_label(key) or path == ARGS:
                yield from _paths(c.at(path, key), key, part, args, depth - 1)


def _is_map(value: dict[str, Any]) -> bool:
    """Whether the keys are names of things: there are many, or they all lead to records of one shape."""
    shapes = [sorted(part) for part in value.values() if isinstance(part, dict)]
    return len(value) > WIDEST_RECORD or (len(shapes) == len(value) > 1 and shapes[0] == shapes[-1])


def kind_of(value: Any) -> str:
    if isinstance(value, str):
        return "date" if is_date(value) else "text"
    if is_number(value):
        return "number"
    return {bool: "flag", list: "list", dict: "object"}.get(type(value), "null")
