import json
import shutil
import subprocess
import time

import pytest

from anneal.features.coding.chat.checks import ChatCheck, patch_of, with_partners
from anneal.features.coding.claude_code import Hook
from anneal.govern.replay import run_examples
from anneal.model.bundle import FORMAT
from anneal.runtime.bundles.paths import bundle_path, default_pointer
from anneal.services.settings import ChatSettings


class RuledRepository:
    """A git repository on `main`, with rules in force and a turn of the agent begun."""

    def __init__(self, root):
        self.root = root

    def sh(self, line):
        subprocess.run(line, shell=True, cwd=self.root, check=True, capture_output=True)

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text, encoding="utf-8")

    def commit(self, files):
        self.write(files)
        self.sh("git add -A && git commit -m work")

    def enforce(self, kind, subject, other="", **samples):
        """Publish the patches without a review, which would take most of these tests' time."""
        checks = with_partners([ChatCheck(kind, subject, other, "a rule", **samples)])
        patches = [patch_of(check, ChatSettings()) for check in checks]
        assert [finding for patch in patches for finding in run_examples(patch, None)] == []
        releases = [{"patch": patch.to_data(), "version": 1, "percent": 100} for patch in patches]
        bundle = {"format": FORMAT, "releases": releases, "graph": None, "process": "default", "revision": 1}
        bundle |= {"settings": {"returns": 20}, "withdrawn": {}}
        workspace = self.root / ".anneal"
        self.write({bundle_path(workspace, "default"): json.dumps(bundle), default_pointer(workspace): "default"})
        self.hook("UserPromptSubmit", prompt="go")

    def hook(self, name, **fields):
        event = {"session_id": "s", "transcript_path": "", "cwd": str(self.root), "hook_event_name": name} | fields
        answer = Hook(event, self.root, self.root / ".anneal").answer()
        assert "systemMessage" not in answer
        return answer

    def permission(self, tool, **args):
        answer = self.hook("PreToolUse", tool_name=tool, tool_input=args)
        return answer.get("hookSpecificOutput", {}).get("permissionDecision")

    def judges(self, stopped, passed, answer="deny"):
        answers = {line: self.permission("Bash", command=line) for line in (*stopped, *passed)}
        assert answers == dict.fromkeys(stopped, answer) | dict.fromkeys(passed)

    def succeeded(self, line):
        self.hook("PostToolUse", tool_name="Bash", tool_input={"command": line}, tool_response={})

    def edit(self, files):
        """Write the files later than all that has happened, though a file's clock is coarse."""
        began = time.time()
        while True:
            self.write(files)
            if min((self.root / name).stat().st_ctime for name in files) > began:
                return

    def faults(self):
        """The places for which the agent is sent back, or None if it may finish."""
        answer = self.hook("Stop", last_assistant_message="Done.")
        if answer.get("decision") != "block":
            return None
        return sorted(line.strip() for line in answer["reason"].split("\n") if line.startswith("  "))


@pytest.fixture(scope="package")
def pristine(tmp_path_factory):
    repository = RuledRepository(tmp_path_factory.mktemp("pristine"))
    repository.sh("git init -b main --template= && git config user.name tester && git config user.email t@example.com")
    repository.commit({".gitignore": ".anneal/\n*.log\n", "app.py": "x = 1\n"})
    return repository.root


@pytest.fixture
def ruled(pristine, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    return RuledRepository(shutil.copytree(pristine, tmp_path / "project"))
