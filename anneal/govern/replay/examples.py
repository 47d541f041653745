"""A patch's `examples`, run as its unit tests."""

import json

from anneal.conditions.facts import fits
from anneal.conditions.values import MISSING
from anneal.errors import InputError
from anneal.model.decision import Decision
from anneal.model.findings import Finding
from anneal.model.graph import Graph
from anneal.model.patch import Example, Patch
from anneal.runtime.bundles.sources import bundle_of
from anneal.runtime.rulebook import Rulebook
from anneal.runtime.run import replaying


def run_examples(patch: Patch, graph: Graph | None) -> list[Finding]:
    """One error for each example at which a run, with this patch alone in force, decides something else."""
    findings = []
    for number, example in enumerate(patch.examples, 1):
        try:
            fault, hint = _fault(patch, example, _decision(patch, example, graph))
        except InputError as error:
            fault, hint = f"cannot be run: {error.message}", error.hint
        if fault:
            message = f"example {repr(example.name) if example.name else number} of {patch.id} {fault}"
            witness = {k: v for k, v in example.to_data().items() if k not in ("name", "expect", "expect_args")}
            findings.append(Finding("example", "error", (patch.id,), message, witness, hint))
    return findings


def _decision(patch: Patch, example: Example, graph: Graph | None) -> Decision:
    rule = patch.rule
    run = replaying(Rulebook(bundle_of([patch], graph)), "example", dict(example.context), example.now or MISSING)
    if example.user_text is not None:
        run.user_said(example.user_text)
    if example.agent_text is not None:
        run.agent_said(example.agent_text)
    for call in example.history:
        run.after_tool(call.tool, call.args, call.result)
    if state := example.state or rule.state:
        run.enter(state)
    if tool := example.tool or next(iter(rule.tools), None):
        return run.before_tool(tool, example.args)
    if rule.moment == "reply":
        if example.reply is None:
            raise InputError("it has no reply to judge", hint="add `reply`")
        return run.before_reply(example.reply)
    if rule.moment == "finish" or rule.edits:
        return run.before_finish(example.reply)
    if rule.covers("model", None):
        return run.before_model()
    raise InputError("neither it nor the scope names a tool", hint="add `tool`")


def _fault(patch: Patch, example: Example, decision: Decision) -> tuple[str | None, str | None]:
    hint = "the condition was unknown there: the example may lack a fact" if patch.id in decision.unknown else None
    if decision.kind != example.expect:
        return f"expects {example.expect}, but the decision is {decision.kind}", hint
    if example.expect_args is not None and fits(decision.args or {}, example.expect_args) is not True:
        wanted, got = (json.dumps(args, ensure_ascii=False) for args in (example.expect_args, decision.args))
        return f"expects the arguments {wanted}, but they are {got}", hint
    return None, None
