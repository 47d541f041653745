import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


class Repository:
    """A git repository with a workspace, and Claude Code's side of the hooks."""

    def __init__(self, shell):
        self.anneal, self.root = shell, shell.folder

    def git(self, *arguments):
        identity = ["-c", "user.name=tester", "-c", "user.email=tester@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=self.root, check=True, capture_output=True)

    def write(self, name, text=""):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text, encoding="utf-8")

    def commit(self):
        self.git("add", ".")
        self.git("commit", "-m", "work")

    def tell(self, words, *flags):
        return self.anneal.json("tell", words, "--yes", *flags)["rules"]

    def failures(self, *flags, exit=1):
        return [failure["places"] for failure in self.anneal.json("verify", *flags, exit=exit)["failures"]]

    def event(self, name, fields):
        return {"session_id": "s1", "transcript_path": "", "cwd": str(self.root), "hook_event_name": name} | fields

    def hook(self, name, **fields):
        """In this process, which is quicker."""
        from anneal.features.coding.claude_code import Hook

        return Hook(self.event(name, fields), self.root, self.anneal.workspace).answer()

    def process(self, name, **fields):
        """The installed command, through a shell, as Claude Code runs it."""
        settings = json.loads((self.root / ".claude/settings.local.json").read_text())
        command = settings["hooks"][name][-1]["hooks"][0]["command"]
        event = json.dumps(self.event(name, fields))
        done = subprocess.run(command, shell=True, input=event, capture_output=True, text=True, cwd=self.root)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout or "{}")

    def permission(self, tool="Bash", **args):
        answer = self.hook("PreToolUse", tool_name=tool, tool_input=args)
        return answer.get("hookSpecificOutput", {}).get("permissionDecision")


@pytest.fixture
def repo(anneal, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    repository = Repository(anneal)
    repository.git("init")
    repository.write(".gitignore", ".anneal/\n.claude/\n*.log\n")
    repository.write("app.py", "print('old')\n")
    repository.commit()
    return repository
