"""Evidence that a later call ends: `until`, and a chain whose order is enforced."""

from random import Random

import pytest

from anneal import Interceptor
from anneal.conditions.evaluator import holds
from anneal.conditions.facts import Facts, Log, Step
from anneal.errors import InputError
from anneal.features.procedures.compiler import compile_procedure, shown
from anneal.features.procedures.procedure_file import ProcedureFile
from anneal.govern.checks import check

ID = {"id": "args.id"}
RULES = {name: {"says": name, "check": {"tool": f"ask_{name}", "args": ID, "holds": "result"}} for name in "abc"}


def compiled(needs, until=None, **head):
    rules = RULES | ({"a": RULES["a"] | {"until": until, "lasts": True}} if until else {})
    goals = {"act": {"says": "act", "needs": needs}, "leave": {"says": "leave"}}
    procedure = ProcedureFile.of({"procedure": "p", "rules": rules, "goals": goals} | head)
    procedure.check_links()
    return compile_procedure(procedure)


def released(compilation):
    return Interceptor.from_patches([patch.to_data() for patch in compilation.patches], compilation.graph.to_data())


def is_allowed(steps, enforce_order):
    latest = {step.tool: (at, step.result) for at, step in enumerate(steps) if step.args == {"id": 7}}
    places, answers = zip(*(latest.get(f"ask_{name}", (-1, False)) for name in "abc"), strict=True)
    in_order = not enforce_order or list(places) == sorted(places)
    return all(answers) and in_order and places[0] > latest.get("log_out", (-1,))[0]


@pytest.mark.parametrize("enforce_order", [False, True])
def test_the_patches_the_graph_and_the_machine_agree_with_the_meaning(enforce_order):
    compilation = compiled({"chain": list("abc")}, {"tool": "log_out", "args": ID}, enforce_order=enforce_order)
    assert [f.message for f in check(compilation.patches, [], compilation.graph) if f.severity == "error"] == []
    interceptor, random, seen = released(compilation), Random(0), set()
    for _ in range(300):
        tools = random.choices(["ask_a", "ask_b", "ask_c", "log_out"], [3, 3, 3, 1], k=random.randint(2, 8))
        steps = [Step(tool, {"id": random.choice([7] * 9 + [8])}, random.random() < 0.9) for tool in tools]
        run, expected = interceptor.start("r"), is_allowed(steps, enforce_order)
        for step in steps:
            run.after_tool(*step)
        assert (run.before_tool("act", {"id": 7}).kind == "allow") == expected, steps
        judgment = shown(compilation.program.goals["act"].needs, True)
        assert holds(judgment, Facts({"id": 7}, history=Log(steps))) is expected
        run.after_tool("act", {"id": 7}, "done")
        assert any(deviation.tool == "act" for deviation in run.deviations()) != expected
        seen.add(expected)
    assert seen == {True, False}


def test_a_login_ends_at_a_logout_and_can_be_made_again():
    run = released(compiled("a", "leave")).start("r")
    run.after_tool("ask_a", {"id": 7}, True)
    run.after_tool("leave", {}, "Error: busy", error=True)
    assert run.before_tool("act", {"id": 7}).kind == "allow"
    run.after_tool("leave", {}, True)
    run.update_context({"goal": "act"})
    assert run.before_tool("act", {"id": 7}).reason.endswith("no longer counts. Call ask_a again first.")
    assert "Now call ask_a(id=7)" in run.before_model(view="paged").hints[-1]
    assert "after leave(), check it again" in run.before_model().hints[-1]
    run.after_tool("ask_a", {"id": 7}, True)
    assert run.before_tool("act", {"id": 7}).kind == "allow"
    assert "Now call act" in run.before_model(view="paged").hints[-1]


def test_a_lookup_that_a_chain_uses_twice_keeps_its_first_place():
    run = released(compiled({"chain": list("aba")}, enforce_order=True)).start("r")
    for tool in ("ask_b", "ask_a"):
        run.after_tool(tool, {"id": 7}, True)
    assert "Call ask_b again" in run.before_tool("act", {"id": 7}).reason
    run.after_tool("ask_b", {"id": 7}, True)
    assert run.before_tool("act", {"id": 7}).kind == "allow"


def test_an_order_that_cannot_be_kept_is_refused():
    with pytest.raises(InputError, match=r"no order of calls has ask_. before ask_. before"):
        compiled([{"chain": ["a", "b"]}, {"chain": ["b", "a"]}], enforce_order=True)


def test_a_mistyped_ending_is_caught():
    tools = {name: {} for name in ("act", "leave", "ask_a", "ask_b", "ask_c")}
    with pytest.raises(InputError, match="did you mean 'leave'"):
        compiled("a", "leav", tools=tools)
