"""Why a run went as it did: which patch acted, on which facts and who approved it; and why another did not."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from anneal.conditions.facts import Facts
from anneal.conditions.values import MISSING
from anneal.errors import InputError
from anneal.govern.explanation import MatchExplanation, reasoning, reasons_for
from anneal.model.calls import call_text
from anneal.model.effects import STOPS, DecisionKind
from anneal.model.english import sentence
from anneal.model.events import Decided
from anneal.model.machine import Machine
from anneal.model.trajectory import Trajectory, trajectory_of
from anneal.model.versions import RELEASED, PatchStatus, Version
from anneal.services import emergencies, handovers
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import approvals, audit, corrections, episodes, graphs, patches, runs
from anneal.text import listed

MAX_CORRECTIONS = 3


@dataclass(frozen=True)
class PatchOrigin:
    """Where a patch version came from, and who approved it."""

    sentence: str
    lines: list[str]
    corrections: list[str]
    approved_by: str | None


@dataclass(frozen=True)
class ExplainedStep:
    what: str
    """The call or the message that was judged."""
    kind: DecisionKind
    reason: str | None
    call: str | None
    """The call that was made or asked for instead."""
    by: list[str]
    patches: list[MatchExplanation]
    tool: str | None
    judged: Any
    """The arguments as the model sent them, or the reply."""
    place: int
    """How many of the episode's events came before it."""
    new_args: Any = None
    """Of a rewrite that keeps the tool."""
    answer: str | None = None
    """What a person said to this call, where it was put to one."""

    @property
    def is_stop(self) -> bool:
        return self.kind in STOPS


@dataclass(frozen=True)
class NonMatch:
    patch: str
    because: str
    moments: list[tuple[str, MatchExplanation]]


@dataclass(frozen=True)
class RunExplanation:
    run: str
    episode: str
    started: str
    outcome: str | None
    revision: int
    judged: int
    steps: list[ExplainedStep]
    patches: dict[str, PatchOrigin]
    deviations: list[Any]
    """From the procedure, if the process has one."""
    not_enforced: list[NonMatch]
    """The patches that were off for this run, each with the moments at which it would have matched."""
    waiting: bool
    """Whether it had been handed to a person, and had not gone on, when it was last recorded."""


class _Recording:
    """A stored run, from which the facts at any of its moments can be rebuilt."""

    def __init__(self, tx: WorkspaceTransaction, name: str, exact: bool) -> None:
        """`name` is that of the latest run with this id, or if `exact`, of one run's episode."""
        run = (None if exact else runs.latest_by_id(tx, [name]).get(name)) or runs.of_episode(tx, name)
        if run is None:
            is_episode = bool(episodes.known(tx, [name]))
            hint = (
                "it was ingested; `anneal replay` shows what patches would do"
                if is_episode
                else "`anneal runs` lists them"
            )
            raise InputError(f"no interceptor has recorded a run {name!r}", hint=hint)
        self.tx, self.run, self.episode = tx, run, episodes.get(tx, run.episode)
        self.decisions = [Decided.model_validate(data) for data in json.loads(run.decisions)]
        self.decisions += handovers.unrecorded(tx, run, self.decisions, len(self.episode["messages"]))
        self.started = datetime.fromtimestamp(run.started, UTC).isoformat(timespec="milliseconds")
        graph = graphs.as_of(tx, self.started)
        self.machine: Machine | None = graph.machine if graph else None

    def until(self, after: int, *more: dict[str, Any]) -> Trajectory:
        messages = [*self.episode["messages"][:after], *more]
        return trajectory_of(self.episode | {"messages": messages}, self.tx.settings.error_pattern)

    def facts(self, after: int, moment: str, tool: str | None, judged: Any) -> Facts:
        probe = {"role": "assistant", "tool_calls": [{"function": {"name": tool or "?", "arguments": judged}}]}
        *_, (_, facts) = self.until(after, probe).moments(self.machine)
        return facts if moment == "tool" else replace(facts, args=MISSING, reply=judged or MISSING)


def _what(moment: str, tool: str | None, judged: Any) -> str:
    if moment == "tool":
        return call_text(tool, judged)
    said = f" {json.dumps(judged[:200], ensure_ascii=False)}" if isinstance(judged, str) else ""
    return {"model": "the turn before a model call", "reply": f"the reply{said}", "finish": f"the finish{said}"}[moment]


def why(tx: WorkspaceTransaction, name: str, *, exact: bool = False) -> RunExplanation:
    recording = _Recording(tx, name, exact)
    keys = dict.fromkeys(key for decided in recording.decisions for key in (*decided.patches, *decided.unknown))
    versions = {version.key: version for key in keys for version in patches.versions_of(tx, key.partition("@")[0])}
    steps = [
        replace(_step(recording, decided, versions), answer=answer)
        for decided, answer in zip(recording.decisions, _answers(tx, recording.decisions), strict=True)
    ]
    origins = {key: _origin(tx, versions[key]) for key in keys if key in versions}
    run = recording.run
    noted = recording.episode.get("deviations")  # it comes from another machine, so it may be anything
    deviations = [row for row in noted if isinstance(row, dict) and "text" in row] if isinstance(noted, list) else []
    head = (run.id, run.episode, recording.started, run.outcome, run.revision, run.judged)
    off = [_why_not(recording, key) for key in runs.not_enforced(tx, run.seq) if _is_stored(tx, key)]
    off = [replace(each, moments=[moment for moment in each.moments if moment[1].matched]) for each in off]
    return RunExplanation(*head, steps, origins, deviations, off, handovers.waits(run, recording.episode))


def _answers(tx: WorkspaceTransaction, decisions: Sequence[Decided]) -> Iterator[str | None]:
    """For each decision, the answer to the escalation of its call: its own, or the one that it follows from."""
    said: dict[str, str] = {}
    for decided in decisions:
        call = _what(decided.moment, decided.tool, decided.judged)
        if isinstance(id := getattr(decided, "approval", None), str):
            answered = [each for each in approvals.with_id(tx, id) if each.approved is not None]
            said[call] = " ".join(
                f"{e.answered_by} {'approved' if e.approved else 'denied'} this call." for e in answered
            )
        yield said.get(call) or None
        if decided.kind not in STOPS:  # the approval is used up
            said.pop(call, None)


def _is_stored(tx: WorkspaceTransaction, key: str) -> bool:
    return any(version.key == key for version in patches.versions_of(tx, key.partition("@")[0]))


def _step(recording: _Recording, decided: Decided, versions: Mapping[str, Version]) -> ExplainedStep:
    facts = recording.facts(decided.after, decided.moment, decided.tool, decided.judged)
    keys = [key for key in dict.fromkeys((*decided.patches, *decided.unknown)) if key in versions]
    rules = [replace(versions[key].patch.rule, id=key) for key in keys]
    reasons = reasons_for(rules, decided.patches, decided.moment, decided.tool, facts, recording.machine)
    # What was known at the time may be masked in the record, or left out of it.
    reasons = [
        replace(why, answer="true") if why.matched and why.patch not in decided.unknown else why for why in reasons
    ]
    call = call_text(decided.call.get("tool"), decided.call.get("args")) if decided.call else None
    kind, place = DecisionKind(decided.kind), len(recording.until(decided.after).events)
    is_hosts = kind == DecisionKind.ESCALATE and not decided.by
    what = "a hand-over by the host" if is_hosts else _what(decided.moment, decided.tool, decided.judged)
    made = decided.call if decided.call and kind == DecisionKind.REWRITE else {}
    new_args = made.get("args") if made.get("tool") == decided.tool else None
    return ExplainedStep(
        what, kind, decided.reason, call, decided.by, reasons, decided.tool, decided.judged, place, new_args
    )


def _origin(tx: WorkspaceTransaction, version: Version) -> PatchOrigin:
    origin = version.provenance
    lines = [f"Proposed by {version.author} on {version.stored_at[:10]} (source: {origin.source.replace('_', ' ')})."]
    if origin.note:
        lines.append(origin.note)
    behind = [row for row in corrections.every(tx) if row.id in origin.corrections] if origin.corrections else []
    for id, correction, author, at, _ in behind[:MAX_CORRECTIONS]:
        calls = [call_text(call.tool, call.args) for call in correction.instead or ()]
        right = f" to {listed(calls)}" if calls else f" by {correction.right}" if correction.right else ""
        lines.append(
            f"{author} corrected {correction.wrong}{right} on {at[:10]} ({id}). {correction.note or ''}".strip()
        )
    if len(behind) > MAX_CORRECTIONS:
        lines.append(f"{len(behind) - MAX_CORRECTIONS:,} more corrections support it.")
    approval = next(
        (e for e in audit.entries(tx, [version.key]) if e["detail"].get("to") == PatchStatus.APPROVED), None
    )
    if approval:
        lines.append(
            f"Approved by {approval['actor']} on {approval['at'][:10]}. {approval['detail'].get('reason', '')}".strip()
        )
    return PatchOrigin(
        sentence(version.patch.rule), lines, list(origin.corrections), approval["actor"] if approval else None
    )


def why_not(tx: WorkspaceTransaction, name: str, patch: str, *, exact: bool = False) -> NonMatch:
    """Why a patch did not fire. A bare id means the version released when the run started, or else the latest."""
    return _why_not(_Recording(tx, name, exact), patch)


def _why_not(recording: _Recording, patch: str) -> NonMatch:
    tx = recording.tx
    named = [patches.find(tx, patch)] if "@" in patch else patches.versions_of(tx, patches.find(tx, patch).id)
    statuses = {version.key: _status_at(tx, version, recording.started) for version in named}
    version = ([v for v in named if statuses[v.key] in RELEASED] or named)[-1]
    key, status, rule = version.key, statuses[version.key], version.patch.rule
    moments = [(what, replace(reasoning(rule, facts), patch=key)) for what, facts in _moments(recording, version)]
    met = [decided for decided in recording.decisions if key in decided.patches]
    if any(key in decided.by for decided in met):
        because = "It did fire."
    elif rivals := sorted({other for decided in met for other in decided.by}):
        because = f"It matched, but {listed(rivals)} took precedence."
    elif met:
        because = "It matched, and there was nothing for it to change: what it asks for was so already."
    elif status not in RELEASED:
        because = f"It was {status.replace('_', ' ')} when the run started."
    elif not version.patch.essential and emergencies.was_paused(tx, recording.started):
        because = "The process was paused when the run started."
    elif (arm := runs.encounter(tx, recording.run.seq, key)) and not arm.enforced:
        share = f"the run was outside its {arm.percent:g}% canary" if arm.percent else "it was in shadow"
        because = f"It would have matched, but {share}."
    elif not moments:
        because = "Nothing in the run was in its scope."
    elif not any(found.matched for _, found in moments):
        because = "Its condition did not hold."
    else:
        revision = f"The run had revision {recording.run.revision}"
        because = f"{revision}: the patch had not reached it, had been replaced or withdrawn, or was not asked."
    return NonMatch(key, because, moments)


def _status_at(tx: WorkspaceTransaction, version: Version, time: str) -> str:
    moves = [e["detail"]["to"] for e in audit.entries(tx, [version.key]) if "to" in e["detail"] and e["at"] <= time]
    return str(moves[-1]) if moves else "not yet written"


def _moments(recording: _Recording, version: Version) -> Iterator[tuple[str, Facts]]:
    """The run's moments in the patch's scope: what ran or was said, and what was stopped or rewritten first."""
    rule, reply = version.patch.rule, None
    found = [(d.after, d.moment, d.tool, d.judged) for d in recording.decisions if d.kind != DecisionKind.ALLOW]
    for at, message in enumerate(messages := recording.episode["messages"]):
        for call in message.get("tool_calls") or ():
            found.append((at, "tool", call["function"]["name"], call["function"]["arguments"]))
        if message["role"] == "assistant" and message.get("content"):
            found.append((at, "reply", None, reply := message["content"]))
    for after, moment, tool, judged in sorted([*found, (len(messages), "finish", None, reply)], key=lambda m: m[0]):
        if rule.covers(moment, tool):
            facts = recording.facts(after, moment, tool, judged)
            yield _what(moment, tool, facts.args if moment == "tool" else judged), facts


def is_live_run(tx: WorkspaceTransaction, episode: str) -> bool:
    """Whether an interceptor recorded the episode. Only then can it be explained."""
    return runs.of_episode(tx, episode) is not None


def intervention_count(tx: WorkspaceTransaction, episode: str) -> int:
    """How often something was stopped or changed in the episode's run. Its messages do not show that."""
    run = runs.of_episode(tx, episode)
    return sum(each["kind"] != DecisionKind.ALLOW for each in json.loads(run.decisions)) if run else 0


def touched(tx: WorkspaceTransaction, patch: str | None, *, limit: int, skip: int = 0) -> list[dict[str, Any]]:
    """The runs in which any version of a patch matched, newest first; or with no patch, all runs."""
    if patch is None:
        return runs.latest(tx, None, limit, skip)
    version = patches.find(tx, patch)
    versions = [version] if "@" in patch else patches.versions_of(tx, version.id)
    return runs.latest(tx, [each.key for each in versions], limit, skip)
