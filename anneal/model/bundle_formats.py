"""Which bundle format the conditions of a patch or a graph need. A bundle has the oldest that holds them all."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.functions import function_named
from anneal.conditions.parser import parse
from anneal.model.rule import Rule

FIRST_FORMAT = 1
_SINCE = dict.fromkeys(("record", "results", "position", "agent_text", "if-else", "min", "max", "let"), 2)
"""The first format of each construct that is not in the table of functions, where that is not the first of all."""


class Use(NamedTuple):
    """A construct that the first format lacks, and where it stands."""

    owner: str
    """A patch's id, or a part of the graph."""
    construct: str
    format: int


def format_for(uses: Iterable[Use]) -> int:
    return max((use.format for use in uses), default=FIRST_FORMAT)


def uses_in_rule(rule: Rule) -> list[Use]:
    details = [detail for edit in rule.edits for detail in edit.values() if isinstance(detail, dict)]
    found = _uses(rule.id, [*rule.trees, *(tree for _, tree in rule.names), *_conditions(details)])
    return [*found, Use(rule.id, "let", _SINCE["let"])] if rule.names else found


def uses_in_graph(graph: Mapping[str, Any]) -> list[Use]:
    parts = [(f"the judgment {name}", node) for name, node in graph["nodes"].items()]
    parts += [(f"the edge {edge['from']} -> {edge['to']}", edge) for edge in graph.get("edges", ())]
    found = [use for owner, part in parts for use in _uses(owner, _conditions([part]))]
    if program := graph.get("program"):
        found += _uses(f"the procedure {program['procedure']}", _program_trees(program))
    return found


def _conditions(parts: Iterable[Mapping[str, Any]]) -> list[c.Expr]:
    return [parse(part["when"]) for part in parts if "when" in part]


def _program_trees(program: Mapping[str, Any]) -> Iterator[c.Expr]:
    yield from _conditions(program["goals"].values())
    for rule in program.get("rules", {}).values():
        for recipe in rule.get("check", ()):
            yield from map(parse, recipe.get("args", {}).values())
            yield parse(recipe["holds"], (("result", c.Past(c.Query.RESULT, recipe.get("tool", ""))),))


def _uses(owner: str, trees: Iterable[c.Expr]) -> list[Use]:
    found = dict(_construct(part) for tree in trees for part in c.walk(tree))
    return [Use(owner, construct, format) for construct, format in found.items() if format > FIRST_FORMAT]


def _construct(expr: c.Expr) -> tuple[str, int]:
    """The name of a node, and the first format that has it."""
    match expr:
        case c.Apply(name):
            return name, function_named(name).since
        case c.Fact(name) | c.Past(name) | c.Over(name):
            pass
        case c.Record():
            name = "record"
        case c.IfElse():
            name = "if-else"
        case _:
            name = ""
    return str(name), _SINCE.get(name, FIRST_FORMAT)
