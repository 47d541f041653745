"""The patch file format."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, ValidationInfo, field_validator, model_validator

from anneal.conditions.parser import parse, parse_names, with_name
from anneal.conditions.tree import Names
from anneal.conditions.values import same
from anneal.errors import InputError
from anneal.model.flat import is_flat, unflatten
from anneal.model.formats import AnyCase, Condition, Expression, Format, Name, only_one, under
from anneal.model.graph import Link, Node
from anneal.model.rule import Rule, rule_from, value_tree


def _plain_id(name: str) -> str:
    if not (name[0].isalnum() and all(letter.isalnum() or letter in "-_.:" for letter in name)):
        raise InputError(f"{name!r} cannot be an id", hint="use letters, digits and - _ . :")
    return name


PatchId = Annotated[Name, AfterValidator(_plain_id)]
Text = Annotated[str, Field(min_length=1, max_length=10_000)]
Arguments = Annotated[
    dict[str, JsonValue],
    Field(description='Each value is a literal or {expr: "..."}.'),
]


class Scope(Format):
    """Where a patch applies: a state, one or more tools, or both; or to replies; or at the finish."""

    module: Name | None = Field(default=None, description="Only in the states of this included graph.")
    state: Name | None = None
    tool: Name | Annotated[list[Name], Field(min_length=1)] | None = None
    reply: bool = False
    finish: bool = False

    @model_validator(mode="after")
    def _one_moment(self) -> Self:
        if bool(self.tool) + self.reply + self.finish > 1:
            raise InputError("tool, reply and finish exclude each other", hint="write one patch for each")
        return self


class Replacement(Format):
    tool: Name
    args: Arguments = {}


class Requirement(Replacement):
    expect: Expression | None = None


class NewNode(Node):
    name: Name


class NewEdge(Link):
    when: Condition | None = None


class JudgmentChange(Format):
    name: Name
    when: Condition | None = None
    then: Name | None = None
    otherwise: Name | None = Field(default=None, alias="else")


class Edit(Format):
    add_node: NewNode | None = None
    remove_node: Name | None = None
    add_edge: NewEdge | None = None
    remove_edge: Link | None = None
    set_judgment: JudgmentChange | None = None

    @model_validator(mode="after")
    def _one(self) -> Self:
        only_one(self, "edit")
        return self


class Effect(Format):
    set_args: Annotated[Arguments, Field(min_length=1)] | None = None
    replace: Replacement | None = None
    require: Requirement | None = None
    skip: Text | None = None
    block: Text | None = None
    escalate: Text | None = None
    hint: Text | None = None
    edit_graph: Annotated[list[Edit], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _one(self) -> Self:
        only_one(self, "effect")
        return self


class PastCall(Format):
    tool: Name
    args: dict[str, JsonValue] = {}
    result: JsonValue = None


class Example(Format):
    """A unit test of a patch: one moment, and the decision that the patch alone should give there."""

    name: str | None = None
    tool: Name | None = Field(default=None, description="By default the first tool in the scope.")
    args: dict[str, JsonValue] = {}
    context: dict[str, JsonValue] = {}
    state: Name | None = Field(default=None, description="By default the state in the scope.")
    user_text: str | None = None
    agent_text: str | None = None
    reply: str | None = None
    now: str | None = None
    history: list[PastCall] = []
    expect: Annotated[Literal["allow", "rewrite", "require", "skip", "escalate", "block"], AnyCase]
    expect_args: dict[str, JsonValue] | None = None


class Watch(Format):
    """How the monitor judges a patch in its canary."""

    metric: Name | None = Field(default=None, description="One of the runs' metrics, in place of their outcome.")
    better: Annotated[Literal["higher", "lower"], AnyCase] = "higher"
    range: tuple[float, float] = Field(default=(0, 1), description="Values beyond it count as its ends.")
    alert_only: bool = Field(default=False, description="On harm, alert and do not roll back.")

    @model_validator(mode="after")
    def _has_a_scale(self) -> Self:
        if self.range[0] >= self.range[1]:
            raise InputError("the range is empty", hint="write [lowest, highest]")
        if not self.metric and (self.better, self.range) != ("higher", (0, 1)):
            raise InputError("`better` and `range` describe a metric", hint="name it with `metric`")
        return self

    def score_of(self, value: float) -> float:
        """From 0 for the worst value to 1 for the best."""
        worst, best = self.value_of(0), self.value_of(1)
        return min(1, max(0, (value - worst) / (best - worst)))

    def value_of(self, score: float) -> float:
        worst, best = self.range if self.better == "higher" else self.range[::-1]
        return worst + score * (best - worst)


class Origin(Format):
    """Where an exported patch came from. It is no part of the patch itself."""

    source: Name = "written"
    author: Name | None = None
    proposed: str | None = None
    approved_by: Name | None = None
    note: str | None = None
    corrections: list[Name] = []
    episodes: list[Name] = []
    alternatives: list[Expression] = []
    quotes: list[str] = Field(default=[], description="The words that the patch rests on.")
    inferred: bool | None = Field(default=None, description="It rests on a count of failures, and not on words.")
    search_size: int = Field(default=0, ge=0, description="The conditions that an inferred patch was chosen from.")
    told: dict[str, JsonValue] | None = Field(default=None, description="A rule from chat, as it was understood.")


class Patch(Format):
    """A scope, a condition and an effect."""

    id: PatchId
    process: Name | None = None
    description: Text | None = None
    scope: Scope = Field(default_factory=Scope)
    let: dict[str, Expression] = Field(default={}, description="Names for parts, each seeing those before it.")
    when: Expression | None = None
    if_unknown: Annotated[Literal["skip", "fire"], AnyCase] | None = None
    do: Effect
    priority: int = 0
    requires: list[PatchId] = []
    excludes: list[PatchId] = []
    supersedes: list[PatchId] = []
    essential: bool = Field(default=False, description="Stays in force while the process is paused.")
    watch: Watch = Field(default_factory=Watch)
    examples: list[Example] = []
    provenance: Origin | None = Field(default=None, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _accept_short_forms(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = unflatten(data) if is_flat(data) else data
        lone = [key for key in ("requires", "excludes", "supersedes") if isinstance(data.get(key), str)]
        return data | {key: [data[key]] for key in lone}

    @field_validator("let")
    @classmethod
    def _names_parse(cls, let: dict[str, str]) -> dict[str, str]:
        names: Names = ()
        for name, text in let.items():
            with under(name):
                names = with_name(names, name, text)
        return let

    @field_validator("when")
    @classmethod
    def _condition_parses(cls, when: str | None, info: ValidationInfo) -> str | None:
        if when is not None:
            parse(when, parse_names(info.data.get("let", {})))
        return when

    @field_validator("do")
    @classmethod
    def _values_parse(cls, do: Effect, info: ValidationInfo) -> Effect:
        names = parse_names(info.data.get("let", {}))
        holders = {("set_args",): do.set_args, ("replace", "args"): do.replace and do.replace.args}
        for keys, args in (holders | {("require", "args"): do.require and do.require.args}).items():
            with under(*keys):
                value_tree(list((args or {}).values()), names)
        if do.require and do.require.expect is not None:
            with under("require", "expect"):
                parse(do.require.expect, names)
        return do

    @model_validator(mode="after")
    def _effect_fits_scope(self) -> Self:
        scope, do = self.scope, self.do
        if do.edit_graph:
            if self.when or self.let:
                hint = "put the condition on an edge or a judgment"
                raise InputError("an edit_graph patch has no `when` or `let`", hint=hint)
        elif not (scope.module or scope.state or scope.tool or scope.reply or scope.finish):
            raise InputError("the patch needs a scope", hint="such as scope: {tool: NAME}, a state, reply or finish")
        elif (scope.reply or scope.finish) and (do.set_args or do.replace or do.skip):
            raise InputError("only a call can be rewritten or skipped", hint="use block, escalate, require or hint")
        return self

    @cached_property
    def rule(self) -> Rule:
        return rule_from(self.to_data())

    def is_same_as(self, other: "Patch") -> bool:
        """Unlike `==`, this tells `true` from 1."""
        return same(self.to_data(), other.to_data())

    def changed(self, **fields: Any) -> "Patch":
        """A validated copy with these top-level keys replaced. (`model_copy` would keep the old `rule`.)"""
        return Patch.of(self.to_data() | fields)
