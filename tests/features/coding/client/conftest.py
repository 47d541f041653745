"""The real Claude Code, with a simulated model. It runs only in a network namespace with nothing but loopback."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from anneal.model.trajectory import text_of

STAGE = Path(__file__).with_name("stage.py")
ISOLATED = ("unshare", "--map-root-user", "--net")


class Performance:
    """What the user was shown, and what each agent was told."""

    def __init__(self, printed):
        self.shown, self.sent = printed["shown"], printed["sent"]
        self.session = self.shown[-1]["session_id"]
        self.notices = [message["content"] for message in self.shown if message.get("subtype") == "informational"]

    def _parts(self, agent):
        contents = [message["content"] for message in self.sent[agent] if message["role"] != "assistant"]
        return [part for each in contents for part in (each if isinstance(each, list) else [{"text": each}])]

    def returns(self, agent="main"):
        """The reason of each time that it was sent back."""
        texts = [part.get("text", "") for part in self._parts(agent)]
        return [text for text in texts if "Stop hook feedback:" in text]

    def results(self, agent="main"):
        return [text_of(part["content"]) for part in self._parts(agent) if part.get("type") == "tool_result"]


@pytest.fixture(scope="session")
def client():
    if not shutil.which("unshare"):
        pytest.skip("there is no `unshare` to keep Claude Code off the network")
    if (tried := subprocess.run([*ISOLATED, "true"], capture_output=True, text=True)).returncode:
        pytest.skip(f"the kernel refuses a network namespace: {tried.stderr.strip()}")
    package = find_spec("claude_agent_sdk")
    assert package, "claude-agent-sdk is in the dev group, which `make test` installs"
    return Path(package.origin).parent / "_bundled/claude"


@pytest.fixture
def claude(client, repo):
    """Plays turns in `repo`, which has the hooks."""
    repo.anneal("hook", "install")

    def play(*turns, sub_agents=None, folder=".", flags=(), **variables):
        environment = {name: os.environ[name] for name in ("HOME", "PATH", "PYTHONPATH")} | variables
        environment |= {"XDG_RUNTIME_DIR": scratch, "TMPDIR": scratch, "CLAUDE_CODE_TMPDIR": scratch}
        scene = {"client": str(client), "turns": turns, "sub_agents": sub_agents or {}, "flags": flags}
        done = subprocess.run(
            [*ISOLATED, sys.executable, "-I", STAGE],
            input=json.dumps(scene | {"environment": environment}),
            cwd=repo.root / folder,
            env={"PATH": os.environ["PATH"]},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return Performance(json.loads(done.stdout))

    with TemporaryDirectory() as scratch:  # short enough for a socket; the hooks' process ends when it is removed
        yield play
