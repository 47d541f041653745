"""Warning that a bundle is, or will be, in a format that older interceptors refuse."""

import time
from collections.abc import Sequence
from typing import Any

from anneal.model.bundle_formats import FIRST_FORMAT, Use, format_for
from anneal.model.findings import Finding
from anneal.model.versions import RELEASED, EmergencyBlock, PatchStatus, Version
from anneal.services.bundles import published, uses_in
from anneal.services.events import uncollected_statuses
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import fleet, graphs, patches
from anneal.text import listed

CHECK = "bundle_format"
GONE_AFTER_SECONDS = 86400  # one that was killed never reports that it has closed
MAX_NAMED = 5


def needed_format(tx: WorkspaceTransaction) -> int:
    return format_for(_uses(tx, published(tx)))


def current_warnings(tx: WorkspaceTransaction) -> list[Finding]:
    """About the bundle as it stands."""
    return _warnings(tx, _uses(tx, published(tx)), "The bundle has")


def waiting_warnings(tx: WorkspaceTransaction) -> list[Finding]:
    """About the approved patches whose release would raise the bundle's format."""
    before = format_for(_uses(tx, patches.having(tx, RELEASED)))
    uses = [use for use in uses_in(patches.having(tx, [PatchStatus.APPROVED]), None) if use.format > before]
    return _warnings(tx, uses, "Releasing what is approved would give the bundle", is_raised=True)


def plan_warnings(tx: WorkspaceTransaction, after: Sequence[Version]) -> list[Finding]:
    """About a change that leaves these versions in the bundle."""
    uses = _uses(tx, after)
    is_raised = bool(uses) and format_for(uses) > needed_format(tx)
    return _warnings(tx, uses, "With this change the bundle has", is_raised=is_raised)


def _uses(tx: WorkspaceTransaction, versions: Sequence[Version]) -> list[Use]:
    return uses_in(versions, graphs.current(tx))


def _warnings(tx: WorkspaceTransaction, uses: Sequence[Use], lead: str, *, is_raised: bool = False) -> list[Finding]:
    """Some interceptors never report, so a rise is always told. After it, a fleet that is all up to date is spared."""
    if (format := format_for(uses)) == FIRST_FORMAT:
        return []
    reported = _reported_lately(tx)
    known = [row for row in reported if not row["closed"]]
    too_old = sorted(row["name"] for row in known if row["format"] < format)
    if reported and not is_raised and all(row["format"] >= format for row in known or reported):
        return []
    if not known and _is_for_hooks(tx):
        return []
    constructs: dict[str, list[str]] = {}
    for use in uses:
        constructs.setdefault(use.owner, []).append(use.construct)
    causes = [f"{owner} ({', '.join(dict.fromkeys(names))})" for owner, names in constructs.items()]
    if too_old:
        who = f"Too old: {listed(too_old, limit=MAX_NAMED)}."
    else:
        who = "None that has reported is too old." if known else "No running interceptor has reported its version."
    message = (
        f"{lead} format {format}, because of {listed(causes, limit=MAX_NAMED)}. An interceptor that reads only format "
        f"{format - 1} keeps its last good bundle, and gets no later change either, rollbacks, pauses and emergency "
        f"blocks included. {who}"
    )
    hint = "upgrade ANNEAL in those agents, or keep what is named here out of the bundle until you have"
    ids = tuple(owner for owner in constructs if " " not in owner)  # the others are parts of the graph
    return [Finding(CHECK, "warning", ids, message, hint=hint)]


def _is_for_hooks(tx: WorkspaceTransaction) -> bool:
    """Whether the process has only a coding agent's rules. Its hooks are no interceptors, and never report."""
    versions = patches.having(tx, [PatchStatus.APPROVED, *RELEASED])
    sources = {version.provenance.source for version in versions if not isinstance(version, EmergencyBlock)}
    return bool(sources) and sources <= {"chat", "repair"} and not uses_in([], graphs.current(tx))


def _reported_lately(tx: WorkspaceTransaction) -> list[dict[str, Any]]:
    reports = [*fleet.statuses(tx), *(status.model_dump() for status in uncollected_statuses(tx))]
    latest = {row["name"]: row for row in sorted(reports, key=lambda row: row["time"])}
    return [row for row in latest.values() if row["time"] > time.time() - GONE_AFTER_SECONDS]
