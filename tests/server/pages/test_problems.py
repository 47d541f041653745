"""Requests that no page answers as asked."""

from playwright.sync_api import expect

from anneal.services import catalog


def test_wrong_addresses_and_pages_past_the_end_get_a_page(tickets, page):
    for address, status, title in [
        ("/nowhere", 404, "There is no such page"),
        ("/static/none.css", 404, "There is no such page"),
        ("/patches/vip@1/approve", 405, "This address cannot be used that way"),
        *((f"{path}?page=7", 404, "There is no page 7") for path in ("/", "/corrections", "/rollouts", "/episodes")),
    ]:
        assert page.goto(address).status == status, address
        expect(page.get_by_role("heading", level=1)).to_have_text(title)
        expect(page.get_by_role("navigation", name="Main")).to_be_visible()
    page.get_by_role("link", name="Go to page 1").click()
    expect(page.get_by_role("link", name="T-41")).to_be_visible()


def test_programs_get_json(visitor):
    client = visitor()
    assert client.get("/v1/nowhere", headers={"accept": "text/html"}).json()["ok"] is False
    assert client.get("/nowhere", headers={"accept": "application/json"}).json()["error"] == "Not Found"
    wrong = client.delete("/episodes")
    assert (wrong.status_code, wrong.headers["allow"]) == (405, "GET")


def test_an_unexpected_failure_gets_a_plain_page(page, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("an inner detail")

    monkeypatch.setattr(catalog, "page", fail)
    response = page.goto("/")
    assert response.status == 500 and "content-security-policy" in response.headers
    expect(page.get_by_role("heading", level=1)).to_have_text("Something went wrong")
    assert "an inner detail" not in page.content()
