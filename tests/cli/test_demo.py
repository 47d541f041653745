import re
import shlex
import shutil
import subprocess
import sys
import zipfile

from tests.builders import ROOT


def test_the_demo_tells_its_story_and_can_run_again(bare):
    assert "simulated" in bare("demo").stdout
    story = bare.json("demo")
    assert story["decisions"] == {"before": "allow", "released": "rewrite", "after": "allow"}
    assert story["refusal"]
    assert {row["status"] for row in bare.json("patches", "--workspace", "anneal-demo")} == {"rolled_back", "pending"}


def test_the_demo_leaves_a_real_workspace_alone(anneal):
    assert "in use" in anneal.error("demo", "--workspace", ".anneal")


def test_the_wheel_carries_what_the_demo_needs(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    code = "import anneal.cli; print(anneal.__file__); anneal.cli.main()"
    done = subprocess.run([sys.executable, "-c", code, "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.startswith(str(tmp_path))
    assert done.returncode == 0, done.stderr


def test_the_readme_walk_through_works(bare, capsys):
    for folder in ("graph_schemas", "patches", "examples"):
        shutil.copytree(ROOT / folder, bare.folder / folder)
    section = (ROOT / "README.md").read_text().split("## Correct an agent")[1].split("\n## ")[0]
    commands, program = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:2]
    for line in commands.splitlines():
        if line.startswith("anneal"):
            bare(*shlex.split(line, comments=True)[1:])
    exec(program)
    assert capsys.readouterr().out.strip() == re.search(r"print\(.*\)  # (.*)", program)[1]
