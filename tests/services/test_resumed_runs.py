"""What people have said of a live run, and what insights say of it, when its conversation goes on."""

import pytest

from anneal import Interceptor
from tests.govern.replay.recorded import call, episode
from tests.services.test_marks import LARGE

HISTORY = episode(None, call("pay", n=500))["messages"]


@pytest.mark.parametrize(("label", "stored"), [("failure", "failure"), ("none", None)])
@pytest.mark.parametrize("later", ["resumed", "reported"])
def test_a_persons_label_stands_over_what_the_host_says_later(anneal, label, stored, later):
    with Interceptor.load(anneal.workspace) as guard:
        guard.start("t", messages=HISTORY).finish(outcome="success")
    anneal("runs")
    anneal("label", "t", label)
    for _ in range(2):
        with Interceptor.load(anneal.workspace) as guard:
            if later == "resumed":
                run = guard.start("t", messages=HISTORY)
                run.user_said("Thanks")
                run.finish(outcome="success")
            else:
                guard.report("t", "success")
        assert [run["outcome"] for run in anneal.json("runs")] == [stored]
        assert anneal.json("episodes", "t").get("outcome") == stored


@pytest.mark.parametrize(("ignores", "counts"), [(False, (0, 1, 1)), (True, (1, 0, 0))])
def test_a_mistake_that_a_run_only_read_of_did_not_get_through(anneal, ignores, counts):
    anneal.propose(LARGE)
    anneal("approve", "large")
    anneal("rollout", "large", "--percent", 100)
    with Interceptor.load(anneal.workspace) as guard:
        run = guard.start("t", messages=HISTORY)
        assert run.before_tool("pay", {"n": 700}).kind == "block"
        if ignores:
            run.after_tool("pay", {"n": 700}, "ok")
        run.finish()
    [found] = anneal.json("insights")["released"]
    assert (found["since"]["got_through"], found["since"]["stopped"], found["undated"]) == counts
    assert not ignores or found["example"]["step"] == 1
