"""Checking files, folders and stored patches as one change to the workspace, with what that change would flip."""

from collections.abc import Sequence
from typing import NamedTuple

from anneal.errors import InputError
from anneal.govern.checks import check_removal
from anneal.govern.replay import Impact
from anneal.model.findings import Finding
from anneal.model.versions import APPROVED, UNDECIDED, lasting
from anneal.services import assessments, catalog
from anneal.services.live_stops import left_out_of_replay
from anneal.services.sync_plans import PatchFolder, SyncPlan, plan_sync
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import graphs, patches


class CheckReport(NamedTuple):
    checked: int
    findings: list[Finding]
    plan: SyncPlan | None = None
    """What a sync would do, where one folder was checked."""
    impact: Impact | str = "Nothing was replayed, since this check used no workspace."
    """Or else why there is none, in words that hold nothing of a user's."""
    left_out: str | None = None
    """What the replay could not see."""


def check_names(tx: WorkspaceTransaction, names: Sequence[str], *, replay: bool) -> CheckReport:
    """With no names, the whole workspace."""
    chosen = catalog.select(tx, names)
    if names:
        findings = assessments.findings_beside_approved(tx, chosen.patches)
        report = CheckReport(len(chosen.patches), assessments.with_places(findings, chosen.files))
    else:
        report = CheckReport(*assessments.findings_of_workspace(tx))
    return _replayed(tx, report, chosen, ()) if replay else report


def check_folder(tx: WorkspaceTransaction, folder: PatchFolder, *, replay: bool) -> CheckReport:
    """The workspace as it would be once a sync of the folder had been approved in full."""
    plan, graph, approved = plan_sync(tx, folder), graphs.current(tx), assessments.approved_patches(tx)
    removed, given = {step.id for step in plan.retire}, [file.patch for file in folder.files]
    staying = [version for version in lasting(patches.having(tx, APPROVED)) if version.id not in removed]
    findings = assessments.findings_beside(given, assessments.bundles_of(staying), graph, tx.progress)
    if removed:
        ids, known = {patch.id for patch in given}, {(f.check, *sorted(f.patches)) for f in findings}
        after = check_removal(sorted(removed), [*(p for p in approved if p.id not in ids), *given], graph)
        findings += [finding for finding in after if (finding.check, *sorted(finding.patches)) not in known]
    report = CheckReport(len(given), assessments.with_places(findings, folder.files), plan)
    if not replay:
        return report
    pending = [step.version for step in plan.unchanged if step.version and step.version.status in UNDECIDED]
    changed = catalog.Selection(pending, [step.file for step in plan.propose if step.file])
    return _replayed(tx, report, changed, sorted(removed))


def _replayed(
    tx: WorkspaceTransaction, report: CheckReport, chosen: catalog.Selection, removed: Sequence[str]
) -> CheckReport:
    approved = {patch.id: patch for patch in assessments.approved_patches(tx)}
    unchanged = {p.id for file in chosen.files if (p := approved.get(file.patch.id)) and p.is_same_as(file.patch)}
    changed = [patch for patch in chosen.patches if patch.id not in unchanged]
    if not (changed or removed):
        return report._replace(impact="Nothing: no patch differs from what is approved.")
    try:
        found = assessments.replay_history(tx, changed, assessments.policy_changes(tx, chosen.stored), removed=removed)
    except InputError:  # an edit that does not fit the graph, which is a finding too
        return report._replace(impact="Nothing was replayed, since the patches do not fit the graph.")
    return report._replace(impact=found.whole, left_out=left_out_of_replay(tx, changed, removed))
