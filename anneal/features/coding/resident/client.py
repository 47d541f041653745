"""The hook's side. It runs at each step of an agent, so it imports next to nothing, not even pathlib."""
# ruff: noqa: PTH103, PTH109, PTH112, PTH118

import _socket  # `socket` would bring enum and selectors, and add a quarter to the time
import marshal
import os
import stat
import sys
from array import array
from zlib import crc32

SWITCH = "ANNEAL_HOOK_RESIDENT"
READY_SECONDS = 2
FLAGS = ("--workspace", "--process")


def takes(arguments: list[str]) -> bool:
    """Whether these are as `hook install` writes them. Anything else is for the full parser."""
    return len(arguments) % 2 == 0 and all(flag in FLAGS for flag in arguments[::2])


def run(arguments: list[str]) -> int:
    """Answer the event on standard input, and give the exit code."""
    flags = dict(zip(arguments[::2], arguments[1::2], strict=True))
    given, process = flags.get("--workspace"), flags.get("--process")
    try:
        project = os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd()
        workspace = os.path.join(project, given or os.environ.get("ANNEAL_WORKSPACE") or ".anneal")
        address = address_for(workspace) if os.environ.get(SWITCH) != "0" and os.path.isdir(workspace) else None
    except OSError:
        address = None
    if address and (code := _handed_over(address, given, process)) is not None:
        return code
    from anneal.features.coding import hook

    code = hook.run(given, process)
    if address:
        from anneal.features.coding.resident.server import start

        start(address, workspace)
    return code


def address_for(workspace: str) -> str | None:
    """The socket's path, in a folder that only this user can enter. None if the folder is not like that."""
    folder = f"{os.environ.get('XDG_RUNTIME_DIR') or os.environ.get('TMPDIR') or '/tmp'}/anneal-{os.getuid()}"
    if not os.path.lexists(folder):
        os.makedirs(folder, 0o700, exist_ok=True)
    status = os.lstat(folder)
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        return None
    return f"{folder}/{crc32(ascii([sys.executable, sys.path, workspace]).encode()):08x}"


def _handed_over(address: str, workspace: str | None, process: str | None) -> int | None:
    """None if no process took the event, which is then still unread."""
    try:
        request = marshal.dumps((dict(os.environ), os.getcwd(), workspace, process))
        link = _socket.socket(_socket.AF_UNIX)
        link.settimeout(READY_SECONDS)
        link.connect(address)
        if not link.recv(1):
            return None
        link.settimeout(None)
        link.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, array("i", [0, 1, 2]))])
        link.sendall(request)
    except OSError:
        return None
    if code := link.recv(1):
        return code[0]
    print("error: ANNEAL's hook was ended before it had answered, so this step was not checked", file=sys.stderr)
    return 1
