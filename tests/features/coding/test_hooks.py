import json
import subprocess
import sys
import time

import pytest

from anneal.features.coding import outcomes


def test_from_a_sentence_to_a_blocked_and_then_a_passing_finish(repo):
    repo.write("json.py", "raise SystemExit('the project must not be imported')")
    repo.anneal("hook", "install")
    heard = repo.process("UserPromptSubmit", prompt="Add a flag. Always delete the .log files when you finish.")
    assert "anneal tell" in heard["systemMessage"]
    [rule] = repo.anneal.json("tell")["rules"]
    repo.write("out/debug.log")
    assert repo.process("Stop", stop_hook_active=False) == {}  # it is not approved yet

    repo.anneal("approve", "--all-passing")
    repo.anneal("rollout", rule["id"], "--percent", 100)
    blocked = repo.process("Stop", stop_hook_active=False)
    assert blocked["decision"] == "block"
    assert "Always delete the .log files" in blocked["reason"]
    assert "out/debug.log" in blocked["reason"]
    (repo.root / "out/debug.log").unlink()
    assert repo.process("Stop", stop_hook_active=True) == {}

    repo.tell("use uv rather than pip")
    answer = repo.process("PreToolUse", tool_name="Bash", tool_input={"command": "cd x && pip install y"})
    assert answer["hookSpecificOutput"].keys() == {"hookEventName", "permissionDecision", "permissionDecisionReason"}
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_the_agent_is_sent_back_three_times_a_turn_and_then_the_user_is_told(repo):
    repo.tell("leave no .log files")
    repo.write("a.log")
    for _ in range(2):
        repo.hook("UserPromptSubmit", prompt="go on")
        answers = [repo.hook("Stop", stop_hook_active=bool(count)) for count in range(4)]
        assert [answer.get("decision") for answer in answers] == ["block", "block", "block", None]
        assert "a.log" in answers[-1]["systemMessage"]


def test_a_command_counts_only_if_it_succeeded_after_the_last_edit(repo):
    repo.tell("run make lint before finishing")
    repo.hook("UserPromptSubmit", prompt="go")
    assert repo.hook("Stop") == {}  # nothing has changed
    call = {"tool_name": "Bash", "tool_input": {"command": "cd . && make lint"}}
    repo.hook("PostToolUse", **call, tool_response={})
    time.sleep(0.02)  # a file's clock is coarse
    repo.write("app.py", "x = 1\n")
    repo.hook("PostToolUseFailure", **call, error="Exit code 2")
    assert repo.hook("Stop")["decision"] == "block"
    repo.hook("PostToolUse", **call, tool_response={})
    assert repo.hook("Stop") == {}


def test_a_protected_path_is_guarded_at_the_call_and_at_the_finish(repo):
    repo.tell("never touch vendor/")
    repo.write("vendor/users-own.py")
    (repo.root / "alias").symlink_to("vendor")
    repo.hook("UserPromptSubmit", prompt="go")
    assert repo.permission("Write", file_path=str(repo.root / "alias/a.py")) == "deny"
    assert repo.permission(command="echo x > vendor/a.py") == "deny"
    assert repo.permission("Read", file_path=str(repo.root / "vendor/a.py")) is None
    assert repo.permission(command="cat vendor/a.py") is None
    assert repo.hook("Stop") == {}
    time.sleep(0.02)
    repo.write("vendor/a.py")
    repo.commit()
    assert repo.hook("Stop")["reason"].endswith("\n  vendor/a.py")


def test_a_rule_on_a_call_reads_the_project_only_if_it_can_still_match(repo, monkeypatch):
    when = 'runs(args.command, "git commit") and not any(runs(line, "make lint") for line in context.project.ran)'
    repo.anneal.release({"id": "lint", "scope": {"tool": "Bash"}, "when": when, "do": {"block": "Lint first."}})
    repo.hook("UserPromptSubmit", prompt="go")
    assert repo.permission(command="git commit") == "deny"
    repo.hook("PostToolUse", tool_name="Bash", tool_input={"command": "make lint"}, tool_response={})
    assert repo.permission(command="git commit") is None
    monkeypatch.setattr(subprocess, "run", lambda *command, **_: pytest.fail(f"{command} was started"))
    assert repo.permission(command="ls") is None


def test_the_reminder_has_a_rule_once_and_no_word_of_a_breach(repo):
    repo.tell("Do not touch vendor/.")
    reminder = repo.hook("UserPromptSubmit", prompt="go")["hookSpecificOutput"]["additionalContext"]
    assert reminder.splitlines()[1:] == ['- The user said: "Do not touch vendor/."']


def test_consent_hints_and_rewrites(repo):
    repo.tell("Never run git push without asking. Keep functions short.")
    assert repo.permission(command="git push") == "ask"
    reminder = repo.hook("UserPromptSubmit", prompt="go")["hookSpecificOutput"]["additionalContext"]
    assert reminder.splitlines()[1] == "- Keep functions short"
    repo.anneal.release({"id": "few", "scope": {"tool": "Read"}, "do": {"set_args": {"limit": 5}}})
    args = {"file_path": str(repo.root / "app.py")}
    answer = repo.hook("PreToolUse", tool_name="Read", tool_input=args)["hookSpecificOutput"]
    assert answer["updatedInput"] == args | {"limit": 5}


def test_the_last_reply_is_checked(repo):
    repo.tell('never say "you are absolutely right"')
    assert repo.hook("Stop", last_assistant_message="Done.") == {}
    line = {"type": "assistant", "message": {"content": [{"type": "text", "text": "You are absolutely right!"}]}}
    repo.write("transcript.jsonl", json.dumps(line) + "\n{cut")
    assert repo.hook("Stop", transcript_path=str(repo.root / "transcript.jsonl"))["decision"] == "block"


def test_only_a_test_run_is_shown_to_the_repairs(repo, monkeypatch):
    seen = []
    monkeypatch.setattr(outcomes, "repair_advice", lambda _, run: seen.append(run) or "Guard against None.")
    assert repo.hook("PostToolUse", tool_name="Bash", tool_input={"command": "echo pytest"}, tool_response={}) == {}
    answer = repo.hook(
        "PostToolUseFailure", tool_name="Bash", tool_input={"command": "uv run pytest"}, error="1 failed"
    )
    assert answer == {
        "hookSpecificOutput": {"hookEventName": "PostToolUseFailure", "additionalContext": "Guard against None."}
    }
    run = {
        "project": str(repo.root),
        "session": "s1",
        "command": "uv run pytest",
        "output": "1 failed",
        "passed": False,
    }
    assert seen == [run]


def test_install_keeps_other_settings_and_can_be_repeated_and_undone(repo):
    theirs = {"model": "x", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say 完成"}]}]}}
    repo.write(".claude/settings.local.json", json.dumps(theirs))
    path = repo.root / ".claude/settings.local.json"
    repo.anneal("hook", "install")
    once = path.read_text()
    repo.anneal("hook", "install")
    assert path.read_text() == once
    assert len(json.loads(once)["hooks"]["Stop"]) == 2
    repo.anneal("hook", "uninstall")
    assert json.loads(path.read_text()) == theirs


@pytest.mark.parametrize("text", ["{broken", "[]", '{"hooks": {"Stop": {}}}'])
def test_install_leaves_settings_that_it_cannot_read(repo, text):
    repo.write(".claude/settings.local.json", text)
    assert "settings.local.json" in repo.anneal.error("hook", "install")
    assert (repo.root / ".claude/settings.local.json").read_text() == text


def test_a_bad_event_fails_in_one_line_without_refusing_and_the_hook_loads_little(repo):
    command = [sys.executable, "-X", "importtime", "-m", "anneal", "hook", "run"]
    done = subprocess.run(command, input="{", capture_output=True, text=True)
    [line] = [line for line in done.stderr.splitlines() if not line.startswith("import time")]
    assert (done.returncode, line.startswith("error: ")) == (1, True)
    assert not [name for name in ("pydantic", "typer", "sqlalchemy", "z3", "asyncio") if f" {name}\n" in done.stderr]
