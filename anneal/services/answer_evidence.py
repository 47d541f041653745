"""What people's answers say of the rule that asked them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from anneal.model.versions import Version
from anneal.services.patch_usage import UsageFinding
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import approvals
from anneal.text import counted


class AnswerEvidence(NamedTuple):
    approved: int
    denied: int
    always_approved: bool

    @property
    def summary(self) -> str:
        total = counted(self.approved + self.denied, "call")
        return f"Of {total} that it put to a person, {self.approved:,} approved and {self.denied:,} denied."

    @property
    def flag(self) -> str | None:
        if not self.always_approved:
            return None
        calls = counted(self.approved, "call")
        return f"People approved all {calls} that it put to them. It may ask too often: consider narrowing it."

    def to_data(self) -> dict[str, Any]:
        return self._asdict()


def by_version(tx: WorkspaceTransaction, key: str | None = None) -> dict[str, AnswerEvidence]:
    """For the versions that have answers. A new version starts afresh, as it may ask about other calls."""
    return {
        patch: AnswerEvidence(approved, denied, not denied and approved >= tx.settings.tidy.min_answers)
        for patch, (approved, denied) in approvals.counts(tx, key).items()
        if patch and approved + denied
    }


def of_version(tx: WorkspaceTransaction, version: Version) -> AnswerEvidence | None:
    return by_version(tx, version.key).get(version.key)


def always_approved(tx: WorkspaceTransaction, versions: Sequence[Version]) -> Iterator[UsageFinding]:
    evidence = by_version(tx)
    for version in versions:
        if version.key in evidence and (flag := evidence[version.key].flag):
            yield UsageFinding(version, "always_approved", flag)
