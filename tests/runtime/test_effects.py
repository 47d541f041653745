import subprocess
import sys

import pytest

from anneal import Interceptor
from tests.builders import PATCHES, SUPPORT, VIP

TO_A, TO_FINANCE = {"ticket": "T", "group": "A"}, {"ticket": "T", "group": "finance"}


def start(*patches, graph=None, context=None):
    named = [{"id": f"p{i}", "scope": {"tool": "act"}} | p if isinstance(p, dict) else p for i, p in enumerate(patches)]
    return Interceptor.from_patches(named, graph).start("run", context)


def test_kinds_rank_above_priority():
    effects = [{"block": "b"}, {"escalate": "e"}, {"skip": "s"}, {"require": {"tool": "r"}}, {"set_args": {"a": 1}}]
    patches = [{"do": do, "priority": rank} for rank, do in enumerate(effects)]
    kinds = [start(*patches[first:]).before_tool("act", {}).kind for first in range(6)]
    assert kinds == ["block", "escalate", "skip", "require", "rewrite", "allow"]


def test_ties_go_to_the_narrower_scope_and_then_the_later_patch():
    scopes = [{"state": "s", "tool": "act"}, {"tool": "act"}, {"tool": "act"}, {"state": "s"}]
    patches = [{"scope": scope, "do": {"block": str(number)}} for number, scope in enumerate(scopes)]
    for given, reason in ((patches, "0"), (patches[1:], "2")):
        run = start(*given)
        run.enter("s")
        assert run.before_tool("act", {}).reason == reason


def test_a_replacement_is_judged_under_its_own_tool_but_not_rewritten_again():
    swap = {"do": {"replace": {"tool": "other", "args": {"n": {"expr": "args.n"}}}}}
    again = {"scope": {"tool": "other"}, "do": {"set_args": {"n": 0}}}
    guard = {"scope": {"tool": "other"}, "when": "args.n > 5", "do": {"block": "too big"}}
    run = start(swap, again, guard)
    small, big = run.before_tool("act", {"n": 1}), run.before_tool("act", {"n": 9})
    assert (small.kind, small.tool, small.args) == ("rewrite", "other", {"n": 1})
    assert (big.kind, big.patches) == ("block", ["p0", "p2"])


def test_broken_json_does_not_borrow_another_users_login():
    run = start({"do": {"require": {"tool": "login", "args": {"user": {"expr": "args.user"}}}}})
    run.after_tool("login", {"user": "a"}, True)
    assert [run.before_tool("act", args).kind for args in ('{"user": "a"}', '{"user": "b"')] == ["allow", "require"]


def test_calls_in_flight_count_until_cancelled_or_failed():
    run = start({"when": "count('act') >= 1", "do": {"block": "once"}})
    assert [run.before_tool("act", {}, call_id=id).kind for id in "ab"] == ["allow", "block"]
    run.cancel("a")
    assert run.before_tool("act", {}).kind == "allow"
    run.after_tool("act", {}, "Error", error=True)
    assert run.before_tool("act", {}).kind == "allow"


def test_a_result_is_kept_as_it_was():
    run, order = start({"when": "result('get').status == 'open'", "do": {"block": "no"}}), {"status": "open"}
    run.after_tool("get", {}, order)
    order["status"] = "closed"
    assert run.before_tool("act", {}).kind == "block"


def test_replies_the_finish_and_the_model():
    run = start(
        {"scope": {"reply": True}, "when": "matches(reply, '30 days')", "do": {"block": "It is 14 days."}},
        {"scope": {"finish": True}, "do": {"require": {"tool": "log"}}},
        {"scope": {"state": "s"}, "do": {"replace": {"tool": "greet"}}},
        {"scope": {"state": "s"}, "do": {"hint": "Be brief."}},
    )
    assert [run.before_reply(text).kind for text in ("You have 30 days.", "Hello")] == ["block", "allow"]
    assert (run.before_finish("Bye").kind, run.before_model().kind) == ("require", "allow")
    run.after_tool("log", {})
    run.enter("s")
    step = run.before_model()
    assert (run.before_finish("Bye").kind, step.tool, step.hints) == ("allow", "greet", ["Be brief."])


def test_the_graph_tells_the_state_until_the_run_leaves_it():
    def kind(context, *earlier):
        run = start(PATCHES / "vip-to-team-b.yaml", graph=SUPPORT, context=context)
        for tool in earlier:
            run.after_tool(tool, {"ticket": "T"})
        decision = run.before_tool("assign_ticket", TO_A)
        return decision.kind, bool(decision.unknown)

    assert kind(VIP) == kind(VIP, "get_ticket") == ("rewrite", False)
    assert kind(VIP | {"amount": 5000}) == ("allow", False)
    assert kind({"tier": "VIP"}) == kind(VIP, "request_review") == ("allow", True)


def test_text_is_read_as_the_number_that_the_tool_would_take():
    schema = {"properties": {"n": {"anyOf": [{"type": "number"}, {"type": "null"}]}, "s": {"type": "string"}}}
    graph = {"tools": {"act": {"args": schema}}, "start": "s", "nodes": {"s": {"kind": "state"}}}
    run = start({"when": "args.n > 100 and args.s == '7'", "if_unknown": "skip", "do": {"block": "no"}}, graph=graph)
    kinds = [run.before_tool("act", {"n": n, "s": "7"}).kind for n in (" 1e3", "9", "many")]
    assert kinds == ["block", "allow", "allow"]


@pytest.mark.parametrize("detour", [[], ["something_else"]])
def test_an_added_step_is_required_even_off_the_graph(detour):
    run = start(PATCHES / "review-before-finance.yaml", graph=SUPPORT, context=VIP | {"amount": 5000})
    for tool in detour:
        run.after_tool(tool, {})
    first = run.before_tool("assign_ticket", TO_FINANCE)
    assert (first.kind, first.tool, first.patches) == ("require", "request_review", ["review-before-finance"])
    assert run.before_tool("request_review", {"ticket": "T"}).kind == "allow"
    run.after_tool("request_review", {"ticket": "T"})
    assert run.before_tool("assign_ticket", TO_FINANCE).kind == "allow"


@pytest.mark.parametrize(
    ("tier", "amount", "args", "kind"),
    [
        ("VIP", 600, TO_A, "block"),
        ("VIP", 600, TO_FINANCE, "allow"),
        ("basic", 5000, TO_FINANCE, "block"),
        ("basic", 5000, TO_A, "allow"),
        ("basic", 10, TO_FINANCE, "allow"),  # off the graph, but not because of the edit
    ],
)
def test_a_changed_judgment_refuses_only_the_routes_it_removes(tier, amount, args, kind):
    run = start(PATCHES / "finance-for-large-vip.yaml", graph=SUPPORT, context={"tier": tier, "amount": amount})
    assert run.before_tool("assign_ticket", args).kind == kind


def test_importing_the_interceptor_loads_no_heavy_library():
    code = "import sys; from anneal import Interceptor; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "anneal" in loaded
    assert not loaded & {"pydantic", "z3", "sqlalchemy", "networkx", "litellm", "ruamel", "rich"}


def test_error_text_meets_no_requirement_unless_the_host_says_it_is_none():
    run = start({"do": {"require": {"tool": "get"}}})
    run.after_tool("get", {}, "Error: no such thing")
    assert run.before_tool("act", {}).kind == "require"
    run.after_tool("get", {}, "Error codes are listed below", error=False)
    assert run.before_tool("act", {}).kind == "allow"
