"""A fixed clock: in a live run, in its record, in `try`, and for ingested episodes."""

import json
import time
from datetime import UTC, date, datetime

import pytest

from anneal import Interceptor
from anneal.errors import InputError

LATE = {"id": "late", "scope": {"tool": "refund"}, "when": "days_between(args.day, now) > 30", "do": {"block": "No."}}
MAY = "2024-05-15T00:00:00+00:00"


def episode(id, **more):
    return {"id": id, "messages": [{"role": "user", "content": "Hello"}]} | more


@pytest.mark.parametrize("now", ["2024-05-15", MAY, date(2024, 5, 15), datetime(2024, 5, 15, tzinfo=UTC)])
def test_a_fixed_clock_outlasts_saving(now):
    interceptor = Interceptor.from_patches(LATE)
    run = interceptor.restore(interceptor.start("r", now=now).save())
    assert [run.before_tool("refund", {"day": day}).kind for day in ("2024-04-15", "2024-04-14")] == ["allow", "block"]


def test_a_run_on_the_real_clock_is_saved_in_the_first_format():
    saved = json.loads(Interceptor.from_patches(LATE).start("r").save())
    assert saved["format"] == 1
    assert "now" not in saved


@pytest.mark.parametrize("now", ["", "yesterday", "2024-13-01", 1715731200, True])
def test_a_clock_that_is_no_time_is_refused(now):
    with pytest.raises(InputError, match="now cannot be"):
        Interceptor.from_patches(LATE).start("r", now=now)


def test_the_episode_has_the_fixed_time_and_the_run_its_real_start(anneal):
    anneal.release(LATE)
    before = time.time() - 1
    with Interceptor.load(anneal.workspace) as interceptor:
        run = interceptor.start("r", now="2024-05-15")
        run.before_tool("refund", {"day": "2024-01-01"})
        run.finish("success")
    [step] = anneal.json("why", "r")["steps"]
    assert step["patches"][0]["terms"][0]["facts"]["now"] == MAY
    assert anneal.json("episodes", "r")["time"] == MAY
    assert anneal.json("runs")[0]["started"] > before


def test_try_takes_a_clock_and_the_agents_message(anneal):
    anneal.release(LATE | {"when": f"{LATE['when']} or 'sorry' in agent_text"})

    def kind(now, said):
        return anneal.json("try", "refund", 'day="2024-05-01"', "--now", now, "--agent-text", said)["kind"]

    assert kind("15 May 2024", "Done") == "allow"
    assert kind("15 May 2024", "So sorry") == kind("15 June 2024", "Done") == "block"
    assert "--now: 'soon' is not a time" in anneal.error("try", "refund", "--now", "soon")


@pytest.mark.parametrize("typed", ["2024-05-15", " May 15, 2024", "15.05.2024", "5/15/2024 12:00 AM"])
def test_ingest_gives_a_time_only_to_episodes_without_one(anneal, typed):
    own = "2020-01-01T00:00:00+00:00"
    anneal("ingest", anneal.write("e.jsonl", [episode("a"), episode("b", time=own)]), "--time", typed)
    assert [anneal.json("episodes", id)["time"] for id in "ab"] == [MAY, own]


def test_an_ambiguous_time_needs_its_order(anneal):
    file = anneal.write("e.jsonl", [episode("a")])
    assert "two ways" in anneal.error("ingest", file, "--time", "01/02/2024")
    anneal("ingest", file, "--time", "01/02/2024", "--dates", "day-first")
    assert anneal.json("episodes", "a")["time"].startswith("2024-02-01")


def test_a_stored_episode_gains_a_time_once(anneal):
    file = anneal.write("e.jsonl", [episode("a")])
    anneal("ingest", file)
    assert anneal.json("ingest", file, "--time", MAY)["extended"] == 1
    assert anneal.json("ingest", file)["known"] == 1
    assert "1 kept the time stored earlier" in anneal("ingest", file, "--time", "2025-01-01").stdout
    assert anneal.json("episodes", "a")["time"] == MAY
