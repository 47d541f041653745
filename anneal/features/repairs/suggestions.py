"""Repairs for a new failure, from past ones. This module needs the `repairs` extra."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from anneal.errors import InputError
from anneal.features.repairs import queries, repository
from anneal.features.repairs.candidates import RepairCandidate, Texts, candidates
from anneal.features.repairs.diffs import changed_lines, diff_of
from anneal.features.repairs.experiences import patterns_in, recall
from anneal.features.repairs.failures import Failure, failure_in
from anneal.features.repairs.fixes import FileChange
from anneal.features.repairs.index import query_for
from anneal.features.repairs.reranker import SHOWN, reranked
from anneal.features.repairs.steps import pitfall
from anneal.features.repairs.validation import ValidationResult, copy_of, search
from anneal.runtime.llm import Model, ModelError
from anneal.services.workspace import WorkspaceTransaction

RECALLED = 20  # experiences for one failure
UNTESTED = 3  # candidates to show, and experiences to name


@dataclass(frozen=True)
class Suggestion:
    diff: str
    experiences: list[str]


@dataclass
class Suggested:
    suggestions: list[Suggestion] = field(default_factory=list)
    similar: list[str] = field(default_factory=list)
    """The nearest experiences, whether or not their patterns fit."""
    trials: list[ValidationResult] = field(default_factory=list)
    model_failures: list[str] = field(default_factory=list)


def suggest(
    tx: WorkspaceTransaction, root: Path, output: str | None, test: str | None, model: Model | None = None
) -> Suggested:
    """With `test`, the one suggestion is one that passed it; `output` then only adds to what the tests say."""
    if not queries.latest(tx, 1):
        raise InputError("there is no experience to draw on", hint="`anneal repair learn` reads the project's commits")
    paths = [path for path in repository.files(root) if not (root / path).is_relative_to(tx.folder.resolve())]
    texts = {path: text for path in paths if path.endswith(".py") and (text := repository.read(root, path))}
    found = Suggested()

    def propose(failure: Failure, texts: Texts) -> Iterator[RepairCandidate]:
        return _candidates(tx, failure, texts, model, found)

    if test is None:
        best = islice(propose(failure_in(output or ""), texts), UNTESTED)
        found.suggestions = [Suggestion(candidate.diff, [candidate.experience]) for candidate in best]
        return found
    tx.progress("Running the tests in a copy", 0, None)
    with copy_of(root, paths, test) as copy:
        if (failure := copy.first_failure()) is None:
            raise InputError("the tests pass already", hint="give a command that shows the failure")
        failure = failure_in(f"{output}\n{failure.text}") if output else failure
        found.trials = search(copy, failure, texts, propose, tx.progress)
    if found.trials and (last := found.trials[-1]).failure is None:
        final = {edit.change.path: edit.change.after for edit in last.edits}
        diff = diff_of(FileChange(path, texts[path], text) for path, text in final.items())
        found.suggestions = [Suggestion(diff, list(dict.fromkeys(edit.experience for edit in last.edits)))]
    return found


def _candidates(
    tx: WorkspaceTransaction, failure: Failure, texts: Texts, model: Model | None, found: Suggested
) -> Iterator[RepairCandidate]:
    near = [experience for experience, _ in recall(tx, query_for(failure), RECALLED)]
    found.similar = found.similar or [experience.id for experience in near[:UNTESTED]]
    options = candidates([(known.id, pattern) for known in near for pattern in patterns_in(known)], failure, texts)
    failed = {tuple(told.split("\n")[:-1]) for known in near for told in known.pitfalls}
    first = sorted(islice(options, SHOWN), key=lambda candidate: tuple(changed_lines(candidate.diff)) in failed)
    if model and len(first) > 1:
        try:
            first = reranked(model, failure, first)
        except ModelError as error:
            found.model_failures.append(str(error))
    yield from first
    yield from options


def record(tx: WorkspaceTransaction, found: Suggested) -> None:
    """An experience counts as tried once, however many of its candidates were. Those that failed become pitfalls."""
    passing = found.trials[-1].edits if found.trials and found.trials[-1].failure is None else ()
    pitfalls: dict[str, list[str]] = {}
    for edits, failure in found.trials:
        theirs = pitfalls.setdefault(edits[-1].experience, [])
        if failure and len(edits) == 1 and edits[0].change not in [edit.change for edit in passing]:
            theirs.append(pitfall([edits[0].change], failure.headline))
    for id, told in pitfalls.items():
        worked = any(edit.experience == id for edit in passing)
        queries.record_use(tx, id, tried=1, worked=int(worked), pitfalls=tx.masked({"told": told})["told"])
