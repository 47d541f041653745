"""Where the work breaks a rule, so that the agent is told what to put right."""

from collections.abc import Iterator, Mapping
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate
from anneal.conditions.facts import Facts
from anneal.features.coding.checking import additions
from anneal.features.coding.functions import glob
from anneal.model.rule import Rule


def places_at_fault(rule: Rule, facts: Facts, outputs: Mapping[str, str]) -> Iterator[str]:
    """The files and lines that make the condition true, or what a command printed, from `outputs`."""
    for term in rule.terms:
        match term:
            case c.Apply("glob", (paths, c.Const(pattern))):
                yield from (path for path in _listed(paths, facts) if glob(path, pattern) is True)
            case c.Apply(name, (edits, c.Const(sought), c.Const(str(where)))) if name in additions.FUNCTIONS:
                if evaluate(term, facts) is True:
                    yield from additions.places(name, _listed(edits, facts), sought, where)
            case c.Over(c.Fold.ANY, test, name, source):
                found = (each for each in _listed(source, facts) if evaluate(test, facts, {name: each}) is True)
                yield from filter(None, map(_place, found))
            case c.Compare(">", c.Apply("len", (source,))) if source != c.at(c.Fact("context"), "project", "changed"):
                yield from filter(None, map(_place, _listed(source, facts)))
            case c.Not(c.Get(_, c.Const(str(key)))) if outputs.get(key):
                yield outputs[key]


def _listed(source: c.Expr, facts: Facts) -> list[Any]:
    return listed if isinstance(listed := evaluate(source, facts), list) else []


def _place(entry: object) -> str:
    if isinstance(entry, dict) and "path" in entry:
        return ":".join(str(entry[key]) for key in ("path", "line", "name") if key in entry)
    return entry if isinstance(entry, str) else ""
