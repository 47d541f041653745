"""`anneal demo`: a patch from correction to rollback, through the same use cases as the other commands."""

import shlex
import shutil
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from anneal import Decision, Interceptor
from anneal.cli.demo import live
from anneal.cli.demo.help_desk import Ticket, past_tickets, work
from anneal.console import views
from anneal.console.options import Options, command, new_app
from anneal.console.terminal import say
from anneal.errors import InputError
from anneal.model.calls import call_text
from anneal.model.episode import Correction
from anneal.model.findings import FindingsError
from anneal.model.versions import Provenance
from anneal.runtime.bundles.sources import read_graph, read_patches
from anneal.runtime.extras import load_extra
from anneal.runtime.files import example
from anneal.services import corrections, episodes, graphs, lessons, proposals, releases, reviews, withdrawals
from anneal.services.unlocked import JobTransactions
from anneal.services.workspace import Workspace

app = new_app()
FOLDER = Path("anneal-demo")
PROCESS = "support"  # as the example graph names it
MARKER = "made-by-anneal-demo"


@command(app)
def demo(
    options: Options,
    model: Annotated[
        str | None, Option(metavar="NAME", help="Correct this litellm model, and compare with a line in its prompt.")
    ] = None,
) -> None:
    """Watch a mistake become a released patch. It is corrected, learned, proved, released and rolled back.

    Leaves a workspace in anneal-demo.
    """
    if model:
        load_extra("litellm", "models")  # before an earlier demo's folder is replaced
    folder = options.workspace or FOLDER
    if (folder / MARKER).exists():
        shutil.rmtree(folder)
    elif folder.exists() and any(folder.iterdir()):
        raise InputError("this folder is in use", place=str(folder), hint="give the demo a new one with --workspace")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).write_text("The next `anneal demo` replaces this folder.\n")
    with (
        Workspace(folder, create=True, private=True, process=PROCESS) as workspace,
        redirect_stdout(StringIO()) if options.as_json else nullcontext(),
    ):
        result = live.run_demo(workspace, model, _chapters()) if model else _run_demo(workspace)
    if not options.printed({"workspace": str(folder), "simulated": not model} | result):
        say(("\nExplore what it left:", "bold"))
        say(f"export ANNEAL_WORKSPACE={shlex.quote(str(folder))}", indent=3)
        shown = result["proposed"] if model else [result["learned"]]
        for line in ("patches", *(f"show {id}" for id in shown), "graph show", "audit"):
            say(f"anneal {line}", indent=3)
        say(("Or in the browser, by the log-in link that this prints:", "bold"))
        say(f"anneal serve --workspace {shlex.quote(str(folder))}", indent=3)


def _chapters() -> Callable[..., None]:
    numbers = iter(range(1, 100))

    def chapter(title: str, *commands: str) -> None:
        say((f"\n{next(numbers)}. {title}", "bold"))
        for line in commands:
            say((f"$ anneal {line}", "dim"), indent=3)

    return chapter


def _send(workspace: Workspace, ticket: Ticket, outcome: str | None = None) -> Decision:
    with Interceptor.load(workspace.folder, record=False) as interceptor:
        decision, episode = work(interceptor, ticket)
    with workspace.writing() as tx:
        episodes.add(tx, [episode | {"outcome": outcome}])
    return decision


def _show(ticket: Ticket, decision: Decision) -> str:
    say(f"The agent sends {ticket}, to team A.", indent=3)
    views.decision(decision, indent=3)
    return decision.kind


def _run_demo(workspace: Workspace) -> dict[str, Any]:
    chapter = _chapters()
    say("A help desk's agent routes tickets. The agent here is simulated by a script; all else is the real thing.")
    graph = read_graph(example("graph_schemas/support.yaml"))
    with workspace.writing(named_in_file=graph.process) as tx:
        graphs.add_graph(tx, graph)
    db = JobTransactions(workspace, tx.process, tx.actor)
    for ticket in past_tickets():
        _send(workspace, ticket, "success")

    chapter(f"After {len(past_tickets())} good tickets, the agent makes a mistake")
    wrong = Ticket("T-41", "VIP", 80, "delivery")
    before = _show(wrong, _send(workspace, wrong, "failure"))

    right = {"tool": "assign_ticket", "args": {"ticket": wrong.id, "group": "B"}}
    typed = shlex.quote(call_text("assign_ticket", right["args"]))
    chapter("A person corrects it, once", f"correct {wrong.id} --step 1 --instead {typed}", "learn")
    with workspace.writing() as tx:
        corrections.correct(tx, [(None, Correction.of({"wrong": wrong.id, "step": 1, "instead": [right]}))])
    [learned] = lessons.learn_patches(db).proposed
    views.assessment(learned, indent=3)
    for line in learned.impact.summary():
        say((line, "dim"), indent=5)

    id = learned.version.id
    chapter("A reviewer approves the patch, and releases it", f"approve {id}", f"rollout {id} --percent 100")
    reviews.approve(db, [id])
    [released] = releases.release(db, [id], 100).versions
    views.headline(released, indent=3)

    [second] = [located.patch for located in read_patches([example("patches/billing-to-finance.yaml")])]
    chapter("A second patch looks harmless, and is refused", f"propose {second.id}.yaml", f"approve {second.id}")
    [proposed] = proposals.propose(db, [(second, Provenance())]).new
    views.assessment(proposed, indent=3)
    refusal = None
    try:
        reviews.approve(db, [second.id])
    except FindingsError as error:
        say(("refused: ", "red"), refusal := error.message, indent=3)

    chapter("On a new ticket, the same mistake is stopped")
    new = Ticket("T-42", "VIP", 310, "account")
    during = _show(new, _send(workspace, new, "success"))

    chapter("A rollback restores the earlier behaviour at once", f"rollback {id}")
    withdrawals.roll_back(db, id, reason="to show how")
    last = Ticket("T-43", "VIP", 95, "billing")
    after = _show(last, _send(workspace, last, "failure"))
    return {"learned": id, "refusal": refusal, "decisions": {"before": before, "released": during, "after": after}}
