"""Commands that learn from past repairs and reuse them. What needs the `repairs` extra is imported on use."""

import sys
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from anneal.cli.common import Options, command, new_app
from anneal.cli.terminal import say
from anneal.model.errors import InputError
from anneal.model.values import read_args
from anneal.workspace import observing
from anneal.workspace.desk import Workspace

app = new_app("Learn from past code repairs, and reuse them.")


@command(app)
def observe(options: Options) -> None:
    """For hooks: read a test run as JSON on standard input. Advise if it failed; learn if it turned green."""
    if not isinstance(data := read_args(sys.stdin.buffer.read().decode(errors="replace")), dict):
        raise InputError("standard input is not a JSON object", hint="give project, session, command, output, passed")
    seen, observed = observing.Observation.of(data), observing.Observed()
    # A hook may run in any folder, and a relative workspace that nobody named is the project's.
    folder = options.workspace or Path(seen.project) / options.folder
    if folder.is_dir() and find_spec("libcst") and find_spec("numpy"):
        with Workspace(folder) as workspace:
            observed = observing.observe(workspace, options.process, seen)
    if not options.printed(asdict(observed)) and observed.advice:
        say("\n\n".join(observed.advice))
