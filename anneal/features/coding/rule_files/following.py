"""The use case behind `anneal tell --file`: propose what the files now say, and carry out the user's decisions."""

import os
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from anneal.errors import InputError
from anneal.features.coding import folders, rules
from anneal.features.coding.chat.model_checks import JudgeModel
from anneal.features.coding.rule_files import readings, sources
from anneal.features.coding.rule_files.changes import FileChanges, FileComparison
from anneal.features.coding.rule_files.found import FoundRule, add_answers, compile_all, rules_in
from anneal.features.coding.rule_files.readings import FileReading
from anneal.features.coding.rule_files.sources import RuleFile
from anneal.features.coding.rule_files.told import ToldFiles
from anneal.features.coding.rules import ChatRule
from anneal.model.findings import FindingsError
from anneal.model.versions import RELEASED, UNDECIDED, PatchStatus, Version
from anneal.services import withdrawals
from anneal.services.unlocked import JobTransactions, from_snapshot
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import audit, patches
from anneal.text import counted

MAX_RULES = 2000
_REMOVED = "its rule file no longer has it"
_ALWAYS_LOADED = re.compile(r"(?:.*/(?=\.claude/))?(?:(?:\.claude/)?CLAUDE(?:\.local)?\.md|\.claude/rules/.*)")


@dataclass
class FollowedFiles:
    files: list[RuleFile]
    found: list[FoundRule]
    changes: FileChanges
    notes: list[str]


def follow(
    db: JobTransactions, paths: Sequence[Path], *, personal: bool, model: JudgeModel | None, until: datetime | None
) -> FollowedFiles:
    """Propose the new and changed rules. Nothing in force changes."""
    root, chat = folders.current_checkout(), db.workspace.settings.chat
    with db.workspace.reading(db.process, may_be_new=True) as tx:
        before = readings.latest(tx)
    files, notes = _read(paths, root, before, personal)
    found = rules_in(files, db.progress)
    if len(found) > MAX_RULES:
        raise InputError(f"there are {len(found):,} rules, and {MAX_RULES:,} are the most", hint="tell fewer files")
    earlier = {digest: answer for reading in before.values() for digest, answer in reading.answers.items()}
    for failure, count in Counter(add_answers(found, earlier, model, chat, db.progress)).items():
        notes.append(f"The model gave no check for {counted(count, 'sentence')}, now left as hints: {failure}")
    compile_all(found, chat, until, db.progress)
    with db.writing():  # starts the process, if it is new
        pass
    changes = from_snapshot(
        db,
        lambda tx: FileComparison(tx, found, {file.name for file in files}).changes(),
        lambda tx, changes: _store(tx, files, found, changes),
        rests_on=lambda tx, _: audit.latest(tx),
    )
    loaded = _loaded_by_client(files, root)
    ids = {f.name: [id for r in found if r.file is f and f.name in loaded for id in r.ids] for f in files}
    ToldFiles(db.workspace.folder, root).remember({file.name: file.fingerprint for file in files}, ids)
    return FollowedFiles(files, found, changes, notes)


def _read(
    paths: Sequence[Path], root: Path, before: Mapping[str, FileReading], personal: bool
) -> tuple[list[RuleFile], list[str]]:
    """A file that was told before counts as empty once it is deleted, or no longer imported."""
    start = Path(root.anchor) if personal else root

    def named(path: Path) -> str:
        return os.path.realpath(path) if personal else sources.name_of(path, root)

    def told_at(path: Path) -> list[str]:
        return [name for name in before if Path(name).is_relative_to(named(path))]

    there = [path for path in paths if path.exists() or not told_at(path)]
    inside = paths[0].resolve().parent if personal else root
    files, notes = sources.read(there, inside)
    if personal:
        files = [
            replace(
                f, name=named(inside / f.name), folder="", imported_by=f.imported_by and named(inside / f.imported_by)
            )
            for f in files
        ]
    # One that was once told by name stays so, whatever imports it.
    files = [replace(f, imported_by="") if f.name in before and not before[f.name].imported_by else f for f in files]
    gone = [name for path in paths for name in told_at(path) if not (start / name).exists()]
    names = list(dict.fromkeys([*(file.name for file in files), *gone]))
    for name in names:
        names += [each.file for each in before.values() if each.imported_by == name and each.file not in names]
    if not names:
        raise InputError("it has no Markdown file", place=str(paths[0]), hint="give a file such as CLAUDE.md")
    return [*files, *(RuleFile(name, [], imported_by=before[name].imported_by) for name in names[len(files) :])], notes


def _loaded_by_client(files: Sequence[RuleFile], root: Path) -> set[str]:
    linked = sources.name_of(root / "CLAUDE.md", root)
    loaded: set[str] = set()
    for file in files:
        is_own = file.name == linked or _ALWAYS_LOADED.fullmatch(file.name)
        if is_own or file.imported_by in loaded or Path(file.name).name == "CLAUDE.md":
            loaded.add(file.name)
    return loaded


def _store(
    tx: WorkspaceTransaction, files: Sequence[RuleFile], found: Sequence[FoundRule], changes: FileChanges
) -> FileChanges:
    for id, (rule, compiled) in changes.proposed.items():
        rules.propose(tx, compiled, file=rule.file.name, line=rule.statement.line, held=changes.held.get(id))
    for standing, name in changes.supported:
        rules.add_support(tx, standing, name)
    for standing in changes.gone:
        if standing.version.status in UNDECIDED:
            patches.move(tx, standing.version, PatchStatus.ARCHIVED, reason=_REMOVED)
    before = readings.latest(tx)
    for file in files:
        own = [rule for rule in found if rule.file is file]
        lines = [{"line": rule.statement.line, "digest": rule.digest, "ids": rule.ids} for rule in own]
        reading = FileReading(file.name, file.imported_by, lines, {r.digest: r.answer for r in own if r.answer})
        if reading != before.get(file.name):
            readings.record(tx, reading)
    return replace(changes, gone=[rule for rule in changes.gone if rule.version.status not in UNDECIDED])


def standings(db: JobTransactions) -> tuple[dict[str, Version], dict[str, ChatRule]]:
    """By id: the latest version of every patch, and the latest of each rule that is pending or approved."""
    with db.reading() as tx:
        return {v.id: v for v in patches.having(tx)}, {rule.version.id: rule for rule in rules.rules(tx)}


def release(db: JobTransactions, versions: Sequence[Version]) -> dict[str, str]:
    """Put in force all that the checks allow. Returns, by id, what they have against the others."""
    refused: dict[str, str] = {}
    while waiting := [version for version in versions if version.id not in refused]:
        try:
            rules.enact(db, [version.key for version in waiting])
            break
        except FindingsError as error:
            ids = {version.id for version in waiting}
            if not (blamed := {id: f.message for f in error.findings for id in f.patches if id in ids}):
                raise
            refused |= blamed
    return refused


def retire(db: JobTransactions, gone: Collection[ChatRule]) -> None:
    """Those that a new rule has not taken out already."""
    for done, rule in enumerate(gone):
        db.progress("Retiring", done, len(gone))
        with db.reading() as tx:
            version = patches.find(tx, rule.version.key)
        if version.status in RELEASED:
            withdrawals.retire(db, version.key, reason=_REMOVED)
        elif version.status == PatchStatus.APPROVED:
            with db.writing() as tx:
                patches.move(tx, version, PatchStatus.RETIRED, reason=_REMOVED)
