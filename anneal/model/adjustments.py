"""The thresholds and lists of values in a patch, so that a person can change them without writing an expression."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.english import Narrator
from anneal.conditions.nouns import spoken
from anneal.conditions.parser import parse
from anneal.conditions.printer import spell
from anneal.conditions.values import ORDERS, instant, is_number
from anneal.errors import InputError
from anneal.model.patch import Patch
from anneal.model.rule import value_tree

Keys = tuple[str | int, ...]
_AS_LIST = {"==": "in", "!=": "not in"}
_AFFIXES = {"startswith": "Start", "endswith": "End"}
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,30}|[0-9]{1,3}(?:,[0-9]{3}){1,9})(\.[0-9]{1,30})?")


@dataclass(frozen=True)
class Adjustable:
    """One number or text, or one list of them."""

    keys: Keys
    """Where its expression stands in the patch."""
    path: tuple[int, ...]
    """Where it stands in that expression."""
    label: str
    values: tuple[Any, ...]
    is_list: bool

    @property
    def name(self) -> str:
        return ".".join(map(str, ("value", *self.keys, *self.path)))

    @property
    def text(self) -> str:
        return "\n".join(map(str, self.values))

    def read(self, text: str) -> list[Any]:
        """What was typed, one value a line. A value that was there keeps its type, and a new one takes theirs."""
        known = {str(value).strip(): value for value in self.values}
        lines = [line.strip() for line in (text.splitlines() if self.is_list else [text]) if line.strip()]
        if not lines:
            raise InputError("give at least one value" if self.is_list else "give a value", place=self.label)
        return [known[line] if line in known else self._typed(line) for line in dict.fromkeys(lines)]

    def _typed(self, text: str) -> Any:
        if self.values and all(map(is_number, self.values)):
            return number_from(text, self.label)
        if self.values and all(instant(value) and str(value)[4:5] == "-" for value in self.values):
            return date_from(text, self.label)
        return text


def number_from(text: str, place: str) -> int | float:
    """A number as a person writes it, with commas between the thousands or without."""
    if not (found := _NUMBER.fullmatch(text.strip())):
        raise InputError(f"{text[:40]!r} is not a number", place=place, hint="write it with no unit, as 1500 or 2.5")
    digits = found[0].replace(",", "")
    return float(digits) if found[1] else int(digits)


def date_from(text: str, place: str) -> str:
    if text[4:5] != "-" or not instant(text):
        raise InputError(f"{text[:40]!r} is not a date", place=place, hint="write it as 2025-01-31")
    return text


def adjustables(patch: Patch) -> list[Adjustable]:
    """In the order of the patch: its named parts, its condition, and its effect."""
    found, uses = [], Counter[str]()
    for keys, tree in _trees(patch).items():
        for path, above, node in _constants(tree):
            values = tuple(part.value for part in c.walk(node) if isinstance(part, c.Const))
            is_list = isinstance(node, c.Items) or (_is_equality(above) and isinstance(values[0], str))
            label = _label(patch, keys, path, above, node)
            uses[label] += 1
            label += f" ({uses[label]})" if uses[label] > 1 else ""
            found.append(Adjustable(keys, path, label, values, is_list))
    return found


def adjusted(patch: Patch, typed: Mapping[str, str]) -> Patch:
    """The patch with the text typed for each adjustable, by its name. Other expressions stay as they were written."""
    data, before = deepcopy(patch.to_data()), _trees(patch)
    trees = dict(before)
    for each in adjustables(patch):
        if typed.get(each.name, each.text).strip() != each.text.strip():
            trees[each.keys] = _put(trees[each.keys], each.path, each.read(typed[each.name]))
    for keys, tree in trees.items():
        if tree != before[keys]:
            holder: Any = data
            for key in keys[:-1]:
                holder = holder[key]
            holder[keys[-1]] = tree.value if isinstance(tree, c.Const) and not _holds_expression(keys) else spell(tree)
    return Patch.of(data)


def _trees(patch: Patch) -> dict[Keys, c.Expr]:
    """Each expression, with the names of `let` left standing; and each number or text that the effect sets."""
    data, names = patch.to_data(), tuple((name, c.Var(name)) for name in patch.let)
    found = {}
    for keys, value in _leaves({key: data[key] for key in ("let", "when", "do") if key in data}):
        if _holds_expression(keys) and isinstance(value, str):
            known = names[: list(patch.let).index(str(keys[1]))] if keys[0] == "let" else names
            found[keys] = parse(value, known)
        elif _is_argument(keys):
            found[keys] = value_tree(value)
    return found


def _is_argument(keys: Keys) -> bool:
    return keys[1:2] == ("set_args",) or keys[1:3] in (("replace", "args"), ("require", "args"))


def _holds_expression(keys: Keys) -> bool:
    if keys[0] == "let":
        return True
    return keys[-1] == "expr" if _is_argument(keys) else keys[-1] in ("when", "expect") and "args" not in keys


def _leaves(value: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    if not isinstance(value, dict | list):
        yield keys, value
        return
    for key, part in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _leaves(part, (*keys, key))


def _is_plain(expr: c.Expr) -> bool:
    """Whether it is a number or a line of text, which a field can hold."""
    if not isinstance(expr, c.Const):
        return False
    if isinstance(expr.value, str):
        return expr.value.splitlines() == [expr.value.strip()]
    return is_number(expr.value) and (isinstance(expr.value, int) or math.isfinite(expr.value))


def _is_equality(above: tuple[c.Expr, ...]) -> bool:
    return bool(above) and isinstance(above[-1], c.Compare) and above[-1].op in _AS_LIST


def _constants(
    expr: c.Expr, path: tuple[int, ...] = (), above: tuple[c.Expr, ...] = ()
) -> Iterator[tuple[tuple[int, ...], tuple[c.Expr, ...], c.Expr]]:
    """Each with the nodes above it. Names of fields, patterns and the 1 of a count are no values to choose."""
    if _is_plain(expr) or (isinstance(expr, c.Items) and all(map(_is_plain, expr.items))):
        yield path, above, expr
        return
    for index, part in enumerate(c.parts(expr)):
        is_wiring = isinstance(expr, c.Lookup) or (isinstance(expr, c.Get | c.Over) and index == 1)
        is_pattern = isinstance(expr, c.Apply) and expr.function == "matches"
        if not (isinstance(part, c.Const) and (is_wiring or is_pattern)):
            yield from _constants(part, (*path, index), (*above, expr))


def _put(expr: c.Expr, path: tuple[int, ...], values: list[Any]) -> c.Expr:
    """A test for one value that is given several becomes a test for any of them."""
    items, parts = c.Items(tuple(map(c.Const, values))), list(c.parts(expr))
    if not path:
        return items if isinstance(expr, c.Items) else c.Const(values[0])
    index = path[0]
    if isinstance(expr, c.Compare) and len(path) == 1 and isinstance(parts[index], c.Const) and len(values) > 1:
        return replace(expr, op=_AS_LIST[expr.op], left=parts[1 - index], right=items)
    parts[index] = _put(parts[index], path[1:], values)
    return c.with_parts(expr, tuple(parts))


def _label(patch: Patch, keys: Keys, path: tuple[int, ...], above: tuple[c.Expr, ...], node: c.Expr) -> str:
    """It says what is tested and not how, since the rule's own sentence may put the test the other way round."""
    rule = patch.rule
    narrator = Narrator(rule.trees, rule.names)
    meanings: dict[c.Expr, c.Expr] = {c.Var(name): value for name, value in rule.names}

    def expanded(expr: c.Expr) -> c.Expr:
        return c.substituted(expr, meanings)

    own = spoken(str(next(key for key in reversed(keys) if key != "expr" and isinstance(key, str))))
    with ExitStack() as loops:
        for outer, index in zip(above, path, strict=True):
            if index and isinstance(loop := expanded(outer), c.Over):
                loops.enter_context(narrator.inside(loop))
        match expanded(above[-1]) if above else None:
            case None:
                return own[:1].upper() + own[1:] if keys[0] == "let" else f"Set the {own} to"
            case c.Compare(op) as test:
                other = c.parts(test)[1 - path[-1]]
                is_values = isinstance(node, c.Items) or (isinstance(node, c.Const) and isinstance(node.value, str))
                kind = "Limit" if op in ORDERS else "Values" if is_values else "Value"
                kind = "Text to look for" if op in ("in", "not in") and not path[-1] else kind
                return f"{kind} {'in' if kind.startswith('Text') else 'for'} {narrator.phrase(other)}"
            case c.Apply(function, (subject, _)) if function in _AFFIXES and path[-1]:
                return f"{_AFFIXES[function]} of {narrator.phrase(subject)}"
            case c.Object():
                steps = zip(above, path, strict=True)
                entry = ", ".join(table.fields[at][0] for table, at in steps if isinstance(table, c.Object))
                return f"{own.capitalize() if keys[0] == 'let' else 'Value'} for {entry}"
            case whole:
                return (
                    f"The {'list' if isinstance(node, c.Items) else narrator.phrase(node)} in: {narrator.phrase(whole)}"
                )
