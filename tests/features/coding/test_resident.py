"""The process that stays between hooks, with the installed command."""

import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import anneal as package

PIP = {"tool_name": "Bash", "tool_input": {"command": "pip install x"}}


@pytest.fixture
def sockets(repo, monkeypatch):
    """Where the processes listen. They end when it is removed."""
    with TemporaryDirectory() as folder:  # a socket's path may have only about 100 characters
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        monkeypatch.setenv("ANNEAL_HOOK_RESIDENT", "1")
        repo.anneal("hook", "install")
        repo.tell("never run pip install")
        yield Path(folder, f"anneal-{os.getuid()}")


def decision(repo):
    return repo.process("PreToolUse", **PIP).get("hookSpecificOutput", {}).get("permissionDecision")


def resident(sockets):
    """Its process id, as the parent of the fork that answers."""
    [address] = sockets.iterdir()
    with socket.socket(socket.AF_UNIX) as link:
        link.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        link.connect(str(address))
        [(_, _, credentials)] = link.recvmsg(1, 64)[1]
        return int(status(struct.unpack("3i", credentials)[0])[1])


def status(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return ["Z"]


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def imported_by_hook(repo):
    command = [sys.executable, "-X", "importtime", "-P", "-m", "anneal", "hook", "run"]
    event = json.dumps(repo.event("PreToolUse", PIP))
    done = subprocess.run(command, input=event, capture_output=True, text=True, cwd=repo.root)
    assert "deny" in done.stdout
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_later_hooks_load_nothing_and_still_follow_the_rules_and_their_environment(repo, sockets, monkeypatch):
    assert "anneal.runtime.run" in imported_by_hook(repo)
    pid = resident(sockets)
    assert not {"anneal.runtime.run", "typing", "pathlib", "re"} & imported_by_hook(repo)
    repo.tell("you can use pip again")
    assert decision(repo) is None
    repo.tell("make sure `printenv ONLY_NOW` passes")
    repo.write("app.py", "x = 1\n")
    assert repo.process("Stop")["decision"] == "block"
    monkeypatch.setenv("ONLY_NOW", "1")
    assert repo.process("Stop") == {}
    assert resident(sockets) == pid
    shutil.rmtree(repo.anneal.workspace)
    wait_until(lambda: status(pid)[0] == "Z")


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_hook_does_the_work_itself_when_the_process_is_dead_or_stuck(repo, sockets, blow):
    assert decision(repo) == "deny"
    os.kill(pid := resident(sockets), blow)
    try:
        assert decision(repo) == "deny"
        assert resident(sockets) != pid
    finally:
        if blow == signal.SIGSTOP:
            os.kill(pid, signal.SIGCONT)
    wait_until(lambda: status(pid)[0] == "Z")


def test_an_upgrade_ends_the_process_before_it_answers(repo, sockets, monkeypatch, tmp_path_factory):
    copy = shutil.copytree(Path(package.__file__).parent, tmp_path_factory.mktemp("installed") / "anneal")
    monkeypatch.setenv("PYTHONPATH", str(copy.parent))
    assert decision(repo) == "deny"
    resident(sockets)
    with (copy / "features/coding/hook.py").open("a") as file:
        file.write("\n\ndef run(*_):\n    print('{\"upgraded\": true}')\n    return 0\n")
    assert repo.process("PreToolUse", **PIP) == {"upgraded": True}


def test_a_check_ends_with_the_hook_that_it_was_run_for(repo, sockets):
    repo.write("slow.sh", "echo $$ > pid.new; mv pid.new pid; exec sleep 100\n")
    repo.tell("make sure `sh slow.sh` passes")
    command = [sys.executable, "-P", "-m", "anneal", "hook", "run"]
    imported_by_hook(repo)
    resident(sockets)
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=repo.root) as hook:
        hook.stdin.write(json.dumps(repo.event("Stop", {})).encode())
        hook.stdin.close()
        wait_until((repo.root / "pid").exists)
        hook.kill()
    wait_until(lambda: status((repo.root / "pid").read_text().strip())[0] == "Z")


def test_no_process_stays_when_it_is_turned_off_or_others_could_reach_it(repo, sockets, monkeypatch):
    sockets.mkdir()
    sockets.chmod(0o777)
    assert decision(repo) == "deny"
    sockets.chmod(0o700)
    monkeypatch.setenv("ANNEAL_HOOK_RESIDENT", "0")
    assert decision(repo) == "deny"
    assert not list(sockets.iterdir())
