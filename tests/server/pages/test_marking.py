from threading import Event

from playwright.sync_api import expect

from anneal.services import marks
from tests.services.test_marks import LARGE, paid, start


def test_a_reviewer_marks_stops_and_gets_a_narrower_patch(page, anneal, monkeypatch):
    go, stops_of = Event(), marks.stops_of
    monkeypatch.setattr(marks, "stops_of", lambda *given: go.wait(60) and stops_of(*given))
    start(anneal, paid("<i>a", 120), paid("b", 900))
    page.goto("/")
    expect(page.get_by_text("Passes the checks, untested")).to_be_visible()
    page.goto("/patches/large@1")
    page.get_by_role("link", name="Show the calls").click()
    page.get_by_role("heading", name="Finding the calls").wait_for()
    go.set()
    expect(page.locator("#stops h2")).to_be_in_viewport()
    expect(page.locator(".stop").first).to_contain_text("I am <i>a@example.com")
    page.get_by_role("button", name="Right to stop it").last.click()
    page.get_by_text("2 stops, 1 to mark.").wait_for()
    page.get_by_role("button", name="Wrong to stop it").click()
    page.get_by_text("large@2 spares 1 wrong stop").wait_for()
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


def test_a_threshold_and_a_list_in_a_named_part_are_edited_as_plain_fields(page, anneal):
    let = {"cap": "100", "memos": '["rent"]'}
    start(anneal, paid("a", 120), patch=LARGE | {"let": let, "when": "args.n > cap and args.memo in memos"})
    page.goto("/patches/large@1")
    page.get_by_label("Cap", exact=True).fill("$5,000")
    page.get_by_label("Memos (one a line)").fill("rent\nfees")
    page.get_by_role("button", name="Save the values").click()
    expect(page.get_by_label("Cap", exact=True)).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Cap", exact=True).fill("5,000")
    page.get_by_role("button", name="Save the values").click()
    page.get_by_text("Version 2 is checked").wait_for()
    assert anneal.json("show", "large")["patch"]["let"] == {"cap": "5000", "memos": '["rent", "fees"]'}


def test_slow_work_shows_its_progress_and_ends_on_the_page_with_its_notice(page, anneal, monkeypatch):
    start(anneal, paid("a", 120))
    anneal("correct", "a", "--step", 1, "--when", "args.n > 100")
    page.goto(f"/corrections/{anneal.json('corrections')[0]['id']}")
    page.locator(".stop").wait_for()
    marked, listed = Event(), Event()
    for name, go in (("mark", marked), ("stops_of", listed)):
        work = getattr(marks, name)
        monkeypatch.setattr(marks, name, lambda *given, work=work, go=go: go.wait(60) and work(*given))
    page.get_by_role("button", name="Right to stop it").click()
    page.get_by_role("heading", name="Weighing your mark").wait_for()
    marked.set()
    page.get_by_role("heading", name="Finding the calls").wait_for()
    listed.set()
    page.get_by_text("1 stop, 0 to mark.").wait_for()
    expect(page.get_by_role("status")).to_contain_text("Marked 1 stop.")


def test_a_guessed_clause_is_shown_in_the_queue_and_on_its_page(visitor, anneal):
    start(anneal, paid("a", 500, "vip"), paid("b", 200), paid("c", 900))
    anneal("mark", "large", "--wrong", "a:1", "--right", "b:1", "--right", "c:1")
    reviewer = visitor("reviewer")
    for path in ("/", "/patches/large@2"):
        text = reviewer.get(path).text
        assert "Guessed from marks" in text and "Passes the checks" not in text
