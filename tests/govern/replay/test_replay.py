import json
from datetime import date

import pytest

from anneal.errors import InputError
from anneal.govern.replay import CorrectedEpisode, Flip, Impact, Rate, replay
from anneal.model.patch import Patch
from tests.govern.replay.generated import GRAPH, REVIEW
from tests.govern.replay.recorded import UNANSWERED, call, episode, impact, patch, says

LARGE = patch("pay", "args.n > 100")


def test_outcomes_decide_what_a_stop_counts_as() -> None:
    found = impact(
        LARGE,
        episode("failure", call("look"), call("pay", n=500), id="bad", task="t"),
        episode("failure", call("pay", n=5), id="missed"),
        episode("success", call("pay", n=500), id="good"),
        episode("success", call("pay", n=5), id="untouched"),
        episode(None, call("pay", n=500), id="unrated"),
    )
    assert (found.caught_rate, found.disturbed_rate, found.flipped, found.helped) == ((1, 2), (1, 2), 3, 1)
    assert found.to_open == {"caught": ("bad",), "disturbed": ("good",)}
    assert found.flips[0] == Flip("bad", "tool", 1, "pay", "allow", "block", ("p",))
    text = " ".join(found.summary())
    assert "would have intervened in time in 1 of 2 failed episodes" in text
    assert "fixed" not in text
    assert Impact.from_data(json.loads(json.dumps(found.to_data()))) == found


@pytest.mark.parametrize("outcome", ["success", "failure", None])
def test_stopping_a_call_that_erred_helps_and_disturbs_nothing(outcome: str | None) -> None:
    found = impact(LARGE, episode(outcome, call("pay", "Error: too much", n=500), call("pay", n=5)))
    assert (found.errors_stopped, found.helped, found.disturbed) == (1, 1, 0)


def test_the_error_pattern_is_a_setting() -> None:
    refused = episode("success", call("pay", "DENIED", n=500))
    assert impact(LARGE, refused).disturbed == 1
    assert impact(LARGE, refused, error_pattern="^DENIED").disturbed == 0


def test_stopping_an_unanswered_call_disturbs() -> None:
    assert impact(LARGE, episode("success", call("pay", UNANSWERED, n=500))).disturbed == 1


def test_a_corrected_episode_counts_as_failed() -> None:
    found = impact(LARGE, episode("success", call("pay", n=500)), corrected={"e": CorrectedEpisode(step=0)})
    assert (found.good, found.failed, found.caught, found.disturbed) == (0, 1, 1, 0)


def test_successes_under_an_older_policy_are_changed_as_intended() -> None:
    times = [None, "2025-02-28T23:59:00Z", "2025-03-01T00:00:00Z"]
    episodes = [episode("success", call("pay", n=500), id=str(time), time=time) for time in times]
    found = impact(LARGE, *episodes, since={"p": date(2025, 3, 1)})
    assert (found.intended, found.to_open["disturbed"]) == (2, (times[2],))
    assert impact(LARGE, *episodes, since={"another": date(2025, 3, 1)}).disturbed == 3


def test_now_is_the_time_of_the_episode_or_missing() -> None:
    late = patch("pay", 'days_between("2025-01-01", now) > 30', if_unknown="skip")
    times = [None, "2025-01-02T00:00:00Z", "2025-06-01T00:00:00Z"]
    found = impact(late, *(episode("success", call("pay"), call("look"), time=time) for time in times))
    assert (found.flipped, found.unknown_rate) == (1, (1, 3))


def test_hints_and_idle_rewrites_flip_nothing() -> None:
    for do in ({"hint": "Careful."}, {"set_args": {"n": 5}}):
        found = impact(patch("pay", do=do), episode("success", call("pay", n=5)))
        assert (found.matched, found.flipped, found.disturbed) == (1, 0, 0)


@pytest.mark.parametrize("moment", ["reply", "finish"])
def test_replies_and_the_finish_are_replayed(moment: str) -> None:
    polite = patch("", 'matches(reply, "idiot")', scope={moment: True})
    found = impact(polite, episode("failure", says("You idiot")), episode("success", says("Hello")))
    assert (found.caught, found.disturbed, found.flips[0].moment, found.flips[0].call) == (1, 0, moment, None)


def test_a_graph_edit_is_replayed() -> None:
    reviewed = episode("success", call("review"), call("pay"), call("close"))
    found = impact(REVIEW, episode("failure", call("pay"), call("close")), reviewed, graph=GRAPH)
    assert (found.caught, found.disturbed, found.flips[0].after) == (1, 0, "require")
    with pytest.raises(InputError, match="there is no graph"):
        replay([REVIEW], [], None, [])


@pytest.mark.parametrize("released", [True, False])
def test_a_patch_is_judged_on_the_graph_that_it_builds_on(released: bool) -> None:
    edits = [
        {"add_node": {"name": "held", "kind": "state"}},
        {"remove_edge": {"from": "paying", "to": "paid"}},
        {"add_edge": {"from": "paying", "to": "held"}},
        {"add_edge": {"from": "held", "to": "closing"}},
    ]
    edit = Patch.of({"id": "hold", "do": {"edit_graph": edits}})
    guard = patch("", scope={"state": "held", "tool": "close"}, requires=["hold"])
    candidates, baseline = ([guard], [edit]) if released else ([edit, guard], [])
    found = replay(candidates, baseline, GRAPH, [json.dumps(episode("success", call("pay"), call("close")))])
    assert (found.each["p"].flipped, found.each["p"].unknown, found.whole.flipped) == (1, 0, 1)


@pytest.mark.parametrize("heir", [{"id": "p"}, {"id": "q", "supersedes": ["p"]}])
def test_what_a_replaced_patch_no_longer_decides_is_a_flip(heir: dict[str, object]) -> None:
    narrower = LARGE.changed(when="args.n > 1000", **heir)
    episodes = [episode(outcome, call("pay", n=n)) for outcome, n in [("failure", 500), ("success", 500)]]
    found = replay([narrower], [LARGE], None, map(json.dumps, [*episodes, episode("failure", call("pay", n=5000))]))
    assert (found.whole.flipped, found.whole.lost, found.whole.relieved, found.whole.caught) == (2, 1, 1, 0)
    assert found.whole.flips[0] == Flip("e", "tool", 0, "pay", "block", "allow", ("p",))
    assert found.each[narrower.id].caught == 1


def test_no_candidate_hides_behind_another() -> None:
    twin = LARGE.changed(id="twin", do={"escalate": "Ask."})
    found = replay([LARGE, twin], [], None, [json.dumps(episode("success", call("pay", n=500)))])
    assert [found.whole.disturbed, found.each["p"].disturbed, found.each["twin"].disturbed] == [1, 1, 1]


def test_tasks_are_counted_once_and_examples_are_few() -> None:
    found = impact(LARGE, *(episode("failure", call("pay", n=500), id=f"e{n}", task=f"t{n % 3}") for n in range(50)))
    assert (found.helped, found.tasks, len(found.flips)) == (50, 3, 5)
    assert found.to_open["caught"] == ("e0", "e1", "e2", "e3", "e4")


def test_no_history() -> None:
    assert impact(LARGE).summary() == ["There are no episodes to replay."]


def test_wilson_intervals() -> None:
    assert Rate(5, 10).interval == pytest.approx((0.2366, 0.7634), abs=1e-4)
    assert Rate(0, 10).interval == pytest.approx((0, 0.2775), abs=1e-4)
    assert (Rate(0, 0).value, Rate(0, 0).interval) == (None, (0, 1))
