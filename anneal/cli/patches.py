"""Commands that make patches, and look at them."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from anneal.console import views
from anneal.console.options import Options, command, new_app
from anneal.console.terminal import say
from anneal.errors import InputError
from anneal.features.coding.rule_files import readings
from anneal.model.documents import as_yaml
from anneal.model.version_diff import ChangedField
from anneal.model.versions import Provenance
from anneal.runtime.bundles.sources import read_patches
from anneal.services import folder_log, proposals
from anneal.services.assessments import with_places
from anneal.services.patch_details import patch_details
from anneal.text import counted

app = new_app()
SHOWN_IDS = 5


def report(options: Options, proposed: proposals.Proposed) -> None:
    if not options.printed(proposed.to_data()):
        views.proposed(proposed)


@command(app)
def propose(
    options: Options,
    files: Annotated[list[Path], Argument(help="Patches as YAML or JSON, or folders of them.")],
    draft: Annotated[bool, Option("--draft", help="Keep them out of the review queue for now.")] = False,
) -> None:
    """Put written patches up for review. A known id gets a new version."""
    located = read_patches(files)
    with options.writing(proposals.process_named_in([item.patch for item in located])) as tx:
        given = [(item.patch, Provenance(note=f"from {Path(item.document.name).name}")) for item in located]
        submitted = proposals.submit(tx, given, draft=draft)
        folder_log.record_read(tx, files, located, submitted)
    new, unchanged = proposals.assessed(options.within(tx), submitted)
    report(options, proposals.Proposed([replace(a, findings=with_places(a.findings, located)) for a in new], unchanged))


@command(app)
def resolve(
    options: Options,
    id: Annotated[str, Argument(help="The patch to change.")],
    other: Annotated[str, Argument(help="The patch that it conflicts with.")],
    narrow: Annotated[bool, Option("--narrow", help="ID leaves alone the calls that OTHER takes.")] = False,
    priority: Annotated[bool, Option("--priority", help="ID wins where both match.")] = False,
    supersede: Annotated[bool, Option("--supersede", help="ID takes the place of OTHER.")] = False,
) -> None:
    """Propose a version that ends a conflict between two patches."""
    if [narrow, priority, supersede].count(True) != 1:
        raise InputError("choose one way out", hint="--narrow, --priority or --supersede")
    with options.writing() as tx:
        submitted = proposals.resolve(tx, id, other, "narrow" if narrow else "priority" if priority else "supersede")
    report(options, proposals.assessed(options, submitted))


@command(app)
def show(options: Options, id: Annotated[str, Argument(help="ID, or ID@VERSION.")]) -> None:
    """Show a patch with its origin, checks, replay and history."""
    with options.reading() as tx:
        details = patch_details(tx, id)
        version, origin = details.assessment.version, details.assessment.version.provenance
        places = readings.places_of(tx, version.id)
    data = details.to_data()
    if places:  # a version never changes, but its line does
        data["provenance"] |= next((place for place in places if place["file"] == origin.file), places[0])
    if options.printed(data):
        return
    views.headline(version)
    views.wording(version)
    if details.flag:
        say(("flagged: ", "yellow"), details.flag.text)
    if details.answers and details.answers.flag:
        say(("flagged: ", "yellow"), details.answers.flag)
    made_from = "a rule file" if origin.file else origin.source.replace("_", " ")
    source = [f"{made_from}, proposed by {version.author} on {version.stored_at[:10]}"]
    source += [f"{place['file']}:{place['line']}" for place in places]
    if origin.file and not places:
        source.append(f"it stood at {origin.file}:{origin.line}")
    if origin.note:
        source.append(origin.note)
    for noun, ids in (("correction", origin.corrections), ("episode", origin.episodes)):
        if ids:
            shown = [*ids[:SHOWN_IDS], "..."] if len(ids) > SHOWN_IDS else ids
            source.append(f"{counted(len(ids), noun)}: {', '.join(shown)}")
    sections = {
        "Patch": as_yaml(version.patch.to_data()).splitlines(),
        "What else it changes": [each.text for each in details.consequences],
        f"Changes from {details.earlier and details.earlier.key}": [
            f"{change['field']}: {change['old'] or '(not set)'} -> {change['new'] or '(not set)'}"
            for change in map(ChangedField.to_data, details.changes)
            if change["field"] != "rule"
        ],
        "Source": source,
        "The words that it rests on": [f'"{" ".join(quote.split())}"' for quote in origin.quotes],
        "Conditions that fit as well": origin.alternatives,
        "Replay": [*details.assessment.impact.summary(), *filter(None, [details.left_out])],
        "Scorecard": [*details.assessment.scorecard.summary(), *details.assessment.next_steps],
        "What people answered": [details.answers.summary] if details.answers else [],
        "Evaluation": details.evaluation.summary() if details.evaluation else [],
        "Boundary cases, since there is little history": [
            views.example(case, is_of_call=version.patch.rule.moment == "tool") for case in details.boundary_cases
        ],
        "History": [views.audit_line(entry) for entry in details.history],
    }
    for title, lines in sections.items():
        if lines:
            say((f"\n{title}", "bold"))
        for line in lines:
            say(line, indent=2, verbatim=title in ("Patch", "The words that it rests on"))
    say(("\nChecks", "bold"))
    views.findings(details.assessment.findings, indent=2)
    if not details.assessment.findings:
        say("No findings.", indent=2)
