"""Conditions that explain a branch: on one side of such a condition, some next tools are never called."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import Any, NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.values import compare
from anneal.graphs.cases import EDGE, Part, group_of, part_of, steps
from anneal.model.trajectory import Trajectory

MAX_ROWS = 1500  # for each state and part; a branch too rare to show in these is not worth a judgment
MAX_FACTS = 40  # of a row, which with MAX_ROWS bounds the memory
MAX_DEPTH = 3  # deeper fields are the details of one record
MAX_VALUES = 12  # a text with more values than this is an identifier, not a category
MAX_CUTS = 32  # thresholds tried for a number, spread over its values, before the best is refined
MIN_KNOWN = 0.8  # a fact that is missing more often leaves the branch undecided in too many runs
MIN_MISSED = 3  # a route expected this many times is absent by chance one time in twenty
MIN_SHARE = 0.2  # of the traffic on one side, for the closed routes; less does not explain the branch
EXCEPTIONS = 0.05  # of the uses that chance predicts, since real logs contain mistakes

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_IDENTIFIER = re.compile(r"ids?|[ug]uid|key|token|ref|index|no|number|zip|phone|email|(user)?name|user|time(stamp)?")
_CATEGORY = re.compile(r"(?!.*\d{3})[^@/]{1,40}")

Path = tuple[str, ...]
"""A tool whose result is read, or `EDGE` for the context, and then the keys."""
Test = tuple[str, Any]


class Row(NamedTuple):
    facts: dict[Path, Any]
    then: str


class Branch(NamedTuple):
    when: c.Expr
    only_if: dict[str, bool]
    """The tools that come next only on one side, and that side."""


@dataclass
class BranchSamples:
    """A bounded sample of what was known in each state, and of what came next."""

    rows: defaultdict[tuple[str, Part], dict[tuple[int, str], Row]] = field(default_factory=lambda: defaultdict(dict))

    def add(self, episode: Trajectory) -> None:
        if episode.outcome == "failure" or (part := part_of(episode)) == "measure":
            return
        group, last = group_of(episode), EDGE
        results: dict[str, Any] = {}
        for step, facts in steps(episode):
            if len(rows := self.rows[last, part]) < MAX_ROWS and (group, step.tool) not in rows:
                sources = [*reversed(results.items()), (EDGE, facts.context)]
                leaves = (leaf for name, value in sources for leaf in islice(_leaves((name,), value), MAX_FACTS // 2))
                rows[group, step.tool] = Row(dict(islice(leaves, MAX_FACTS)), step.tool)
            last = step.tool
            results.pop(last, None)  # so that the newest result comes last
            results[last] = step.result

    def branch_after(self, tool: str) -> Branch | None:
        """The branch after a tool. Only the best condition is tried on the held-back rows, so none passes by luck."""
        learn, confirm = (list(self.rows[tool, part].values()) for part in ("learn", "confirm"))
        known = Counter(path for row in learn for path in row.facts)
        paths = sorted((p for p in known if known[p] >= MIN_KNOWN * len(learn)), key=lambda p: (p[0] != tool, p))
        found = [(path, test) for path in paths if (test := _best_test(_tally(learn, path)))]
        if not found:
            return None
        path, test = max(found, key=lambda pair: _Split(_tally(learn, pair[0]), pair[1]).score)
        held_back = _Split(_tally(confirm, path), test)
        closed = [route for route in _Split(_tally(learn, path), test).closed if held_back.avoids(*route)]
        only_if = {then: not side for then, side in closed if then != EDGE}
        if not (only_if and held_back.weight(closed)):
            return None
        root = c.Past(c.Query.RESULT, path[0]) if path[0] else c.Fact("context")
        return Branch(c.Compare(test[0], c.at(root, *path[1:]), c.Const(test[1])), only_if)


def _names_identifier(key: str) -> bool:
    words = _WORDS.findall(key)
    return not words or bool(_IDENTIFIER.fullmatch(words[-1].lower()))


def _leaves(path: Path, value: Any) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict) and len(path) <= MAX_DEPTH:
        for key, part in value.items():
            if isinstance(part, bool) or not _names_identifier(key):
                yield from _leaves((*path, key), part)
    elif type(value) in (bool, int, float) or (type(value) is str and _CATEGORY.fullmatch(value)):
        yield path, value


Tally = Mapping[tuple[bool, Any], Counter[str]]
"""What came next for each value of a fact. The flag, set for booleans, keeps True apart from 1."""


def _tally(rows: Sequence[Row], path: Path) -> Tally:
    tally: defaultdict[tuple[bool, Any], Counter[str]] = defaultdict(Counter)
    for facts, then in rows:
        if path in facts:
            tally[isinstance(facts[path], bool), facts[path]][then] += 1
    return tally


def _best_test(tally: Tally) -> Test | None:
    def best(tests: Sequence[Test]) -> Test:
        return max(tests, key=lambda test: _Split(tally, test).score)

    values = [value for _, value in tally]
    if len(values) < 2:
        return None
    if all(type(value) in (int, float) for value in values):
        cuts = [(">", _roundest(low, high)) for low, high in pairwise(sorted(values))]
        stride = 1 + len(cuts) // MAX_CUTS
        near = cuts.index(best(cuts[::stride]))
        test = best(cuts[max(0, near - stride) : near + stride])
    elif len(values) <= MAX_VALUES:
        test = best([("==", value) for value in sorted(values, key=lambda value: (value is not True, str(value)))])
    else:
        return None
    return test if _Split(tally, test).score else None


def _roundest(low: float, high: float) -> float:
    """A threshold from `low` up to `high` with as few digits as can be, as a person would have set it."""
    rounded = (round(low / 2 + high / 2, digits) for digits in range(-9, 9))
    cut = next((cut for cut in rounded if low <= cut < high), low)
    return int(cut) if cut == int(cut) else cut


class _Split:
    """What came next on each side of a test."""

    def __init__(self, tally: Tally, test: Test) -> None:
        self.sides: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
        for (_, value), counts in tally.items():
            if isinstance(side := compare(test[0], value, test[1]), bool):
                self.sides[side].update(counts)
        self.both = self.sides[True] + self.sides[False]
        routes = [(then, side) for then in sorted(self.both) for side in self.sides]
        self.closed = [route for route in routes if self.expected(*route) >= MIN_MISSED and self.avoids(*route)]
        self.score = self.weight(self.closed)

    def expected(self, then: str, side: bool) -> float:
        """How often the route would be taken on this side if the test had no bearing on it."""
        return self.both[then] * self.sides[side].total() / max(1, self.both.total())

    def avoids(self, then: str, side: bool) -> bool:
        return self.sides[side][then] <= EXCEPTIONS * self.expected(then, side)

    def weight(self, closed: Sequence[tuple[str, bool]]) -> float:
        """The uses that closing these routes explains away, less the exceptions; 0 where that is too little."""
        missed = {side: sum(self.expected(*route) for route in closed if route[1] is side) for side in self.sides}
        matters = any(missed[side] > MIN_SHARE * self.sides[side].total() for side in missed)
        if not matters or sum(missed.values()) < MIN_MISSED:
            return 0
        return sum(missed.values()) - sum(self.sides[side][then] for then, side in closed)
