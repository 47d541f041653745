"""The server behind the MCP proxy: a command's standard streams, or a streamable HTTP endpoint."""

import json
import subprocess
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from threading import Thread
from typing import Any
from urllib.parse import urlsplit

from anneal.adapters.mcp import CONNECTION_CLOSED, GRACE_SECONDS, Send, _id, _line, _object, _read, _sender, _stop
from anneal.errors import InputError

SESSION_HEADER, VERSION_HEADER = "Mcp-Session-Id", "MCP-Protocol-Version"


class CommandUpstream:
    """`receive` gets each line of the server, from another thread, and `b""` at its end."""

    def __init__(self, command: Sequence[str], receive: Send) -> None:
        try:
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        except OSError as error:
            raise InputError(f"cannot start it: {error.strerror}", place=command[0], hint="check the command") from None
        assert self._process.stdin
        self.send = _sender(self._process.stdin)
        Thread(target=self._listen, args=(receive,), daemon=True).start()

    def _listen(self, receive: Send) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                receive(line)
        receive(b"")

    def close(self) -> None:
        _stop(self._process)


class HttpUpstream:
    """One session with an endpoint. No redirect is followed, and no request is sent twice."""

    def __init__(self, url: str, headers: Mapping[str, str], receive: Send) -> None:
        self._url, self._headers, self._receive = urlsplit(url), dict(headers), receive

    def send(self, line: bytes) -> None:
        message = read if isinstance(read := _read(line), dict) else {}
        if "method" in message and _id(message) is not None:
            Thread(target=self._post, args=(message, line, None), daemon=True).start()
        else:  # it must arrive before what follows it, and is answered at once
            self._post(message, line, 5 * GRACE_SECONDS)

    def close(self) -> None:
        if SESSION_HEADER in self._headers:
            with suppress(OSError, HTTPException), closing(self._connect(GRACE_SECONDS)) as connection:
                self._request(connection, "DELETE", None, {}).close()

    def _post(self, message: dict[str, Any], line: bytes, timeout: float | None) -> None:
        id, method = _id(message), message.get("method")
        try:
            with closing(self._connect(timeout)) as connection:
                response = self._request(connection, "POST", line, _routing(message))
                if method == "initialize" and (session := response.getheader(SESSION_HEADER)):
                    self._headers[SESSION_HEADER] = session
                problem = f"The server gave no answer (HTTP {response.status})."
                for reply in _messages(response):
                    is_answer = "method" not in reply
                    if is_answer and (not method or id is None):
                        return
                    version = _object(reply, "result").get("protocolVersion")
                    if method == "initialize" and isinstance(version, str):
                        self._headers[VERSION_HEADER] = version
                    self._receive(_line(reply | {"id": id} if is_answer else reply))
                    if is_answer:
                        return
        except (OSError, HTTPException, ValueError) as error:
            problem = f"The server gave no answer ({type(error).__name__})."
        if method and id is not None:
            self._receive(_line({"jsonrpc": "2.0", "id": id, "error": {"code": CONNECTION_CLOSED, "message": problem}}))

    def _connect(self, timeout: float | None) -> HTTPConnection:
        kind = HTTPSConnection if self._url.scheme == "https" else HTTPConnection
        return kind(self._url.hostname or "", self._url.port, timeout=timeout)

    def _request(self, to: HTTPConnection, verb: str, body: bytes | None, more: dict[str, str]) -> HTTPResponse:
        usual = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
        target = self._url._replace(scheme="", netloc="", fragment="").geturl() or "/"
        to.request(verb, target, body, usual | self._headers | more)
        return to.getresponse()


Connect = Callable[[Send], CommandUpstream | HttpUpstream]


def _routing(message: dict[str, Any]) -> dict[str, str]:
    """The headers that a request without a session repeats from its body."""
    params = _object(message, "params")
    if not (version := _object(params, "_meta").get("io.modelcontextprotocol/protocolVersion")):
        return {}
    headers = {VERSION_HEADER: str(version), "Mcp-Method": str(message.get("method"))}
    if isinstance(name := params.get("name") or params.get("uri") or params.get("taskId"), str):
        is_plain = name.isascii() and name.isprintable() and name == name.strip() and not name.startswith("=?")
        headers["Mcp-Name"] = name if is_plain else f"=?base64?{b64encode(name.encode()).decode()}?="
    return headers


def _messages(response: HTTPResponse) -> Iterator[dict[str, Any]]:
    is_stream = response.headers.get_content_type() == "text/event-stream"
    for text in _events(response) if is_stream else [response.read()]:
        with suppress(ValueError, RecursionError):
            if isinstance(message := json.loads(text), dict) and "jsonrpc" in message:
                yield message


def _events(response: HTTPResponse) -> Iterator[bytes]:
    data = b""
    for line in response:
        if line.startswith(b"data:"):
            data += line.removeprefix(b"data:")
        elif not line.strip():
            yield data
            data = b""
