"""Seeded random patches and episodes, dense in the cases where engines could disagree."""

import json
from random import Random
from typing import Any

from anneal.model.graph import Graph
from anneal.model.patch import Patch

TOOLS = ["look", "pay", "review", "close"]
_ARGS = {"args": {"type": "object", "properties": {"n": {"type": "number"}}}}
GRAPH = Graph.of(
    {
        "tools": {tool: _ARGS | {"read_only": tool == "look"} for tool in TOOLS},
        "start": "new",
        "nodes": {
            "new": {"kind": "state"},
            "paying": {"kind": "action", "tool": "pay"},
            "paid": {"kind": "state"},
            "closing": {"kind": "action", "tool": "close"},
            "done": {"kind": "state", "final": True},
        },
        "edges": [
            {"from": source, "to": target}
            for source, target in [("new", "paying"), ("paying", "paid"), ("paid", "closing"), ("closing", "done")]
        ],
    }
)
REVIEW = Patch.of(
    {
        "id": "review-first",
        "do": {
            "edit_graph": [
                {"add_node": {"name": "reviewing", "kind": "action", "tool": "review"}},
                {"remove_edge": {"from": "new", "to": "paying"}},
                {"add_edge": {"from": "new", "to": "reviewing"}},
                {"add_edge": {"from": "reviewing", "to": "paying"}},
            ]
        },
    }
)
_CONDITIONS = [
    *(None, "args.n > 1", "args.n == 0", 'context.tier == "VIP"', 'not called("look", n=args.n)', 'state == "paid"'),
    *('result("look").ok != True', 'result("look") == "5"', 'count("pay") == 1', 'count("look", n=args.n) > 0'),
    *('matches(user_text, "now")', 'matches(reply, "sorry")', 'days_between("2025-01-01", now) > 30'),
]
_GUARDS = [
    *({"block": "No."}, {"escalate": "Ask."}, {"hint": "Careful."}, {"require": {"tool": "review"}}),
    {"require": {"tool": "look", "args": {"n": {"expr": "args.n"}}, "expect": 'result("look").ok'}},
]
_CHANGES = [
    *({"skip": "Not needed."}, {"set_args": {"n": 2}}, {"set_args": {"n": {"expr": "args.n - 1"}}}),
    {"replace": {"tool": "pay", "args": {"n": "0"}}},
]


def random_patch(rng: Random, id: str) -> Patch:
    on_calls = [{"tool": rng.choice(TOOLS)}] * 4 + [{"state": "paid"}, {"state": "new", "tool": "pay"}]
    scope = rng.choice([*on_calls, {"reply": True}, {"finish": True}])
    do = rng.choice(_GUARDS + _CHANGES * 2 if scope in on_calls else _GUARDS)
    options = {"when": rng.choice(_CONDITIONS), "if_unknown": rng.choice([None, "skip", "fire"])}
    return Patch.of({"id": id, "scope": scope, "do": do, "priority": rng.randrange(2)} | options)


def random_episode(rng: Random, id: str) -> dict[str, Any]:
    messages: list[dict[str, Any]] = []
    for turn in range(rng.randrange(6)):
        if rng.random() < 0.4:
            messages.append({"role": "user", "content": rng.choice(["Pay now", "Hello"])})
        calls = [
            {"id": f"{turn}.{number}", "function": {"name": rng.choice(TOOLS), "arguments": _arguments(rng)}}
            for number in range(rng.choice([0, 1, 1, 1, 3]))
        ]
        messages.append({"role": "assistant", "content": rng.choice([None, "sorry", "Done"]), "tool_calls": calls})
        for answered in rng.sample(calls, len(calls)):
            if rng.random() < 0.9:
                result = rng.choice(['{"ok": true}', '{"ok": false}', '"5"', "Error: no"])
                messages.append({"role": "tool", "tool_call_id": answered["id"], "content": result})
    outcome, context = rng.choice(["success", "failure", None]), rng.choice([{}, {"tier": "VIP"}, {"tier": "basic"}])
    # Long enough ago that a live run's clock gives the same answers.
    return {"id": id, "messages": messages, "outcome": outcome, "context": context, "time": "2025-06-01T00:00:00Z"}


def _arguments(rng: Random) -> str:
    return rng.choice([*(json.dumps({"n": n}) for n in (0, 1, 2, "2")), "{}", "{broken"])
