"""For any agent that works on files: judge its finish against the state of its project."""

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from anneal.model.decision import Decision
from anneal.runtime.run import Run


def before_finish(
    run: Run, folder: str | os.PathLike[str], reply: str | None = None, *, ran: Sequence[str] | None = None
) -> Decision:
    """As `Run.before_finish`, for an agent that works in `folder`. The reason has every failure, with its places.

    `ran` are the shell commands that have succeeded since its last edit.
    """
    # The core never imports a feature, so the one that reads projects is loaded by name.
    decision: Decision = import_module("anneal.features.coding.verification").judge_finish(
        run, Path(folder), reply, ran
    )
    return decision
