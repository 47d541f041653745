"""Finding the rules whose condition is not false, without trying most of them.

Two kinds of term at the top of a rule's conjunction are known to the index: a *choice*, `fact == "text"` or
`fact in ["a", "b"]`, and a *bound*, such as `fact > 5`. If one of them is false, so is the whole. A rule is therefore
filed under the texts of its narrowest choice, and is looked at only when the fact has one of them. A second choice and
a bound are then tested in line, and the compiled rest is called only if that does not settle it. If the first fact is
missing its term is unknown, so all rules filed under it are tried, and can at best be unknown.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from sys import intern
from typing import Any, NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.facts import Facts
from anneal.conditions.values import MISSING, ORDERS, UNKNOWN, Masked, is_gap, is_number
from anneal.model.effects import EffectKind
from anneal.model.rule import Rule
from anneal.runtime.codegen import Compiled, compiled, constants, shared

Path = tuple[str, ...]
Hits = list[tuple[int, Any]]
"""The index of each rule that is not false, with True if it holds; anything else means unknown."""
Search = Callable[[Facts], Hits]
Row = tuple[Any, ...]
"""A rule as `_row` lays it out. With thousands of rules most of the time goes to fetching objects from memory, so it is
one flat tuple, read by index: unpacking it would touch every object in it."""

_ROOTS: dict[Path, str] = {(): "facts_by_name(f)"} | {(name,): f"f.{name}" for name in c.FACTS}


class _Test(NamedTuple):
    holder: Path
    key: str
    against: Any
    """The texts of a choice, or the limit of a bound."""
    order: Callable[[Any, Any], bool] | None = None


class _Entry(NamedTuple):
    position: int
    first: _Test | None
    second: _Test | None
    bound: _Test | None
    rest: Compiled
    """All terms but the first choice."""
    is_all: bool
    """The rule has no term but these three."""


class Matcher:
    def __init__(self, rules: Sequence[Rule]) -> None:
        by_tool: dict[str, list[_Entry]] = {}
        general: dict[str, list[_Entry]] = {"model": [], "tool": [], "reply": [], "finish": []}
        for position, rule in enumerate(rules):
            entry = _entry(position, rule)
            for tool in dict.fromkeys(rule.tools) if rule.effect != EffectKind.EDIT_GRAPH else ():
                by_tool.setdefault(tool, []).append(entry)
            for moment, entries in general.items() if not rule.tools else ():
                if rule.covers(moment, None):
                    entries.append(entry)
        self.by_moment = {moment: _search(entries) for moment, entries in general.items()}
        self.by_tool: dict[Any, Search] = {tool: _search(own + general["tool"]) for tool, own in by_tool.items()}

    def search(self, moment: str, tool: str | None) -> Search:
        return self.by_tool.get(tool) or self.by_moment[moment]


def _entry(position: int, rule: Rule) -> _Entry:
    terms = rule.terms
    tests = [(at, test) for at, term in enumerate(terms) if (test := _test(term))]
    choices = sorted((len(test.against), at, test) for at, test in tests if not test.order)
    first, second = [*(test for _, _, test in choices), None, None][:2]
    bound = next((test for _, test in tests if test.order), None)
    is_all = len(terms) == sum(map(bool, (first, second, bound)))
    if choices:
        del terms[choices[0][1]]
    others = c.And(tuple(terms)) if len(terms) > 1 else [*terms, c.TRUE][0]
    rest = _compiled_on_demand(others) if is_all else compiled(others)
    return _Entry(position, first, second, bound, rest, is_all)


def _compiled_on_demand(expr: c.Expr) -> Compiled:
    """For a rule that the index nearly always settles by itself, so that loading need not wait for it."""
    made: list[Compiled] = []

    def run(facts: Facts) -> Any:
        if not made:
            made.append(compiled(expr))
        return made[0](facts)

    return run


def _test(term: c.Expr) -> _Test | None:
    if not isinstance(term, c.Compare) or not (fact := _fact(term.left)):
        return None
    if term.op in ORDERS and isinstance(term.right, c.Const) and is_number(term.right.value):
        return _Test(*fact, term.right.value, ORDERS[term.op])
    texts = constants(c.Items((term.right,)) if term.op == "==" else term.right) if term.op in ("==", "in") else None
    return _Test(*fact, shared(frozenset(texts))) if texts and all(type(text) is str for text in texts) else None


def _fact(expr: c.Expr) -> tuple[Path, str] | None:
    keys = []
    while isinstance(expr, c.Get) and isinstance(expr.key, c.Const) and isinstance(expr.key.value, str):
        keys.append(expr.key.value)
        expr = expr.base
    if not isinstance(expr, c.Fact):
        return None
    *holder, key = expr.name, *reversed(keys)
    return tuple(holder), intern(key)


_SEARCH = """
def make(unfiled, {constants}):
    def search(f):
        rows = [*unfiled]
{gathering}
        hits = []
        if rows:
            holders = ({holders})
            for row in rows:
                if type(t := holders[row[0]].get(row[1])) is str:
                    if t not in row[2]:
                        continue
                    settled = row[3]
                else:
                    settled = row[3] and not row[1]
                if row[4]:
                    if type(t := holders[row[5]].get(row[6])) is not int:  # a float might be NaN
                        settled = False
                    elif not row[4](t, row[7]):
                        continue
                if (answer := settled or row[9](f)) is not False:
                    hits.append((row[8], answer))
        return hits
    return search
"""


@lru_cache(maxsize=1024)
def _maker(source: str) -> Callable[..., Search]:
    names: dict[str, Any] = {"M": MISSING, "NONE": {}, "odd": _odd_rows, "facts_by_name": _facts_by_name}
    exec(compile(source, "<anneal>", "exec"), names)
    maker: Callable[..., Search] = names["make"]
    return maker


def _search(entries: list[_Entry]) -> Search:
    """Written out as one function, from fixed fragments. Keys and tables are bound by reference, as in `codegen`."""
    if not entries:
        return lambda facts: []
    slots: dict[Path, int] = {}
    bound: list[Any] = []
    lines: list[str] = []

    def bind(value: Any) -> str:
        bound.append(value)
        return f"c{len(bound) - 1}"

    def slot(path: Path) -> int:
        if path not in slots:
            source = f"h{slot(path[:-1])}.get({bind(intern(path[-1]))})" if path[1:] else _ROOTS[path]
            slots[path] = len(slots)
            lines.append(f"if not isinstance(h{slots[path]} := {source}, dict): h{slots[path]} = NONE")
        return slots[path]

    filed: dict[tuple[Path, str], list[_Entry]] = {}
    slot(("args",))  # a row with no second choice reads slot 0, and finds nothing there
    for entry in entries:
        for test in filter(None, (entry.first, entry.second, entry.bound)):
            slot(test.holder)
        if entry.first:
            filed.setdefault(entry.first[:2], []).append(entry)
    for (path, key), column in filed.items():
        table = bind(_table(column, slots))
        lines.append(f"if type(t := h{slots[path]}.get({bind(key)}, M)) is not str: rows += odd({table}, t)")
        lines.append(f"elif t in {table}: rows += {table}[t]")
    source = _SEARCH.format(
        constants=", ".join(f"c{number}" for number in range(len(bound))),
        gathering="\n".join(f"        {line}" for line in lines),
        holders="".join(f"h{number}, " for number in slots.values()),
    )
    return _maker(source)(tuple(_row(entry, slots) for entry in entries if not entry.first), *bound)


def _facts_by_name(facts: Facts) -> dict[str, Any]:
    return {name: getattr(facts, name) for name in c.FACTS}


def _odd_rows(table: dict[Any, Any], value: Any) -> Sequence[Row]:
    """The rows to try where a fact is not plain text. If it is missing, each can at best be unknown."""
    if is_gap(value) or type(value) is Masked:
        return [(*row[:3], False, *row[4:9], partial(_at_best_unknown, row[9])) for row in table[None]]
    return table.get(str.__str__(value), ()) if isinstance(value, str) else ()


def _at_best_unknown(rest: Compiled, facts: Facts) -> Any:
    return rest(facts) is not False and UNKNOWN


def _row(entry: _Entry, slots: dict[Path, int]) -> Row:
    second, bound = entry.second, entry.bound
    return (
        *((slots[second.holder], second.key, second.against) if second else (0, None, None)),
        entry.is_all,
        *((bound.order, slots[bound.holder], bound.key, _limit(bound.against)) if bound else (None,) * 4),
        entry.position,
        entry.rest,
    )


@lru_cache(maxsize=4096, typed=True)
def _limit(number: float) -> float:
    """One object for equal limits."""
    return number


def _table(column: list[_Entry], slots: dict[Path, int]) -> dict[Any, tuple[Row, ...]]:
    """The rules filed under each text of one fact, and under None all of them."""
    table: dict[Any, list[Row]] = {}
    for entry in column:
        row = _row(entry, slots)
        for text in (None, *(entry.first.against if entry.first else ())):
            table.setdefault(text, []).append(row)
    return {text: tuple(rows) for text, rows in table.items()}
