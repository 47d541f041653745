"""A session of the hooks is a run like any other."""

import json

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
        call(repo, f"python t{number}.py", "python: command not found", fails=True, session=f"s{number}")
        stop(repo, f"s{number}")
    assert "command not found" in repo.anneal("insights").output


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
