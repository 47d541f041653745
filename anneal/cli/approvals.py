"""The command that lists and answers the calls which wait for a person."""

from datetime import UTC, datetime
from typing import Annotated

from typer import Argument, Option

from anneal.console import views
from anneal.console.options import Options, command, new_app
from anneal.console.terminal import say, table
from anneal.errors import InputError
from anneal.model.calls import call_text
from anneal.model.versions import standing
from anneal.services import approvals as inbox
from anneal.services.approvals import InboxItem
from anneal.services.workspace import Workspace

app = new_app()
ACTIONS = ("list", "show", "approve", "deny")


@command(app)
def approvals(
    options: Options,
    action: Annotated[str, Argument(metavar="[list|show|approve|deny]", show_default=False)] = "list",
    id: Annotated[str | None, Argument(help="The call's id, which starts with ap-.")] = None,
    reason: Annotated[str | None, Option(help="Of a denial, what the model is told.")] = None,
    all: Annotated[bool, Option("--all", help="List those that no longer wait too.")] = False,
    limit: Annotated[int, Option(min=1, max=10**9, help="How many to list.")] = 100,
) -> None:
    """List the calls that wait for a person, and approve or deny one."""
    if action.startswith("ap-") and id is None:
        action, id = "show", action
    if action not in ACTIONS or (action == "list") != (id is None):
        raise InputError("say what to do, and with which call", hint="give nothing, or show, approve or deny and an id")
    if reason is not None and action not in ("approve", "deny"):
        raise InputError("--reason goes with approve or deny")
    if id is None:
        _list(options, all, limit)
    elif action == "show":
        _show(options, id)
    else:
        with Workspace(options.folder) as workspace:
            item = inbox.give_answer(workspace, options.process, id, approved=action == "approve", reason=reason)
        if not options.printed(item.to_data()):
            lasts = "once, until" if item.call.approved else "until"
            say(f"{item.call.status.capitalize()} {lasts} {_time(item.call.expires)} UTC: {_call(item)}")


def _list(options: Options, all: bool, limit: int) -> None:
    options.collect()
    with options.reading() as tx:
        items = inbox.listing(tx, waiting=None if all else True, limit=limit)
    if options.printed([item.to_data() for item in items]):
        return
    if not items:
        say("No call waits for a person.")
        return
    rows = ([i.call.id, i.call.status, _time(i.call.asked), i.call.run, views.brief(_call(i), 70)] for i in items)
    table(["id", "status", "asked (UTC)", "run", "call"], rows)
    say(f"\nRead one with: anneal approvals show {items[0].call.id}")


def _show(options: Options, id: str) -> None:
    with Workspace(options.folder) as workspace:
        inbox.await_arrival(workspace, options.process, id, any_status=True)
    with options.reading() as tx:
        item = inbox.find(tx, id)
        if options.printed(item.in_full(tx)):
            return
        conversation, call = item.conversation(tx), item.call
    say((call.id, "bold"), f"  {call.status}  asked {_time(call.asked)} UTC")
    say(_call(item), indent=2)  # never cut short, as this is what a person approves
    if call.answered:
        word, why = "Approved" if call.approved else "Denied", f": {call.answer_reason}" if call.answer_reason else ""
        say(f"{word} by {call.answered_by}, {_time(call.answered)} UTC{why}", indent=2)
    say(("\nRule", "bold"), f"  {call.patch or ''}", f" {standing(item.rule)}" if item.rule else "")
    if item.rule:
        views.wording(item.rule, 2)
    else:
        say(call.reason or "", indent=2)
    if conversation:
        say("")
        views.episode(conversation)
    if call.status == "waiting":
        say(f"\nAnswer by {_time(call.expires)} UTC with: anneal approvals approve {call.id}, or deny")


def _call(item: InboxItem) -> str:
    return call_text(item.call.tool, item.call.args) if item.call.tool else "a call that has not been reported yet"


def _time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M}"
