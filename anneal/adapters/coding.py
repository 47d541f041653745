"""For any agent that works on files: the finish, with the facts about its project filled in."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from anneal.features.coding.project import Project
from anneal.features.coding.verification import verify
from anneal.model.decision import Decision
from anneal.runtime.run import Run


def before_finish(
    run: Run, folder: str | os.PathLike[str], reply: str | None = None, *, ran: Sequence[str] | None = None
) -> Decision:
    """As `Run.before_finish`, for an agent that works in `folder`. The reason has every failure, with its places.

    `ran` are the shell commands that have succeeded since its last edit.
    """
    commands = None if ran is None else [(math.inf, command) for command in ran]
    verdict = verify(run, Project(Path(folder), commands=commands), reply)
    return replace(verdict.decision, reason="\n".join(map(str, verdict.failures)) or verdict.decision.reason)
