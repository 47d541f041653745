from playwright.sync_api import expect

from tests.services.test_marks import paid, start


def test_a_reviewer_marks_stops_and_gets_a_narrower_patch(page, anneal):
    start(anneal, paid("<i>a", 120), paid("b", 900))
    page.goto("/")
    expect(page.get_by_text("Passes the checks, untested")).to_be_visible()
    page.goto("/patches/large@1")
    page.get_by_role("link", name="Show the calls").click()
    expect(page.locator(".stop").first).to_contain_text("I am <i>a@example.com")
    page.get_by_role("button", name="Right to stop it").last.click()
    expect(page.get_by_text("2 stops, 1 to mark.")).to_be_visible()
    page.get_by_role("button", name="Wrong to stop it").click()
    expect(page.get_by_text("large@2 spares 1 wrong stop")).to_be_visible()
    assert anneal.statuses() == {"large@1": "archived", "large@2": "pending"}


def test_a_contributor_sees_the_stops_and_only_a_reviewer_marks_them(visitor, anneal):
    start(anneal, paid("a", 120))
    contributor, reviewer = visitor("contributor"), visitor("reviewer")
    assert contributor.submit("/patches/large@1/mark", stop="a:1", mark="right").status_code == 403
    for client, status in ((contributor, 403), (reviewer, 200)):
        headers = {"Authorization": f"Bearer {client.token}"}
        assert client.get("/v1/patches/large/stops", headers=headers).json()["stops"][0]["stop"] == "a:1"
        sent = client.post("/v1/mark", json={"patch": "large@1", "marks": {"a:1": "right"}}, headers=headers)
        assert sent.status_code == status
    assert anneal.json("mark", "large")["unmarked"] == 0
