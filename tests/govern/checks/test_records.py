"""The checks on conditions that read records, tables and dates."""

import pytest

from anneal.govern.checks import check
from anneal.model.graph import Graph
from anneal.model.patch import Patch

LINE = {"type": "object", "properties": {"sku": {"type": "string"}, "price": {"type": "number"}}}
ORDER = {
    "order_id": {"type": "string"},
    "status": {"enum": ["open", "sent"]},
    "lines": {"type": "array", "items": LINE},
}
SHOP = {
    "open": True,
    "context": {"type": "object", "properties": {"tier": {"enum": ["basic", "gold"]}, "age": {}, "window": {}}},
    "tools": {
        "get": {"result": {"type": "object", "properties": ORDER}},
        "login": {"result": {"type": "boolean"}},
        "cancel": {"result": {"type": "object", "properties": {"order_id": {"type": "string"}, "fee": {}}}},
    },
    "start": "idle",
    "nodes": {"idle": {"kind": "state"}}
    | {name: {"kind": "action", "tool": name} for name in ("get", "login", "cancel")},
    "edges": [{"from": a, "to": b} for name in ("get", "login", "cancel") for a, b in (("idle", name), (name, "idle"))],
}


def guard(id, when, do=None):
    return Patch.of(
        {"id": id, "scope": {"tool": "cancel"}, "when": when, "if_unknown": "fire", "do": do or {"block": "no"}}
    )


@pytest.mark.parametrize(
    ("when", "message"),
    [
        ("record(order_id=args.id).fee > 1 and record(sku=args.sku).price > 1", None),
        ("record(order=args.id).status == 'open'", "no tool returns an object with order"),
        ("record(order_id=args.id).staus == 'open'", "which the schema does not have"),
        ("record(order_id=args.id).status == 'opened'", "can only be one of"),
        ("record(order_id=5).fee > 1", "gives a record's order_id as 5"),
        ("any(r.state == 'a' for r in results('get'))", "which the schema does not have"),
        ("any(a.cost > b for a, b in zip(result('get').lines, args.caps))", "which the schema does not have"),
        ("{'basic': 1, 'glod': 2}[context.tier] > args.n", "can only be one of"),
        ("max(1, 'a') > args.n", "compares a number with text"),
        ("startswith(record(sku=args.sku).price, '1')", "as text, but it is a number"),
    ],
)
def test_types(when, message):
    found = [f.message for f in check([guard("p", when)], [], Graph.of(SHOP)) if f.check in ("existence", "type")]
    assert any(message in text for text in found) if message else not found


@pytest.mark.parametrize("is_open", [True, False])
def test_date_arithmetic_leaves_a_plain_guard_decidable(is_open):
    dated = [
        guard("adult", "days_between(result('get').born, now) / 365.25 < context.age"),
        guard("early", "days_between(now, result('get').due) > context.window"),
    ]
    nodes = SHOP["nodes"] | {"idle": {"kind": "state", "final": True}}
    graph = Graph.of(SHOP | {"open": is_open, "mined": True, "nodes": nodes})
    assert check([guard("login", "result('login', user=args.user) != True")], dated, graph) == []


def test_an_open_question_names_its_term():
    one = guard("one", "similar(user_text, 'a refund')", {"set_args": {"queue": "a"}})
    other = guard("other", "args.n > 1", {"set_args": {"queue": "b"}})
    [finding] = check([one.changed(if_unknown="skip")], [other])
    assert finding.check == "undecided"
    assert 'It depends on similar(user_text, "a refund").' in finding.message


def test_a_conflict_over_a_record_has_a_witness_that_shows_it():
    one = guard("one", "record(order_id=args.id).status == 'open'", {"set_args": {"queue": "a"}})
    other = guard("other", "record(order_id=args.id).fee > 3", {"set_args": {"queue": "b"}})
    [finding] = check([one.changed(if_unknown="skip")], [other.changed(if_unknown="skip")])
    [call] = finding.witness["history"]
    assert (call["result"]["order_id"], call["result"]["status"]) == (finding.witness["args"]["id"], "open")
