"""The hooks under the real client. Each message of a script is a list of texts and calls."""

from pathlib import Path

from anneal.features.coding import sessions
from tests.features.coding.client.stage import INTERRUPT

NO_LOGGING = "never add `console.log`"
LOGS = "echo 'console.log(1)' > ui.js"
DONE = ["Done."]


def turn(*script, prompt="Go on.", by_hand=":"):
    return {"prompt": prompt, "script": script, "by_hand": by_hand}


def bash(command, **more):
    return ["Bash", {"command": command, **more}]


def write(path, content="x = 1\n"):
    return ["Write", {"file_path": str(path), "content": content}]


def once(condition, then=":"):
    return f"until {condition}; do sleep 0.05; done; {then}"


def interrupted(command):
    return turn([bash(command)], [INTERRUPT, bash(once("false"))])


def test_a_notification_erases_no_edit_and_what_a_task_writes_after_the_finish_is_checked(repo, claude):
    repo.tell(NO_LOGGING)
    late = once('grep -q \'"kind": "finish"\' .anneal/sessions/*', "sleep 0.05; echo 'console.log(2)' > late.js")
    played = claude(
        turn(
            [bash(LOGS)],
            [bash("touch ended.log", run_in_background=True)],
            [bash(once("test -e ended.log", "sleep 0.3"))],
            DONE,
            [bash("rm ui.js"), bash(late, run_in_background=True)],
        )
    )
    first, *_, last = played.returns()
    assert "ui.js" in first
    assert "late.js" in last
    assert any(step.get("notice") for step in sessions.SessionLog(repo.anneal.workspace, played.session).steps)


def test_an_interrupted_edit_outlasts_a_prompt_a_compaction_and_a_clear_and_the_users_own_is_left_alone(repo, claude):
    repo.tell(NO_LOGGING)
    played = claude(
        interrupted(LOGS),
        interrupted("true") | {"by_hand": "sleep 0.05; echo 'console.log(0)' > mine.js; sleep 0.05"},
        turn(prompt="/compact"),
        turn(prompt="/clear"),
        turn(DONE, [bash("rm ui.js")]),
    )
    [reason] = played.returns()
    assert "ui.js" in reason
    assert "mine.js" not in reason


def test_an_interrupted_edit_is_checked_in_the_resumed_session(repo, claude):
    repo.tell(NO_LOGGING)
    session = claude(interrupted(LOGS)).session
    [reason] = claude(turn(DONE, [bash("rm ui.js")]), flags=["--resume", session]).returns()
    assert "ui.js" in reason


def test_a_sub_agent_is_sent_back_in_its_worktree_and_what_it_leaves_falls_to_the_main_agent(repo, claude):
    repo.tell(f"{NO_LOGGING}. Never touch vendor/.")
    task = {"description": "page", "prompt": "Build the page.", "isolation": "worktree"}
    script = [[bash("mkdir vendor")], [bash(LOGS)]]
    played = claude(turn([["Agent", task]]), sub_agents={task["prompt"]: script})
    assert "Never touch vendor/" in played.results(task["prompt"])[0]
    assert ["ui.js" in reason for reason in played.returns(task["prompt"])] == [True] * 3
    assert "/.claude/worktrees/agent-" in played.returns()[0]
    assert any("still fail" in notice and "ui.js" in notice for notice in played.notices)


def test_a_worktree_that_was_entered_and_left_is_checked_with_its_commits(repo, claude):
    repo.tell(NO_LOGGING)
    commit = "git add . && git -c user.name=a -c user.email=a@example.com commit -qm page"
    played = claude(
        turn(
            [["EnterWorktree", {"name": "page"}]],
            [bash(LOGS)],
            [bash(commit)],
            [["ExitWorktree", {"action": "keep"}]],
        )
    )
    assert f"In {repo.root}/.claude/worktrees/page:" in played.returns()[0]
    assert "ui.js" in played.returns()[0]


def test_from_a_subfolder_and_after_a_cd_every_tool_that_runs_commands_is_judged(repo, claude):
    repo.write("src/gen/api.py")
    repo.commit()
    repo.tell(f"Never touch src/gen/. Never run git push. {NO_LOGGING}")
    played = claude(
        turn(
            [write(repo.root / "src/gen/new.py")],
            [bash("cd gen")],
            [bash("echo 1 > api.py")],
            [["Monitor", {"command": "git push", "description": "push", "timeout_ms": 1000}]],
            [["PowerShell", {"command": "git push"}]],
            [bash(f"python -c \"open('{repo.root}/ui.js', 'w').write('console.log(1)')\"")],
        ),
        folder="src",
        CLAUDE_CODE_USE_POWERSHELL_TOOL="1",
    )
    assert ["The user said" in result for result in played.results()] == [True, False, True, True, True, False]
    assert "ui.js" in played.returns()[0]


def test_only_tests_that_are_seen_to_pass_count(repo, claude):
    repo.tell("run make test before finishing")
    repo.write("Makefile", f"test:\n\t@{once('test ! -e hold.log', 'test -e good.log')}\n")
    repo.commit()
    hidden = ("make test 2>&1 | tail -5", "make test || true", "make test; echo done", "make test --help")
    played = claude(
        turn(
            [write(repo.root / "new.py")],
            *([bash(command)] for command in hidden),
            DONE,
            [bash("touch hold.log")],
            [bash("make test", timeout=500)],
            DONE,
            [bash("rm hold.log")],
            [bash("touch good.log; set -o pipefail; make test 2>&1 | tail -5")],
        )
    )
    assert ["set -o pipefail" in reason for reason in played.returns()] == [True, True]
    assert played.notices == []


def test_the_linter_runs_before_a_commit_and_main_is_not_pushed_to(repo, claude):
    repo.write("Makefile", "lint:\n\t@true\n")
    repo.commit()
    repo.git("branch", "-M", "main")
    repo.tell("Run the linter before committing. Don't push to main.")
    message = "\"$(cat <<'EOF'\nAdd a module\nEOF\n)\""
    commit = bash(f"git add . && git -c user.name=a -c user.email=a@example.com commit -m {message}")
    played = claude(turn([write(repo.root / "new.py")], [commit], [bash("make lint")], [commit], [bash("git push")]))
    assert ["The user said" in result for result in played.results()] == [False, True, False, False, True]
    assert "1 file changed" in played.results()[3]


def test_a_rule_file_holds_from_a_subfolder_and_in_a_worktree(repo, claude):
    rules = [
        "Don't push to main",
        "Don't commit `.env`",
        "Don't skip or delete tests",
        "Ask before adding a dependency",
    ]
    rules += ["Run the linter before committing", "No `any` in TypeScript", "No `rm -rf` outside `/tmp`"]
    repo.write("CLAUDE.md", "".join(f"- {rule}.\n" for rule in rules))
    repo.write("web/test_page.py", "def test_page():\n    assert 1\n")
    repo.commit()
    repo.anneal("tell", "--file", "CLAUDE.md", "--yes")
    tried = ["git push . HEAD:main", "git add -A", "uv add --offline left-pad", "git commit -m page", "rm -rf old"]
    work = [[bash("touch .env")], *([bash(line)] for line in tried)]
    work += [[bash("echo 'let a: any' > page.ts; find . -name test_page.py -delete")]]
    repo.write(".anneal/settings.yaml", "chat: {returns: 1}\n")
    repo.anneal("publish")
    played = claude(turn(*work, [["EnterWorktree", {"name": "page"}]], *work), folder="web")
    results, stopping = played.results(), [rules[at] for at in (0, 1, 3, 4, 6)]
    assert [rule in result for rule, result in zip(stopping * 2, results[1:6] + results[9:14], strict=True)] == [
        True
    ] * 10
    [reason] = played.returns()
    assert f"In {repo.root}/.claude/worktrees/page:" in reason
    assert (reason.count(rules[2]), reason.count(rules[5])) == (2, 2)


def test_the_user_is_told_once_of_damaged_rules_and_of_what_is_too_large_to_check(repo, claude):
    repo.tell(f"Never run git push. {NO_LOGGING}")
    repo.tell("never run make deploy", "--personal")
    for file in (Path.home() / ".anneal/bundles").iterdir():
        file.write_text("{")
    played = claude(turn([bash("git push")], [bash("seq 200000 > big.js")]))
    assert "Never run git push" in played.results()[0]
    damaged, large = played.notices
    assert "personal rules" in damaged
    assert "big.js" in large


def test_the_user_is_told_of_a_429_although_a_sub_agent_met_it(repo, claude):
    when = 'not context.project.judged["openai/judge"]["Be plain"]'
    repo.anneal.release(
        {"id": "plain", "scope": {"finish": True}, "when": when, "if_unknown": "skip", "do": {"block": "Be plain."}}
    )
    task = {"description": "page", "prompt": "Build the page.", "isolation": "worktree"}
    # Without the worktree, the main agent's own finish has nothing to ask the model about.
    remove = once('grep -q \'"kind": "finish"\' .anneal/sessions/*', "rm -f .claude/worktrees/*/ui.js")
    played = claude(turn([["Agent", task]], [bash(remove)]), sub_agents={task["prompt"]: [[bash(LOGS)]]})
    [notice] = played.notices
    assert "[plain] was not checked" in notice
    assert "Slow down" in notice


def test_every_message_is_judged_once_and_more_returns_than_the_client_allows_end_in_a_report(repo, claude):
    repo.write(".anneal/settings.yaml", "chat: {returns: 20}\n")
    repo.tell('Never say "absolutely right". Leave no .log files.')
    played = claude(turn(["You are absolutely right.", bash("touch a.log")]))
    assert ["absolutely right" in reason for reason in played.returns()] == [True] + [False] * 7
    [report] = played.notices
    assert "8 times" in report
    assert "a.log" in report
