"""What every adapter must do in a backend, where each request has a new run, and with its framework's own forms.

An adapter's tests subclass `Hooks`. Each hook is supplied, or set to `NotApplicable(reason)`:

    @pytest.mark.parametrize("scenario", backend_scenarios(MyHooks))
    def test_in_a_backend(scenario):
        scenario(MyHooks())

A hook is a driver, as in `conformance`, for one request: it builds a new agent and calls `stage.governor()` once.
`memory` is what the framework itself keeps between requests (messages, a session, a checkpointer), never a run.
"""

import json
from functools import partial, wraps
from typing import NamedTuple

import pytest

from tests.adapters.conformance import (
    DELIVERED,
    LIMIT,
    NO_PROMISES,
    NOTIFY,
    ONCE,
    READ,
    Stage,
    on_refund,
    play,
    refund,
)


class NotApplicable(NamedTuple):
    reason: str


class Hooks:
    def turn(self, stage, text, memory):
        """Answer the user's `text`, going on from `memory`, which is None at first. Returns the new memory."""
        raise NotImplementedError

    host_answers = True
    """Whether the host holds the run, and so can call `approve`. `stage.governor()` does that for `stage.approved`."""

    def pause(self, stage):
        """Send `stage.prompt` under `stage.governor(pause=True)`. Returns the memory and each pause's request."""
        raise NotImplementedError

    def resume(self, stage, memory, approved):
        """Answer every paused call in the framework's own way, and let the agent work until it stops."""
        raise NotImplementedError

    def failing(self, stage):
        """Drive with a `get_order` that runs, and gives its usual text marked as a failure in the framework's way."""
        raise NotImplementedError

    forms = ("blocks",)
    """Each form other than plain text in which a tool can give its text. `blocks` is a list of one text block."""

    def in_form(self, stage, form):
        """Drive with tools that give their text in this form."""
        raise NotImplementedError

    def ending(self, stage):
        """Drive with a `refund` that ends the turn. `stage.shown` gets what the framework gives as the last word."""
        raise NotImplementedError

    def structured(self, stage):
        """Drive an agent that must answer with a structure. The hook must not raise when there is an escalation."""
        raise NotImplementedError


def giving(stage, form):
    """Have each of the stage's tools give `form(its text)`."""

    def changed(tool):
        return wraps(tool)(lambda *args, **named: form(tool(*args, **named)))

    stage.tools = [changed(tool) for tool in stage.tools]
    return stage


def as_data(stage):
    return giving(stage, lambda text: json.loads(text) if text.startswith("{") else [text])


def raising(stage):
    def fail(text):
        raise OSError(text)

    return giving(stage, fail)


_SCENARIOS = []


def backend_scenarios(hooks):
    found = []
    for check, needs in _SCENARIOS:
        given = [getattr(hooks, name) for name in needs]
        if not any(isinstance(hook, NotApplicable) for hook in given):
            found.append(pytest.param(check, id=check.__name__))
    return found


def needs(*hooks):
    def register(check):
        _SCENARIOS.append((check, hooks))
        return check

    return register


def talk(hooks, patches, *script, turns=2):
    stage, memory = Stage(patches, script), None
    for text in [stage.prompt, *["Again, please."] * (turns - 1)]:
        memory = hooks.turn(stage, text, memory)
    return stage


MANAGER = on_refund({"escalate": "A manager decides."})
ONLY_DELIVERED = on_refund({"block": "It has not arrived."}, f'not (called("get_order") and {DELIVERED})')
CAP = on_refund({"set_args": {"amount": 60}})
NOTIFY_FIRST = {"scope": {"finish": True}, "when": 'not called("notify")', "do": {"block": "Notify the customer."}}


@needs("turn")
def a_later_turn_knows_the_calls_and_results_of_earlier_ones(hooks):
    stage = talk(hooks, [ONCE, ONLY_DELIVERED], [READ], "Found.", [refund()], "Refunded.", [refund()], turns=3)
    assert stage.ran == [READ, refund()]
    assert "One refund an order." in stage.answers["call_3"]


@needs("turn")
def a_call_that_was_refused_in_an_earlier_turn_was_not_made(hooks):
    assert talk(hooks, [ONCE, LIMIT], [refund(1000)], "No.", [refund()]).ran == [refund()]


@needs("turn")
def a_call_that_was_rewritten_in_an_earlier_turn_counts_as_it_ran(hooks):
    patch = {"scope": {"tool": "notify"}, "when": 'not called("refund", amount=60)', "do": {"block": "Refund first."}}
    assert talk(hooks, [CAP, patch], [refund()], "Refunded.", [NOTIFY]).ran == [refund(60), NOTIFY]


@needs("turn", "host_answers")
def an_approval_in_a_later_turn_lets_one_call_through(hooks):
    stage = Stage([MANAGER], [[refund()]])
    memory = hooks.turn(stage, stage.prompt, None)
    stage.approved, stage.script = [stage.escalations[0].approval], [[refund()], [refund()]]
    hooks.turn(stage, "Go on.", memory)
    assert (stage.ran, len(stage.escalations)) == ([refund()], 2)


@needs("pause", "resume")
def a_paused_call_runs_once_approved_and_its_neighbour_still_counts(hooks):
    once = {"scope": {"tool": "notify"}, "when": 'called("notify")', "do": {"block": "Once is enough."}}
    stage = Stage([MANAGER, once], [[NOTIFY, refund()], [NOTIFY]])
    memory, [request] = hooks.pause(stage)
    assert (request["tool"], request["args"], request["reason"]) == (*refund(), "A manager decides.")
    assert refund() not in stage.ran
    hooks.resume(stage, memory, True)
    assert sorted(stage.ran) == [NOTIFY, refund()]
    assert "Once is enough." in stage.answers["call_3"]


@needs("pause", "resume")
def a_paused_call_that_is_declined_does_not_run(hooks):
    stage = Stage([MANAGER], [[refund()]])
    hooks.resume(stage, hooks.pause(stage)[0], False)
    assert (stage.ran, "".join(stage.shown)) == ([], "Done.")


@needs("failing")
def a_failed_result_unlocks_nothing(hooks):
    stage = play(hooks.failing, [ONLY_DELIVERED], [READ], [refund()])
    assert stage.ran == [READ]
    assert "It has not arrived." in stage.told


@needs("in_form")
def json_is_read_in_every_form(hooks):
    for form in hooks.forms:
        stage = play(partial(hooks.in_form, form=form), [ONLY_DELIVERED], [READ], [refund()])
        assert stage.ran == [READ, refund()], form


@needs("in_form")
def the_rewrite_note_reaches_the_model_in_every_form(hooks):
    for form in hooks.forms:
        answer = json.dumps(play(partial(hooks.in_form, form=form), [CAP], [refund()]).answers["call_1"])
        assert "Already done, with the rules applied" in answer, form
        assert "refunded 60" in answer, form


@needs("ending")
def a_tool_that_ends_the_turn_still_does(hooks):
    stage = play(hooks.ending, [LIMIT], [refund()])
    assert ("".join(stage.shown), len(stage.requests)) == ("refunded 50", 1)


@needs("ending")
def the_refusal_of_a_tool_that_ends_the_turn_goes_to_the_model(hooks):
    stage = play(hooks.ending, [LIMIT], [refund(1000)], "I cannot.")
    assert (stage.ran, "".join(stage.shown)) == ([], "I cannot.")


@needs("ending")
def a_tool_that_ends_the_turn_faces_the_finish_rules(hooks):
    stage = play(hooks.ending, [NOTIFY_FIRST], [refund()], [NOTIFY])
    assert stage.ran == [refund(), NOTIFY]


@needs("ending")
def a_tool_that_ends_the_turn_faces_the_reply_rules(hooks):
    stage = play(hooks.ending, [NO_PROMISES | {"when": 'matches(reply, "refunded")'}], [refund()])
    assert "".join(stage.shown) == "Done."


@needs("structured")
def an_escalation_ends_a_turn_that_owes_a_structure(hooks):
    stage = play(hooks.structured, [MANAGER], [refund()])
    assert (stage.ran, len(stage.requests), len(stage.escalations)) == ([], 1, 1)


@needs("pause", "resume")
def a_denial_holds_though_the_patch_has_been_rolled_back(hooks):
    stage = Stage([MANAGER], [[refund()], [refund()], [refund(20)]])
    memory, _ = hooks.pause(stage)
    stage.interceptor = Stage([], []).interceptor
    hooks.resume(stage, memory, False)
    assert stage.ran == [refund(20)]


@needs("turn")
def a_confirmation_counts_only_as_the_answer_to_the_last_question(hooks):
    confirmed = 'user_text == "Yes." and agent_text == "Refund it?"'
    stage = Stage([on_refund({"block": "Ask first."}, f"not ({confirmed})")], [])
    memory = None
    for text, question in [("Yes.", "Refund it?"), ("No.", "Refund it?"), ("Yes.", "Done.")]:
        assert stage.ran == []
        stage.script = [[refund()], question]
        memory = hooks.turn(stage, text, memory)
    assert stage.ran == [refund()]
