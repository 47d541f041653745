"""What `sop draft` tells of a policy that it has turned into patches."""

from typing import Any

from anneal.console import views
from anneal.console.terminal import say
from anneal.learn.model import PolicyDraft
from anneal.services.proposals import Proposed
from anneal.text import counted


def to_data(drafted: PolicyDraft, proposed: Proposed) -> dict[str, Any]:
    stated = [
        {"line": sentence.line, "sentence": sentence.text, "patches": ids}
        for sentence in drafted.sentences
        if (ids := [each.patch.id for each in drafted.patches if sentence in each.sentences])
    ]
    left_out = [
        {"line": sentence.line, "sentence": sentence.text, "why": why, "partly": partly}
        for sentence, why, partly in drafted.left_out
    ]
    account = {"sentences": len(drafted.sentences), "stated": stated, "left_out": left_out}
    return proposed.to_data() | account | {"failures": drafted.failures}


def show(drafted: PolicyDraft, proposed: Proposed) -> None:
    for assessment in proposed.new:
        views.assessment(assessment)
        for quote in assessment.version.provenance.quotes:
            say((f"> {quote}", "dim"), indent=2)
    if drafted.left_out:
        say(("Left out", "bold"))
    for sentence, why, partly in drafted.left_out:
        say(f"line {sentence.line}{', in part' * partly}: {sentence.text}", indent=2)
        say((why, "dim"), indent=4)
    stated, whole = len(drafted.sentences) - len(drafted.left_out), counted(len(drafted.sentences), "sentence")
    partial = sum(each.partly for each in drafted.left_out)
    say(f"Of {whole}, patches state {stated}, and {partial} in part.")
    passing = sum(not assessment.objections for assessment in proposed.new)
    say(f"Patches: {len(proposed.new)} pending, of which {passing} pass; {len(proposed.unchanged)} proposed before.")
    if proposed.new:
        say("Next: anneal show ID, anneal approve ID")
