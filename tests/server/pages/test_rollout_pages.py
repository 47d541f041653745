"""What the rollouts page and the plans say, in real Chromium, on simulated traffic."""

import re

from playwright.sync_api import expect

from anneal import Interceptor
from anneal.services.workspace import Workspace
from anneal.store import fleet

CAP = {"id": "cap", "scope": {"tool": "pay"}, "when": "args.amount > 100", "do": {"block": "Too much."}}
LOGIN = {
    "id": "login-first",
    "scope": {"tool": ["pay", "refund", "close_account"]},
    "when": 'not called("login")',
    "do": {"block": "Log in first."},
    "essential": True,
}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def traffic(shell, ids, ending=lambda stopped: {"outcome": "success"}):
    with Interceptor.load(shell.workspace) as interceptor:
        for number in ids:
            run = interceptor.start(f"run-{number}")
            run.finish(**ending(run.before_tool("pay", {"amount": 1000}).kind == "block"))
    shell("collect")


def test_plans_name_what_is_retired_and_what_comes_back(anneal, page):
    anneal.release(LOGIN)
    anneal.propose(CAP | {"supersedes": ["login-first"]})
    anneal("approve", "cap")
    page.goto("/patches/cap@1/release?percent=10")
    expect(page.locator(".side-effect")).to_contain_text("is retired when that reaches 100%")
    page.goto("/patches/cap@1/release?percent=100")
    for words in (
        "cap@1 supersedes login-first@1, which is retired.",
        "does not cover refund or close_account",
        "login-first@1 is essential, and cap@1 is not",
        "Log in first.",
        "covers 3 tools",
    ):
        expect(page.locator(".side-effect")).to_contain_text(words)
    press(page, "Yes, release")
    expect(page.get_by_role("status")).to_contain_text("Retired: login-first@1.")

    anneal.release({"id": "mail", "scope": {"tool": "mail"}, "do": {"block": "No mail."}, "requires": ["cap"]})
    page.goto("/patches/cap@1/rollback")
    expect(page.locator(".side-effect")).to_contain_text(
        ["mail@1 requires cap, and is rolled back too.", "comes back at 100%", "a pause does not turn it off"]
    )
    press(page, "Yes, roll back")
    expect(page.get_by_role("status")).to_have_text("Rolled back cap. With it: mail@1. Restored: login-first@1.")


def test_a_plan_whose_state_has_moved_is_shown_again(anneal, page):
    anneal.release(CAP, percent=10)
    page.goto("/patches/cap@1/release?percent=25")
    anneal("rollout", "cap", "--percent", 50)
    press(page, "Yes, release")
    expect(page.get_by_role("alert")).to_contain_text("The plan has changed")
    expect(page.locator(".finding")).to_contain_text("lowers cap@1 from 50% of runs to 25%")
    expect(page.locator(".standing")).to_contain_text("at 50%, by tester")

    anneal("pause")
    press(page, "Release anyway")
    expect(page.locator(".side-effect")).to_contain_text("does nothing until it is resumed")
    anneal("resume")
    press(page, "Release anyway")
    expect(page.get_by_role("alert")).to_contain_text("The plan has changed")
    assert anneal.json("patches")[0]["percent"] == 50

    page.goto("/patches/cap@1/rollback")
    page.get_by_label("Reason").fill("Too strict")
    anneal("rollout", "cap", "--percent", 100)
    press(page, "Yes, roll back")
    expect(page.get_by_label("Reason")).to_have_value("Too strict")
    anneal("rollback", "cap", "--reason", "Complaints")
    press(page, "Yes, roll back")
    expect(page.locator("main")).to_contain_text(re.compile("by tester, since .*: Complaints.*Too strict", re.S))


def test_a_pause_shows_what_is_off_and_is_not_ended_unseen(anneal, page):
    anneal.release(LOGIN, CAP)
    page.goto("/rollouts")
    page.locator("#pause summary").click()
    page.get_by_label("Why pause?").fill("Mine")
    anneal("pause", "--reason", "Outage")
    press(page, "Pause the patches")
    expect(page.get_by_role("alert")).to_contain_text("paused already")
    expect(page.locator("#pause")).to_contain_text(re.compile("Paused by tester.*Outage.*Mine", re.S))
    expect(page.locator("#everywhere .listed")).to_have_text([re.compile("login-first@1")])
    expect(page.locator("#off .listed")).to_have_text([re.compile("cap@1.*no run: the process is paused", re.S)])
    page.goto("/?status=released")
    expect(page.locator("article", has_text="Too much")).to_contain_text("Active, off")
    page.goto("/rollouts")

    anneal("resume")
    anneal("pause", "--reason", "Another outage")
    press(page, "Resume the patches")
    expect(page.get_by_role("alert")).to_contain_text("nothing was resumed")
    expect(page.locator("#pause")).to_contain_text("Another outage")
    press(page, "Resume the patches")
    expect(page.locator("#everywhere .listed")).to_have_count(2)


def test_two_versions_in_canary_and_promoting_a_harmful_one(anneal, page):
    anneal.release(CAP, percent=10)
    anneal.release(CAP | {"when": "args.amount > 200", "watch": {"alert_only": True}}, percent=50)
    traffic(anneal, range(80), lambda stopped: {"outcome": "failure" if stopped else "success"})
    page.goto("/rollouts")
    newer, older = page.locator("article").all()
    expect(older).to_contain_text("It acts in no run: cap@2 (at 50%) takes its place.")
    expect(older).to_contain_text("No run has met it in a canary.")
    expect(newer).to_contain_text("It does harm.")
    press(page, "Promote")
    expect(page.locator(".finding")).to_contain_text("cap@2 does harm: success -100 points")
    expect(page.get_by_role("button", name="Release anyway")).to_be_visible()
    expect(page.locator(".side-effect")).to_contain_text("cap@2 replaces cap@1, which is retired.")
    condition = page.locator("#difference tr", has_text="Condition")
    expect(condition.locator("del, ins")).to_have_text(["100", "200"])
    page.set_viewport_size({"width": 375, "height": 667})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_the_figures_agree_and_can_be_read_on_a_phone(anneal, page):
    loss = CAP | {"id": "loss", "watch": {"metric": "loss", "better": "lower", "range": [0, 10000]}}
    anneal.release(CAP, loss, percent=0)
    for stage, (percent, runs) in enumerate([(0, 7), (25, 40), (50, 40)]):
        anneal("rollout", "cap", "loss", "--percent", percent)
        ids = range(stage * 100, stage * 100 + runs)
        traffic(anneal, ids, lambda stopped: {"outcome": "success", "metrics": {"loss": 2480}})
    page.set_viewport_size({"width": 375, "height": 667})
    page.goto("/rollouts")
    by_loss, by_outcome = page.locator("article").all()
    expect(by_outcome.locator(".plot h4")).to_have_text(["At 25% of runs", "At 50% of runs"])
    expect(by_outcome).to_contain_text("Effect: success 0 points")
    expect(by_outcome).to_contain_text("Left out: 7 runs from its time in shadow.")
    assert sum(map(int, re.findall(r"of (\d+) runs succeeded", by_outcome.inner_text()))) == 80
    assert "%" not in by_outcome.locator("li", has_text="is known for").inner_text()
    expect(by_loss).to_contain_text("a mean loss of 2,480")
    assert not re.search(r"\de[+-]\d", page.locator("main").inner_text())

    expect(page.locator("#pause summary")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert by_outcome.locator(".plot > svg").first.bounding_box()["width"] > 200
    assert by_outcome.locator(".levels span").first.bounding_box()["height"] >= 12


def test_rollbacks_keep_their_reason_and_author_whatever_the_alerts(anneal, page):
    anneal.release(LOGIN, CAP)
    anneal("rollback", "cap", "--reason", "Too strict")
    page.goto("/patches/login-first@1/rollback")
    page.get_by_label("Reason").fill("Locks <b>guests</b> out")
    press(page, "Yes, roll back")
    with Workspace(anneal.workspace) as workspace, workspace.writing() as tx:
        for number in range(30):
            fleet.raise_alert(tx, f"held {number}", "held", {"text": "Held."})
    page.reload()
    expect(page.locator("#rollbacks .listed")).to_have_text(
        [
            re.compile("login-first@1 by reviewer.*Locks <b>guests</b> out", re.S),
            re.compile("cap@1 by tester.*Too strict", re.S),
        ]
    )
    assert "cap@1, by tester: Too strict" in anneal("status").stdout
