"""A change shows its old and its new value."""

from playwright.sync_api import expect

from anneal import Interceptor
from tests.corrections import corrected, rest_on
from tests.server.pages.test_call_forms import ANN, BO, add, run


def test_old_and_new_values_stand_side_by_side(tickets, page):
    def shows_the_change(within):
        expect(page.locator(f"{within} .changes del").first).to_have_text('"A"')
        expect(page.locator(f"{within} .changes ins").first).to_have_text('"B"')

    rest_on(tickets, id := corrected(tickets))
    page.goto("/corrections")
    shows_the_change("table")
    page.goto(f"/corrections/{id}")
    shows_the_change("aside")
    page.goto("/patches/to-b@1?stops=1")
    shows_the_change("#origin")
    shows_the_change("#stops")
    page.get_by_role("button", name="Try it").click()
    shows_the_change("#try")

    tickets("approve", "to-b")
    tickets("rollout", "to-b", "--percent", 100)
    with Interceptor.load(tickets.workspace) as interceptor:
        interceptor.start("live", {"tier": "VIP"}).before_tool("assign_ticket", {"ticket": "T-9", "group": "A"})
    tickets("collect")
    page.goto("/episode?id=live")
    shows_the_change("#why")


def test_lists_grow_in_the_try_box_and_in_an_effect(anneal, page):
    anneal("ingest", anneal.write("runs.jsonl", [run("stay", "failure", ("book", {"guests": [ANN]}, "ok"))]))
    alone = {"id": "alone", "scope": {"tool": "book"}, "when": "len(args.guests) == 1"}
    anneal.propose(alone | {"do": {"set_args": {"hosts": [ANN]}}})
    page.goto("/patches/alone@1")
    add(page, "guests", **BO)
    page.get_by_role("button", name="Try it").click()
    expect(page.locator("#try .reason")).to_have_text("Allowed")

    page.get_by_text("Change the condition or the effect").click()
    add(page, "set args / hosts", **BO)
    page.get_by_role("button", name="Save and check").click()
    page.get_by_text("Version 2 is checked").wait_for()
    assert anneal.json("show", "alone")["patch"]["do"] == {"set_args": {"hosts": [ANN, BO]}}
