import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from anneal.graphs.drafts import REPAIRS
from anneal.runtime.bundles.sources import read_graph

SUPPORT = (Path(__file__).parents[2] / "graph_schemas/support.yaml").read_text()
ARGS = {"type": "object", "properties": {"id": {"type": "string"}}}
LOOK_UP = {"name": "get", "inputSchema": ARGS, "annotations": {"readOnlyHint": True}}
ODD = '"]; <b>&lt; \\N `x` $$'
VIP = {"id": "vip", "scope": {"state": "assignment"}, "when": 'context.tier == "VIP"', "do": {"hint": "Be quick."}}
BIG = {"id": "big", "scope": {"tool": "request_review"}, "when": "context.amount > 5000", "do": {"escalate": "Big."}}


@pytest.mark.parametrize(
    "definitions",
    [
        [{"type": "function", "function": {"name": "pay", "parameters": ARGS}}],
        {"tools": [{"type": "function", "name": "pay", "parameters": ARGS}, {"type": "web_search"}]},
        {"jsonrpc": "2.0", "result": {"tools": [{"name": "pay", "inputSchema": ARGS}]}},
        {"name": "pay", "input_schema": ARGS},
    ],
)
def test_definitions_give_a_starter_graph(bare, definitions):
    bare("graph", "tools", bare.write("t.json", definitions), "--output", "g.yaml")
    graph = read_graph("g.yaml")
    assert (graph.tools["pay"].args, graph.nodes["call_pay"].tool) == (ARGS, "pay")
    assert "there already" in bare.error("graph", "tools", "t.json", "--output", "g.yaml")


def test_definitions_merge_into_the_graph(support):
    support("graph", "tools", support.write("t.json", {"tools": [LOOK_UP]}))
    assert [(row["what"], row["after"]) for row in support.json("graph", "diff")] == [("tool get", {"read_only": True})]
    assert "t.yaml:2: this is not a tool" in support.error("graph", "tools", support.write("t.yaml", "- name: a\n- 5"))


def test_a_file_is_compared_as_the_next_version(support):
    file = support.write("g.yaml", SUPPORT.replace("1000", "500").replace("  - {from: assignment, to: to_a}\n", ""))
    changes = [(row["what"], row["change"]) for row in support.json("graph", "diff", file)]
    assert changes == [("edge assignment -> to_a", "removed"), ("node large", "changed")]
    assert "+ edge assignment -> to_a" in support("graph", "diff", file, 1).stdout
    assert "no graph version 7" in support.error("graph", "diff", 7)


@pytest.mark.parametrize(
    ("old", "new", "flagged"),
    [
        ("[basic, VIP]", "[basic, VIP, gold]", {"vip": "context tier was changed"}),
        ("minimum: 0", "minimum: 0, maximum: 9000", {"big": "context amount was changed"}),
        ("assignment", "routing", {"vip": "node assignment was removed"}),
        ("request_review", "ask_lead", {"big": "tool request_review was removed"}),
        ("Have a team lead", "Have someone", {}),
        ("billing, ", "", {}),
    ],
)
def test_a_new_version_flags_the_patches_that_it_bears_on(support, old, new, flagged):
    support.release(VIP, BIG)
    found = support.json("graph", "load", support.write("g.yaml", SUPPORT.replace(old, new)))["flagged"]
    assert found.keys() == flagged.keys()
    assert all(reason in found[id] for id, reason in flagged.items())
    text = support("graph", "load", support.write("g.yaml", SUPPORT)).stdout
    assert all(f"{id} needs another look" in text for id in flagged)


def answer(*edges):
    nodes = [{"name": "s", "kind": "state"}, {"name": "a", "kind": "action", "tool": "pay"}]
    nodes.append({"name": "z", "kind": "state", "final": True, "tool": None})
    return json.dumps({"start": "s", "context": [], "nodes": nodes, "edges": [{"from": a, "to": b} for a, b in edges]})


def drafting(shell, model):
    return "graph", "draft", shell.write("policy.md", "Pay, then stop."), "--model", model.name, "--output", "g.yaml"


def test_a_draft_is_repaired_and_not_loaded(anneal, scripted_model):
    scripted_model.replies += ["Sure!", answer("sq"), answer("sa"), answer("sa", "az")]
    assert anneal.json(*drafting(anneal, scripted_model))["repairs"] == 3
    assert "names the node 'q'" in scripted_model.requests[2]["messages"][-1]["content"]
    assert len(read_graph("g.yaml").edges) == 2
    assert "has no graph" in anneal.error("graph", "show")


def test_repairs_are_bounded(bare, scripted_model):
    scripted_model.replies += ['{"nodes": 5}'] * 9
    assert "nodes is not a list" in bare.error(*drafting(bare, scripted_model))
    assert len(scripted_model.requests) == 1 + REPAIRS
    scripted_model.replies[:] = [answer("sa")] * 9
    assert bare.json(*drafting(bare, scripted_model), exit=1)["faults"]
    assert read_graph("g.yaml").start == "s"
    assert not bare.workspace.exists()


def test_no_draft_is_paid_for_twice(support, scripted_model):
    goal = {"tool": "pay", "says": "pay", "source": "Pay, then stop."}
    scripted_model.replies += [answer("sa", "az"), '{"created": "New."}', json.dumps({"rules": [], "goals": [goal]})]
    support.write("policy.md", "Pay, then stop.")
    for command in (("graph", "draft", "policy.md"), ("graph", "describe"), ("sop", "draft", "policy.md")):
        for _ in range(2):
            support(*command, "--model", scripted_model.name, "--output", "g.yaml")
            (support.folder / "g.yaml").unlink()
    assert len(scripted_model.requests) == 3


def test_a_model_only_describes(support, scripted_model):
    scripted_model.replies.append(json.dumps({"created": "A new ticket.", "done": 5, "extra": "No such node."}))
    support("graph", "describe", "--model", scripted_model.name, "--output", "g.yaml")
    [change] = support.json("graph", "diff", "g.yaml")
    assert change["after"] == {"kind": "state", "description": "A new ticket."}


@pytest.mark.parametrize("format", ["svg", "mermaid", "dot"])
def test_pictures_show_the_patches(support, format):
    support.release(VIP)
    assert "vip" in support("graph", "show", "--format", format).stdout


def test_yaml_loads_again(support):
    support("graph", "show", "--output", "g.yaml")
    assert support.json("graph", "load", "g.yaml")["new"] is False
    assert "did you mean 'mermaid'" in support.error("graph", "show", "--format", "mermiad")
    assert ".svg" in support.error("graph", "show", "--output", "g.png")
    assert not (support.folder / "g.png").exists()
    assert "the latest is 1" in support.error("graph", "diff", 9)


@pytest.fixture
def odd(anneal):
    anneal("graph", "load", anneal.write("g.json", {"start": ODD, "nodes": {ODD: {"kind": "state", "final": True}}}))
    return lambda format: anneal("graph", "show", "--format", format).stdout


def words_in(svg):
    return " ".join(text.text for text in ElementTree.fromstring(svg).findall(".//{*}text"))


def test_text_stays_text_in_svg_and_mermaid(odd):
    assert words_in(odd("svg")) == ODD
    assert not set('"<>[]`$&\\') & set(odd("mermaid").split('(["')[1].removesuffix('"])\n').replace("<br>", ""))


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_text_stays_text_in_dot(odd):
    assert words_in(subprocess.check_output(["dot", "-Tsvg"], input=odd("dot"), text=True)) == ODD
