"""Facts from a written-down moment: a patch's example, a witness, or a call that a user tries."""

from collections.abc import Mapping
from typing import Any

from anneal.conditions.facts import Facts, Log, Step
from anneal.conditions.values import MISSING
from anneal.model.machine import Machine


def facts_of(situation: Mapping[str, Any], machine: Machine | None = None) -> Facts:
    """`situation` has the keys of an `Example`; what it leaves out is missing."""
    history = [
        Step(call["tool"], machine.typed(call["tool"], args) if machine else args, call.get("result"))
        for call in situation.get("history", ())
        for args in [call.get("args", {})]
    ]
    return Facts(
        args=situation.get("args", {}),
        context=situation.get("context", {}),
        history=Log(history),
        classes=machine.classes if machine else {},
        **{name: situation.get(name, MISSING) for name in ("state", "user_text", "agent_text", "reply", "now")},
    )
