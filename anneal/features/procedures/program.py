"""A procedure in the form that engines run: names resolved, negations pushed to the checks, and free of pydantic."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.parser import parse
from anneal.conditions.printer import spell
from anneal.errors import InputError

VIEWS = ("flat", "focused", "paged")
"""The whole program; the active frame and then the program; the active frame alone."""


@dataclass(frozen=True, slots=True)
class Recipe:
    lookups: tuple[c.Past, ...]
    """The calls that give the evidence, each after those that its arguments come from."""
    holds: c.Expr
    endings: tuple[tuple[c.Past, c.Past], ...] = ()
    """Pairs of a look-up and a call after which it must be made again."""

    def ended_by(self, lookup: c.Past) -> list[c.Past]:
        return [call for ended, call in self.endings if ended == lookup]

    def until(self, calls: Sequence[c.Past], spared: Sequence[c.Past] = ()) -> Recipe:
        """The recipe in which these calls end the evidence of each look-up that is not `spared`."""
        more = [(lookup, call) for lookup in self.lookups if lookup not in spared for call in calls if call != lookup]
        return replace(self, endings=tuple(dict.fromkeys([*self.endings, *more])))


def made(call: c.Past) -> c.Past:
    return replace(call, question=c.Query.CALLED)


def outlasts(lookup: c.Past, call: c.Past) -> c.Expr:
    """The condition that `call` has not been made since `lookup`."""
    places = (replace(each, question=c.Query.POSITION) for each in (lookup, call))
    return c.Or((c.Not(made(call)), c.Compare(">=", *places)))


@dataclass(frozen=True, slots=True)
class Check:
    """A rule with a recipe. Of several, the first whose evidence is in decides."""

    name: str
    says: str
    recipes: tuple[Recipe, ...]
    identity: bool = False
    lasts: bool = False
    denied: bool = False
    until: tuple[c.Past, ...] = ()
    """The calls that end its evidence, wherever it is used."""


@dataclass(frozen=True, slots=True)
class Group:
    kind: str
    """`all`, `any` or `chain`."""
    members: tuple[Need, ...]
    name: str = ""
    """Empty where the group is written in line."""
    says: str = ""
    denied: bool = False
    """For wording only: `kind` and `members` have the negation in them already."""


Need = Check | Group


@dataclass(frozen=True, slots=True)
class Goal:
    tool: str
    says: str
    needs: Group
    when: c.Expr | None

    @property
    def requirements(self) -> tuple[Need, ...]:
        return self.needs.members if self.needs.kind == "all" else (self.needs,)

    @property
    def lookups(self) -> list[c.Past]:
        return _lookups_of(self.needs)

    @property
    def endings(self) -> list[tuple[c.Past, c.Past]]:
        return [pair for check in checks(self.needs) for recipe in check.recipes for pair in recipe.endings]


@dataclass(frozen=True, slots=True)
class Program:
    name: str
    goals: Mapping[str, Goal]
    rules: Mapping[str, Need]
    views: Mapping[str, str]
    enforce_order: bool = False

    def owns(self, patch_id: str) -> bool:
        return patch_id.startswith(patch_prefix(self.name))


def patch_prefix(procedure: str) -> str:
    return f"sop.{procedure}."


def checks(need: Need) -> Iterator[Check]:
    if isinstance(need, Check):
        yield need
    else:
        for member in need.members:
            yield from checks(member)


def _lookups_of(need: Need) -> list[c.Past]:
    return [lookup for check in checks(need) for recipe in check.recipes for lookup in recipe.lookups]


def args_read(expr: c.Expr) -> list[str]:
    """The names of the goal's arguments that `expr` reads."""
    return [name for part in c.walk(expr) if (name := arg_name(part))]


def arg_name(expr: c.Expr) -> str | None:
    match expr:
        case c.Get(c.Fact("args"), c.Const(str(name))):
            return name
    return None


def program_from(data: Mapping[str, Any]) -> Program:
    """Read a procedure that has been validated already."""
    rules: dict[str, Need] = {}

    def resolved(need: Any) -> Need:
        if isinstance(need, str):
            return rules.get(need) or rules.setdefault(need, named(need, data["rules"][need]))
        [(kind, inner)] = need.items()
        return _denied(resolved(inner)) if kind == "not" else Group(kind, tuple(map(resolved, inner)))

    def group(needs: list[Any]) -> Group:
        members = tuple(map(resolved, needs))
        is_lone_group = len(members) == 1 and isinstance(members[0], Group) and not members[0].name
        return members[0] if is_lone_group else Group("all", members)  # type: ignore[return-value]

    def named(name: str, rule: Mapping[str, Any]) -> Need:
        if "needs" in rule:
            return replace(group(rule["needs"]), name=name, says=rule["says"], denied=False)
        until = tuple(map(_call_from, rule.get("until", ())))
        recipes = tuple(recipe_from(recipe).until(until) for recipe in rule["check"])
        return Check(name, rule["says"], recipes, rule.get("identity", False), rule.get("lasts", False), until=until)

    goals, enforce_order = {}, data.get("enforce_order", False)
    for tool, goal in data["goals"].items():
        needs, when = group(goal.get("needs", [])), parse(goal["when"]) if "when" in goal else None
        goals[tool] = Goal(tool, goal["says"], _ordered(needs, []) if enforce_order else needs, when)
    every = {name: resolved(name) for name in data.get("rules", ())}
    return Program(data["procedure"], goals, every, data.get("views", {}), enforce_order)


def _ordered(group: Group, sooner: list[c.Past]) -> Group:
    """In a chain, a look-up counts only if it came after those before it. One that they share has its first place."""
    members: list[Need] = []
    for member in group.members:
        if isinstance(member, Group):
            members.append(_ordered(member, sooner))
        else:
            members.append(replace(member, recipes=tuple(each.until(sooner, sooner) for each in member.recipes)))
        if group.kind == "chain":
            sooner = sooner + _lookups_of(member)
    return replace(group, members=tuple(members))


def _denied(need: Need) -> Need:
    if isinstance(need, Check):
        return replace(need, denied=not need.denied)
    kind = "all" if need.kind == "any" else "any"
    return replace(need, kind=kind, members=tuple(map(_denied, need.members)), denied=not need.denied)


def _call_from(data: Mapping[str, Any]) -> c.Past:
    where = tuple(sorted((name, parse(text)) for name, text in data.get("args", {}).items()))
    return c.Past(c.Query.RESULT, data["tool"], where)


def recipe_from(data: Mapping[str, Any]) -> Recipe:
    if "tool" not in data:
        holds, own = parse(data["holds"]), []
    else:
        call = _call_from(data)
        holds, own = parse(_spelled_out(data["holds"], call)), [call]
    lookups = tuple(dict.fromkeys(lookup for expr in (*own, holds) for lookup in _lookups(expr)))
    for lookup in lookups:
        if any(isinstance(part, c.Var) for part in c.walk(lookup)):
            raise InputError(f"{lookup.tool} would be looked up once for each item", hint="look up the whole list")
    if not lookups and any(isinstance(part, c.Record) for part in c.walk(holds)):
        raise InputError("nothing here looks the record up", hint="name the `tool` that the agent is to call for it")
    return Recipe(lookups, holds)


def _lookups(expr: c.Expr) -> Iterator[c.Past]:
    for part in c.parts(expr):
        yield from _lookups(part)
    if isinstance(expr, c.Past) and expr.question == c.Query.RESULT:
        yield expr


def _spelled_out(text: str, call: c.Past) -> str:
    """An ordinary condition, with `call` wherever `result` stands alone."""

    class Speller(ast.NodeTransformer):
        def visit_Call(self, node: ast.Call) -> ast.Call:
            function = node.func
            self.generic_visit(node)
            node.func = function
            return node

        def visit_Name(self, node: ast.Name) -> ast.expr:
            return ast.parse(spell(call), mode="eval").body if node.id == "result" else node

    try:
        return ast.unparse(Speller().visit(ast.parse(f"({text}\n)", mode="eval")))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return text  # `parse` says what is wrong with it
