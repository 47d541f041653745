"""Why a run was stopped, on its page and in the try box, in a browser."""

import json
import re

import pytest
from playwright.sync_api import expect

from anneal import Interceptor
from tests.server.pages.conftest import ROOT

ASSIGN = {"tool": "assign_ticket"}
SMALL = {"tier": "basic", "amount": 80, "category": "billing"}
TO_A = {"ticket": "T-1", "group": "A"}
READ = {"tool": "get_ticket", "args": {"ticket": {"expr": "args.ticket"}}}
IS_OPEN = 'result("get_ticket", ticket=args.ticket).status == "open"'
OPEN_ONLY = {"id": "open-only", "scope": ASSIGN, "do": {"require": READ | {"expect": IS_OPEN}}}
LIMIT = {"id": "limit", "scope": ASSIGN, "when": "context.amount > 500", "do": {"escalate": "Ask <b>Kim</b>."}}


def first_answer(page, id):
    page.goto(f"/episode?id={id}")
    expect(page.locator("#why h2")).to_have_text("Why was this run stopped?")
    return page.locator("#why .answer").first


def test_a_requirement_names_the_missing_call_and_then_the_failed_expectation(support, page):
    support.release(OPEN_ONLY)
    with Interceptor.load(support.workspace) as interceptor:
        run = interceptor.start("closed", SMALL)
        run.user_said("Assign it.")
        assert run.before_tool("assign_ticket", TO_A).kind == "require"
        run.after_tool("get_ticket", {"ticket": "T-1"}, {"status": "closed"})
        refusal = run.before_tool("assign_ticket", TO_A)
        run.agent_said("It is closed.")
    support("collect")
    latest = first_answer(page, "closed")
    expect(latest.locator("> :first-child")).to_have_text(f"Refused {refusal.reason.replace('`', '')}")
    expect(latest.locator("h3")).to_have_text("Decided by open-only@1")
    expect(latest.locator(".terms .pill")).to_have_text(["Met", "Not met"])
    expect(latest.locator(".terms li").last).to_contain_text('"closed"')
    earlier = page.locator("#why .answer").nth(1).locator(".terms li")
    expect(earlier).to_contain_text(["Not met"])
    expect(earlier).to_contain_text(["get_ticket"])
    expect(page.locator(".timeline .speaker")).to_have_text(["User", "Stopped", "Step 0", "Stopped", "Agent", "End"])
    latest.get_by_role("link", name="Show in the run").click()
    expect(page.locator(".timeline :target")).to_contain_text("Refused")
    assert f"false   needs {IS_OPEN}" in support("why", "closed").stdout


def test_a_graph_patch_shows_the_judgment_and_the_step_that_it_adds(support, page):
    support("propose", ROOT / "patches/review-before-finance.yaml")
    page.goto("/patches/review-before-finance")
    page.locator("#try").get_by_label("amount").fill("2000")
    page.get_by_role("button", name="Try it").click()
    expect(page.locator("#try .answer h3")).to_have_text("Decided by review-before-finance")
    tried = page.locator("#try .terms li").all_inner_texts()

    support("approve", "review-before-finance")
    support("rollout", "review-before-finance", "--percent", 100)
    with Interceptor.load(support.workspace) as interceptor:
        interceptor.start("large", SMALL | {"amount": 2000}).before_tool("assign_ticket", TO_A | {"group": "finance"})
    support("collect")
    answer = first_answer(page, "large")
    expect(answer.locator(".reason")).to_contain_text("Call request_review first.")
    judgment, step = answer.locator(".terms li").all_inner_texts()
    assert ("2000" in judgment, step.startswith("Not met"), "request_review" in step) == (True, True, True)
    assert tried == [judgment, step]


def test_runs_that_wait_are_found_while_their_agent_still_runs(support, page):
    support.release(LIMIT)
    with Interceptor.load(support.workspace) as interceptor:
        interceptor.start("again", SMALL).finish("failure")
        unknown, hosts = interceptor.start("unknown", {"tier": "basic"}), interceptor.start("again", SMALL)
        unknown.before_tool("assign_ticket", TO_A)
        hosts.escalate("The customer asked for a manager.")
        interceptor._shared.spool.flush()
        assert {run["id"] for run in support.json("runs", "--waiting")} == {"again", "unknown"}
        assert [run["id"] for run in support.json("runs", "--waiting", "--patch", "limit")] == ["unknown"]

        answer = first_answer(page, "unknown")
        expect(answer.locator(".reason")).to_have_text("Handed to a person Ask <b>Kim</b>.")
        expect(answer.locator(".pairs")).to_have_text("context.amountmissing")
        page.get_by_role("link", name="Waiting for a person").click()
        page.get_by_role("row", name="asked for a manager").get_by_role("link").click()
        expect(page.locator("#why .reason")).to_have_text("Handed to a person The customer asked for a manager.")
        expect(page.locator(".timeline .stopped")).to_contain_text("A hand-over by the host")
        page.get_by_role("link", name="Attempt 1").click()
        expect(page.locator(".lead .pill")).to_have_text("Failed")
        expect(page.locator("#attempts a")).to_have_text("Attempt 2")

        unknown.finish("success")
        hosts.after_tool("assign_ticket", TO_A, "done")
    assert support.json("runs", "--waiting") == []
    assert len(support.json("runs")) == 3


@pytest.mark.parametrize(
    ("summary", "label", "typed"),
    [
        (None, "amount", "50"),
        ("Change the condition", re.compile("^Condition"), "context.amount > 50"),
        ("Edit the whole patch", "The patch, in YAML", json.dumps(LIMIT | {"when": "context.amount > 50"})),
    ],
)
def test_an_edit_is_tried_before_it_is_saved_and_stays_in_its_form(support, page, summary, label, typed):
    support.propose(LIMIT)
    page.goto("/patches/limit")
    page.locator("#try").get_by_label("amount").fill("80")
    page.get_by_role("button", name="Try it").click()
    expect(page.locator("#try .reason")).to_have_text("Allowed")
    expect(page.locator("#try .banner")).to_have_count(0)

    if summary:
        page.locator("#edit summary", has_text=summary).click()
    mistyped = typed.replace("50", "$50")
    field = page.locator("#edit").get_by_label(label).first
    field.fill(mistyped)
    page.get_by_role("button", name="Try it").click()
    expect(page.get_by_role("alert").first).to_be_visible()
    expect(field).to_have_value(mistyped)

    field.fill(typed)
    field.locator("xpath=ancestor::form").get_by_role("button", name="Try before saving").click()
    expect(page.locator("#try .reason")).to_contain_text("Handed to a person")
    page.locator("#try").get_by_label("amount").fill("70")
    page.get_by_role("button", name="Try it").click()
    expect(page.locator("#try .terms")).to_contain_text("70")
    expect(page.locator("#try .answer")).to_contain_text("not saved yet")
    expect(page.locator("#try .reason")).to_contain_text("Handed to a person")
    expect(field).to_have_value(typed)
    assert support.statuses() == {"limit@1": "pending"}


def test_a_label_is_taken_off(support, page):
    with Interceptor.load(support.workspace) as interceptor:
        interceptor.start("run", SMALL).finish("failure")
    support("collect")
    page.goto("/episode?id=run")
    page.get_by_role("button", name="Take the label off").click()
    expect(page.locator(".lead .pill")).to_have_text("Not labelled")
    expect(page.get_by_role("button", name="Take the label off")).to_have_count(0)
    assert [run["outcome"] for run in support.json("runs")] == [None]
