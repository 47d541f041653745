"""The MCP proxy over streamable HTTP. Each session has its own run, and its own connection to the server."""

from collections.abc import Callable, Collection
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue
from secrets import token_hex
from threading import Thread
from typing import IO, Any
from urllib.parse import urlsplit

from anneal.adapters.governor import Governor
from anneal.adapters.mcp import INVALID_REQUEST, Relay, Send, _id, _line, _read, _sender
from anneal.adapters.mcp_upstream import SESSION_HEADER, Connect
from anneal.errors import InputError

MOST_SESSIONS, MOST_BYTES = 100, 16_000_000
LOOPBACK = ("127.0.0.1", "localhost", "::1")


class RelayThread:
    """Feeds a relay from both sides, one line at a time. An empty line from either ends it, and finishes the run."""

    def __init__(self, governor: Governor, connect: Connect, to_client: Send) -> None:
        self._governor, self._lines = governor, SimpleQueue[tuple[bool, bytes]]()
        self._upstream = connect(lambda line: self._lines.put((False, line)))
        self._relay = Relay(governor, to_client, self._upstream.send)
        self.thread = Thread(target=self._work, daemon=True)
        self.thread.start()

    def send(self, line: bytes) -> None:
        self._lines.put((True, line))

    def end(self) -> None:
        self.send(b"")
        self.thread.join()

    def _work(self) -> None:
        try:
            for is_client, line in iter(self._lines.get, None):
                if not line:
                    break
                if line.strip():
                    (self._relay.from_client if is_client else self._relay.from_server)(line)
        finally:
            self._relay.server_ended()
            self._governor.run.finish(self._relay.outcome)
            self._upstream.close()


def serve_streams(governor: Governor, connect: Connect, source: IO[bytes], sink: IO[bytes]) -> None:
    """Stand between a stdio client and any server."""
    relay = RelayThread(governor, connect, _sender(sink))
    try:
        for line in source:
            relay.send(line)
    finally:
        relay.end()


class McpSession:
    def __init__(self, governor: Governor, connect: Connect) -> None:
        self.streams: dict[str | int, SimpleQueue[tuple[bytes, bool]]] = {}  # by the id of each open request
        self.relay = RelayThread(governor, connect, self._deliver)

    def _deliver(self, line: bytes) -> None:
        """An answer ends its request's stream. What the server says by itself goes on the latest open one."""
        if not isinstance(message := _read(line), dict):
            return
        if "method" in message:
            for latest in list(self.streams.values())[-1:]:
                latest.put((_line(message), False))
        elif (id := _id(message)) is not None and (stream := self.streams.pop(id, None)):
            stream.put((_line(message), True))


class McpEndpoint(ThreadingHTTPServer):
    """`start` gives the governor for a new session's id. Pages may call only from loopback or from `origins`."""

    request_queue_size = 128

    def __init__(
        self, address: tuple[str, int], start: Callable[[str], Governor], connect: Connect, origins: Collection[str]
    ) -> None:
        self.start, self.connect, self.origins = start, connect, origins
        self.sessions: dict[str, McpSession] = {}
        try:
            super().__init__(address, _McpHandler)
        except OSError as error:
            place = f"{address[0]}:{address[1]}"
            raise InputError(f"cannot listen: {error.strerror}", place=place, hint="try another --port") from None

    def server_close(self) -> None:
        super().server_close()
        for session in list(self.sessions.values()):
            session.relay.end()


class _McpHandler(BaseHTTPRequestHandler):
    server: McpEndpoint
    timeout = 60

    def parse_request(self) -> bool:
        if not super().parse_request():
            return False
        if (origin := self.headers["Origin"]) is None or origin in self.server.origins:
            return True
        with suppress(ValueError):
            if urlsplit(origin).hostname in LOOPBACK:
                return True
        self._refuse(403, "This origin is not allowed.")
        return False

    def do_GET(self) -> None:
        self._refuse(405, "Send messages with POST.")

    def do_DELETE(self) -> None:
        if session := self.server.sessions.pop(self.headers.get(SESSION_HEADER, ""), None):
            session.relay.end()
        self._begin(204 if session else 404, {})

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not (length.isdecimal() and len(length) < 10 and int(length) <= MOST_BYTES):
            return self._refuse(413, f"A message needs a Content-Length of at most {MOST_BYTES}.")
        if not isinstance(message := _read(self.rfile.read(int(length))), dict):
            return self._refuse(400, "Send one JSON-RPC message.")
        sessions, key = self.server.sessions, self.headers.get(SESSION_HEADER, "")
        id = _id(message) if message.get("method") else None
        if not key:
            if message.get("method") != "initialize" or id is None:
                return self._refuse(400, "Rules need a session's history. Begin one with `initialize`.")
            if len(sessions) >= MOST_SESSIONS and (oldest := sessions.pop(next(iter(sessions)), None)):
                oldest.relay.end()
            key = token_hex(16)
            try:
                sessions[key] = McpSession(self.server.start(key), self.server.connect)
            except InputError as error:
                return self._refuse(502, str(error))
        if not (session := sessions.get(key)) or not session.relay.thread.is_alive():
            return self._refuse(404, "This session has ended.")
        if id is None:
            session.relay.send(_line(message))
            return self._begin(202, {})
        stream = SimpleQueue[tuple[bytes, bool]]()
        if session.streams.setdefault(id, stream) is not stream:
            return self._refuse(400, "A request needs an id of its own.")
        session.relay.send(_line(message))
        with suppress(OSError):  # the client has gone, and the call is recorded all the same
            self._begin(200, {"Content-Type": "text/event-stream", SESSION_HEADER: key})
            is_last = False
            while not is_last:
                line, is_last = stream.get()
                self.wfile.write(b"event: message\ndata: " + line + b"\n")
        return None

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _refuse(self, status: int, text: str) -> None:
        self._begin(status, {"Content-Type": "application/json"})
        self.wfile.write(_line({"jsonrpc": "2.0", "id": None, "error": {"code": INVALID_REQUEST, "message": text}}))

    def log_message(self, *_: Any, **__: Any) -> None:
        """Standard error is for escalations."""
