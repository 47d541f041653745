"""The graph file format."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import cached_property
from importlib import import_module
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from anneal.errors import InputError, did_you_mean
from anneal.model.edits import check_links
from anneal.model.formats import AnyCase, Condition, Format, Name
from anneal.model.machine import Machine

JSON_TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_SHAPES: dict[str, Any] = {"properties": dict, "$defs": dict} | dict.fromkeys(_BOUNDS, int | float)
_SHAPES |= dict.fromkeys(("required", "enum", "anyOf", "oneOf"), list)
_KEYWORDS = [
    *_SHAPES,
    *("type", "items", "const", "allOf", "additionalProperties", "patternProperties", "unevaluatedProperties"),
    *("minProperties", "maxProperties", "propertyNames", "minItems", "maxItems", "dependentRequired", "$ref"),
]
_KEYS_OF_KIND = {
    "state": ((), ("final",)),
    "action": (("tool",), ("args",)),
    "judgment": (("when", "then", "else"), ()),
}


def _checked(schema: dict[str, Any], path: str = "") -> dict[str, Any]:
    """Check the keywords that ANNEAL reads; others are allowed, unless they look like a typo of one."""
    for key, value in schema.items():
        if key in _SHAPES and not isinstance(value, _SHAPES[key]):
            raise InputError(f"{path}{key} cannot be {value!r}", hint="types are written in JSON Schema")
        if key not in _KEYWORDS and (meant := get_close_matches(key.lower(), _KEYWORDS, n=1, cutoff=0.75)):
            raise InputError(f"unknown key {path + key!r}", hint=f"did you mean {meant[0]!r}?")
    named = schema.get("type", [])
    for name in named if isinstance(named, list) else [named]:
        if name not in JSON_TYPES:
            raise InputError(f"{path}type: there is no type {name!r}", hint=did_you_mean(str(name), JSON_TYPES))
    inner = [*schema.get("properties", {}).items(), *schema.get("$defs", {}).items(), ("items", schema.get("items"))]
    for name, part in inner + [(key, option) for key in ("anyOf", "oneOf") for option in schema.get(key, ())]:
        if isinstance(part, dict):
            _checked(part, f"{path}{name}.")
    return schema


def _checked_program(data: Any) -> Any:
    """The procedures feature defines this section, and is loaded only for a graph that has one."""
    if data is None:
        return None
    return import_module("anneal.features.procedures.format").CompiledProcedure.model_validate(data).to_data()


Schema = Annotated[dict[str, JsonValue], AfterValidator(_checked)]


class Tool(Format):
    description: str | None = None
    args: Schema = Field(default={}, description="JSON Schema of the arguments.")
    result: Schema = Field(default={}, description="JSON Schema of the result.")
    read_only: bool | None = Field(default=None, description="Whether it only reads. If not said, the learner guesses.")


class Key(Format):
    """A field that identifies one thing, and so links the results that hold it with the calls that name it."""

    returned_by: list[Name] = Field(default=[], description="The tools whose results hold objects with this key.")
    taken_by: dict[Name, Annotated[list[str], Field(min_length=1)]] = Field(
        default={}, description="For each tool, the arguments that carry it. `a.b` is within `a`, or within its items."
    )

    def joined(self, other: "Key") -> "Key":
        """The key with the links of both."""
        taken = {
            tool: list(dict.fromkeys([*self.taken_by.get(tool, ()), *other.taken_by.get(tool, ())]))
            for tool in self.taken_by | other.taken_by
        }
        return Key(returned_by=list(dict.fromkeys([*self.returned_by, *other.returned_by])), taken_by=taken)


def joined_keys(ours: Mapping[str, Key], theirs: Mapping[str, Key]) -> dict[str, Any]:
    """The keys of two graphs together, as data."""
    return {name: ours.get(name, Key()).joined(theirs.get(name, Key())).to_data() for name in {**ours, **theirs}}


class Node(Format):
    kind: Annotated[Literal["state", "action", "judgment"], AnyCase]
    description: str | None = None
    final: bool = False
    tool: Name | None = None
    args: dict[str, JsonValue] = Field(default={}, description="Arguments that a call must have to be this action.")
    when: Condition | None = None
    then: Name | None = None
    otherwise: Name | None = Field(default=None, alias="else")

    @model_validator(mode="after")
    def _keys_fit_kind(self) -> Self:
        needed, optional = _KEYS_OF_KIND[self.kind]
        given = self.to_data().keys() - {"kind", "description", "name"}
        if lacking := [key for key in needed if key not in given]:
            raise InputError(f"a node of kind {self.kind} needs {lacking[0]!r}")
        if stray := sorted(given - {*needed, *optional}):
            raise InputError(f"a node of kind {self.kind} cannot have {stray[0]!r}")
        return self


class Link(Format):
    source: Name = Field(alias="from")
    to: Name


class Edge(Link):
    when: Condition | None = None
    count: int | None = Field(default=None, description="How often mining saw it taken.")


class Graph(Format):
    """The states, actions and judgments of one process, with the schemas of its tools and context."""

    process: Name | None = None
    description: str | None = None
    open: bool = Field(default=False, description="The agent may stop anywhere.")
    mined: bool = Field(default=False, description="The schemas were inferred, so a mismatch is only a warning.")
    context: Schema = {}
    perceived: dict[str, str] = Field(
        default={}, description="Context facts that are read from the user's message, each with the question to ask."
    )
    classes: dict[str, list[str]] = Field(default={}, description="Each class with its direct members, for `is_a`.")
    tools: dict[Name, Tool] = {}
    keys: dict[Name, Key] = Field(default={}, description="The fields by which `record` finds things.")
    start: Name
    nodes: dict[Name, Node]
    edges: list[Edge] = []
    program: Annotated[dict[str, Any] | None, BeforeValidator(_checked_program)] = None

    @model_validator(mode="after")
    def _linked(self) -> Self:
        check_links(self.to_data())
        optional = set(self.context.get("properties", ())) - set(self.context.get("required", ()))  # type: ignore[arg-type]
        for name in self.perceived.keys() - optional:
            hint = "give it a type under context.properties, and leave it out of `required`"
            raise InputError(f"the perceived fact {name!r} is not an optional fact of the context", hint=hint)
        for name, key in self.keys.items():
            for tool in (*key.returned_by, *key.taken_by):
                if tool not in self.tools:
                    hint = did_you_mean(tool, self.tools) or "list it under `tools`"
                    raise InputError(f"the key {name!r} names the tool {tool!r}, which the graph lacks", hint=hint)
        return self

    @cached_property
    def machine(self) -> Machine:
        return Machine(self.to_data())
