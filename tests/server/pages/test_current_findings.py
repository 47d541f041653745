"""What a patch's page and the queue say is true now, and no decision is carried out on a page that no longer is."""

from threading import Event

import pytest
from playwright.sync_api import expect

from anneal.server.pages import patch_review
from anneal.services import renewal


def assign(id, when, group, **more):
    return {"id": id, "scope": {"tool": "assign_ticket"}, "when": when, "do": {"set_args": {"group": group}}} | more


VIP = assign("vip", 'context.tier == "VIP"', "B")
LARGE = assign("large", "context.amount > 500", "finance")
LOGIN = {
    "id": "login",
    "scope": {"tool": ["assign_ticket", "get_ticket"]},
    "when": "context.amount > 2000",
    "do": {"block": "Log in first."},
}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def decision(page):
    return page.get_by_role("complementary", name="Decision")


def test_findings_follow_every_decision(tickets, page):
    tickets.propose(VIP)
    tickets.propose(LARGE)
    page.goto("/")
    expect(page.locator("article", has_text="Conflicts with a pending patch")).to_have_count(2)
    page.goto("/patches/vip@1")
    press(page, "Check again")
    expect(page.locator("#findings")).to_contain_text("large is pending too")
    [finding] = tickets.json("show", "vip")["findings"]
    expect(page.locator("#findings")).to_contain_text(finding["message"])

    tickets("approve", "large")
    press(page, "Approve version 1")
    expect(decision(page)).to_contain_text("It cannot be approved")
    page.goto("/")
    expect(page.locator("article")).to_contain_text("Fails a check")

    tickets("reject", "large")
    page.goto("/patches/vip@1")
    expect(decision(page)).to_contain_text("Passes the checks")
    press(page, "Approve version 1")
    expect(decision(page)).to_contain_text("Approved, and not yet in force")


def test_slow_checks_arrive_by_themselves_and_keep_what_is_typed(tickets, page, monkeypatch):
    tickets.propose(VIP)
    tickets.release(LARGE)
    go_on, renew = Event(), renewal.renew
    monkeypatch.setattr(renewal, "renew", lambda *args: go_on.wait(60) and renew(*args))
    monkeypatch.setattr(patch_review, "PATIENCE_SECONDS", 0)
    page.goto("/patches/vip@1")
    expect(decision(page)).to_contain_text("Being checked again")
    page.get_by_label("Reason (optional)").fill("Half a thought")
    go_on.set()
    expect(decision(page)).to_contain_text("Fails a check")
    expect(page.locator("#findings")).to_contain_text("Ways out")
    expect(page.get_by_label("Reason (optional)")).to_have_value("Half a thought")


def test_a_page_names_all_that_a_decision_changes(tickets, page):
    tickets.release(LOGIN)
    tickets.propose(VIP)
    tickets.propose(
        VIP | {"when": 'context.tier == "basic"', "supersedes": ["login"], "essential": True, "priority": 3}
    )
    page.goto("/patches/vip@2")
    changes = page.locator("#consequences")
    for words in ("supersedes login@1, which is in force for all runs", "does not cover get_ticket", "Log in first"):
        expect(changes).to_contain_text(words)
    expect(changes).to_contain_text("a pause does not turn it off")
    expect(changes).to_contain_text("priority is 3")
    expect(decision(page)).to_contain_text("its release retires login@1; it is essential")
    condition = page.locator("#difference tr", has_text="Condition")
    expect(condition.locator("del")).to_have_text("VIP")
    expect(condition.locator("ins")).to_have_text("basic")
    assert "It is retired when vip@2 reaches 100%" in tickets("show", "vip").stdout


def test_a_decision_on_a_stale_page_is_shown_again(tickets, page):
    tickets.propose(VIP)
    page.goto("/patches/vip@1")
    tickets.propose(LARGE)
    press(page, "Approve version 1")
    expect(page.get_by_role("alert")).to_contain_text("The checks have found more since you looked")
    expect(page.locator("#findings")).to_contain_text("large is pending too")
    assert tickets.statuses()["vip@1"] == "pending"

    tickets("approve", "vip")
    page.get_by_label("Reason (optional)").fill("Too wide")
    press(page, "Reject")
    expect(page.get_by_role("alert")).to_contain_text("has decided on vip@1 since you looked: it is approved")
    expect(page.get_by_label("Reason (optional)")).to_have_value("Too wide")
    assert tickets.statuses()["vip@1"] == "approved"
    press(page, "Reject")
    expect(page.get_by_role("status")).to_contain_text("Rejected vip")

    page.goto("/patches/large@1")
    tickets("reject", "large")
    page.get_by_text("Edit the whole patch as text").click()
    press(page, "Save the text and check")
    expect(page.get_by_role("alert")).to_contain_text("it has been rejected")
    assert "large@2" not in tickets.statuses()


@pytest.mark.parametrize(
    ("action", "form", "said"),
    [
        ("reject", {}, "has decided on vip@1 since you looked"),
        ("approve", {}, "vip@1 is already approved"),
        ("resolve", {"way": "narrow", "other": "large@1"}, "large@1 has been rejected"),
    ],
)
def test_a_form_that_says_nothing_of_what_it_saw_overturns_nothing(tickets, visitor, action, form, said):
    tickets.propose(VIP, LARGE)
    tickets("approve", "vip")
    tickets("reject", "large")
    refused = visitor("reviewer").submit(f"/patches/vip@1/{action}", **form)
    assert refused.status_code == 409 and said in refused.text.lower()
    assert tickets.statuses() == {"vip@1": "approved", "large@1": "rejected"}
