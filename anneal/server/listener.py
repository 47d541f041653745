"""Listening on a port."""

import logging
import socket
import sys

import uvicorn

from anneal.errors import InputError
from anneal.server.app import create_app
from anneal.services.workspace import Workspace

KEEP_ALIVE_SECONDS = 65  # longer than a proxy's usual 60, so that the proxy is the one to hang up
GRACE_SECONDS = 5
SWITCH_SECONDS = 0.001  # at Python's 5 ms, a thread that replays or learns keeps every poll waiting


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}", hint="see --host and --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer's body waits for a delayed ACK
    return listener


def run(workspace: Workspace, listener: socket.socket, *, monitor: bool) -> None:
    """Serve until interrupted."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("anneal").setLevel(logging.INFO)
    config = uvicorn.Config(
        create_app(workspace, monitor=monitor, worker=True),
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    sys.setswitchinterval(SWITCH_SECONDS)
    uvicorn.Server(config).run([listener])
