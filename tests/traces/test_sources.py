"""Where input comes from, and the guards on it."""

import gzip
import json

import pytest
from typer.testing import CliRunner

from anneal.cli.app import app
from anneal.errors import InputError
from anneal.traces.formats import xes
from anneal.traces.reader import FORMATS, episodes_in
from tests.builders import episode

LINES = "".join(json.dumps(episode(id, ("get", {}))) + "\n" for id in "ab").encode()
CSV = b"case,activity\na,get\nb,get\n"
CASE = '<trace><string key="concept:name" value="{}"/><event><string key="concept:name" value="get"/></event></trace>'
XES = f"<log>{CASE.format('a')}{CASE.format('b')}</log>".encode()


def ids(anneal):
    return sorted(row["id"] for row in anneal.json("episodes"))


@pytest.mark.parametrize("data", [LINES, CSV, gzip.compress(XES)], ids=["json", "csv", "xes.gz"])
def test_standard_input_is_recognised_by_its_content(anneal, data):
    assert CliRunner().invoke(app, ["ingest", "-"], input=data).exit_code == 0
    assert ids(anneal) == ["a", "b"]


def test_a_folder_stands_for_its_visible_files_of_known_kinds(anneal):
    (folder := anneal.folder / "in/deep").mkdir(parents=True)
    assert "nothing to read" in anneal.error("ingest", "in")
    (folder / "runs.JSONL.gz").write_bytes(gzip.compress(LINES))
    anneal.write("in/a-outcomes.csv", "id,outcome\nb,failed\n")
    anneal.write("in/.hidden.json", "{")
    anneal.write("in/notes.txt", "{")
    anneal("ingest", "in")
    assert {row["id"]: row["outcome"] for row in anneal.json("episodes")} == {"a": None, "b": "failure"}


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("x.json", b'{"weather": "fine"}', ", ".join(FORMATS)),
        ("x.json", b'[{"id": "a", "messages": []},]', "a comma too many"),
        ("x.json", b"// runs\n[]", "no comments"),
        ("x.txt", b"Dear diary\n", ", ".join(FORMATS)),
        ("x.jsonl.gz", gzip.compress(LINES)[:-12], "damaged or cut short"),
        ("x.csv", "case,activity\n1,café\n".encode("cp1252"), "save it as UTF-8"),
        ("x.xes", b'<!DOCTYPE log [<!ENTITY a "b">]><log>&a;</log>', "DOCTYPE"),
        ("x.xes", b"<html/>", "not XES"),
        ("x.xes", XES[:-3], "not XML"),
        ("x.xes", b"<log>" + b"<list>" * 60, "may nest"),
        ("x.xes", b"<log><trace><event/></trace></log>", "no concept:name"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_input_is_named(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        raise next(value for _, value in episodes_in([tmp_path / name]) if isinstance(value, InputError))


def test_one_bad_file_stores_nothing(anneal):
    (anneal.folder / "cut.gz").write_bytes(gzip.compress(LINES)[:-12])
    assert "cut.gz" in anneal.error("ingest", anneal.write("good.jsonl", [episode("good")]), "cut.gz")
    assert ids(anneal) == []


@pytest.mark.parametrize(
    ("opening", "megabytes", "message"),
    [(b'{"id": "', 65, "a record may have 64 MB"), (b"case,activity\n1,", 2, "a row may have 1 MB")],
)
def test_gzip_is_held_to_the_limits_as_it_unpacks(anneal, opening, megabytes, message):
    (anneal.folder / "big.gz").write_bytes(gzip.compress(opening) + gzip.compress(b"a" * 2**20) * megabytes)
    assert message in anneal.error("ingest", "big.gz")


def test_an_endless_case_is_refused(anneal, monkeypatch):
    monkeypatch.setattr(xes, "MAX_RECORD", 1000)
    assert "a case may have" in anneal.error("ingest", anneal.write("x.xes", "<log><trace>" + " " * 2000))


def test_the_format_can_be_given(anneal):
    file = anneal.write("x.csv", LINES.decode())
    assert "known formats" in anneal.error("ingest", file, "--format", "zipkin")
    assert "read as tau-bench, 'traj' is missing" in anneal.error("ingest", file, "--format", "tau-bench")
    anneal("ingest", file, "--format", "OpenAI-Chat")
    assert ids(anneal) == ["a", "b"]
