"""The commands `anneal tell`, `anneal verify` and `anneal hook`."""

import os
import sys
from dataclasses import asdict, replace
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from anneal.console import views
from anneal.console.options import SAYS_NO, Options, command, new_app
from anneal.console.terminal import say
from anneal.errors import InputError
from anneal.features.coding import folders, hook, hook_settings, remarks, rules, sessions, verification
from anneal.features.coding.rules import ChatRule
from anneal.model.english import sentence
from anneal.services.unlocked import JobTransactions
from anneal.services.workspace import Workspace, local_user
from anneal.store import processes
from anneal.text import counted

app = new_app()
hook_app = new_app("Enforce the rules in Claude Code.")


def _in_project(options: Options) -> Options:
    """With the project's workspace, where none is named and the command is run below it or in a worktree."""
    if options.workspace or os.environ.get("ANNEAL_WORKSPACE"):
        return options
    return replace(options, workspace=_from_here(folders.WORKSPACE))


def _from_here(path: str | Path) -> Path:
    project = folders.project_folder(Path.cwd())
    return Path(path) if project == Path.cwd() else project / path


@command(app)
def tell(
    options: Options,
    words: Annotated[list[str] | None, Argument(help="The rule. With none, review what the hooks overheard.")] = None,
    transcript: Annotated[list[Path] | None, Option(metavar="FILE", help="Find the corrections in this.")] = None,
    personal: Annotated[bool, Option("--personal", help="For all your projects: keep it in ~/.anneal.")] = False,
    days: Annotated[float | None, Option(help="Let it expire after so many days.")] = None,
    model: Annotated[str | None, Option(help="A litellm model, for what fits no common form.")] = None,
    yes: Annotated[bool, Option("--yes", help="Approve and release it without asking.")] = False,
) -> None:
    """Turn a correction, in your own words, into checks on an agent."""
    options = _in_project(options)
    until = remarks.expiry_in(days)
    if yes and not words:
        raise InputError("--yes is for words that you give yourself", hint="review the others, or `anneal approve ID`")
    said = remarks.gather(options.folder, words or (), transcript or ())
    if personal:
        options = replace(options, workspace=sessions.personal_workspace(), process=None)
    with Workspace(options.folder, create=personal, private=personal) as workspace:
        proposed, one_off, notes = remarks.propose(
            workspace, options.process, said, model=model, until=until, release=yes, with_pending=not words
        )
        if options.printed({"rules": [rule.to_data() for rule in proposed], "one_off": one_off, "notes": notes}):
            return
        for line in [*notes, *(f"A one-off remark, so no rule was made: {remark}" for remark in one_off)]:
            say((line, "yellow"))
        if not (proposed or one_off):
            say("There is no new rule.")
        for _, group in groupby(proposed, lambda rule: rule.check.words):
            _review(workspace, options.process, list(group), personal)


def _review(workspace: Workspace, process: str | None, group: list[ChatRule], personal: bool) -> None:
    """Show the rules of one sentence, and approve or reject them all on one key press."""
    say((f'"{group[0].check.words}"', "bold"))
    for rule in group:
        _show(rule)
    if not (keys := [rule.version.key for rule in group if rule.is_pending]):
        return
    if not _has_keyboard():
        again = "anneal tell --personal" if personal else "anneal tell"
        say(f"To enforce it, say it again with --yes, or run `{again}` at a terminal.")
        return
    say("Enforce it? [y]es, [n]o, any other key for later")
    db, key = JobTransactions(workspace, process, local_user()), typer.getchar().lower()
    if key == "y":
        rules.enact(db, keys)
        say("It is in force.")
    elif key == "n":
        with db.writing() as tx:
            rules.reject(tx, keys)
        say("Rejected.")


def _has_keyboard() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _show(rule: ChatRule) -> None:
    views.headline(rule.version, indent=2)
    caveats = {
        "hint": "Nothing can check this, so it is only a hint: the agent is reminded, and never stopped.",
        "judged": "A model judges this at each finish. It is sent the added lines, and may be wrong.",
        "passes": f"Approving this lets ANNEAL run `{rule.check.subject}` in the project at each finish.",
    }
    lines = [caveats[rule.check.kind]] if rule.check.kind in caveats else []
    if rule.support > 1:
        lines.append(f"Said {rule.support} times.")
    lines += [f"It supersedes {id}." for id in rule.version.patch.supersedes]
    say(sentence(rule.version.patch.rule), indent=4)
    if objections := (rule.version.assessment or {}).get("objections"):
        lines += [f"At its last check (`anneal show {rule.version.key}` checks it now):", *objections]
        lines.append("If this process is another agent's, give the rule one of its own with --process.")
    for example in rule.version.patch.examples:
        facts = example.args or example.context.get("project") or example.reply or ""
        say((f"{'passes' if example.expect == 'allow' else 'fails':7}{views.brief(facts)}", "dim"), indent=4)
    for line in lines:
        say((line, "yellow"), indent=4)


@command(app)
def verify(
    options: Options,
    base: Annotated[str | None, Option(metavar="COMMIT", help="Count changes from here. [default: HEAD]")] = None,
) -> None:
    """Check the project against the rules for an agent's finish. It suits pre-commit and CI."""
    options, root = _in_project(options), folders.current_checkout()
    failures, unchecked, problems = verification.verify_project(root, base, options.folder, options.process)
    with options.reading() as tx:
        paused = processes.is_paused(tx)
    data = {"ok": not failures, "failures": list(map(asdict, failures)), "unchecked": unchecked, "paused": paused}
    if not options.printed(data | {"problems": problems}):
        for problem in problems:
            say(("warning: ", "yellow"), problem)
        if paused:
            say(("not checked: ", "yellow"), "the process is paused, so all but its essential rules are off")
        for failure in failures:
            say(("failed: ", "red"), str(failure))
        for id in unchecked:
            say(("not checked: ", "yellow"), f"{id} needs an agent's session, or a model that answers")
        say(f"{counted(len(failures), 'check')} failed." if failures else "No check failed.")
    if failures:
        raise typer.Exit(SAYS_NO)


@command(hook_app)
def install(options: Options) -> None:
    """Add the hooks to this project's .claude/settings.local.json, and keep all else in it."""
    options, path = _in_project(options), _from_here(folders.SETTINGS)
    settings = hook_settings.with_hooks(path, options.folder, options.process)
    with Workspace(options.folder, create=True) as workspace, workspace.writing(options.process):
        hook_settings.save(path, settings)
    if not options.printed({"settings": str(path), "events": list(hook_settings.TIMEOUTS)}):
        say(f"The hooks are in {path}. Start a new session of Claude Code to use them.")


@command(hook_app)
def uninstall(options: Options) -> None:
    """Take the hooks out again. The rules stay."""
    if (path := _from_here(folders.SETTINGS)).exists():
        hook_settings.save(path, hook_settings.without_hooks(path))
    if not options.printed({"settings": str(path), "events": []}):
        say(f"{path} has no hook of ANNEAL's.")


@command(hook_app)
def run(options: Options) -> None:
    """Answer one event of Claude Code's, read from standard input."""
    raise typer.Exit(hook.run(options.workspace, options.process))
