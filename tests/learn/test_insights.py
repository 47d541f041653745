"""`anneal insights` on simulated runs. The model in these tests is simulated too."""

import json
import shlex
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from anneal import Interceptor
from anneal.cli.app import app
from anneal.learn.insights.causes import cause_of
from tests.builders import ROOT, episode

LOOK = "get_order", {"order_id": "A-1"}, {"order_id": "A-1", "status": "shipped"}
REFUND = "refund_order", {"order_id": "A-1", "amount": 5}
NOTIFY = "notify_customer", {"channel": "mail"}
HUMAN = "transfer_to_human", {"summary": "stuck"}
DOWN = "get_stock", {"item": "lamp"}, "Error: the stock service is down"
RULE = "Refund an order only if it has been delivered."
NO_REFUND = {"id": "no-refund", "scope": {"tool": "refund_order"}, "when": "args.amount > 1", "do": {"block": "No."}}
AIRLINE = ROOT.parent / "shared/data/traces/tau1_airline_gpt4o.json"


def runs(name, count, *calls, **fields):
    """The nth run of every name is of the same task."""
    return [episode(f"{name}-{n}", *calls, task=f"t{n}", **fields) for n in range(count)]


def problems(anneal, rows, *options):
    anneal("ingest", anneal.write("runs.jsonl", rows))
    return anneal.json("insights", *options)["problems"]


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ("Error: total is 1,203.50, but paid $833.", "total is …, but paid …"),
        ("Error: flight HAT030 not available on 2024-05-13", "flight … not available on …"),
        ("Error: no user called Ann Lee", "no user called …"),
        ("Error: can't open /srv/a.txt, it isn't there", "can't open …, it isn't there"),
        ("Traceback (most recent call last):\n  File x\nKeyError: 'ann'", "KeyError: …"),
        ({"error": {"message": "HTTP 429 for order #W12"}}, "HTTP 429 for order …"),
        (None, "no message"),
    ],
)
def test_an_error_loses_its_particulars(result, cause):
    assert cause_of(result, {"name": "Ann Lee"}) == cause


def test_an_empty_workspace_says_what_to_do(anneal):
    assert "Next: anneal ingest" in anneal("insights").stdout


def test_a_loop_on_one_error_is_one_problem_and_needs_no_outcomes(anneal):
    [found] = problems(anneal, runs("stuck", 4, DOWN, DOWN, DOWN) + runs("fine", 4, LOOK))
    assert (found["runs"], found["tasks"], found["failure_rate"], found["trend"]) == (4, 4, None, None)
    assert (found["kind"], found["typical"]["step"], len(found["also"])) == ("loop", 2, 2)


@pytest.mark.parametrize(
    ("good", "bad", "kind", "step"),
    [
        ([LOOK], [LOOK, REFUND], "extra_write", 1),
        ([REFUND], [("refund_order", {"order_id": "A-1", "amount": 6})], "wrong_argument", 0),
        ([REFUND, NOTIFY], [REFUND], "missing_write", 1),
        ([LOOK, REFUND], [LOOK], "gives_up", 1),
        ([LOOK, REFUND], [LOOK, HUMAN], "early_hand_over", 1),
    ],
)
def test_a_failed_run_parts_from_the_successful_ones_and_its_command_runs(anneal, good, bad, kind, step):
    others = [episode(f"other-{n}", LOOK) for n in range(6)]
    rows = runs("good", 2, *good, outcome="success") + runs("-it's $bad", 2, *bad, outcome="failure") + others
    [found] = problems(anneal, rows)
    assert (found["kind"], found["runs"], found["typical"]["step"]) == (kind, 2, step)
    anneal(*shlex.split(found["next"])[1:])
    assert [row["wrong"] for row in anneal.json("corrections")] == [found["typical"]["episode"]]


def test_an_argument_on_which_successful_runs_disagree_is_not_blamed(anneal):
    def notes(name, outcome):
        return runs(name, 3, ("add_note", {"text": name}), outcome=outcome)

    assert problems(anneal, notes("a", "success") + notes("b", "success") + notes("c", "failure")) == []


def test_tasks_that_never_succeed_point_at_their_write(anneal):
    rows = runs("bad", 3, REFUND, outcome="failure") + [episode(f"ok-{n}", LOOK, outcome="success") for n in range(5)]
    assert [found["kind"] for found in problems(anneal, rows)] == ["failing_write"]


def test_a_frequent_harmless_error_ranks_below_a_rare_harmful_one(anneal):
    refused = "get_invoice", {}, "Error: not allowed"
    rows = runs("fine", 12, LOOK, outcome="success") + runs("down", 12, DOWN, outcome="success")
    first, second = problems(anneal, rows + runs("bad", 3, refused, LOOK, outcome="failure"))
    assert (first["runs"], first["failure_rate"], second["runs"]) == (3, 1, 12)


def test_a_write_on_something_that_was_not_looked_up(anneal):
    other = "refund_order", {"order_id": "B-2", "amount": 5}
    [found] = problems(anneal, runs("careful", 8, LOOK, REFUND) + runs("blind", 2, LOOK, other))
    assert (found["title"], found["runs"]) == ("Calls refund_order without looking up its order_id", 2)


def test_a_skipped_step(anneal):
    [found] = problems(anneal, runs("careful", 8, LOOK, NOTIFY) + runs("hasty", 2, NOTIFY))
    assert found["title"] == "Skips get_order, which usually comes before notify_customer"


@pytest.mark.parametrize("yes", ["Yes, please.", "Sí, adelante", "好的"])
def test_a_write_without_the_usual_confirmation(anneal, yes):
    asked = runs("asked", 8, REFUND)
    for row in asked:
        row["messages"][1:1] = [{"role": "assistant", "content": "5?"}, {"role": "user", "content": yes}]
    [found] = problems(anneal, asked + runs("unasked", 2, REFUND))
    assert (found["kind"], found["runs"]) == ("no_confirmation", 2)


@pytest.mark.parametrize(
    ("has_it", "one_task", "direction"),
    [(lambda n: n < 30, False, "falling"), (lambda n: n % 3 == 0, False, None), (lambda n: n >= 50, True, None)],
)
def test_a_trend_goes_by_time_and_by_task(anneal, has_it, one_task, direction):
    start = datetime(2025, 1, 1, tzinfo=UTC)
    rows = [
        episode(f"r{n}", DOWN if has_it(n) else LOOK, time=str(start + timedelta(n)), task="t" if one_task else None)
        for n in reversed(range(80))
    ]
    [found] = problems(anneal, rows)
    assert (found["trend"]["direction"], len(found["trend"]["shares"])) == (direction, 8)


def test_only_the_last_episodes_are_read(anneal):
    assert problems(anneal, runs("old", 3, DOWN) + runs("new", 3, LOOK), "--last", 3) == []
    assert anneal.json("insights", "--last", 5)["problems"][0]["runs"] == 2


def test_commands_name_the_workspace_and_process_that_were_asked_for(anneal):
    anneal("ingest", anneal.write("runs.jsonl", runs("r", 2, DOWN)), "--process", "shop")
    [found] = anneal.json("insights", "--process", "shop", "--workspace", ".anneal")["problems"]
    assert found["next"] == "anneal learn --workspace .anneal --process shop"


def test_the_next_command_passes_over_runs_that_a_patch_covers(anneal):
    large = "refund_order", {"order_id": "A-1", "amount": 500}
    wrong = [episode(f"bad-{n}", LOOK, large if n else REFUND, task=f"t{n}", outcome="failure") for n in range(3)]
    problems(anneal, runs("good", 3, LOOK, outcome="success") + wrong)
    anneal.release(NO_REFUND | {"when": "args.amount > 100"})
    assert anneal.json("insights")["problems"][0]["next"] == "anneal correct bad-0 --step 1 --instead none"
    anneal.release(NO_REFUND | {"when": "args.amount < 100"})
    assert anneal.json("insights")["problems"][0]["next"] == "anneal correct bad-1 --step 1 --instead none"
    anneal.release(NO_REFUND)
    assert anneal.json("insights")["problems"][0]["next"] == "anneal show no-refund@3"


def test_a_patch_is_followed_from_pending_to_enforced(anneal):
    problems(anneal, runs("old", 2, REFUND) + runs("fine", 1, LOOK))
    anneal("graph", "mine")
    anneal.propose(NO_REFUND)
    [found] = anneal.json("insights")["problems"]
    assert (found["kind"], found["runs"], found["next"]) == ("breach", 2, "anneal show no-refund@1")

    anneal("approve", "no-refund")
    anneal("rollout", "no-refund", "--percent", 100)
    with Interceptor.load(anneal.workspace) as interceptor:
        for name in ("obeys", "ignores"):
            run = interceptor.start(name, now="2020-01-01")
            run.before_tool(*REFUND)
            if name == "ignores":
                run.after_tool(*REFUND, "ok")
            run.finish()
    assert problems(anneal, runs("timeless", 1, REFUND)) == []
    [released] = anneal.json("insights")["released"]
    assert released["before"] == {"runs": 3, "mistakes": 2}
    assert released["since"] == {"runs": 2, "stopped": 1, "got_through": 1}
    assert (released["undated"], released["example"]["episode"]) == (1, "ignores")
    assert "the mistake still gets through" in anneal("insights").stdout


def answer(**changes):
    return json.dumps({"breaches": [{"step": 1, "tool": "refund_order", "quote": RULE, "why": "Shipped."} | changes]})


@pytest.fixture
def shop(anneal):
    rows = runs("r", 8, LOOK, REFUND)
    for row in rows:
        row["messages"].insert(0, {"role": "system", "content": f"Be kind.\n{RULE} You serve {row['id']}."})
    anneal("ingest", anneal.write("runs.jsonl", rows))
    return anneal


def test_drafts_must_name_a_real_step_and_quote_the_policy_and_are_not_stored(shop, scripted_model):
    wrong = [answer(step=9), answer(step=True), answer(tool="get_order"), answer(quote="Refunds are never allowed.")]
    scripted_model.replies += [answer(), *wrong, "Sorry."]
    options = "--model", scripted_model.name, "--sample", 7, "--output", "drafts.jsonl"
    reading = shop.json("insights", *options)["reading"]
    [draft] = reading["drafts"]
    assert (len(reading["discarded"]), reading["runs"], bool(reading["stopped"])) == (5, 5, True)
    assert shop.json("corrections") == []
    assert shop.json("correct", "drafts.jsonl")["corrections"] == 1
    assert shop.json(*shlex.split(draft["accept"])[1:])["known"] == 1


def test_a_review_stores_only_what_is_accepted(anneal, scripted_model):
    anneal("ingest", anneal.write("runs.jsonl", runs("r", 2, LOOK, REFUND)))
    scripted_model.replies.append(answer())  # the runs are alike, so the second answer comes from the cache
    words = ["insights", "--model", scripted_model.name, "--policy", anneal.write("policy.md", RULE)]
    assert "Stored 1 correction" in CliRunner().invoke(app, [*words, "--review"], input="n\ny\n").stdout
    [stored] = anneal.json("corrections")
    assert (stored["wrong"], stored["step"], stored["note"]) == ("r-0", 1, RULE)
    assert [draft["episode"] for draft in anneal.json(*words)["reading"]["drafts"]] == ["r-1"]


def test_bad_input_gets_a_hint(anneal, scripted_model):
    anneal("ingest", anneal.write("runs.jsonl", runs("r", 1, LOOK)))
    assert "add --model" in anneal.error("insights", "--review")
    assert "give --policy" in anneal.error("insights", "--model", scripted_model.name)
    assert "is empty" in anneal.error("insights", "--model", scripted_model.name, "--policy", anneal.write("p.md", ""))


@pytest.mark.skipif(not AIRLINE.exists(), reason="the recorded τ-bench runs are not there")
def test_real_airline_runs_lead_with_cancelling_giving_up_and_payments(anneal):
    anneal("ingest", AIRLINE)
    found = {(each["kind"], *each["tools"]) for each in anneal.json("insights", "--limit", 3)["problems"]}
    assert found == {("extra_write", "cancel_reservation"), ("gives_up",), ("tool_error", "book_reservation")}


def test_an_answer_in_another_form_does_not_pass_for_a_clean_run(anneal, scripted_model):
    problems(anneal, runs("r", 1, LOOK, REFUND))
    scripted_model.replies.append('{"violations": [{"step": 1}]}')
    read = anneal.json("insights", "--model", scripted_model.name, "--policy", anneal.write("p.md", RULE))["reading"]
    assert (read["runs"], read["discarded"]) == (0, ["r-0: its answer has no list of breaches"])
