"""Commands that write patches out for other systems."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from anneal.console.options import SAYS_NO, Options, command, new_app
from anneal.console.terminal import emit, say
from anneal.features.coding import rules
from anneal.govern import durable
from anneal.services import assessments, catalog, patch_export, transfer
from anneal.text import counted

app = new_app("Write out patches for git or another engine, or a backup.")


@command(app, "durable-rules")
def durable_rules(
    options: Options,
    names: Annotated[list[str] | None, Argument(metavar="[FILE|ID]...", help="By default, all active.")] = None,
) -> None:
    """Print as JSON the patches that the durable-rules engine can match faithfully, and name the others."""
    with options.reading() as tx:
        chosen = catalog.select(tx, names).patches if names else assessments.active_patches(tx)
    exported = durable.export(patch.rule for patch in chosen)
    emit(exported | {"do": {p.id: p.to_data()["do"] for p in chosen if p.id in exported["rulesets"]}})
    for id, reason in exported["left_out"].items():
        say(("left out: ", "yellow"), f"{id}: {reason}", error=True)
    say(f"Exported {len(exported['rulesets']):,} of {counted(len(chosen), 'patch')}.", error=True)


@command(app, "patches")
def patch_files(
    options: Options,
    folder: Path,
    ids: Annotated[list[str] | None, Argument(metavar="[ID]...", help="By default, all approved or released.")] = None,
    force: Annotated[bool, Option("--force", help="Also replace and remove files that have been edited.")] = False,
) -> None:
    """Write patches with their provenance as YAML, one file each, for git.

    The files of retired patches are removed. An edited file is kept and named, and the exit code is then 1.
    """
    with options.reading() as tx:
        done = patch_export.export_patches(tx, ids or (), folder, rules.exported_checks(tx), force=force)
    with options.writing() as tx:
        patch_export.record_export(tx, done)
    if not options.printed(done.to_data()):
        for kind, notes in done.notes.items():
            for file, reason in notes:
                say((f"{kind:10}", "yellow"), f"{file}: {reason}")
        say(f"Wrote {counted(len(done.files), 'patch')} to {folder}.")
        if done.kept:
            say("`anneal sync` proposes the edits in the files that were kept, and --force discards them.")
    raise typer.Exit(SAYS_NO if done.kept else 0)


@command(app)
def workspace(options: Options, file: Path) -> None:
    """Back up the whole workspace into one file. It holds the workspace's keys."""
    options.collect()
    with options.reading() as tx:
        rows = transfer.back_up(tx, file)
    if not options.printed({"file": str(file), "rows": rows}):
        say(f"Wrote {counted(rows, 'row')} to {file}.")
