"""A marked stop as an example of a patch. Examples are never erased, so it keeps only what the decision needs."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.evaluator import holds
from anneal.conditions.facts import Log
from anneal.conditions.values import is_gap, text_values
from anneal.govern.replay.stops import Stop, decision_at, simple_tests
from anneal.model.machine import Machine
from anneal.model.rule import Rule
from anneal.model.situation import facts_of

Situation = dict[str, Any]
TEXTS = ("user_text", "agent_text", "reply")
MOST_WORDS = 400  # a longer text is cut down by lines


def example_of(stop: Stop, rule: Rule, machine: Machine | None) -> Situation:
    """What `rule` decides at the stop, with the facts that it and the rule that made the stop read there."""
    rules = (rule, stop.rule)
    tests = [test for each in rules for tree in (each.when, each.expect or c.TRUE) for test, _ in simple_tests(tree)]

    def answers(situation: Situation) -> list[object]:
        facts = facts_of(situation, machine)
        return [*(decision_at(each, stop.moment, facts).kind for each in rules), *(holds(t, facts) for t in tests)]

    situation = _situation(stop)
    expected = answers(situation)

    def is_same(changed: Situation | None = None) -> bool:
        return answers(situation if changed is None else changed) == expected

    _prune_situation(situation, is_same)
    compared, numbers = set(_compared_texts(situation, _compared_fields(rules))), count(1)
    for text in dict.fromkeys(text_values([situation.get(part) for part in ("args", "context")] + _past(situation))):
        if text and text not in compared and is_same(changed := _renamed(situation, text, f"text-{next(numbers)}")):
            situation = changed
    for name in TEXTS:
        _shorten(situation, name, is_same)
    place = {"tool": stop.moment.tool} if stop.moment.tool else {"reply": ""}
    return place | situation | {"expect": str(expected[0])}


def _situation(stop: Stop) -> Situation:
    facts = stop.facts
    steps = facts.history.done if isinstance(facts.history, Log) else ()
    history = [{"tool": step.tool, "args": step.args, "result": step.result} for step in steps]
    named = {name: getattr(facts, name) for name in ("args", "context", "state", "now", *TEXTS)}
    return dict(_plain(named | {"history": history}))


def _plain(value: Any) -> Any:
    """A copy without the values that are missing or masked."""
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items() if not is_gap(part)}
    return [_plain(part) for part in value if not is_gap(part)] if isinstance(value, list) else value


def _prune_situation(situation: Situation, is_same: Callable[[], bool]) -> None:
    _drop(situation, is_same)
    _drop(situation.get("history", []), is_same)
    for call in situation.get("history", ()):
        _drop(call, lambda call=call: "tool" in call and is_same())  # type: ignore[misc]
    for part in (situation.get("args"), situation.get("context"), *_past(situation)):
        _prune(part, is_same)


def _past(situation: Situation) -> list[Any]:
    return [call.get(part) for call in situation.get("history", ()) for part in ("args", "result")]


def _prune(value: Any, is_same: Callable[[], bool]) -> None:
    if isinstance(value, dict | list):
        _drop(value, is_same)
        for part in value.values() if isinstance(value, dict) else value:
            _prune(part, is_same)


def _drop(holder: dict[str, Any] | list[Any], is_same: Callable[[], bool]) -> None:
    """Take out each member that makes no difference."""
    if isinstance(holder, dict):
        for key in list(holder):
            taken = holder.pop(key)
            if not is_same():
                holder[key] = taken
    else:
        for at in reversed(range(len(holder))):
            taken = holder.pop(at)
            if not is_same():
                holder.insert(at, taken)


def _shorten(situation: Situation, name: str, is_same: Callable[[Situation], bool]) -> None:
    if name in situation:
        joint = " " if situation[name].count(" ") < MOST_WORDS else "\n"
        words = situation[name].split(joint)
        _drop(words, lambda: is_same(situation | {name: joint.join(words)}))
        situation[name] = joint.join(words)


def _compared_fields(rules: Sequence[Rule]) -> set[object]:
    """The fields that are compared with a constant. Their values are the point of the example."""
    tests = [part for rule in rules for tree in rule.trees for part in c.walk(tree) if isinstance(part, c.Compare)]
    return {
        field.key.value
        for test in tests
        for field, other in ((test.left, test.right), (test.right, test.left))
        if isinstance(field, c.Get) and isinstance(field.key, c.Const)
        if isinstance(other, c.Items) or (isinstance(other, c.Const) and other.value)
    }


def _compared_texts(value: Any, fields: set[object]) -> Iterator[str]:
    for key, part in value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ()):
        yield from [part] if isinstance(part, str) and key in fields else _compared_texts(part, fields)


def _renamed(situation: Situation, old: str, new: str) -> Situation:
    """One text replaced wherever it is a value or a key of the data, so that what was equal stays so."""

    def swapped(value: Any) -> Any:
        if isinstance(value, dict):
            return {swapped(key): swapped(part) for key, part in value.items()}
        return [swapped(part) for part in value] if isinstance(value, list) else new if value == old else value

    def within(holder: Situation) -> Situation:
        return {key: swapped(part) if key in ("args", "context", "result") else part for key, part in holder.items()}

    history = {"history": list(map(within, situation["history"]))} if "history" in situation else {}
    return within(situation) | history
