"""Each check on a small support process."""

from collections.abc import Sequence
from typing import Any

import pytest

from anneal.conditions.evaluator import holds
from anneal.govern.checks import boundary_cases, check, check_removal, implies, separating_case
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.situation import facts_of

TEXT, NUMBER = {"type": "string"}, {"type": "number", "minimum": 0}
SUPPORT: dict[str, Any] = {
    "context": {
        "required": ["tier", "amount"],
        "properties": {"tier": {"enum": ["basic", "VIP"]}, "amount": NUMBER, "region": TEXT},
    },
    "tools": {
        "assign": {"args": {"properties": {"group": {"enum": ["A", "B", "C"]}, "id": TEXT, "note": TEXT}}},
        "refund": {"args": {"properties": {"id": TEXT, "amount": NUMBER}, "required": ["amount"]}},
        "lookup": {"args": {"properties": {"id": TEXT}}, "result": {"properties": {"placed": TEXT, "items": {}}}},
        "review": {},
    },
    "start": "new",
    "nodes": {
        "new": {"kind": "state"},
        "large": {"kind": "judgment", "when": "context.amount > 1000", "then": "to_refund", "else": "triage"},
        "triage": {"kind": "state"},
        "to_assign": {"kind": "action", "tool": "assign"},
        "to_refund": {"kind": "action", "tool": "refund"},
        "done": {"kind": "state", "final": True},
    },
    "edges": [
        {"from": "new", "to": "large"},
        {"from": "triage", "to": "to_assign"},
        {"from": "to_assign", "to": "done"},
        {"from": "to_refund", "to": "done"},
    ],
}
GRAPH = Graph.of(SUPPORT)
MINED = Graph.of(SUPPORT | {"open": True, "mined": True})
VIP = 'context.tier == "VIP"'
ADD_REVIEW = [
    {"add_node": {"name": "to_review", "kind": "action", "tool": "review"}},
    {"set_judgment": {"name": "large", "then": "to_review"}},
    {"add_edge": {"from": "to_review", "to": "to_refund"}},
]


def patch(name: str, tool: str | list[str], when: str = "True", **rest: Any) -> Patch:
    do = {key: rest.pop(key) for key in ("set_args", "replace", "require", "skip", "escalate", "hint") if key in rest}
    stated = {"id": name, "scope": {"tool": tool}, "when": when, "if_unknown": "skip", "do": do or {"block": "No."}}
    return Patch.of({key: value for key, value in (stated | rest).items() if value is not None})


def edit(name: str, edits: list[dict[str, Any]]) -> Patch:
    return Patch.of({"id": name, "do": {"edit_graph": edits}})


def to(group: str, when: str, **rest: Any) -> Patch:
    return patch(group.lower(), "assign", when, set_args={"group": group}, **rest)


def summary(new: Sequence[Patch], old: Sequence[Patch] = (), graph: Graph | None = GRAPH) -> list[str]:
    return [" ".join([f.severity[0].upper(), f.check, *f.patches]) for f in check(new, old, graph)]


@pytest.mark.parametrize(
    ("bad", "kind", "hint"),
    [
        (patch("p", "asign"), "existence", "assign"),
        (patch("p", "assign", "context.teir == 1"), "existence", "tier"),
        (patch("p", "assign", "has(result('lookup').plced)"), "existence", "placed"),
        (patch("p", "assign", "called('lookup', idd=1)"), "existence", "id"),
        (patch("p", "assign", scope={"state": "triag"}), "existence", "triage"),
        (patch("p", "assign", require={"tool": "look_up"}), "existence", "lookup"),
        (patch("p", "assign", set_args={"grup": "A"}), "existence", "group"),
        (edit("p", [{"remove_node": "triag"}]), "existence", "triage"),
        (patch("p", "assign", "context.tier == 'vip'"), "type", "VIP"),
        (patch("p", "assign", set_args={"group": "b"}), "type", "B"),
        (patch("p", "refund", set_args={"amount": -1}), "type", None),
        (patch("p", "assign", "context.amount > '5'"), "type", None),
        (patch("p", "assign", "context.amount"), "type", None),
        (patch("p", "assign", VIP, replace={"tool": "refund"}), "type", None),
        (patch("p", "assign", "context.amount < 0"), "never_fires", None),
    ],
)
def test_faults_of_one_patch(bad: Patch, kind: str, hint: str | None) -> None:
    first = check([bad], (), GRAPH)[0]
    assert (first.check, first.severity, first.patches) == (kind, "error", ("p",))
    assert hint is None or first.hint == f"did you mean {hint!r}?"


def test_a_mined_schema_only_warns_but_an_unknown_tool_is_an_error() -> None:
    assert summary([patch("p", "assign", "args.group == 'Z'")], graph=MINED) == ["W type p"]
    assert summary([patch("p", "assign", "args.size == 1")], graph=MINED) == ["W existence p"]
    assert summary([patch("p", "asign")], graph=MINED) == ["E existence p"]


def test_a_guard_on_an_optional_fact_should_say_if_unknown() -> None:
    assert summary([patch("p", "assign", "args.note == 'x'", if_unknown=None)]) == ["W type p"]
    assert summary([patch("p", "assign", "args.note == 'x'", if_unknown=None)], graph=MINED) == []
    assert summary([patch("p", "assign", "has(args.note) and args.note == 'x'", if_unknown=None)]) == []


@pytest.mark.parametrize("graph", [GRAPH, MINED, None])
@pytest.mark.parametrize(
    "when",
    [
        "days_between(result('lookup', id=args.id).placed, now) > 30",
        "any(item.price > context.amount for item in result('lookup', id=args.id).items)",
        "not matches(args.note, '^[A-Z]{2}(?:-\\\\d+)+$')",
        "result('lookup').items[args.id].stock < 1",
        "similar(user_text, 'cancel my order')",
        "args.id != context.tier",
    ],
)
def test_ordinary_guards_are_clean(when: str, graph: Graph | None) -> None:
    assert summary([patch("p", "assign", when, if_unknown="fire")], graph=graph) == []


def test_a_conflict_has_a_witness_and_its_ways_out() -> None:
    old, new = to("B", VIP), to("C", "context.amount > 5 and count('lookup', id=args.id) == 2")
    [finding] = check([new], [old], GRAPH)
    assert (finding.check, finding.patches) == ("conflict", ("b", "c"))
    assert all(holds(p.rule.when, facts_of(finding.witness or {})) is True for p in (old, new))
    assert 'context.tier is "VIP"' in finding.message
    assert "anneal resolve c b" in (finding.hint or "")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (to("B", VIP), to("C", "context.amount > 5", priority=1), []),
        (to("B", VIP), to("C", "context.amount > 5", supersedes="b"), []),
        (to("B", VIP), patch("b", "assign", VIP, set_args={"group": "C"}), []),
        (to("B", "called('lookup')"), to("C", "count('lookup') == 0"), []),
        (to("B", "context.region == 'x'"), to("C", "context.region == 'y'", if_unknown="fire"), []),
        (
            to("B", "context.region == 'x'", if_unknown="fire"),
            to("C", "context.region == 'y'", if_unknown="fire"),
            ["E conflict b c"],
        ),
        (to("B", "similar(user_text, 'x')"), to("C", VIP), ["E undecided b c"]),
        (to("B", "similar(user_text, 'x') or context.amount > 5"), to("C", VIP), ["E conflict b c"]),
        (to("B", f"similar(user_text, 'x') and not {VIP}"), to("C", VIP), []),
        (to("B", VIP, priority=9), patch("no", "assign", "args.group == 'B'"), ["E conflict b no"]),
        (to("B", VIP), patch("no", "assign", "matches(args.group, 'B')"), ["E conflict b no"]),
        (to("B", VIP), patch("no", "assign", "args.group == 'B' and args.note == 'x'"), []),
        (to("B", "args.group == 'A'"), to("A", "args.group == 'B'"), ["E loop b a"]),
        (
            to("B", VIP),
            patch("twin", "assign", f"{VIP} and context.amount > 5", set_args={"group": "B"}),
            ["W redundant b twin"],
        ),
        (patch("no", "assign", "args.note == 'x'"), to("B", "args.note == 'x'"), ["W redundant no b"]),
        (to("B", VIP), patch("p", "review", hint="Go on.", excludes="b"), ["E dependency b p"]),
        (to("B", VIP), patch("p", "review", hint="Go on.", requires="c"), ["E dependency p"]),
    ],
)
def test_pairs(old: Patch, new: Patch, expected: list[str]) -> None:
    assert summary([new], [old]) == expected


def test_faults_of_the_approved_do_not_hold_up_a_candidate() -> None:
    approved = [to("B", VIP), to("C", VIP), patch("stuck", "refund", VIP)]
    assert summary([patch("p", "refund", "args.amount > 5")], approved) == []
    assert summary([patch("p", "assign", "context.amount < 5")], approved) == ["E dead_end p"]


def test_requirements_that_chase_each_other() -> None:
    ring = [patch(a, a, VIP, require={"tool": b}) for a, b in [("assign", "lookup"), ("lookup", "review")]]
    assert summary([patch("back", "review", require={"tool": "assign"})], ring) == ["E loop assign lookup back"]
    assert summary([patch("back", "review", f"not {VIP}", require={"tool": "assign"})], ring) == []
    assert summary([patch("drop", "lookup", skip="No need.")], ring[:1]) == ["E loop assign drop"]


def test_a_dead_end_needs_every_call_to_be_refused() -> None:
    low = patch("low", "refund", "args.amount <= context.amount")
    assert summary([low]) == []
    [finding] = check([patch("high", "refund", "args.amount > 5000")], [low], GRAPH)
    assert (finding.check, finding.patches) == ("dead_end", ("low", "high"))
    assert finding.witness and finding.witness["context"]["amount"] >= 5000
    assert finding.witness["path"] == ["new", "large"]


def test_a_dead_end_is_reported_only_if_a_run_gets_there_with_all_patches_in_force() -> None:
    blocks = [patch("first", "review", VIP), patch("second", "refund", VIP)]
    findings = check(blocks, [edit("review", ADD_REVIEW)], GRAPH)
    assert findings
    assert all(finding.witness and "to_review" not in finding.witness["path"] for finding in findings)


def test_an_open_graph_has_no_dead_ends_but_can_lose_an_action() -> None:
    assert summary([patch("p", "refund", VIP)], graph=MINED) == []
    assert summary([patch("p", "refund")], graph=MINED) == ["E unreachable p"]


def test_a_required_call_that_is_forbidden() -> None:
    need = patch("need", "refund", "not called('review')", require={"tool": "review"})
    assert summary([patch("no", "review", VIP)], [need]) == ["E dead_end need no"]
    assert summary([patch("no", "review")], [need], None) == ["E unreachable need no"]
    assert summary([patch("person", "review", VIP, escalate="Ask.")], [need]) == []


def test_an_escalation_that_covers_for_a_requirement_is_an_unsafe_mix() -> None:
    approved = [patch("person", "refund", VIP, escalate="Ask."), patch("no", "review", VIP)]
    need = patch("need", "refund", require={"tool": "review"})
    [finding] = [f for f in check([need], approved, GRAPH) if f.check != "redundant"]
    assert (finding.check, finding.patches) == ("unsafe_mix", ("person", "no", "need"))
    assert finding.witness and finding.witness["on"] == ["no", "need"]
    [warning] = check_removal(["person"], [*approved, need], GRAPH)
    assert (warning.check, warning.severity, warning.patches) == ("unsafe_mix", "warning", ("person", "no", "need"))


def test_edits_go_through_the_same_checks() -> None:
    review = edit("review", ADD_REVIEW)
    assert summary([review]) == []
    assert summary([edit("e", [{"set_judgment": {"name": "large", "when": f"context.amount > 500 and {VIP}"}}])]) == []
    assert summary([review], [patch("no", "review", VIP)]) == ["E dead_end no review"]
    assert summary([edit("e", ADD_REVIEW[:2])]) == ["E dead_end e", "E unreachable e"]
    assert summary([edit("e", [{"set_judgment": {"name": "large", "when": "context.amount < 0"}}])]) == [
        "E unreachable e"
    ]


def test_removal_never_silently_strands_a_dependant() -> None:
    chain = [patch(name, "review", hint=name, requires=needs) for name, needs in [("a", []), ("b", "a"), ("c", "b")]]
    assert [finding.patches for finding in check_removal(["a"], chain, GRAPH)] == [("a", "b"), ("a", "c")]
    assert check_removal(["c"], chain, GRAPH) == []
    built_on = [edit("review", ADD_REVIEW), edit("more", [{"add_edge": {"from": "triage", "to": "to_review"}}])]
    assert [(f.check, f.patches) for f in check_removal(["review"], built_on, GRAPH)] == [
        ("dependency", ("review", "more"))
    ]


def test_the_graph_alone() -> None:
    assert summary([]) == []
    assert summary([], graph=Graph.of(SUPPORT | {"edges": SUPPORT["edges"][:-1]})) == ["E dead_end"]


def test_boundary_cases_lie_on_both_sides_of_each_term() -> None:
    cases = boundary_cases(patch("p", "refund", f"args.amount > 100 and {VIP}"), GRAPH)
    seen = {(case.args["amount"], case.context["tier"], case.expect) for case in cases}
    assert {(101, "VIP", "block"), (100, "VIP", "allow")} <= seen
    assert any(tier == "basic" and expect == "allow" for _, tier, expect in seen)
    assert len(boundary_cases(patch("p", "refund", f"args.amount > 100 and {VIP}"), GRAPH, limit=1)) == 1


def test_implication() -> None:
    narrow, wide = (patch("p", "refund", f"args.amount > {limit}").rule for limit in (100, 50))
    assert implies(narrow, wide, GRAPH) is True
    assert implies(wide, narrow, GRAPH) is False
    assert 50 < (separating_case(wide, narrow, GRAPH) or {})["args"]["amount"] <= 100
    assert implies(patch("p", "refund", "similar(user_text, 'x')").rule, wide, GRAPH) is None


@pytest.mark.parametrize(
    "when",
    [
        f"args.amount > {10**2000}",
        "args.amount > 1e308 * 10",
        "args.amount * args.amount * args.amount == 7",
        "count('lookup') > 1000000000",
        "len(args.id) > 1000000000",
        "args.id == '\\ud800)(assert false)'",
        "args" + ".a" * 55 + " == 1",
        "args[args] == 1 or args[[1]][{'a': 1}]",
        " or ".join(f"args.amount == {index}" for index in range(300)),
        "any(any(any(a == b + d for d in b) for b in a) for a in args.id)",
    ],
    ids=range(10),
)
def test_awkward_conditions_get_an_answer(when: str) -> None:
    one, other = (patch(name, "refund", when, set_args={"id": name}) for name in "ab")
    assert {finding.check for finding in check([other], [one], None)} & {"conflict", "undecided", "never_fires"}
    assert len(boundary_cases(one, None, limit=2)) <= 2


def test_what_is_too_large_to_work_out_is_undecided() -> None:
    many = list(range(40))
    assert summary([patch("p", "refund", f"any(a + b + d < 0 for a in {many} for b in {many} for d in {many})")]) == [
        "E undecided p"
    ]
    one, other = (patch(name, "refund", set_args={"amount": value}) for name, value in [("a", "1e999"), ("b", 1)])
    assert "E undecided a b" in summary([other], [one])


@pytest.mark.parametrize("test", ['context.tier != "VIP"', 'context.tier > "a"', "context.tier != context.region"])
def test_a_witness_does_not_use_the_names_of_fields_as_data(test: str) -> None:
    one, other = patch("p", "assign", f'{test} and args.group != "A"'), patch("q", "assign", 'args.note == "x"')
    case = separating_case(one.rule, other.rule, None)
    assert case
    assert not {*case["context"].values(), *case["args"].values()} & {"tier", "region", "group", "note"}


def test_a_witness_has_the_name_of_a_field_where_the_condition_asks_for_it() -> None:
    one, other = patch("p", "assign", 'context.tier == "group"'), patch("q", "assign", 'args.group == "A"')
    case = separating_case(one.rule, other.rule, None)
    assert case
    assert case["context"]["tier"] == "group"
