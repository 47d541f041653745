"""What is typed stays until it is saved or discarded."""

from playwright.sync_api import expect

from tests.server.harness import VIP

MINE = "Only for customers on the VIP plan"


def start_editing(shell, page):
    shell.propose(VIP)
    page.goto("/patches/vip@1")
    page.locator("#edit details:has([name=description]) > summary").click()
    page.get_by_label("Description").fill(MINE)


def save(page):
    page.locator("#edit form:has([name=description])").get_by_role("button", name="Save").click()


def test_typing_outlasts_a_try_and_back_until_it_is_saved(tickets, page):
    start_editing(tickets, page)
    page.get_by_label("Reason").fill("Looks right")
    page.get_by_role("button", name="Try it").click()
    expect(page.locator("#try .answer")).to_be_visible()
    expect(page.get_by_label("Description")).to_have_value(MINE)
    expect(page.locator("#edit .unsaved")).to_be_visible()

    page.get_by_role("link", name="Episodes", exact=True).click()
    page.wait_for_url("**/episodes")
    page.go_back()
    expect(page.get_by_label("Description")).to_have_value(MINE)
    expect(page.get_by_label("Reason")).to_have_value("Looks right")
    page.get_by_role("complementary").get_by_role("button", name="Discard").click()
    expect(page.get_by_label("Reason")).to_be_empty()

    save(page)
    expect(page.locator(".banner.good")).to_contain_text("Version 2")
    expect(page.locator("#typed, .unsaved")).to_have_count(0)


def test_typing_outlasts_a_colleagues_edit_and_moves_to_their_version(tickets, page):
    start_editing(tickets, page)
    tickets.propose(VIP | {"priority": 5})
    save(page)
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.locator("#typed")).to_contain_text(MINE)
    page.goto("/patches/vip@2")
    page.get_by_role("button", name="Put it in this version's form").click()
    expect(page.get_by_label("Description")).to_have_value(MINE)
    expect(page.locator("[name=priority]")).to_have_value("5")
    save(page)
    expect(page.locator(".banner.good")).to_contain_text("Version 3")
    expect(page.locator("#typed")).to_have_count(0)


def test_saving_one_form_keeps_the_typing_in_another_with_the_same_target(tickets, page):
    start_editing(tickets, page)
    page.locator("#edit details:has([name=yaml]) > summary").click()
    page.locator("[name=yaml]").fill("id: half-written")
    save(page)
    expect(page.locator(".banner.good")).to_contain_text("Version 2")
    expect(page.locator("#typed .message")).to_have_text(["id: half-written"])


def test_choices_outlast_leaving_the_page_and_not_logging_out(tickets, page):
    page.goto(address := "/episode/correct?id=T-41&step=1")
    page.locator("[name=way][value=nothing]").check()
    page.locator("[name=note]").fill(MINE)
    page.goto("/")
    page.goto(address)
    expect(page.locator("[name=way][value=nothing]")).to_be_checked()
    expect(page.locator("[name=note]")).to_have_value(MINE)
    page.get_by_role("button", name="Log out").click()
    page.wait_for_url("**/login")
    assert MINE not in page.evaluate("JSON.stringify(sessionStorage)")


def test_without_scripts_a_refused_form_that_is_gone_shows_what_was_sent(tickets, visitor):
    tickets.propose(VIP)
    tickets.propose(VIP | {"priority": 5})
    refused = visitor("contributor").submit("/patches/vip@1/edit", description=MINE)
    assert refused.status_code == 409 and MINE in refused.text
