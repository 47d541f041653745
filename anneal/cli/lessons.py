"""Commands that learn."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from anneal.cli.patches import report
from anneal.console import views
from anneal.console.drafts import COMMAND_TOKENS, MaxTokens, drafting_model
from anneal.console.options import Options, command, new_app
from anneal.console.terminal import say
from anneal.errors import InputError
from anneal.model.bundle import gc_paused
from anneal.runtime.files import read_text
from anneal.services import lessons, questions
from anneal.services.skipped_look_ups import gaps_of
from anneal.text import counted

app = new_app()
SHOWN_VERDICTS = 10


@command(app)
def learn(
    options: Options,
    model: Annotated[str | None, Option(help="A litellm model that writes the rule for each correction.")] = None,
    policy: Annotated[list[Path] | None, Option(help="A file with the written policy, as more evidence.")] = None,
    everything: Annotated[
        bool, Option("--all", help="Search the whole of a large history, even if there are new corrections.")
    ] = False,
    max_tokens: MaxTokens = COMMAND_TOKENS,
) -> None:
    """Learn patches from corrections, tool errors and failures. They are put up for review."""
    text = "\n\n".join(map(read_text, policy or ()))
    options.collect()
    drafter = drafting_model(model, max_tokens, options.folder) if model else None
    with gc_paused():
        learned = lessons.learn_patches(options, model=drafter, policy=text, everything=everything)
    proposed, verdicts, suggestions, corrections_only = learned
    if corrections_only:
        say("Learned from the new corrections alone. `anneal learn --all` searches the whole history.", error=True)
    for failure in suggestions.failures:
        say(("model: ", "yellow"), failure, error=True)
    for correction, reason in suggestions.declined.items():
        say(("model: ", "yellow"), f"{correction}: it cannot state the rule: {reason}", error=True)
    suggested = [each.patch.to_data() for each in suggestions.patches]
    if options.printed(learned.to_data() | {"suggested": suggested, "declined": suggestions.declined}):
        return
    if model:
        say(f"{model} wrote {counted(len(suggestions.patches), 'patch')} that passed the checks and the replay.")
    gaps = gaps_of(options, [each.version for each in proposed])
    for assessment in proposed:
        views.assessment(assessment)
        views.gaps(gaps[assessment.version.key], 2)
    unsettled = [verdict for verdict in verdicts if verdict.contradicts or not verdict.covered_by]
    shown = verdicts if len(verdicts) <= SHOWN_VERDICTS else sorted(unsettled, key=lambda v: not v.contradicts)
    for verdict in shown[:SHOWN_VERDICTS]:
        say(f"{verdict.correction}: ", views.verdict(asdict(verdict)))
        views.verdict_details(asdict(verdict), indent=2)
    if len(verdicts) > SHOWN_VERDICTS:
        covered = sum(bool(verdict.covered_by) for verdict in verdicts)
        say(f"{covered:,} of {len(verdicts):,} corrections are covered; `anneal corrections` lists them all.")
    advice = " Next: anneal show ID, anneal approve ID" if proposed else ""
    say(f"Proposed {counted(len(proposed), 'patch')}.{advice}")


@command(app)
def ask(
    options: Options,
    id: Annotated[str | None, Argument(help="By default, each learned patch that is pending.")] = None,
    answer: Annotated[bool | None, Option("--yes/--no", help="Answer the question about ID.")] = None,
) -> None:
    """Answer questions that settle what the evidence leaves open."""
    with options.reading() as tx:
        queue = list(questions.questions(tx, [id] if id else []))
    if answer is not None:
        if not (id and queue):
            raise InputError("there is no question to answer", hint="`anneal ask` lists them, each with its patch's id")
        report(options, questions.answer(options, queue[0], answer))
    elif options.printed([{"id": v.id, "question": q.text, "case": q.case} for v, q in queue]):
        return
    elif not queue:
        say("There is no open question.")
    elif sys.stdin.isatty():
        _interview(options, queue)
    else:
        for version, question in queue:
            say((version.id, "bold"), f": {question.text}")
        say("Answer with: anneal ask ID --yes, or --no")


def _interview(options: Options, queue: list[questions.OpenQuestion]) -> None:
    while queue:
        asked = queue.pop(0)
        say((asked.version.id, "bold"), f": {asked.question.text}")
        reply = typer.prompt("yes, no or skip", default="skip").strip().lower()
        if reply in ("y", "yes", "n", "no"):
            proposed = questions.answer(options, asked, reply.startswith("y"))
            with options.reading() as tx:
                queue[:0] = questions.questions(tx, [asked.version.id])
            report(options, proposed)
