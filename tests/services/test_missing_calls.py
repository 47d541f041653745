"""A correction of a call that is missing at the end, in an episode that then goes on."""

import pytest

from anneal import Interceptor
from tests.builders import episode

LOOK = ("get_order", {"id": "W1"})


def ingested(shell, calls):
    shell("ingest", shell.write("e.jsonl", [episode("e", *calls)]))


def resumed(shell, calls):
    """Each request makes the last of the calls, and reads the others from the conversation."""
    shell("publish")
    with Interceptor.load(shell.workspace) as interceptor:
        run = interceptor.start("e", messages=episode("e", *calls[:-1])["messages"])
        run.before_tool(*calls[-1])
        run.after_tool(*calls[-1], "ok")
        run.finish()
    shell("collect")


@pytest.mark.parametrize("store", [ingested, resumed])
def test_it_stays_at_the_end_until_the_call_is_made(anneal, store):
    def steps():
        return [each["step"] for each in anneal.json("corrections")]

    store(anneal, [LOOK])
    anneal("correct", "e", "--step", 0, "--instead", 'get_order(id="W2")')
    anneal("correct", "e", "--step", 1, "--instead", "send_survey()", "--note", "Send the survey at the end.")
    store(anneal, [LOOK, ("coupon", {})])
    assert steps() == [0, 2]
    anneal("learn")
    assert not any("coupon" in str(each["patch"]["scope"]) for each in anneal.json("patches"))
    store(anneal, [LOOK, ("coupon", {}), ("send_survey", {})])
    assert steps() == [0]
    anneal("audit", "--verify")
