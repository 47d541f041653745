"""Watching a coding agent's test runs: advice when they fail, and a new experience when they turn green.

This runs after every test command, so the libraries of the `repairs` extra are imported only once there is work.
"""

import json
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from pydantic import StrictBool

from anneal.features.repairs import expect_extra, queries, repository
from anneal.features.repairs.diffs import changed_lines, diff_of
from anneal.features.repairs.failures import Failure, failure_in
from anneal.features.repairs.queries import Experience
from anneal.features.repairs.repository import Snapshot
from anneal.features.repairs.steps import pitfall
from anneal.model.bundle import read_bundle
from anneal.model.effects import EffectKind
from anneal.model.formats import Format
from anneal.model.versions import ENFORCED
from anneal.runtime.bundles.paths import bundle_path
from anneal.runtime.files import read_text, replacing
from anneal.runtime.rulebook import Rulebook
from anneal.services.unlocked import JobTransactions
from anneal.services.workspace import Workspace, WorkspaceTransaction
from anneal.store.database import digest

MAX_HINTS = 2  # for one failure
MIN_SIMILARITY = 0.25
MAX_ATTEMPTS = 5
KEEP_SECONDS = 24 * 3600  # after so long, what has changed is no longer just the repair


class SuiteRun(Format):
    project: str
    session: str
    command: str
    output: str = ""
    passed: StrictBool


@dataclass(frozen=True)
class Observed:
    advice: list[str] = field(default_factory=list)
    learned: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _OpenFailure:
    """A test failure that has not been repaired yet."""

    command: str
    output: str
    code: Snapshot
    attempts: list[str] = field(default_factory=list)
    advised: list[str] = field(default_factory=list)


def observe(workspace: Workspace, process: str | None, seen: SuiteRun) -> Observed:
    root = repository.root_of(Path(seen.project))
    file = workspace.folder / "repairs" / "open" / f"{digest([process, str(root), seen.session])}.json"
    case = _open_case(file)
    if seen.passed:
        if not (case and _test_selection(seen.command) <= _test_selection(case.command)):
            return Observed()  # other tests than those that failed
        file.unlink(missing_ok=True)
        return Observed(learned=_capture(workspace, process, root, seen, case))
    with workspace.reading(process) as tx:
        masked = tx.masked({"command": seen.command, "output": failure_in(seen.output).text})
        failure, code = failure_in(masked["output"]), repository.snapshot(root)
        if case is None:
            case = _OpenFailure(masked["command"], failure.text, code)
        elif changes := repository.changes_between(root, case.code, code):
            case = replace(case, attempts=[*case.attempts, pitfall(changes, failure.headline)][-MAX_ATTEMPTS:])
        advice = {id: text for id, text in _advice(tx, failure, seen.session).items() if id not in case.advised}
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file, 0o600) as target:
        target.write(json.dumps(asdict(replace(case, advised=[*case.advised, *advice]))).encode())
    if advice:
        with workspace.writing(process) as tx:
            for id in advice:
                queries.record_use(tx, id, tried=1)
    return Observed(advice=list(advice.values()))


def _open_case(file: Path) -> _OpenFailure | None:
    for other in file.parent.glob("*.json"):
        with suppress(FileNotFoundError):
            if other.stat().st_mtime < time.time() - KEEP_SECONDS:
                other.unlink()
    try:
        data = json.loads(file.read_bytes())
        return _OpenFailure(**data | {"code": Snapshot(**data["code"])})
    except (OSError, ValueError, TypeError, KeyError):
        return None


def _test_selection(command: str) -> set[str]:
    """The words that say which tests are run. A command with fewer of them runs the same tests, or more."""
    words = command.partition("|")[0].rpartition("&&")[2].split()
    return {word for word in words if not word.startswith(("-", "python")) and not set(word) & set("<>=")}


def _advice(tx: WorkspaceTransaction, failure: Failure, unit: str) -> dict[str, str]:
    """The text comes from the bundle, so it is what was approved, and canaries and pauses apply."""
    if not queries.latest(tx, 1) or not (released := queries.with_patch(tx, ENFORCED)):
        return {}
    expect_extra()
    from anneal.features.repairs.experiences import recall
    from anneal.features.repairs.index import query_for

    path = bundle_path(tx.folder, tx.process)
    book = Rulebook(read_bundle(read_text(path), str(path)))
    hints = {rule.id: rule.text for rule in book.rules_on(unit) if rule.effect == EffectKind.HINT}
    near = recall(tx, query_for(failure), 4 * MAX_HINTS, released)
    ids = [
        known.id
        for known, similarity in near
        if similarity >= MIN_SIMILARITY and known.id in hints and _fits(known, failure)
    ]
    return {id: hints[id] for id in ids[:MAX_HINTS]}


def _fits(experience: Experience, failure: Failure) -> bool:
    """Failures in one project read much alike, so where both name an error type, it must be the same."""
    errors = {error for fix in experience.fixes for error in failure_in(fix["problem"]).errors}
    return not (errors and failure.errors and errors.isdisjoint(failure.errors))


def _capture(workspace: Workspace, process: str | None, root: Path, seen: SuiteRun, case: _OpenFailure) -> list[str]:
    if not (changes := repository.changes_between(root, case.code, repository.snapshot(root))):
        return []  # a flaky test, or a change to the tests alone
    expect_extra()
    from anneal.features.repairs.experiences import fix_of, keep

    final = set(changed_lines(diff_of(changes)))
    undone = [attempt for attempt in dict.fromkeys(case.attempts) if not final.issuperset(attempt.split("\n")[:-1])]
    edited = ", ".join(change.path for change in changes)
    steps = [("reproduce", case.command[:200]), ("edit", edited[:200]), ("verify", seen.command[:200])]
    identity = repository.identity(root)
    fix = fix_of("observed", seen.session, case.output, changes, project=identity, steps=steps, pitfalls=undone)
    with workspace.writing(process) as tx:
        for id in case.advised:
            queries.record_use(tx, id, worked=1)
    learned = keep(JobTransactions(workspace, tx.process, tx.actor), [fix] if fix else [])
    return learned.new + learned.merged
