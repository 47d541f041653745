"""Witnesses and open questions, in words."""

import json
from collections.abc import Iterable, Iterator, Mapping
from textwrap import shorten
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.printer import spell
from anneal.govern.solver.search import open_terms
from anneal.model.findings import Finding
from anneal.model.rule import Rule
from anneal.text import listed

_MAX_LISTED = 8


def shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:77]}..."


def abridged(words: Iterable[str]) -> str:
    """A list that is short enough for a finding."""
    return listed(words, limit=_MAX_LISTED) or "nothing"


def call_text(tool: str, args: Mapping[str, Any]) -> str:
    return f"{tool}({', '.join(f'{name}={shown(value)}' for name, value in args.items())})"


def circumstances(witness: Mapping[str, Any]) -> str:
    """Such as: `on refund(amount=5) when context.tier is "VIP", after login(user="a") returned true`."""
    names = ["context", "state", "user_text", "agent_text", "reply", "now", *([] if "tool" in witness else ["args"])]
    facts = [fact for name in names if witness.get(name, {}) != {} for fact in _flat(name, witness[name])]
    calls = [
        call_text(call["tool"], call["args"]) + ("" if call["result"] is None else f" returned {shown(call['result'])}")
        for call in witness.get("history", ())
    ]
    parts = [
        f"on {call_text(witness['tool'], witness.get('args', {}))}" if "tool" in witness else "",
        f"when {abridged(facts)}" if facts else "",
        f"after {abridged(calls)}" if calls else "",
    ]
    return " ".join(filter(None, parts)) or "with an empty context"


def _flat(path: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict) and value:
        for key, part in value.items():
            yield from _flat(f"{path}.{key}", part)
    else:
        yield f"{path} is {shown(value)}"


def undecided(patches: tuple[str, ...], question: str, terms: Iterable[c.Expr] = ()) -> Finding:
    """`terms` are those that left the question open."""
    message = f"The solver could not settle whether {question}."
    if named := [shorten(spell(term), 120, placeholder="...") for term in dict.fromkeys(terms)]:
        message += f" It depends on {listed(named, limit=3)}."
    hint = "tell the cases apart with plain comparisons, or have a reviewer waive this finding"
    return Finding("undecided", "error", patches, message, hint=hint)


def terms_of(*rules: Rule) -> list[c.Expr]:
    """The terms of these rules that the solver does not model exactly."""
    return open_terms(tree for rule in rules for tree in rule.trees)
