"""Following a run through the example procedure."""

import subprocess
import sys
from pathlib import Path

import pytest

from anneal import Interceptor
from anneal.adapters.governor import Governor
from anneal.errors import InputError
from anneal.features.procedures.compiler import compile_procedure
from anneal.features.procedures.procedure_file import ProcedureFile, procedure_in
from anneal.features.procedures.scenarios import scenarios
from anneal.model.documents import Document

EXAMPLE = Path(__file__).parents[3] / "examples/refunds.yaml"
ANN = {"email": "ann@example.com"}
REFUND = ANN | {"order": "A1"}
ORDER = ANN | {"shipped": True, "age_days": 3}


def released(procedure, *others):
    _, graph, patches = compile_procedure(procedure)
    return Interceptor.from_patches([*(patch.to_data() for patch in patches), *others], graph.to_data())


@pytest.fixture(scope="module")
def refunds():
    return procedure_in(Document("refunds.yaml", EXAMPLE.read_text()))


@pytest.fixture(scope="module")
def shop(refunds):
    return released(refunds)


@pytest.fixture
def run(shop):
    run = shop.start("r")
    run.user_said("I want a refund")
    return run


def frame(run):
    return run.before_model(view="paged").hints[-1]


def strayed(run):
    return [(deviation.kind, deviation.rule) for deviation in run.deviations()]


def test_the_frame_moves_on_evidence_and_stops_at_the_goal(run):
    assert "Now call verify_customer" in frame(run)
    run.after_tool("verify_customer", ANN, "Error: timeout")
    assert "Now call verify_customer" in frame(run)
    run.after_tool("verify_customer", ANN, True)
    assert frame(run).startswith("Goal refund_order > own_order\nNow call get_order(id=args.order)")
    run.after_tool("get_order", {"id": "A1"}, ORDER | {"age_days": 90})
    assert 'get_membership(email="ann@example.com")' in frame(run)
    run.after_tool("get_membership", ANN, "gold")
    assert "Now call refund_order" in frame(run)
    assert run.before_tool("refund_order", REFUND).kind == "allow"
    run.after_tool("refund_order", REFUND, "ok")
    assert "is done" in frame(run)
    assert strayed(run) == []
    run.after_tool("get_order", {"id": "A1"}, ORDER)
    assert strayed(run) == [("after_done", None)]


def test_a_failed_rule_leads_to_refusal_with_its_evidence(run):
    run.after_tool("verify_customer", ANN, False)
    assert "Refuse" in frame(run)
    assert "evidence is from verify_customer" in frame(run)
    assert run.before_tool("refund_order", REFUND).kind == "block"
    run.after_tool("refund_order", REFUND, "ok")
    assert strayed(run) == [("against_evidence", "verified")]


def test_identity_is_demanded_first_and_broken_arguments_get_nowhere(run):
    assert run.before_tool("refund_order", REFUND).tool == "verify_customer"
    run.after_tool("verify_customer", ANN, True)
    run.after_tool("get_order", {"id": "A1"}, ORDER)
    for args in ("{broken", {}, {"order": "A1"}):
        assert run.before_tool("refund_order", args).kind == "block"


def test_the_user_may_change_goal_and_only_lasting_evidence_carries_over(shop, run):
    run.after_tool("verify_customer", ANN, True)
    run.after_tool("get_order", {"id": "A1"}, ORDER)
    run.user_said("No, wait: send it to my new address")
    assert frame(run).startswith("Goal change_address > own_order")
    assert frame(shop.restore(run.save())) == frame(run)
    run.after_tool("refund_order", REFUND, "ok")
    assert strayed(run) == [("off_goal", None), ("no_evidence", "own_order")]


def test_the_host_or_a_stopped_call_names_the_goal(shop):
    assert frame(shop.start("r", {"goal": "change_address"})).startswith("Goal change_address")
    run = shop.start("r")
    assert frame(run) == run.before_model().hints[-1]
    run.before_tool("refund_order", REFUND)
    assert 'verify_customer(email="ann@example.com")' in frame(run)


def test_ending_without_an_action_that_was_allowed_is_a_deviation(run):
    run.after_tool("verify_customer", ANN, True)
    run.after_tool("get_order", {"id": "A1"}, ORDER)
    run.finish()
    assert strayed(run) == [("unfinished", None)]


def test_the_three_views_reach_an_adapter(run):
    flat, focused, paged = (Governor(run, view=view).before_model([]).guidance for view in (None, "focused", "paged"))
    assert flat.startswith("Procedure refunds")
    assert (focused, paged) == (f"{paged}\n\n{flat}", frame(run))
    with pytest.raises(InputError, match="did you mean 'paged'"):
        run.before_model(view="page")


def test_other_patches_show_in_the_frames_that_they_touch(refunds):
    patch = {"id": "no-test", "scope": {"tool": "get_order"}, "when": 'args.id == "T"', "do": {"block": "A test order"}}
    run = released(refunds, patch).start("r", {"goal": "refund_order"})
    assert "A test order" not in frame(run)
    run.after_tool("verify_customer", ANN, True)
    assert "A test order" in frame(run)


def small(needs, **goals):
    rules = {name: {"says": name, "check": {"tool": f"ask_{name}", "holds": "result"}} for name in "abcd"}
    rules["known"] = {"says": "known", "identity": True, "check": {"tool": "log_in", "holds": "result"}}
    rules["covered"] = {"says": "covered", "check": {"tool": "balance", "holds": "result >= args.amount"}}
    goals = {tool: {"says": tool, "needs": need} for tool, need in (goals | {"act": needs}).items()}
    return ProcedureFile.of({"procedure": "p", "rules": rules, "goals": goals})


def test_the_identity_check_that_guards_a_lookup_moves_ahead_of_it():
    program = compile_procedure(small(["a", "b"], ask_b="known")).graph.program
    assert program["goals"]["act"]["needs"] == ["known", "a", "b"]


def test_a_large_group_becomes_a_named_function():
    program = compile_procedure(small([{"any": list("abcd")}, {"any": list("ab")}])).graph.program
    assert program["goals"]["act"]["needs"] == ["act_any_1", {"any": ["a", "b"]}]


def test_a_chain_has_an_order():
    run = released(small({"chain": ["a", "b"]})).start("r", {"goal": "act"})
    assert run.before_tool("act", {}).tool == "ask_a"
    run.after_tool("ask_b", {}, True)
    assert strayed(run) == [("out_of_order", "a")]


def test_a_rule_on_an_argument_not_yet_sent_is_left_to_the_model():
    run = released(small("covered")).start("r", {"goal": "act"})
    run.after_tool("balance", {}, 80)
    assert "If covered (80 >= args.amount), call act now" in frame(run)


def test_a_bundle_without_a_procedure_loads_none_of_it():
    code = """if True:
        import sys
        from anneal import Interceptor
        from anneal.model.bundle import Bundle
        Interceptor(Bundle([])).start("r").before_model()
        assert not {"anneal.features.procedures.stack", "anneal.features.procedures.program"} & set(sys.modules)
        import anneal.features.procedures.frames
        assert "pydantic" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_edited_threshold_leaves_no_old_number_in_a_reason(refunds):
    _, graph, patches = compile_procedure(refunds)
    edited = [patch.to_data() | {"when": patch.when.replace("30", "14")} for patch in patches]
    run = Interceptor.from_patches(edited, graph.to_data()).start("r")
    run.after_tool("verify_customer", ANN, True)
    run.after_tool("get_order", {"id": "A1"}, ORDER | {"age_days": 20})
    assert "30" not in run.before_tool("refund_order", REFUND).reason
    run.after_tool("get_membership", ANN, "basic")
    reason = run.before_tool("refund_order", REFUND).reason
    assert "14" in reason
    assert "30" not in reason


def checking(holds, **recipe):
    rules = {"fine": {"says": "it is fine", "check": {"holds": holds, **recipe}}}
    return ProcedureFile.of({"procedure": "p", "rules": rules, "goals": {"act": {"says": "act", "needs": "fine"}}})


def test_the_machine_reads_what_the_agent_said():
    run = released(checking('"Confirm?" in agent_text')).start("r", {"goal": "act"})
    run.agent_said("That is 5 euros. Confirm?")
    assert "Now call act" in frame(run)
    run.after_tool("act", {}, "ok")
    assert strayed(run) == []


def test_a_record_follows_a_write_and_needs_a_lookup():
    holds = "record(id=args.id).left >= args.amount"
    run = released(checking(holds, tool="get", args={"id": "args.id"})).start("r", {"goal": "act"})
    run.after_tool("get", {"id": 7}, {"id": 7, "left": 80})
    run.after_tool("spend", {"id": 7}, {"id": 7, "left": 5})
    assert "(5 >= args.amount)" in frame(run)
    assert run.before_tool("act", {"id": 7, "amount": 6}).kind == "block"
    with pytest.raises(InputError, match="nothing here looks the record up"):
        checking(holds)


@pytest.mark.parametrize(
    "holds",
    [
        'record(id=args.id).status == "open"',
        "result.age <= (60 if result.gold else 30)",
        'result.bags <= {"gold": 3, "basic": 1}[result.tier]',
        "max(result.a, result.b) < 10",
        'startswith(lower(result.code), "gift")',
    ],
)
def test_probe_scenarios_meet_and_fail_each_kind_of_condition(holds):
    program = compile_procedure(checking(holds, tool="get", args={"id": "args.id"})).program
    assert {scenario.right for scenario in scenarios(program, 20)} == {"get", "act", "refuse", "stop"}
