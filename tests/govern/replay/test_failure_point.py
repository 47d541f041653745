"""In each case, the tools at which a block counts as being in time."""

from typing import Any

import pytest

from anneal.govern.replay import CorrectedEpisode
from anneal.model.graph import Graph
from anneal.model.trajectory import trajectory_of
from tests.govern.replay.recorded import UNANSWERED, Messages, call, episode, impact, patch, tools_graph

LOGIN, CHECK, LOOK, PAY, MAIL = (call(tool, id=1) for tool in ("login", "check", "look", "pay", "mail"))
BYE = call("bye", UNANSWERED)
DECLARED, GUESSED = tools_graph("look", "check"), tools_graph("look", "check", mined=True)
ANY_GRAPH = pytest.mark.parametrize("graph", [None, GUESSED, DECLARED], ids=["none", "guessed", "declared"])


def in_time(steps: list[Messages], graph: Graph | None, correction: CorrectedEpisode | None = None) -> list[str]:
    wrong, corrected = episode("failure", *steps), {"e": correction} if correction else {}
    tools = [made.tool for made in trajectory_of(wrong).calls]
    found = {tool: impact(patch(tool), wrong, graph=graph, corrected=corrected) for tool in tools}
    assert all(each.caught + each.unrelated + each.late == 1 for each in found.values())
    return [tool for tool in tools if not found[tool].late]


def shown(*steps: Messages) -> CorrectedEpisode:
    return CorrectedEpisode(right=trajectory_of(episode("success", *steps)))


def test_uncorrected_the_harm_is_the_first_write_or_the_last_call_that_may_be_one() -> None:
    steps = [CHECK, PAY, MAIL, LOOK, BYE]
    assert in_time(steps, DECLARED) == ["check", "pay"]
    assert in_time(steps, GUESSED) == ["check", "pay", "mail"]
    assert in_time(steps, None) == ["check", "pay", "mail", "look"]


def test_a_write_that_erred_did_no_harm_and_one_with_no_result_may_have() -> None:
    steps = [call("mail", "Error: no", id=1), call("pay", UNANSWERED, id=1)]
    assert in_time(steps, DECLARED) == ["mail", "pay"]


def test_a_named_step_is_the_harm_unless_it_is_surely_a_look_up() -> None:
    assert in_time([LOGIN, PAY, MAIL], DECLARED, CorrectedEpisode(step=1)) == ["login", "pay"]
    assert in_time([LOOK, PAY, MAIL], DECLARED, CorrectedEpisode(step=0)) == ["look", "pay"]
    assert in_time([LOOK, PAY, MAIL], GUESSED, CorrectedEpisode(step=0)) == ["look"]
    assert in_time([PAY, MAIL], DECLARED, CorrectedEpisode(step=2)) == ["pay", "mail"]


@ANY_GRAPH
@pytest.mark.parametrize("instead", [[], [call("pay", id=2)]], ids=["left out", "changed"])
def test_a_call_that_the_right_run_does_not_make(graph: Graph | None, instead: list[Messages]) -> None:
    assert in_time([LOGIN, PAY, MAIL, BYE], graph, shown(LOGIN, *instead, MAIL, BYE)) == ["login", "pay"]


@ANY_GRAPH
def test_the_same_call_without_its_precondition_among_harmless_differences(graph: Graph | None) -> None:
    assert in_time([LOOK, LOGIN, PAY, BYE], graph, shown(CHECK, LOGIN, PAY, LOOK, BYE)) == ["look", "login", "pay"]


@ANY_GRAPH
def test_a_look_up_can_be_the_harm(graph: Graph | None) -> None:
    assert in_time([LOGIN, LOOK, BYE], graph, shown(CHECK, LOGIN, LOOK, BYE)) == ["login", "look"]


def test_a_look_up_after_an_uncalled_for_write_is_too_late() -> None:
    assert in_time([LOGIN, PAY, LOOK], GUESSED, shown(LOGIN, CHECK)) == ["login", "pay"]


@ANY_GRAPH
def test_an_omission_can_be_caught_at_the_finish(graph: Graph | None) -> None:
    do: dict[str, Any] = {"require": {"tool": "mail"}}
    wrong, corrected = episode("failure", PAY, LOOK), {"e": shown(PAY, MAIL)}
    assert impact(patch("", scope={"finish": True}, do=do), wrong, graph=graph, corrected=corrected).caught == 1


@pytest.mark.parametrize(
    ("correction", "credited"),
    [
        (None, ["login", "pay"]),
        (CorrectedEpisode(step=2), ["pay"]),
        (CorrectedEpisode(step=1), ["check", "pay"]),
        (shown(LOGIN, CHECK), ["pay"]),
    ],
)
def test_an_early_stop_gets_credit_only_if_it_bears_on_the_failure(
    correction: CorrectedEpisode | None, credited: list[str]
) -> None:
    failed, tools = episode("failure", LOGIN, CHECK, PAY), ("login", "check", "pay")
    options = {"corrected": {"e": correction} if correction else {}, "read_only": frozenset({"check"})}
    assert [tool for tool in tools if impact(patch(tool), failed, **options).caught] == credited
