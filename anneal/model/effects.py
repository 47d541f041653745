"""What a patch can do, and what a decision can be. The members equal their strings."""

from enum import StrEnum


class EffectKind(StrEnum):
    """The key under a patch's `do`."""

    SET_ARGS = "set_args"
    REPLACE = "replace"
    REQUIRE = "require"
    SKIP = "skip"
    BLOCK = "block"
    ESCALATE = "escalate"
    HINT = "hint"
    EDIT_GRAPH = "edit_graph"


class DecisionKind(StrEnum):
    ALLOW = "allow"
    REWRITE = "rewrite"
    REQUIRE = "require"
    SKIP = "skip"
    ESCALATE = "escalate"
    BLOCK = "block"

    def __repr__(self) -> str:
        return repr(self.value)


GUARDS = (EffectKind.BLOCK, EffectKind.ESCALATE, EffectKind.REQUIRE)
"""The effects that fire when their condition is unknown, unless the patch says otherwise."""
REWRITES = (EffectKind.SET_ARGS, EffectKind.REPLACE)
REFUSALS = (EffectKind.BLOCK, EffectKind.ESCALATE, EffectKind.SKIP)
"""The effects that stop a call and ask for nothing in its place, strongest first."""
STOPS: tuple[str, ...] = (*REFUSALS, EffectKind.REQUIRE)
"""The effects, and the decisions of the same names, under which a call is not made, strongest first."""
