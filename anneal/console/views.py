"""How patches, findings, decisions and episodes look in a terminal."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from anneal.conditions.values import MISSING
from anneal.console.terminal import Piece, say
from anneal.govern.explanation import MatchExplanation
from anneal.model.calls import call_text
from anneal.model.decision import Decision
from anneal.model.effects import DecisionKind
from anneal.model.english import statements
from anneal.model.episode import Correction
from anneal.model.findings import Finding
from anneal.model.patch import Example
from anneal.model.trajectory import Trajectory
from anneal.model.versions import IN_ROLLOUT, PatchStatus, Version

if TYPE_CHECKING:  # these load the solver, which most commands do not need
    from anneal.services.assessments import Assessment
    from anneal.services.correction_links import Flag
    from anneal.services.proposals import Proposed

_COLOURS: dict[str, str] = {
    word: colour
    for colour, words in {
        "green": (PatchStatus.ACTIVE, DecisionKind.ALLOW, "true", "success"),
        "cyan": (*IN_ROLLOUT, DecisionKind.REWRITE),
        "blue": (PatchStatus.APPROVED,),
        "yellow": (PatchStatus.PENDING, "warning", "unknown"),
        "red": (DecisionKind.BLOCK, "error", "false", "failure"),
    }.items()
    for word in words
}


def coloured(word: str, text: str | None = None) -> Piece:
    return text or word, _COLOURS.get(word, "magenta")


def status(version: Version) -> Piece:
    return coloured(version.status, f"canary {version.percent:g}%" if version.status == PatchStatus.CANARY else None)


def brief(value: Any, width: int = 100) -> str:
    text = " ".join((value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)).split())
    return text if len(text) <= width else f"{text[: width - 3]}..."


def findings(found: Sequence[Finding], indent: int = 0) -> None:
    for finding in found:
        place = f"{finding.place}: " if finding.place else ""
        label = coloured(finding.severity, f"{finding.severity} [{finding.check}] ")
        say(place, label, finding.message, indent=indent)
        if finding.hint:
            say((finding.hint, "dim"), indent=indent + 2)


def headline(version: Version, indent: int = 0) -> None:
    say((version.key, "bold"), "  ", status(version), indent=indent)


def wording(version: Version, indent: int = 0) -> None:
    for text, items in statements(version.patch.rule):
        say(text, indent=indent, verbatim=True)
        for item in items:
            say(f"- {item}", indent=indent + 2, verbatim=True)


def gaps(texts: Sequence[str], indent: int = 0) -> None:
    for text in texts:
        say(("warning: ", "yellow"), text, indent=indent)


def assessment(assessed: "Assessment", indent: int = 0) -> None:
    headline(assessed.version, indent)
    wording(assessed.version, indent + 2)
    if (origin := assessed.version.provenance).learned and origin.note:
        say(origin.note, indent=indent + 2)
    for guess in assessed.scorecard.guesses:
        say((guess, "yellow"), indent=indent + 2)
    findings(assessed.findings, indent + 2)
    if assessed.scorecard.untested:
        say(("untested: ", "yellow"), "no good call is in its scope", indent=indent + 2)
    for objection in assessed.scorecard.objections:
        say(("gate: ", "yellow"), objection, indent=indent + 2)
    for step in assessed.next_steps:
        say(step, indent=indent + 2)


def decision(decided: Decision, indent: int = 0) -> None:
    call = f" {call_text(decided.tool, decided.args)}" if decided.tool else ""
    say(coloured(decided.kind), call, (f"  by {', '.join(decided.by)}" if decided.by else "", "dim"), indent=indent)
    for label, text in [("reason", decided.reason), *(("hint", hint) for hint in decided.hints)]:
        if text:
            say((f"{label}: ", "dim"), text, indent=indent + 2)


def reasoning(why: MatchExplanation, indent: int = 0) -> None:
    verdict = "matches" if why.matched else "does not match"
    because = ", as its if_unknown says" if why.answer == "unknown" else ""
    if why.answer == "true" and any(term.answer == "unknown" for term in why.terms):
        because = ", on a fact that is not in the record"
    say((why.patch, "bold"), f" {verdict}{because}", indent=indent)
    for lead, term in [*(("", term) for term in why.terms), *(("needs ", term) for term in why.needs)]:
        read = [f"{name} is {text}" for name, text in term.shown.items()]
        detail = f"  ({'; '.join(read)})" if read else ""
        say(coloured(term.answer, f"{term.answer:8}"), lead + term.text, (detail, "dim"), indent=indent + 2)


def episode(trajectory: Trajectory) -> None:
    say((trajectory.id, "bold"), "  ", coloured(trajectory.outcome or "no outcome"))
    if trajectory.context:
        say(("context  ", "dim"), brief(trajectory.context, 200), indent=2)
    for kind, what in trajectory.events:
        if kind == "call":
            say((f"step {what.index:<4}", "bold"), brief(call_text(what.tool, what.args), 200), indent=2, verbatim=True)
            if what.result is not MISSING:
                say((f"-> {brief(what.result)}", "red" if what.error else "dim"), indent=11, verbatim=True)
        elif kind != "result":
            say((f"{kind:9}", "dim"), brief(what, 200), indent=2, verbatim=True)


def verdict(data: dict[str, Any] | None) -> Piece:
    if data is None:
        return "not learned from yet", "dim"
    clash = f"; contradicts {', '.join(data['contradicts'])}" if data["contradicts"] else ""
    if data["covered_by"]:
        return f"covered by {', '.join(data['covered_by'])}{clash}", "yellow" if clash else "green"
    state = "no longer covered" if data.get("lapsed") else "not explained"
    return f"{state}, because {data['reason']}{clash}", "yellow"


def verdict_details(verdict: dict[str, Any] | None, indent: int = 0) -> None:
    """What follows a verdict's line: what was understood and what was not, and the readings to choose from."""
    if verdict is None:
        return
    for label, key, colour in (("understood", "understood", "green"), ("not understood", "not_understood", "yellow")):
        for line in verdict.get(key, ()):
            say((f"{label}: ", colour), line, indent=indent)
    readings = verdict.get("readings", ())
    for number, reading in enumerate(readings, 1):
        say((f"{number}. ", "bold"), reading["sentence"], indent=indent)
        say((f"when: {reading['when']}", "dim"), indent=indent + 3)
        for call in reading.get("calls", ()):
            answer = ("applies to", "cyan") if call["matches"] else ("does not apply to", "dim")
            say(answer, f" {call['episode']}, step {call['step']}: {call['text']}", indent=indent + 3)
    if readings:
        say(f"Choose one with: anneal corrections {verdict['correction']} --choose N", indent=indent)


def correction(given: Correction, indent: int = 0) -> None:
    calls = [call_text(call.tool, call.args) for call in given.instead or ()]
    fields: dict[str, Sequence[object]] = {
        "right": [given.right],
        "instead": ["no call"] if given.instead == [] else calls,
        "note": [given.note],
        "when": [given.when],
        "fact": given.facts,
        "since": [given.since],
    }
    for label, values in fields.items():
        for value in filter(None, values):
            say((f"{label:9}", "dim"), str(value), indent=indent)


def flags(found: Iterable["Flag"]) -> None:
    for flag in found:
        say(("flagged: ", "yellow"), (flag.patch, "bold"), f" ({flag.status}): {flag.text}")


def example(case: Example, *, is_of_call: bool = True) -> str:
    left_out = ("name", "tool", "args", "expect", "expect_args")
    facts = {name: value for name, value in case.to_data().items() if name not in left_out}
    call = f"{call_text(case.tool or 'any call', case.args)}  " if is_of_call else ""
    return f"{case.expect:9}{call}{brief(facts, 200) if facts else ''}"


def audit_line(entry: dict[str, Any]) -> str:
    detail = entry["detail"]
    what = detail.get("to", entry["action"])
    if what == PatchStatus.CANARY:
        what += f" {detail['percent']:g}%"
    shown = ("folder", "reason", "waived", "overruled", "successor", "outcome", "was")
    notes = [f"{key}: {brief(detail[key], 200)}" for key in shown if key in detail]
    subject = entry["subject"] + (f" ({entry['episode']})" if entry.get("episode") else "")
    return "  ".join([entry["at"][:19].replace("T", " "), subject, what, f"by {entry['actor']}", *notes])


def proposed(result: "Proposed") -> None:
    for assessed in result.new:
        assessment(assessed)
    for version in result.unchanged:
        say((version.key, "bold"), " is unchanged, and ", status(version))
