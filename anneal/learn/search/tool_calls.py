"""One tool's calls, sorted by what a rule may do to them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from anneal.conditions import tree as c
from anneal.learn.evidence.moments import FINISH, REPLY, Case, Evidence
from anneal.learn.search.cover import CaseIndex
from anneal.learn.terms.table import TruthTable
from anneal.learn.terms.vocabulary import Vocabulary, vocabulary
from anneal.model.progress import Progress

WRONG_LABELS = 0.1  # the share of a tool's good calls that may be mislabelled
MOST_DISTURBED = 0.01  # of all good episodes; half of what replay lets through
MANY_TASKS = 20  # beyond this, more good history hardly lowers a cost


@dataclass(frozen=True, slots=True)
class ToolCalls:
    vocabulary: Vocabulary
    ledger: CaseIndex
    good: int
    firm: int
    """The good rows that a person vouches for."""
    edited: int
    """The rows that a person changed, and so did not want stopped."""
    excused: int
    accepted: int
    """The rows that the tool answered without an error, in any episode."""
    real: int
    tolerance: int
    """How many good rows a rule may stop."""
    acts: bool
    """Whether the tool is an end in itself, or has been the likeliest culprit of a failure."""
    looks: frozenset[str]
    """All the tools that only read."""

    @property
    def table(self) -> TruthTable:
        return self.vocabulary.table

    @property
    def may_not_exist(self) -> bool:
        """Whether no call of it has ever worked, as with a name that a model made up."""
        return not self.accepted and all(each.call.error or not each.args for each in self.table.at(self.real))

    def takes_arguments(self, exprs: Sequence[c.Expr]) -> bool:
        """Whether most of its calls have each argument that some clauses read."""
        parts = [part for expr in exprs for part in c.walk(expr)]
        read = [part for part in parts if isinstance(part, c.Get) and part.base == c.Fact("args")]
        return all(2 * len(self.table.column(part)) > len(self.table.moments) for part in read)

    def episodes_in(self, rows: int) -> int:
        return len({moment.episode for moment in self.table.at(rows)})

    def tasks_in(self, rows: int) -> int:
        """The number of tasks among some rows, as far as it matters."""
        return self.table.tasks_in(rows, MANY_TASKS)


def tool_calls(
    evidence: Evidence, cases: Sequence[Case], since: date | None, progress: Progress
) -> Iterator[tuple[str, ToolCalls]]:
    about: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        for tool in {moment.tool for moment in case.moments}:
            about[tool].append(case)
    tools = sorted({moment.tool for moment in evidence.moments} - {REPLY, FINISH})
    for done, tool in enumerate(tools):
        progress("Weighing the calls of each tool", done, len(tools))
        yield tool, _sorted(TruthTable(tool, evidence.calls_of(tool)), evidence, about[tool], since)
    progress("Weighing the calls of each tool", len(tools), len(tools))


def _sorted(table: TruthTable, evidence: Evidence, cases: Sequence[Case], since: date | None) -> ToolCalls:
    good, ledger = table.where(lambda moment: moment.good and moment.counts_after(since)), CaseIndex(table, cases)
    blamed = (
        each for case in cases if case.source == "correction" for each, share in case.moments.items() if share == 1
    )
    return ToolCalls(
        vocabulary(table, ledger.rows, evidence),
        ledger,
        good,
        firm=good & table.where(lambda moment: moment.firm),
        edited=table.where(evidence.edited.__contains__),
        excused=table.where(set(evidence.excused).__contains__),
        accepted=table.where(lambda moment: moment.episode is not None and moment.call.succeeded),
        real=table.where(lambda moment: moment.episode is not None),
        tolerance=int(min(WRONG_LABELS * good.bit_count(), MOST_DISTURBED * evidence.good_episodes)),
        acts=table.tool not in evidence.preparatory or any(moment.tool == table.tool for moment in blamed),
        looks=evidence.looks,
    )
