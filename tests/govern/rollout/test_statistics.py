import random
from dataclasses import replace
from statistics import mean, median

import pytest

from anneal.govern.rollout import EventRate, Observation, Policy, Tripwire, compare, series
from anneal.govern.rollout.sequential_test import ABOVE, BELOW, Bets


def stage(rng, runs, percent, patched, control, reported=(1, 1)):
    for time in range(runs):
        on = rng.random() < percent / 100
        score = float(rng.random() < (patched if on else control))
        yield Observation(time, percent, on, score if rng.random() < reported[not on] else None)


def first_look_that_shows(observations, side, effect):
    ledger = Bets()
    for seen, run in enumerate(observations):
        ledger.add(run.percent / 100, run.patched, run.score)
        if seen % 20 == 0 and ledger.shows(side, effect, 0.05):
            return seen
    return None


@pytest.mark.parametrize("success", [0.5, 0.8, 0.99])
def test_no_effect_is_seldom_called_harm_however_often_one_looks(success):
    rng = random.Random(1)
    looks = [first_look_that_shows(stage(rng, 1500, 10, success, success), BELOW, 0) for _ in range(100)]
    assert mean(look is not None for look in looks) <= 0.05


def test_harm_at_the_margin_is_seldom_ruled_out():
    rng = random.Random(2)
    looks = [first_look_that_shows(stage(rng, 1500, 50, 0.75, 0.8), ABOVE, -0.05) for _ in range(100)]
    assert mean(look is not None for look in looks) <= 0.05


def test_a_large_drop_is_found_within_a_hundred_patched_runs():
    rng = random.Random(3)
    assert median(first_look_that_shows(stage(rng, 9000, 10, 0.65, 0.8), BELOW, 0) for _ in range(100)) <= 1000


def test_a_bad_week_during_the_wider_stage_is_not_blamed_on_the_patch():
    rng = random.Random(4)
    runs = [*stage(rng, 5000, 10, 0.9, 0.9), *stage(rng, 5000, 50, 0.5, 0.5)]
    pooled = [mean(run.score for run in runs if run.patched == on) for on in (True, False)]
    assert pooled[0] < pooled[1] - 0.1
    found = compare(runs, 50, Policy())
    assert found.verdict != "harmful"
    assert -0.08 < found.low < 0 < found.high < 0.08


def test_uneven_coverage_holds_a_patch_and_even_gaps_do_not():
    rng = random.Random(5)
    assert compare(list(stage(rng, 6000, 50, 0.9, 0.8, reported=(0.6, 0.9))), 50, Policy()).verdict == "uneven"
    assert compare(list(stage(rng, 6000, 50, 0.9, 0.8, reported=(0.3, 0.3))), 50, Policy()).verdict == "safe"


def test_each_stage_needs_runs_of_its_own_and_shadow_runs_count_for_nothing():
    rng = random.Random(6)
    runs = [*stage(rng, 500, 0, 0, 0), *stage(rng, 3000, 10, 0.95, 0.8)]
    assert compare(runs, 10, Policy()) == replace(compare(runs[500:], 10, Policy()), shadow_runs=500)
    assert compare(runs[:500], 10, Policy()).control.runs == 0
    assert {point.percent for point in series(runs)} == {10}
    assert compare(runs, 10, Policy()).verdict == "safe"
    wider = compare(runs, 50, Policy())
    assert (wider.verdict, wider.outcomes_needed) == ("open", 200)


def test_the_series_is_short_and_starts_afresh_with_each_stage():
    rng = random.Random(7)
    points = series([*stage(rng, 1000, 10, 1, 1), *stage(rng, 1001, 50, 0, 0)])
    assert len(points) <= 60
    assert {(point.percent, point.control.mean) for point in points} == {(10, 1), (50, 0)}
    assert points[-1].patched.runs + points[-1].control.runs == 1001
    assert series([]) == []


@pytest.mark.parametrize("rate", [0.01, 0.3, 0.9])
def test_steady_traffic_trips_no_wire(rate):
    rng = random.Random(8)
    windows = [sum(rng.random() < rate for _ in range(200)) for _ in range(2000)]
    assert not any(Tripwire().has_jumped(EventRate(hits, 200), EventRate(round(rate * 5000), 5000)) for hits in windows)


def test_a_jump_trips_the_wire_and_a_fall_or_a_few_runs_do_not():
    assert Tripwire().has_jumped(EventRate(40, 200), EventRate(100, 5000))
    assert not Tripwire().has_jumped(EventRate(0, 200), EventRate(2500, 5000))
    assert not Tripwire().has_jumped(EventRate(2, 3), EventRate(100, 5000))


def test_the_effect_is_the_difference_of_the_arms_within_each_stage():
    rng = random.Random(8)
    assert compare([*stage(rng, 70, 10, 1, 1), *stage(rng, 70, 50, 0, 0)], 50, Policy()).effect == 0
    runs = list(stage(rng, 300, 10, 0.6, 0.8))
    last = series(runs)[-1]
    assert compare(runs, 10, Policy()).effect == pytest.approx(last.patched.mean - last.control.mean)
