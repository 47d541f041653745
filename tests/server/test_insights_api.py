"""Insights over HTTP."""

from tests.builders import ROOT
from tests.server.harness import api_of


def test_the_route_answers_as_the_command_does(anneal):
    anneal("ingest", ROOT / "examples/shop.jsonl")
    with api_of(anneal) as api:
        answer = api.send("GET", "insights?limit=2", "contributor").json()
        assert api.send("GET", "insights?limit=0", "contributor").is_client_error
    assert answer == anneal.json("insights", "--limit", 2)
    assert (len(answer["problems"]), answer["more"]) == (2, 1)
