"""Trying candidates against the user's tests, in a copy of the project."""

import heapq
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

from anneal.errors import InputError
from anneal.features.repairs.candidates import RepairCandidate, Texts
from anneal.features.repairs.failures import Failure, failure_in
from anneal.features.repairs.repository import outside_git
from anneal.model.progress import Progress, quiet

MAX_TRIALS = 30
MAX_DEPTH = 4  # edits in one repair
FIRST_SECONDS = 1800
PATIENCE, GRACE_SECONDS = 5, 20  # a trial's timeout: a multiple of the first run's time, plus seconds
MAX_OUTPUT = 200_000  # bytes, from the end
_CANNOT_RUN = (126, 127)  # the shell's exit codes


class ValidationResult(NamedTuple):
    edits: tuple[RepairCandidate, ...]
    """The last is the one being tested."""
    failure: Failure | None


@dataclass
class ProjectCopy:
    folder: Path
    command: str
    seconds: float = FIRST_SECONDS

    def first_failure(self) -> Failure | None:
        started = time.monotonic()
        status, output = self._run()
        if status is None:
            raise InputError(f"the tests took more than {self.seconds:g} seconds", hint="run only those that fail")
        if status in _CANNOT_RUN:
            hint = "the copy has no ignored files, so name a program in .venv by its full path"
            raise InputError(f"the test command cannot be run: {failure_in(output).headline}", hint=hint)
        self.seconds = PATIENCE * (time.monotonic() - started) + GRACE_SECONDS
        return failure_in(output) if status else None

    def failure_with(self, edits: Sequence[RepairCandidate]) -> Failure | None:
        for edit in edits:
            (self.folder / edit.change.path).write_bytes(edit.change.after.encode())
        status, output = self._run()
        for edit in reversed(edits):
            (self.folder / edit.change.path).write_bytes(edit.change.before.encode())
        return None if status == 0 else failure_in(output if status else "TimeoutError: the tests did not end")

    def _run(self) -> tuple[int | None, str]:
        # The copy must come before an editable install of the project, and bytecode must not outlive an edit.
        paths = [str(self.folder / "src"), str(self.folder), *filter(None, [os.environ.get("PYTHONPATH")])]
        env = outside_git() | {"PYTHONPATH": os.pathsep.join(paths), "PYTHONDONTWRITEBYTECODE": "1"}
        with TemporaryFile() as log:
            child = subprocess.Popen(
                self.command,
                shell=True,
                cwd=self.folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            try:
                status = child.wait(self.seconds)
            except subprocess.TimeoutExpired:
                status = None
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)
                child.wait()
            log.seek(max(0, log.seek(0, os.SEEK_END) - MAX_OUTPUT))
            return status, log.read().decode(errors="replace")


@contextmanager
def copy_of(root: Path, paths: Sequence[str], command: str) -> Iterator[ProjectCopy]:
    """A link within the project stays within the copy."""
    with TemporaryDirectory(prefix="anneal-", ignore_cleanup_errors=True) as scratch:
        (folder := Path(scratch).resolve() / (root.name or "project")).mkdir()
        for path in paths:
            original, twin = root / path, folder / path
            twin.parent.mkdir(parents=True, exist_ok=True)
            if original.is_symlink():
                target = Path(os.path.realpath(original))
                twin.symlink_to(folder / target.relative_to(root) if target.is_relative_to(root) else target)
            elif original.is_file():
                shutil.copy(original, twin)
            elif original.is_dir():  # a submodule
                shutil.copytree(original, twin, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        yield ProjectCopy(folder, command)


def search(
    copy: ProjectCopy,
    failure: Failure,
    texts: Texts,
    propose: Callable[[Failure, Texts], Iterator[RepairCandidate]],
    progress: Progress = quiet,
) -> list[ValidationResult]:
    """Every trial that was made. If one passes, it is the last.

    An edit that leads to a failure not seen before may be half of a repair, so candidates are sought for that too.
    The state with the fewest complaints goes first, and among equals the one that has had the fewest turns.
    """
    trials, seen, order = list[ValidationResult](), {failure.signature}, count()
    start: tuple[RepairCandidate, ...] = ()
    queue = [(len(failure.verdicts), 0, next(order), start, propose(failure, texts))]
    while queue and len(trials) < MAX_TRIALS:
        complaints, turns, _, earlier, options = heapq.heappop(queue)
        if (candidate := next(options, None)) is None:
            continue
        heapq.heappush(queue, (complaints, turns + 1, next(order), earlier, options))
        progress("Trying candidates", len(trials), MAX_TRIALS)
        edits = (*earlier, candidate)
        trials.append(ValidationResult(edits, outcome := copy.failure_with(edits)))
        if outcome is None:
            break
        if outcome.signature not in seen and len(edits) < MAX_DEPTH:
            seen.add(outcome.signature)
            edited = {**texts, **{edit.change.path: edit.change.after for edit in edits}}
            # An edit that merely changes the complaint must wait a little, behind its own alternatives.
            heapq.heappush(queue, (len(outcome.verdicts), turns + 3, next(order), edits, propose(outcome, edited)))
    return trials
