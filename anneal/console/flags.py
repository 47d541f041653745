"""The options that every command takes. `anneal --help` shows them, so this module imports nothing of ANNEAL."""

from pathlib import Path
from typing import Annotated

from typer import Option

WorkspaceOption = Annotated[
    Path | None, Option("--workspace", help="The workspace folder. [default: $ANNEAL_WORKSPACE or .anneal]")
]
ProcessOption = Annotated[str | None, Option("--process", help="The process to work on.")]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]
