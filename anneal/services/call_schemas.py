"""What is known of the tools' arguments, and whether a call fits what a graph declares of them."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from anneal.conditions.values import Masked
from anneal.errors import did_you_mean
from anneal.graphs.schemas import SchemaBuilder
from anneal.model.coercion import coercion_for
from anneal.model.graph import Graph
from anneal.model.trajectory import Trajectory, trajectory_of
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import episodes
from anneal.text import counted, listed

SAMPLED_EPISODES = 200
_TYPES = {"array": "a list", "object": "a record", "string": "text", "integer": "a whole number", "null": "null"}
_LIMITS = {"minimum": "at least", "maximum": "at most", "exclusiveMinimum": "above", "exclusiveMaximum": "below"}
_SIZES = {
    "minItems": ("at least", "item"),
    "maxItems": ("at most", "item"),
    "minLength": ("at least", "character"),
    "maxLength": ("at most", "character"),
}


class Misfit(NamedTuple):
    path: tuple[str | int, ...]
    complaint: str
    """It follows the name of the value, as in `must be at least 0`."""
    hint: str | None = None


def argument_schemas(tx: WorkspaceTransaction, graph: Graph | None, episode: Trajectory) -> dict[str, dict[str, Any]]:
    """Each tool's schema: the graph's, or else one inferred from this episode and, with no graph, the latest ones."""
    given = {name: dict(tool.args) for name, tool in graph.tools.items()} if graph else {}
    bodies = [] if graph and graph.mined else episodes.latest_bodies(tx, "tool_calls", SAMPLED_EPISODES)
    builders: dict[str, SchemaBuilder] = defaultdict(SchemaBuilder)
    for seen in (episode, *(trajectory_of(json.loads(body)) for body in bodies)):
        for call in seen.calls:
            if seen is episode or not given or call.tool in given:
                builders[call.tool].add(call.args if isinstance(call.args, dict) else {})
    inferred = {tool: builder.schema() for tool, builder in builders.items()}
    detailed = {tool: schema for tool, schema in given.items() if schema.keys() - {"type", "description"}}
    return dict(sorted((given | inferred | detailed).items()))


def misfit(graph: Graph | None, tool: str, args: Mapping[str, Any]) -> Misfit | None:
    """The first way in which arguments break a declared schema. A mined one only says what has been seen so far."""
    if not graph or graph.mined or tool not in graph.tools:
        return None
    from jsonschema import Draft202012Validator, FormatChecker, SchemaError  # a tenth of a second to import
    from jsonschema.exceptions import best_match
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    schema = graph.tools[tool].args
    typed = coerce(args) if (coerce := coercion_for(schema)) else args
    try:
        Draft202012Validator.check_schema(schema)
        # With an empty registry, no reference is fetched from elsewhere.
        validator = Draft202012Validator(schema, registry=Registry(), format_checker=FormatChecker(["date", "email"]))
        fault = best_match(each for each in validator.iter_errors(typed) if not isinstance(each.instance, Masked))
    except (SchemaError, Unresolvable, RecursionError):
        return None  # a fault of the graph must not stand in the way of a correction
    return _described(fault) if fault else None


def _described(fault: Any) -> Misfit:
    path, rule, wanted, value = tuple(fault.absolute_path), fault.validator, fault.validator_value, fault.instance
    given = f"not {repr(value)[:40]}"
    match rule:
        case "required":
            return Misfit((*path, next(name for name in wanted if name not in value)), "must be filled in")
        case "additionalProperties" if extra := sorted(value.keys() - fault.schema.get("properties", {}).keys()):
            return Misfit((*path, extra[0]), "is not taken by this tool", "empty the field")
        case "type":
            names = [wanted] if isinstance(wanted, str) else wanted
            return Misfit(path, f"must be {listed((_TYPES.get(name, f'a {name}') for name in names), 'or')}, {given}")
        case "enum":
            hint = did_you_mean(str(value), map(str, wanted))
            return Misfit(path, f"must be {listed(map(repr, wanted), 'or', limit=8)}, {given}", hint)
        case "format":
            return Misfit(path, f"must be {'a date such as 2026-01-31' if wanted == 'date' else 'an email'}, {given}")
        case "pattern":
            return Misfit(path, f"must match the pattern {wanted}, {given}")
        case _ if rule in _LIMITS:
            return Misfit(path, f"must be {_LIMITS[rule]} {wanted:,}, {given}")
        case _ if rule in _SIZES:
            return Misfit(path, f"must have {_SIZES[rule][0]} {counted(wanted, _SIZES[rule][1])}")
    return Misfit(path, f"does not fit the tool's schema: {fault.message[:120]}")
