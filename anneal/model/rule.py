"""A patch in the form that engines run: conditions parsed, defaults filled in, and free of pydantic."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from anneal.conditions.parser import parse, parse_names
from anneal.conditions.tree import TRUE, And, Apply, Compare, Const, Expr, Fact, Items, Names, Object, both
from anneal.model.effects import GUARDS, EffectKind

WHY = "{why}"
"""In a patch's reason, the place for the test that failed and what to do next."""


@dataclass(frozen=True, slots=True)
class Rule:
    id: str
    effect: EffectKind
    when: Expr = TRUE
    fires_if_unknown: bool = False
    priority: int = 0
    moment: str = "tool"
    """`tool`, `reply` or `finish`."""
    tools: tuple[str, ...] = ()
    """Empty for any tool."""
    state: str | None = None
    text: str = ""
    """What the model is told: the reason, the hint, or else the description."""
    target: str | None = None
    """The tool of a `replace` or a `require`."""
    args: tuple[tuple[str, Expr], ...] = ()
    expect: Expr | None = None
    edits: tuple[Mapping[str, Any], ...] = ()
    names: Names = ()
    """What the patch calls parts of the trees above, which hold the parts themselves."""

    @property
    def rank(self) -> tuple[int, bool, bool]:
        """Among matches of one kind the highest rank wins, and then the later rule."""
        return self.priority, bool(self.tools), self.state is not None

    @property
    def terms(self) -> list[Expr]:
        """All that must hold for a match: the state in the scope, and each conjunct of the condition."""
        terms: list[Expr] = [Compare("==", Fact("state"), Const(self.state))] if self.state else []
        return terms + list(self.when.operands if isinstance(self.when, And) else {self.when} - {TRUE})

    @property
    def trees(self) -> tuple[Expr, ...]:
        """The condition, the expectation and the value of each argument. Conditions inside edits are not among them."""
        return self.when, self.expect or TRUE, *(value for _, value in self.args)

    def covers(self, moment: str, tool: str | None) -> bool:
        """Whether the scope, leaving its state aside, takes in this moment: `model`, `tool`, `reply` or `finish`."""
        if self.effect == EffectKind.EDIT_GRAPH:
            return False
        if moment == "model":
            return self.moment == "tool" and not self.tools and self.effect in (EffectKind.REPLACE, EffectKind.HINT)
        return moment == self.moment and (not self.tools or tool in self.tools)


def rule_from(patch: Mapping[str, Any]) -> Rule:
    """Read a patch that has been validated already, as those in a bundle have."""
    [(effect, detail)] = patch["do"].items()
    scope = patch.get("scope", {})
    tools = scope.get("tool", ())
    call = detail if effect in ("replace", "require") else {}
    args = detail if effect == "set_args" else call.get("args", {})
    names = parse_names(patch["let"]) if "let" in patch else ()
    when = parse(patch["when"], names) if "when" in patch else TRUE
    if "module" in scope:  # a flattened graph has a class of each module's states
        when = both(Apply("is_a", (Fact("state"), Const(scope["module"]))), when)
    return Rule(
        id=patch["id"],
        effect=EffectKind(effect),
        when=when,
        fires_if_unknown=patch["if_unknown"] == "fire" if "if_unknown" in patch else effect in GUARDS,
        priority=patch.get("priority", 0),
        moment="reply" if scope.get("reply") else "finish" if scope.get("finish") else "tool",
        tools=(tools,) if isinstance(tools, str) else tuple(tools),
        state=scope.get("state"),
        text=patch.get("template") or (detail if isinstance(detail, str) else patch.get("description", "")),
        target=call.get("tool"),
        args=tuple((name, value_tree(value, names)) for name, value in args.items()),
        expect=parse(call["expect"], names) if "expect" in call else None,
        edits=tuple(detail) if effect == "edit_graph" else (),
        names=names,
    )


def value_tree(value: Any, names: Names = ()) -> Expr:
    """An argument as a patch gives it: a literal, with `{expr: "..."}` allowed at any depth."""
    if isinstance(value, list):
        return Items(tuple(value_tree(item, names) for item in value))
    if not isinstance(value, dict):
        return Const(value)
    if len(value) == 1 and isinstance(value.get("expr"), str):
        return parse(value["expr"], names)
    return Object(tuple((key, value_tree(part, names)) for key, part in value.items()))
