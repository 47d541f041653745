"""What a release wrote, and what was written against it, still works. `compatibility/record.py` made the data."""

import json
import shutil
import sqlite3
from contextlib import closing
from importlib import import_module
from pathlib import Path

import pytest

from anneal import Interceptor
from tests.compatibility.record import decide, decisions

RELEASE = Path(__file__).parent / "compatibility" / "5fc520a"
EXPECTED = json.loads((RELEASE / "expected.json").read_text())


@pytest.fixture
def old(bare):
    """A shell whose workspace is the one that the release left."""
    shutil.copytree(RELEASE / "workspace", bare.workspace)
    with closing(sqlite3.connect(bare.workspace / "anneal.db")) as database:
        database.executescript((RELEASE / "database.sql").read_text())
    return bare


def known_part(now, then):
    """`now` without the keys that `then` lacks, since an answer may gain keys but not lose or change any."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: known_part(value, then[key]) for key, value in now.items() if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(known_part, now, then))
    return now


@pytest.mark.parametrize("command", EXPECTED["listings"])
def test_what_was_stored_is_listed_as_before(old, command):
    then = EXPECTED["listings"][command]
    assert then
    if command.startswith("patches"):  # a sentence is made from the patch each time, and its wording may improve
        then = [{key: value for key, value in row.items() if key != "sentence"} for row in then]
    assert known_part(old.json(*command.split()), then) == then


def test_the_audit_log_verifies_and_goes_on(old):
    old("audit", "--verify")
    old("approve", "waiting")
    old("rollback", "very-large-to-a-person", "--yes")
    old("audit", "--verify")
    statuses = old.statuses()
    assert (statuses["waiting@2"], statuses["very-large-to-a-person@1"]) == ("approved", "rolled_back")


@pytest.mark.parametrize("source", ["workspace", "workspace/bundles/support.json"])
def test_the_released_bundle_gives_the_same_decisions(source):
    with Interceptor.load(RELEASE / source, record=False) as interceptor:
        assert decisions(interceptor) == EXPECTED["decisions"]


def test_a_bundle_written_afresh_from_the_database_gives_the_same_decisions(old):
    shutil.rmtree(old.workspace / "bundles")
    old("publish")
    with Interceptor.load(old.workspace, record=False) as interceptor:
        assert decisions(interceptor) == EXPECTED["decisions"]


def test_a_saved_run_goes_on_with_its_history(old):
    with Interceptor.load(old.workspace) as interceptor:
        run = interceptor.restore((RELEASE / "saved-run.json").read_text())
        assert decide(run, "T-43") == EXPECTED["restored"]
        run.finish(outcome="success")
    old("collect")
    assert 'get_ticket(ticket="T-43")' in old("episodes", "T-43").stdout


def test_exported_patches_import_into_a_new_workspace(anneal):
    anneal("import", "patches", RELEASE / "exported")
    ids = [file.stem for file in (RELEASE / "exported").iterdir()]
    assert len(ids) == 4
    assert anneal.statuses() == {f"{id}@1": "pending" for id in ids}


def test_exported_patches_equal_those_in_the_workspace(old):
    before = old.statuses()
    old("import", "patches", RELEASE / "exported")
    assert old.statuses() == before


@pytest.mark.parametrize("module", EXPECTED["modules"])
def test_every_adapter_module_imports(module, monkeypatch):
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    assert import_module(module).__name__ == module


@pytest.mark.parametrize(
    "name",
    [
        *(f"anneal.{name}" for name in ("AnnealError", "Decision", "Interceptor", "Run")),
        *(f"anneal.adapters.{name}" for name in ("CallRefusedError", "Escalation", "GovernedAgent", "Governor")),
        *(f"anneal.adapters.{name}" for name in ("Toolbox", "Turn", "coding.before_finish", "langchain.Governed")),
        "anneal.adapters.litellm_proxy.Guardrail",
        "anneal.adapters.openai_agents.govern",
        "anneal.adapters.pydantic_ai.Governed",
        "anneal.govern.durable.event",
        "anneal.testing.anneal_run",
    ],
)
def test_every_documented_name_is_still_there(name, monkeypatch):
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    module, _, attribute = name.rpartition(".")
    assert callable(getattr(import_module(module), attribute))
