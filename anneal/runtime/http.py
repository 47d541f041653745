"""The HTTP client, for an interceptor's server and for webhooks."""

import os
import weakref
from base64 import b64encode
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPMessage, HTTPSConnection
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit


class HttpResponse(NamedTuple):
    status: int
    headers: HTTPMessage
    body: bytes


class HttpClient:
    """Requests to one host, over connections that are kept open.

    No redirect is followed: it could leak a token, or turn a POST into a GET that seems to have delivered it.
    """

    def __init__(self, url: str, *, timeout: float, max_bytes: int, use_proxy: bool = False) -> None:
        """Read at most `max_bytes` of a body. `use_proxy` honours $HTTP_PROXY, $HTTPS_PROXY and $NO_PROXY."""
        self._url, self._timeout, self._max_bytes = urlsplit(url), timeout, max_bytes
        self._address = self._url.hostname or "", self._url.port
        self._proxy = _proxy_for(self._url) if use_proxy else None
        self._idle: dict[int, list[HTTPConnection]] = {}  # by process id: a forked child must not share a socket
        weakref.finalize(self, _close_all, self._idle).atexit = False  # the last events are sent at exit

    def request(self, target: str, headers: dict[str, str], body: bytes | None = None) -> HttpResponse:
        """GET `target`, a path and query, or POST `body` to it. Raises `OSError` where no answer comes."""
        if self._proxy and self._url.scheme == "http":
            target, headers = f"http://{self._url.netloc}{target}", headers | _credentials(self._proxy)
        with suppress(IndexError, ConnectionError, HTTPException):  # none is idle, or the server has closed it
            return self._send(self._idle.setdefault(os.getpid(), []).pop(), target, headers, body)
        try:
            return self._send(self._connect(), target, headers, body)
        except HTTPException as error:
            raise ConnectionError(str(error)) from error

    def _connect(self) -> HTTPConnection:
        is_https = self._url.scheme == "https"
        if not self._proxy:
            return (HTTPSConnection if is_https else HTTPConnection)(*self._address, timeout=self._timeout)
        kind = HTTPSConnection if is_https or self._proxy.scheme == "https" else HTTPConnection
        connection = kind(self._proxy.netloc.rpartition("@")[2], timeout=self._timeout)
        if is_https:
            connection.set_tunnel(self._url.netloc, headers=_credentials(self._proxy))
        return connection

    def _send(
        self, connection: HTTPConnection, target: str, headers: dict[str, str], body: bytes | None
    ) -> HttpResponse:
        try:
            connection.request("GET" if body is None else "POST", target, body, headers)
            with connection.getresponse() as response:
                content = response.read(self._max_bytes) if self._max_bytes else b""
                is_reusable = response.isclosed()  # it was read to its end
        except BaseException:
            connection.close()
            raise
        if is_reusable:
            self._idle[os.getpid()].append(connection)
        else:
            connection.close()
        return HttpResponse(response.status, response.headers, content)


def _proxy_for(url: SplitResult) -> SplitResult | None:
    from urllib.request import getproxies, proxy_bypass  # slow to import, and an interceptor never needs it

    if not (proxy := getproxies().get(url.scheme)) or proxy_bypass(url.netloc):
        return None
    return urlsplit(proxy if "://" in proxy else f"//{proxy}")


def _credentials(proxy: SplitResult) -> dict[str, str]:
    if not (proxy.username and proxy.password):
        return {}
    login = f"{unquote(proxy.username)}:{unquote(proxy.password)}"
    return {"Proxy-Authorization": f"Basic {b64encode(login.encode()).decode()}"}


def _close_all(idle: dict[int, list[HTTPConnection]]) -> None:
    for connections in idle.values():
        for connection in connections:
            connection.close()
