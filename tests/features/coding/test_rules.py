import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from anneal import Interceptor
from anneal.adapters.coding import before_finish
from anneal.features.coding import commands
from anneal.features.coding.chat import compiler
from anneal.services.settings import ChatSettings


def test_an_opposite_correction_supersedes_and_a_repeated_one_adds_support(repo):
    [first] = repo.tell("use uv rather than pip")
    [again] = repo.tell("不要用 pip")
    assert (again["id"], again["version"], again["support"]) == (first["id"], 1, 2)
    [second] = repo.tell("use pip instead of uv")
    assert second["supersedes"] == [first["id"]]
    assert (repo.permission(command="pip install x"), repo.permission(command="uv add x")) == (None, "deny")
    repo.tell("use uv, not pip")
    assert (repo.permission(command="pip install x"), repo.permission(command="uv add x")) == ("deny", None)
    repo.tell("you can use pip again")
    assert repo.permission(command="pip install x") is None


def test_the_wanted_command_may_wrap_the_unwanted(repo):
    repo.tell("use uv instead of python")
    assert (repo.permission(command="python a.py"), repo.permission(command="uv run python a.py")) == ("deny", None)


def test_a_figure_set_right_checks_any_agents_replies(repo):
    def kinds(*replies):
        with Interceptor.load(record=False) as interceptor:
            return [interceptor.start("r").before_reply(reply).kind for reply in replies]

    repo.tell("the refund window is 14 days, not 30")
    assert kinds("Refunds are possible for 30 days.", "We have a 30-day refund policy.") == ["block"] * 2
    assert kinds("Refunds: 14 days, not 30 days.", "Shipping takes 30 days.", "Your refund is $30.") == ["allow"] * 3
    repo.tell("The refund window is 30 days, not 14. 退款期限是14天,不是30天")
    assert kinds("Refund within 30 days.", "Refund within 14 days.", "30天内可以退款") == ["allow", "block", "block"]


def test_a_rule_expires(repo):
    repo.tell("never use sudo", "--days", 1)
    assert repo.permission(command="sudo ls") == "deny"
    past = datetime.now(UTC) - timedelta(seconds=1)
    rules = compiler.read(["never use curl", "make sure `touch ran` passes"], ChatSettings(), until=past).rules
    repo.anneal.release(*(rule.patch.to_data() for rule in rules))
    assert repo.permission(command="curl x") is None
    assert repo.failures(exit=0) == []
    assert not (repo.root / "ran").exists()


@pytest.mark.parametrize(("key", "permission"), [("y", "deny"), ("n", None), ("x", None)])
def test_one_key_decides_a_personal_rule(repo, monkeypatch, key, permission):
    monkeypatch.setattr(commands, "_has_keyboard", lambda: True)
    monkeypatch.setattr("typer.getchar", lambda: key)
    repo.anneal("tell", "--personal", "never use sudo")
    assert (Path.home() / ".anneal/anneal.db").exists()
    assert repo.anneal.statuses() == {}
    assert repo.permission(command="sudo ls") == permission


def test_a_transcript_is_searched_once(repo):
    said = [("user", "Fix it. Never use sudo."), ("assistant", "Never use curl."), ("user", "no, that's wrong")]
    lines = [{"type": role, "sessionId": "s", "message": {"content": text}} for role, text in said]
    lines.append({"type": "user", "sessionId": "s", "isSidechain": True, "message": {"content": "Never use wget."}})
    repo.anneal.write("session.jsonl", lines)
    for _ in range(2):
        [rule] = repo.anneal.json("tell", "--transcript", "session.jsonl")["rules"]
        assert (rule["words"], rule["status"], rule["support"]) == ("Never use sudo.", "pending", 1)


def test_a_hint_says_so_and_bad_input_gets_one_line(repo):
    said = repo.anneal("tell", "keep functions short").stdout
    assert "only a hint" in said
    assert "enforce" not in said.lower()
    assert "in words" in repo.anneal.error("tell", "  ")
    assert "days" in repo.anneal.error("tell", "never use sudo", "--days", "nan")
    assert "nothing.jsonl" in repo.anneal.error("tell", "--transcript", "nothing.jsonl")
    assert "no commit" in repo.anneal.error("verify", "--base=--output=x")


def test_the_shell_tool_is_a_setting(repo):
    repo.write(".anneal/settings.yaml", "chat: {tool: shell, argument: cmd}")
    repo.tell("never use sudo")
    assert repo.permission("shell", cmd="sudo ls") == "deny"


def test_only_changed_lines_are_held_to_syntax_rules(repo):
    repo.write("errors.py", "class AppError(Exception): ...\nclass Missing(AppError, KeyError): ...\n")
    repo.commit()
    repo.tell("Every raise must use a subclass of AppError. Never call print().")
    repo.write("app.py", "print('old')\nraise Missing('print(1)')\nraise\n")
    assert repo.failures(exit=0) == []
    repo.write("app.py", "print('old')\nraise ValueError\n")
    repo.write("new file.py", "\nprint(1)\n")
    assert repo.failures() == [["app.py:2"], ["new file.py:2"]]
    repo.commit()
    assert repo.failures(exit=0) == []
    assert repo.failures("--base", "HEAD~") == [["app.py:2"], ["new file.py:2"]]


def test_file_checks_stay_inside_the_project(repo, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "a.log").write_text("# TODO")
    (repo.root / "folder").symlink_to(outside)
    (repo.root / "file.py").symlink_to(outside / "a.log")
    repo.tell("Leave no .log files. Never add TODO comments.")
    assert repo.failures(exit=0) == []
    shutil.rmtree(repo.root / ".git")
    repo.write("b.py", "# TODO")
    assert repo.failures() == [["b.py:1"]]


def test_a_command_is_run_only_once_it_is_in_force(repo):
    repo.write("check.py", "open('ran', 'w'); raise SystemExit('two errors')")
    [rule] = repo.anneal.json("tell", "make sure `python check.py` passes")["rules"]
    repo.anneal("approve", rule["id"])
    repo.anneal("rollout", rule["id"], "--shadow")
    assert repo.failures(exit=0) == []
    assert not (repo.root / "ran").exists()
    repo.anneal("rollout", rule["id"], "--percent", 100)
    assert repo.failures() == [["two errors"]]


def test_other_agents_ask_before_they_finish(repo):
    repo.tell("Leave no .log files. Run the tests before finishing.")
    repo.write("app.py", "x = 1\n")
    assert len(repo.anneal.json("verify")["unchecked"]) == 1
    with Interceptor.load(record=False) as interceptor:
        run = interceptor.start("r")
        assert before_finish(run, repo.root, ran=[]).kind == "block"
        assert before_finish(run, repo.root, ran=["npm test"]).kind == "allow"
        repo.write("a.log")
        assert "a.log" in before_finish(run, repo.root).reason
