"""Finding active patches that live runs show to be idle, unneeded, or unknown since a tool changed."""

import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

from anneal.conditions import tree as c
from anneal.govern.rollout import Observation
from anneal.govern.upkeep.usage import is_unneeded
from anneal.model.rule import Rule
from anneal.model.versions import Version
from anneal.services.record_sources import records_in, tools_returning
from anneal.services.rollouts import in_words
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import processes, rollouts, usage

MIN_UNKNOWN_RUNS = 10  # fewer unknowns in a row may be a few odd calls
GraphHistory = Sequence[tuple[str, Mapping[str, Any]]]


class UsageFinding(NamedTuple):
    version: Version
    kind: str
    """`idle`, `unevaluated`, `unneeded` or `subsumed` for a retirement; `unknown` or `always_approved` for a flag."""
    reason: str

    def to_data(self) -> dict[str, str]:
        return {"id": self.version.id, "patch": self.version.key, "kind": self.kind, "reason": self.reason}


def idle(tx: WorkspaceTransaction, versions: Sequence[Version]) -> Iterator[UsageFinding]:
    upkeep = tx.settings.tidy
    span = upkeep.idle_days * 86400
    since = time.time() - span
    runs, first = usage.run_count(tx, since), usage.first_run(tx)
    # Silence is evidence only if runs are on record for all of that time, and the patches were in force for them.
    if runs < upkeep.min_runs or first is None or first > since or processes.is_paused(tx):
        return
    used, during = usage.uses(tx, since), f"in {runs:,} runs over {in_words(span)}"
    last_call = cache(lambda tools: usage.last_call(tx, tools) or 0)
    for version in (v for v in versions if v.key not in used and _seconds(v.changed_at) <= since):
        if last_call(tools := version.patch.rule.tools) < since:
            yield UsageFinding(
                version, "unevaluated", f"It was not evaluated {during}: none called {' or '.join(tools)}."
            )
        else:
            caveat = "" if upkeep.holdout_percent else " The model may be obeying it from its prompt."
            yield UsageFinding(version, "idle", f"It did not fire {during}.{caveat}")


def unneeded(tx: WorkspaceTransaction, versions: Sequence[Version]) -> Iterator[UsageFinding]:
    for done, version in enumerate(versions if tx.settings.tidy.holdout_percent else ()):
        tx.progress("Reading the holdout", done, len(versions))
        watch, policy = version.patch.watch, tx.settings.rollout
        runs = [
            Observation(started, percent, enforced, None if value is None else watch.score_of(value))
            for started, percent, enforced, value, _ in rollouts.samples(tx, version.key, watch.metric)
            if started >= _seconds(version.changed_at) and 0 < percent < 100
        ]
        if is_unneeded(runs, policy):
            patched = sum(run.patched for run in runs)
            arms = f"{len(runs) - patched:,} runs without it and {patched:,} with it"
            yield UsageFinding(
                version, "unneeded", f"{arms} rule out that it gains more than the margin, {policy.margin:g}."
            )


def often_unknown(tx: WorkspaceTransaction, versions: Sequence[Version]) -> Iterator[UsageFinding]:
    ever = usage.uses(tx, 0)
    suspects = [
        version for version in versions if ever.get(version.key, usage.UsageCounts()).unknown >= MIN_UNKNOWN_RUNS
    ]
    history = list(usage.graph_history(tx)) if suspects else []
    changes = _tool_changes(history)
    for version in suspects:
        read = _tools_read(version.patch.rule, history)
        relevant = {tool: when for tool, when in changes.items() if tool in read}
        if reason := _since_change(tx, version, relevant) or _since_last_known(tx, version):
            yield UsageFinding(version, "unknown", reason)


def _since_change(tx: WorkspaceTransaction, version: Version, changes: dict[str, str]) -> str | None:
    """The condition may still be false for a reason that has nothing to do with the tool, but it is never true."""
    when, tool = max(((when, tool) for tool, when in changes.items()), default=("", ""))
    if when < version.stored_at:
        return None
    use = usage.uses(tx, _seconds(when), version.key).get(version.key, usage.UsageCounts())
    if use.matched or use.unknown < MIN_UNKNOWN_RUNS:
        return None
    return f"Since {tool} changed on {when[:10]}, its condition was unknown in {use.unknown:,} runs and true in none."


def _since_last_known(tx: WorkspaceTransaction, version: Version) -> str | None:
    """A tool can change without anyone changing the graph."""
    known = usage.last_known(tx, version.key, version.patch.rule.tools)
    if known is None or known < _seconds(version.stored_at):
        return None
    if (runs := usage.uses(tx, known, version.key).get(version.key, usage.UsageCounts()).unknown) < MIN_UNKNOWN_RUNS:
        return None
    day = datetime.fromtimestamp(known, UTC).date()
    return f"Its condition was unknown in all {runs:,} runs that evaluated it since {day}. A tool may have changed."


def _tool_changes(history: GraphHistory) -> dict[str, str]:
    """When the graph last changed each tool's schemas, or dropped it."""
    changes: dict[str, str] = {}
    before: dict[str, object] = {}
    for stored_at, body in history:
        after = {name: (tool.get("args"), tool.get("result")) for name, tool in body.get("tools", {}).items()}
        changes |= {name: stored_at for name in before if before[name] != after.get(name)}
        before = dict(after)
    return changes


def _tools_read(rule: Rule, history: GraphHistory) -> set[str]:
    """A tool that once returned a record counts too: the change may be that it no longer does."""
    sources = [tool for record in records_in(rule) for _, graph in history for tool in tools_returning(graph, record)]
    return {*rule.tools, *sources, *(part.tool for part in c.walk(rule.when) if isinstance(part, c.Past))}


def _seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()
