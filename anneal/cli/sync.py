"""The command that makes the workspace follow a folder of patch files."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from anneal.console import views
from anneal.console.options import SAYS_NO, Options, command, new_app
from anneal.console.terminal import say
from anneal.errors import InputError
from anneal.features.coding import rules
from anneal.model.versions import PatchStatus
from anneal.services import proposals, sync_plans
from anneal.services.assessments import errors, with_places
from anneal.services.sync import apply, retire_removed
from anneal.services.sync_plans import PatchFolder, SyncPlan
from anneal.text import counted, listed

app = new_app()
FolderName = Annotated[
    str | None,
    Option("--as", metavar="NAME", help="What the folder is known by; by default, its path in its git repository."),
]
_COLOURS = {"propose": "green", "withdraw": "yellow", "retire": "red", "differs": "yellow"}
SHOWN_IDS = 10


@command(app)
def sync(
    options: Options,
    folder: Annotated[Path, Argument(help="Patch files, at any depth.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Show the plan, and change nothing.")] = False,
    retire: Annotated[bool, Option("--retire", help="Approve the proposed retirements that still hold.")] = False,
    allow_retire_all: Annotated[
        bool, Option("--allow-retire-all", help="Accept a folder that has none of its patches left.")
    ] = False,
    name: FolderName = None,
) -> None:
    """Propose what a folder of patch files adds, changes and removes. Nothing in force changes by itself."""
    if retire and dry_run:
        raise InputError("give --dry-run or --retire, but not both", hint="--dry-run shows what is proposed to retire")
    read = sync_plans.read_folder(folder, name, may_be_empty=allow_retire_all)
    given = [file.patch for file in read.files]
    named = proposals.process_named_in(given)
    if retire:
        return _retire(for_folder(options, read), read)
    with for_folder(options, read).reading() if dry_run else options.writing(named) as tx:
        plan = sync_plans.plan_sync(tx, read)
        if not allow_retire_all:
            sync_plans.expect_some_to_stay(plan, read)
        submitted = proposals.Submitted([], []) if dry_run else apply(tx, plan)
        rules.import_checks(tx, given, submitted)
    new = proposals.assessed(options.within(tx), submitted).new
    new = [replace(each, findings=with_places(each.findings, read.files)) for each in new]
    if options.printed({"dry_run": dry_run} | plan.to_data() | {"proposed": [each.to_data() for each in new]}):
        return None
    show_plan(plan)
    for assessment in new:
        views.assessment(assessment)
        if leaving := {step.id for step in plan.retire} & {id for f in errors(assessment.findings) for id in f.patches}:
            say(f"Retire {listed(sorted(leaving))} first; or for no gap between them, use `supersedes`.", indent=2)
    if dry_run:
        return say("This was a dry run, so nothing was changed.")
    if any(step.version and step.version.status == PatchStatus.PENDING for step in plan.unchanged) or new:
        say("To release: anneal approve --all-passing, then anneal rollout")
    if plan.retire:
        words = ["anneal", "sync", str(folder), "--retire", *(["--as", name] if name else [])]
        words += [] if read.files else ["--allow-retire-all"]
        say(f"To retire {counted(len({step.id for step in plan.retire}), 'patch')}: {shlex.join(words)}")
    return None


def for_folder(options: Options, folder: PatchFolder) -> Options:
    """The options, with the process that the folder's files name if none was given."""
    if options.process:
        return options
    with options.reading() as tx:
        return replace(options, process=sync_plans.process_for(tx, folder))


def show_plan(plan: SyncPlan) -> None:
    for action, colour in _COLOURS.items():
        for step in plan.steps[action]:
            earlier = " (proposed earlier)" if action == "retire" and step.label in plan.log.retiring else ""
            say((f"{action:10}", colour), (step.label, "bold"), f"  {step.reason}{earlier}")
    for reason in dict.fromkeys(step.reason for step in plan.outside):
        labels = [step.label for step in plan.outside if step.reason == reason]
        say((f"{'leave':10}{listed(labels, limit=SHOWN_IDS)}  {reason}", "dim"))
    counts = [f"{len(plan.steps[action]):,} to {action}" for action in ("propose", "withdraw", "retire")]
    say(f"Plan for {plan.log.name}: {', '.join(counts)}; {len(plan.unchanged):,} unchanged.")


def _retire(options: Options, folder: PatchFolder) -> None:
    retired, left = retire_removed(options, folder)
    if not options.printed({"retired": [v.to_data() for v in retired], "left": [step.to_data() for step in left]}):
        for version in retired:
            views.headline(version)
        for step in left:
            say((step.label, "bold"), "  ", ("stays", "yellow"), f"  {step.reason}")
        say(f"Retired {counted(len({version.id for version in retired}), 'patch')}.")
    raise typer.Exit(SAYS_NO if left else 0)
