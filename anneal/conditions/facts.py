"""All that a condition can read at one moment of a run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, assert_never

from anneal.conditions.tree import Query
from anneal.conditions.values import MISSING, UNKNOWN, Gap, Truth, every, holds_unknown, is_gap, objects_in, same


class History(Protocol):
    def ask(self, question: Query, tool: str, where: Mapping[str, Any]) -> Any:
        """Answer a `Query` about the calls of `tool` that have the arguments `where`."""

    def record(self, where: Mapping[str, Any]) -> Any:
        """The fields of every object in a result that has the values `where`, the later over the earlier."""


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

    def ask(self, question: Query, tool: str, where: Mapping[str, Any]) -> Any:
        steps = [*self.done, *self.in_flight] if question == Query.COUNT else self.done
        answers = {at: fits(step.args, where) for at, step in enumerate(steps) if step.tool == tool}
        found = [at for at, answer in answers.items() if answer is not False]
        sure = [answers[at] is True for at in found]
        match question:
            case Query.CALLED:
                return any(sure) or (UNKNOWN if found else False)
            case Query.COUNT:
                return len(found) if all(sure) else UNKNOWN
            case Query.RESULTS:
                results = [steps[at].result for at in found]
                return results if all(sure) and not any(map(is_gap, results)) else UNKNOWN
            case Query.RESULT | Query.POSITION:
                if not (found and sure[-1]):
                    return UNKNOWN if found else MISSING
                return steps[found[-1]].result if question == Query.RESULT else found[-1] + 1
        assert_never(question)

    def record(self, where: Mapping[str, Any]) -> Any:
        found = [fields for step in self.done for fields in objects_in(step.result) if fits(fields, where) is True]
        return {name: value for fields in found for name, value in fields.items()} if found else MISSING


def fits(args: dict[str, Any] | Gap, where: Mapping[str, Any]) -> Truth:
    """Whether a call's arguments include all of `where`."""
    if isinstance(args, Gap):
        return UNKNOWN if where else True
    return every(
        key in args and (UNKNOWN if holds_unknown([args[key], value]) else same(args[key], value))
        for key, value in where.items()
    )


def updated(context: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The context with these top-level keys set, or taken out where their new value is MISSING."""
    return {key: value for key, value in {**context, **changes}.items() if value is not MISSING}


@dataclass(slots=True)
class Facts:
    args: Any = MISSING
    context: Any = MISSING
    state: Any = MISSING
    user_text: Any = MISSING
    agent_text: Any = MISSING
    reply: Any = MISSING
    now: Any = MISSING
    history: History = field(default_factory=Log)
    classes: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Each class, with all that lies beneath it."""
    similar: Callable[[str, str], Truth] | None = None
