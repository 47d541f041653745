"""Follow each page as a reader would: its blocks in order, in a folder that has the repository's examples.

A command must exit with 0, unless it ends in a comment such as `# exits with 1`. Output that a `console` block shows,
or a comment after `print(...)`, must appear in that order; `...` stands for any text.
"""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, redirect_stdout
from io import StringIO
from pathlib import Path
from unittest import mock

import pytest

from tests.docs.pages import PAGES, ROOT, SHELL

DOCUMENTED_PORT = "8700"
NEEDS_A_SHELL = re.compile(r"[|&;<>$*`~]")
QUOTED = re.compile(r"""'[^']*'|"[^"$`]*"|\s#.*""")


class Reader:
    """Keeps what lasts from one block to the next: the folder, the environment, Python's names and any server."""

    def __init__(self, anneal, clean_up):
        self.anneal, self.clean_up, self.names = anneal, clean_up, {"__name__": "__main__"}
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = os.environ["ANNEAL_PORT"] = str(listener.getsockname()[1])

    def follow(self, block):
        if block.saved_as:
            Path(block.saved_as).parent.mkdir(parents=True, exist_ok=True)
            Path(block.saved_as).write_text(block.text, encoding="utf-8")
        elif block.language == "python":
            with redirect_stdout(StringIO()) as output:
                exec(compile(block.text.replace(DOCUMENTED_PORT, self.port), block.place, "exec"), self.names)
            assert_shown("\n".join(re.findall(r"print\(.*\)  # (.*)", block.text)), output.getvalue())
        elif block.language in SHELL:
            for command, shown in block.commands():
                assert_shown(shown, self.run(command.replace(DOCUMENTED_PORT, self.port)))

    def run(self, command):
        """Plain `anneal` commands run in this process, which saves a second each. All else goes through bash."""
        code = int(found[1]) if (found := re.search(r"# exits with (\d)", command)) else 0
        words = shlex.split(command, comments=True)
        if words[:2] == ["anneal", "serve"]:
            return self.serve(words)
        if words[0] == "anneal" and not NEEDS_A_SHELL.search(QUOTED.sub("", command)):
            return self.anneal(*words[1:], exit=code).output
        script = f"set -eo pipefail\n{command}\nprintf '\\0'; env -0"
        done = subprocess.run(["bash", "-c", script], input="", capture_output=True, text=True, timeout=120)
        assert done.returncode == code, f"{command}\n{done.stdout}{done.stderr}"
        output, *variables = done.stdout.split("\0")
        os.environ.update(variable.split("=", 1) for variable in variables if variable)
        if variables:
            os.chdir(os.environ["PWD"])
        return output + done.stderr

    def serve(self, words):
        """Start the server, as if in another terminal, and wait until it prints its address."""
        server = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self.clean_up.enter_context(server)
        self.clean_up.callback(server.terminate)
        assert any(self.port in line for line in server.stdout)
        return ""


def assert_shown(shown, output):
    """Spaces and line breaks do not count, since output is wrapped to the terminal."""
    rest = " ".join(output.split())
    for piece in re.split(r"\.\.\.|\n", shown):
        if piece := " ".join(piece.split()):
            _, found, rest = rest.partition(piece)
            assert found, f"the page shows {piece!r}, and the output is:\n{output}"


@pytest.fixture
def reader(bare, monkeypatch, tmp_path_factory):
    for folder in ("examples", "graph_schemas", "patches"):
        shutil.copytree(ROOT / folder, bare.folder / folder)
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text("[user]\nname = tester\nemail = tester@example.com\n")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ANNEAL_")} | {
        "ANNEAL_USER": "tester",
        "ANNEAL_CACHE": str(home / "cache"),
        "HOME": str(home),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "no_proxy": "127.0.0.1",
    }
    monkeypatch.setattr(sys, "path", list(sys.path))
    with mock.patch.dict(os.environ, environment, clear=True), ExitStack() as clean_up:
        yield Reader(bare, clean_up)
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(bare.folder)):
            del sys.modules[name]


def has_something_to_run(page):
    return any(block.language in (*SHELL, "python") and not block.reason_not_run for block in page.blocks)


@pytest.mark.parametrize("page", [page for page in PAGES.values() if has_something_to_run(page)], ids=str)
def test_a_reader_can_follow_the_page(page, reader):
    for block in page.blocks:
        if "durable import engine" in block.text:
            pytest.importorskip("durable.engine")  # it does not import on Python 3.13
        if not block.reason_not_run:
            try:
                reader.follow(block)
            except Exception as error:
                error.add_note(f"in the block at {block.place}")
                raise


def test_output_that_a_page_shows_wrongly_is_noticed():
    assert_shown("Stored ... episodes\nNext", "Stored 13\n  episodes.\nNext: learn")
    for shown in ("Stored 12 episodes", "Next\nStored"):
        with pytest.raises(AssertionError):
            assert_shown(shown, "Stored 13 episodes.\nNext: learn")
