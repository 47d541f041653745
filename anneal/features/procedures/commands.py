"""The `anneal sop` commands."""

import re
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from anneal.console import views
from anneal.console.drafts import COMMAND_TOKENS, MaxTokens, ModelName, drafting_model, expect_new_file, read_tools
from anneal.console.options import SAYS_NO, Options, command, new_app
from anneal.console.terminal import progress_bar, say, table
from anneal.features.procedures import drafts, installation, policy_report, probes
from anneal.features.procedures.frames import listing
from anneal.features.procedures.procedure_file import procedure_in
from anneal.features.procedures.program import VIEWS, program_from
from anneal.features.procedures.scenarios import DISCIPLINES
from anneal.model.documents import Document, as_yaml
from anneal.model.graph import Tool
from anneal.runtime.files import read_text, write_atomically
from anneal.runtime.llm import RETRIES, model_named
from anneal.services import graphs, policy_drafts, proposals
from anneal.text import counted

app = new_app("Compile a written procedure, and choose how models see it.")
MOVE_SECONDS = 300  # a slow model must read the whole program first


@command(app)
def compile_(
    options: Options,
    file: Path,
    replace: Annotated[
        bool, Option("--replace", help="Take the place of a written graph or another procedure.")
    ] = False,
) -> None:
    """Turn a procedure into a program, a graph and pending patches."""
    procedure = procedure_in(Document(str(file), read_text(file)))
    with options.writing(procedure.process) as tx:
        added, submitted, obsolete = installation.install(tx, procedure, file.name, replace_graph=replace)
    loaded = graphs.checked(options.within(tx), added)
    new, unchanged = proposals.assessed(options.within(tx), submitted)
    data = {
        "process": tx.process,
        "version": loaded.version,
        "findings": [finding.to_data() for finding in loaded.findings],
        "proposed": [each.to_data() for each in new],
        "unchanged": [version.to_data() for version in unchanged],
        "obsolete": [version.to_data() for version in obsolete],
    }
    if options.printed(data):
        return
    sizes = f"{counted(len(procedure.goals), 'goal')} and {counted(len(procedure.rules), 'rule')}"
    say(f"Compiled {sizes} into version {loaded.version} of the graph of {tx.process}.")
    views.findings(loaded.findings)
    for assessment in new:
        if assessment.objections:
            views.assessment(assessment)
    passing = sum(not assessment.objections for assessment in new)
    say(f"Patches: {len(new)} pending, of which {passing} pass; {len(unchanged)} unchanged.")
    for version in obsolete:
        say((version.key, "bold"), f" is no longer in the procedure; `anneal retire {version.id}` ends it.")
    if new:
        say("Next: `anneal approve --all-passing`, then `anneal rollout --all-approved --shadow` or `--percent N`.")


@command(app)
def show(options: Options) -> None:
    """Print the program, as a model reads it in the flat view."""
    with options.reading() as tx:
        compiled = installation.stored(tx)
    text = listing(program_from(compiled.to_data()))
    if not options.printed({"program": text, "views": compiled.views}):
        print(text)


@command(app)
def draft(
    options: Options,
    policy: Path,
    model: ModelName,
    output: Annotated[Path | None, Option(help="Write a procedure to this new file, and propose nothing.")] = None,
    tools: Annotated[Path | None, Option(help="Tool definitions, for the draft to use.")] = None,
    max_tokens: MaxTokens = COMMAND_TOKENS,
) -> None:
    """Have a model turn a policy in prose into pending patches. With --output, into a procedure to compile."""
    text, defined = read_text(policy), read_tools(tools) if tools else {}
    if output:
        _draft_procedure(options, text, defined, model, max_tokens, output)
        return
    with options.reading() as tx:
        drafted = policy_drafts.draft(tx, text, defined, drafting_model(model, max_tokens, tx.folder))
    proposed = policy_drafts.propose_draft(options, drafted)
    if not options.printed(policy_report.to_data(drafted, proposed)):
        policy_report.show(drafted, proposed)
    for failure in drafted.failures:
        say(("model: ", "yellow"), failure, error=True)
    if drafted.failures:
        raise Exit(SAYS_NO)


def _draft_procedure(
    options: Options, policy: str, tools: dict[str, Tool], model: str, max_tokens: int, output: Path
) -> None:
    expect_new_file(output)
    name = re.sub(r"\W", "_", output.stem, flags=re.ASCII).lstrip("0123456789")[:60] or "procedure"
    found = drafts.draft(name, policy, tools, drafting_model(model, max_tokens, options.folder))
    write_atomically(output, f"{as_yaml(found.procedure.to_data())}\n".encode())
    rules = len(found.procedure.rules)
    if not options.printed({"output": str(output), "rules": rules, "repairs": found.repairs, "faults": found.faults}):
        say(f"Wrote {counted(rules, 'rule')} to {output}. Review it, then `anneal sop compile {output}`.")
    for fault in found.faults:
        say(("still wrong: ", "yellow"), fault, error=True)
    if found.faults:
        raise Exit(SAYS_NO)


@command(app)
def probe(
    options: Options,
    model: ModelName,
    scenarios: Annotated[int, Option(min=1, help="At most this many, each asked under three views.")] = 60,
) -> None:
    """Measure how a model follows the procedure under each view, and enable paging for it if it gains."""
    with options.reading() as tx:
        compiled = installation.stored(tx)
    with progress_bar() as progress:  # outside any transaction, since a rollback must not wait for a model
        ask = model_named(model, timeout=MOVE_SECONDS, retries=RETRIES)
        result = probes.probe(program_from(compiled.to_data()), ask, scenarios, progress)
    with options.writing() as tx:
        installation.record_probe(tx, compiled, model, result)
    if options.printed({"model": model} | result.to_data()):
        return
    rows = ([view, *("{}/{}".format(*result.score(view, kind)) for kind in (*DISCIPLINES, None))] for view in VIEWS)
    table(["view", *DISCIPLINES, "all"], rows)
    for view in VIEWS[1:]:
        say(f"{view}: {result.objection(view) or 'it does better than flat'}.")
    say(f"{model} gets the {result.view} view.")
