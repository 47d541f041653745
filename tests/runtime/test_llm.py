"""Retries, caps and the cache, through litellm and a simulated model's HTTP server on loopback."""

import pytest

from anneal.runtime.llm import AnswerCache, BudgetError, ModelError, model_named

ASKED = [{"role": "user", "content": "Hello"}], {"type": "object"}
FINE = '{"fine": true}'


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr("anneal.runtime.llm.sleep", (waited := []).append)
    return waited


def test_a_busy_provider_is_asked_again_when_it_says(scripted_model, waits):
    past = {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}
    scripted_model.replies += [(429, {"Retry-After": "7"}), (500, {}), (503, past), FINE]
    assert model_named(scripted_model.name, retries=3)(*ASKED) == {"fine": True}
    assert waits == [7, 2, 0]


@pytest.mark.parametrize(
    ("failure", "limits", "requests"),
    [
        ((503, {}), {"retries": 2}, 3),
        ((400, {}), {"retries": 2}, 1),
        ((429, {"Retry-After": "3600"}), {"retries": 2}, 1),
        ((429, {}), {}, 1),
    ],
)
def test_retries_are_bounded_and_must_be_asked_for(scripted_model, waits, failure, limits, requests):
    scripted_model.replies += [failure] * 5
    with pytest.raises(ModelError):
        model_named(scripted_model.name, **limits)(*ASKED)
    assert len(scripted_model.requests) == requests == len(waits) + 1


def test_no_request_is_sent_that_could_exceed_the_budget(scripted_model):
    scripted_model.replies += [FINE] * 2
    ask = model_named(scripted_model.name, max_tokens=100, budget=130)
    ask(*ASKED)
    with pytest.raises(BudgetError, match="130 tokens"):
        ask(*ASKED)
    assert [request["max_tokens"] for request in scripted_model.requests] == [100]


def test_an_answer_is_kept_and_a_failure_is_not(scripted_model, tmp_path):
    scripted_model.replies += [(400, {}), FINE, '{"other": 1}']
    ask = model_named(scripted_model.name, cache=AnswerCache(tmp_path))
    with pytest.raises(ModelError):
        ask(*ASKED)
    assert ask(*ASKED) == model_named(scripted_model.name, budget=1, cache=AnswerCache(tmp_path))(*ASKED)
    assert ask(ASKED[0], {"type": "object", "required": []}) == {"other": 1}
    assert len(scripted_model.requests) == 3
