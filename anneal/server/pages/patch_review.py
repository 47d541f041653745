"""What a reviewer decides on: a version's findings, its consequences, and how it differs from the one before."""

from collections.abc import Mapping, Sequence
from typing import Any

from anneal.model.version_diff import changed_fields, predecessor
from anneal.model.versions import APPROVED, PatchStatus, Version
from anneal.server.pages.assessed import Assessed, assessed
from anneal.server.pages.request import PageRequest
from anneal.services import catalog, proposals, reviews, sightings, status
from anneal.services.consequences import consequences_of
from anneal.services.workspace import WorkspaceTransaction

PATIENCE_SECONDS = 2


def checked(request: PageRequest, key: str) -> Assessed:
    return assessed(request, key, [key], PATIENCE_SECONDS)


def review_of(
    request: PageRequest, tx: WorkspaceTransaction, version: Version, versions: Sequence[Version]
) -> dict[str, Any]:
    """Values for the templates. `version` is from `renewal.as_of_now`."""
    findings = version.assessment["findings"] if version.assessment else []
    consequences, against = consequences_of(tx, version), request.number("against", 0)
    earlier = versions[against - 1] if 0 < against < version.version else predecessor(version, versions)
    return {
        "findings": [finding | _resolutions(tx, version, finding) for finding in findings],
        "consequences": consequences,
        "to_read": reviews.why_to_read(tx, version),
        "change": status.last_change(tx, version.key),
        "earlier": earlier,
        "changed_fields": changed_fields(earlier.patch, version.patch) if earlier else [],
        "seen_status": sightings.status_seen(version, versions),
        "seen_concerns": " ".join(sightings.concerns(version.assessment, consequences)),
    }


def _resolutions(tx: WorkspaceTransaction, version: Version, finding: Mapping[str, Any]) -> dict[str, Any]:
    others = [id for id in finding["patches"] if id != version.id]
    if finding["check"] != "conflict" or len(others) != 1:
        return {"ways": []}
    latest, versions = catalog.with_versions(tx, others[0])
    statuses = APPROVED if finding["severity"] == "error" else (PatchStatus.PENDING,)
    other = next((each for each in reversed(versions) if each.status in statuses), latest)
    return {"other": other.key, "ways": proposals.resolutions(tx, version, other.key)}
