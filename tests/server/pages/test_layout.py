"""Graphs that can be read, and pages that fit a phone."""

from playwright.sync_api import expect

from tests.server.harness import VIP

PHONE = {"width": 375, "height": 740}
LONG = "a_name_with_no_place_to_break_" * 4
# Whatever reaches past the window, or has to be scrolled sideways inside it, except a graph.
TOO_WIDE = """() => [...document.querySelectorAll("html, main *:not(svg *, thead, thead *, .drawing, .drawing *)")]
    .filter((part) => part.checkVisibility() && (part.getBoundingClientRect().right > innerWidth + 1
        || (part.matches("html, .card") && part.scrollWidth > part.clientWidth + 1)))
    .map((part) => part.outerHTML.slice(0, 120))"""


def test_a_graph_starts_readable_and_zooms_and_pans(anneal, page):
    names = [f"step_number_{number}" for number in range(20)]
    graph = {
        "process": "chain",
        "start": "new",
        "tools": {name: {"args": {"type": "object"}} for name in names},
        "nodes": {"new": {"kind": "state"}, "done": {"kind": "state", "final": True}}
        | {name: {"kind": "action", "tool": name} for name in names},
        "edges": [{"from": a, "to": b} for a, b in zip(["new", *names], [*names, "done"], strict=True)],
    }
    anneal("graph", "load", anneal.write("graph.json", graph))
    anneal.propose({"id": "late", "scope": {"tool": names[12]}, "do": {"hint": "Take care."}})
    page.set_viewport_size(PHONE)
    page.goto("/patches/late@1?graph=whole#graph")
    frame = page.locator(".drawing")

    def scale():
        return frame.locator("svg").evaluate("svg => svg.getBoundingClientRect().width / svg.viewBox.baseVal.width")

    def offset():
        return frame.evaluate("frame => frame.scrollLeft + frame.scrollTop")

    frame.scroll_into_view_if_needed()
    expect(frame.locator("[data-changed]")).to_be_in_viewport()
    assert scale() == 1
    box = frame.bounding_box()
    x, y, before = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, offset()
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 30, y - 30)
    page.mouse.up()
    assert offset() >= before + 29

    frame.press("+")
    assert 1.2 < scale() < 1.3
    page.get_by_role("button", name="Fit the whole graph").click()
    assert scale() < 0.5 and offset() == 0
    page.get_by_role("button", name="Reset the zoom").click()
    assert scale() == 1

    screen, box = page.context.new_cdp_session(page), frame.bounding_box()
    screen.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    for kind, reach in (("touchStart", 30), ("touchMove", 60)):
        fingers = [{"x": x + side * reach, "y": box["y"] + box["height"] / 2, "id": side + 1} for side in (-1, 1)]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(frame.locator("svg")).not_to_have_attribute(
        "width", frame.locator("svg").evaluate("svg => `${svg.viewBox.baseVal.width}`")
    )
    assert 1.9 < scale() < 2.1


def test_no_page_is_wider_than_a_phone(tickets, page):
    call = {"id": "1", "function": {"name": LONG, "arguments": {LONG: {LONG: [LONG]}}}}
    messages = [
        {"role": "user", "content": LONG},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": f"Error: {LONG}"},
    ]
    tickets("ingest", tickets.write("long.jsonl", [{"id": LONG, "outcome": "failure", "messages": messages}]))
    tickets("correct", "T-41", "--step", 1, "--instead", 'assign_ticket(ticket="T-41", group="B")')
    tickets("learn")
    tickets("correct", LONG, "--step", 0, "--instead", "none", "--note", LONG)
    tickets.propose(VIP | {"id": LONG[:60], "description": LONG})
    page.set_viewport_size(PHONE)
    page.goto("/corrections")
    correction = page.locator("main a[href^='/corrections/']").first.get_attribute("href")
    for address in (
        *("/", "/insights", "/corrections", correction, f"/patches/{LONG[:60]}", f"/patches/x{LONG}", "/login"),
        *("/patches/assign-ticket-set-group-b?stops=1", f"/episode?id={LONG}", f"/episode/correct?id={LONG}&step=0"),
        "/episodes",
    ):
        page.goto(address)
        expect(page.locator("progress")).to_have_count(0, timeout=60_000)
        page.evaluate("document.querySelectorAll('main details').forEach((part) => part.open = true)")
        assert page.evaluate(TOO_WIDE) == [], address
    cell = page.locator("table.list tbody td").nth(1)
    assert cell.evaluate("cell => getComputedStyle(cell, '::before').content") == '"Outcome"'
