"""A change shows its old and its new value."""

from playwright.sync_api import expect

from tests.corrections import corrected, rest_on


def test_old_and_new_values_stand_side_by_side(tickets, page):
    def shows_the_change(within):
        expect(page.locator(f"{within} .changes del").first).to_have_text('"A"')
        expect(page.locator(f"{within} .changes ins").first).to_have_text('"B"')

    rest_on(tickets, corrected(tickets))
    page.goto("/patches/to-b@1")
    shows_the_change("#origin")
