"""`anneal demo --model`: a real model works the help desk, is corrected, and is measured before and after."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, Literal, NamedTuple

from anneal import Interceptor
from anneal.adapters import GovernedAgent, Governor
from anneal.cli.demo.help_desk import Ticket, example
from anneal.conditions.values import read_args
from anneal.console import views
from anneal.console.terminal import say
from anneal.model.episode import Correction
from anneal.runtime.bundles.sources import read_graph
from anneal.runtime.extras import load_extra
from anneal.runtime.llm import ModelError
from anneal.services import corrections, episodes, graphs, lessons, releases, reviews
from anneal.services.unlocked import JobTransactions
from anneal.services.workspace import Workspace

POLICY = "Groups: finance if the amount is over 1000, else B if the tier is VIP, else A."
"""The model is told the whole policy, so that any mistake is its own."""
_CALL = {"name": "assign_ticket", "arguments": '{"ticket": "T-1", "group": "A"}'}
EXAMPLE: list[dict[str, Any]] = [
    {"role": "user", "content": "Assign T-1: tier basic, amount 120."},
    {"role": "assistant", "content": None, "tool_calls": [{"id": "example", "type": "function", "function": _CALL}]},
    {"role": "tool", "tool_call_id": "example", "content": "assigned"},
    {"role": "assistant", "content": "Done."},
]
"""A worked example. Without one, a very small model talks about the call and never makes it."""


class TicketResult(NamedTuple):
    ticket: Ticket
    messages: list[dict[str, Any]]
    assigned: list[tuple[str, str]]
    """The ticket and group of each assignment that was really made."""

    @property
    def right(self) -> bool:
        return set(self.assigned) == {(self.ticket.id, right_group(self.ticket))}


def right_group(ticket: Ticket) -> str:
    return "finance" if ticket.amount > 1000 else "B" if ticket.tier == "VIP" else "A"


def tickets(first: int, amounts: Sequence[int]) -> list[Ticket]:
    categories = ("billing", "delivery", "account")
    kinds = enumerate(product(amounts, ("basic", "VIP")))
    return [Ticket(f"T-{first + n}", tier, amount, categories[n % 3]) for n, (amount, tier) in kinds]


PRACTICE = tickets(101, (40, 1500, 260, 3200, 700, 90))
NEW = tickets(201, (55, 2100, 330, 1250, 840, 150))


def work(model: str, interceptor: Interceptor, ticket: Ticket) -> TicketResult:
    assigned: list[tuple[str, str]] = []

    def assign_ticket(ticket: str, group: Literal["A", "B", "finance"]) -> str:
        """Hand a ticket to a team."""
        assigned.append((ticket, group))
        return "assigned"

    # A ticket takes a call and a closing word; the third turn allows for one failed attempt.
    agent = GovernedAgent(
        model, tools=[assign_ticket], instructions=POLICY, max_turns=3, temperature=0, max_tokens=64, drop_params=True
    )
    run = interceptor.start(ticket.id, ticket.context)
    request = f"Assign {ticket.id}: tier {ticket.tier}, amount {ticket.amount}."
    with Governor(run):
        try:
            result = TicketResult(ticket, agent.run(request, history=EXAMPLE).messages[len(EXAMPLE) :], assigned)
        except load_extra("openai", "models").OpenAIError as error:  # litellm raises these for every provider
            raise ModelError(" ".join(str(error).split())[:200], place=model) from error
    run.finish("success" if result.right else "failure")
    made = ", ".join(group for _, group in assigned) or "nobody"
    say(f"{ticket} went to {made}: ", ("right", "green") if result.right else ("wrong", "red"), indent=3)
    return result


def correction(result: TicketResult) -> Correction | None:
    """The correction of the first assignment to a wrong group, if there was one."""
    calls = [call["function"] for message in result.messages for call in message.get("tool_calls", [])]
    group = right_group(result.ticket)
    for step, call in enumerate(calls):
        args = read_args(call["arguments"])
        if call["name"] == "assign_ticket" and isinstance(args, dict) and args.get("group") != group:
            instead = [{"tool": "assign_ticket", "args": {"ticket": result.ticket.id, "group": group}}]
            return Correction.of({"wrong": result.ticket.id, "step": step, "instead": instead})
    return None


def run_demo(workspace: Workspace, model: str, chapter: Callable[..., None]) -> dict[str, Any]:
    say(f"{model} routes a help desk's tickets. A script that knows the policy corrects it, as a person would.")
    path = example("graph_schemas/support.yaml")
    graph = read_graph(path)
    with workspace.writing(named_in_file=graph.process) as tx:
        graphs.add_graph(tx, graph)
    db = JobTransactions(workspace, tx.process, tx.actor)

    with Interceptor.from_patches([], path) as unpatched:
        chapter(f"The model works {len(PRACTICE)} tickets")
        practice = [work(model, unpatched, ticket) for ticket in PRACTICE]
        chapter(f"It is measured on {len(NEW)} new ones, which the learner never sees")
        before = [work(model, unpatched, ticket) for ticket in NEW]

    corrected = [given for result in practice if not result.right and (given := correction(result))]
    chapter(f"Its wrong assignments among the first tickets are corrected ({len(corrected)})", "learn")
    with workspace.writing() as tx:
        episodes.add(tx, [_episode(result, model) for result in practice])
        corrections.correct(tx, [(None, given) for given in corrected])
    proposed = lessons.learn_patches(db).proposed
    for assessment in proposed:
        views.assessment(assessment, indent=3)

    chapter("What passes the checks is released", "approve --all-passing", "rollout --all-approved --percent 100")
    approved = reviews.approve_passing(db).approved
    released = releases.release(db, None, 100).versions if approved else []
    for version in released:
        views.headline(version, indent=3)

    chapter("It works the new tickets again")
    with Interceptor.load(workspace.folder) as interceptor:
        after = [work(model, interceptor, ticket) for ticket in NEW]
    rounds = {"practice": practice, "before": before, "after": after}
    scores = {name: _score(result) for name, result in rounds.items()}
    say(
        (
            f"\nRight on {len(NEW)} new tickets: {scores['before']['right']} before, {scores['after']['right']} after.",
            "bold",
        )
    )
    say(f"Assigned more than once: {scores['before']['repeated']} before, {scores['after']['repeated']} after.")
    learned = {"proposed": [one.version.id for one in proposed], "released": [version.id for version in released]}
    return {"model": model, "corrections": len(corrected)} | learned | scores


def _episode(result: TicketResult, model: str) -> dict[str, Any]:
    ticket, outcome = result.ticket, "success" if result.right else "failure"
    return {"id": ticket.id, "context": ticket.context, "messages": result.messages, "model": model, "outcome": outcome}


def _score(results: Sequence[TicketResult]) -> dict[str, int]:
    right, unassigned = sum(result.right for result in results), sum(not result.assigned for result in results)
    repeated = sum(len(result.assigned) > 1 for result in results)
    return {
        "right": right,
        "misrouted": len(results) - right - unassigned,
        "unassigned": unassigned,
        "repeated": repeated,
    }
