"""The procedure format: goals, and the rules that must hold before each."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from anneal.errors import InputError, did_you_mean
from anneal.features.procedures.program import program_from, recipe_from
from anneal.model.formats import Condition, Format, Keys, Name

MAX_DEPTH = 12  # of groups within groups, through named rules too; compiled conditions must stay within theirs
MAX_CHECKS = 100  # in one goal or rule, since a few lines of rules that name each other can stand for millions
KINDS = ("all", "any", "chain", "not")


class ProcedureError(InputError):
    """An error found by checking the whole procedure. `keys` is the path to the part at fault."""

    def __init__(self, keys: Keys, message: str, hint: str | None) -> None:
        super().__init__(f"{'.'.join(map(str, keys))}: {message}", hint=hint)
        self.keys = keys


def _word(name: str) -> str:
    if not (name.isascii() and name.isidentifier() and len(name) <= 60):
        raise InputError(f"{name!r} cannot be a name here", hint="use up to 60 letters, digits and _")
    return name


def _well_formed(need: Any) -> Any:
    if isinstance(need, str):
        return need
    if not (isinstance(need, dict) and len(need) == 1):
        raise InputError(
            f"{repr(need)[:40]} is no constraint", hint=f"give a rule's name, or one of {', '.join(KINDS)}"
        )
    [(kind, inner)] = need.items()
    if kind not in KINDS:
        raise InputError(f"unknown key {kind!r}", hint=did_you_mean(str(kind), KINDS))
    if kind != "not" and not (isinstance(inner, list) and inner):
        raise InputError(f"{kind} takes a list of constraints", hint=f"write {kind}: [one, another]")
    for member in [inner] if kind == "not" else inner:
        _well_formed(member)
    return need


Word = Annotated[str, AfterValidator(_word)]
Phrase = Annotated[str, Field(min_length=1, max_length=300)]
Source = Annotated[str | None, Field(description="The sentence of the written policy that this stands for.")]
OneOrMore = BeforeValidator(lambda given: given if isinstance(given, list) else [given])
Needs = Annotated[
    list[Annotated[Any, AfterValidator(_well_formed)]],
    OneOrMore,
    Field(description="Each a rule's name, or {all: [...]}, {any: [...]}, {chain: [...]} or {not: ...}."),
]


class RecipeSpec(Format):
    """The call that gives the evidence, and a condition in which `result` is what it returned."""

    tool: Name | None = None
    args: dict[Name, Condition] = Field(default={}, description="Expressions, in which `args` are the goal's.")
    holds: Annotated[str, Field(max_length=5000)]

    @model_validator(mode="after")
    def _readable(self) -> Self:
        if self.args and not self.tool:
            raise InputError("there are `args`, but no `tool` to take them")
        recipe_from(self.to_data())
        return self


class Ending(Format):
    """A call after which evidence must be gathered again. A tool's name alone stands for any call of it."""

    tool: Name
    args: dict[Name, Condition] = Field(default={}, description="Expressions, in which `args` are the goal's.")


Endings = Annotated[
    list[
        Annotated[
            Ending, BeforeValidator(lambda given: {"tool": given} if isinstance(given, str) else given, Ending | Name)
        ]
    ],
    OneOrMore,
    Field(max_length=5),
]


class Constraint(Format):
    says: Phrase
    source: Source = None
    check: Annotated[list[RecipeSpec], OneOrMore, Field(max_length=5)] = []
    needs: Needs = []
    identity: bool = Field(default=False, description="It is checked ahead of what it protects.")
    lasts: bool = Field(default=False, description="Its evidence is still good for the user's next request.")
    until: Endings = Field(default=[], description="The calls that end its evidence, as a logout ends a login.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.check) == bool(self.needs):
            raise InputError("a rule has either `check` or `needs`", hint="a recipe, or other rules combined")
        if self.needs and (self.identity or self.lasts):
            raise InputError("only a rule with `check` takes `identity` or `lasts`", hint="mark the rules within it")
        if self.until and not any(recipe_from(recipe.to_data()).lookups for recipe in self.check):
            raise InputError(
                "there is no look-up for `until` to end", hint="put it on a rule whose `check` has a `tool`"
            )
        return self


class GoalSpec(Format):
    says: Phrase
    source: Source = None
    when: Condition | None = Field(default=None, description="Tells from `user_text` that the user asks for this.")
    needs: Needs = []


class Procedure(Format):
    procedure: Word
    enforce_order: bool = Field(default=False, description="Evidence gathered out of a chain's order does not count.")
    rules: dict[Word, Constraint] = {}
    goals: Annotated[dict[Name, GoalSpec], Field(min_length=1, description="Each under the tool that achieves it.")]

    def check_links(self) -> None:
        """Every name is a rule's, no rule needs itself, nothing is too deep or large, and the order can be kept."""
        owners: list[tuple[str, dict[str, GoalSpec] | dict[str, Constraint]]] = [
            ("rules", self.rules),
            ("goals", self.goals),
        ]
        for section, parts in owners:
            for name, part in parts.items():
                keys = (section, name, "needs")
                within = (name,) if section == "rules" else ()
                for count, _ in enumerate(self._checks({"all": part.needs}, keys, within, 0), 1):
                    if count > MAX_CHECKS:
                        raise ProcedureError(keys, f"it may come to {MAX_CHECKS} checks", "split it")
        if self.enforce_order or any(rule.until for rule in self.rules.values()):
            self._check_order()

    def _check_order(self) -> None:
        for tool, goal in program_from(self.to_data()).goals.items():
            order = TopologicalSorter[Any]()
            for lookup, call in goal.endings:
                order.add(lookup, call)
            try:
                order.prepare()
            except CycleError as error:
                message = f"no order of calls has {' before '.join(call.tool for call in error.args[1])}"
                raise ProcedureError(("goals", tool, "needs"), message, "make its chains and `until` agree") from None

    def _checks(self, need: Any, keys: Keys, within: tuple[str, ...], depth: int) -> Iterator[str]:
        if depth > MAX_DEPTH:
            raise ProcedureError(keys, f"constraints may nest {MAX_DEPTH} deep", "flatten some groups")
        if isinstance(need, dict):
            [(kind, inner)] = need.items()
            for member in [inner] if kind == "not" else inner:
                yield from self._checks(member, keys, within, depth + 1)
        elif need not in self.rules:
            keys = ("rules", within[-1], "needs") if within else keys
            raise ProcedureError(keys, f"there is no rule {need!r}", did_you_mean(need, self.rules))
        elif need in within:
            raise ProcedureError(keys, f"{need} needs itself", " > ".join([*within, need]))
        elif self.rules[need].check:
            yield need
        else:
            for member in self.rules[need].needs:
                yield from self._checks(member, keys, (*within, need), depth + 1)


class CompiledProcedure(Procedure):
    """A procedure as `anneal sop compile` has arranged it."""

    views: dict[Name, Literal["focused", "paged"]] = Field(
        default={}, description="The models that `anneal sop probe` found to do better than with the flat view."
    )

    @model_validator(mode="after")
    def _linked(self) -> Self:
        self.check_links()
        return self
