"""`dependency`: `requires`, `excludes` and `supersedes` can all be honoured."""

from collections.abc import Iterable, Iterator, Sequence

import networkx as nx

from anneal.errors import did_you_mean
from anneal.govern.checks.change import BundleChange
from anneal.govern.checks.messages import abridged
from anneal.model.findings import Finding
from anneal.model.patch import Patch


def broken(change: BundleChange) -> Iterator[Finding]:
    def fault(ids: Iterable[str], message: str, hint: str | None) -> Finding:
        return Finding("dependency", "error", change.in_order(ids), message, hint=hint)

    for name, patch in change.patches.items():
        for needed in (needed for needed in patch.requires if needed not in change.patches):
            if successor := change.displaced.get(needed):
                text = f"{name} requires {needed}, which {successor} supersedes."
                yield fault([name, successor], text, f"make {name} require {successor}, or supersede it too")
            elif name in change.new:
                hint = did_you_mean(needed, change.patches.keys() - {name})
                yield fault([name], f"{name} requires {needed}, which is not approved.", hint)
        for excluded in patch.excludes:
            if excluded in change.patches and (name in change.new or excluded in change.new):
                yield fault([name, excluded], f"{name} excludes {excluded}.", "retire one of them, or supersede it")
    succession = nx.DiGraph([(p.id, old) for p in change.candidates for old in p.supersedes if old != p.id])
    for cycle in sorted(sorted(cycle) for cycle in nx.strongly_connected_components(succession) if len(cycle) > 1):
        yield fault(cycle, f"{abridged(cycle)} supersede each other, so none would be left.", "keep one of them")


def stranded(removed: Sequence[str], in_force: Sequence[Patch]) -> Iterator[Finding]:
    """An error for each patch that requires a removed one, directly or through others."""
    needs = nx.DiGraph([(patch.id, needed) for patch in in_force for needed in patch.requires])
    dependants = {name: nx.ancestors(needs, name) for name in removed if name in needs}
    for patch in (patch for patch in in_force if patch.id not in removed):
        if lost := [name for name, users in dependants.items() if patch.id in users]:
            text = f"{patch.id} depends on {abridged(lost)}, and would be left without."
            yield Finding("dependency", "error", (*lost, patch.id), text, hint=f"take {patch.id} out as well")
