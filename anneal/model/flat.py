"""The flat JSON form of a patch, for tools that cannot write expressions, turned into the usual one."""

import re
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.printer import spell
from anneal.conditions.values import instant, is_number
from anneal.errors import InputError, did_you_mean
from anneal.model.coercion import number_from, spells_number
from anneal.model.effects import EffectKind
from anneal.model.formats import UnknownKeyError
from anneal.model.rule import value_tree

_FLAT_KEYS = ("patch_id", "condition", "operation", "target", "value")
_SHARED_KEYS = ("scope", "process", "description", "priority", "if_unknown", "requires", "excludes", "supersedes")
_SPELLINGS = {
    "==": ("=", "eq", "equals", "equal", "is"),
    "!=": ("ne", "neq", "not_equals", "not_equal"),
    ">": ("gt", "greater_than"),
    ">=": ("ge", "gte", "greater_than_or_equal"),
    "<": ("lt", "less_than"),
    "<=": ("le", "lte", "less_than_or_equal"),
    "in": (),
    "not in": ("not_in",),
    "contains": (),
    "matches": ("regex",),
    "exists": ("has",),
}
_OPERATORS = {spelling: operator for operator, others in _SPELLINGS.items() for spelling in (operator, *others)}
_OPERATIONS = tuple(map(str, EffectKind))
_SYNONYMS = {"set": "set_args", "set_arg": "set_args", "modify": "set_args", "insert": "require", "deny": "block"}


def is_flat(data: dict[str, Any]) -> bool:
    return "patch_id" in data or "operation" in data


def unflatten(flat: dict[str, Any]) -> dict[str, Any]:
    _expect_keys(flat, (*_FLAT_KEYS, *_SHARED_KEYS, "examples"), needed=("patch_id", "operation"))
    patch = {key: value for key, value in flat.items() if key not in _FLAT_KEYS}
    if isinstance(patch.get("scope"), str):
        patch["scope"] = {"tool": patch["scope"]}
    if flat.get("condition"):
        patch["when"] = spell(_condition(flat["condition"]))
    return patch | {"id": flat["patch_id"], "do": _effect(flat)}


def _expect_keys(data: Any, known: tuple[str, ...], needed: tuple[str, ...]) -> None:
    if not isinstance(data, dict):
        raise InputError(f"expected an object with {', '.join(needed)}, not {repr(data)[:40]}")
    for key in data.keys() - known:
        raise UnknownKeyError(str(key), known)
    for key in needed:
        if key not in data:
            raise InputError(f"{key!r} is missing")


def _choice(value: Any, known: Any, what: str) -> str:
    if (name := str(value).strip().lower()) not in known:
        raise InputError(f"there is no {what} {value!r}", hint=did_you_mean(name, known))
    return name


def _condition(group: Any) -> c.Expr:
    _expect_keys(group, ("type", "rules"), needed=("rules",))
    is_all = _choice(group.get("type", "all"), ("all", "any"), "condition type") == "all"
    if not isinstance(group["rules"], list):
        raise InputError("condition.rules must be a list")
    terms = tuple(_condition(r) if isinstance(r, dict) and "rules" in r else _term(r) for r in group["rules"])
    if len(terms) < 2:
        return terms[0] if terms else c.Const(is_all)
    return c.And(terms) if is_all else c.Or(terms)


def _term(rule: Any) -> c.Expr:
    _expect_keys(rule, ("path", "operator", "value"), needed=("path", "operator"))
    operator = _OPERATORS[_choice(rule["operator"], _OPERATORS, "operator")]
    fact, value = _path(str(rule["path"])), value_tree(rule.get("value"))
    if operator == "exists":
        return c.Not(c.Apply("has", (fact,))) if value == c.Const(False) else c.Apply("has", (fact,))
    if "value" not in rule:
        raise InputError(f"the rule on {rule['path']} needs a 'value'")
    if operator in ("<", "<=", ">", ">="):
        value = _threshold(rule["value"], rule["path"]) or value
    if operator == "matches":
        return c.Apply("matches", (fact, value))
    return c.Compare("in", value, fact) if operator == "contains" else c.Compare(operator, fact, value)


def _threshold(value: Any, path: str) -> c.Const | None:
    """Forms save numbers as text, and an order against such text could only ever be unknown."""
    if isinstance(value, str) and spells_number(value):
        return c.Const(number_from(value))
    if not (is_number(value) or isinstance(value, dict) or instant(value)):
        raise InputError(f"the rule on {path} cannot be ordered against {value!r}", hint="give a number or a date")
    return None


def _path(path: str) -> c.Expr:
    """A path that starts with no fact's name is one into the context."""
    keys = re.findall(r"[^.\[\]]+", path.removeprefix("$"))
    root = keys.pop(0) if keys and keys[0] in c.FACTS else "context"
    return c.at(c.Fact(root), *(int(key) if key.isdecimal() else key for key in keys))


def _effect(flat: dict[str, Any]) -> dict[str, Any]:
    name = _choice(flat["operation"], (*_OPERATIONS, *_SYNONYMS), "operation")
    operation, target, value = _SYNONYMS.get(name, name), flat.get("target"), flat.get("value")
    if operation == "set_args" and target is not None:
        return {operation: {str(target).removeprefix("args."): value}}
    if operation in ("replace", "require"):
        return {operation: {"tool": target, "args": value or {}}}
    return {operation: value or flat.get("description") or f"Stopped by the patch {flat['patch_id']}."}
