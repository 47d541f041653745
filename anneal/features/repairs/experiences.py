"""Store fixes as experiences, retrieve them, and flag stale ones. This module needs the `repairs` extra."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from anneal.errors import InputError
from anneal.features.repairs import index, queries, repository
from anneal.features.repairs.diffs import changed_lines, diff_of
from anneal.features.repairs.edits import edits_in
from anneal.features.repairs.failures import failure_in
from anneal.features.repairs.fixes import FileChange, Fix
from anneal.features.repairs.hints import hint_for
from anneal.features.repairs.patterns import Pattern, distinct, outline, patterns_of
from anneal.features.repairs.queries import Experience
from anneal.features.repairs.steps import repair_in
from anneal.model.patch import Patch
from anneal.model.versions import APPROVED, UNDECIDED, Provenance
from anneal.runtime.files import replacing
from anneal.services import episodes
from anneal.services.proposals import submit
from anneal.services.unlocked import Transactions, from_snapshot
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import patches
from anneal.store.database import digest

FIXING = r"\b(fix(es|ed)?|bug|bugfix|crash(es)?|repair(s|ed)?|regression)\b"
MAX_EDITS = 6  # patterns from one fix
MAX_DIFF = 20_000  # characters
MAX_COMPARED = 50  # experiences that a new fix may merge into
MAX_EXAMPLES = 12  # fixes that shape a pattern; a later fix joins them only if the pattern covers it as it is
MAX_UNCACHED = 500  # fixes that a search reads from the database, before the index file is written again
MAX_LISTED = 200
POOR_SCORE = 0.2  # reached by failing four times and never working


class LearnedRepairs(NamedTuple):
    new: list[str]
    merged: list[str]
    known: int


def fix_of(source: str, origin: str, problem: str, changes: Sequence[FileChange], **more: Any) -> Fix | None:
    diff, paths = diff_of(changes), list(dict.fromkeys(change.path for change in changes))
    if not any(change.before for change in changes) or not 0 < len(diff) <= MAX_DIFF:
        return None
    edits = distinct([edit for change in changes for edit in edits_in(change)])[:MAX_EDITS]
    return Fix(source, origin, failure_in(problem).text, diff, paths, edits=edits, **more)


def find_fixes(
    tx: WorkspaceTransaction, project: Path, revisions: Sequence[str], *, in_episodes: bool
) -> tuple[list[Fix | None], Path | None]:
    """The fix in each episode and commit, or None where it has none; and the repository's root, if it was read."""
    root = repository.root_of(project) if revisions or not in_episodes else None
    found = from_episodes(tx) if in_episodes else []
    if root:
        found += from_commits(tx, root, revisions)
    return found, root


def from_commits(tx: WorkspaceTransaction, root: Path, revisions: Sequence[str]) -> list[Fix | None]:
    """With no revisions, the commits whose messages speak of a fix."""
    commits = repository.commits(root, revisions or ["HEAD"], None if revisions else FIXING)
    identity, found = repository.identity(root), []
    for done, commit in enumerate(commits):
        tx.progress("Reading commits", done, len(commits))
        changes = repository.changes_in(root, commit)
        steps = [("edit", ", ".join(change.path for change in changes)[:200])]
        found.append(
            fix_of("commit", commit, repository.message_of(root, commit), changes, project=identity, steps=steps)
        )
    return found


def from_episodes(tx: WorkspaceTransaction) -> list[Fix | None]:
    repairs = ((t.id, repair_in(t)) for t in episodes.trajectories(tx) if t.outcome == "success")
    return [fix_of("episode", id, r.problem, r.changes, steps=r.steps, pitfalls=r.pitfalls) for id, r in repairs]


def fixes_of(experience: Experience) -> list[Fix]:
    return [Fix.of(body) for body in experience.fixes]


def patterns_in(experience: Experience) -> list[Pattern]:
    return patterns_of([fix.edits for fix in fixes_of(experience)[:MAX_EXAMPLES]])


def described(tx: WorkspaceTransaction, id: str | None = None) -> list[dict[str, Any]]:
    """The experience with this id, or else the newest ones."""
    found = queries.named(tx, [id]) if id else queries.latest(tx, MAX_LISTED)
    if id and not found:
        raise InputError(f"there is no experience {id!r}", hint="`anneal repair list` lists them")
    return [
        {
            **{name: getattr(known, name) for name in ("id", "tried", "worked", "score", "doubt", "pitfalls", "fixes")},
            "status": patches.find(tx, known.id, prefer=APPROVED).status,
            "problem": failure_in(known.fixes[-1]["problem"]).headline,
            "patterns": [pattern.to_data() for pattern in patterns_in(known)],
        }
        for known in found
    ]


def withdrawn(tx: WorkspaceTransaction) -> set[int]:
    """The experiences whose hint a person or the monitor has turned down or taken out."""
    gone = queries.with_patch(tx, ("rejected", "retired", "rolled_back"))
    return gone - queries.with_patch(tx, (*UNDECIDED, *APPROVED), among=gone)


class _Placed(NamedTuple):
    id: str
    fix: Fix
    entry: str
    experience: str
    shape: str


class _Generalised(NamedTuple):
    fixes: list[_Placed]
    hints: list[tuple[Patch, Provenance]]


def keep(db: Transactions, fixes: Sequence[Fix]) -> LearnedRepairs:
    """Store each fix, with an experience that it generalises with if there is one, and propose the hints."""

    def store(tx: WorkspaceTransaction, found: _Generalised) -> LearnedRepairs:
        new = []
        for id, fix, entry, name, shape in found.fixes:
            if not (known := queries.named(tx, [name])):
                new.append(name)
            queries.add_fix(tx, known[0].seq if known else queries.add(tx, name, shape), id, asdict(fix), entry)
            queries.record_use(tx, name, pitfalls=fix.pitfalls)
        submit(tx, found.hints)  # each is assessed when someone first looks at it
        merged = [patch.id for patch, _ in found.hints if patch.id not in new]
        return LearnedRepairs(new, merged, len(fixes) - len(found.fixes))

    def rests_on(tx: WorkspaceTransaction, found: _Generalised) -> object:
        shapes = sorted({each.shape for each in found.fixes})
        alike = [(known.seq, len(known.fixes)) for shape in shapes for known in queries.shaped(tx, shape, MAX_COMPARED)]
        return alike, withdrawn(tx), [queries.knows_fix(tx, each.id) for each in found.fixes]

    return from_snapshot(db, lambda tx: _generalise(tx, fixes), store, rests_on=rests_on)


def _generalise(tx: WorkspaceTransaction, fixes: Sequence[Fix]) -> _Generalised:
    placed, touched, gone = dict[str, _Placed](), dict[str, Experience](), withdrawn(tx)
    shaped: dict[str, dict[str, Experience]] = {}  # oldest first, as they will stand
    for done, raw in enumerate(fixes):
        tx.progress("Generalising", done, len(fixes))
        fix = Fix.of(tx.masked({"fix": asdict(raw)})["fix"])
        fix = replace(fix, edits=distinct(fix.edits))  # a masked secret may have left an edit unreadable
        # The same change counts once, whether it was observed, recorded or committed.
        id = digest([[Path(path).name for path in fix.paths], changed_lines(fix.diff)])
        if id in placed or queries.knows_fix(tx, id):
            continue
        if (shape := digest(outline(fix.edits))) not in shaped:
            shaped[shape] = {known.id: known for known in reversed(queries.shaped(tx, shape, MAX_COMPARED))}
        alike = [known for known in islice(reversed(shaped[shape].values()), MAX_COMPARED) if known.seq not in gone]
        target = _merge_target(fix, alike) or Experience(0, f"repair-{id[:10]}", 0, 0, [], None, [])
        pitfalls = list(dict.fromkeys([*target.pitfalls, *fix.pitfalls]))[-queries.MAX_PITFALLS :]
        grown = replace(target, fixes=[*target.fixes, asdict(fix)], pitfalls=pitfalls)
        shaped[shape][grown.id] = touched[grown.id] = grown
        placed[id] = _Placed(id, fix, index.entry_for(fix), grown.id, shape)
    return _Generalised(list(placed.values()), list(map(_hint, touched.values())))


def _merge_target(fix: Fix, alike: Sequence[Experience]) -> Experience | None:
    """The experience whose patterns can cover this fix too, with the least left open."""
    if not fix.edits:
        return None
    targets = []
    for known in alike:
        examples = [*(old.edits for old in fixes_of(known)[:MAX_EXAMPLES]), fix.edits]
        if not (patterns := patterns_of(examples)):
            continue
        if len(examples) <= MAX_EXAMPLES or [p.identity for p in patterns] == [p.identity for p in patterns_in(known)]:
            targets.append((sum(hole.is_open for pattern in patterns for hole in pattern.holes.values()), known))
    return min(targets, key=lambda target: target[0])[1] if targets else None


def _hint(experience: Experience) -> tuple[Patch, Provenance]:
    fixes = fixes_of(experience)
    note = "learned from " + ", ".join(f"{fix.source} {fix.origin[:40]}" for fix in fixes[-MAX_EXAMPLES:])
    provenance = Provenance("repair", episodes=[fix.origin for fix in fixes if fix.source == "episode"], note=note)
    return hint_for(experience.id, fixes, patterns_in(experience), experience.pitfalls), provenance


def recall(
    tx: WorkspaceTransaction, query: index.FailureQuery, count: int, among: Collection[int] | None = None
) -> list[tuple[Experience, float]]:
    """The nearest experiences that are not withdrawn, each with its similarity, ranked by that and by their record."""
    similarity = index.nearest(_index(tx), query, count, among, withdrawn(tx) if among is None else ())
    found = [(experience, similarity[experience.seq]) for experience in queries.numbered(tx, similarity)]
    return sorted(found, key=lambda pair: -pair[1] * pair[0].score * (0.5 if pair[0].doubt else 1))


def _index(tx: WorkspaceTransaction) -> list[index.Part]:
    """A file of the older fixes, mapped into memory, and the newer ones from the database.

    The file is good while the database has its last fix, which its name gives. Erasing any fix deletes the file.
    """
    folder = tx.folder / "repairs" / digest(tx.process)[:16]
    files, cached = list(folder.glob("*.npy")), index.part_of([])
    for file in files:
        with suppress(OSError, ValueError, EOFError, IndexError):
            part = np.load(file, mmap_mode="r")
            cached = part if queries.fix_id(tx, int(part["last"])) == file.stem else cached
    recent = index.part_of(queries.entries(tx, after=int(cached["last"])))
    if len(recent["owners"]) <= MAX_UNCACHED:
        return [cached, recent]
    whole = index.part_of(queries.entries(tx, after=0)) if cached["last"] else recent
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        file.unlink(missing_ok=True)
    with replacing(folder / f"{queries.fix_id(tx, int(whole['last']))}.npy") as target:
        np.save(target, whole)
    return [whole]


def review(db: Transactions, root: Path) -> list[Experience]:
    """Mark the experiences that keep failing, or whose fixes are gone from this project, and clear the others."""
    with db.reading() as tx:
        doubts = list(_doubts(tx, root))
    with db.writing() as tx:
        for experience, doubt in doubts:
            if doubt != experience.doubt:
                queries.set_doubt(tx, experience.seq, doubt)
    return [replace(experience, doubt=doubt) for experience, doubt in doubts if doubt]


def _doubts(tx: WorkspaceTransaction, root: Path) -> Iterator[tuple[Experience, str | None]]:
    identity, gone = repository.identity(root), withdrawn(tx)
    known = [experience for experience in queries.latest(tx) if experience.seq not in gone]
    for done, experience in enumerate(known):
        tx.progress("Reviewing", done, len(known))
        own = [fix for fix in fixes_of(experience) if identity and fix.project == identity]
        doubt = experience.doubt
        if experience.score < POOR_SCORE:
            doubt = f"it worked {experience.worked} of {experience.tried} times"
        elif own:
            is_gone = not any(_is_still_applied(fix, root) for fix in own)
            doubt = f"what it changed in {', '.join(own[-1].paths)} has changed again" if is_gone else None
        yield experience, doubt


def _is_still_applied(fix: Fix, root: Path) -> bool:
    """Whether its files still hold at least half of the lines that it added."""
    present = {f"+ {line.strip()}" for path in fix.paths for line in repository.read(root, path).splitlines()}
    added = changed_lines(fix.diff, "+")
    return bool(present) and 2 * sum(line in present for line in added) >= len(added)
