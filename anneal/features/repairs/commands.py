"""Commands that learn from past repairs and reuse them. What needs the `repairs` extra is imported on use."""

import sys
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from anneal.conditions.values import read_args
from anneal.console.options import SAYS_NO, Options, command, new_app
from anneal.console.terminal import say, table
from anneal.errors import InputError
from anneal.features.repairs import expect_extra, observer
from anneal.features.repairs.repository import root_of
from anneal.runtime.files import read_text
from anneal.runtime.llm import model_named
from anneal.services.workspace import Workspace
from anneal.text import counted

app = new_app("Learn from past code repairs, and reuse them.")
ProjectOption = Annotated[Path, Option(help="A folder in the git repository.")]


@command(app)
def learn(
    options: Options,
    revisions: Annotated[
        list[str] | None, Argument(help="Commits or ranges. By default, those whose messages speak of a fix.")
    ] = None,
    episodes: Annotated[bool, Option("--episodes", help="Learn from the stored successful episodes.")] = False,
    project: ProjectOption = Path(),
) -> None:
    """Keep past fixes as experiences, and put a hint for each up for review."""
    expect_extra()
    from anneal.features.repairs import experiences

    with options.reading() as tx:
        found, root = experiences.find_fixes(tx, project, revisions or [], in_episodes=episodes)
    learned = experiences.keep(options, fixes := [fix for fix in found if fix])
    doubted = experiences.review(options, root) if root else []
    if options.printed(learned._asdict() | {"read": len(found), "skipped": len(found) - len(fixes)}):
        return
    say(f"Read {len(found):,}: {learned.known:,} known, {len(found) - len(fixes):,} with no small change to the code.")
    say(f"{counted(len(learned.new), 'new experience')}, and {len(learned.merged):,} made more general.")
    if learned.new or learned.merged:
        say("Their hints are pending. Next: anneal repair list, anneal approve ID")
    if doubted:
        say(f"{len(doubted):,} marked for another look; `anneal repair review` says why.")


@command(app)
def suggest(
    options: Options,
    failure: Annotated[str | None, Argument(help="A file with the test output or the report, or - to pipe it.")] = None,
    test: Annotated[
        str | None, Option(metavar="COMMAND", help="Try candidates in a copy until this shell command passes.")
    ] = None,
    model: Annotated[str | None, Option(help="A litellm model, to order the candidates.")] = None,
    project: ProjectOption = Path(),
) -> None:
    """Print a diff that may repair a failure. The project itself is never changed."""
    output = _piped() if failure == "-" else read_text(failure) if failure else ""
    if not (output.strip() or test):
        raise InputError("there is no failure to repair", hint="name a file with the output, or give --test COMMAND")
    expect_extra()
    from anneal.features.repairs import suggestions

    with options.reading() as tx:
        found = suggestions.suggest(tx, root_of(project), output, test or None, model_named(model) if model else None)
    if found.trials:
        with options.writing() as tx:
            suggestions.record(tx, found)
    for trouble in dict.fromkeys(found.model_failures):
        say(("model: ", "yellow"), trouble, error=True)
    data = {"suggestions": list(map(asdict, found.suggestions)), "similar": found.similar, "trials": len(found.trials)}
    if not options.printed(data):
        verdict = f"Passes the tests, after {counted(len(found.trials), 'trial')}" if test else "Not tested"
        for suggestion in found.suggestions:
            say(f"{verdict}. From {', '.join(suggestion.experiences)}:", error=True)
            _print_diff(suggestion.diff)
        if not found.suggestions:
            verdict = f"{counted(len(found.trials), 'trial')}, and none passed" if found.trials else "No pattern fits"
            say(f"{verdict}. Nearest experiences: {', '.join(found.similar) or 'none'}", error=True)
    if not found.suggestions:
        raise typer.Exit(SAYS_NO)


def _piped() -> str:
    return sys.stdin.buffer.read().decode(errors="replace")


def _print_diff(diff: str) -> None:
    """A pipe gets the exact bytes, for `git apply`."""
    if sys.stdout.isatty():
        say(diff.replace("\r\n", "\n"))
    else:
        sys.stdout.buffer.write(diff.encode())
        sys.stdout.flush()


@command(app, "list")
def list_(options: Options, id: Annotated[str | None, Argument(help="Show this one in full.")] = None) -> None:
    """List the newest experiences with their record, or show one with its patterns and pitfalls."""
    expect_extra()
    from anneal.features.repairs import experiences

    with options.reading() as tx:
        rows = experiences.described(tx, id)
    if options.printed(rows):
        return
    cells = (
        [r["id"], r["status"], str(len(r["fixes"])), f"{r['worked']} of {r['tried']}", r["problem"], r["doubt"] or ""]
        for r in rows
    )
    table(["experience", "hint", "fixes", "worked", "problem", "needs a look"], cells)
    if not id:
        return
    for row in rows:
        for pattern in row["patterns"]:
            _section("Pattern", pattern["before"])
            _section("becomes", pattern["after"])
            _section("where", "\n".join(pattern["preconditions"]))
        for fix in row["fixes"]:
            _section(f"From {fix['source']} {fix['origin']}", fix["diff"].rstrip())
        for pitfall in row["pitfalls"]:
            _section("Pitfall", pitfall)


def _section(title: str, text: str) -> None:
    if text:
        say((title, "bold"))
        for line in text.splitlines():
            say(line, indent=2)


@command(app)
def review(options: Options, project: ProjectOption = Path()) -> None:
    """Mark for another look the experiences that keep failing, or whose fixes the project has since changed."""
    expect_extra()
    from anneal.features.repairs import experiences

    doubted = experiences.review(options, root_of(project))
    if options.printed([{"id": experience.id, "doubt": experience.doubt} for experience in doubted]):
        return
    for experience in doubted:
        say((experience.id, "bold"), f": {experience.doubt}")
    say("Take one out with: anneal retire ID, or reject if it is pending" if doubted else "None needs another look.")


@command(app)
def observe(options: Options) -> None:
    """For hooks: read a test run as JSON on standard input. Advise if it failed; learn if it turned green."""
    if not (isinstance(data := read_args(_piped()), dict) and data):
        raise InputError("standard input is not a JSON object", hint="give project, session, command, output, passed")
    seen, observed = observer.SuiteRun.of(data), observer.Observed()
    # A hook may run in any folder, so a relative workspace that no option names is the project's.
    folder = options.workspace or Path(seen.project) / options.folder
    if folder.is_dir() and find_spec("libcst") and find_spec("numpy"):
        with Workspace(folder) as workspace:
            observed = observer.observe(workspace, options.process, seen)
    if not options.printed(asdict(observed)) and observed.advice:
        say("\n\n".join(observed.advice))
