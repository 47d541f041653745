from threading import Event

import pytest
from playwright.sync_api import expect

from anneal.services import insights
from tests.conftest import ROOT

REFUNDS = "Calls refund_order where successful runs of the task do not"
LARGE = {"id": "large", "scope": {"tool": "refund_order"}, "when": "args.amount > 200", "do": {"block": "No."}}


@pytest.fixture
def shop(anneal):
    anneal("ingest", ROOT / "examples/shop.jsonl")
    return anneal


def test_a_problem_leads_to_its_run_and_then_to_one_that_no_patch_covers(shop, page):
    page.goto("/insights")
    problem = page.locator(".problem", has=page.get_by_role("heading", name=REFUNDS))
    expect(problem).to_contain_text("7 of 60 runs, on 5 tasks", timeout=60_000)
    problem.get_by_role("link", name="Read and correct this run").click()
    assert page.url.endswith("/episode/correct?id=R-45&step=1")

    shop.release(LARGE)
    covered = next(each for each in shop.json("insights")["problems"] if each["title"] == REFUNDS)["covered"]
    assert 0 < covered["runs"] < 7
    page.goto("/insights")
    expect(problem).to_contain_text(f"In {covered['runs']} of these runs a patch would act", timeout=60_000)
    expect(problem).to_contain_text(f"No patch would act in {covered['left']['episode']}")
    assert covered["left"]["episode"] != "R-45"
    expect(page.get_by_text("No runs yet")).to_be_visible()


def test_long_work_shows_its_progress_and_moves_on_by_itself(shop, page, monkeypatch):
    go, analyse = Event(), insights.analyse

    def held(tx):
        tx.progress("Reading episodes", 1200, 4800)
        assert go.wait(60)
        return analyse(tx)

    monkeypatch.setattr(insights, "analyse", held)
    page.goto("/insights")
    expect(page.get_by_text("Reading episodes: 1,200 of 4,800")).to_be_visible(timeout=30_000)
    loads = []
    page.on("load", loads.append)
    for _ in range(2):
        page.wait_for_event("response", lambda response: "anneal-poll" in response.request.headers)
    assert not loads
    go.set()
    expect(page.get_by_role("heading", name=REFUNDS)).to_be_visible(timeout=60_000)


def shown(client):
    while 'id="working"' in (response := client.get("/insights")).text:
        pass
    return response


def test_the_page_owns_up_to_new_labels_and_keeps_nothing_that_was_erased(shop, visitor):
    client = visitor("contributor")
    assert "have changed since" not in shown(client).text
    shop("ingest", shop.write("more.jsonl", [{"id": "new", "messages": [{"role": "user", "content": "Hello"}]}]))
    assert "have changed since" in shown(client).text
    client.submit("/insights/renew")
    assert "61 runs" in (text := shown(client).text)
    assert "have changed since" not in text
    assert "A-1022" in text
    shop("forget", "--containing", "A-1022", "--yes")
    assert "A-1022" not in shown(client).text


def test_a_failure_of_the_work_is_told_and_the_next_view_tries_again(shop, visitor, monkeypatch):
    client = visitor("contributor")
    with monkeypatch.context() as broken:
        broken.setattr(insights, "analyse", lambda tx: 1 / 0)
        while 'id="working"' in client.get("/insights", headers={"Anneal-Poll": "1"}).text:
            pass
    assert "a fault in ANNEAL" in shown(client).text
    assert REFUNDS in shown(client).text
