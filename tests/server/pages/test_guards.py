"""Logging in, roles, CSRF and escaping."""

import re

import pytest

from anneal.server import pages

VIP = {"id": "vip", "scope": {"tool": "assign_ticket"}, "when": 'context.tier == "VIP"', "do": {"block": "No."}}
MODULES = (
    pages.queue,
    pages.patch,
    pages.decisions,
    pages.episodes,
    pages.episode,
    pages.correct,
    pages.correction,
    pages.corrections,
    pages.long_actions,
    pages.rollouts,
)
ROUTES = [(*route.methods, route.path.format(key="vip@1")) for m in MODULES for route in m.routes.router.routes]
FORMS = [path for method, path in ROUTES if method == "POST"]
MARKUP = '<img src=x id="planted">'


def test_every_route_needs_a_log_in(visitor):
    stranger = visitor()
    for method, path in ROUTES:
        response = stranger.request(method, path, data={"csrf": stranger.csrf()}, follow_redirects=False)
        assert (response.status_code, response.headers["location"][:6]) == (303, "/login"), path


def test_every_form_needs_its_own_sessions_csrf_token(tickets, visitor):
    tickets.propose(VIP)
    admin, other = visitor("admin"), visitor("reviewer").csrf()
    for path in [*FORMS, "/logout", "/login"]:
        for sent in ({}, {"csrf": other}, {"csrf": "é"}):
            assert admin.post(path, data=sent).status_code == 403, path
    assert tickets.statuses() == {"vip@1": "pending"}


def test_a_contributor_can_neither_decide_nor_release(tickets, visitor):
    tickets.propose(VIP)
    contributor = visitor("contributor")
    refused = {path.rpartition("/")[2] for path in FORMS if contributor.submit(path).status_code == 403}
    assert refused == {"approve", "reject", "release", "rollback", "pause", "resume"}
    assert "Approve version" not in contributor.get("/patches/vip@1").text
    assert tickets.statuses() == {"vip@1": "pending"}


def test_an_agents_token_or_an_unknown_one_opens_nothing(visitor):
    agent = visitor("agent")
    assert "an agent&#39;s token" in agent.submit("/login", token=agent.token).text
    assert "unknown, or has been revoked" in agent.submit("/login", token="guess").text
    assert agent.get("/episodes").url.path == "/login"


def test_the_cookie_hides_the_token_and_works_on_another_server(visitor):
    first, second = visitor("reviewer"), visitor()
    sent = first.post("/login", data={"csrf": first.csrf(), "token": first.token}, follow_redirects=False)
    cookie = sent.headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and first.token not in cookie
    second.cookies = first.cookies
    assert second.get("/episodes").url.path == "/episodes"


def test_revoking_or_logging_out_ends_the_session(anneal, visitor):
    reviewer, admin = visitor("reviewer"), visitor("admin")
    anneal("token", "revoke", "reviewer")
    assert (reviewer.get("/").url.path, admin.get("/").url.path) == ("/login", "/")
    admin.submit("/logout")
    assert admin.get("/").url.path == "/login"


@pytest.mark.parametrize(("wanted", "reached"), [("/episodes?q=a", "/episodes?q=a"), ("//a.test", "/"), ("/\\a", "/")])
def test_logging_in_leads_only_to_our_own_pages(visitor, wanted, reached):
    client = visitor("reviewer")
    sent = {"csrf": client.csrf(), "token": client.token}
    response = client.post("/login", params={"next": wanted}, data=sent, follow_redirects=False)
    assert response.headers["location"] == reached


def test_text_stays_text_on_every_page(anneal, visitor):
    call = {"id": "1", "function": {"name": MARKUP, "arguments": {MARKUP: MARKUP}}}
    messages = [
        {"role": "user", "content": f"{MARKUP} \ud83d"},
        {"role": "assistant", "content": MARKUP, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": MARKUP},
    ]
    episode = {"id": f"../{MARKUP}", "outcome": "failure", "context": {MARKUP: MARKUP}, "messages": messages}
    anneal("ingest", anneal.write("one.jsonl", [episode]))
    anneal("graph", "mine")
    anneal("correct", episode["id"], "--step", 0, "--instead", "none", "--note", MARKUP)
    anneal.propose({"id": "p", "description": MARKUP, "scope": {"tool": MARKUP}, "do": {"block": MARKUP}})
    client = visitor("reviewer")
    for path in (
        "/",
        "/patches/p@1",
        "/episodes",
        "/episode",
        "/episode/correct",
        "/corrections",
        "/patches/x" + MARKUP,
    ):
        html = client.get(path, params={"id": episode["id"]}).text
        assert "&lt;img" in html and "<img src=x" not in html, path
        assert not re.search(r"<style|\sstyle=|<script>", html), path
