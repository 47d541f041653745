"""Commands that make patches, and look at them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from anneal.console import views
from anneal.console.options import Options, command, new_app
from anneal.console.terminal import say, table
from anneal.errors import InputError, did_you_mean
from anneal.model.documents import as_yaml
from anneal.model.english import sentence
from anneal.model.versions import PatchStatus, Provenance
from anneal.runtime.bundles.sources import read_patches
from anneal.services import catalog, proposals
from anneal.services.assessments import Assessment, placed
from anneal.store import patches as stored
from anneal.text import counted

app = new_app()


def assessed_data(assessments: Sequence[Assessment]) -> list[dict[str, Any]]:
    return [assessment.to_data() for assessment in assessments]


def report(options: Options, proposed: proposals.Proposed) -> None:
    unchanged = [version.to_data() for version in proposed.unchanged]
    if not options.printed({"proposed": assessed_data(proposed.new), "unchanged": unchanged}):
        for assessment in proposed.new:
            views.assessment(assessment)
        for version in proposed.unchanged:
            say((version.key, "bold"), " is unchanged, and ", views.status(version))


@command(app)
def propose(
    options: Options,
    files: Annotated[list[Path], Argument(help="Patches as YAML or JSON.")],
    draft: Annotated[bool, Option("--draft", help="Keep them out of the review queue for now.")] = False,
) -> None:
    """Put written patches up for review. A known id gets a new version."""
    located = read_patches(files)
    with options.writing(proposals.process_named_in([item.patch for item in located])) as tx:
        given = [(item.patch, Provenance(note=f"from {Path(item.document.name).name}")) for item in located]
        new, unchanged = proposals.propose(tx, given, draft=draft)
    report(options, proposals.Proposed([replace(a, findings=placed(a.findings, located)) for a in new], unchanged))


@command(app)
def resolve(
    options: Options,
    id: Annotated[str, Argument(help="The patch to change.")],
    other: Annotated[str, Argument(help="The patch that it conflicts with.")],
    narrow: Annotated[bool, Option("--narrow", help="ID leaves alone the calls that OTHER takes.")] = False,
    priority: Annotated[bool, Option("--priority", help="ID wins where both match.")] = False,
    supersede: Annotated[bool, Option("--supersede", help="ID takes the place of OTHER.")] = False,
) -> None:
    """Propose a version of a patch that ends its conflict with another."""
    if narrow + priority + supersede != 1:
        raise InputError("choose one way out", hint="--narrow, --priority or --supersede")
    with options.writing() as tx:
        proposed = proposals.resolve(tx, id, other, "narrow" if narrow else "priority" if priority else "supersede")
    report(options, proposed)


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
    wanted = [name.lower() for name in status or ()]
    for name in set(wanted) - set(PatchStatus):
        raise InputError(f"there is no status {name!r}", hint=did_you_mean(name, PatchStatus))
    with options.reading() as tx:
        versions = (
            stored.having(tx, list(map(PatchStatus, wanted or PatchStatus))) if wanted or every else catalog.current(tx)
        )
    versions = [
        version
        for version in versions
        if tool in (None, *version.patch.rule.tools)
        and effect in (None, version.patch.rule.effect)
        and source in (None, version.provenance.source)
        and all(word in f"{version.to_data()} {version.provenance}".lower() for word in search.lower().split())
    ]
    if options.printed([version.to_data() for version in versions]):
        return
    if not versions:
        say("There is no such patch. `anneal learn` and `anneal propose FILE` make them.")
        return
    table(["patch", "status", "what it does"], ([v.key, views.status(v), sentence(v.patch.rule)] for v in versions))


@command(app)
def show(options: Options, id: Annotated[str, Argument(help="ID, or ID@VERSION.")]) -> None:
    """Show a patch: what it does, where it came from, what the checks and the history say, and its story."""
    with options.reading() as tx:
        dossier = catalog.dossier(tx, id)
    if options.printed(dossier.to_data()):
        return
    version, origin = dossier.assessment.version, dossier.assessment.version.provenance
    views.headline(version)
    say(sentence(version.patch.rule))
    source = [f"{origin.source.replace('_', ' ')}, proposed by {version.author} on {version.stored_at[:10]}"]
    source += [origin.note] if origin.note else []
    for noun, ids in (("correction", origin.corrections), ("episode", origin.episodes)):
        source += [f"{counted(len(ids), noun)}: {', '.join(ids[:5])}{', ...' * (len(ids) > 5)}"] if ids else []
    sections = {
        "Patch": as_yaml(version.patch.to_data()).splitlines(),
        "Source": source,
        "Conditions that fit as well": origin.alternatives,
        "Replay": dossier.assessment.impact.summary(),
        "Scorecard": dossier.assessment.scorecard.summary(),
        "Evaluation": dossier.evaluation.summary() if dossier.evaluation else [],
        "Boundary cases, since there is little history": [views.example(case) for case in dossier.boundary_cases],
        "History": [views.audit_line(entry) for entry in dossier.story],
    }
    for title, lines in sections.items():
        say((f"\n{title}", "bold")) if lines else None
        for line in lines:
            say(line, indent=2)
    say(("\nChecks", "bold"))
    views.findings(dossier.assessment.findings, indent=2) if dossier.assessment.findings else say(
        "No findings.", indent=2
    )
