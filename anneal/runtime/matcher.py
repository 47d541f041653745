"""Finding the rules whose condition is not false, without trying most of them.

A rule with a term `fact == "text"` or `fact in ["a", "b"]` at the top of its conjunction is filed under those texts.
If the fact has any other value, that term is false, and so is the whole; the rule need not be looked at. If the fact
is missing, the term is unknown, so all rules filed under that fact are tried and can at best be unknown.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from anneal.model import condition as c
from anneal.model.facts import Facts
from anneal.model.rule import Rule
from anneal.model.values import UNKNOWN, Masked, is_gap
from anneal.runtime.codegen import Compiled, Writer, compiled, constants

Path = tuple[str, ...]
Hits = list[tuple[int, Any]]
"""The index of each rule that is not false, with True if it holds; anything else means unknown."""
Search = Callable[[Facts], Hits]
Bucket = list[tuple[int, Compiled]]


class _Entry(NamedTuple):
    position: int
    path: Path | None
    texts: Sequence[str]
    rest: Compiled


class Matcher:
    def __init__(self, rules: Sequence[Rule]) -> None:
        by_tool: dict[str, list[_Entry]] = {}
        general: dict[str, list[_Entry]] = {"model": [], "tool": [], "reply": [], "finish": []}
        for position, rule in enumerate(rules):
            entry = _entry(position, rule)
            for tool in dict.fromkeys(rule.tools) if rule.effect != "edit_graph" else ():
                by_tool.setdefault(tool, []).append(entry)
            for moment, entries in general.items() if not rule.tools else ():
                if rule.covers(moment, None):
                    entries.append(entry)
        self.by_moment = {moment: _search(entries) for moment, entries in general.items()}
        self.by_tool = {tool: _search(entries + general["tool"]) for tool, entries in by_tool.items()}
        self.other_tools = self.by_moment["tool"]

    def search(self, moment: str, tool: str | None) -> Search:
        return self.by_tool.get(tool, self.other_tools) if tool is not None else self.by_moment[moment]


def _entry(position: int, rule: Rule) -> _Entry:
    terms = rule.terms
    anchors = [(len(anchor[1]), number, anchor) for number, term in enumerate(terms) if (anchor := _anchor(term))]
    path, texts = None, list[str]()
    if anchors:
        _, number, (path, texts) = min(anchors)
        del terms[number]
    return _Entry(position, path, texts, compiled(c.And(tuple(terms)) if len(terms) > 1 else [*terms, c.TRUE][0]))


def _anchor(term: c.Expr) -> tuple[Path, list[str]] | None:
    if not isinstance(term, c.Compare) or term.op not in ("==", "in"):
        return None
    texts = constants(c.Items((term.right,)) if term.op == "==" else term.right)
    root, keys = c.path_of(term.left)
    names = constants(c.Items(keys))
    if texts and names is not None and isinstance(root, c.Fact) and all(type(x) is str for x in texts + names):
        return (root.name, *names), list(dict.fromkeys(texts))
    return None


def _search(entries: list[_Entry]) -> Search:
    tables: dict[Path, dict[str, Bucket]] = {}
    filed: dict[Path | None, Bucket] = {}
    for position, path, texts, rest in entries:
        filed.setdefault(path, []).append((position, rest))
        for text in texts:
            tables.setdefault(path or (), {}).setdefault(text, []).append((position, rest))
    writer, lines = Writer(), ["hits = []"]
    fetched: dict[Path, str] = {}

    def fetch(path: Path) -> str:
        if path not in fetched:
            code = writer.field(fetch(path[:-1]), path[-1]) if path[1:] else writer.code(c.Fact(path[0]), {})
            fetched[path] = writer.local()
            lines.append(f"{fetched[path]} = {code}")
        return fetched[path]

    attempt = ["  for position, rest in bucket:", "    if (t := rest(f)) is not False: hits.append((position, t))"]
    for path, table in tables.items():
        value, index = fetch(path), writer.bind(table)
        otherwise = f"{writer.bind(_other_than_text)}({value}, {index}, {writer.bind(filed[path])})"
        lines += [f"if bucket := {index}.get({value}) if type({value}) is str else {otherwise}:", *attempt]
    if None in filed:
        lines += [f"if bucket := {writer.bind(filed[None])}:", *attempt]
    return writer.function([*lines, "return hits"])


def _other_than_text(value: Any, table: dict[str, Bucket], everything: Bucket) -> Bucket | None:
    if is_gap(value) or type(value) is Masked:
        return [(position, _at_best_unknown(rest)) for position, rest in everything]
    return table.get(str.__str__(value)) if isinstance(value, str) else None  # such as a member of a string enum


def _at_best_unknown(rest: Compiled) -> Compiled:
    return lambda facts: rest(facts) is not False and UNKNOWN
