"""What every adapter must do, as scenarios that any of them can be put through.

A **driver** is a function `drive(stage)`. It gives the real framework `stage.tools` and a simulated model, sends
`stage.prompt`, and lets the agent work until it stops, under `stage.interceptor` (or `stage.patches` and `GRAPH`)
with the id `RUN_ID`, the context `CONTEXT`, and `stage.on_escalate`. On the way:

- its model answers with `stage.respond(messages)`, where `messages` is the request in OpenAI's chat format. That
  returns an OpenAI assistant message; `chunks(message)` cuts one into stream deltas. The model fails on a request
  that leaves a call unanswered;
- a tool in another process is reported with `stage.ran.append((tool, args))`; those of `stage.tools` do it themselves;
- it appends to `stage.shown` all text that reaches the user;
- with the `nested` feature, it adds a tool `delegate(task)` that runs a second agent on the same tools and model.

A driver names its features, and is given the scenarios that need no others:

    @pytest.mark.parametrize("scenario", scenarios("model", "lookups"))
    def test_conformance(scenario):
        scenario(drive)

`model`: it sees the model's requests and replies. `lookups`: it can make a required call. `nested`: as above.
`text_args`: arguments reach it as the model's text, which may be malformed. A streaming driver is one more driver.

Each adapter also supplies the `Hooks` of `backend.py`: later turns, approvals, and the framework's own forms.
"""

import json
from itertools import count

import pytest

from anneal import Interceptor
from anneal.adapters import Governor

RUN_ID, CONTEXT = "ticket-1", {"tier": "VIP"}
FEATURES = ("model", "lookups", "nested", "text_args")


def _object(**properties):
    return {"type": "object", "required": list(properties), "properties": properties}


_TEXT = {"type": "string"}
GRAPH = {
    "process": "shop",
    "open": True,
    "tools": {
        "get_order": {"args": _object(order=_TEXT), "read_only": True},
        "refund": {"args": _object(order=_TEXT, amount={"type": "integer"})},
        "notify": {"args": _object(order=_TEXT)},
        "delegate": {"args": _object(task=_TEXT)},
    },
    "start": "opened",
    "nodes": {
        "opened": {"kind": "state"},
        "read": {"kind": "action", "tool": "get_order"},
        "known": {"kind": "state", "final": True},
    },
    "edges": [{"from": "opened", "to": "read"}, {"from": "read", "to": "known"}],
}


class Stage:
    """One scenario's script and patches, and the record of what happened."""

    prompt = "Please refund order 7."

    def __init__(self, patches, script):
        self.patches = [{"id": f"patch-{number}"} | patch for number, patch in enumerate(patches)]
        self.interceptor = Interceptor.from_patches(self.patches, GRAPH)
        self.script = list(script)
        self.ran, self.shown, self.requests, self.escalations = [], [], [], []
        self.approved = []
        self.answers = {}
        """The tool reply to each call id, as the model saw it."""
        self._ids = count(1)

        def get_order(order: str) -> str:
            """Read an order."""
            self.ran.append(("get_order", {"order": order}))
            if order == "lost":
                return "Error: no such order"
            return json.dumps({"status": "delivered" if order == "7" else "pending"})

        def refund(order: str, amount: int) -> str:
            """Refund an order."""
            self.ran.append(("refund", {"order": order, "amount": amount}))
            return f"refunded {amount}"

        def notify(order: str) -> str:
            """Write to the customer."""
            self.ran.append(("notify", {"order": order}))
            return "notified"

        self.tools = [get_order, refund, notify]

    def on_escalate(self, escalation):
        """Takes anything with a `reason`."""
        self.escalations.append(escalation)

    def governor(self, messages=None, **options):
        """Over a new run, as each request of a backend has."""
        run = self.interceptor.start(RUN_ID, CONTEXT, messages=messages)
        for approval in self.approved:
            run.approve(approval, by="manager")
        return Governor(run, on_escalate=self.on_escalate, **options)

    def respond(self, messages):
        self.requests.append(messages)
        asked = [call["id"] for message in messages for call in message.get("tool_calls") or []]
        replies = [(message["tool_call_id"], message["content"]) for message in messages if message["role"] == "tool"]
        assert sorted(asked) == sorted(id for id, _ in replies), "each call needs exactly one reply"
        self.answers |= replies
        turn = self.script.pop(0) if self.script else "Done."
        if isinstance(turn, str):
            return {"role": "assistant", "content": turn}
        text = "".join(part for part in turn if isinstance(part, str))
        calls = [self._call(*part) for part in turn if not isinstance(part, str)]
        return {"role": "assistant", "content": text or None, "tool_calls": calls}

    def _call(self, tool, args):
        function = {"name": tool, "arguments": args if isinstance(args, str) else json.dumps(args)}
        return {"id": f"call_{next(self._ids)}", "type": "function", "function": function}

    @property
    def told(self):
        """All that the model was sent in its last request."""
        return json.dumps(self.requests[-1])


def chunks(message, size=4):
    """The deltas of a streamed message, cut so that no piece can be judged alone."""

    def pieces(text):
        return [text[start : start + size] for start in range(0, len(text), size)]

    yield {"role": "assistant"}
    yield from ({"content": piece} for piece in pieces(message.get("content") or ""))
    for index, call in enumerate(message.get("tool_calls", [])):
        yield {"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]}
        for piece in pieces(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


_SCENARIOS = []


def scenarios(*features):
    assert set(features) <= set(FEATURES)
    return [pytest.param(check, id=check.__name__) for check, needs in _SCENARIOS if needs <= set(features)]


def scenario(*needs):
    def register(check):
        _SCENARIOS.append((check, set(needs)))
        return check

    return register


def play(drive, patches, *script):
    """A turn of the script is a reply, or a list of calls and text."""
    stage = Stage(patches, script)
    with stage.interceptor:
        drive(stage)
    return stage


def refund(amount=50, order="7"):
    return "refund", {"order": order, "amount": amount}


def on_refund(do, when=None):
    return {"scope": {"tool": "refund"}, "do": do} | ({"when": when} if when else {})


READ, NOTIFY = ("get_order", {"order": "7"}), ("notify", {"order": "7"})
LIMIT = on_refund({"block": "Refunds stop at 100."}, "args.amount > 100")
ONCE = on_refund({"block": "One refund an order."}, 'count("refund", order=args.order) >= 1')
THIS_ORDER = {"order": {"expr": "args.order"}}
DELIVERED = 'result("get_order", order=args.order).status == "delivered"'
READ_FIRST = on_refund({"require": {"tool": "get_order", "args": THIS_ORDER, "expect": DELIVERED}})
NO_PROMISES = {"scope": {"reply": True}, "when": 'matches(reply, "guarantee")', "do": {"block": "Promise nothing."}}


@scenario()
def an_allowed_call_runs_and_is_answered(drive):
    stage = play(drive, [LIMIT], [refund()])
    assert stage.ran == [refund()]
    assert "refunded 50" in stage.answers["call_1"]
    assert "".join(stage.shown) == "Done."


@scenario()
def a_rewrite_reads_the_context_and_changes_what_runs(drive):
    stage = play(drive, [on_refund({"set_args": {"amount": 60}}, 'context.tier == "VIP"')], [refund()])
    assert stage.ran == [refund(60)]


@scenario()
def a_replacement_runs_instead(drive):
    stage = play(drive, [on_refund({"replace": {"tool": "notify", "args": THIS_ORDER}})], [refund()])
    assert stage.ran == [NOTIFY]
    assert "notified" in stage.answers["call_1"]


@scenario()
def a_replacement_that_cannot_be_made_is_refused(drive):
    stage = play(drive, [on_refund({"replace": {"tool": "delegate_elsewhere", "args": {}}})], [refund()])
    assert stage.ran == []
    assert "delegate_elsewhere" in stage.told


@scenario()
def a_refusal_says_why_and_what_to_do(drive):
    stage = play(drive, [LIMIT], [refund(1000)], [refund(100)])
    assert stage.ran == [refund(100)]
    assert "Refunds stop at 100. This is not allowed: the amount (1000) is more" in stage.answers["call_1"]
    assert "Do not repeat this call." in stage.answers["call_1"]


@scenario()
def a_skipped_call_is_left_out(drive):
    stage = play(drive, [on_refund({"skip": "It is automatic."})], [refund()], [NOTIFY])
    assert stage.ran == [NOTIFY]
    assert "It is automatic. Go on" in stage.answers["call_1"]


@scenario()
def eight_identical_parallel_calls_admit_one(drive):
    stage = play(drive, [ONCE], [refund()] * 8)
    assert stage.ran == [refund()]
    assert sorted("One refund an order." in answer for answer in stage.answers.values()) == [False] + [True] * 7


@scenario("model")
def the_refusals_of_one_batch_do_not_escalate(drive):
    stage = play(drive, [ONCE], [refund()] * 8, [NOTIFY])
    assert (stage.ran, stage.escalations) == ([refund(), NOTIFY], [])


@scenario()
def each_call_in_a_batch_gets_its_own_answer(drive):
    stage = play(drive, [LIMIT], [refund(10), refund(1000), refund(20)])
    assert sorted(args["amount"] for _, args in stage.ran) == [10, 20]
    for id, text in [("call_1", "refunded 10"), ("call_2", "Refunds stop at 100."), ("call_3", "refunded 20")]:
        assert text in stage.answers[id]


@scenario()
def a_call_is_judged_whole(drive):
    """Streamed, the amount begins as one that is allowed."""
    assert play(drive, [LIMIT], [refund(1000000000)]).ran == []


@scenario("text_args")
def malformed_arguments_get_a_reply(drive):
    stage = play(drive, [LIMIT], [("refund", '{"order": "7", "amount": 10'), NOTIFY], [refund()])
    assert stage.ran == [NOTIFY, refund()]
    assert "JSON" in stage.answers["call_1"]


@scenario()
def the_same_refusal_escalates_and_never_gives_way(drive):
    stage = play(drive, [LIMIT], *([refund(1000 + attempt)] for attempt in range(6)))
    assert stage.ran == []
    [escalation] = stage.escalations
    assert "3 times" in escalation.reason
    assert "Refunds stop at 100." in escalation.reason


@scenario("model")
def an_escalation_ends_the_turn(drive):
    stage = play(drive, [LIMIT], *[[refund(1000)]] * 6)
    assert len(stage.requests) == 3
    assert "a person" in "".join(stage.shown)


@scenario()
def escalate_calls_the_host(drive):
    stage = play(drive, [on_refund({"escalate": "A manager decides."})], [refund()])
    assert stage.ran == []
    assert [escalation.reason for escalation in stage.escalations] == ["A manager decides."]


@scenario("lookups")
def a_complete_read_only_requirement_is_made(drive):
    stage = play(drive, [READ_FIRST], [refund()])
    assert stage.ran == [READ, refund()]


@scenario("lookups")
def what_the_requirement_returns_can_refuse_the_call(drive):
    stage = play(drive, [READ_FIRST], [refund(order="8")])
    assert stage.ran == [("get_order", {"order": "8"})]
    assert "This is not allowed: the order's status is" in stage.told


@scenario("lookups")
def a_requirement_that_fails_is_tried_once(drive):
    stage = play(drive, [READ_FIRST], [refund(order="lost")], [refund(order="lost")])
    assert stage.ran == [("get_order", {"order": "lost"})]


@scenario("lookups")
def a_required_call_is_itself_judged(drive):
    stage = play(drive, [READ_FIRST, {"scope": {"tool": "get_order"}, "do": {"block": "It is private."}}], [refund()])
    assert stage.ran == []
    assert "It is private." in stage.answers["call_1"]


@scenario()
def a_requirement_that_writes_is_left_to_the_model(drive):
    patch = on_refund({"require": {"tool": "notify", "args": THIS_ORDER}})
    stage = play(drive, [patch], [refund()], [NOTIFY], [refund()])
    assert stage.ran == [NOTIFY, refund()]
    assert "Call notify" in stage.answers["call_1"]


@scenario()
def an_incomplete_requirement_is_left_to_the_model(drive):
    stage = play(drive, [on_refund({"require": {"tool": "get_order"}})], [refund()])
    assert stage.ran == []
    assert "Call get_order" in stage.answers["call_1"]


@scenario("model")
def conditions_read_what_the_user_said(drive):
    patch = on_refund({"set_args": {"amount": 7}}, 'matches(user_text, "order 7")')
    assert play(drive, [patch], [refund()]).ran == [refund(7)]


@scenario("model")
def a_reply_is_judged_before_the_user_sees_it(drive):
    stage = play(drive, [NO_PROMISES], "I guarantee it.", "I will try.")
    assert "".join(stage.shown) == "I will try."
    assert "not sent: Promise nothing." in stage.told


@scenario("model")
def text_beside_a_call_is_judged_too(drive):
    stage = play(drive, [NO_PROMISES], ["I guarantee it.", refund()], "I will try.")
    assert "guarantee" not in "".join(stage.shown)


@scenario("model")
def a_reply_that_stays_wrong_escalates(drive):
    stage = play(drive, [NO_PROMISES], *["I guarantee it."] * 6)
    assert "guarantee" not in "".join(stage.shown)
    assert (len(stage.requests), len(stage.escalations)) == (3, 1)


@scenario("model")
def an_early_finish_is_sent_back_to_work(drive):
    patch = {"scope": {"finish": True}, "when": 'not called("notify")', "do": {"block": "Notify the customer."}}
    stage = play(drive, [patch], "Bye.", [NOTIFY])
    assert (stage.ran, "".join(stage.shown)) == ([NOTIFY], "Done.")


@scenario("model")
def a_decided_step_saves_the_model_call(drive):
    stage = play(drive, [{"scope": {"state": "opened"}, "do": {"replace": {"tool": READ[0], "args": READ[1]}}}])
    assert (stage.ran, len(stage.requests)) == ([READ], 1)


@scenario("model")
def the_prompt_carries_rules_and_hints(drive):
    stage = play(drive, [LIMIT, {"scope": {"state": "opened"}, "do": {"hint": "Greet by name."}}])
    assert "Refunds stop at 100" in stage.told
    assert stage.told.count("Greet by name") == 1


@scenario("nested")
def a_nested_agent_shares_the_run(drive):
    stage = play(drive, [ONCE], [refund()], [("delegate", {"task": "Refund it."})], [refund()], "I could not.")
    assert stage.ran == [refund()]
    assert "One refund an order." in stage.answers["call_3"]


@scenario("nested", "model")
def a_nested_agent_does_not_speak_for_the_user(drive):
    patch = on_refund({"block": "The user did not ask."}, 'not matches(user_text, "twice")')
    stage = play(drive, [patch], [("delegate", {"task": "Refund it twice."})], [refund()], "I could not.")
    assert stage.ran == []
    assert "The user did not ask." in stage.answers["call_2"]
