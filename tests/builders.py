"""Small episodes and patches for tests, and the example files."""

import json
from pathlib import Path

ROOT = Path(__file__).parents[1]
SUPPORT = ROOT / "graph_schemas/support.yaml"
PATCHES = ROOT / "patches"
VIP = {"tier": "VIP", "amount": 80, "category": "billing"}


def episode(id, *calls, **fields):
    """Each call is (tool, args) or (tool, args, result)."""
    messages = [{"role": "user", "content": "Hello"}]
    for number, (tool, args, *result) in enumerate(calls):
        call = {"id": f"c{number}", "function": {"name": tool, "arguments": json.dumps(args)}}
        answer = result[0] if result else "ok"
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        text = answer if isinstance(answer, str) else json.dumps(answer)
        messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": text})
    return {"id": id, "messages": messages, **fields}


def to_group(id, group, when='context.tier == "VIP"', **fields):
    return {"id": id, "scope": {"tool": "assign_ticket"}, "when": when, "do": {"set_args": {"group": group}}, **fields}
