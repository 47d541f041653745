"""A form that is sent after its log-in has ended does nothing, says so, and comes back after logging in."""

import re
import time
from html import unescape
from types import SimpleNamespace

import httpx
import pytest
from cryptography import fernet
from playwright.sync_api import expect

from anneal.server.pages.cookies import LIFETIMES
from anneal.services.workspace import Workspace
from tests.server.harness import VIP
from tests.server.pages.conftest import serving, token_for

REASON = 'Agreed with "billing" <today>\nand support'


def hidden_fields(html):
    found = re.findall(r'type="hidden" name="([^"]*)" value="([^"]*)"', html)
    return {unescape(name): unescape(value) for name, value in found}


def new_token(shell, role="reviewer"):
    with Workspace(shell.workspace) as workspace:
        return token_for(workspace, role)


def test_a_log_in_expires_on_a_running_server(tickets, monkeypatch):
    tickets.propose(VIP)
    token, approve = new_token(tickets), "/patches/vip@1/approve"
    with (
        Workspace(tickets.workspace) as workspace,
        serving(workspace) as url,
        httpx.Client(base_url=url, trust_env=False, follow_redirects=True, timeout=60) as client,
    ):
        client.post("/login", data=hidden_fields(client.get("/login").text) | {"token": token})
        form = hidden_fields(client.get("/patches/vip@1").text) | {"reason": REASON}
        later = time.time() + LIFETIMES["session"] + 1
        monkeypatch.setattr(fernet, "time", SimpleNamespace(time=lambda: later))

        ended = client.post(approve, data=form)
        assert ended.status_code == 403 and "nothing was done" in ended.text
        mistyped = client.post(approve, data=hidden_fields(ended.text) | {"token": "mistyped"})
        assert "unknown, or has been revoked" in mistyped.text and "mistyped" not in mistyped.text
        back = client.post(approve, data=hidden_fields(mistyped.text) | {"token": token})
        assert "Nothing has been done yet" in back.text and f"{REASON}</textarea>" in unescape(back.text)
        assert token not in back.text and tickets.statuses() == {"vip@1": "pending"}

        client.post(approve, data=hidden_fields(back.text) | {"reason": REASON})
    assert tickets.statuses() == {"vip@1": "approved"}


def test_a_form_from_before_a_log_in_in_another_tab_comes_back(tickets, visitor):
    tickets.propose(VIP)
    client = visitor("reviewer")
    form = hidden_fields(client.get("/patches/vip@1").text) | {"reason": "Fine by me"}
    client.submit("/login", token=client.token)
    back = client.post("/patches/vip@1/approve", data=form).text
    assert "Nothing has been done yet" in back and "Fine by me</textarea>" in back
    assert tickets.statuses() == {"vip@1": "pending"}


@pytest.mark.parametrize(
    ("before", "path", "action", "meanwhile", "news"),
    [
        ([], "/patches/vip@1", "/patches/vip@1/reject", ["approve", "vip"], "Approved, and not yet in force"),
        (["approve", "vip"], *["/patches/vip@1/release?percent=25"] * 2, ["rollout", "vip", "--percent", 50], "lowers"),
    ],
)
def test_a_form_that_comes_back_says_if_its_page_is_stale(tickets, visitor, before, path, action, meanwhile, news):
    tickets.propose(VIP)
    if before:
        tickets(*before)
    client = visitor("reviewer")
    form = hidden_fields(client.get(path).text)
    client.submit("/login", token=client.token)
    assert "send it once more" in client.post(action, data=form).text
    tickets(*meanwhile)
    back = client.post(action, data=form).text
    assert "things have changed since you looked" in back and news in back and "send it once more" not in back


def test_a_lesser_role_gets_its_text_back_and_no_decision(tickets, visitor):
    tickets.propose(VIP)
    client, approve = visitor("reviewer"), "/patches/vip@1/approve"
    form = {"csrf": client.csrf(), "reason": "Fine by me"}
    client.cookies.clear()
    login = hidden_fields(client.post(approve, data=form).text)
    back = client.post(approve, data=login | {"token": new_token(tickets, "contributor")})
    assert back.status_code == 403 and "needs the reviewer role" in back.text and "Fine by me" in back.text


@pytest.mark.parametrize("site", ["cross-site", None])
def test_a_form_that_no_page_of_ours_sent_is_not_offered(tickets, visitor, site):
    tickets.propose(VIP)
    form = {"csrf": visitor("contributor").csrf() if site else "0" * 64, "reason": "Planted"}
    answer = visitor().post("/patches/vip@1/approve", data=form, headers={"sec-fetch-site": site} if site else {})
    assert "Nothing was done" in answer.text and "Planted" not in answer.text


def log_in_again(page, token):
    expect(page.get_by_role("status")).to_contain_text("nothing was done")
    expect(page.get_by_label("Token")).to_be_empty()
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Log in").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing has been done yet")


def test_approve_and_pause_outlast_their_log_in(tickets, page):
    tickets.propose(VIP)
    page.goto("/patches/vip@1")
    page.get_by_label("Reason").fill(REASON)
    tickets("token", "revoke", "reviewer")
    page.get_by_role("button", name="Approve version 1").click()
    log_in_again(page, token := new_token(tickets))
    expect(page.get_by_label("Reason")).to_have_value(REASON)
    assert tickets.statuses() == {"vip@1": "pending"}
    page.get_by_role("button", name="Go to the form").click()
    page.keyboard.press("Enter")
    expect(page.locator(".banner.good")).to_contain_text("Approved")
    expect(page.get_by_label("Reason")).to_be_empty()

    page.goto("/rollouts")
    page.context.clear_cookies()
    pause, paused = page.locator("form[action^='/pause'] button").first, page.get_by_text("This process is paused")
    pause.evaluate("button => button.closest(`details`)?.toggleAttribute(`open`, true)")
    pause.click()
    log_in_again(page, token)
    expect(paused).to_have_count(0)
    pause.click()
    expect(paused.first).to_be_visible()


def test_a_link_to_a_section_is_no_token_and_is_followed_after_logging_in(tickets, page):
    page.context.clear_cookies()
    page.goto("/episode?id=T-41#why")
    expect(page.get_by_label("Token")).to_be_empty()
    page.get_by_label("Token").fill(new_token(tickets))
    page.keyboard.press("Enter")
    page.wait_for_url("**/episode?id=T-41#why")
