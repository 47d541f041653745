import json
from typing import Any

import pytest

from anneal.errors import InputError
from anneal.govern.replay import Gate, Impact, Scorecard, scorecard
from tests.govern.replay.recorded import patch, tools_graph


def card(learned: bool, gate: Gate | None = None, **counts: Any) -> Scorecard:
    return scorecard(patch("pay"), Impact(**counts), None, learned=learned, gate=gate or Gate())


@pytest.mark.parametrize(
    ("counts", "learned", "handwritten"),
    [
        ({}, False, True),
        ({"helped": 1}, True, True),
        ({"helped": 3, "disturbed": 2, "good": 100}, True, True),
        ({"helped": 2, "disturbed": 2, "good": 100}, False, True),
        ({"helped": 9, "disturbed": 3, "good": 100}, False, False),
        ({"helped": 1, "intended": 90, "good": 100}, True, True),
    ],
)
def test_the_default_gate(counts: dict[str, Any], learned: bool, handwritten: bool) -> None:
    assert (card(True, **counts).passes, card(False, **counts).passes) == (learned, handwritten)


@pytest.mark.parametrize(
    ("setting", "objection"),
    [
        ({"min_support": 4}, "in 3 episodes, and the gate asks for 4"),
        ({"min_tasks": 2}, "comes from 1 task, and the gate asks for 2"),
        ({"min_consistency": 0.9}, "helps in 3 episodes and disturbs 1"),
        ({"max_disturbed": 0}, "1 of 100 good episodes, and the gate allows 0%"),
        ({"max_disturbed_higher_risk": 0.005}, "the gate allows 0.5%"),
        ({"max_unknown": 0.1}, "unknown at 10 of 50 decisions"),
    ],
)
def test_each_setting_has_its_objection(setting: dict[str, Any], objection: str) -> None:
    found = card(True, Gate.of(setting), helped=3, tasks=1, disturbed=1, good=100, unknown=10, judged=50)
    [said] = found.objections
    assert objection in said
    assert f"Held back: {said}." in found.summary()
    assert json.loads(json.dumps(found.to_data()))["passes"] is False


def test_hand_written_patches_can_be_held_to_support() -> None:
    assert not card(False, Gate(support_for_handwritten=True)).passes


def test_a_hint_needs_no_support() -> None:
    assert scorecard(patch("pay", do={"hint": "Careful."}), Impact(), None, learned=True, gate=Gate()).passes


def test_little_history_is_about_the_scope() -> None:
    assert [card(False, episodes=1000, judged=judged).little_history for judged in (19, 20)] == [True, False]


def test_a_patch_on_a_tool_that_writes_is_the_higher_risk() -> None:
    patches = [
        patch("look"),
        patch("", scope={"reply": True}),
        patch("pay"),
        patch("look", do={"replace": {"tool": "pay"}}),
        patch("", scope={"state": "s"}),
    ]
    risks = [scorecard(each, Impact(), tools_graph("look"), learned=False, gate=Gate()).risk for each in patches]
    assert risks == ["lower", "lower", "higher", "higher", "higher"]


def test_settings_are_described_and_checked() -> None:
    assert all(field.description for field in Gate.model_fields.values())
    with pytest.raises(InputError, match="did you mean 'max_disturbed'"):
        Gate.of({"max_disturbd": 0.1})
    with pytest.raises(InputError, match="max_disturbed"):
        Gate.of({"max_disturbed": 2})
