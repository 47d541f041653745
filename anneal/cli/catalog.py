"""`anneal patches`, in a module of its own so that it starts without loading the solver."""

from typing import Annotated

from typer import Option

from anneal.console import views
from anneal.console.options import Options, command, new_app
from anneal.console.terminal import say, table
from anneal.model.english import sentence
from anneal.model.versions import PatchStatus
from anneal.services import catalog
from anneal.services.correction_links import CorrectionLinks
from anneal.services.reach import Reaches

app = new_app()


@command(app)
def patches(
    options: Options,
    status: Annotated[list[str] | None, Option(help="Only versions with this status; may be repeated.")] = None,
    every: Annotated[bool, Option("--all", help="Earlier versions too.")] = False,
    search: Annotated[str, Option(metavar="WORDS", help="Only those whose text or provenance has all of these.")] = "",
    tool: Annotated[str | None, Option(help="Only those with this tool in their scope.")] = None,
    effect: Annotated[str | None, Option(help="Only those with this effect, such as block.")] = None,
    source: Annotated[str | None, Option(help="Only those from this source, such as correction.")] = None,
) -> None:
    """List the patches."""
    statuses = [name.lower() for name in status or (PatchStatus if every else ())]
    with options.reading() as tx:
        versions = catalog.search(tx, statuses, words=search, tool=tool, effect=effect, source=source)
        if options.as_json:
            options.printed(catalog.listing(tx, versions))
            return
        flags = CorrectionLinks(tx).flags(versions)
        reaches = list(map(Reaches(tx).of, versions))
    if not versions:
        say("There is no such patch. `anneal learn` and `anneal propose FILE` make them.")
        return
    table(
        ["patch", "status", "what it does"],
        (
            [v.key, views.status(v), " ".join(filter(None, [sentence(v.patch.rule), reach.sentence]))]
            for v, reach in zip(versions, reaches, strict=True)
        ),
    )
    views.flags(flags.values())
