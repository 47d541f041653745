from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from anneal.runtime.bundles import remote
from anneal.runtime.http import HttpClient


@pytest.fixture
def server(monkeypatch):
    """On loopback, and named as the proxy too. It notes each request, and answers it with a redirect."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.command, self.path, self.headers["Proxy-Authorization"]))
            self.send_response(302)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        do_CONNECT = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        address = f"127.0.0.1:{listener.server_port}"
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://ann:pw@{address}")
        monkeypatch.setenv("no_proxy", "")
        yield address, seen
        listener.shutdown()


def test_neither_a_redirect_nor_the_proxy_is_followed_by_default(server):
    address, seen = server
    assert HttpClient(f"http://{address}", timeout=5, max_bytes=10).request("/a", {}).status == 302
    assert seen == [("GET", "/a", None)]


def test_the_proxy_is_used_on_request_unless_the_host_is_exempt(server, monkeypatch):
    address, seen = server

    def get(scheme):
        HttpClient(f"{scheme}://{address}", timeout=5, max_bytes=0, use_proxy=True).request("/a", {})

    get("http")
    with pytest.raises(OSError, match="Tunnel connection failed"):
        get("https")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    get("http")
    login = "Basic YW5uOnB3"
    assert seen == [("GET", f"http://{address}/a", login), ("CONNECT", address, login), ("GET", "/a", None)]


def test_an_existing_cache_is_kept_over_the_platforms_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("ANNEAL_CACHE", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr(remote, "user_cache_path", lambda name, appauthor: tmp_path / "Caches" / name)
    assert remote._default_cache() == tmp_path / "Caches/anneal"
    (tmp_path / ".cache/anneal").mkdir(parents=True)
    assert remote._default_cache() == tmp_path / ".cache/anneal"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    assert remote._default_cache() == tmp_path / "xdg/anneal"
