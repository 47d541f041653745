"""Corrections of the help desk's ticket T-41, with verdicts and patches that do not depend on the learner."""

from dataclasses import asdict
from pathlib import Path

from anneal.learn.lessons import CorrectionResult, Reading, RecordedCall
from anneal.model.patch import Patch
from anneal.model.versions import Provenance
from anneal.services.proposals import submit
from anneal.services.workspace import Workspace
from anneal.store.corrections import set_verdict

TICKETS = Path(__file__).parents[1] / "examples/tickets.jsonl"
VIP = 'context.tier == "VIP"'
TO_B = {
    "id": "to-b",
    "scope": {"tool": "assign_ticket"},
    "when": f'{VIP} and args.group == "A"',
    "do": {"set_args": {"group": "B"}},
}


def corrected(shell, group="B", note="Important customers go to the senior team"):
    call = f'assign_ticket(ticket="T-41", group="{group}")'
    return shell.json("correct", "T-41", "--step", 1, "--instead", call, "--note", note)["ids"][0]


def rest_on(shell, *ids, patch=TO_B, quotes=()):
    """Propose a patch as the learner would, and mark these corrections as covered by it."""
    with Workspace(shell.workspace) as workspace, workspace.writing() as tx:
        for id in ids:
            set_verdict(tx, id, asdict(CorrectionResult(id, [patch["id"]])))
        submit(tx, [(Patch.of(patch), Provenance("correction", ids, ["T-41"], quotes=quotes))])


def offer_readings(shell, id, text="`assign_ticket` to group A, for a basic customer"):
    readings = [
        Reading('args.group == "A"', "When the group is A.", [RecordedCall("T-1", 1, text, True)]),
        Reading(VIP, "When the customer's tier is VIP.", [RecordedCall("T-1", 1, text, False)]),
    ]
    understood = ['"team" is `args.group`']
    verdict = CorrectionResult(id, [], "two conditions fit equally", [], understood, ["important", text], readings)
    with Workspace(shell.workspace) as workspace, workspace.writing() as tx:
        set_verdict(tx, id, asdict(verdict))
