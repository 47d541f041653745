"""Exports as their own tools wrote them."""

from pathlib import Path

import pytest

from anneal.model.episode import Episode
from anneal.model.trajectory import trajectory_of
from anneal.traces.reader import episodes_in

DATA = Path(__file__).parents[3] / "shared/data"


def recorded(name):
    if not (DATA / name).exists():
        pytest.skip("the recorded data is not beside the repository")
    return [trajectory_of(Episode.of(value).to_data()) for _, value in episodes_in([DATA / name])]


@pytest.mark.parametrize(
    ("name", "episodes", "tool_calls"),
    [
        ("traces/tau1_airline_gpt4o.json", 200, 1164),
        ("traces/tau2_retail_gpt41.json", 40, 299),
        ("traces/anthropic_parallel.json", 1, 4),
        ("traces/openai_responses.json", 1, 2),
        ("traces/otel_genai_flat.json", 1, 5),
        ("traces/openinference_flat.json", 1, 4),
        ("traces/otel_genai_tempo.json", 1, 1),
        ("traces/langfuse_openai_agents.json", 1, 1),
        ("traces/langfuse_research.json", 1, 21),
        ("traces/claude_code.jsonl", 1, 21),
        ("traces/swe_agent_marshmallow.traj", 1, 11),
        ("traces/swe_agent_testrepo.traj", 1, 5),
        ("processes/helpdesk.xes.gz", 4580, 21348),
        ("processes/receipt.csv", 1434, 8577),
    ],
)
def test_a_real_export_gives_its_counts(name, episodes, tool_calls):
    found = recorded(name)
    assert (len({each.id for each in found}), sum(len(each.calls) for each in found)) == (episodes, tool_calls)


def test_a_real_workflow_has_one_turn_by_the_user():
    [run] = recorded("traces/langfuse_research.json")
    assert [what[:25] for kind, what in run.events if kind == "user"] == ["Rank all available cities"]


def test_a_real_session_has_its_errors():
    [run] = recorded("traces/claude_code.jsonl")
    assert [(call.index, call.tool) for call in run.calls if call.error] == [(4, "Task"), (12, "Bash"), (17, "Edit")]


def test_a_table_of_outcomes_judges_stored_episodes(anneal):
    anneal("ingest", anneal.write("log.csv", "Export\n\nCase ID;Activity;Timestamp\n7;pay;31.01.2024 10:00\n"))
    assert anneal.json("ingest", anneal.write("o.csv", "id,outcome\n7,Failure\n"))["relabelled"] == 1
    stored = anneal.json("episodes", "7")
    assert (stored["outcome"], stored["time"]) == ("failure", "2024-01-31T10:00:00+00:00")


def test_an_ambiguous_date_names_the_option(anneal):
    file = anneal.write("log.csv", "case,activity,time\n7,pay,01/02/2024\n")
    assert "--dates" in anneal.error("ingest", file)
    anneal("ingest", file, "--dates", "day-first")
    assert anneal.json("episodes", "7")["time"].startswith("2024-02-01")
