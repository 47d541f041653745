"""The compiler's first pass: identity checks go first, and large groups get names."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from anneal.features.procedures.format import CompiledProcedure, Procedure
from anneal.features.procedures.frames import wording
from anneal.features.procedures.program import Group, Need, Program, arg_name, args_read, checks, program_from

MAX_INLINE = 3  # checks; a larger group no longer reads as one line


def arranged(procedure: Procedure) -> CompiledProcedure:
    data = {key: value for key, value in procedure.to_data().items() if key in Procedure.model_fields}
    program, rules = program_from(data), data.setdefault("rules", {})

    def is_identity(need: Any) -> bool:
        return isinstance(need, str) and procedure.rules[need].identity

    def members(needs: list[Any], kind: str, owner: str) -> list[Any]:
        if kind == "all":
            needs = sorted(_flattened(needs), key=lambda need: not is_identity(need))
        return [member(need, owner) for need in needs]

    def member(need: Any, owner: str) -> Any:
        if isinstance(need, str):
            return need
        [(kind, inner)] = need.items()
        if kind == "not":
            return {kind: member(inner, owner)}
        group = {kind: members(inner, kind, owner)}
        resolved = program_from(data | {"goals": {"_": {"says": "_", "needs": [group]}}}).goals["_"].needs
        if len(list(checks(resolved))) <= MAX_INLINE:
            return group
        name = next(name for number in count(1) if (name := f"{_word(owner)}_{kind}_{number}") not in rules)
        rules[name] = {"says": wording(resolved)[:300], "needs": [group]}
        return name

    for name, rule in list(rules.items()):
        if needs := rule.get("needs"):
            is_one_group = len(needs) == 1 and isinstance(needs[0], dict) and "not" not in needs[0]  # named already
            [(kind, inner)] = needs[0].items() if is_one_group else [("all", needs)]
            rule["needs"] = [{kind: members(inner, kind, name)}]
    for tool, goal in data["goals"].items():
        ahead = list(_identities(program, program.goals[tool].needs, (tool,)))
        goal["needs"] = members([*ahead, *goal.get("needs", ())], "all", tool)
    return CompiledProcedure.of(data)


def _word(name: str) -> str:
    return "".join(letter if letter.isascii() and letter.isalnum() else "_" for letter in name)[:45].lstrip(
        "0123456789"
    )


def _flattened(needs: list[Any]) -> list[Any]:
    """Drop repeats, and inline each small nested `all`."""
    flat: list[Any] = []
    for need in needs:
        is_open = isinstance(need, dict) and 0 < len(need.get("all", ())) <= MAX_INLINE
        flat += [part for part in (_flattened(need["all"]) if is_open else [need]) if part not in flat]
    return flat


def _identities(program: Program, need: Need, within: tuple[str, ...]) -> Iterator[str]:
    """The identity checks that `need` always makes and those that guard its look-ups, each before what it guards."""
    if isinstance(need, Group):
        if need.kind != "any":
            for member in need.members:
                yield from _identities(program, member, within)
        return
    for lookup in need.recipes[0].lookups:
        if lookup.tool in program.goals and lookup.tool not in within:
            handed_on = {name for name, value in lookup.where if arg_name(value) == name}
            for name in _identities(program, program.goals[lookup.tool].needs, (*within, lookup.tool)):
                # Otherwise the guard would be about other arguments here than there.
                if _args_of(program.rules[name]) <= handed_on:
                    yield name
    if need.identity and not need.denied:
        yield need.name


def _args_of(need: Need) -> set[str]:
    recipes = [recipe for check in checks(need) for recipe in check.recipes]
    return {name for recipe in recipes for expr in (recipe.holds, *recipe.lookups) for name in args_read(expr)}
