"""A patch as one plain English sentence, for reviewers who do not read expressions."""

from collections.abc import Mapping
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.english import call_phrase, claim, phrase
from anneal.conditions.parser import parse
from anneal.model.effects import GUARDS, EffectKind
from anneal.model.rule import Rule
from anneal.text import listed


def sentence(rule: Rule) -> str:
    if rule.effect == EffectKind.EDIT_GRAPH:
        return f"Change the process: {_action(rule)}."
    text = _occasion(rule)
    if rule.when != c.TRUE:
        text += f", if {claim(rule.when)}"
        if rule.fires_if_unknown:
            text += " (or that cannot be told)"
        elif rule.effect in GUARDS:
            text += " (and that is known for sure)"
    return f"{text}, {_action(rule)}."


def _occasion(rule: Rule) -> str:
    state = f" in the state {rule.state}" if rule.state else ""
    if rule.moment != "tool":
        return f"When the agent {'replies' if rule.moment == 'reply' else 'wants to finish'}{state}"
    return f"When the agent calls {listed(rule.tools, 'or')}{state}" if rule.tools else f"When the agent is{state}"


def _action(rule: Rule) -> str:
    said = f'"{" ".join(rule.text.split()).rstrip(".")}"'
    match rule.effect:
        case EffectKind.SET_ARGS:
            return "set " + listed(f"{name} to {phrase(value)}" for name, value in rule.args)
        case EffectKind.REPLACE:
            return f"call {call_phrase(rule.target, rule.args)} instead"
        case EffectKind.REQUIRE:
            proviso = f", and refuse unless {claim(rule.expect)}" if rule.expect else ""
            return f"have it call {call_phrase(rule.target, rule.args)} first{proviso}"
        case EffectKind.SKIP:
            return f"leave the call out and go on, saying {said}"
        case EffectKind.ESCALATE:
            return f"hand over to a person, saying {said}"
        case EffectKind.HINT:
            return f"remind it {said}"
        case EffectKind.BLOCK:
            refusal = {"tool": "refuse the call", "reply": "have the reply rewritten", "finish": "send it back to work"}
            return f"{refusal[rule.moment]}, saying {said}"
        case EffectKind.EDIT_GRAPH:
            return "; ".join(map(_edit, rule.edits))


def _edit(edit: Mapping[str, Any]) -> str:
    [(operation, detail)] = edit.items()
    if operation == "remove_node":
        return f"remove the step {detail}"
    when = claim(parse(detail["when"])) if "when" in detail else ""
    if operation in ("add_edge", "remove_edge"):
        verb = "allow" if operation == "add_edge" else "no longer allow"
        return f"{verb} going from {detail['from']} to {detail['to']}" + (f" if {when}" if when else "")
    traits = [f"calls {detail['tool']}"] if "tool" in detail else []
    traits += [f"asks whether {when}"] if when else []
    traits += [f"goes to {detail[k]} if {word}" for k, word in (("then", "so"), ("else", "not")) if k in detail]
    if operation == "set_judgment":
        return f"the judgment {detail['name']} now {listed(traits)}"
    return f"add the {detail['kind']} {detail['name']}" + (f", which {listed(traits)}" if traits else "")
