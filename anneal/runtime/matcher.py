"""Finding the rules whose condition is not false, without trying most of them.

Two kinds of term at the top of a rule's conjunction are known to the index: a *choice*, `fact == "text"` or
`fact in ["a", "b"]`, and a *bound*, such as `fact > 5`. If one of them is false, so is the whole. A rule is therefore
filed under the texts of its narrowest choice, and is looked at only when the fact has one of them. A second choice and
a bound are then tested in line, and the compiled rest is called only if that does not settle it. If the first fact is
missing its term is unknown, so all rules filed under it are tried, and can at best be unknown.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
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


@lru_cache(maxsize=1024)
def _fetcher(holder: Path) -> Compiled:
    if holder:
        return compiled(c.at(c.Fact(holder[0]), *holder[1:]))
    return lambda facts: {name: getattr(facts, name) for name in c.FACTS}


def _search(entries: list[_Entry]) -> Search:
    slots: dict[Path, int] = {}
    filed: dict[Path, dict[str, list[_Entry]]] = {}
    for entry in entries:
        for test in filter(None, (entry.first, entry.second, entry.bound)):
            slots.setdefault(test.holder, len(slots))
        if entry.first:
            filed.setdefault(entry.first.holder, {}).setdefault(entry.first.key, []).append(entry)
    unfiled = [_row(entry, slots) for entry in entries if not entry.first]
    groups = [
        (_fetcher(path), [(key, _table(column, slots)) for key, column in filed.get(path, {}).items()])
        for path in slots
    ]

    def search(facts: Facts) -> Hits:
        rows, holders, hits = [*unfiled], [], []
        doubtful: tuple[Row, ...] = ()
        for fetch, columns in groups:
            if not isinstance(holder := fetch(facts), dict):
                holder = {}
            holders.append(holder)
            for key, table in columns:
                if type(value := holder.get(key, MISSING)) is str:
                    if value in table:
                        rows += table[value]
                elif is_gap(value) or type(value) is Masked:
                    doubtful += table[UNKNOWN]
                elif isinstance(value, str):  # such as a member of a string enum
                    rows += table.get(str.__str__(value), ())
        for row in rows:
            settled = row[0]
            if row[1]:
                if type(value := holders[row[2]].get(row[3])) is not str:
                    settled = False
                elif value not in row[1]:
                    continue
            if row[4]:
                if type(value := holders[row[5]].get(row[6])) is not int:  # a float might be NaN
                    settled = False
                elif not row[4](value, row[7]):
                    continue
            if (answer := settled or row[9](facts)) is not False:
                hits.append((row[8], answer))
        if doubtful:
            hits += [(row[8], UNKNOWN) for row in doubtful if row[9](facts) is not False]
        return hits

    return search if entries else lambda facts: []


def _row(entry: _Entry, slots: dict[Path, int]) -> Row:
    second, bound = entry.second, entry.bound
    return (
        entry.is_all,
        *((second.against, slots[second.holder], second.key) if second else (None,) * 3),
        *((bound.order, slots[bound.holder], bound.key, bound.against) if bound else (None,) * 4),
        entry.position,
        entry.rest,
    )


def _table(column: list[_Entry], slots: dict[Path, int]) -> dict[Any, tuple[Row, ...]]:
    """The rules filed under each text of one fact, and under UNKNOWN all of them."""
    table: dict[Any, list[Row]] = {}
    for entry in column:
        row = _row(entry, slots)
        for text in (UNKNOWN, *(entry.first.against if entry.first else ())):
            table.setdefault(text, []).append(row)
    return {text: tuple(rows) for text, rows in table.items()}
