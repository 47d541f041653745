"""How earlier calls and their results are tied to the call being judged: by the values that they share."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from anneal.conditions.facts import Step
from anneal.learn.evidence.moments import Moment
from anneal.learn.priors.names import is_key
from anneal.learn.priors.words import Words, cues, name_words, tool_name_words
from anneal.learn.terms.term import Term, shared_loop

JOINS_PER_TOOL = 2  # a transfer checks its sender and its recipient; a third way to join is a coincidence
RECENT = 40  # steps before a call that are looked through
SAME_SHAPE = 0.6  # the share of their fields that two objects of one kind have in common


class Join(NamedTuple):
    tool: str
    where: tuple[tuple[str, Term], ...]
    is_unrelated: bool
    """The tool takes arguments, and none of them is tied to this call."""


def joins(moments: Sequence[Moment], keys: Sequence[Term], joined: Collection[str], *, loosely: bool) -> list[Join]:
    """For each tool that is not `joined` yet, its usual joins. `loosely` also admits those that join on nothing."""
    seen: dict[str, Counter[tuple[tuple[str, Term], ...]]] = defaultdict(Counter)
    takes_arguments = set()
    ranked = sorted(keys, key=lambda term: (term.cost, term.origin != "args"))
    for row, moment in enumerate(moments):
        holders: dict[Any, list[Term]] = defaultdict(list)
        for term in ranked:
            for value in term.seen.get(row, ()):
                if isinstance(value, str | int | float) and not isinstance(value, bool):
                    holders[value].append(term)
        steps = [step for step in moment.history[-RECENT:] if step.tool not in joined]
        takes_arguments |= {step.tool for step in steps if step.args}
        for tool, where in dict.fromkeys((step.tool, _where(step, holders)) for step in steps):
            seen[tool][where] += 1
    found = []
    for tool, counts in sorted(seen.items()):
        tied = [where for where, count in counts.most_common() if where and 4 * count >= counts[()]]
        if not tied and (loosely or tool not in takes_arguments):
            found.append(Join(tool, (), tool in takes_arguments))
        # A looser join than the usual one is the same call made about something else.
        distinct = [where for where in tied if not set(where) < set(tied[0])]
        found += [Join(tool, where, False) for where in distinct[:JOINS_PER_TOOL]]
    return found


def _where(step: Step, holders: dict[Any, list[Term]]) -> tuple[tuple[str, Term], ...]:
    where: list[tuple[str, Term]] = []
    args = step.args if isinstance(step.args, dict) else {}
    for name, value in sorted(args.items()):
        if isinstance(value, dict | list | bool):
            continue
        # Small numbers are equal by chance too often to join arguments of different names.
        is_distinctive = bool(value) and (isinstance(value, str) or (type(value) is int and value > 99))
        fitting = [term for term in holders.get(value, ()) if term.key == name or is_distinctive]
        fitting = [
            term for term in fitting if term.origin != "result" or is_key(value) or term.key == name or len(args) == 1
        ]
        fitting = [term for term in fitting if shared_loop(term, *(other for _, other in where))[0]]
        if fitting:
            where.append((name, min(fitting, key=lambda term: (term.cost, term.key != name))))
    # A call that names things by id, and none of this call's, is about something else.
    ids = {name for name, value in args.items() if is_key(value)}
    return tuple(where) if not ids or any(name in ids for name, _ in where) else ()


class RecordKeys:
    """The fields under which results tell of one thing, so that `record` can find it."""

    def __init__(self, moments: Sequence[Moment]) -> None:
        self._fields: dict[int, dict[Any, set[tuple[str, Words]]]] = {}
        self._moments = moments
        self._owners: dict[str, set[frozenset[str]]] = defaultdict(set)
        self._others: dict[str, set[frozenset[str]]] = defaultdict(set)
        self.told_by: dict[tuple[str, str], set[str]] = defaultdict(set)
        """For the key of a record and one of its fields, the tools that give that field."""
        passed = {
            value
            for moment in moments
            for value in _ids([moment.args, *(step.args for step in moment.history[-RECENT:])])
        }
        for step in {id(step): step for moment in moments for step in moment.history[-RECENT:]}.values():
            index = self._fields[id(step)] = defaultdict(set)
            for field, holder, place, is_owner in _keyed(step):
                (self._owners if is_owner else self._others)[field].add(frozenset(holder))
                if is_owner and (holder[field] in passed or "identifier" in cues(*name_words(field))):
                    index[holder[field]].add((field, place))
                    for name in holder:
                        self.told_by[field, name].add(step.tool)

    def fields_holding(self, term: Term) -> dict[str, Words]:
        """The keys of the records that this term names, each with the words for where they were found."""
        found: dict[str, set[Words]] = defaultdict(set)
        for row, values in term.seen.items():
            for value in filter(is_key, values):
                for step in self._moments[row].history[-RECENT:]:
                    for field, place in self._fields[id(step)].get(value, ()):
                        found[field].add(place)
        return {
            field: tuple(dict.fromkeys(w for place in sorted(found[field]) for w in place)) for field in sorted(found)
        }

    def contested(self, field: str) -> frozenset[str]:
        """Fields of other kinds of object that carry this key. `record` would mix those in."""
        owners = self._owners[field]
        return frozenset().union(*(
            shape
            for shape in self._others[field]
            if all(len(shape & own) < SAME_SHAPE * len(shape | own) for own in owners)
        ))  # fmt: skip


def _ids(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _ids(part)
    elif is_key(value):
        yield value


def _keyed(step: Step) -> Iterator[tuple[str, dict[str, Any], Words, bool]]:
    """Each field that holds an id, with its object, and whether the object is about that thing or only refers to it."""
    asked = [value for value in step.args.values() if is_key(value)] if isinstance(step.args, dict) else []
    todo: list[tuple[Any, str, Sequence[Any]]] = [(step.result, "", ())]
    for value, key, siblings in todo:
        if isinstance(value, list):
            todo += [(member, key, value) for member in value if isinstance(member, dict | list)]
        elif isinstance(value, dict):
            is_table = any(map(is_key, value))
            members = list(value.values()) if is_table else ()
            todo += [
                (part, key if is_table else name, members)
                for name, part in value.items()
                if isinstance(part, dict | list)
            ]
            for field, id in value.items():
                if is_key(id):
                    is_unique = (
                        sum(isinstance(other, dict) and other.get(field) == id for other in siblings[:RECENT]) <= 1
                    )
                    is_owner = is_unique and id not in asked if siblings else id in asked
                    yield field, value, tool_name_words(key) if siblings else (), is_owner
