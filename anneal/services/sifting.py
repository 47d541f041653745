"""Finding which of many pending patches can be approved together, in a few runs of the checks."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from anneal.model.findings import Finding
from anneal.model.graph import Graph
from anneal.model.progress import Progress
from anneal.model.versions import Version
from anneal.services.assessments import bundles_of, errors, findings_beside


@dataclass
class Sieve:
    standing: list[Version]
    """What is approved. It grows by each version that passes."""
    graph: Graph | None
    progress: Progress
    findings: dict[str, list[Finding]] = field(default_factory=dict)
    """By id, from the last check that each patch was in."""

    def sift(self, versions: Sequence[Version]) -> list[Version]:
        """Those that pass. Of two that cannot stand together, the older does."""
        left = list(versions)
        while passing := self._together(left) or self._first_alone(left):
            self.standing = sorted([*self.standing, *passing], key=lambda version: version.seq)
            passed = {version.id for version in passing}
            left = [version for version in left if version.id not in passed]
        out = {version.id for version in left}
        return [version for version in versions if version.id not in out]

    def check(self, versions: Sequence[Version]) -> None:
        """Beside what stands by now."""
        if versions:
            found = findings_beside([v.patch for v in versions], bundles_of(self.standing), self.graph, self.progress)
            self.findings |= {v.id: [finding for finding in found if v.id in finding.patches] for v in versions}

    def _together(self, versions: Sequence[Version]) -> list[Version]:
        """Leave out the newest patch of each fault, until the rest has none."""
        while True:
            self.check(versions)
            later, out = {version.id for version in versions}, set[str]()
            for version in versions:
                later.remove(version.id)
                faults = errors(self.findings[version.id])
                if any(later.isdisjoint(fault.patches) and out.isdisjoint(fault.patches) for fault in faults):
                    out.add(version.id)
            if not out:
                return list(versions)
            versions = [version for version in versions if version.id not in out]

    def _first_alone(self, versions: Sequence[Version]) -> list[Version]:
        """One may have been left out only because of another that does not pass either."""
        for version in versions:
            others = {other.id for other in versions} - {version.id}
            if not any(others.isdisjoint(fault.patches) for fault in errors(self.findings[version.id])):
                self.check([version])
                if not errors(self.findings[version.id]):
                    return [version]
        return []
