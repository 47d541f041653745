import re
import shutil
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path

from tests.builders import ROOT


def test_the_demo_tells_its_story_and_can_run_again(bare):
    told = bare("demo").stdout
    assert "simulated" in told and "anneal serve --workspace anneal-demo" in told
    story = bare.json("demo")
    assert story["decisions"] == {"before": "allow", "released": "rewrite", "after": "allow"}
    assert story["refusal"]
    assert {row["status"] for row in bare.json("patches", "--workspace", "anneal-demo")} == {"rolled_back", "pending"}


def test_the_server_says_which_workspace_it_serves_and_leads_to_the_demos(bare, monkeypatch):
    monkeypatch.setattr("anneal.server.listener.run", lambda *_, **__: None)
    assert "anneal-demo" not in bare("serve", "--port", 0).stdout
    bare("demo")
    empty = bare("serve", "--port", 0).stdout
    assert f"Workspace: {Path('.anneal').absolute()}" in empty and "anneal serve --workspace anneal-demo" in empty
    demos = bare("serve", "--port", 0, "--workspace", "anneal-demo").stdout
    assert f"Workspace: {Path('anneal-demo').absolute()}" in demos and demos.splitlines()[1] == "Processes: support"
    assert "/login#anneal_" in demos


def test_the_demo_leaves_a_real_workspace_alone(anneal):
    assert "in use" in anneal.error("demo", "--workspace", ".anneal")


def test_the_wheel_carries_what_the_demo_and_the_manual_need(tmp_path):
    source = tmp_path / "source"  # only what Docker is given, so that the image's build is tried too
    source.mkdir()
    for name in re.findall("^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        copy = partial(shutil.copytree, ignore=shutil.ignore_patterns("__pycache__")) if "/" in name else shutil.copy
        copy(ROOT / name, source / name)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=source, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
        word_lists = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("anneal/learn/priors/*.txt")}
        assert word_lists
        assert word_lists <= set(wheel.namelist())
    code = "import anneal.cli; print(anneal.__file__); anneal.cli.main()"
    done = subprocess.run([sys.executable, "-c", code, "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.startswith(str(tmp_path))
    assert done.returncode == 0, done.stderr
    ingest = [sys.executable, "-c", code, "ingest", "examples/shop.jsonl", "--workspace", "anneal-demo"]
    told = subprocess.run(ingest, cwd=tmp_path, capture_output=True, text=True).stderr
    assert f"example of that name is {tmp_path / 'anneal/examples/shop.jsonl'}" in told


def test_a_missing_example_of_the_manual_is_pointed_to(anneal):
    assert str(ROOT / "patches/vip-to-team-b.yaml") in anneal.error("propose", "patches/vip-to-team-b.yaml")
    assert "example" not in anneal.error("propose", "patches/mine.yaml")
