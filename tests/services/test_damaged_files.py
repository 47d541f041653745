"""Emergencies with faulty settings, damaged bundles, and mistyped blocks."""

import json

import pytest

from anneal import Interceptor
from anneal.runtime.recording.masker import DEFAULT_FIELDS
from anneal.services.monitor import watch
from anneal.services.salvage import salvaged_settings
from anneal.services.workspace import Workspace
from tests.builders import episode

GUARD = {"id": "guard", "scope": {"tool": "pay"}, "do": {"block": "No."}}
GOOD = "masked_fields: [ssn]\nerror_pattern: '^Oops'\n"


def bundle(anneal):
    return anneal.workspace / "bundles/default.json"


def published(anneal):
    return json.loads(bundle(anneal).read_bytes())["settings"]


def decision(anneal, tool):
    with Interceptor.load(anneal.workspace, record=False) as interceptor:
        return interceptor.start("r").before_tool(tool, {}).kind


def test_a_typo_in_the_settings_stops_no_emergency(anneal):
    anneal.write(".anneal/settings.yaml", GOOD)
    anneal.release(GUARD)
    anneal.write(".anneal/settings.yaml", "masked_field: [ssn, iban]\nerror_patern: '^Oops'\n")
    assert "did you mean" in anneal.error("patches")
    steps = [
        (["block", "wire", "--reason", "drill"], "block"),
        (["rollback", "guard"], "allow"),
        (["pause"], "allow"),
    ]
    for words, kind in steps:
        [warning] = anneal(*words, "--json").stderr.splitlines()
        assert "settings.yaml:1" in warning and "masked_fields" in warning
        assert (decision(anneal, "wire"), decision(anneal, "pay")) == ("block", kind)
        assert published(anneal)["mask"]["fields"] == ["ssn", "iban"]
        assert published(anneal)["error_pattern"] == "^Oops"
    anneal.write(".anneal/settings.yaml", "masked_fields: [pin]\n")
    anneal("status")
    assert published(anneal)["mask"]["fields"] == ["pin"]


@pytest.mark.parametrize(
    "text",
    [
        b"masked_fields: [ssn, iban]\nkeep_episode_days: 3\n",
        b"masked_fields: [ssn, iban\nself_approval: false\n",
        b"maskd_fields:\n- ssn  # by law\n- iban\n",
        b"masked_fields:\n\t- ssn\n\t- iban\n",
        b"masked_fields: ssn, iban\n",
        b"masked_fields [ssn, iban]\n",
        b"masked_fields: [ssn]\nmasked_fields: [iban]\n",
        b"gate:\n  masked_fields: [ssn, iban]\n",
        b'{"masked_fields": ["ssn", "iban"], "x": 1}',
        b"# caf\xe9\nmasked_fields: [ssn, iban]\n",
        "masked_fields: [ssn, iban]\n".encode("utf-16"),
    ],
)
def test_fields_stay_masked_with_no_bundle_to_go_by(tmp_path, text):
    (tmp_path / "settings.yaml").write_bytes(text)
    fields = set(salvaged_settings(tmp_path).masked_fields)
    assert {"ssn", "iban"} <= fields <= {"ssn", "iban", "x", *DEFAULT_FIELDS}


def test_settings_that_are_lost_are_taken_from_a_cut_bundle(anneal):
    anneal.write(".anneal/settings.yaml", GOOD)
    anneal.release(GUARD)
    anneal.write(".anneal/settings.yaml", "<<<<<<< ours\n: [\ntidy: {holdout_percent: 5}\n")
    bundle(anneal).write_bytes(bundle(anneal).read_bytes()[:-20])
    anneal("pause")
    assert (published(anneal)["mask"]["fields"], published(anneal)["error_pattern"]) == (["ssn"], "^Oops")
    assert salvaged_settings(anneal.workspace).tidy.holdout_percent == 5


def test_a_damaged_bundle_is_written_again(anneal, caplog):
    anneal.release(GUARD)
    whole = bundle(anneal).read_bytes()
    for damaged in (whole[:200], b"", whole.replace(b'"pay"', b'"paz"'), whole + b"\xff"):
        caplog.clear()
        bundle(anneal).write_bytes(damaged)
        anneal("patches")
        assert bundle(anneal).read_bytes() == whole
        assert "default.json was damaged" in caplog.text
    for name in ("default-process", "default.sum"):
        anneal.write(f".anneal/bundles/{name}", "?")
        anneal("patches")
        assert decision(anneal, "pay") == "block"


def test_a_running_monitor_mends_a_bundle(anneal):
    anneal.release(GUARD)
    with Workspace(anneal.workspace) as workspace:
        bundle(anneal).write_bytes(b"{")
        watch(workspace)
    assert decision(anneal, "pay") == "block"


@pytest.mark.parametrize("source", ["episodes", "patches"])
def test_a_mistyped_tool_is_questioned_and_blocked_all_the_same(anneal, source):
    if source == "patches":
        anneal.release(GUARD | {"scope": {"tool": "refund"}})
    else:
        anneal("ingest", anneal.write("e.jsonl", [episode("e", ("refund", {}))]))
    [finding] = anneal.json("block", "refnud", "--reason", "drill")["findings"]
    assert finding["hint"] == "did you mean 'refund'?"
    assert "did you mean 'refund'?" in anneal("block", "refnud", "--reason", "again").output
    assert decision(anneal, "refnud") == "block"
    assert anneal.json("block", "refund", "--reason", "drill")["findings"] == []


def test_a_tool_that_is_newer_than_the_mined_graph_can_be_blocked(anneal):
    anneal("ingest", anneal.write("e.jsonl", [episode("old", ("pay", {}))]))
    anneal("graph", "mine")
    anneal("ingest", anneal.write("e.jsonl", [episode("new", ("refund", {}))]))
    assert "did you mean 'pay'?" in anneal("block", "pya", "--reason", "drill", exit=1).output
    assert anneal.json("block", "refund", "--reason", "drill")["findings"] == []
    assert decision(anneal, "refund") == "block"
