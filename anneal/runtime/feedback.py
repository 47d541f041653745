"""What a model is told of a call that was stopped or rewritten, and how that is recognised in a conversation."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from anneal.model.effects import DecisionKind
from anneal.model.reasons import gives_next_step
from anneal.runtime.approvals import APPROVAL_ID, Answer, Wait
from anneal.runtime.snapshot import as_json

_ADVICE = {
    DecisionKind.BLOCK: (
        "Refused",
        "Do not repeat this call. Take another step, or tell the user why it cannot be done.",
    ),
    DecisionKind.SKIP: ("Skipped", "Go on without this call."),
    DecisionKind.REQUIRE: ("Not yet", "Then make this call again."),
    "reply": ("Your message was not sent", "Write it again so that it complies."),
    "finish": ("You cannot stop yet", "Go on with the task."),
    DecisionKind.ESCALATE: ("Handed to a person", "Make no more calls."),
}
_LABELS = {_ADVICE[kind][0]: kind for kind in _ADVICE if isinstance(kind, DecisionKind)}
_REFUSAL = re.compile(
    rf"(?:[\w.]*Error: )*({'|'.join(_LABELS)}): (.*?)(?: Make no more calls\.)?(?: \[({APPROVAL_ID})\])?\s*", re.DOTALL
)
_NOTE_OPENS, _NOTE_ENDS = "Already done, with the rules applied: ", ". Nothing more needs to be called for it."


class Stopped(NamedTuple):
    kind: DecisionKind
    reason: str
    approval: str | None


class Rewritten(NamedTuple):
    tool: str
    args: dict[str, Any]
    result: str


def refusal_text(kind: DecisionKind, reason: str, moment: str | None = None, approval: str | None = None) -> str:
    label, advice = _ADVICE[moment or kind]
    text = f"{label}: {full_stop(reason)}"
    text = text if gives_next_step(reason) and kind != DecisionKind.ESCALATE else f"{text} {advice}"
    return f"{text} [{approval}]" if approval else text


def full_stop(reason: str) -> str:
    return reason if reason.endswith((".", "!", "?")) else f"{reason}."


def shown(args: object) -> str:
    return json.dumps(json.loads(as_json(args)), ensure_ascii=False, sort_keys=True)


def rewrite_text(tool: str, args: dict[str, Any]) -> str:
    """A model that is told only of the change takes it for an order, and makes the call a second time."""
    return f"{_NOTE_OPENS}{tool} {shown(args)}{_NOTE_ENDS}"


def answer_text(wait: Wait, answer: Answer) -> str:
    tool, args = wait.call
    call = f"{tool} {shown(args)}"
    if answer.approved:
        return f"A person has approved the call {call}. Make it now, if it is still wanted."
    why = f": {full_stop(answer.reason)}" if answer.reason else "."
    return f"A person has declined the call {call}{why} Do not make it."


def recognised(text: str) -> Stopped | Rewritten | None:
    """What a tool message says of its call, if it is one of these texts."""
    if (refusal := _REFUSAL.fullmatch(text)) and _is_advised(_LABELS[refusal[1]], text):
        return Stopped(_LABELS[refusal[1]], refusal[2], refusal[3])
    note, _, result = text.partition("\n")
    if note.startswith(_NOTE_OPENS) and note.endswith(_NOTE_ENDS):
        tool, _, args = note[len(_NOTE_OPENS) : -len(_NOTE_ENDS)].partition(" {")
        with suppress(ValueError, RecursionError):
            return Rewritten(tool, json.loads("{" + args), result.lstrip("\n"))
    return None


def _is_advised(kind: DecisionKind, text: str) -> bool:
    """A tool that did run may begin its result with "Skipped: " too, but does not go on as a refusal does."""
    return _ADVICE[kind][1].partition(". ")[0] in text or (kind != DecisionKind.ESCALATE and gives_next_step(text))
