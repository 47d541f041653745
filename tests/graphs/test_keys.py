"""Keys and tables, mined from a shop whose names are Finnish."""

import json
from random import Random

import pytest

from anneal.errors import InputError
from anneal.govern.checks import check
from anneal.graphs.diff import bearing_on, differences
from anneal.graphs.drawing import drawn
from anneal.graphs.drawing.outline import outline
from anneal.graphs.miner import mine
from anneal.graphs.schemas import SchemaBuilder
from anneal.model.graph import Graph
from anneal.model.modules import GraphFile, flattened
from anneal.model.patch import Patch
from anneal.model.trajectory import trajectory_of


def case(number, *calls):
    messages = []
    for tool, args, result in calls:
        call = {"id": "1", "function": {"name": tool, "arguments": json.dumps(args)}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": "1", "content": json.dumps(result)})
    return trajectory_of({"id": f"case-{number}", "messages": messages})


def purchase(n):
    random = Random(n)
    city, plan = random.choice(["Oulu", "Turku", "Pori", "Espoo", "Vaasa", "Lahti"]), random.choice(["taso1", "taso2"])
    address = {"katu": f"Tie {n}", "posti": f"{90000 + n}", "kaupunki": city}
    user, order, item, day, total = f"A{100 + n}", 7000 + n, f"T-{5000 + n}", f"2025-03-{n % 28 + 1:02}", 300 + 7 * n
    fields = {"nro": order, "asiakas": user, "pvm": day, "summa": total, "taso": plan, "osoite": address}
    return case(
        n,
        ("tilaus", {"tilaus": order}, fields | {"vastuu": f"A{900 + n}"}),
        ("asiakas", {"kuka": user}, {"nimi": f"n{n}", "ikä": 20 + n, "kaupunki": city}),
        ("haku", {"kaupunki": city}, {"tuotteet": {item: {"koodi": item, "vapaa": n % 2 == 0, "hinta": n + 0.5}}}),
        ("muuta", address, "ok"),
        ("hyväksy", {"hyväksyjä": f"A{900 + n}", "taso": plan}, "ok"),
        ("vaihda", {"tilaus": order, "kuka": user, "rivit": [{"uusi": item}], "pvm": day, "summa": total}, "ok"),
    )


@pytest.fixture(scope="module")
def graph():
    return mine(lambda: map(purchase, range(40))).graph


def guard(when):
    return Patch.of({"id": "p", "scope": {"tool": "vaihda"}, "when": when, "if_unknown": "skip", "do": {"block": "No"}})


def faults(graph, when):
    return [f"{f.severity}: {f.message}" for f in check([guard(when)], [], graph) if f.check in ("type", "existence")]


def test_ids_are_keys_and_cities_dates_amounts_enums_and_addresses_are_not(graph):
    assert {name: key.taken_by for name, key in graph.keys.items()} == {
        "nro": {"tilaus": ["tilaus"], "vaihda": ["tilaus"]},
        "asiakas": {"asiakas": ["kuka"], "vaihda": ["kuka"], "hyväksy": ["hyväksyjä"]},
        "vastuu": {"hyväksy": ["hyväksyjä"]},
        "koodi": {"vaihda": ["rivit.uusi"]},
    }
    assert graph.keys["koodi"].returned_by == ["haku"]


@pytest.mark.parametrize(
    "when",
    [
        "record(nro=args.tilaus).summa > 5",
        'record(nro=args.tilaus, taso="taso1").summa > 5',
        "any(not record(koodi=line.uusi).vapaa for line in args.rivit)",
        'result("haku").tuotteet[args.rivit[0].uusi].hinta > 5',
        'result("asiakas", kuka=args.kuka).ikä < 18',
    ],
)
def test_a_right_use_of_a_key_passes(graph, when):
    assert faults(graph, when) == []


@pytest.mark.parametrize(
    ("when", "fault"),
    [
        ("record(koodi=args.kuka).vapaa", "args.kuka carries the key asiakas"),
        ("any(has(record(asiakas=line.uusi)) for line in args.rivit)", "line.uusi carries the key koodi"),
        ("any(has(record(asiakas=b.uusi)) for a, b in zip([1], args.rivit))", "carries the key koodi"),
        ('called("asiakas", kuka=args.rivit[0].uusi)', "carries the key koodi"),
        ('record(taso="taso1").summa > 5', "the graph has no key taso"),
        ("record(koodi=args.rivit[0].uusi).vapa", "which the schema does not have"),
    ],
)
def test_a_wrong_use_is_a_warning_on_a_mined_graph(graph, when, fault):
    [found] = faults(graph, when)
    assert found.startswith("warning")
    assert fault in found


def test_a_graph_without_keys_is_not_asked_for_them(graph):
    assert faults(Graph.of(graph.to_data() | {"keys": {}}), "record(koodi=args.kuka).vapaa") == []


def test_a_table_takes_over_what_was_seen_before_it_was_known_for_one():
    builder = SchemaBuilder()
    builder.add({"ann": {"age": 3, "pets": ["cat"]}})
    builder.add({"bob": {"age": 4}, "eve": {"age": None}}, passed={"bob"})
    member = {"age": {"type": ["integer", "null"]}, "pets": {"type": "array", "items": {"type": "string"}}}
    assert builder.schema() == {"type": "object", "additionalProperties": {"type": "object", "properties": member}}


@pytest.mark.parametrize("value", [{"address1": "a", "address2": "b"}, {"economy": 1, "business": 2}, {"economy": {}}])
def test_named_fields_are_no_table(value):
    builder = SchemaBuilder()
    builder.add(value, passed={"economy"})
    assert builder.schema()["properties"].keys() == value.keys()


def test_keys_outlast_mining_again_and_are_joined_with_a_modules(graph):
    assert mine(lambda: [case(0, ("other", {}, "ok"))], earlier=graph).graph.keys == graph.keys
    own = {"tools": {"peru": {}}, "keys": {"koodi": {"taken_by": {"peru": ["koodi"]}}}}
    outer = GraphFile.of(own | {"start": "shop", "nodes": {}, "includes": {"shop": "shop.yaml"}})
    joined = Graph.of(flattened(outer, {"shop": graph})).keys
    assert joined["koodi"].taken_by == {"peru": ["koodi"], "vaihda": ["rivit.uusi"]}
    assert joined["nro"] == graph.keys["nro"]


def test_a_key_with_an_unknown_tool_is_refused(graph):
    with pytest.raises(InputError, match="did you mean 'vaihda'"):
        Graph.of(graph.to_data() | {"keys": {"nro": {"taken_by": {"vaihd": ["tilaus"]}}}})


def test_losing_a_key_or_a_records_field_bears_on_a_patch_and_gaining_one_does_not(graph):
    data, rule = graph.to_data(), guard("record(nro=args.tilaus).summa > 5").rule
    del data["keys"]["nro"], data["keys"]["koodi"], data["tools"]["tilaus"]["result"]["properties"]["summa"]
    lost = bearing_on(rule, differences(graph, Graph.of(data)))
    assert [found.name for found in lost] == ["key nro", "tool tilaus.result.summa"]
    assert bearing_on(rule, differences(Graph.of(data), graph)) == []


def test_keys_are_shown(graph):
    assert "koodi  [key]\n  ├─ returned by haku\n  └─ taken by vaihda(rivit.uusi)" in outline(graph)
    assert all("takes asiakas, koodi" in drawn(graph, [], format) for format in ("svg", "dot", "mermaid"))
