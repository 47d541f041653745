"""What a person saw of a version when they decided on it, so that no decision is carried out on other facts."""

from collections.abc import Sequence
from typing import Any

from anneal.errors import RefusedError
from anneal.model.versions import APPROVED, Version, standing
from anneal.services import audit_log
from anneal.services.assessments import Assessment
from anneal.services.consequences import Consequence, consequences_of
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import patches
from anneal.store.database import digest

AGAIN = "nothing was changed; this is how it stands now"


def status_seen(version: Version, versions: Sequence[Version]) -> str:
    """Its status, and how many versions its patch has."""
    return f"{version.status} {len(versions)}"


def expect_status(tx: WorkspaceTransaction, key: str, seen: str) -> Version:
    """`seen` is from `status_seen`, or a status alone."""
    version, (status, _, count) = patches.find(tx, key), seen.partition(" ")
    *_, latest = versions = patches.versions_of(tx, version.id)
    if count and count != str(len(versions)):
        raise RefusedError(f"{latest.author} has proposed version {latest.version} since you looked", hint=AGAIN)
    if version.status != status:
        raise _moved(tx, version)
    return version


def expect_stage(tx: WorkspaceTransaction, names: Sequence[str], status: str | None, percent: float | None) -> None:
    """Of the versions that a rollout of `names` would move. None expects nothing."""
    for version in (patches.find(tx, name, prefer=APPROVED) for name in names):
        if status not in (None, version.status) or percent not in (None, version.percent):
            raise _moved(tx, version)


def _moved(tx: WorkspaceTransaction, version: Version) -> RefusedError:
    moves = [e for e in audit_log.entries(tx, version) if (e["action"], e["subject"]) == ("status", version.key)]
    if not moves:
        return RefusedError(f"{version.key} {standing(version)}", hint=AGAIN)
    message = f"{moves[-1]['actor']} has decided on {version.key} since you looked: it {standing(version)}"
    return RefusedError(message, hint=AGAIN)


def concerns(assessment: dict[str, Any] | None, consequences: Sequence[Consequence]) -> dict[str, str]:
    """All that speaks against an approval or follows from it, each under a short name, with the words for it as news.

    A name leaves out figures and witnesses, which vary while the concern stays the same.
    """
    found = {
        f"{each.kind} {each.other.key} {each.other.status in APPROVED}": "what it does to other patches has changed"
        for each in consequences
        if each.other
    }
    if assessment:
        found |= {f"{f['check']} {sorted(f['patches'])}": "the checks have found more" for f in assessment["findings"]}
        if assessment["scorecard"]["objections"] and "evidence" not in assessment.get("outdated", ()):
            found["gate"] = "the gate has found its evidence too weak"
    return {digest(name)[:10]: news for name, news in found.items()}


def expect_no_new_concern(tx: WorkspaceTransaction, assessment: Assessment, seen: str) -> None:
    """`seen` has the names from `concerns`, with spaces between them."""
    for name, news in concerns(assessment.stored(), consequences_of(tx, assessment.version)).items():
        if name not in seen.split():
            raise RefusedError(f"{news} since you looked", hint="nothing was approved; read it, and decide again")
