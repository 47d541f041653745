"""`anneal tell`, `anneal verify` and `anneal hook`"""

import sys
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from anneal.console import views
from anneal.console.options import SAYS_NO, Options, command, new_app
from anneal.console.terminal import say
from anneal.errors import InputError
from anneal.features.coding import hook, hook_settings, rules, sessions, verification
from anneal.features.coding.chat import compiler, detector
from anneal.features.coding.claude_code import bundles_for
from anneal.features.coding.project import Project, commit_of
from anneal.features.coding.rules import Said, Told
from anneal.model.english import sentence
from anneal.runtime.interceptor import Interceptor
from anneal.runtime.llm import model_named
from anneal.services import reviews
from anneal.services.workspace import Workspace
from anneal.store import processes
from anneal.text import counted

MAX_WORDS = 5000  # characters
MAX_DAYS = 36500

app = new_app()
hook_app = new_app("Enforce the rules in Claude Code.")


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
    if days is not None and not 0 < days <= MAX_DAYS:
        raise InputError(f"a rule cannot last {days:g} days", hint=f"give more than 0, and {MAX_DAYS:,} at most")
    if yes and not words:
        raise InputError("--yes is for words that you give yourself", hint="review the others, or `anneal approve ID`")
    heard = [] if words or transcript else sessions.overheard(options.folder)
    said = [*_given(words), *rules.said_in(transcript or ()), *(Said(e["sentence"], e["session"]) for _, e in heard)]
    if personal:
        options = replace(options, workspace=sessions.personal_workspace(), process=None)
    with Workspace(options.folder, create=personal, private=personal) as workspace:
        until = (datetime.now(UTC) + timedelta(days)).replace(microsecond=0) if days else None
        judge = compiler.Judge(model, model_named(model)) if model else None
        readings = [compiler.read([each.sentence], workspace.settings.chat, model=judge, until=until) for each in said]
        with workspace.writing(options.process) as tx:
            pairs = [(rule, each.session) for each, read in zip(said, readings, strict=True) for rule in read.rules]
            keys = {version.key for rule, session in pairs if (version := rules.tell(tx, rule, session))}
            told = [t for t in rules.rules(tx) if t.version.key in keys or (not words and _waits(t))]
            if yes:
                rules.enact(tx, [t.version.key for t in told if t.version.key in keys and _waits(t)])
        for path, _ in heard:
            path.unlink(missing_ok=True)
        with workspace.reading(options.process) as tx:
            told = [t for t in rules.rules(tx) if t.version.key in {each.version.key for each in told}]
        one_off, notes = [s for r in readings for s in r.one_off], [note for r in readings for note in r.notes]
        if options.printed({"rules": [each.to_data() for each in told], "one_off": one_off, "notes": notes}):
            return
        for line in [*notes, *(f"A one-off remark, so no rule was made: {remark}" for remark in one_off)]:
            say((line, "yellow"))
        if not (told or one_off):
            say("There is no new rule.")
        for _, group in groupby(told, lambda each: each.check.words):
            _review(workspace, options.process, list(group), personal)


def _given(words: list[str] | None) -> list[Said]:
    text = " ".join(words or ()).encode(errors="replace").decode()
    found = detector.sentences(text) if len(text) <= MAX_WORDS else []
    if words and not found:
        hint = 'such as: anneal tell "never run pip install"'
        raise InputError(f"give the rule in words, of {MAX_WORDS:,} characters at most", hint=hint)
    return [Said(each) for each in found]


def _waits(told: Told) -> bool:
    return told.version.status == "pending"


def _review(workspace: Workspace, process: str | None, group: list[Told], personal: bool) -> None:
    """One key decides all the rules of one sentence."""
    say((f'"{group[0].check.words}"', "bold"))
    for told in group:
        _show(told)
    if not (keys := [told.version.key for told in group if _waits(told)]):
        return
    if not _has_keyboard():
        say(f"To enforce it, say it again with --yes, or run `anneal tell{' --personal' * personal}` at a terminal.")
        return
    say("Enforce it? [y]es, [n]o, any other key for later")
    if (key := typer.getchar().lower()) in ("y", "n"):
        with workspace.writing(process) as tx:
            if key == "y":
                rules.enact(tx, keys)
            for name in keys if key == "n" else ():
                reviews.reject(tx, name)
        say("It is in force." if key == "y" else "Rejected.")


def _has_keyboard() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _show(told: Told) -> None:
    views.headline(told.version, indent=2)
    remarks = {
        "hint": "Nothing can check this, so it is only a hint: the agent is reminded, and never stopped.",
        "judged": "A model judges this at each finish. It is sent the added lines, and may be wrong.",
        "passes": f"Approving this lets ANNEAL run `{told.check.subject}` in the project at each finish.",
    }
    lines = [remarks.get(told.check.kind), told.support > 1 and f"Said {told.support} times."]
    lines += [f"It supersedes {id}." for id in told.version.patch.supersedes]
    say(sentence(told.version.patch.rule), indent=4)
    if objections := (told.version.assessment or {}).get("objections"):
        lines += [*objections, "If this process is another agent's, give the rule one of its own with --process."]
    for example in told.version.patch.examples:
        facts = example.args or example.context.get("project") or example.reply or ""
        say((f"{'passes' if example.expect == 'allow' else 'fails':7}{views.brief(facts)}", "dim"), indent=4)
    for line in lines:
        if isinstance(line, str):
            say((line, "yellow"), indent=4)


@command(app)
def verify(
    options: Options,
    base: Annotated[str | None, Option(metavar="COMMIT", help="Count changes from here. [default: HEAD]")] = None,
) -> None:
    """Check the project in this folder against the rules for an agent's finish. It suits pre-commit and CI."""
    commit = commit_of(Path.cwd(), base) if base else None
    if base and not commit:
        raise InputError(f"git knows no commit {base!r} here", hint="give a branch, a tag or a hash")
    project = Project(Path.cwd(), commit)
    runs = [Interceptor(bundle).start("verify") for bundle in bundles_for(options.folder, options.process)]
    verdicts = [verification.verify(run, project) for run in runs]
    failures = [failure for verdict in verdicts for failure in verdict.failures]
    unchecked = [id for verdict in verdicts for id in verdict.unchecked]
    with options.reading() as tx:
        paused = processes.is_paused(tx)
    data = {"ok": not failures, "failures": list(map(asdict, failures)), "unchecked": unchecked, "paused": paused}
    if not options.printed(data):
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
    settings = hook_settings.with_hooks(hook_settings.SETTINGS, options.folder, options.process)
    with Workspace(options.folder, create=True) as workspace, workspace.writing(options.process):
        hook_settings.save(hook_settings.SETTINGS, settings)
    if not options.printed({"settings": str(hook_settings.SETTINGS), "events": list(hook_settings.TIMEOUTS)}):
        say(f"The hooks are in {hook_settings.SETTINGS}. Start a new session of Claude Code to use them.")


@command(hook_app)
def uninstall(options: Options) -> None:
    """Take the hooks out again. The rules stay."""
    if hook_settings.SETTINGS.exists():
        hook_settings.save(hook_settings.SETTINGS, hook_settings.without_hooks(hook_settings.SETTINGS))
    if not options.printed({"settings": str(hook_settings.SETTINGS), "events": []}):
        say(f"{hook_settings.SETTINGS} has no hook of ANNEAL's.")


@command(hook_app)
def run(options: Options) -> None:
    """Answer one event of Claude Code's, read from standard input."""
    raise typer.Exit(hook.run(options.workspace, options.process))
