from typing import Any

import pytest

from anneal.govern.replay import run_examples
from tests.govern.replay.generated import GRAPH, REVIEW
from tests.govern.replay.recorded import patch


def test_examples_that_hold_give_no_findings() -> None:
    looked = [{"tool": "look", "args": {"n": 5}, "result": {"limit": 10}}]
    examples = [
        {"args": {"n": "5"}, "history": looked, "expect": "allow"},
        {"args": {"n": 50}, "history": looked, "expect": "block"},
        {"args": {"n": 5}, "expect": "block"},
        {"args": {"n": 50}, "state": "paid", "expect": "allow"},
    ]
    limited = patch("", 'args.n > result("look").limit', scope={"tool": "pay", "state": "new"}, examples=examples)
    assert run_examples(limited, GRAPH) == []


def test_a_wrong_decision_is_an_error_with_its_witness() -> None:
    example = {"name": "small", "args": {"m": 1}, "expect": "allow"}
    [finding] = run_examples(patch("pay", "args.n > 5", examples=[example]), None)
    assert (finding.check, finding.severity, finding.patches) == ("example", "error", ("p",))
    assert finding.message == "example 'small' of p expects allow, but the decision is block"
    assert finding.witness == {"args": {"m": 1}}
    assert "unknown" in str(finding.hint)


def test_expected_arguments_are_checked() -> None:
    examples = [{"args": {"n": 9, "to": "x"}, "expect": "rewrite", "expect_args": {"n": n}} for n in (5, 6)]
    [finding] = run_examples(patch("pay", do={"set_args": {"n": 5}}, examples=examples), None)
    assert finding.message.startswith('example 2 of p expects the arguments {"n": 6}')


@pytest.mark.parametrize(
    ("scope", "do", "example"),
    [
        ({"reply": True}, {"block": "No."}, {"reply": "Hi", "expect": "block"}),
        ({"finish": True}, {"require": {"tool": "close"}}, {"expect": "require"}),
        ({"state": "new"}, {"replace": {"tool": "look"}}, {"expect": "rewrite"}),
    ],
)
def test_moments_other_than_a_call(scope: dict[str, Any], do: dict[str, Any], example: dict[str, Any]) -> None:
    examples = [example, example | {"expect": "allow"}]
    [finding] = run_examples(patch("", scope=scope, do=do, examples=examples), GRAPH)
    assert finding.message.startswith("example 2")


def test_a_graph_edit_follows_the_history_of_its_example() -> None:
    examples = [
        {"tool": "pay", "expect": "require"},
        {"tool": "pay", "history": [{"tool": "review"}], "expect": "allow"},
    ]
    assert run_examples(REVIEW.changed(examples=examples), GRAPH) == []


def test_an_example_that_cannot_be_run_says_why() -> None:
    [finding] = run_examples(patch("", scope={"state": "new"}, examples=[{"expect": "block"}]), GRAPH)
    assert finding.hint == "add `tool`"
