"""Searching in a browser."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from anneal import Interceptor
from tests.services.test_search import CREDIT, EPISODES, said

AIRLINE = Path(__file__).parents[4] / "shared/data/traces/tau1_airline_gpt4o.json"


def find(page, words):
    page.get_by_role("searchbox").fill(words)
    with page.expect_navigation():
        page.get_by_role("button", name="Find").click()


@pytest.mark.skipif(not AIRLINE.exists(), reason="needs the recorded airline runs in ../shared/data")
def test_airline_runs_are_found_by_what_they_show_and_not_by_their_system_prompt(page, anneal):
    runs = json.loads(AIRLINE.read_text())[:50]
    anneal("ingest", anneal.write("runs.json", runs))
    assert all("gift card" in run["traj"][0]["content"] for run in runs)
    shown = [json.dumps(run["traj"][1:]).lower() for run in runs]
    count = sum("gift" in text and "card" in text for text in shown)
    assert 0 < count < len(runs)

    page.goto("/episodes")
    for words in ("gift card", "CARD Gift"):
        find(page, words)
        expect(page.locator(".matches")).to_have_text(f"{count} episodes match “{words}”.")
        expect(page.locator("tbody tr:has(mark)")).to_have_count(count)


def test_any_script_is_found_and_marked_and_text_stays_text(page, anneal):
    anneal("ingest", anneal.write("e.jsonl", [*EPISODES, said("markup", "<img src=x> <b>bold</b>")]))
    page.goto("/episodes")
    marked = {"zoe": ["Zoë"], "верните": ["ВЕРНИТЕ"], "取消订单": ["取消订单"], "fa04": ["FA04"], '<bold "': ["bold"]}
    for words, marks in marked.items():
        find(page, words)
        expect(page.locator("tbody mark")).to_have_text(marks)
    expect(page.locator(".excerpt")).to_have_text("User: <img src=x> <b>bold</b>")
    find(page, "hiddenword")
    expect(page.get_by_role("heading", name="No episode matches")).to_be_visible()


def test_a_patch_is_found_by_its_wording_and_a_waiting_run_by_its_id_from_another_process(page, anneal):
    anneal.release(CREDIT)
    page.goto("/")
    find(page, "credit score")
    expect(page.locator(".matches")).to_have_text("1 patch matches “credit score”.")
    expect(page.locator("article mark")).to_have_text(["credit", "score"])
    page.get_by_role("link", name="To review 0").click()
    expect(page.get_by_role("link", name="See the matches in the other tabs")).to_be_visible()

    with Interceptor.load(anneal.workspace) as interceptor:
        interceptor.start("T-4").finish("failure")
        interceptor.start("T-4").before_tool("lend", {"credit_score": 512})
    anneal("collect")
    anneal("ingest", anneal.write("e.jsonl", [said("later", "As I said in T-4")]), "--process", "sales")
    page.goto("/episodes?process=sales")
    find(page, "T-4")
    rows = page.locator("tbody tr")
    expect(rows).to_contain_text(["This id", "Another attempt", "As I said in T-4"])
    expect(rows.nth(1)).to_contain_text("Waiting for a person")
    rows.nth(1).get_by_role("link").click()
    expect(page.locator("main")).to_contain_text("Too low.")
