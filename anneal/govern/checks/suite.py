"""All the checks, in order."""

from collections.abc import Iterator, Sequence

from anneal.conditions import tree as c
from anneal.conditions.parser import parse
from anneal.govern.checks import dependencies, names
from anneal.govern.checks.change import BundleChange
from anneal.govern.checks.conflicts import conflicts
from anneal.govern.checks.loops import loops
from anneal.govern.checks.messages import abridged, undecided
from anneal.govern.checks.paths import RouteComparison, after_removal
from anneal.govern.checks.redundancy import never_fires, redundant
from anneal.govern.solver.smt import expect_time_left
from anneal.model.findings import Finding
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.progress import Progress, quiet
from anneal.model.rule import Rule

_MAX_WORK = 200_000  # above any condition of the longest allowed text that has no loop


def check(
    candidates: Sequence[Patch],
    approved: Sequence[Patch] = (),
    graph: Graph | None = None,
    *,
    progress: Progress = quiet,
    redundancy: bool = True,
) -> list[Finding]:
    """The faults that the candidates have a part in, errors first; with no candidates, those of the graph.

    `redundancy` gives only warnings, and takes most of the time in a large bundle.
    """
    if heavy := [patch.id for patch in candidates if is_too_heavy(patch)]:
        rest = [patch for patch in candidates if patch.id not in heavy]
        refused = [undecided((name,), f"{name} is sound, as it takes too long to evaluate") for name in heavy]
        return refused + (check(rest, approved, graph, progress=progress, redundancy=redundancy) if rest else [])
    change = BundleChange(candidates, approved, graph)
    if not candidates:
        return [*names.of_graph(graph), *RouteComparison(graph, change, (), ()).of_graph()] if graph else []
    found = [*dependencies.broken(change), *names.of_edits(change)]
    for done, patch in enumerate(change.new.values()):
        progress("Checking patches", done, len(change.new))
        expect_time_left()
        try:
            found += _of_patch(patch, change, redundancy)
        except RecursionError:  # a condition put inside another can nest deeper than either may
            found.append(undecided((patch.id,), f"{patch.id} agrees with the other patches"))
    progress("Checking patches", len(change.new), len(change.new))
    if graph:
        progress("Checking routes", 0, 1)
        found += RouteComparison(graph, change, change.before, change.after).findings()
        progress("Checking routes", 1, 1)
    return sorted(found, key=lambda finding: finding.severity)


def is_too_heavy(patch: Patch) -> bool:
    return _work(patch.rule) > _MAX_WORK


def _work(rule: Rule) -> int:
    """An estimate of the steps in one evaluation. Nested loops over long literals multiply them."""

    def steps(expr: c.Expr) -> int:
        if isinstance(expr, c.Over):
            source = steps(expr.source)
            return source + source * (steps(expr.element) + steps(expr.keep or c.TRUE))
        return 1 + sum(map(steps, c.parts(expr)))

    edited = [
        part["when"] for edit in rule.edits for part in edit.values() if isinstance(part, dict) and "when" in part
    ]
    return sum(map(steps, [rule.when, rule.expect or c.TRUE, c.Object(rule.args), *map(parse, edited)]))


def _of_patch(patch: Patch, change: BundleChange, redundancy: bool) -> Iterator[Finding]:
    misnamed = names.of_patch(patch, change.graph)
    yield from misnamed
    if any(finding.check == "existence" and finding.severity == "error" for finding in misnamed):
        return  # any other finding may only be a consequence of the unknown name
    yield from never_fires(patch, change.solver)
    yield from conflicts(patch.rule, change)
    yield from loops(patch.rule, change)
    if redundancy:
        yield from redundant(patch.rule, change)


def check_removal(removed: Sequence[str], in_force: Sequence[Patch], graph: Graph | None) -> list[Finding]:
    """What rolling these patches back, or retiring them, would cause."""
    found = list(dependencies.stranded(removed, in_force))
    if graph:
        change = BundleChange((), in_force, graph)
        editors = [rule.id for rule in change.before if rule.edits and rule.id in removed]
        left = [rule for rule in change.before if rule.id not in removed]
        if editors:
            for name, problem in names.stranded(graph, change.before, left).items():
                text = f"Without {abridged(editors)}, {name} {problem.text}."
                found.append(Finding("dependency", "error", (*editors, name), text, hint=f"take {name} out as well"))
        found += after_removal(graph, change, removed)
    return found
