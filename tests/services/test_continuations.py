"""One episode for one conversation, however its requests' records arrive."""

import gc
import json
import time
from itertools import count, permutations

import pytest

from anneal import Interceptor
from anneal.model.events import event_from
from anneal.model.trajectory import trajectory_of
from anneal.services.events import store_events
from anneal.services.workspace import Workspace
from anneal.store import approvals, episodes, rollouts, runs
from tests.builders import VIP, to_group

LIMIT = {"id": "limit", "scope": {"tool": "pay"}, "when": "args.amount > 100", "do": {"block": "Too much."}}


class Chat:
    """A backend's side of one conversation. It keeps the history, and the record of each request."""

    def __init__(self, id="chat", start=1000):
        self.id, self.history, self.records = id, [], []
        self._clock, self._interceptor = count(start, 10), Interceptor.from_patches(LIMIT)

    def turn(self, text, amount=None, *, keep=0, context=None, outcome=None, answered=True):
        run = self._interceptor.start(self.id, context, messages=self.history[-keep:])
        run._run_log.started = next(self._clock)
        if text:
            run.user_said(text)
            self.history.append({"role": "user", "content": text})
        if amount:
            run.after_tool("look_up", {}, "found")  # as an adapter makes it, outside the framework's history
            function = {"name": "pay", "arguments": json.dumps({"amount": amount})}
            self.history += [{"role": "assistant", "tool_calls": [{"id": "x", "function": function}]}] * bool(text)
            refusal = run.before_tool("pay", {"amount": amount}).reason
        if amount and answered:
            self.history.append({"role": "tool", "tool_call_id": "x", "content": refusal or "paid"})
            if not refusal:
                run.after_tool("pay", {"amount": amount}, "paid")
        if answered:
            run.agent_said("Done.")
            self.history.append({"role": "assistant", "content": "Done."})
            run.finish(outcome)
        self.records.append(json.loads(json.dumps(run._run_log.event())))
        return self


@pytest.fixture
def store(support):
    workspace = Workspace(support.workspace)

    def store(*records):
        with workspace.writing() as tx:
            for record in records:
                store_events(tx, [event_from(record)])

    def told(id="chat"):
        with workspace.reading() as tx:
            events = trajectory_of(episodes.get(tx, id)).events
        return [e.what.args.get("amount", "?") if e.kind == "result" else e.what for e in events if e.kind != "call"]

    store.told, store.workspace = told, workspace
    return store


WHOLE = ["one", "?", "Done.", "two", "?", 20, "Done.", "two", "?", 30, "Done."]


def three(id="chat", **options):
    return Chat(id).turn("one", 500).turn("two", 20, **options).turn("two", 30, outcome="success", **options)


def test_records_join_in_any_order_and_any_number_of_times(store, support):
    for keep in (0, 1):
        for number, order in enumerate(permutations(range(3))):
            records = three(id := f"chat-{keep}-{number}", keep=keep).records
            store(*(records[at] for at in order * 2))
            assert store.told(id) == WHOLE, (keep, order)
    listed = support.json("runs", "--limit", 50)
    assert [(row["id"], row["started"], row["outcome"]) for row in listed] == [
        (row["episode"], 1000, "success") for row in listed
    ]
    assert len(listed) == 12


def test_why_and_search_show_the_whole(store, support):
    store(*Chat().turn("marmalade", 20).turn("quince", 500).turn("damson", 600).records)
    with store.workspace.reading() as tx:
        decisions, messages = json.loads(runs.of_episode(tx, "chat").decisions), episodes.get(tx, "chat")["messages"]
    assert [messages[each["after"] - 3]["content"] for each in decisions] == ["quince", "damson"]
    assert support("why", "chat").stdout.count("Too much.") >= 2
    assert [row["id"] for row in support.json("episodes", "--containing", "marmalade damson")] == ["chat"]


def test_what_no_record_tells_is_taken_from_the_history(store):
    store(three().records[2])
    assert store.told() == ["one", "Done.", "two", 20, "Done.", "two", "?", 30, "Done."]
    store(*three("lost").records[::2])
    assert store.told("lost") == ["one", "?", "Done.", "two", 20, "Done.", "two", "?", 30, "Done."]


def test_a_turn_that_repeats_the_last_is_kept(store):
    store(*Chat().turn("yes").turn("yes").turn("yes").turn("yes").records[::3])
    assert store.told() == ["yes", "Done."] * 4


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 3, 1, 2), (3, 2, 1, 0)])
def test_a_second_attempt_is_a_conversation_of_its_own(store, support, order):
    records = Chat().turn("a").turn("b").records + Chat(start=2000).turn("c").turn("d").records
    store(*(records[at] for at in order))
    second, first = (row["episode"] for row in support.json("runs"))
    assert (store.told(first), store.told(second)) == (["a", "Done.", "b", "Done."], ["c", "Done.", "d", "Done."])


def test_a_history_of_the_users_message_alone_begins_a_conversation():
    run = Interceptor.from_patches(LIMIT).start("chat", messages=[{"role": "user", "content": "Hello"}])
    assert "read" not in run._run_log.event()


def test_a_resumed_call_is_one_call(store):
    store(*Chat().turn("one", 20, answered=False).turn("", 20).records)
    assert store.told() == ["one", "?", "?", 20, "Done."]
    with store.workspace.reading() as tx:
        assert [call.tool for call in trajectory_of(episodes.get(tx, "chat")).calls].count("pay") == 1


def test_each_request_has_its_own_context(store):
    store(*Chat().turn("a", context={"n": 1}).turn("b", context={"n": 1}).turn("c", context={"n": 2}).records)
    assert store.told() == ["a", "Done.", "b", "Done.", {"n": 2}, "c", "Done."]


def test_a_late_outcome_outlasts_later_records(store, support):
    first, second, third = three().records
    store(first, {"type": "outcome", "id": "chat", "time": 5000, "outcome": "failure"}, third, second)
    assert support.json("runs")[0]["outcome"] == "failure"


def test_a_call_that_a_later_request_escalated_belongs_to_the_conversation(store):
    first, second, _ = three().records
    call = {"approval": f"ap-{'0' * 24}", "tool": "pay", "args": {}, "time": time.time()}
    store(second, {"type": "escalation", "uid": "e", "run": second["uid"], "id": "chat", **call}, first)
    with store.workspace.reading() as tx:
        assert [each.run_uid for each in approvals.with_id(tx, call["approval"])] == [runs.of_episode(tx, "chat").uid]


def test_live_requests_count_once_in_a_rollout_and_hide_an_earlier_secret(store, support):
    support.propose(to_group("p", "B"))
    support("approve", "p")
    support("rollout", "p", "--percent", 50)
    history = [{"role": "user", "content": "It is hunter2222."}, {"role": "assistant", "content": "Thanks."}]
    with Interceptor.load(support.workspace) as interceptor:
        run = interceptor.start("chat", VIP)
        run.user_said(history[0]["content"])
        run.before_tool("assign_ticket", {"ticket": "T", "group": "A"})
        run.agent_said("Thanks.")
        run = interceptor.start("chat", VIP, messages=history)
        run.after_tool("log_in", {"password": "hunter2222"}, "ok")
        run.finish("success")
    support("collect")
    with store.workspace.reading() as tx:
        assert [sample.value for sample in rollouts.samples(tx, "p@1", None)] == [1]
        assert "hunter2222" not in json.dumps(episodes.get(tx, "chat")) + runs.of_episode(tx, "chat").legs
    assert len(store.told()) == 3


def test_a_call_that_is_stopped_hides_an_earlier_secret_too(store, support):
    support.release(LIMIT | {"scope": {"tool": "get_ticket"}, "when": 'args.ticket == "T"'})
    history = [{"role": "user", "content": "It is hunter2222."}, {"role": "assistant", "content": "Thanks."}]
    with Interceptor.load(support.workspace) as interceptor:
        interceptor.start("chat").user_said(history[0]["content"])
        interceptor.start("chat", messages=history).before_tool("get_ticket", {"ticket": "T", "token": "hunter2222"})
    support("collect")
    with store.workspace.reading() as tx:
        assert "It is <masked:" in episodes.get(tx, "chat")["messages"][0]["content"]


def test_a_run_that_is_saved_and_restored_in_each_request_is_one_episode(store, support):
    saved = None
    for text in "abc":
        with Interceptor.load(support.workspace) as interceptor:
            run = interceptor.restore(saved) if saved else interceptor.start("chat")
            run.user_said(text)
            saved = run.save()
            if text == "c":
                run.finish("success")
            del run
            gc.collect()
        support("collect")
        assert [row["finished"] for row in support.json("episodes")] == [text == "c"]
    assert store.told() == ["a", "b", "c"]
