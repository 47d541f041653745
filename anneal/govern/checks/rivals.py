"""Patches that await a decision, and that could not both be approved."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from anneal.govern.checks.change import BundleChange
from anneal.govern.checks.conflicts import conflict
from anneal.govern.checks.suite import is_too_heavy
from anneal.model.findings import Finding
from anneal.model.graph import Graph
from anneal.model.patch import Patch

MOST_RIVALS = 10


class Rivals:
    """The findings are warnings, since either patch of a pair can be approved alone."""

    def __init__(self, pending: Sequence[Patch], approved: Sequence[Patch], graph: Graph | None) -> None:
        self._pending = [patch for patch in pending if not is_too_heavy(patch)]
        self._approved, self._graph = approved, graph

    def of(self, patch: Patch) -> list[Finding]:
        found = [] if is_too_heavy(patch) else islice(self._findings(patch), MOST_RIVALS)
        return [replace(finding, severity="warning") for finding in found]

    def _findings(self, patch: Patch) -> Iterator[Finding]:
        change = BundleChange([patch], self._approved, self._graph)
        for other in self._pending:
            if other.id in (patch.id, *patch.supersedes) or patch.id in other.supersedes:
                continue
            pair = f"{other.id} is pending too, and only one of the two can be approved."
            for one, excluded in ((patch, other), (other, patch)):
                if excluded.id in one.excludes:
                    text = f"{one.id} excludes {excluded.id}. {pair}"
                    yield Finding("dependency", "warning", (other.id, patch.id), text)
                    break
            try:
                found = conflict(patch.rule, other.rule, change)
            except RecursionError:  # approving the second of them reports this as undecided
                continue
            if found:
                ending = pair if found.check == "conflict" else f"{other.id} is pending too."
                yield replace(found, message=f"{found.message} {ending}")
