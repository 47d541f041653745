"""The command that ranks an agent's recurring problems."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from anneal.console import insights as views
from anneal.console.drafts import COMMAND_TOKENS, MaxTokens, drafting_model, expect_new_file
from anneal.console.options import Options, command, new_app
from anneal.console.terminal import say
from anneal.errors import InputError
from anneal.learn.insights.reading import Reading
from anneal.runtime.files import read_text, write_atomically
from anneal.services import corrections
from anneal.services.insights import LAST, LIMIT, SAMPLE, Report, analyse, draft_corrections
from anneal.text import counted

app = new_app()
MOST_EPISODES = 10_000_000


@command(app)
def insights(
    options: Options,
    limit: Annotated[int, Option(min=1, help="The most problems to list.")] = LIMIT,
    last: Annotated[int, Option(min=1, max=MOST_EPISODES, help="Look at this many of the latest episodes.")] = LAST,
    model: Annotated[str | None, Option(help="A litellm model, which reads runs and drafts corrections.")] = None,
    policy: Annotated[Path | None, Option(help="What it reads them against. [default: their system prompt]")] = None,
    sample: Annotated[int, Option(min=1, max=1000, help="The most runs that it reads.")] = SAMPLE,
    output: Annotated[Path | None, Option(help="Write its drafts to this file, for `anneal correct`.")] = None,
    review: Annotated[bool, Option("--review", help="Ask about each draft, and store those that you accept.")] = False,
    max_tokens: MaxTokens = COMMAND_TOKENS,
) -> None:
    """Rank what the agent keeps getting wrong."""
    if not model and (policy or output or review):
        raise InputError("--policy, --output and --review are for a model's drafts", hint="add --model NAME")
    if review and options.as_json:
        raise InputError("--review asks questions, so it cannot print JSON", hint="use --output FILE with --json")
    text = read_text(policy) if policy else None
    if text is not None and not text.strip():
        raise InputError("the policy is empty", place=str(policy), hint="without --policy, the system prompt is used")
    if output:
        expect_new_file(output)
    options.collect()
    with options.reading() as tx:
        found = analyse(tx, last)
        report = Report(tx, found, ["--workspace", str(options.workspace)] if options.workspace else [])
        data = report.to_data(limit)
        read = (
            draft_corrections(tx, found, drafting_model(model, max_tokens, tx.folder), text, sample) if model else None
        )
    if read:
        data["reading"] = report.reading_data(read)
        if output and read.drafts:
            lines = (json.dumps(draft.correction.to_data()) + "\n" for draft in read.drafts)
            write_atomically(output, "".join(lines).encode())
    if options.printed(data):
        return
    views.report(data)
    if read:
        _offer(options, read, data["reading"]["drafts"], review)
        if output and read.drafts:
            say("Delete the lines that you disagree with, and then: ", report.command(["correct", str(output)]))


def _offer(options: Options, read: Reading, shown: list[dict[str, Any]], review: bool) -> None:
    for problem in filter(None, [*read.discarded, read.stopped]):
        say(("model: ", "yellow"), problem, error=True)
    say()
    say(f"The model read {counted(read.runs, 'run')}, and drafted {counted(len(read.drafts), 'correction')}.")
    accepted = 0
    for draft, data in zip(read.drafts, shown, strict=True):
        views.draft(data)
        if not review:
            say(("accept   ", "dim"), (data["accept"], "green"), indent=4)
        elif typer.confirm("Store this correction?", default=False):
            with options.writing() as tx:
                accepted += len(corrections.correct(tx, [(None, draft.correction)]).new)
    if read.drafts:
        say()
        say(
            f"Stored {counted(accepted, 'correction')}. Next: anneal learn" if accepted else "No draft has been stored."
        )
