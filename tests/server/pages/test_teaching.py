"""From a problem to an approved rule, on recorded airline runs, with no expression typed."""

import json

import pytest
from playwright.sync_api import expect

from anneal import Interceptor
from anneal.model.trajectory import trajectory_of
from tests.conftest import ROOT

AIRLINE = ROOT.parent / "shared/data/once/airline"


@pytest.fixture
def airline(anneal, tmp_path):
    """Eighty good runs and four wrong ones. Gives the correction that goes with each of those, by its rule."""
    if not AIRLINE.exists():
        pytest.skip("the recorded airline runs are not in ../shared/data")
    lessons = map(json.loads, (AIRLINE / "lessons.jsonl").read_text().splitlines())
    corrections = {lesson["rule"]: lesson["correction"] for lesson in lessons}
    (wrong := tmp_path / "wrong.jsonl").write_text("\n".join(json.dumps(c["wrong"]) for c in corrections.values()))
    anneal("ingest", AIRLINE / "history.jsonl", wrong)
    return corrections


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def shows(page, place, text):
    """Waits as long as a job may take."""
    page.locator(place, has_text=text).first.wait_for(timeout=60_000)


def forbid(page, note):
    page.get_by_label("This call should not have been made").check()
    page.get_by_label("Note: why").fill(note)
    press(page, "Save the correction")


def tick(page, label, test=None, value=None):
    row = page.locator(".fact", has=page.get_by_text(label, exact=True))
    row.get_by_role("checkbox").check()
    if test:
        row.get_by_role("combobox").select_option(label=test)
        row.get_by_role("textbox").fill(value)


def approve_and_go_on(page):
    press(page, "Approve the rule")
    shows(page, "#decision", "Approved, and not yet in force")
    page.get_by_role("link", name="Go on to the next problem").click()
    shows(page, "h1", "What the agent keeps getting wrong")


def open_step(page, correction):
    page.goto(f"/episode/correct?id={correction['wrong']['id']}&step={correction['step']}")


def decision_at_step(interceptor, correction):
    episode = trajectory_of(correction["wrong"])
    *earlier, call = episode.calls[: correction["step"] + 1]
    run = interceptor.start(episode.id, now=episode.time)
    for each in earlier:
        run.after_tool(each.tool, each.args, each.result, error=each.error)
    return run.before_tool(call.tool, call.args)


def test_from_the_insights_to_approved_rules(airline, anneal, page):
    page.goto("/insights")
    page.get_by_role("link", name="Read and correct this run").first.click(timeout=60_000)
    forbid(page, airline["same-destination"]["note"])
    shows(page, "#verdict .rule", "is the reservation's destination")
    expect(page.locator("#verdict")).to_contain_text("“origin”")
    corrected = page.locator(".stop", has_text="The corrected call")
    expect(corrected).to_contain_text("HAT142")
    corrected.get_by_role("button", name="Right to stop it").click()
    shows(page, "#stops table", "Right")
    approve_and_go_on(page)
    expect(page.locator(".covered").first).to_contain_text("a patch would act at that step")

    open_step(page, airline["cancel-not-flown"])
    forbid(page, "They already flew")
    shows(page, "#verdict", "I don't know the rule yet")
    page.locator(".answer", has_text="flights, its date is at least 24 hours ago").get_by_role("button").first.click()
    shows(page, "#verdict .rule", "flights, its date is at least 24 hours ago")
    approve_and_go_on(page)

    open_step(page, airline["cancel-eligible"])
    forbid(page, "Too late to cancel this one, and they are not covered.")
    shows(page, "#verdict", "I don't know the rule yet")
    tick(page, "The reservation's created time", "is more than so many days ago", "3")
    tick(page, "The reservation's insurance", "is", "no")
    tick(page, "The reservation's cabin", "is not", "business")
    press(page, "Use these facts")
    expect(page.get_by_role("alert")).to_contain_text("is not true of the call that you corrected")
    page.get_by_label("The value for the reservation's created time").fill("0.5")
    press(page, "Use these facts")
    shows(page, "#verdict .rule", "more than 12 hours ago")
    page.get_by_text("Change a limit or a value").click()
    page.get_by_label("Limit for the number of days").fill("1")
    press(page, "Save the values")
    shows(page, "#verdict .rule", "more than 24 hours ago")
    approve_and_go_on(page)

    assert sorted(anneal.statuses().values()) == ["approved", "approved", "approved", "archived"]
    anneal("rollout", "--all-approved", "--percent", 100)
    with Interceptor.load(anneal.workspace) as interceptor:
        for rule in ("same-destination", "cancel-not-flown", "cancel-eligible"):
            assert decision_at_step(interceptor, airline[rule]).kind == "block", rule
