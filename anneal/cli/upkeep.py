"""The command that proposes merges and retirements."""

from collections.abc import Sequence
from typing import Annotated

from typer import Option

from anneal.console import views
from anneal.console.options import Options, command, new_app
from anneal.console.terminal import say
from anneal.errors import InputError
from anneal.services import upkeep
from anneal.services.patch_usage import UsageFinding
from anneal.text import counted

app = new_app()


@command(app)
def tidy(
    options: Options,
    retire: Annotated[bool, Option("--retire", help="Carry out the proposed retirements that still hold.")] = False,
    keep: Annotated[list[str] | None, Option(metavar="ID", help="Leave this patch alone from now on.")] = None,
) -> None:
    """Propose patches to merge or retire. Nothing in force changes by itself.

    It also flags patches whose conditions have become unknown, as after a change to a tool.
    """
    if retire and keep:
        raise InputError("give --keep or --retire, but not both", hint="first --keep what should stay")
    if keep:
        return _keep(options, keep)
    options.collect()
    return _retire(options) if retire else _propose(options)


def _propose(options: Options) -> None:
    found, new = upkeep.tidy(options)
    data = {
        "active": found.active,
        "proposed": [each.to_data() for each in new.merges],
        "pending": new.pending,
        "archived": [version.key for version in found.outdated],
        "retirements": [finding.to_data() | {"new": finding in new.retirements} for finding in found.retirements],
        "flags": [finding.to_data() for finding in found.flags],
        "answers": {key: evidence.to_data() for key, evidence in found.answers.items()},
    }
    if options.printed(data):
        return
    for version in found.outdated:
        say((version.key, "bold"), " is archived: the patches have changed since it was proved.")
    for merge in new.merges:
        views.assessment(merge)
        say((views.brief(merge.version.provenance.note, 200), "dim"), indent=2)
    _show_findings("retire?", found.retirements)
    for flag in found.flags:
        _show_findings(flag.kind.replace("_", " "), [flag])
    for key, evidence in found.answers.items():
        if not evidence.flag:
            say((key, "bold"), f"  {evidence.summary}")
    proposed = f"{counted(len(new.merges), 'new merge')} and {counted(len(new.retirements), 'new retirement')}"
    say(f"Looked at {counted(found.active, 'active patch')}, and proposed {proposed}.")
    if new.pending:
        say(f"To release {counted(len(new.pending), 'merge')}: anneal approve --all-passing, then anneal rollout")
    if found.retirements:
        say(f"To retire {counted(len(found.retirements), 'patch')}: anneal tidy --retire, after any --keep ID")


def _retire(options: Options) -> None:
    retired, left = upkeep.retire_proposed(options)
    if not options.printed({"retired": [finding.to_data() for finding in retired], "left": left}):
        _show_findings("retired", retired)
        advice = "" if retired else " `anneal tidy` proposes what could go."
        say(f"Retired {counted(len(retired), 'patch')}.{advice}")
        if left:
            say(f"Left in force, as the case for retiring no longer holds: {', '.join(left)}")


def _keep(options: Options, names: Sequence[str]) -> None:
    with options.writing() as tx:
        kept = [version.key for version in upkeep.keep(tx, names)]
    if not options.printed({"kept": kept}):
        say(f"Tidy will leave {', '.join(kept)} alone.")


def _show_findings(label: str, findings: Sequence[UsageFinding]) -> None:
    for finding in findings:
        say((finding.version.key, "bold"), "  ", (label, "yellow"), f"  {finding.reason}")
