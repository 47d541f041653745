import json
import random
import tracemalloc
from pathlib import Path

import pytest

from anneal.govern.checks import check
from anneal.graphs import branches
from anneal.graphs.drawing.picture import picture_of
from anneal.graphs.miner import mine
from anneal.model.patch import Patch
from anneal.model.trajectory import trajectory_of
from anneal.traces.reader import episodes_in

HELPDESK = Path(__file__).parents[3] / "shared/data/processes/helpdesk.xes.gz"


def episode(id, *calls, **context):
    messages = []
    for tool, result in ((call, "ok") if isinstance(call, str) else call for call in calls):
        messages.append(
            {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": tool, "arguments": "{}"}}]}
        )
        messages.append({"role": "tool", "tool_call_id": "1", "content": json.dumps(result)})
    return {"id": f"case-{id}", "context": context, "messages": messages}


def mined(episodes, **options):
    return mine(lambda: map(trajectory_of, episodes), **options)


def conditions(episodes):
    return [node.when for node in mined(episodes).graph.nodes.values() if node.when]


def logins():
    return [episode(n, ("login", True), "pay") if n % 3 else episode(n, ("login", False)) for n in range(200)]


def test_a_threshold_in_the_context_becomes_a_judgment():
    cases = [episode(n, "read", "review" if n * 7 > 1000 else "pay", amount=n * 7) for n in range(300)]
    graph, _, fit = mined(cases)
    judgment = graph.nodes["choice_after_read"]
    assert (judgment.when, judgment.then, judgment.otherwise) == ("context.amount > 1000", "call_review", "call_pay")
    assert fit.replayed > 0.95


def test_an_earlier_result_becomes_a_judgment():
    cases = [episode(n, ("login", {"ok": n % 2 == 0}), "greet", "lock" if n % 2 else "pay") for n in range(200)]
    assert conditions(cases) == ['result("login").ok == True']


@pytest.mark.parametrize("answer", [True, False])
def test_a_judgment_changes_no_state(answer):
    graph = mined(logins()).graph
    assert graph.nodes["choice_after_login"].when == 'result("login") == True'
    moments = trajectory_of(episode(0, ("login", answer), "pay")).moments(graph.machine)
    assert [facts.state for _, facts in moments] == ["start", "after_login"]


def test_a_guard_that_agrees_with_a_judgment_passes_the_checks():
    guard = {"id": "p", "scope": {"tool": "pay"}, "when": 'result("login") != True', "do": {"block": "Log in."}}
    assert check([Patch.of(guard)], [], mined(logins()).graph) == []


def test_a_branch_is_drawn_once_from_its_judgment():
    arrows = picture_of(mined(logins()).graph).arrows
    assert [(a.source, a.label, a.count) for a in arrows if a.target == "call_pay"] == [
        ("choice_after_login", "yes", 133)
    ]


def test_identifiers_explain_nothing():
    def case(n):
        return episode(n, "ab"[n < 150], ticketId=n, user_name="xy"[n < 150], sku=f"A-{1000 + (n < 150)}")

    assert conditions([case(n) for n in range(300)]) == []


@pytest.mark.parametrize("seed", range(10))
def test_chance_explains_nothing(seed):
    rng = random.Random(seed)
    cases = [episode(n, rng.choice("aab"), **{key: rng.randrange(50) for key in "pqrstuvw"}) for n in range(150)]
    assert conditions(cases) == []


def test_noise_drops_rare_routes_and_no_node():
    cases = [episode(n, "a", "b") for n in range(100)] + [episode("x", "b", "a"), episode("y", "a", "rare")]
    full, thin = mined(cases, noise=0), mined(cases[::-1], noise=0.05)
    assert (full.left_out, thin.left_out) == (0, 2)
    assert full.graph.nodes == thin.graph.nodes
    assert thin.graph.open
    assert list(thin.graph.tools) == ["a", "b", "rare"]


def test_held_back_cases_have_no_say_in_their_own_measure():
    assert mined([episode(n, f"tool_{n}") for n in range(50)]).fit.replayed == 0


def test_what_was_never_seen_is_counted():
    fit = mined([episode(n, *("axb" if n % 2 else "cxd")) for n in range(100)]).fit
    assert fit.replayed == 1
    assert fit.unseen == 1 / 5  # of a, c, x, b and d, the other kind of case's ending


def test_memory_does_not_grow_with_the_cases(monkeypatch):
    def peak(count):
        tracemalloc.start()
        mine(lambda: (trajectory_of(episode(n, "a", "b", amount=n)) for n in range(count)))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    monkeypatch.setattr(branches, "MAX_ROWS", 50)
    assert peak(300) * 2 > peak(2000)


def test_the_command_reports_the_fit(anneal):
    anneal("ingest", anneal.write("e.jsonl", logins()))
    report = anneal.json("graph", "mine")
    assert (report["held_back"]["replayed"], list(report["judgments"])) == (1, ["choice_after_login"])
    assert "replays 100.0%" in anneal("graph", "mine").stdout
    assert "share of the cases" in anneal.error("graph", "mine", "--noise", 5)


@pytest.mark.skipif(not HELPDESK.exists(), reason="the helpdesk log is not in ../shared/data")
def test_the_helpdesk_log_replays():
    fit = mined([found for _, found in episodes_in([HELPDESK])]).fit
    assert fit.replayed >= 0.95
    assert fit.unseen < fit.unseen_if_all_allowed / 3
