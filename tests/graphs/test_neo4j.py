"""These run on the server that NEO4J_URI names, or else on ArcadeDB's Bolt plugin, started on loopback."""

import os
import re
import socket
import subprocess
import sys
from uuid import uuid4

import pytest

from anneal.graphs.neo4j import KINDS, session_at
from tests.builders import ROOT, SUPPORT, VIP, episode

SERVE = """
import sys, arcadedb_embedded
folder, password, http, bolt = sys.argv[1:]
plugin = "Bolt:com.arcadedb.bolt.BoltProtocolPlugin"
config = {"host": "127.0.0.1", "http_port": int(http), "bolt_port": int(bolt), "server_plugins": plugin}
server = arcadedb_embedded.create_server(root_path=folder, root_password=password, config=config)
server.start()
server.create_database("anneal")
print("READY", flush=True)
sys.stdin.read()
server.stop()
"""
ODD = "x'}) DETACH DELETE n //"


@pytest.fixture(scope="module")
def login(tmp_path_factory):
    if os.environ.get("NEO4J_URI"):
        yield {name: value for name, value in os.environ.items() if name.startswith("NEO4J_")}
        return
    pytest.importorskip("arcadedb_embedded")
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        http, bolt = (str(listener.getsockname()[1]) for listener in (first, second))
    folder, password = tmp_path_factory.mktemp("bolt"), uuid4().hex
    command = [sys.executable, "-c", SERVE, folder, password, http, bolt]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert any("READY" in line for line in server.stdout)
        names = {"NEO4J_USERNAME": "root", "NEO4J_PASSWORD": password, "NEO4J_DATABASE": "anneal"}
        yield names | {"NEO4J_URI": f"bolt://127.0.0.1:{bolt}"}
        server.communicate()


@pytest.fixture
def cypher(anneal, login, monkeypatch):
    """Pushes a process of its own, with a learned and approved patch, and gives a way to query it."""
    for name, value in login.items():
        monkeypatch.setenv(name, value)
    process = f"test-{uuid4().hex}"
    text = SUPPORT.read_text().replace("process: support", f"process: {process}")
    anneal("graph", "load", anneal.write("g.yaml", text))
    anneal(
        "ingest", anneal.write("e.jsonl", [episode(ODD, ("assign_ticket", {"ticket": "T", "group": "A"}), context=VIP)])
    )
    anneal("correct", ODD, "--step", 0, "--instead", "assign_ticket(ticket=T, group=B)", "--note", "VIP goes to B")
    anneal("learn")
    anneal("approve", "--all-passing")
    anneal("rollout", "--all-approved", "--percent", 100)
    anneal("neo4j", "push")
    user, *rest = (login.get(f"NEO4J_{name}") for name in ("USERNAME", "PASSWORD", "DATABASE"))
    with session_at(login["NEO4J_URI"], user or "neo4j", *rest) as session:
        yield (run := lambda query: session.run(query, process=process).values())
        for kind in KINDS:
            run(f"MATCH (n:Anneal{kind} {{process: $process}}) DETACH DELETE n")


def test_pushing_is_idempotent_and_the_round_trip_loses_nothing(anneal, cypher):
    pushed = anneal.json("neo4j", "push")
    assert cypher("MATCH (n {process: $process}) RETURN count(n)") == [[pushed["nodes"]]]
    assert cypher("MATCH ({process: $process})-[r]->() RETURN count(r)") == [[pushed["relationships"]]]
    assert not anneal.json("neo4j", "pull")["new"]


def test_the_documented_queries_answer(cypher):
    queries = re.findall(r"```cypher\n(.*?)```", (ROOT / "docs/guides/neo4j.md").read_text(), re.DOTALL)
    provenance, unguarded, route, edit = map(cypher, queries)
    assert [row[1:] for row in provenance] == [["tester", ODD]]
    assert unguarded == [["request_review"]]
    assert ["created", "large", "to_finance", "done"] in [row[0] for row in route]
    assert edit == []


def test_an_edit_there_is_kept_from_a_push_and_comes_back_as_a_version(anneal, cypher):
    cypher("""
        MATCH (s:AnnealStep {process: $process, name: 'assignment'}), (d:AnnealStep {process: $process, name: 'done'})
        CREATE (s)-[:NEXT {when: 'context.amount == 0'}]->
            (:AnnealStep {process: $process, name: 'dropped', kind: 'state'})-[:NEXT]->(d)
    """)
    assert "edited in Neo4j" in anneal.error("neo4j", "push", exit=1)
    assert anneal.json("neo4j", "pull")["version"] == 2
    assert {"from": "assignment", "to": "dropped", "when": "context.amount == 0"} in anneal.json("graph", "show")[
        "edges"
    ]
    anneal("neo4j", "push")
    cypher("MATCH (s:AnnealStep {process: $process, name: 'dropped'}) SET s.knd = 'state'")
    assert "did you mean 'kind'" in anneal.error("neo4j", "pull")
    anneal("neo4j", "push", "--overwrite")
    assert not anneal.json("neo4j", "pull")["new"]


def test_keys_are_nodes_that_survive_the_round_trip_and_can_be_edited(anneal, cypher):
    keys = {
        "ticket": {"returned_by": ["request_review", "assign_ticket"], "taken_by": {"assign_ticket": ["z", "a.b"]}},
        "alone": {},
    }
    anneal("graph", "load", anneal.write("keyed.json", anneal.json("graph", "show") | {"keys": keys}))
    anneal("neo4j", "push")
    assert not anneal.json("neo4j", "pull")["new"]
    cypher("MATCH (:AnnealTool {process: $process})-[r:TAKES {argument: 'z'}]->(:AnnealKey) DELETE r")
    anneal("neo4j", "pull")
    assert anneal.json("graph", "show")["keys"]["ticket"]["taken_by"] == {"assign_ticket": ["a.b"]}


def test_a_wrong_password_is_one_line(anneal, cypher, monkeypatch):
    monkeypatch.setenv("NEO4J_PASSWORD", "wrong")
    assert "NEO4J_PASSWORD" in anneal.error("neo4j", "push")
