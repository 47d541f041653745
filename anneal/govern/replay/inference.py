"""Whether history bears out a patch that was inferred from it. Plain counts in, reasons to doubt it out."""

from collections.abc import Sequence
from math import comb
from typing import NamedTuple

from anneal.text import counted, listed


class Table(NamedTuple):
    """The runs in a patch's scope, by whether it fired and how they went."""

    fired_bad: int = 0
    fired_good: int = 0
    quiet_bad: int = 0
    quiet_good: int = 0

    @property
    def chance(self) -> float:
        """How often as many stops, dealt at random, would hit at least as many bad runs: Fisher's one-sided test."""
        fired, bad = self.fired_bad + self.fired_good, self.fired_bad + self.quiet_bad
        good = self.fired_good + self.quiet_good
        ways = sum(comb(bad, hits) * comb(good, fired - hits) for hits in range(self.fired_bad, min(fired, bad) + 1))
        return ways / comb(bad + good, fired)


class Votes(NamedTuple):
    """Tasks that a patch was not learned from, by how a reviewer marked its stops there."""

    right: int = 0
    wrong: int = 0

    @property
    def chance(self) -> float:
        """How often a coin would do as well."""
        total = self.right + self.wrong
        return sum(comb(total, heads) for heads in range(self.right, total + 1)) / (1 << total)


def chance(table: Table, search_size: int, votes: Votes) -> float:
    """An upper bound on how often luck does as well. The search never saw the votes, so its size leaves them alone."""
    return min(1.0, table.chance * max(1, search_size), votes.chance)


def other_task_objections(other_tasks: int, untried: Sequence[str], needed: int) -> list[str]:
    if other_tasks < needed:
        held = counted(other_tasks, "task")
        return [f"it is inferred, and has held on {held} that it was not learned from; the gate asks for {needed}"]
    if untried and needed:
        return [f"it is inferred, and no good call of {listed(untried)} has tested it"]
    return []


def chance_objections(table: Table, search_size: int, votes: Votes, limit: float) -> list[str]:
    if (found := chance(table, search_size, votes)) < limit or limit >= 1:
        return []
    search = f"a search of {counted(search_size, 'condition')}" if search_size > 1 else "a guess"
    odds = (
        "could well do as much by chance" if found >= 0.5 else f"does as well by chance up to {found:.0%} of the time"
    )
    return [
        f"it is inferred, and may be a coincidence: it fires in {table.fired_bad:,} of "
        f"{counted(table.fired_bad + table.quiet_bad, 'run')} that went wrong and {table.fired_good:,} of "
        f"{table.fired_good + table.quiet_good:,} that went well, and {search} {odds}; the gate allows {limit * 100:g}%"
    ]
