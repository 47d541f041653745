"""The form for a correction fits real calls, and marks a fault beside its field."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from anneal.conditions.values import MISSING, same
from anneal.server.pages.fields import fields_of, values_of
from anneal.server.pages.layout import changes
from tests.server.pages.test_forms import values

AIRLINE = Path(__file__).parents[3] / "../shared/data/traces/tau1_airline_gpt4o.json"
ANN, BO = {"name": "Ann", "member_id": "007"}, {"name": "Bo", "member_id": "42"}
BOOKING = {"order_id": "1001", "guests": [ANN], "extras": ["12"], "nights": 2}
GUEST = {
    "type": "object",
    "required": ["name"],
    "properties": {"name": {"type": "string"}, "member_id": {"type": "string", "pattern": "^[0-9]+$"}},
}
ARGS = {
    "$defs": {"Guest": GUEST},
    "properties": {
        "order_id": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        "guests": {"type": "array", "minItems": 1, "items": {"$ref": "#/$defs/Guest"}},
        "nights": {"type": "integer", "minimum": 1},
    },
}
GRAPH = {"tools": {"book": {"args": ARGS}}, "start": "open", "nodes": {"open": {"kind": "state", "final": True}}}
STEP = "/episode/correct?id=stay&step=1"


def run(id, outcome, *calls):
    messages = [{"role": "user", "content": "A room for Bo and me, please"}]
    for tool, args, result in calls:
        made = {"id": "c", "type": "function", "function": {"name": tool, "arguments": json.dumps(args)}}
        messages += [
            {"role": "assistant", "tool_calls": [made]},
            {"role": "tool", "tool_call_id": "c", "content": json.dumps(result)},
        ]
    return {"id": id, "outcome": outcome, "messages": messages}


@pytest.fixture
def hotel(anneal):
    rooms = {"rooms": [{"room": f"R{number}", "price": 100 + number} for number in range(9)]}
    stay = run("stay", "failure", ("find_rooms", {}, rooms), ("book", BOOKING, "ok"))
    other = run("other", "failure", ("set_guests", {"order_id": "7", "visitors": [BO]}, "ok"))
    anneal("ingest", anneal.write("runs.jsonl", [stay, other]))
    return anneal


def press_save(page):
    page.get_by_role("button", name="Save the correction").click()


def saved(shell, page):
    press_save(page)
    page.wait_for_url("**/corrections/*")
    return shell.json("corrections")[-1]["instead"]


def add(page, to, **values):
    page.locator("summary:visible", has_text=f"Add to {to}").click()
    record = page.locator(".records:visible", has_text=f"Add to {to}").locator(".record:not(.spare)").last
    for name, text in values.items():
        record.get_by_label(name.replace("_", " "), exact=True).fill(text)


def record(page, title):
    return page.locator(".record:visible", has_text=title)


@given(st.dictionaries(st.text(), values, max_size=4))
def test_a_growing_form_that_is_left_alone_gives_back_the_same_values(args):
    def sent(fields):
        for field in fields:
            if field.has_records:
                yield from (pair for entry in field.entries({}) for pair in sent(entry.fields))
            else:
                yield field.name, field.text

    fields = fields_of("args", args, {}, growing=True)
    assert same(values_of(fields, dict(sent(fields))), args)


@pytest.mark.parametrize(
    ("args", "schema", "form", "expected"),
    [
        ({}, {"user_id": {}, "count": {}}, {"a.user_id": "12", "a.count": "12"}, {"user_id": "12", "count": 12}),
        ({}, {"id": {"type": ["integer", "string"]}}, {"a.id": "1e5"}, {"id": "1e5"}),
        ({}, {"note": {"type": ["null", "string"]}}, {"a.note": "12"}, {"note": "12"}),
        ({"item_ids": []}, {}, {"a.item_ids": "12\n007"}, {"item_ids": ["12", "007"]}),
        ({"tags": ["a"]}, {}, {"a.tags.%omit": "on"}, {}),
        ({"rows": [{"n": 1}]}, {}, {"a.rows.0.%remove": "on"}, {"rows": []}),
        (
            {"legs": [{"seats": [{"row": 1}]}]},
            {},
            {"a.legs.1.seats.0.row": "2", "a.legs.1.seats.1.row": "3"},
            {"legs": [{"seats": [{"row": 1}]}, {"seats": [{"row": 2}, {"row": 3}]}]},
        ),
    ],
)
def test_what_is_typed_keeps_its_shape(args, schema, form, expected):
    assert same(values_of(fields_of("a", args, {"properties": schema}, growing=True), form), expected)


def test_a_change_names_the_smallest_parts_that_differ():
    assert changes(BOOKING, BOOKING | {"guests": [BO, ANN], "nights": 3}) == [
        ("guests / 1", MISSING, BO),
        ("nights", 2, 3),
    ]
    assert changes({"guests": [ANN, BO]}, {"guests": [ANN, BO | {"name": "Bob"}]}) == [
        ("guests / 2 / name", "Bo", "Bob")
    ]


def test_a_list_gains_and_loses_records_and_ids_stay_text(hotel, page):
    page.goto(STEP)
    conversation = page.get_by_role("region", name="The conversation")
    expect(conversation.get_by_text("A room for Bo and me")).to_be_in_viewport()
    expect(conversation.get_by_role("cell", name="108")).to_be_hidden()
    conversation.get_by_text("Result: 1 field: rooms").click()
    expect(conversation.get_by_role("cell", name="108")).to_be_visible()

    add(page, "guests", **BO)
    add(page, "guests", name="Cy")
    add(page, "guests")
    record(page, "Guests 1").get_by_label("Remove").check()
    form = page.locator(".for-values")
    form.get_by_label("order id").fill("1002")
    form.get_by_label("extras").clear()
    page.reload()
    expect(record(page, "Guests 3").get_by_label("name")).to_have_value("Cy")
    [call] = saved(hotel, page)
    assert call["args"] == {"order_id": "1002", "guests": [BO, {"name": "Cy"}], "extras": [], "nights": 2}


@pytest.mark.parametrize("is_mined", [False, True])
def test_another_tool_takes_records_or_an_empty_list(hotel, page, is_mined):
    if is_mined:
        hotel("label", "other", "success")
        hotel("graph", "mine")
    for visitors in ([ANN, BO], []):
        page.goto(STEP)
        page.get_by_label("A different call instead").check()
        page.get_by_label("The call to make").select_option("set_guests")
        for visitor in visitors:
            add(page, "visitors", **visitor)
        page.locator("[data-tool=set_guests]").get_by_label("Send an empty list").set_checked(not visitors)
        assert saved(hotel, page) == [{"tool": "set_guests", "args": {"order_id": "1001", "visitors": visitors}}]


def test_values_are_checked_against_a_declared_schema(hotel, page):
    hotel("graph", "load", hotel.write("graph.json", GRAPH))
    page.goto(STEP)
    faulty, nights = page.locator("[aria-invalid]"), page.locator(".for-values").get_by_label("nights")

    def refused(message, name):
        press_save(page)
        expect(page.locator(".field-fault").get_by_role("alert")).to_contain_text(message)
        expect(faulty).to_have_attribute("name", name)

    nights.fill("1.5")
    refused("Nights must be a whole number", "args.nights")
    nights.fill("0")
    refused("Nights must be at least 1", "args.nights")
    nights.fill("3")
    record(page, "Guests 1").get_by_label("Remove").check()
    add(page, "guests", member_id="42")
    refused("Guests / 2 / name must be filled in", "args.guests.1.name")
    faulty.fill("Bo")
    assert saved(hotel, page)[0]["args"] == BOOKING | {"guests": [BO], "nights": 3}


def test_what_shows_nothing_right_is_refused(hotel, page):
    page.goto(STEP)
    page.get_by_label("A different call instead").check()
    page.get_by_label("The call to make").select_option("book")
    press_save(page)
    expect(page.get_by_role("alert")).to_contain_text("the values that the agent used")
    page.get_by_label("Another episode got it right").check()
    page.get_by_label("The id of that episode").fill("other")
    press_save(page)
    expect(page.locator(".for-episode").get_by_role("alert")).to_contain_text("failed, so it cannot show what is right")
    assert hotel.json("corrections") == []


def test_the_command_line_refuses_the_same_and_what_stands_stays(hotel):
    assert "same values" in hotel.error("correct", "stay", "--step", 0, "--instead", "find_rooms()")
    assert "other failed" in hotel.error("correct", "stay", "--right", "other")
    hotel("label", "other", "success")
    [id] = hotel.json("correct", "stay", "--right", "other")["ids"]
    hotel("label", "other", "failure")
    assert hotel.json("correct", "stay", "--right", "other")["known"] == 1
    assert hotel.json("corrections", id, "--note", "Two guests")["id"] != id


def test_a_syntax_error_is_marked_beside_its_field(hotel, page):
    def marked(field, text, button, place, hint):
        page.get_by_label(field).fill(text)
        page.get_by_role("button", name=button).click()
        fault = page.locator("label:has([aria-invalid]) + .field-fault")
        expect(fault.locator("mark")).to_have_text(place)
        expect(fault.get_by_role("alert")).to_contain_text(hint)
        expect(fault).to_be_in_viewport()
        assert page.get_by_label(field).evaluate("f => f.value.slice(f.selectionStart, f.selectionEnd)") == place

    page.goto(STEP)
    page.get_by_label("This call should not have been made").check()
    page.get_by_text("Give the condition").click()
    marked("Facts that matter", "args.nights\n args.nights * $5", "Save the correction", "$5", "write 5,")
    marked("The step is wrong when", '"🙂" != "" and args.nights > 5,000', "Save the correction", "5,000", "5000")

    hotel.propose({"id": "long", "scope": {"tool": "book"}, "when": "args.nights > 9", "do": {"block": "No."}})
    page.goto("/patches/long@1")
    page.get_by_text("Edit the whole patch as text").click()
    text = "id: long\nscope: {tool: book}\nwhen: args.nights => 9\ndo: {block: No.}"
    marked("The patch, in YAML", text, "Save the text and check", "=>", ">=")


@pytest.mark.skipif(not AIRLINE.exists(), reason="the recorded airline runs are not in ../shared/data")
def test_a_real_booking_gains_a_passenger(anneal, page):
    anneal("ingest", anneal.write("airline.json", json.loads(AIRLINE.read_text())[:1]))
    page.goto(f"/episode/correct?id={anneal.json('episodes')[0]['id']}&step=4")
    expect(page.locator(".conversation [aria-current]")).to_be_in_viewport()
    second = {"first_name": "Bo", "last_name": "Li", "dob": "1992-02-03"}
    add(page, "passengers", **second)
    record(page, "Payment methods 2").get_by_label("Remove").check()
    [call] = saved(anneal, page)
    assert call["args"]["passengers"][1:] == [second]
    assert call["args"]["payment_methods"] == [{"payment_id": "certificate_7504069", "amount": 250}]
