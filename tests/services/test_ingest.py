import json
import subprocess
import sys

import pytest

from anneal.model.events import event_from
from tests.builders import episode

GOOD = [episode(f"e{n}", ("get", {"n": n}), ("put", {})) for n in range(3)]


def test_ingesting_twice_adds_nothing(anneal):
    file = anneal.write("e.jsonl", GOOD)
    counts = [(tally["episodes"], tally["tool_calls"]) for tally in (anneal.json("ingest", file) for _ in "12")]
    assert counts == [(3, 6), (0, 0)]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(GOOD),
        json.dumps(GOOD, indent=2),
        "\ufeff\r\n" + "\r\n\r\n".join(map(json.dumps, GOOD)),
    ],
)
def test_other_ways_of_saving_give_the_same_episodes(anneal, text):
    assert anneal.json("ingest", anneal.write("e.json", text))["episodes"] == 3
    assert anneal.json("ingest", anneal.write("e.jsonl", GOOD))["known"] == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": "x", "messages": [', "not JSON"),
        ('{"id": "x"}', "'messages' is missing"),
        ('{"id": "x", "messages": [], "outcome": "won"}', "'success' or 'failure'"),
        ('{"id": "e0", "messages": []}', "another episode has the id 'e0'"),
        ("[" * 100_000, "may nest"),
    ],
)
def test_a_broken_line_is_named_and_stores_nothing_unless_skipped(anneal, line, message):
    file = anneal.write("e.jsonl", "\n".join([*map(json.dumps, GOOD), line]))
    assert message in (error := anneal.error("ingest", file))
    assert "e.jsonl:4: " in error
    assert anneal.json("episodes") == []
    tally = anneal.json("ingest", file, "--skip-invalid")
    assert (tally["episodes"], tally["invalid"]) == (3, 1)


def test_odd_content_is_data_and_is_kept(anneal):
    odd = episode("e", ("get", {}), outcome="Success", tags=["kept"])
    odd["messages"][0]["content"] = "[red]half an emoji \ud83d and \x1b[2J"
    odd["messages"][1]["tool_calls"][0]["function"]["arguments"] = '{"n": '
    anneal("ingest", anneal.write("e.jsonl", [odd]))
    assert anneal.json("episodes", "e") == odd | {"outcome": "success"}
    assert r"[red]half an emoji \ud83d and \x1b[2J" in anneal("episodes", "e").stdout


def test_a_later_export_may_bring_the_outcome(anneal):
    anneal("ingest", anneal.write("e.jsonl", GOOD))
    assert anneal.json("ingest", anneal.write("e.jsonl", [GOOD[0] | {"outcome": "failure"}]))["relabelled"] == 1
    assert [row["id"] for row in anneal.json("episodes", "--outcome", "failure")] == ["e0"]


def test_processes_are_kept_apart(anneal):
    file = anneal.write("e.jsonl", GOOD)
    anneal("ingest", file, "--process", "billing")
    assert (anneal.json("episodes"), len(anneal.json("--process", "billing", "episodes"))) == ([], 3)
    assert "did you mean 'billing'" in anneal.error("episodes", "--process", "biling")


def test_a_killed_ingest_leaves_the_workspace_whole(anneal):
    command = [sys.executable, "-m", "anneal", "ingest", "/dev/stdin"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as process:
        # Far more than a pipe holds, so once it is written the command is well into its transaction.
        process.stdin.write("".join(json.dumps(episode(f"k{n}", ("get", {}))) + "\n" for n in range(5000)))
        process.stdin.flush()
        process.kill()
    assert anneal.json("episodes") == []
    assert anneal.json("ingest", anneal.write("e.jsonl", GOOD))["episodes"] == 3


def test_mining_is_stable_and_loose(anneal):
    calls = [("get", {"n": 1}, {"tags": ["a"]}), ("get", {"n": "2"}, None), ("made_up", {}, "Error: no such tool")]
    anneal("ingest", anneal.write("e.jsonl", [episode("e", *calls, context={"tier": "VIP"})]))
    assert [anneal.json("graph", "mine")["new"] for _ in "12"] == [True, False]
    graph = anneal.json("graph", "show")
    assert graph["tools"]["get"]["args"] == {"type": "object", "properties": {"n": {"type": "integer"}}}
    assert graph["tools"]["get"]["result"]["type"] == ["null", "object"]
    assert set(graph["nodes"]) == {"start", "call_get", "after_get"}
    anneal.write("g.yaml", anneal("graph", "show", "--format", "yaml").stdout)
    assert not anneal.json("graph", "load", "g.yaml")["new"]


def test_whatever_a_model_wrote_as_a_tools_name_is_data(anneal):
    written = ["log in and then " * 25, "log in and then " * 26, "", "a\0b"]
    file = anneal.write("e.jsonl", [episode("e", *((name, {}) for name in written))])
    assert anneal.json("ingest", file)["tool_calls"] == 4
    made = [call["function"] for m in anneal.json("episodes", "e")["messages"] for call in m.get("tool_calls", ())]
    assert [function["written"] for function in made] == written
    assert len({function["name"] for function in made}) == 4
    assert anneal.json("ingest", file)["known"] == 1
    anneal("graph", "mine")


def test_a_live_run_with_such_a_name_is_collected_with_its_escalation():
    name = "log in and then " * 25
    run = event_from({"type": "run", "uid": "u", "length": 1, "episode": episode("e", (name, {}))})
    asked = event_from({"type": "escalation", "uid": "u-1", "id": "e", "tool": name})
    assert asked.tool == run.episode.messages[1].tool_calls[0].function.name
    assert asked.tool.startswith("log in and then")
