"""All the checks, in order."""

from collections.abc import Iterator, Sequence

from anneal.govern.checks import dependencies, names
from anneal.govern.checks.change import Change
from anneal.govern.checks.conflicts import conflicts
from anneal.govern.checks.firing import never_fires, redundant
from anneal.govern.checks.loops import loops
from anneal.govern.checks.paths import Survey, after_removal
from anneal.govern.checks.telling import listed, undecided
from anneal.model.finding import Finding
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.progress import Progress, quiet


def check(
    candidates: Sequence[Patch],
    approved: Sequence[Patch] = (),
    graph: Graph | None = None,
    *,
    progress: Progress = quiet,
) -> list[Finding]:
    """The faults that the candidates have a part in, errors first; with no candidates, those of the graph."""
    change = Change(candidates, approved, graph)
    if not candidates:
        return [*names.of_graph(graph), *Survey(graph, change, (), ()).of_graph()] if graph else []
    found = [*dependencies.broken(change), *names.of_edits(change)]
    for done, patch in enumerate(change.new.values()):
        progress("Checking patches", done, len(change.new))
        try:
            found += _of_patch(patch, change)
        except RecursionError:  # a condition put inside another can nest deeper than either may
            found.append(undecided((patch.id,), f"{patch.id} agrees with the other patches"))
    progress("Checking patches", len(change.new), len(change.new))
    if graph:
        progress("Checking routes", 0, 1)
        found += Survey(graph, change, change.before, change.after).findings()
        progress("Checking routes", 1, 1)
    return sorted(found, key=lambda finding: finding.severity)


def _of_patch(patch: Patch, change: Change) -> Iterator[Finding]:
    misnamed = names.of_patch(patch, change.graph)
    yield from misnamed
    if any(finding.check == "existence" and finding.severity == "error" for finding in misnamed):
        return  # whatever else is wrong may be an echo of that
    yield from never_fires(patch, change.solver)
    yield from conflicts(patch.rule, change)
    yield from loops(patch.rule, change)
    yield from redundant(patch.rule, change)


def check_removal(removed: Sequence[str], in_force: Sequence[Patch], graph: Graph | None) -> list[Finding]:
    """What rolling these patches back, or retiring them, would cause."""
    found = list(dependencies.stranded(removed, in_force))
    if graph:
        change = Change((), in_force, graph)
        editors = [rule.id for rule in change.before if rule.edits and rule.id in removed]
        left = [rule for rule in change.before if rule.id not in removed]
        for name, complaint in names.stranded(graph, change.before, left).items() if editors else ():
            text = f"Without {listed(editors)}, {name} {complaint.text}."
            found.append(Finding("dependency", "error", (*editors, name), text, hint=f"take {name} out as well"))
        found += after_removal(graph, change, removed)
    return found
