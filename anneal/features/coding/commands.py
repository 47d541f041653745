"""The commands `anneal tell`, `anneal verify` and `anneal hook`."""

import os
import sys
from dataclasses import asdict, replace
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from anneal.console.drafts import COMMAND_TOKENS, MaxTokens, drafting_model
from anneal.console.options import SAYS_NO, Options, command, new_app
from anneal.console.terminal import progress_bar, say
from anneal.errors import InputError
from anneal.features.coding import folders, hook, hook_settings, remarks, review, sessions, verification
from anneal.features.coding.chat.model_checks import JudgeModel
from anneal.features.coding.rule_files import following
from anneal.features.coding.rule_files.following import FollowedFiles
from anneal.features.coding.rule_files.report import FileReport
from anneal.features.coding.rules import ChatRule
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
    file: Annotated[
        list[Path] | None, Option(metavar="PATH", help="A rule file such as CLAUDE.md, or a folder.")
    ] = None,
    transcript: Annotated[list[Path] | None, Option(metavar="FILE", help="Find the corrections in this.")] = None,
    personal: Annotated[bool, Option("--personal", help="For all your projects: keep it in ~/.anneal.")] = False,
    days: Annotated[float | None, Option(help="Let it expire after so many days.")] = None,
    model: Annotated[str | None, Option(help="A litellm model, for what fits no common form.")] = None,
    max_tokens: MaxTokens = COMMAND_TOKENS,
    description: Annotated[bool, Option("--description", help="Show a file's lines that are no rules too.")] = False,
    yes: Annotated[bool, Option("--yes", help="Approve and release it without asking.")] = False,
) -> None:
    """Turn a rule file, or a correction in your own words, into checks on an agent."""
    options = _in_project(options)
    until = remarks.expiry_in(days)
    if file and (words or transcript):
        raise InputError("--file takes no words or transcript beside it", hint="give --file before each file")
    if yes and not (words or file):
        hint = "review the others, or `anneal approve ID`"
        raise InputError("--yes is for words or files that you give yourself", hint=hint)
    said = [] if file else remarks.gather(options.folder, words or (), transcript or ())
    if personal:
        options = replace(options, workspace=sessions.personal_workspace(), process=None)
    with Workspace(options.folder, create=personal, private=personal) as workspace:
        db = JobTransactions(workspace, options.process, local_user())
        judge = JudgeModel(model, drafting_model(model, max_tokens, workspace.folder), _announce) if model else None
        if file:
            with progress_bar() as progress:
                working = replace(db, progress=progress)
                followed = following.follow(working, file, personal=personal, model=judge, until=until)
                if yes:
                    review.accept(working, followed)
            _report(options, db, followed, with_description=description, may_ask=not yes)
            return
        with progress_bar() as progress:
            proposed, one_off, notes = remarks.propose(
                replace(db, progress=progress), said, model=judge, until=until, release=yes, with_pending=not words
            )
        if options.printed({"rules": [rule.to_data() for rule in proposed], "one_off": one_off, "notes": notes}):
            return
        for line in [*notes, *(f"A one-off remark, so no rule was made: {remark}" for remark in one_off)]:
            say((line, "yellow"))
        if not (proposed or one_off):
            say("There is no new rule.")
        for _, group in groupby(proposed, lambda rule: rule.check.words):
            _review(db, list(group), personal)


def _announce(text: str) -> None:
    say(text, error=True)


def _report(
    options: Options, db: JobTransactions, followed: FollowedFiles, *, with_description: bool, may_ask: bool
) -> None:
    report = FileReport(db, followed)
    if options.as_json:
        options.printed(report.to_data())
        return
    report.show(with_description=with_description)
    if may_ask and _has_keyboard():
        review.decide_files(db, followed)
    review.show_what_waits(db, followed)


def _review(db: JobTransactions, group: list[ChatRule], personal: bool) -> None:
    review.show(group)
    if not (pending := [rule for rule in group if rule.is_pending]):
        return
    if _has_keyboard():
        review.decide(db, pending)
        return
    effect = "puts the check in force" if any(rule.is_checked for rule in pending) else "has the agent reminded of it"
    say(f"It is pending. --yes {effect}, and `anneal tell{' --personal' * personal}` at a terminal reviews it.")


def _has_keyboard() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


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
    if options.folder.name == folders.WORKSPACE and not (ignore := options.folder / ".gitignore").exists():
        ignore.write_text("# Sessions are recorded here, and an agent's `git add -A` must not commit them.\n*\n")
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
