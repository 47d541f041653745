"""Strict against lenient retention: whether the patches that few tasks support are worth keeping."""

from collections.abc import Sequence
from dataclasses import replace

from anneal.errors import InputError
from anneal.model.versions import APPROVED, PatchStatus, Version, lasting
from anneal.services.assessments import assess
from anneal.services.evaluations import EvaluationPlan, in_force, plan_of
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import patches
from anneal.text import counted


def retention_plan(tx: WorkspaceTransaction) -> EvaluationPlan:
    """Lenient keeps all that is approved, and all that is pending and otherwise passes. Strict keeps a part of that."""
    gate = tx.settings.gate
    strict = gate.model_copy(update={"retention": "strict"})
    lenient = gate.model_copy(update={"retention": "lenient", "evaluation": "optional"})
    versions = lasting(patches.having(tx, (PatchStatus.PENDING, *APPROVED)))
    latest = list({version.id: version for version in versions}.values())
    assessments = assess(replace(tx, settings=tx.settings.model_copy(update={"gate": lenient})), latest)
    unfit = {each.version.key for each in assessments if each.version.status == PatchStatus.PENDING and each.objections}
    if not (kept := _without(versions, unfit)):
        raise InputError("no patch is approved, or pending and passing", hint="`anneal learn` proposes some")
    thin = {
        each.version.key: each.scorecard.tasks
        for each in assessments
        if each.version in kept
        and strict.asks_support(each.version.patch, learned=each.version.provenance.learned)
        and each.scorecard.tasks < strict.tasks_needed
    }
    notes = [f"Strict drops {key}, which has support from {counted(tasks, 'task')}." for key, tasks in thin.items()]
    arms = {"lenient": in_force(kept), "strict": in_force(_without(kept, set(thin)))}
    return plan_of(tx, arms, notes=notes)


def _without(versions: Sequence[Version], keys: set[str]) -> list[Version]:
    """All but these, and but whatever requires one that is gone."""
    left = [version for version in versions if version.key not in keys]
    ids = {version.id for version in left}
    stranded = {version.key for version in left if not ids.issuperset(version.patch.requires)}
    return _without(left, stranded) if stranded else left
