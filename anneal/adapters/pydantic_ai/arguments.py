"""Between the arguments that a function is about to get and the JSON that rules are written for."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from pydantic_core import to_jsonable_python

from anneal.conditions.values import MISSING, holds_unknown, same
from anneal.runtime.snapshot import snapshot

_MASK = "**********"  # pydantic's JSON for a secret


def judged_args(valid: Mapping[str, Any], schema: Mapping[str, Any], sent: Mapping[str, Any]) -> dict[str, Any]:
    """`valid` under the schema's names, without the defaults. What the model `sent` stands in for what has no JSON."""
    properties = schema.get("properties", {})
    plain = {name: _plain(value) for name, value in valid.items()}
    if (
        len(plain) == 1
        and not plain.keys() & properties.keys()
        and isinstance(only := next(iter(plain.values())), dict)
    ):
        plain = only  # the fields of a lone model are the tool's arguments
    judged = {name: sent[name] for name in sent if name not in plain} if plain.keys() - properties.keys() else {}
    for name, value in plain.items():
        if name in sent:
            judged[name] = sent[name] if value == _MASK or holds_unknown(value) else value
        elif not same(value, properties.get(name, {}).get("default", MISSING)):
            judged[name] = value
    return judged


def rewritten_args(
    valid: dict[str, Any],
    schema: Mapping[str, Any],
    judged: dict[str, Any],
    made: dict[str, Any],
    validate: Callable[[dict[str, Any]], dict[str, Any]],
) -> dict[str, Any]:
    """`valid` with the changes from `judged` to `made`. What a patch left alone is not converted a second time."""
    properties = schema.get("properties", {})
    untouched = {name for name in made if name in judged and same(made[name], judged[name])}
    fresh = validate({name: value for name, value in made.items() if name in properties or name not in untouched})
    return fresh | {name: valid[name] for name in untouched & valid.keys() if name in properties or name not in fresh}


def output_args(value: Any, schema: Mapping[str, Any]) -> dict[str, Any]:
    """Hooks get the bare value for an output function of one argument, and otherwise a dict or a model."""
    names = list(schema.get("properties", {}))
    if isinstance(plain := _plain(value), dict) and (len(names) != 1 or plain.keys() == set(names)):
        return judged_args(plain, schema, {})
    return {names[0] if names else "text": plain}


def _plain(value: Any) -> Any:
    with suppress(Exception):  # a host's object runs the host's code
        return snapshot(to_jsonable_python(value, by_alias=True))
    return snapshot(value)
