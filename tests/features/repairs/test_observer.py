import json
import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from anneal.cli.app import app
from anneal.features.repairs import experiences
from tests.features.repairs.lessons import LESSONS

BROKEN, FIXED = LESSONS["None guard"].examples[0]
FAILURE = "E   AttributeError: 'NoneType' object has no attribute 'name'\napp.py:2: AttributeError"


def run_of(repo, passed, session="one", command="pytest -q", output=FAILURE):
    fields = {"session": session, "command": command, "output": output, "passed": passed}
    return json.dumps({"project": str(repo.folder)} | fields)


def observe(repo, passed, **more):
    result = CliRunner().invoke(app, ["repair", "observe"], input=run_of(repo, passed, **more), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def captured(anneal, repo):
    repo.commit("Start", {"app.py": BROKEN, "other.py": "a = 1\n"})
    repo.write({"other.py": "a = 2\n"})
    untouched = repo.everything()
    assert observe(repo, False) == ""
    assert repo.everything() == untouched
    repo.write({"app.py": BROKEN.replace("user.name", "str(user.name)")})
    observe(repo, False)
    repo.commit("Greet guests", {"app.py": FIXED})
    assert observe(repo, True, command="python -m pytest 2>&1 | tail") == ""
    [row] = anneal.json("repair", "list")
    return row


def test_tests_that_turn_green_give_a_pending_hint(captured):
    assert (captured["status"], captured["fixes"][0]["paths"]) == ("pending", ["app.py"])
    assert "str(user.name)" in captured["pitfalls"][0]


def test_advice_comes_only_from_what_is_in_force(anneal, repo, captured):
    id = captured["id"]
    anneal("approve", id)
    anneal("rollout", id, "--shadow")
    assert observe(repo, False, session="shadow") == ""
    anneal("rollout", id, "--percent", 100)
    assert "+    if user is None:" in observe(repo, False, session="two")
    assert observe(repo, False, session="two") == ""
    assert observe(repo, False, session="unlike", output="ConnectionError: the database refused port 5432") == ""
    assert observe(repo, False, session="other error", output=FAILURE.replace("AttributeError", "TypeError")) == ""
    repo.write({"other.py": "a = 3\n"})
    observe(repo, True, session="two")
    [row] = anneal.json("repair", "list", id)
    assert (row["tried"], row["worked"]) == (1, 1)
    anneal("retire", id)
    assert observe(repo, False, session="retired") == ""


def test_a_released_hint_weighs_on_no_other_call(anneal, captured):
    from anneal import Interceptor

    anneal("approve", captured["id"])
    anneal("rollout", captured["id"], "--percent", 100)
    with Interceptor.load(anneal.workspace) as interceptor:
        other, named = interceptor.start("a"), interceptor.start("b", {"repair": captured["id"]})
        assert (other.guidance(), other.before_tool("Bash", {}).hints) == ("", [])
        assert len(named.before_tool("Bash", {}).hints) == 1


def test_other_tests_or_unchanged_code_teach_nothing(anneal, repo):
    repo.commit("Start", {"app.py": BROKEN})
    observe(repo, False)
    observe(repo, True)
    observe(repo, False)
    repo.write({"app.py": FIXED})
    observe(repo, True, command="pytest -q test_other.py")
    assert anneal.json("repair", "list") == []


def test_secrets_in_the_output_are_masked(anneal, repo):
    repo.commit("Start", {"app.py": BROKEN})
    observe(repo, False, output=f"{FAILURE}\npassword=hunter2hunter2")
    repo.write({"app.py": FIXED})
    observe(repo, True)
    problem = anneal.json("repair", "list")[0]["fixes"][0]["problem"]
    assert "hunter2" not in problem and "<masked:" in problem


def test_without_experience_the_extra_is_not_even_imported(anneal, repo):
    script = (
        "import sys; from anneal.cli.app import app; app(['repair', 'observe'], standalone_mode=False);"
        "assert not {'libcst', 'numpy', 'fastembed'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], input=run_of(repo, False), text=True, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_without_the_extra_only_observe_is_quiet(anneal, repo, monkeypatch):
    monkeypatch.setitem(sys.modules, "libcst", None)
    assert observe(repo, False) == ""
    assert "`repairs` extra" in anneal.error("repair", "learn")


def test_the_index_file_is_only_a_cache(anneal, repo, captured, monkeypatch):
    monkeypatch.setattr(experiences, "MAX_UNCACHED", 0)
    repo.write({"app.py": BROKEN})
    ask = ("repair", "suggest", anneal.write("report.txt", FAILURE))
    first = anneal.json(*ask)
    [file] = anneal.workspace.rglob("*.npy")
    assert anneal.json(*ask) == first
    file.write_bytes(b"damaged")
    assert anneal.json(*ask) == first


def test_real_hook_processes_capture_a_repair(anneal, repo, tmp_path_factory):
    def hook(name, **fields):
        call = {"tool_name": "Bash", "tool_input": {"command": "pytest -q"}}
        event = {"hook_event_name": name, "session_id": "s", "cwd": str(repo.folder)} | call | fields
        command, own = [sys.executable, "-m", "anneal", "hook", "run"], {"HOME": str(tmp_path_factory.mktemp("home"))}
        subprocess.run(command, input=json.dumps(event), text=True, env=os.environ | own, check=True)

    repo.commit("Start", {"app.py": BROKEN})
    hook("PostToolUseFailure", error=FAILURE)
    repo.write({"app.py": FIXED})
    hook("PostToolUse", tool_response={"stdout": "1 passed in 0.01s", "stderr": ""})
    assert [row["fixes"][0]["paths"] for row in anneal.json("repair", "list")] == [["app.py"]]


def test_experiences_move_to_postgresql_in_a_backup(
    anneal, repo, captured, new_postgres, monkeypatch, tmp_path_factory
):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    repo.write({"app.py": BROKEN})
    ask = ("repair", "suggest", anneal.write("report.txt", FAILURE))
    before = anneal.json(*ask)
    anneal("export", "workspace", elsewhere / "backup.gz")
    new_postgres()
    monkeypatch.setenv("ANNEAL_WORKSPACE", str(elsewhere / "restored"))
    anneal("import", "workspace", elsewhere / "backup.gz")
    assert (anneal.json("repair", "list"), anneal.json(*ask)) == ([captured], before)
    observe(repo, False, session="later")
    repo.write({"app.py": FIXED})
    observe(repo, True, session="later")
    assert anneal.json("repair", "list")
