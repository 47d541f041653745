"""Commands that write patches out for other systems."""

from typing import Annotated

from typer import Argument

from anneal.cli.common import Options, command, new_app
from anneal.cli.terminal import counted, emit, say
from anneal.govern import durable
from anneal.store import patches
from anneal.workspace import assessing, browsing

app = new_app("Write patches out for other systems.")


@command(app, "durable-rules")
def durable_rules(
    options: Options,
    names: Annotated[list[str] | None, Argument(metavar="[FILE|ID]...", help="By default, all active.")] = None,
) -> None:
    """Print as JSON the patches that the durable-rules engine can match faithfully, and name the others."""
    with options.reading() as desk:
        chosen = (
            browsing.select(desk, names).patches if names else assessing.effective(patches.having(desk, ["active"]))
        )
    exported = durable.export(patch.rule for patch in chosen)
    emit(exported | {"do": {p.id: p.to_data()["do"] for p in chosen if p.id in exported["rulesets"]}})
    for id, reason in exported["left_out"].items():
        say(("left out: ", "yellow"), f"{id}: {reason}", error=True)
    say(f"Exported {len(exported['rulesets']):,} of {counted(len(chosen), 'patch')}.", error=True)
