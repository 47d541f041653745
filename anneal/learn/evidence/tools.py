"""Which tools only look things up. A declaration says so first, then behaviour, and a name only after those."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from anneal.conditions.values import same
from anneal.learn.priors.names import is_key
from anneal.learn.priors.words import cues, tool_name_words
from anneal.model.graph import Graph
from anneal.model.trajectory import Attempt, Trajectory

FEW = 3  # calls that must agree before behaviour counts
NEWS = 3  # fields that a result must add to its arguments to count as data and not as a receipt


def read_only_tools(runs: Iterable[Trajectory], graph: Graph | None, others: Iterable[str] = ()) -> frozenset[str]:
    """`others` are tools that may not occur in the runs."""
    calls, changed, informed = Counter[str](dict.fromkeys(others, 0)), Counter[str](), Counter[str]()
    for run in runs:
        known: dict[tuple[str, Any], dict[str, Any]] = {}
        for call in run.calls:
            calls[call.tool] += call.succeeded
            if call.succeeded and isinstance(call.args, dict) and isinstance(call.result, dict):
                keys = [
                    (name, value)
                    for name, value in call.result.items()
                    if is_key(value) and value in call.args.values()
                ]
                earlier = [known[key] for key in keys if key in known]
                changed[call.tool] += any(_differs(record, call.result) for record in earlier)
                informed[call.tool] += not earlier and bool(keys) and call is not run.calls[-1] and _has_news(call)
                known |= dict.fromkeys(keys, call.result)
    declared = {name: tool.read_only for name, tool in graph.tools.items()} if graph else {}
    # In a written graph that marks any tool, the others are declared to write.
    unmarked = False if graph and not graph.mined and any(declared.values()) else None

    def only_reads(tool: str) -> bool:
        if tool in declared and (said := unmarked if declared[tool] is None else declared[tool]) is not None:
            return said
        if changed[tool] >= max(FEW, calls[tool] / 2):
            return False
        return informed[tool] >= max(FEW, 0.9 * calls[tool]) or "looks" in cues(*_verbs(tool))

    return frozenset(filter(only_reads, calls))


def _verbs(tool: str) -> tuple[str, ...]:
    """The verb comes first, or after one word such as `internal`. In German it comes last."""
    words = tool_name_words(tool)
    return (*words[:2], *(word for word in words[-1:] if word.endswith("en")))


def _differs(before: dict[str, Any], after: dict[str, Any]) -> bool:
    return any(not same(before[name], after[name]) for name in before.keys() & after.keys())


def _has_news(call: Attempt) -> bool:
    return isinstance(call.args, dict) and len(call.result.keys() - call.args.keys()) >= NEWS
