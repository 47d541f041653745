"""The resident process of one workspace. It ends when it is idle, replaced or out of date, or its workspace is gone."""

import gc
import marshal
import os
import signal
import socket
import subprocess
import sys
import time
import traceback
from _thread import start_new_thread
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from anneal.features.coding import hook
from anneal.features.coding.released import compiled
from anneal.features.coding.sessions import personal_workspace
from anneal.features.coding.verification import needing_project
from anneal.runtime.files import read_text
from anneal.runtime.recording.masker import Masker
from anneal.runtime.run import Run

IDLE_SECONDS = 600
POLL_SECONDS = 1
_PRELOADED = ("anneal.features.coding.chat.detector", "re2", "encodings.utf_8_sig")


def start(address: str, workspace: str) -> None:
    """Listen at once, so that the next hook waits for this process and does not start another."""
    draft = Path(f"{address}-{os.getpid()}")
    with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:  # without it, hooks are only slower
        draft.unlink(missing_ok=True)
        listener.bind(str(draft))
        listener.listen()
        inode = draft.stat().st_ino
        draft.replace(address)
        command = [sys.executable, "-P", "-m", __name__, address, str(inode), workspace]
        quiet = subprocess.DEVNULL
        subprocess.Popen(command, stdin=listener.fileno(), stdout=quiet, stderr=quiet, cwd="/", start_new_session=True)


def serve(listener: socket.socket, address: Path, inode: int, workspace: Path) -> None:
    for name in _PRELOADED:
        import_module(name)
    code = _stamps(Path(file) for file in _files_of("anneal"))
    bundles, last_used = _stamps([]), time.monotonic()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener.settimeout(POLL_SECONDS)
    while _inode(address) == inode:
        now = _stamps(file for each in (workspace, personal_workspace()) for file in each.glob("bundles/*.json"))
        if now != bundles:
            _compile_ahead(bundles := now)
        try:
            link, _ = listener.accept()
        except TimeoutError:
            if workspace.is_dir() and time.monotonic() - last_used < IDLE_SECONDS:
                continue
            break
        with link:
            if _stamps(code) != code:
                break
            if os.fork() == 0:
                listener.detach()
                _answer(link)
        last_used = time.monotonic()
    if _inode(address) == inode:
        address.unlink(missing_ok=True)


def _files_of(package: str) -> list[str]:
    modules = [module for name, module in sys.modules.items() if name.partition(".")[0] == package]
    return [module.__file__ for module in modules if module.__file__]


def _stamps(files: Iterable[Path]) -> dict[Path, tuple[int, int]]:
    stamps = {}
    for file in files:
        with suppress(OSError):
            stamps[file] = (status := file.stat()).st_ino, status.st_ctime_ns
    return stamps


def _inode(path: Path) -> int | None:
    return _stamps([path]).get(path, [None])[0]


def _compile_ahead(bundles: Iterable[Path]) -> None:
    """Each hook still reads the files, and it is the hook that reports a damaged one."""
    for file in bundles:
        with suppress(Exception):
            if "similar(" not in (text := read_text(file)):  # an embedding model has threads, which a fork lacks
                _rehearse(compiled(text, str(file)).start("rehearsal"))
    gc.collect()


def _rehearse(run: Run) -> None:
    """Judge made-up steps, which are recorded nowhere, so that the patterns in the rules are read."""
    run.before_tool("Bash", {"command": 'cd a && git commit -m "b" > c'})
    run.before_tool("Edit", {"file_path": "a"})
    run.before_reply("a")
    needing_project(run, "Bash", {"command": "a"})
    _ = run._book.reads_history
    Masker(**run._book.bundle.settings["mask"]).masked({"text": "token=abcdefgh1"})


def _answer(link: socket.socket) -> NoReturn:
    """Become the hook at the other end of `link`."""
    code = 1
    try:
        os.setsid()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # or the exit codes of git and of checks would be lost
        link.sendall(b".")
        for number, stream in enumerate(socket.recv_fds(link, 1, 3)[1]):
            os.dup2(stream, number)
            os.close(stream)
        sys.stdin, sys.stdout, sys.stderr = map(os.fdopen, range(3), "rww")
        environment, folder, workspace, process = marshal.load(link.makefile("rb"))
        os.environ.clear()
        os.environ.update(environment)
        os.chdir(folder)
        start_new_thread(_end_with, (link,))
        code = hook.run(workspace, process)
        sys.stdout.flush()
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stderr.flush()
            os.closerange(0, 3)
            link.sendall(bytes([code]))
        os._exit(code)


def _end_with(link: socket.socket) -> None:
    """A hook that is interrupted or times out takes with it the commands that were started for it."""
    with suppress(OSError):
        link.recv(1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    gc.disable()
    serve(socket.socket(fileno=0), Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
