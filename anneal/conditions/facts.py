"""All that a condition can read at one moment of a run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from anneal.conditions.values import MISSING, UNKNOWN, Gap, Truth, same


class History(Protocol):
    def ask(self, question: str, tool: str, where: Mapping[str, Any]) -> Any:
        """Answer `called`, `result` or `count` for the calls of `tool` that have the arguments `where`."""


class Step(NamedTuple):
    """A call that has finished without error, or one that is in flight."""

    tool: str
    args: dict[str, Any] | Gap
    result: Any = MISSING


@dataclass(frozen=True, slots=True)
class Log:
    """The reference history: plain lists, oldest first. Calls that erred leave no trace."""

    done: Sequence[Step] = ()
    in_flight: Sequence[Step] = ()

    def ask(self, question: str, tool: str, where: Mapping[str, Any]) -> Any:
        steps = [*self.done, *self.in_flight] if question == "count" else self.done
        found = [(step, fit) for step in steps if step.tool == tool and (fit := fits(step.args, where)) is not False]
        sure = [fit is True for _, fit in found]
        if question == "count":
            return len(found) if all(sure) else UNKNOWN
        if question == "called":
            return any(sure) or (UNKNOWN if found else False)
        if not found:
            return MISSING
        return found[-1][0].result if sure[-1] else UNKNOWN


def fits(args: dict[str, Any] | Gap, where: Mapping[str, Any]) -> Truth:
    """Whether a call's arguments include all of `where`."""
    if isinstance(args, Gap):
        return UNKNOWN if where else True
    return all(key in args and same(args[key], value) for key, value in where.items())


def updated(context: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The context with these top-level keys set, or taken out where their new value is MISSING."""
    return {key: value for key, value in {**context, **changes}.items() if value is not MISSING}


@dataclass(slots=True)
class Facts:
    args: Any = MISSING
    context: Any = MISSING
    state: Any = MISSING
    user_text: Any = MISSING
    reply: Any = MISSING
    now: Any = MISSING
    history: History = field(default_factory=Log)
    classes: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Each class, with all that lies beneath it."""
    similar: Callable[[str, str], Truth] | None = None
