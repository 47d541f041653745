import subprocess
from importlib.util import find_spec
from textwrap import dedent

import pytest

collect_ignore_glob = [] if find_spec("libcst") and find_spec("numpy") else ["test_*.py"]


class Repository:
    def __init__(self, folder):
        self.folder = folder
        self.git("init", "-q")
        self.write({".gitignore": ".anneal\n"})

    def git(self, *args, input=None):
        who = ["-c", "user.name=Tester", "-c", "user.email=tester@example.com", "-c", "commit.gpgsign=false"]
        return subprocess.run(
            ["git", *who, *args], cwd=self.folder, input=input, check=True, capture_output=True
        ).stdout

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).write_text(dedent(text).lstrip("\n"))

    def commit(self, message, files):
        self.write(files)
        self.git("add", ".")
        self.git("commit", "-qm", message)

    def fix(self, name, before, after, message="Fix a crash"):
        self.commit(f"Add {name}", {name: before})
        self.commit(message, {name: after})

    def everything(self):
        files = (path for path in self.folder.rglob("*") if path.is_file() and ".anneal" not in path.parts)
        return {path: path.read_bytes() for path in files}


@pytest.fixture
def repo(anneal):
    """A git repository in the folder of the workspace."""
    return Repository(anneal.folder)
