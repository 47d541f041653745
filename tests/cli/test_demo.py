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
        word_lists = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("anneal/learn/priors/*.txt")}
        assert word_lists
        assert word_lists <= set(wheel.namelist())
    code = "import anneal.cli; print(anneal.__file__); anneal.cli.main()"
    done = subprocess.run([sys.executable, "-c", code, "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.startswith(str(tmp_path))
    assert done.returncode == 0, done.stderr
