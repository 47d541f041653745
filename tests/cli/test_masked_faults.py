"""Nothing that may end hides a fault from the checks."""

import pytest

GRAPH = {
    "context": {"type": "object", "required": ["tier"], "properties": {"tier": {"enum": ["basic", "VIP"]}}},
    "tools": {"look": {"args": {"type": "object"}}, "act": {"args": {"type": "object"}}},
    "start": "new",
    "nodes": {
        "new": {"kind": "state"},
        "first": {"kind": "action", "tool": "look"},
        "do": {"kind": "action", "tool": "act"},
        "done": {"kind": "state", "final": True},
    },
    "edges": [{"from": "new", "to": "first"}, {"from": "first", "to": "do"}, {"from": "do", "to": "done"}],
}
STRANDS = {"id": "strands", "scope": {"tool": "act"}, "when": 'context.tier == "VIP"', "do": {"block": "No."}}


def to(id, group, when, **more):
    return {"id": id, "scope": {"tool": "act"}, "when": when, "do": {"set_args": {"group": group}}, **more}


def faults(answer, severity="error"):
    return {(f["check"], *f["patches"]) for f in answer["findings"] if f["severity"] == severity}


def load(anneal):
    anneal.write("graph.json", GRAPH)
    anneal("graph", "load", "graph.json")


def test_an_emergency_block_hides_nothing_and_is_blamed_for_nothing(anneal):
    load(anneal)
    anneal("block", "act", "--for", "1h", "--reason", "drill")
    anneal("pause")
    anneal.propose(STRANDS, to("fine", "B", "args.n > 1"))
    assert faults(anneal.json("approve", "strands", exit=1)) == {("dead_end", "strands")}
    assert faults(anneal.json("check", exit=1)) == {("dead_end", "strands")}
    assert [each["id"] for each in anneal.json("approve", "--all-passing")["approved"]] == ["fine"]
    assert anneal.json("rollout", "fine", "--percent", 100)["findings"] == []


def test_a_workspace_check_finds_what_a_check_of_the_files_finds(anneal):
    anneal.release(STRANDS)
    load(anneal)
    file = anneal.write("strands.json", STRANDS)
    expected = faults(anneal.json("check", "--graph", "graph.json", file, exit=1))
    assert expected == {("dead_end", "strands")}
    anneal.propose(to("fine", "B", "args.n > 1"))
    for names in ([], ["strands"], [file]):
        assert faults(anneal.json("check", *names, exit=1)) == expected


@pytest.mark.parametrize(
    ("old", "new", "check"),
    [
        ({"id": "old"}, {}, "dead_end"),
        ({"id": "old", "scope": {"tool": "look"}}, {}, "dead_end"),
        ({}, {"do": {"block": "Other words."}}, "dead_end"),
        ({"id": "old", "when": "True"}, {"when": "True"}, "unreachable"),
    ],
)
def test_an_older_patch_with_the_same_fault_does_not_excuse_it(anneal, old, new, check):
    anneal.release(STRANDS | old)
    load(anneal)
    anneal.propose(STRANDS | new)
    assert (check, "strands") in faults(anneal.json("approve", "strands", exit=1))


def test_a_patch_is_checked_even_if_its_successor_is_approved_with_it(anneal):
    load(anneal)
    anneal.propose(STRANDS, to("next", "B", "args.n > 1", supersedes="strands"))
    assert faults(anneal.json("approve", "strands", "next", exit=1)) == {("dead_end", "strands")}


def test_a_canary_does_not_hide_the_version_that_the_other_runs_keep(anneal):
    anneal.release(to("old", "B", "args.n > 1"))
    anneal.release(to("old", "B", "args.n > 1 and args.n < 5"), percent=10)
    anneal.propose(to("third", "C", "args.n > 9"))
    [approved] = anneal.json("approve", "third")["approved"]
    assert faults(approved, "warning") == {("unsafe_mix", "old", "third")}
    assert faults(anneal.json("rollout", "third", "--percent", 10)) == {("conflict", "old", "third")}
    anneal("rollout", "old", "--percent", 100)
    assert anneal.json("rollout", "third", "--percent", 100)["findings"] == []
