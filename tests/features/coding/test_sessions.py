"""Unchecked work, worktrees and failures of the hooks themselves, with Claude Code's side played."""

import json
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from anneal.features.coding import judge, outcomes, project
from anneal.runtime import llm

NO_LOGGING = "never add `console.log`"


def edit(repo, name="ui.js", text="console.log(1)\n"):
    time.sleep(0.02)  # a file's clock is coarse
    repo.write(name, text)
    time.sleep(0.02)


def said(repo, *texts):
    """Adds the agent's messages to a transcript, and gives the field that names it."""
    with (path := Path.home() / "transcript.jsonl").open("a") as file:
        for text in texts:
            record = {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}
            print(json.dumps(record | {"timestamp": datetime.now(UTC).isoformat()}), file=file)
    return {"transcript_path": str(path)}


def ran(repo, command, response=None, **fields):
    return repo.hook("PostToolUse", tool_name="Bash", tool_input={"command": command}, tool_response=response, **fields)


def notify(repo, summary="completed (exit code 0)"):
    text = f"<tool-use-id>t1</tool-use-id>\n<summary>Never use pip {summary}</summary>\n"
    return repo.hook("UserPromptSubmit", prompt=f"<task-notification>\n{text}</task-notification>")


def test_an_edit_counts_until_a_finish_has_checked_it(repo):
    repo.tell(NO_LOGGING)
    repo.hook("UserPromptSubmit", prompt="go")
    edit(repo)
    repo.commit()
    assert notify(repo) == {}
    transcript = said(repo, "Next, the tests.")
    edit(repo, "mine.js")
    repo.hook("UserPromptSubmit", prompt="wait", **transcript)
    repo.hook("SessionEnd", **transcript)
    repo.hook("UserPromptSubmit", prompt="go on", session_id="s2")
    reasons = [repo.hook("Stop", session_id="s2").get("reason") for _ in range(4)]
    assert reasons[0].endswith("]\n  ui.js") or "ui.js:1" in reasons[0]
    assert "mine.js" not in reasons[0]
    repo.hook("UserPromptSubmit", prompt="leave it", session_id="s2")
    assert repo.hook("Stop", session_id="s2") == {}


def test_a_worktree_elsewhere_is_checked_only_if_the_session_worked_in_it(repo, tmp_path_factory):
    repo.tell(NO_LOGGING)
    ours, theirs = (tmp_path_factory.mktemp("trees") / name for name in ("ours", "theirs"))
    repo.hook("UserPromptSubmit", prompt="go")
    for tree in (ours, theirs):
        repo.git("worktree", "add", tree)
        edit(repo, tree / "ui.js")
    ran(repo, f"cat {theirs}/ui.js; cd {ours} && python generate.py")
    reason = repo.hook("Stop")["reason"]
    assert (f"In {ours}:" in reason, str(theirs) in reason) == (True, False)
    repo.git("worktree", "remove", "--force", ours)
    assert repo.hook("Stop") == {}


def test_a_running_sub_agents_worktree_is_left_to_it(repo):
    repo.tell(NO_LOGGING)
    repo.hook("UserPromptSubmit", prompt="go")
    repo.git("worktree", "add", ".claude/worktrees/a")
    agent = {"agent_id": "a", "cwd": str(repo.root / ".claude/worktrees/a")}
    edit(repo, ".claude/worktrees/a/ui.js")
    ran(repo, "python generate.py", **agent)
    assert repo.hook("Stop", background_tasks=[{"id": "a", "status": "running"}]) == {}
    assert repo.hook("SubagentStop", agent_id="summary") == {}
    edit(repo, ".claude/worktrees/a/big.js", "1\n" * 2**20)
    assert repo.hook("SubagentStop", **agent).keys() == {"decision", "reason"}
    (repo.root / ".claude/worktrees/a/big.js").unlink()
    answer = repo.hook("Stop", background_tasks=[])
    assert (answer["decision"], "big.js" in answer["systemMessage"]) == ("block", True)
    assert "systemMessage" not in repo.hook("UserPromptSubmit", prompt="go")


def test_the_commands_act_on_the_project_from_a_subfolder_and_from_a_worktree(repo, monkeypatch):
    repo.write("src/a.py")
    repo.commit()
    monkeypatch.chdir(repo.root / "src")
    repo.anneal("hook", "install")
    repo.tell(NO_LOGGING)
    edit(repo)
    assert "ui.js" in repo.failures()[0][0]
    assert [path.name for path in Path.cwd().iterdir()] == ["a.py"]
    assert (repo.root / ".claude/settings.local.json").exists()
    repo.git("worktree", "add", ".claude/worktrees/a")
    edit(repo, ".claude/worktrees/a/other.js")
    monkeypatch.chdir(repo.root / ".claude/worktrees/a/src")
    [[place]] = repo.failures()
    assert place.startswith("other.js")


def test_a_command_counts_once_its_own_success_is_known(repo):
    repo.tell("run pytest before finishing")
    repo.hook("UserPromptSubmit", prompt="go")
    edit(repo)
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(outcomes, "repair_advice", lambda *_: None)
        for command in ("pytest | tail", "pytest || true", "pytest; echo $?", "pytest --collect-only", "pytest &"):
            ran(repo, command)
        ran(repo, "pytest && grep x y", {"returnCodeInterpretation": "No matches found"})
        ran(repo, "pytest", {"backgroundTaskId": "b1"}, tool_use_id="t1")
    notify(repo, "failed with exit code 1")
    assert "set -o pipefail" in repo.hook("Stop")["reason"]
    notify(repo)
    assert repo.hook("Stop") == {}


def test_a_command_counts_only_for_the_checkout_that_it_ran_in(repo, tmp_path_factory):
    repo.tell("run make lint before finishing")
    repo.hook("UserPromptSubmit", prompt="go")
    edit(repo)
    repo.git("worktree", "add", tree := tmp_path_factory.mktemp("trees") / "page")
    edit(repo, tree / "ui.js")
    ran(repo, f"cd {tree.parent} && make lint")
    ran(repo, f"cd {tree} && make lint")
    reason = repo.hook("Stop")["reason"]
    assert (reason.count("The user said"), str(tree) in reason) == (1, False)
    call = {"tool_name": "Bash", "tool_input": {"command": "cd .. && make lint"}, "tool_use_id": "t1"}
    repo.hook("PreToolUse", **call, cwd=str(repo.root / "src"))
    repo.hook("PostToolUse", **call)
    assert repo.hook("Stop") == {}


def test_an_earlier_message_sends_the_agent_back_once(repo):
    repo.tell('never say "absolutely right"')
    said(repo, "Before the rule, you were absolutely right.")
    repo.hook("UserPromptSubmit", prompt="go")
    assert repo.hook("Stop", **said(repo, "Looking.", "Done.")) == {}
    repo.hook("UserPromptSubmit", prompt="go")
    assert "earlier in this turn" in repo.hook("Stop", **said(repo, "Absolutely right!", "Done."))["reason"]
    assert repo.hook("Stop", **said(repo, "I take that back.")) == {}


@pytest.mark.parametrize("damaged", ["personal", "project's", "missing"])
def test_damaged_rules_leave_the_others_on_and_are_reported_once_a_turn(repo, damaged):
    repo.tell("never run make deploy")
    repo.tell("never run make deploy", "--personal")
    for file in ((Path.home() if damaged == "personal" else repo.root) / ".anneal/bundles").iterdir():
        file.write_text("{")
    if damaged == "missing":
        shutil.rmtree(repo.anneal.workspace)
    for _ in range(2):
        assert "rules are off" in repo.hook("UserPromptSubmit", prompt="go")["systemMessage"]
        answer = repo.hook("PreToolUse", tool_name="Bash", tool_input={"command": "make deploy"})
        assert (answer["hookSpecificOutput"]["permissionDecision"], answer.get("systemMessage")) == ("deny", None)
    if damaged == "personal":
        assert "personal rules are off" in repo.anneal("verify").stdout


def test_a_judgment_is_made_in_parts_and_one_that_fails_is_reported_and_tried_again(repo, monkeypatch):
    rule = {"id": "plain", "scope": {"finish": True}, "when": 'not context.project.judged["m"]["Be plain"]'}
    repo.anneal.release(rule | {"if_unknown": "skip", "do": {"block": "Be plain."}})

    def limited(*_):
        raise llm.ModelError("429: too many requests")

    def simulated(messages, _):
        assert len(messages[1]["content"]) <= judge.MAX_WORK
        return {"keeps": "fancy" not in messages[1]["content"], "why": "It is fancy."}

    repo.hook("UserPromptSubmit", prompt="go")
    edit(repo, text="plain\n" * 20_000 + "fancy\n")
    monkeypatch.setattr(llm, "model_named", lambda _: limited)
    assert "[plain] was not checked: 429" in repo.hook("Stop")["systemMessage"]
    monkeypatch.setattr(llm, "model_named", lambda _: simulated)
    repo.hook("UserPromptSubmit", prompt="go on")
    assert "It is fancy" in repo.hook("Stop")["reason"]
    edit(repo, text="plain\n" * 110_000)
    assert "10 parts of 60,000 characters" in repo.hook("Stop")["systemMessage"]


def test_a_failure_of_git_of_the_log_or_of_the_hook_is_reported(repo, monkeypatch):
    repo.tell(f"{NO_LOGGING}. Never run git push.")
    repo.hook("UserPromptSubmit", prompt="go")
    edit(repo)
    repo.write(".git/index", "damaged")
    answer = repo.hook("Stop")
    assert (answer.keys(), "git" in answer["systemMessage"]) == ({"systemMessage"}, True)
    monkeypatch.setattr(project.Project, "prefetch", lambda _: 1 / 0)
    assert "ZeroDivisionError" in repo.hook("Stop")["systemMessage"]
    shutil.rmtree(repo.anneal.workspace / "sessions")
    repo.write(".anneal/sessions")
    assert repo.permission(command="git push") == "deny"
    assert "log cannot be kept" in repo.hook("UserPromptSubmit", prompt="go")["systemMessage"]


def test_settings_without_the_newer_events_are_pointed_out_once(repo):
    repo.anneal("hook", "install")
    assert repo.hook("UserPromptSubmit", prompt="go", session_id="s0") == {}
    settings = json.loads((path := repo.root / ".claude/settings.local.json").read_text())
    del settings["hooks"]["SubagentStop"]
    path.write_text(json.dumps(settings))
    assert "anneal hook install" in repo.hook("UserPromptSubmit", prompt="go")["systemMessage"]
    assert repo.hook("UserPromptSubmit", prompt="go") == {}


@pytest.mark.parametrize(
    ("move", "commits_first"),
    [("switch", False), ("merge", False), ("merge --no-ff", False), ("merge", True), ("rebase", True)],
)
def test_the_commits_of_others_are_not_the_agents_work(repo, monkeypatch, move, commits_first):
    repo.tell(NO_LOGGING)
    repo.git("switch", "-c", "theirs")
    with monkeypatch.context() as earlier:
        earlier.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00")
        edit(repo, "theirs.js"), repo.commit()
    repo.git("switch", "-")
    repo.hook("UserPromptSubmit", prompt="Catch up.")
    if commits_first:
        edit(repo, "mine.js"), repo.commit()
    time.sleep(0.02)
    repo.git(*move.split(), "theirs"), ran(repo, f"git {move} theirs")
    if not commits_first:
        assert repo.hook("Stop") == {}
        edit(repo, "mine.js"), repo.commit()
    reason = repo.hook("Stop")["reason"]
    assert "mine.js" in reason and "theirs.js" not in reason
