"""The answer before a call: refuse it, ask the user, or say nothing. "Allow" would skip the user's own prompts."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, assert_never

from anneal.features.coding.calls import JudgedCall
from anneal.features.coding.project import Project
from anneal.features.coding.verification import HOW_A_COMMAND_COUNTS, needing_project, reads_ran, why_unchecked
from anneal.model.effects import DecisionKind
from anneal.runtime.run import Run


@dataclass
class Permission:
    decision: str | None = None
    """`deny` or `ask`."""
    reasons: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    updated: dict[str, Any] | None = None
    by: list[str] = field(default_factory=list)
    patches: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def permission_for(calls: Sequence[JudgedCall], runs: Sequence[Run], project: Callable[[], Project]) -> Permission:
    """`calls` are the ways in which rules see one call."""
    permission = Permission()
    for call in calls:
        args = call.args
        for run in runs:
            if rules := needing_project(run, call.tool, args):
                run.update_context((state := replace(project(), call=args)).context(rules))
            decision = run.before_tool(call.tool, args)
            if rules:
                permission.problems += why_unchecked([r for r in rules if r.id in decision.unknown], state)
            permission.patches += decision.patches
            advice = HOW_A_COMMAND_COUNTS if any(reads_ran(rule) and rule.id in decision.by for rule in rules) else None
            said = " ".join(filter(None, [decision.reason or "A patch changed this call.", advice]))
            reason = f"{said} [{', '.join(decision.by)}]"
            match decision.kind:
                case DecisionKind.BLOCK | DecisionKind.SKIP | DecisionKind.REQUIRE:
                    return _denied(permission, reason, decision.by)
                case DecisionKind.REWRITE if decision.tool != call.tool:
                    reason = f"Call {decision.tool} with {json.dumps(decision.args, ensure_ascii=False)} instead."
                    return _denied(permission, reason, decision.by)
                case DecisionKind.ESCALATE if decision.tool != call.tool:  # consent cannot run another tool
                    return _denied(permission, reason, decision.by)
                case DecisionKind.REWRITE | DecisionKind.ESCALATE:
                    permission.decision = "ask"
                    permission.reasons.append(reason)
                    permission.by += decision.by
                case DecisionKind.ALLOW:
                    pass
                case _:
                    assert_never(decision.kind)
            args = decision.args or args
            permission.hints += decision.hints
        if args != call.args:
            permission.updated = call.sent_back(args)
    return permission


def _denied(so_far: Permission, reason: str, by: list[str]) -> Permission:
    return Permission("deny", [reason], by=by, patches=so_far.patches, problems=so_far.problems)
