"""Faults with a patch that is being replaced. It stays in force until its successor has reached every run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from anneal.govern.checks.messages import abridged
from anneal.govern.checks.suite import check
from anneal.model.findings import Finding
from anneal.model.graph import Graph
from anneal.model.patch import Patch

_BETWEEN_PATCHES = ("conflict", "dead_end", "unreachable", "loop", "dependency")


def with_predecessors(
    candidates: Sequence[Patch], bundles: Iterable[Sequence[Patch]], graph: Graph | None, known: Sequence[Finding]
) -> Iterator[Finding]:
    """The errors that are not `known` from the first bundle, and show in a later one, which lacks some successors."""
    seen, (latest, *earlier) = {(finding.check, finding.patches) for finding in known}, bundles
    current = {patch.id: patch for patch in (*latest, *candidates)}
    own = {patch.id for patch in candidates}
    for bundle in earlier:
        outgoing = {patch.id for patch in bundle if current.get(patch.id) != patch} - own
        for found in check(candidates, bundle, graph) if outgoing else ():
            key, old = (found.check, found.patches), [id for id in found.patches if id in outgoing]
            if old and found.severity == "error" and found.check in _BETWEEN_PATCHES and key not in seen:
                seen.add(key)
                text = f"Until {abridged(old)} has been replaced in every run: {found.message}"
                yield replace(found, message=text, hint=f"first roll what replaces {abridged(old)} out to 100%")
