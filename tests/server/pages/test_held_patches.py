"""Pending patches that `approve --all-passing` leaves for a person to read."""

from playwright.sync_api import expect


def test_a_patch_that_runs_a_command_is_not_shown_as_simply_passing(page, anneal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    anneal("tell", "make sure `make check` passes")
    [key] = anneal.statuses()
    for path in ("/", f"/patches/{key}"):
        page.goto(path)
        expect(page.locator("main")).to_contain_text("Read before approving")
        expect(page.locator("main")).to_contain_text("It lets ANNEAL run make check in the project.")
        expect(page.locator("main")).not_to_contain_text("Passes the checks")
    anneal("approve", key)
    page.goto("/?status=approved")
    expect(page.locator(".entry")).not_to_contain_text("It lets ANNEAL run")
