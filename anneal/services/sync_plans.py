"""What it would take for the workspace to follow a folder of patch files. Planning runs no check, and changes nothing.

A file is compared with what the folder held last time as well as with the workspace, so that a file which nobody has
touched never undoes a rollback, a rejection or a reviewer's edit.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from anneal.conditions.values import same
from anneal.errors import InputError
from anneal.model.documents import Located
from anneal.model.patch import Patch
from anneal.model.versions import APPROVED, UNDECIDED, EmergencyBlock, PatchStatus, Version, standing
from anneal.runtime.bundles.sources import patch_files, read_patches
from anneal.services.folder_log import FolderLog, folder_name
from anneal.services.proposals import process_named_in
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import patches, processes
from anneal.text import listed

LIVE = (*UNDECIDED, *APPROVED)
_MEANT = "if all of its patches are meant to go, sync with --allow-retire-all"


class PatchFolder(NamedTuple):
    path: Path
    name: str
    files: list[Located]


class SyncStep(NamedTuple):
    id: str
    reason: str
    version: Version | None = None
    file: Located | None = None
    successor: str | None = None
    """For a retirement, the patch that must be active first."""

    @property
    def label(self) -> str:
        return self.version.key if self.version else self.id

    def to_data(self) -> dict[str, Any]:
        stored = {"version": self.version.version, "status": self.version.status} if self.version else {}
        return {"id": self.id, **stored, "reason": self.reason, "file": self.file and self.file.document.name}


@dataclass
class SyncPlan:
    log: FolderLog
    propose: list[SyncStep] = field(default_factory=list)
    withdraw: list[SyncStep] = field(default_factory=list)
    """Undecided versions that the folder no longer asks for."""
    retire: list[SyncStep] = field(default_factory=list)
    differs: list[SyncStep] = field(default_factory=list)
    """Files that are not what the workspace has, and that are not proposed."""
    outside: list[SyncStep] = field(default_factory=list)
    """Patches that have no file here, and stay."""
    unchanged: list[SyncStep] = field(default_factory=list)
    holds: dict[str, str | None] = field(default_factory=dict)
    """For the log. Those to propose have no key yet."""

    @property
    def steps(self) -> dict[str, list[SyncStep]]:
        return {name: getattr(self, name) for name in ("propose", "withdraw", "retire", "differs", "outside")}

    @property
    def new_retirements(self) -> list[SyncStep]:
        return [step for step in self.retire if step.label not in self.log.retiring]

    def to_data(self) -> dict[str, Any]:
        steps = self.steps | {"unchanged": self.unchanged}
        return {"folder": self.log.name} | {name: [step.to_data() for step in steps[name]] for name in steps}


def read_folder(path: Path, name: str | None = None, *, may_be_empty: bool = False) -> PatchFolder:
    """All of the folder or an error, since a file that was passed over would look deleted."""
    if not path.is_dir():
        problem = "it is not a folder" if path.exists() else "there is no such folder"
        raise InputError(problem, place=str(path), hint="name the folder that holds the patch files")
    if not ((files := patch_files(path)) or may_be_empty):
        raise InputError("there is no patch file here", place=str(path), hint=f"check the path; {_MEANT}")
    return PatchFolder(path, name or folder_name(path), read_patches(files))


def process_for(tx: WorkspaceTransaction, folder: PatchFolder) -> str:
    """The process that the files name. One that a sync would start is read as the empty default that it replaces."""
    named = process_named_in([file.patch for file in folder.files])
    if named and (named in processes.names(tx.db) or not processes.is_empty(tx.db, tx.process)):
        return named
    return tx.process


def versions_by_id(tx: WorkspaceTransaction) -> defaultdict[str, list[Version]]:
    found = defaultdict[str, list[Version]](list)
    for version in patches.having(tx):
        found[version.id].append(version)
    return found


def plan_sync(tx: WorkspaceTransaction, folder: PatchFolder) -> SyncPlan:
    plan, stored = SyncPlan(FolderLog(tx, folder.name)), versions_by_id(tx)
    given = {file.patch.id: file.patch for file in folder.files}
    for file in folder.files:
        _plan_file(plan, file, stored[file.patch.id])
    for id, versions in stored.items():
        if id not in given:
            _plan_absence(plan, versions, list(given.values()))
    return plan


def expect_some_to_stay(plan: SyncPlan, folder: PatchFolder) -> None:
    """A folder that has none of the patches that it had is more likely the wrong one, or a broken checkout."""
    dropped = [step.id for step in (*plan.new_retirements, *plan.withdraw) if not (step.successor or step.file)]
    if dropped and not any(plan.log.held.get(file.patch.id) for file in folder.files):
        gone = listed(dict.fromkeys(dropped), limit=5)
        message = f"it has none of the patches that {folder.name!r} had before ({gone}), so nothing was done"
        raise InputError(message, place=str(folder.path), hint=f"for another set, use --as NAME; {_MEANT}")


def _owner(version: Version, log: FolderLog) -> str | None:
    """What the version belongs to, where that can be no folder."""
    if isinstance(version, EmergencyBlock):
        return "it is an emergency block, which ends by itself"
    if version.provenance.managed and version.key not in log.brought:
        command = {"chat": "tell", "repair": "repair"}.get(version.provenance.source, "sop compile")
        return f"`anneal {command}` looks after it"
    return None


def _plan_file(plan: SyncPlan, file: Located, versions: Sequence[Version]) -> None:
    id, log = file.patch.id, plan.log
    if not versions:
        return plan.propose.append(SyncStep(id, "new", file=file))
    live = [version for version in versions if version.status in LIVE]
    match = next((version for version in reversed(versions) if version.patch.is_same_as(file.patch)), None)
    last = next((version for version in versions if version.key == log.held.get(id)), None)
    approved = next((version for version in reversed(live) if version.status in APPROVED), None)
    is_edited = not match or (id in log.held and not (last and last.patch.is_same_as(file.patch)))
    if live and live[-1].status != PatchStatus.DRAFT and live[-1].patch.is_same_as(file.patch):
        plan.unchanged.append(SyncStep(id, standing(live[-1]), live[-1], file))
        plan.holds[id] = live[-1].key
    elif owner := _owner(versions[-1], log):
        plan.differs.append(SyncStep(id, f"the file is not proposed: {owner}", file=file))
    elif match and not is_edited and match.status != PatchStatus.DRAFT:
        newer = live[-1] if live and live[-1].version > match.version else None
        state = f"{newer.key} is newer, and {standing(newer)}" if newer else f"it {standing(match)}"
        way = f"`anneal export patches` updates the folder, and `anneal propose {file.document.name}` insists"
        plan.differs.append(SyncStep(id, f"{state}; {way}", match, file))
        plan.holds[id] = match.key
    elif approved and approved.patch.is_same_as(file.patch):
        if live[-1] is last:
            plan.withdraw.append(SyncStep(id, f"its file is back at version {approved.version}", last, file))
        else:
            plan.unchanged.append(SyncStep(id, standing(approved), approved, file))
        plan.holds[id] = approved.key
    else:
        reason = (
            f"as version {match.version} was" if match else f"changed from version {(live or versions)[-1].version}"
        )
        if live and live[-1] is not last and live[-1] is not match and (last or live[-1].status in UNDECIDED):
            reason += f"; it takes the place of {live[-1].key}, which was never in the folder"
        plan.propose.append(SyncStep(id, reason, file=file))
    return None


def _plan_absence(plan: SyncPlan, versions: Sequence[Version], given: Sequence[Patch]) -> None:
    id, log = versions[0].id, plan.log
    if id in log.held:
        plan.holds[id] = None
    if not (live := [version for version in versions if version.status in LIVE]):
        return
    kept = _owner(live[-1], log)
    if id in log.elsewhere:
        kept = kept or f"it is synced from {log.elsewhere[id]!r}"
    elif id not in log.held:
        kept = kept or "it was never in the folder"
    if kept:
        plan.outside.append(SyncStep(id, kept, live[-1]))
        return
    heir = next((patch.id for patch in given if id in patch.supersedes), None)
    for version in live:
        renamed = next((patch.id for patch in given if _acts_alike(patch, version.patch)), None)
        if version.status in UNDECIDED and (version.key == log.held[id] or version.key in log.brought):
            plan.withdraw.append(SyncStep(id, "its file is gone", version, successor=heir or renamed))
        elif version.status in UNDECIDED:
            plan.outside.append(SyncStep(id, "this version was never in the folder", version))
        elif heir:
            plan.outside.append(SyncStep(id, f"{heir} supersedes it, and retires it on becoming active", version))
        elif renamed:
            plan.retire.append(SyncStep(id, f"renamed to {renamed}", version, successor=renamed))
        else:
            plan.retire.append(SyncStep(id, "its file is gone", version))


def _acts_alike(one: Patch, other: Patch) -> bool:
    if (one.scope, one.when) != (other.scope, other.when):
        return False
    first, second = one.to_data(), other.to_data()
    return all(same(first.get(key), second.get(key)) for key in ("let", "do"))
