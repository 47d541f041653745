"""What the forms do, without a browser."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anneal.conditions.values import same
from anneal.errors import InputError
from anneal.learn.evidence.alignment import differences
from anneal.model.trajectory import Attempt
from anneal.server.pages.fields import fields_of, values_of
from anneal.services import assessments
from anneal.services.correction_diffs import aligned
from anneal.store import episodes

VIP = {
    "id": "vip",
    "scope": {"tool": "assign_ticket"},
    "when": 'context.tier == "VIP"',
    "do": {"set_args": {"group": "B"}},
}
LARGE = VIP | {"id": "large", "when": "context.amount > 500", "do": {"set_args": {"group": "finance"}}}
STEP = "/episode/correct?id=T-41&step=1"
ASSIGN = {"tool": "assign_ticket", "args": {"ticket": "T-41", "group": "A"}}
LOOK_UP = {"tool": "get_ticket", "args": {"ticket": "T-41"}}

leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
values = st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)
calls = st.lists(st.builds(Attempt, st.just(0), st.sampled_from("abc"), st.sampled_from([{}, {"n": 1}])), max_size=6)


def hidden(response, name):
    return re.search(rf'name="{name}" value="(\w+)"', response.text)[1]


@given(st.dictionaries(st.text(), values, max_size=4))
def test_fields_that_are_left_alone_give_back_the_same_values(args):
    fields = fields_of("args", args, {})
    assert same(values_of(fields, {field.name: field.text for field in fields}), args)


def test_typed_text_takes_the_type_of_its_field():
    schema = {"properties": {"zip": {"type": "string"}, "rush": {"type": "boolean"}}}
    fields = fields_of("a", {"n": 1, "card": {"last": "12"}, "ids": [1], "gone": "x"}, schema)
    typed = {"a.n": "2.5", "a.card.last": "34", "a.ids": "7\n8", "a.gone": "", "a.zip": "10115", "a.rush": "true"}
    assert same(
        values_of(fields, typed), {"n": 2.5, "card": {"last": "34"}, "ids": [7, 8], "zip": "10115", "rush": True}
    )
    with pytest.raises(InputError, match="n must be a number"):
        values_of(fields, {"a.n": "two"})


@given(calls, calls)
def test_the_two_columns_hold_every_call_in_order(wrong, right):
    rows = list(aligned(wrong, right))
    assert ([row.wrong for row in rows if row.wrong], [row.right for row in rows if row.right]) == (wrong, right)
    assert sum(row.differs for row in rows) == len(differences(wrong, right))
    assert all((row.wrong.tool, row.wrong.args) == (row.right.tool, row.right.args) for row in rows if not row.differs)


def test_an_empty_workspace_says_what_to_do(visitor):
    client = visitor("reviewer")
    said = {"/": "Nothing to review", "/episodes": "No episodes yet", "/corrections": "No corrections yet"}
    for path, words in (said | {"/rollouts": "Nothing is on trial", "/patches/nope": "no patch"}).items():
        assert words in client.get(path).text


def test_looking_reads_no_history(tickets, visitor, monkeypatch):
    tickets("correct", "T-41", "--step", 1, "--instead", 'assign_ticket(ticket="T-41", group="B")')
    [learned] = tickets.json("learn")["proposed"]
    client = visitor("reviewer")
    monkeypatch.delattr(assessments, "replay_history")
    monkeypatch.delattr(episodes, "bodies")
    assert "Catches in time" in client.get("/").text
    assert "<mark>&#34;B&#34;</mark>" in client.get(f"/patches/{learned['id']}@1").text


@pytest.mark.parametrize(
    ("form", "stored"),
    [
        ({"way": "values", "args.group": "B"}, {"instead": [ASSIGN | {"args": {"ticket": "T-41", "group": "B"}}]}),
        ({"way": "other", "tool": "get_ticket"}, {"instead": [LOOK_UP]}),
        ({"way": "first", "tool": "get_ticket"}, {"instead": [LOOK_UP, ASSIGN]}),
        ({"way": "nothing", "since": "2026-01-31"}, {"step": 1, "instead": [], "since": "2026-01-31"}),
        ({"way": "episode", "right": "T-1"}, {"right": "T-1"}),
        ({"way": "words", "note": "VIPs go to B"}, {"step": 1, "note": "VIPs go to B"}),
    ],
)
def test_each_way_to_correct_a_step(tickets, visitor, form, stored):
    visitor("contributor").submit(STEP, **form)
    [correction] = tickets.json("corrections")
    assert correction.items() >= (stored | {"wrong": "T-41", "author": "contributor"}).items()


def test_an_approval_is_of_the_version_that_was_seen(tickets, visitor):
    tickets.propose(VIP)
    tickets.propose(VIP | {"priority": 1})
    client = visitor("reviewer")
    assert [client.submit(f"/patches/{key}/approve").status_code for key in ("vip", "vip@1")] == [400, 409]
    assert client.submit("/patches/vip@1/edit", priority="5").status_code == 409
    assert tickets.statuses() == {"vip@1": "archived", "vip@2": "pending"}
    client.submit("/patches/vip@2/approve", reason="Agreed")
    entry = tickets.json("audit")[-1]
    assert (entry["subject"], entry["actor"], entry["detail"]["reason"]) == ("vip@2", "reviewer", "Agreed")


def test_a_refused_approval_shows_a_conflict_that_arose_later(tickets, visitor):
    tickets.propose(LARGE)
    tickets.release(VIP)
    client = visitor("reviewer")
    assert "Ways out" in client.submit("/patches/large@1/approve").text
    assert "Ways out" in client.submit("/patches/large@1/check").text


def test_the_whole_patch_can_be_edited_as_text(tickets, visitor):
    tickets.propose(VIP)
    client = visitor("contributor")
    text = "id: vip\nscope: {tool: assign_ticket}\ndo: {blok: Not today}"
    refused = client.submit("/patches/vip@1/edit", yaml=text)
    assert "Line 3: " in refused.text and text in refused.text
    assert client.submit("/patches/vip@1/edit", yaml=text.replace("blok", "block")).url.path == "/patches/vip@2"


def test_a_rejected_patch_can_be_proposed_again(tickets, visitor):
    tickets.propose(VIP)
    tickets("reject", "vip")
    visitor("contributor").submit("/patches/vip@1/edit")
    [again] = tickets.json("patches")
    assert (again["version"], again["status"], again["patch"]) == (2, "pending", VIP)


def test_a_rollback_that_has_grown_is_shown_again(tickets, visitor):
    tickets.release(VIP)
    client, path = visitor("reviewer"), "/patches/vip@1/rollback"
    seen = hidden(client.get(path), "seal")
    tickets.release({"id": "tip", "scope": VIP["scope"], "do": {"hint": "Be brief."}, "requires": "vip"})
    again = client.submit(path, seal=seen)
    assert "The plan has changed" in again.text and "tip@1" in again.text
    assert set(tickets.statuses().values()) == {"active"}
    client.submit(path, seal=hidden(again, "seal"))
    assert set(tickets.statuses().values()) == {"rolled_back"}


def test_pausing_shows_on_every_page(tickets, visitor):
    client = visitor("reviewer")
    assert "reviewer paused the patches: Outage" in client.submit("/pause", reason="Outage").text
    assert "This process is paused" in client.get("/episodes").text
    assert "This process is paused" not in client.submit("/resume").text


def test_links_and_forms_stay_within_their_process(tickets, visitor):
    tickets("propose", tickets.write("other.json", VIP), "--process", "other")
    client = visitor("reviewer")
    assert "vip@1" not in client.get("/").text
    assert 'href="/patches/vip@1?process=other"' in client.get("/?process=other").text
    assert "Rejected vip" in client.submit("/patches/vip@1/reject?process=other").text
    assert client.submit("/pause?process=typo").status_code == client.get("/?process=typo").status_code == 404


def test_the_queue_has_pages_and_a_search(anneal, visitor):
    anneal.propose(*({"id": f"tip-{n}", "scope": {"tool": f"tool_{n}"}, "do": {"hint": "Hurry."}} for n in range(30)))
    client = visitor("reviewer")
    shown = [client.get(path).text.count("<article") for path in ("/", "/?page=2", "/?q=tool_29", "/?status=approved")]
    assert shown == [25, 5, 1, 0]


def test_every_kind_of_patch_has_a_page(support, visitor):
    support.propose(
        {"id": "edit", "do": {"edit_graph": [{"remove_edge": {"from": "assignment", "to": "to_b"}}]}},
        {"id": "reply", "scope": {"reply": True}, "when": 'matches(reply, "sorry")', "do": {"block": "No."}},
        {"id": "state", "scope": {"state": "assignment"}, "do": {"replace": {"tool": "get_ticket"}}},
        {"id": "first", "scope": VIP["scope"], "do": {"require": {"tool": "get_ticket"}}},
    )
    support("block", "assign_ticket", "--reason", "Outage", "--for", "1h")
    client = visitor("reviewer")
    for key in support.statuses():
        assert "<svg" in client.get(f"/patches/{key}").text
        assert client.submit(f"/patches/{key}/try").status_code == (400 if key == "reply@1" else 200)
