"""Dead ends and unreachable actions against a walk through every context, argument and decision."""

import random
from itertools import product
from typing import Any

import networkx as nx
import pytest

from anneal.conditions.evaluator import holds
from anneal.govern.checks import check
from anneal.model.decision import decide, scan
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.situation import facts_of

SMALL = {"type": "integer", "minimum": 0, "maximum": 3}
CONTEXTS = [{"n": n} | vip for n, vip in product(range(4), [{}, {"vip": True}, {"vip": False}])]
ON_CONTEXT = ["context.n > 1", "context.n == 0", "context.n != 2", "context.vip", "not context.vip"]
ON_BOTH = [*ON_CONTEXT, "args.k >= context.n", "args.k < context.n", "args.k > 1", "args.k <= 1"]


def random_case(rng: random.Random) -> tuple[Graph, list[Patch]]:
    states, tools = ["s0", "s1", "s2", "done"], [f"t{index}" for index in range(6)]
    nodes: dict[str, Any] = {name: {"kind": "state", "final": name == "done"} for name in states}
    nodes["fork"] = {"kind": "judgment", "when": rng.choice(ON_CONTEXT), "then": "s2", "else": rng.choice(states)}
    edges = []
    for index, tool in enumerate(tools):
        main = index < 3
        source, target = states[index : index + 2] if main else (rng.choice(states[:3]), rng.choice([*states, "fork"]))
        nodes[tool] = {"kind": "action", "tool": tool}
        edges += [{"from": source, "to": tool} | ({} if main else {"when": rng.choice(ON_CONTEXT)})]
        edges += [{"from": tool, "to": target}]
    args = {"properties": {"k": SMALL}, "required": ["k"]}
    context = {"properties": {"n": SMALL, "vip": {"type": "boolean"}}, "required": ["n"]}
    schemas = {tool: {"args": args} for tool in tools}
    patches = [
        {
            "id": f"p{index}",
            "scope": {"tool": rng.choice(tools[:4])},
            "when": rng.choice([" and ", " or "]).join(rng.sample(ON_BOTH, 2)),
            "if_unknown": rng.choice(["fire", "skip"]),
            "do": {rng.choice(["block", "block", "block", "escalate"]): "No."},
        }
        for index in range(3)
    ]
    graph = Graph.of({"context": context, "tools": schemas, "start": "s0", "nodes": nodes, "edges": edges})
    return graph, [Patch.of(patch) for patch in patches]


def walk(graph: Graph, patches: list[Patch], context: dict[str, Any]) -> tuple[set[str], set[str]]:
    """The nodes where a run can be stuck, and the actions that it can try without being refused."""
    find, moves, tried = scan([patch.rule for patch in patches]), nx.DiGraph([("done", "out")]), []
    moves.add_nodes_from(graph.nodes)
    for source, arcs in graph.machine.arcs.items():
        for target in (arc.target for arc in arcs if holds(arc.when, facts_of({"context": context})) is not False):
            calls = [facts_of({"context": context, "args": {"k": k}}) for k in range(4)]
            kinds = {decide(find, "tool", target, facts).kind for facts in calls} - {"block"}
            moves.add_edges_from((source, target if kind == "allow" else "out") for kind in kinds)
            tried += [(source, target)] if kinds else []
    reached = nx.descendants(moves, "s0") | {"s0"}
    return reached - nx.ancestors(moves, "out") - {"out"}, {target for source, target in tried if source in reached}


@pytest.mark.parametrize("seed", range(25))
def test_findings_agree_with_brute_force(seed: int) -> None:
    graph, patches = random_case(random.Random(seed))
    findings = check(patches, (), graph)
    with_all, with_none = ([walk(graph, some, context) for context in CONTEXTS] for some in (patches, []))
    lost = set().union(*(taken for _, taken in with_none)) - set().union(*(taken for _, taken in with_all))
    kinds = {finding.check for finding in findings}

    assert "undecided" not in kinds
    assert ("dead_end" in kinds) == any(stuck for stuck, _ in with_all)
    assert ("unreachable" in kinds) == any(graph.nodes[name].kind == "action" for name in lost)
    for finding in (finding for finding in findings if finding.check in ("dead_end", "unsafe_mix")):
        assert finding.witness is not None
        on = finding.witness.get("on", finding.patches)
        culprits = [patch for patch in patches if patch.id in on]
        assert finding.witness["path"][-1] in walk(graph, culprits, finding.witness["context"])[0]
        if finding.check == "dead_end":
            assert finding.witness["path"][-1] in walk(graph, patches, finding.witness["context"])[0]


@pytest.mark.parametrize("seed", range(25))
def test_an_approved_copy_of_a_patch_hides_none_of_its_dead_ends(seed: int) -> None:
    graph, [patch, *_] = random_case(random.Random(seed))
    findings = check([patch], [patch.changed(id="copy")], graph)
    strands = any(walk(graph, [patch], context)[0] - walk(graph, [], context)[0] for context in CONTEXTS)
    assert any(f.check == "dead_end" and patch.id in f.patches for f in findings) == strands
