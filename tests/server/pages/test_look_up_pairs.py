"""A correction that gives a lenient rule and a requirement of its look-up."""

import json

import pytest
from playwright.sync_api import expect

from anneal.services.correction_links import CorrectionLinks
from anneal.services.workspace import Workspace
from anneal.store import patches
from tests.govern.replay.recorded import call, episode

GAP = "An agent that skips `get_bike` gets past this rule"
NOTE = "A faulty bike can't be hired out."


def hired(n, condition=None, outcome="success"):
    bike = f"B{n}00"
    look = [call("get_bike", json.dumps({"bike_id": bike, "condition": condition, "gears": n}), bike_id=bike)] * bool(
        condition
    )
    return episode(outcome, *look, call("hire_out", bike_id=bike), id=f"e{n}")


@pytest.fixture
def learned(anneal):
    """The ids of the rule and of the requirement."""
    runs = [*(hired(n, "ready") for n in range(10, 18)), *map(hired, range(20, 25)), hired(99, "faulty", "failure")]
    anneal("ingest", anneal.write("runs.jsonl", runs))
    anneal("correct", "e99", "--step", 1, "--note", NOTE)
    assert GAP in anneal("learn").stdout
    return [key.partition("@")[0] for key in anneal.statuses()]


def test_every_page_on_which_the_rule_is_approved_shows_the_way_past_it(page, anneal, learned):
    rule, requirement = learned
    correction = anneal.json("corrections")[0]["id"]
    for path in ("/", f"/patches/{rule}", f"/corrections/{correction}"):
        page.goto(path)
        expect(page.locator(".look-up.warn")).to_contain_text(GAP.replace("`", ""))
    expect(page.locator("#consequences")).to_contain_text("have the agent call get_bike")
    page.locator(".look-up").get_by_role("link").click()
    expect(page.locator("#consequences")).to_contain_text(f"gets past {rule}@1")
    page.get_by_role("button", name="Approve version 1").click()
    page.get_by_text("It takes effect once you release it").wait_for()
    page.goto("/")
    expect(page.locator(".look-up")).to_contain_text(f"is required by {requirement}@1")


def test_the_warning_lasts_until_the_requirement_is_as_far_out_as_the_rule(anneal, learned):
    rule, requirement = learned
    assert GAP in anneal("approve", "--all-passing").stdout
    anneal("approve", requirement)
    assert GAP not in anneal("show", rule).stdout
    anneal("rollout", rule, "--percent", 100)
    assert GAP in anneal("show", rule).stdout
    anneal("rollout", requirement, "--percent", 100)
    assert GAP not in anneal("show", rule).stdout


def test_both_stand_through_a_new_wording_and_are_flagged_by_a_withdrawal(anneal, learned):
    def flagged(versions):
        with Workspace(anneal.workspace) as workspace, workspace.reading() as tx:
            return len(CorrectionLinks(tx).flags(versions))

    anneal("approve", *learned)
    with Workspace(anneal.workspace) as workspace, workspace.reading() as tx:
        versions = patches.having(tx)
    anneal("correct", "e99", "--step", 1, "--note", "Never hire out a faulty bike.")
    assert flagged(versions) == 2
    anneal("learn")
    assert flagged(versions) == 0
    anneal("corrections", anneal.json("corrections")[0]["id"], "--withdraw")
    assert flagged(versions) == 2


def test_the_warning_names_a_pending_look_up_that_tests_its_answer(anneal):
    runs = [*(hired(n, "ready") for n in range(10, 18)), *map(hired, range(20, 25))]
    anneal("ingest", anneal.write("runs.jsonl", [*runs, hired(98, None, "failure"), hired(99, "faulty", "failure")]))
    anneal("correct", "e98", "--step", 0, "--note", NOTE)
    [asking] = anneal.json("learn")["proposed"]
    assert "expect" in asking["patch"]["do"]["require"]
    anneal("correct", "e99", "--step", 1, "--note", "Never hire out a bike with more than 21 gears.")
    assert f"{GAP}. That look-up is required only by {asking['patch']['id']}@1" in anneal("learn").stdout
