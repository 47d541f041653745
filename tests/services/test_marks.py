import json
from types import SimpleNamespace

import pytest

from tests.govern.replay.recorded import call, episode, says

LARGE = {"id": "large", "scope": {"tool": "pay"}, "when": "args.n > 100", "do": {"block": "No more than 100."}}


def paid(id, n, tier="basic", outcome=None, **rest):
    account = json.dumps({"user": f"user_{id}7", "tier": tier, "email": f"{id}@example.com"})
    steps = call("get_account", account, user=f"user_{id}7"), call("pay", n=n, user=f"user_{id}7", memo="rent")
    return episode(outcome, [{"role": "user", "content": f"I am {id}@example.com"}], *steps, id=id, **rest)


def start(anneal, *episodes, patch=LARGE):
    anneal("ingest", anneal.write("runs.jsonl", episodes))
    return anneal.propose(patch)["proposed"][0]


def test_the_stops_that_tell_most_come_first(anneal):
    start(
        anneal,
        paid("failed", 101, outcome="failure"),
        paid("far", 900, task="t"),
        paid("near", 105, task="t"),
        paid("other", 500),
        paid("small", 5),
    )
    stops = anneal.json("mark", "large")["stops"]
    assert [stop["stop"] for stop in stops] == ["near:1", "other:1", "far:1", "failed:1"]
    assert stops[0]["terms"][0]["values"] == {"args.n": "105"}
    assert "anneal mark large@1 --right near:1" in anneal("mark", "large").stdout


def test_a_right_mark_outranks_a_success(anneal):
    held = start(anneal, paid("a", 500, outcome="success"), *(paid(f"g{n}", 5, outcome="success") for n in range(6)))
    assert held["next_steps"] == ["Judge the calls that it would stop: anneal mark large@1"]
    assert anneal.json("mark", "large", "--right", "a:1")["marked"]["passes"]
    assert not anneal.json("mark", "large", "--clear", "a:1")["marked"]["passes"]
    assert [entry["action"] for entry in anneal.json("show", "large")["history"]] == ["status", "mark", "mark"]


@pytest.mark.parametrize(
    ("when", "moved"),
    [("args.n > 100", "args.n > 200"), ("args.n >= 100", "args.n >= 200"), ("not 100 >= args.n", "200")],
)
def test_a_wrong_mark_moves_a_threshold(anneal, when, moved):
    start(anneal, paid("a", 120), paid("b", 240), paid("c", 900), patch=LARGE | {"when": when})
    narrowed = anneal.json("mark", "large", "--wrong", "a:1", "--right", "c:1")["narrowed"]
    assert moved in narrowed["patch"]["when"] and narrowed["passes"]
    assert [(case["args"], case["expect"]) for case in narrowed["patch"]["examples"]] == [
        ({"n": 900}, "block"),
        ({"n": 120}, "allow"),
    ]
    assert "100" not in narrowed["patch"]["do"]["block"]


def test_a_wrong_mark_adds_a_clause_and_the_examples_keep_nothing_personal(anneal):
    start(anneal, paid("a", 500, "vip"), paid("b", 200), paid("c", 900), paid("d", 300, "vip"))
    marks = "--wrong", "a:1", "--right", "b:1", "--right", "c:1"
    narrowed = anneal.json("mark", "large", *marks)["narrowed"]
    assert "tier" in narrowed["patch"]["when"]
    kept = json.dumps(narrowed["patch"])
    assert "vip" in kept and not any(word in kept for word in ("example.com", "user_", "rent"))
    assert anneal.json("mark", "large")["unmarked"] == 0


def test_where_nothing_tells_the_stops_apart_it_says_so_and_is_held_back(anneal):
    start(anneal, paid("a", 500), paid("b", 500))
    assert "until some stop is marked right" in anneal.json("mark", "large", "--wrong", "a:1")["message"]
    found = anneal.json("mark", "large", "--right", "b:1")
    assert "No short clause" in found["message"] and found["narrowed"] is None
    assert anneal.json("approve", "--all-passing")["approved"] == []


def test_a_reply_is_marked_too(anneal):
    promise = {"id": "promise", "scope": {"reply": True}, "when": 'matches(reply, "refund")', "do": {"block": "No."}}
    runs = [
        episode(None, says("Hello"), says("Ann, your refund is on its way"), id=tier, context={"tier": tier})
        for tier in ("vip", "basic")
    ]
    start(anneal, *runs, patch=promise)
    narrowed = anneal.json("mark", "promise", "--wrong", "vip:reply-1", "--right", "basic:reply-1")["narrowed"]
    assert [case["reply"] for case in narrowed["patch"]["examples"]] == ["refund", "refund"]


def test_marks_go_with_their_episode(anneal):
    start(anneal, gone := paid("gone", 500))
    anneal("mark", "large", "--wrong", "gone:1")
    anneal("forget", "--containing", "user_gone7", "--yes")
    assert "gone" not in anneal("audit", "--json").stdout
    anneal("ingest", anneal.write("again.jsonl", [gone]))
    assert anneal.json("mark", "large")["unmarked"] == 1


def test_only_a_stop_can_be_marked_and_only_one_way(anneal):
    start(anneal, paid("a", 500))
    assert "makes no stop at 'a:0'" in anneal.error("mark", "large", "--right", "a:1", "--right", "a:0")
    assert "two different marks" in anneal.error("mark", "large", "--right", "a:1", "--wrong", "a:1")
    assert anneal.json("mark", "large")["marked"] == []


def test_a_terminal_asks_about_each_stop(anneal, monkeypatch):
    start(anneal, paid("a", 120), paid("b", 500), paid("c", 900))
    replies = iter(["what", "w", "right", "done"])
    monkeypatch.setattr("anneal.cli.marks.sys", SimpleNamespace(stdin=SimpleNamespace(isatty=lambda: True)))
    monkeypatch.setattr("typer.prompt", lambda *_: next(replies))
    assert "Marked 2 stops. large@2 spares 1 wrong stop" in anneal("mark", "large").stdout


def test_an_imported_patch_stays_inferred_and_the_offer_of_shadow_works(anneal):
    anneal("import", "patches", anneal.write("old.json", LARGE | {"provenance": {"source": "contrast"}}))
    [held] = anneal.json("approve", "--all-passing")["pending"]
    assert held["scorecard"]["basis"] == "inferred"
    for line in held["next_steps"][-1].partition(": ")[2].split(" && "):
        anneal(*line.split()[1:])
    assert anneal.statuses() == {"large@1": "shadow"}


@pytest.mark.parametrize("thinker", ["wrong", "right"])
def test_a_narrower_patch_cannot_be_lifted_by_one_idle_call_more_or_less(anneal, thinker):
    def run(id):
        return episode(None, *[call("think", thought="hm")] * (id == thinker), call("pay", n=500), id=id)

    start(anneal, run("wrong"), run("right"))
    stops = {stop["episode"]: stop["stop"] for stop in anneal.json("mark", "large")["stops"]}
    marked = anneal.json("mark", "large", "--wrong", stops["wrong"], "--right", stops["right"])
    assert marked["narrowed"] is None
    assert "Edit or reject it" in marked["message"]


def test_a_clause_from_one_wrong_mark_is_shown_as_a_guess_and_needs_approval_by_name(anneal):
    start(anneal, paid("a", 500, "vip"), paid("b", 200), paid("c", 900), paid("e", 110))
    shown = anneal("mark", "large", "--wrong", "a:1", "--right", "b:1", "--right", "c:1").stdout
    assert "Guessed from marks: it acts only if" in shown and "from 1 task" in shown
    assert anneal.json("approve", "--all-passing")["approved"] == []

    moved = anneal.json("mark", "large", "--wrong", "e:1")["narrowed"]
    assert "args.n > 100" not in moved["patch"]["when"]
    assert moved["scorecard"]["guesses"] and not moved["passes"]
    anneal("approve", "large")
    assert anneal.statuses()["large@3"] == "approved"


@pytest.mark.parametrize(
    ("tasks", "places", "doubt"),
    [("xyz", "ns", None), ("xxy", "ns", "from 2 tasks"), ("xyz", "n", "other facts")],
    ids=["borne out", "few tasks", "a rival"],
)
def test_marks_bear_a_clause_out_on_several_tasks_and_with_no_rival(anneal, tasks, places, doubt):
    def run(id, tier, place, task):
        return episode(None, call("pay", n=500), id=id, task=task, context={"tier": tier, "place": place})

    wrong = [run(f"w{n}", "vip", places[n % len(places)], task) for n, task in enumerate(tasks)]
    start(anneal, *wrong, run("r", "basic", "s", "r"))
    marks = [word for n in range(3) for word in ("--wrong", f"w{n}:0")]
    narrowed = anneal.json("mark", "large", "--right", "r:0", *marks)["narrowed"]
    assert narrowed["scorecard"]["guesses"]
    assert [doubt in objection for objection in narrowed["objections"]] == [True] * bool(doubt)


@pytest.mark.parametrize(
    ("first", "second", "kept"),
    [
        ({"block": "No."}, {"block": "Never."}, 1),
        ({"block": "No."}, {"escalate": "No."}, 0),
        ({"set_args": {"n": 100}}, {"set_args": {"n": 1}}, 0),
    ],
)
def test_a_mark_holds_only_for_versions_with_the_same_effect(anneal, first, second, kept):
    start(anneal, paid("a", 500), patch=LARGE | {"do": first})
    anneal("mark", "large", "--right", "a:1")
    [later] = anneal.propose(LARGE | {"do": second})["proposed"]
    assert later["scorecard"]["marks"]["right"] == len(anneal.json("mark", "large")["marked"]) == kept
    anneal("mark", "large", "--clear", "a:1")
    assert len(anneal.json("mark", "large@1")["marked"]) == 1 - kept
