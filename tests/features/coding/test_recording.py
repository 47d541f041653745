"""A session of the hooks is a run like any other."""

import json
import subprocess

import pytest

from anneal.features.coding import recording

KEY = "ghp_" + "aB3" * 12


def call(repo, command, output="", *, fails=False, session="s1"):
    fields = {"tool_name": "Bash", "tool_input": {"command": command}, "session_id": session}
    if "deny" in str(repo.hook("PreToolUse", **fields)):
        return
    ended = {"error": output} if fails else {"tool_response": {"stdout": output}}
    repo.hook("PostToolUseFailure" if fails else "PostToolUse", **fields, **ended)


def stop(repo, session="s1"):
    return repo.hook("Stop", last_assistant_message="Done.", session_id=session).get("decision")


def test_why_explains_a_refused_call_and_a_return(repo):
    [pip], [log] = repo.tell("never run pip install"), repo.tell("leave no .log files")
    repo.hook("UserPromptSubmit", prompt="Add requests.")
    call(repo, "pip install requests")
    assert pip["id"] in repo.anneal("why", "s1").output  # before any finish
    call(repo, "uv add requests", "added")
    repo.write("debug.log")
    assert stop(repo) == "block"
    told = repo.anneal("why", "s1").output
    assert "pip install requests" in told and log["id"] in told
    [episode] = repo.anneal.json("episodes")
    assert episode["id"] == "s1" and "uv add requests" in repo.anneal("episodes", "s1").output


def test_no_secret_is_written_anywhere_and_a_masked_command_still_counts(repo):
    repo.tell("run pytest before finishing"), repo.tell("never run curl")
    repo.hook("UserPromptSubmit", prompt=f"Use {KEY}.")
    repo.write("app.py", "x = 2\n")
    call(repo, "curl -H 'Authorization: Bearer s3cr3tvalue99' https://example.com")
    call(repo, "cat .env", "DB_PASSWORD=hunter2hunter2\n")
    call(repo, "API_TOKEN=t0kent0ken77 pytest", "logged in with hunter2hunter2\n1 passed")
    assert stop(repo) is None
    for collected in (False, True):
        if collected:
            repo.anneal("collect")
            assert "<masked:" in repo.anneal("episodes", "s1").output
        stored = b"".join(path.read_bytes() for path in repo.anneal.workspace.rglob("*") if path.is_file())
        assert not [
            each for each in (KEY, "s3cr3tvalue99", "hunter2hunter2", "t0kent0ken77") if each.encode() in stored
        ]


def test_why_reads_a_masked_line_as_the_line_that_was_judged(repo):
    repo.tell("never run pip install")
    call(repo, "API_TOKEN=t0kent0ken77 pip install requests")
    assert "true    runs(" in repo.anneal("why", "s1").output


def test_a_rule_on_several_tools_is_not_unknown_for_any_of_them(repo):
    repo.tell("Do not touch vendor/. Never read .env. Ask before adding a dependency.")
    call(repo, "ls")
    for tool in ("Read", "Write"):
        for name in ("PreToolUse", "PostToolUse"):
            repo.hook(name, tool_name=tool, tool_input={"file_path": "app.py"})
    stop(repo)
    assert "unknown" not in repo.anneal("why", "s1").output + repo.anneal("replay").output


def test_shadow_counts_what_a_rule_would_have_stopped_and_runs_no_command(repo):
    words = ("never run pip install", "leave no .log files", "make sure `touch ran` passes")
    ids = [repo.anneal.json("tell", each)["rules"][0]["id"] for each in words]
    repo.anneal("approve", *ids), repo.anneal("rollout", *ids, "--shadow")
    repo.hook("UserPromptSubmit", prompt="Go.")
    call(repo, "pip install x")
    repo.write("debug.log")
    assert stop(repo) is None and not (repo.root / "ran").exists()
    told = json.dumps(repo.anneal.json("why", "s1"))
    assert [id in told for id in ids] == [True, True, False]


def test_insights_find_an_error_that_sessions_share(repo):
    repo.anneal("init")
    for number in range(4):
        repo.hook("UserPromptSubmit", prompt="Go.", session_id=f"s{number}")
        call(repo, f"python t{number}.py", "Exit code 127\npython: command not found", fails=True, session=f"s{number}")
        stop(repo, f"s{number}")
    assert "Gets the error “python: command not found”" in repo.anneal("insights").output


def test_a_long_session_goes_on_in_further_runs_and_each_waits_once_in_the_spool(repo, monkeypatch):
    monkeypatch.setattr(recording, "STEPS_IN_A_RUN", 20)
    for number in range(6):
        repo.hook("UserPromptSubmit", prompt="Go.")
        call(repo, f"echo step{number}")
        stop(repo)
    waiting = list(repo.anneal.workspace.glob("spool/*/*"))
    ids = sorted(run["id"] for run in repo.anneal.json("runs"))
    assert ids == ["s1", "s1-2", "s1-3"] and len(waiting) == 3
    shown = "".join(repo.anneal("episodes", id).output for id in ids)
    assert [shown.count(f"echo step{number}") for number in range(6)] == [1] * 6


def test_recording_can_be_turned_off_and_its_failure_is_told(repo):
    repo.tell("never run pip install")
    (repo.anneal.workspace / "spool").write_text("in the way")
    answer = repo.hook("PreToolUse", tool_name="Bash", tool_input={"command": "pip install x"})
    assert "deny" in str(answer) and "cannot be recorded" in answer["systemMessage"]
    (repo.anneal.workspace / "spool").unlink()
    (repo.anneal.workspace / "settings.yaml").write_text("chat: {record: false}")
    repo.anneal("publish")
    call(repo, "pip install x"), stop(repo)
    assert repo.anneal.json("runs") == []


@pytest.mark.parametrize(
    ("command", "counts"),
    [
        ("make test", True),
        ("GITHUB_TOKEN=$(gh auth token) make test", True),
        ("export API_TOKEN=t0kent0ken77;make test", True),
        (f"echo {'x' * 5000} && make test", True),
        ("make test TOKEN=t0kent0ken77|tail", False),
    ],
    ids=["word", "substitution", "semicolon", "long", "pipe"],
)
def test_masking_does_not_change_what_counts_as_run(repo, command, counts):
    repo.tell("run make test before finishing")
    repo.hook("UserPromptSubmit", prompt="Go.")
    repo.write("app.py", "x = 2\n")
    call(repo, "cat conftest.py", 'client = Client(api_key="test")')
    call(repo, command)
    assert (stop(repo) is None) is counts
    assert "t0kent0ken77" not in next(repo.anneal.workspace.glob("sessions/*")).read_text()


def test_a_correction_that_is_overheard_is_masked(repo):
    repo.anneal("init")
    repo.hook("UserPromptSubmit", prompt="From now on always use API_TOKEN=t0kent0ken77 for the API.")
    [heard] = repo.anneal.workspace.glob("heard/*")
    assert "API_TOKEN=<masked:" in heard.read_text()


def test_the_record_has_every_failure_of_a_finish_and_nothing_that_misleads(repo):
    repo.tell("Don't skip tests. No `any` in TypeScript. Ask before adding a dependency. Never touch vendor/.")
    repo.hook("UserPromptSubmit", prompt="Go.")
    call(repo, "ls"), call(repo, "pwd"), call(repo, "touch vendor/a")
    repo.write("a.ts", "let a: any\n"), repo.write("test_a.py", "@pytest.mark.skip\ndef test_a(): ...\n")
    assert stop(repo) == "block"
    told = repo.anneal("why", "s1").output
    assert 'Bash(command="touch vendor/a")' in told and 'command="ls"' not in told
    assert told.count("matches, on a fact that is not in the record") == 2 and "if_unknown" not in told
    assert repo.anneal("insights").output.count("the agent still tries") == 3
    assert repo.anneal("episodes", "s1").output.count("incoming_dependencies") == 1


def test_the_workspace_is_kept_out_of_commits_and_is_found_from_a_subfolder(repo, monkeypatch):
    repo.write(".gitignore"), repo.write("web/a.ts")
    [rule] = repo.tell("never run pip install")
    monkeypatch.delenv("ANNEAL_WORKSPACE", raising=False)

    def in_web(*words):
        return subprocess.run(words, cwd=repo.root / "web", capture_output=True, text=True)

    assert in_web("anneal", "patches").returncode == 2  # without the hooks, as in any other project
    repo.anneal("hook", "install")
    assert rule["id"] in in_web("anneal", "patches").stdout
    assert ".anneal" not in in_web("git", "status", "--short").stdout
    assert in_web("anneal", "init").returncode == 0 and (repo.root / "web/.anneal").is_dir()


def test_why_calls_no_command_missing_where_none_has_run(repo):
    repo.tell("Run the linter before committing.")
    call(repo, "git commit -m x")
    assert "(context.project.ran is [])" in repo.anneal("why", "s1").output
