"""Commands that write patches out for other systems."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from anneal.console.options import Options, command, new_app
from anneal.console.terminal import emit, say
from anneal.features.coding import rules
from anneal.govern import durable
from anneal.services import assessments, catalog, transfer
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
) -> None:
    """Write patches with their provenance as YAML, one file each, for git."""
    with options.reading() as tx:
        files = transfer.export_patches(tx, ids or (), folder, rules.exported_checks(tx))
    if not options.printed({"files": list(map(str, files))}):
        say(f"Wrote {counted(len(files), 'patch')} to {folder}.")


@command(app)
def workspace(options: Options, file: Path) -> None:
    """Back up the whole workspace into one file. It holds the workspace's keys."""
    options.collect()
    with options.reading() as tx:
        rows = transfer.back_up(tx, file)
    if not options.printed({"file": str(file), "rows": rows}):
        say(f"Wrote {counted(rows, 'row')} to {file}.")
