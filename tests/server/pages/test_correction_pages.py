"""Choosing a reading, and editing and withdrawing a correction, on the pages."""

import re

from playwright.sync_api import expect

from anneal.server.pages.filters import capital
from tests.corrections import TO_B, VIP, corrected, offer_readings, rest_on

MARKUP = '<img src=x id="planted">'


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def finished(client, path):
    """The page once its background work is done."""
    while "<progress" in (html := client.get(path).text):
        pass
    return html


def test_from_a_note_to_a_reading_to_a_withdrawal(tickets, page):
    page.goto("/episode/correct?id=T-41&step=1")
    page.get_by_label("I will say it in the note").check()
    page.get_by_label("Note: why").fill("Important customers go to the senior team")
    page.get_by_text("Give the condition").click()
    page.get_by_label("The step is wrong when").fill('context.tier == "basic"')
    press(page, "Save the correction")
    expect(page.get_by_role("alert")).to_contain_text('context.tier is "VIP"')
    page.get_by_label("The step is wrong when").clear()
    page.get_by_label("Facts that matter").fill("context.tier\nargs.group")
    press(page, "Save the correction")
    page.locator("#verdict").wait_for()

    offer_readings(tickets, tickets.json("corrections")[0]["id"])
    page.goto("/corrections")
    page.get_by_role("link", name="Choose from 2 readings").click()
    expect(page.locator("#verdict")).to_contain_text("Not understood")
    page.get_by_role("link", name="T-1, step 1").first.click()
    expect(page.locator(".step:target")).to_contain_text("assign_ticket")
    page.go_back()
    press(page, "Choose reading 2")
    page.locator("#verdict .rule").wait_for()
    expect(page.get_by_label("The step is wrong when")).to_have_value(VIP)
    page.get_by_label("Note: why").fill("VIPs go to team B")
    press(page, "Save the changes")
    page.locator("aside", has_text="VIPs go to team B").wait_for()
    [row] = tickets.json("corrections")
    assert (row["note"], row["when"], row["facts"]) == ("VIPs go to team B", VIP, ["context.tier", "args.group"])

    rest_on(tickets, row["id"], quotes=["VIPs go to team B"])
    page.goto("/patches/to-b@1")
    expect(page.locator("#origin blockquote")).to_have_text("VIPs go to team B")
    page.get_by_role("link", name="See or change this correction").click()
    press(page, "Withdraw")
    expect(page.get_by_text("to-b@1")).to_be_visible()
    for path in ("/patches/to-b@1", "/"):
        page.goto(path)
        expect(page.locator(".flag").last).to_contain_text("was withdrawn")
        expect(page.get_by_text("Passes the checks")).to_have_count(0)


def test_verdicts_and_quotes_stay_text(tickets, visitor):
    rest_on(tickets, id := corrected(tickets), quotes=[MARKUP])
    offer_readings(tickets, id, MARKUP)
    client = visitor("contributor")
    for path in (f"/corrections/{id}", "/patches/to-b@1"):
        html = client.get(path).text
        assert "&lt;img" in html and "<img src=x" not in html, path


def test_a_rule_that_a_colleague_has_approved_is_not_rejected_from_a_stale_page(tickets, visitor):
    rest_on(tickets, id := corrected(tickets))
    tickets("approve", "to-b")
    answer = visitor("reviewer").submit(f"/corrections/{id}/reject", patch="to-b@1", seen_status="pending 1")
    assert answer.status_code == 409 and "has decided on to-b@1 since you looked" in answer.text
    assert tickets.statuses() == {"to-b@1": "approved"}


def test_a_rejected_rule_is_shown_with_who_rejected_it_and_why(tickets, visitor):
    rest_on(tickets, id := corrected(tickets))
    visitor("reviewer").submit(f"/corrections/{id}/reject", patch="to-b@1", reason="Team B has closed")
    client = visitor("contributor")
    for path in (f"/corrections/{id}", "/patches/to-b@1"):
        html = client.get(path).text
        assert re.search(r"By reviewer, [^<]*: Team B has closed", html) and "set the group to B" in html, path
    offer_readings(tickets, id)  # as after learning from it again
    assert "Team B has closed" in client.get(f"/corrections/{id}").text


def test_a_rule_says_which_of_its_words_are_not_the_note(tickets, visitor):
    note, policy = "Important customers go to the senior team", "Offer a certificate to gold members."
    rest_on(tickets, id := corrected(tickets, note=note), quotes=[note, policy])
    html = finished(visitor("contributor"), f"/corrections/{id}")
    assert re.findall("<blockquote>(.*?)</blockquote>", html) == [policy] and "not in your note" in html


def test_the_status_of_a_paused_patch_says_that_it_is_off(tickets, visitor):
    rest_on(tickets, corrected(tickets))
    for command in (["approve", "to-b"], ["rollout", "to-b", "--percent", 100], ["pause"]):
        tickets(*command)
    assert "Active. It acts in no run: the process is paused." in visitor("reviewer").get("/patches/to-b@1").text


def test_a_sentence_keeps_the_spelling_of_an_id():
    for text in ("to-b has been rejected", "get_order is unknown", "ann2 has decided", "args.amount is missing"):
        assert capital(text) == text
    assert capital("choose one of the readings") == "Choose one of the readings"


def test_a_rule_in_conflict_with_a_pending_patch_leads_to_the_ways_out(tickets, visitor):
    rest_on(tickets, id := corrected(tickets))
    client = visitor("reviewer")
    assert "Settle the conflict" not in finished(client, f"/corrections/{id}")
    tickets.propose(TO_B | {"id": "to-c", "do": {"set_args": {"group": "C"}}})
    assert 'href="/patches/to-b@1#findings">Settle the conflict' in finished(client, f"/corrections/{id}")
