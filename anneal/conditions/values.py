"""Operations on JSON values in three-valued logic. Every engine that runs conditions shares them."""

import json
import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from enum import Enum
from functools import lru_cache
from typing import Any, Final, NoReturn, TypeGuard


class Gap(Enum):
    """The two ways of having no value. Only `has` tells them apart."""

    MISSING = "missing"  # we looked, and it is not there
    UNKNOWN = "unknown"  # we cannot tell

    def __repr__(self) -> str:
        return self.name


MISSING: Final = Gap.MISSING
UNKNOWN: Final = Gap.UNKNOWN
Truth = bool | Gap

MAX_NESTING = 100
SEQUENCES = (list, tuple)

ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
}


MASKED = re.compile(r"<masked:[0-9a-f]{16}>")


class Masked(str):
    """A secret in a recorded episode. It equals itself wherever it occurs, and all else about it is unknown."""

    __slots__ = ()


_UNSURE = frozenset({Masked, Gap})


def with_masked(value: Any) -> Any:
    """Mark the secrets in recorded data. A live run never does, so no agent can make a fact unknown by spelling one."""
    if isinstance(value, dict):
        return {key: with_masked(part) for key, part in value.items()}
    if isinstance(value, list):
        return [with_masked(part) for part in value]
    return Masked(value) if isinstance(value, str) and MASKED.fullmatch(value) else value


def is_text(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and type(value) is not Masked


def is_gap(value: object) -> bool:
    return value is MISSING or value is UNKNOWN


def holds_unknown(value: object) -> bool:
    """Whether it is unknown at any depth, as a part of a host's value is that has no JSON."""
    if isinstance(value, dict):
        return any(map(holds_unknown, value.values()))
    return any(map(holds_unknown, value)) if isinstance(value, SEQUENCES) else value is UNKNOWN


def is_number(value: object) -> TypeGuard[int | float]:
    """Booleans are not numbers, and nor is NaN, which would slip under every threshold."""
    return isinstance(value, int | float) and not isinstance(value, bool) and value == value


def same(left: Any, right: Any) -> bool:
    """Equality as JSON sees it, at every depth: `1 == 1.0`, but `True != 1`."""
    if isinstance(left, bool) or isinstance(right, bool):
        return left is right
    if isinstance(left, SEQUENCES):
        return isinstance(right, SEQUENCES) and len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, dict):
        return isinstance(right, dict) and left.keys() == right.keys() and all(same(left[k], right[k]) for k in left)
    return bool(left == right)


def truth(value: object) -> Truth:
    return value if isinstance(value, bool) else UNKNOWN


def negate(value: object) -> Truth:
    return (not value) if isinstance(value, bool) else UNKNOWN


def every(values: Iterable[object]) -> Truth:
    answer: Truth = True
    for value in values:
        if value is False:
            return False
        if value is not True:
            answer = UNKNOWN
    return answer


def some(values: Iterable[object]) -> Truth:
    return negate(every(map(negate, values)))


def get(container: Any, key: Any) -> Any:
    if container is UNKNOWN or is_gap(key):
        return UNKNOWN
    if isinstance(container, dict) and isinstance(key, str):
        return container.get(key, MISSING)
    if isinstance(container, SEQUENCES) and type(key) is int and -len(container) <= key < len(container):
        return container[key]
    return MISSING


def compare(op: str, left: Any, right: Any) -> Truth:
    if is_gap(left) or is_gap(right):
        return UNKNOWN
    if op in ("==", "!="):
        return _equal(left, right) if op == "==" else negate(_equal(left, right))
    if op in ("in", "not in"):
        return _contains(right, left) if op == "in" else negate(_contains(right, left))
    if (is_number(left) and is_number(right)) or (is_text(left) and is_text(right)):
        return ORDERS[op](left, right)
    return UNKNOWN


def _equal(left: Any, right: Any) -> Truth:
    if type(left) is Masked or type(right) is Masked:
        other = right if type(left) is Masked else left
        if is_text(other) or is_number(other):
            return UNKNOWN
    return UNKNOWN if holds_unknown(left) or holds_unknown(right) else same(left, right)


def _contains(container: Any, item: Any) -> Truth:
    if isinstance(container, SEQUENCES):
        if type(item) is str and _UNSURE.isdisjoint(map(type, container)):
            return item in container  # between plain texts, Python's equality is ours
        return some(_equal(item, member) for member in container)
    if isinstance(container, dict):
        return isinstance(item, str) and item in container
    if is_text(container) and isinstance(item, str):
        return item in container
    return UNKNOWN


def calculate(op: str, left: Any, right: Any) -> Any:
    if op == "+" and is_text(left) and is_text(right):
        return left + right
    if not (is_number(left) and is_number(right)):
        return UNKNOWN
    try:
        answer = _ARITHMETIC[op](left, right)
    except ArithmeticError:
        return UNKNOWN
    return answer if isinstance(answer, int) or math.isfinite(answer) else UNKNOWN


def total(values: Iterable[object]) -> Any:
    answer: Any = 0
    for value in values:
        answer = calculate("+", answer, value)
    return answer


def extreme(pick: Callable[[list[Any]], Any], values: list[Any]) -> Any:
    """The `min` or `max` of numbers, or of texts."""
    return pick(values) if values and (all(map(is_number, values)) or all(map(is_text, values))) else UNKNOWN


def objects_in(value: Any) -> Iterator[dict[str, Any]]:
    """The objects at any depth of a value, each after those that it holds."""
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            if isinstance(part, dict | list | tuple):
                yield from objects_in(part)
        if isinstance(value, dict):
            yield value


def text_values(value: Any) -> Iterator[str]:
    """The texts at any depth of a value, leaving out its keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from text_values(part)


def has(value: object) -> Truth:
    return UNKNOWN if value is UNKNOWN else value is not MISSING and value is not None


def length(value: object) -> int | Gap:
    return len(value) if is_text(value) or isinstance(value, list | tuple | dict) else UNKNOWN


def absolute(value: object) -> int | float | Gap:
    return abs(value) if is_number(value) else UNKNOWN


def values_of(value: object) -> list[Any] | Gap:
    return list(value.values()) if isinstance(value, dict) else UNKNOWN


def pairs(left: object, right: object) -> list[list[Any]] | Gap:
    if not (isinstance(left, SEQUENCES) and isinstance(right, SEQUENCES)):
        return UNKNOWN
    return [list(pair) for pair in zip(left, right, strict=False)]


def starts_with(text: object, part: object) -> Truth:
    return text.startswith(part) if is_text(text) and is_text(part) else UNKNOWN


def ends_with(text: object, part: object) -> Truth:
    return text.endswith(part) if is_text(text) and is_text(part) else UNKNOWN


def lowered(text: object) -> str | Gap:
    return text.lower() if is_text(text) else UNKNOWN


@lru_cache(maxsize=4096)
def compile_pattern(pattern: str) -> Any:
    """RE2 takes linear time on any text. Raises ValueError for a pattern that it cannot read."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(error.args[0].decode(errors="replace")) from None


def matches(text: object, pattern: object) -> Truth:
    if not (is_text(text) and is_text(pattern)):
        return UNKNOWN
    try:
        return compile_pattern(pattern).search(text) is not None
    except ValueError:
        return UNKNOWN


def instant(value: object) -> datetime | None:
    """An ISO 8601 date or time; one without a zone is taken as UTC."""
    try:
        moment = datetime.fromisoformat(value) if isinstance(value, str) else None
    except ValueError:
        return None
    return moment.replace(tzinfo=UTC) if moment and not moment.tzinfo else moment


def days_between(earlier: object, later: object) -> float | Gap:
    start, end = instant(earlier), instant(later)
    return (end - start).total_seconds() / 86400 if start and end else UNKNOWN


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


def too_deep(value: object, room: int = MAX_NESTING) -> bool:
    if not isinstance(value, dict | list):
        return False
    return room == 0 or any(too_deep(part, room - 1) for part in (value.values() if isinstance(value, dict) else value))


def _decode(text: str, otherwise: Any) -> Any:
    try:
        value = _DECODER.decode(text)
    except (ValueError, RecursionError):
        return otherwise
    could_be_deep = len(text) > 2 * MAX_NESTING and text.count("[") + text.count("{") > MAX_NESTING
    return otherwise if could_be_deep and too_deep(value) else value


def read_args(args: object) -> dict[str, Any] | Gap:
    """A call's arguments from a dict or a model's JSON text; unknown where they are not an object."""
    if isinstance(args, str):
        args = _decode(args, UNKNOWN) if args.strip() else {}
    return args if isinstance(args, dict) else UNKNOWN


def read_result(result: object) -> Any:
    """A tool's result; text that is JSON is read as JSON."""
    return _decode(result, result) if isinstance(result, str) else result
