from itertools import combinations
from random import Random
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from anneal.errors import InputError
from anneal.govern.evaluation import Evaluation, plot
from anneal.govern.evaluation.reliability import difference, pass_hat_k


def results(**tasks):
    """`+` is a success, `-` a plain failure and `!` an exception."""
    kinds = {"+": None, "-": "failed", "!": "raised KeyError"}
    return {task: [kinds[mark] for mark in marks] for task, marks in tasks.items()}


@given(st.lists(st.text("+-", min_size=1, max_size=6), min_size=1, max_size=6))
def test_pass_hat_k_is_the_share_of_all_picks_that_succeed(tasks):
    curve = pass_hat_k(results(**{str(number): marks for number, marks in enumerate(tasks)}))
    assert list(curve) == list(range(1, max(map(len, tasks)) + 1))
    for k, estimate in curve.items():
        picks = [["-" not in pick for pick in combinations(marks, k)] for marks in tasks if len(marks) >= k]
        assert estimate.value == pytest.approx(sum(sum(each) / len(each) for each in picks) / len(picks))
        assert estimate.tasks == len(picks)
        assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1


def test_repeating_few_tasks_does_not_make_the_interval_narrow():
    assert pass_hat_k(results(a="+" * 500, b="+" * 500, c="+" * 500))[1].low < 0.5


@pytest.mark.parametrize("tasks", [5, 30])
@pytest.mark.parametrize("chances", [(0.05, 0.95), (0.5,), (0.9, 1.0)])
def test_intervals_cover_the_truth(tasks, chances):
    random, rounds, level, change = Random(0), 200, 0, 0
    truth = sum(chance**4 for chance in chances) / len(chances)

    def tried(drawn):
        return {str(task): [None if random.random() < p else "x" for _ in range(4)] for task, p in enumerate(drawn)}

    for _ in range(rounds):
        drawn = random.choices(chances, k=tasks)
        before, after = tried(drawn), tried(0.8 * chance for chance in drawn)
        estimate, paired = pass_hat_k(before)[4], difference(before, after, 4)
        level += estimate.low <= truth <= estimate.high
        change += paired.low <= (0.8**4 - 1) * truth <= paired.high
    assert min(level, change) >= 0.92 * rounds


def test_a_comparison_names_the_losers_and_what_is_new():
    old, new = results(a="++++", b="+++-", c="----", d="++--"), results(a="+++!", b="----", c="++++", d="--++")
    [comparison] = Evaluation({"old": old, "new": new}).comparisons
    assert list(map(str, comparison.worse)) == ["b (3/4 -> 0/4)", "a (4/4 -> 3/4)"]
    assert [shift.task for shift in comparison.better] == ["c"]
    assert comparison.new_failures == {"raised KeyError": 1}


@pytest.mark.parametrize(
    ("after", "losses"),
    [
        (results(a="---", b="+++"), []),
        (results(a="++-", b="++-"), ["pass^3 fell from 0.500 to 0.000"]),
        (results(a="!!!", b="!!!"), ["no trial succeeded"]),
    ],
)
def test_either_measure_can_be_a_loss(after, losses):
    assert Evaluation({"old": results(a="+++", b="---"), "new": after}).losses() == losses


def test_different_task_sets_are_not_compared():
    with pytest.raises(InputError, match="new: the task sets differ: it has no outcome for 1 task, b"):
        Evaluation({"old": results(a="+", b="-"), "new": results(a="+")})


def test_the_plot_is_well_formed_and_draws_success_higher():
    picture = ElementTree.fromstring(plot(Evaluation({"<old>\x00": results(a="+-"), "a&b": results(a="++")})))
    heights = [float(dot.get("cy")) for dot in picture.findall(".//{*}circle")]
    assert heights[2] == heights[3] < heights[0] < heights[1]
    assert {"<old>", "a&b"} <= set(picture.itertext())
