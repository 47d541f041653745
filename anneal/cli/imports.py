"""The `anneal import` commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from anneal.cli.patches import report
from anneal.console.options import Options, command, new_app
from anneal.console.terminal import progress_bar, say
from anneal.features.coding import rules
from anneal.runtime.bundles.sources import read_patches
from anneal.services import folder_log, proposals, transfer
from anneal.services.workspace import Workspace
from anneal.text import counted

app = new_app("Take in what `anneal export` wrote.")


@command(app)
def patches(options: Options, paths: Annotated[list[Path], Argument(help="Patch files, or folders of them.")]) -> None:
    """Put exported patches up for review, with their provenance. They arrive pending."""
    files = read_patches(paths)
    given = [located.patch for located in files]
    with options.writing(proposals.process_named_in(given)) as tx:
        submitted = transfer.import_patches(tx, given)
        rules.import_checks(tx, given, submitted)
        folder_log.record_read(tx, paths, files, submitted)
    report(options, proposals.assessed(options.within(tx), submitted))


@command(app)
def workspace(options: Options, file: Path) -> None:
    """Restore a backup into an empty workspace, on either kind of database."""
    with Workspace(options.folder, create=True) as target, progress_bar() as progress:
        rows = transfer.restore(target, file, progress)
    if not options.printed({"rows": rows}):
        say(f"Restored {counted(rows, 'row')}. The audit log verifies.")
