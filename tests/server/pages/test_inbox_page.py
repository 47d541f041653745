"""The inbox in a browser."""

from playwright.sync_api import expect

from anneal import Interceptor
from tests.services.test_inbox import LARGE, REFUND, ask


def test_a_reviewer_answers_calls_and_a_stale_page_answers_nothing(anneal, page):
    anneal.release(LARGE)
    with Interceptor.load(anneal.workspace) as agent:
        ask(agent, "one", REFUND | {"note": "<b>now</b>"})
        id = ask(agent, "two").approval
        page.goto("/waiting")
        expect(page.get_by_role("link", name="Inbox")).to_have_text("Inbox 2")
        expect(page.locator("#handed-over")).to_have_count(0)
        one, two = (page.get_by_role("article", name=f"refund in {run}") for run in ("one", "two"))
        for text in ("<b>now</b>", "more than 100", "My parcel never came."):
            expect(one).to_contain_text(text)
        one.get_by_role("textbox").fill("Send a new parcel.")
        one.get_by_role("button", name="Deny").click()
        expect(page.get_by_role("link", name="Inbox")).to_have_text("Inbox 1")
        assert ask(agent, "one", REFUND | {"note": "<b>now</b>"}).reason == "Send a new parcel."

        anneal("approvals", "approve", id)
        assert [ask(agent, "two").kind for _ in range(2)] == ["allow", "escalate"]
        two.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("alert")).to_contain_text("asked anew since you looked")
        assert ask(agent, "two").kind == "escalate"
        two.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("heading", name="Nothing waits")).to_be_visible()
        assert ask(agent, "two").kind == "allow"
    page.goto("/patches/large@1")
    expect(page.locator("#answers")).to_contain_text("2 approved and 1 denied")


def test_a_contributor_reads_the_inbox_and_cannot_answer(anneal, visitor):
    anneal.release(LARGE)
    with Interceptor.load(anneal.workspace) as agent:
        id = ask(agent).approval
    reader = visitor("contributor")
    assert "A reviewer can approve or deny it." in reader.get("/waiting").text
    assert reader.submit(f"/waiting/answer?id={id}", answer="approve", seal="1").status_code == 403
    assert len(anneal.json("approvals")) == 1


def test_a_call_that_waits_says_that_its_rule_has_been_rolled_back(anneal, visitor):
    anneal.release(LARGE)
    with Interceptor.load(anneal.workspace) as agent:
        id = ask(agent).approval
    anneal("rollback", "large")
    assert 'class="pill rolled_back"' in visitor("contributor").get("/waiting").text
    assert "large@1 has been rolled back" in anneal("approvals", "show", id).stdout
