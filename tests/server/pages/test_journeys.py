"""A reviewer's day in real Chromium, on recordings of agents at a bank (SOPBench) and on the README's help desk."""

import json
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from anneal import Interceptor
from anneal.model.trajectory import trajectory_of
from anneal.services import corrections, graphs, ingestion, lessons
from anneal.services.unlocked import JobTransactions
from anneal.services.workspace import Workspace, local_user

BANK = Path(__file__).parents[4] / "shared/data/sop/bank"
CAP = {
    "id": "cap",
    "scope": {"tool": "transfer_funds"},
    "when": "args.amount > 900",
    "do": {"set_args": {"amount": 900}},
}


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    if not BANK.exists():
        pytest.skip(f"the recordings are not in {BANK}")
    folder = tmp_path_factory.mktemp("bank")
    with pytest.MonkeyPatch.context() as environment:
        environment.delenv("ANNEAL_DATABASE_URL", raising=False)
        with Workspace(folder, create=True) as workspace:
            db = JobTransactions(workspace, None, local_user())
            ingestion.ingest(workspace, None, [BANK / "train.jsonl"])
            graphs.mine_graph(db)
            with db.writing() as tx:
                corrections.correct(tx, corrections.read_corrections(BANK / "corrections.jsonl"))
            lessons.learn_patches(db)
    return folder


@pytest.fixture
def bank(learned, bare):
    """Goes before `page` among a test's arguments, so that the server opens this copy."""
    shutil.copytree(learned, bare.workspace)
    return bare


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def test_review_a_learned_patch_by_keyboard(bank, page):
    page.context.clear_cookies()
    page.goto(f"/login#{bank.json('token', 'create', 'lead', '--role', 'reviewer')['token']}")
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.press("Enter")
    passing = page.locator("article", has_text="Passes the checks").filter(has_text="Learned from corrections")
    passing.first.get_by_role("link").press("Enter")
    expect(page.locator(".diff .wrong, .diff .right").first).to_be_visible()
    expect(page.locator("#graph svg")).to_be_visible()
    key = page.url.rpartition("/")[2]

    page.locator("#flips table a").first.press("Enter")
    expect(page.locator(".step:target")).to_be_visible()
    page.goto(f"/patches/{key}")
    page.get_by_role("button", name="Try it").press("Enter")
    expect(page.locator(".answer")).to_contain_text(f"Decided by {key.partition('@')[0]}")

    page.goto(f"/patches/{key}")
    for stroke in ("Tab", "Enter", "Tab"):  # past the menu by the skip link, and into the decision
        page.keyboard.press(stroke)
    page.keyboard.type("As the policy says")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#history")).to_contain_text("As the policy says")
    assert bank.statuses()[key] == "approved"


def test_find_label_and_correct_an_episode(bank, page):
    page.goto("/")
    follow(page, "Episodes")
    page.get_by_role("searchbox").fill("transfer_funds")
    press(page, "Find")
    follow(page, "Succeeded")
    # The search also finds runs that only speak of transferring funds.
    runs = map(trajectory_of, map(json.loads, (BANK / "train.jsonl").read_text().splitlines()))
    transfers = {run.id for run in runs if any(call.tool == "transfer_funds" for call in run.calls)}
    page.wait_for_url(re.compile("outcome=success"))
    links = page.locator("tbody .id a")
    links.first.wait_for()
    next(link for link in links.all() if link.inner_text() in transfers).click()
    press(page, "It failed")
    expect(page.get_by_role("button", name="It failed")).to_have_attribute("aria-pressed", "true")

    page.locator(".step", has_text="transfer_funds").first.get_by_role("link").click()
    page.get_by_role("textbox", name="Note").fill("Only five were asked for")
    page.locator(".for-values").get_by_label("amount").fill("five")
    press(page, "Save the correction")
    expect(page.get_by_role("alert")).to_have_text("Amount must be a number, not 'five'")
    expect(page.get_by_role("alert")).to_be_focused()
    expect(page.get_by_role("textbox", name="Note")).to_have_value("Only five were asked for")

    page.get_by_label("Another call first").check()
    page.get_by_label("The call to make").select_option("get_account_balance")
    expect(page.locator("fieldset:visible").get_by_label("username")).not_to_be_empty()
    press(page, "Save the correction")
    page.wait_for_url("**/corrections/*")
    correction = bank.json("corrections")[-1]
    assert [call["tool"] for call in correction["instead"]] == ["get_account_balance", "transfer_funds"]
    assert correction["wrong"] in json.dumps(bank.json("episodes", "--outcome", "failure", "--limit", 1000))


def test_leave_a_conflict_edit_and_reject(bank, page):
    bank.release(CAP)
    bank.propose(CAP | {"id": "lower", "when": "args.amount > 500", "do": {"set_args": {"amount": 500}}})
    page.goto("/patches/lower@1")
    expect(page.locator("#findings")).to_contain_text("A case that shows it")
    press(page, "Approve version 1")
    expect(page.get_by_role("alert")).to_contain_text("cannot be approved")
    press(page, "Make this one win")
    expect(page).to_have_url(re.compile("lower@2"))
    expect(page.locator(".finding.error")).to_have_count(0)

    page.get_by_text("Change the condition or the effect").click()
    page.get_by_label("Condition").fill("args.amount >")
    press(page, "Save and check")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.get_by_label("Condition")).to_have_value("args.amount >")
    page.get_by_label("Condition").fill("args.amount > 700")
    press(page, "Save and check")
    expect(page.get_by_role("heading", level=1)).to_contain_text("more than 700")
    press(page, "Reject")
    expect(page.get_by_role("status")).to_have_text("Rejected lower.")
    assert bank.statuses()["lower@3"] == "rejected"


def test_release_watch_promote_and_roll_back(bank, page):
    bank.propose(CAP)
    bank("approve", "cap")
    page.goto("/")
    follow(page, "Rollouts")
    page.get_by_label("Share of runs").select_option("50")
    press(page, "Release")
    assert bank.statuses()["cap@1"] == "approved"
    press(page, "Yes, release")
    expect(page.locator("article")).to_contain_text("Canary 50%")

    with Interceptor.load(bank.workspace) as interceptor:
        for number in range(60):
            run = interceptor.start(f"run-{number}")
            run.before_tool("transfer_funds", {"amount": 1000})
            run.finish("success" if number % 4 else "failure")
    bank("monitor", "--once")
    page.reload()
    for arm in ("patched", "control"):
        expect(page.locator(f".chart .{arm} polygon")).to_be_visible()

    press(page, "Promote")
    press(page, "Yes, release")
    expect(page.get_by_role("status")).to_contain_text("100% of runs")
    follow(page, "Roll back")
    press(page, "Yes, roll back")
    expect(page.get_by_role("status")).to_have_text("Rolled back cap.")
    assert bank.json("try", "transfer_funds", "amount=1000")["kind"] == "allow"


def test_correct_learn_answer_and_try(tickets, page):
    page.goto("/episode?id=T-41")
    follow(page, "Correct step 1")
    page.locator(".for-values").get_by_label("group").fill("B")
    press(page, "Save the correction")
    expect(page.locator("#verdict .rule")).to_contain_text("set the group to B", timeout=30_000)
    follow(page, "All about version 1")
    expect(page.locator(".diff mark")).to_have_text(['"A"', '"B"'])

    follow(page, "Ask me a question")
    question = page.locator(".question").inner_text()
    answer = "No" if 'tier is "basic"' in question else "Yes"
    press(page, answer)
    expect(page.locator("#origin")).to_contain_text(f"{question} {answer}.")

    press(page, "Try it")
    expect(page.locator(".answer")).to_contain_text("Changed")
    page.locator("#try").get_by_label("tier").fill("basic")
    press(page, "Try it")
    expect(page.locator(".answer")).to_contain_text("Allowed")
