import asyncio
import runpy
import socket
import sys
from contextlib import contextmanager
from functools import partial
from threading import Thread

import httpx
import pytest
import uvicorn

from anneal.adapters.mcp_http import McpEndpoint
from anneal.adapters.mcp_upstream import CommandUpstream, HttpUpstream
from tests.adapters.conformance import Stage
from tests.adapters.test_mcp import ANNEAL, SERVER

mcp = pytest.importorskip("mcp")
ONCE = {"id": "once", "scope": {"tool": "assign_ticket"}, "when": 'called("assign_ticket")', "do": {"block": "Once."}}


@pytest.fixture(scope="module")
def upstream():
    app = runpy.run_path(str(SERVER))["server"].streamable_http_app()
    server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := Thread(target=server.run, args=([listener],), daemon=True)).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        server.should_exit = True
        thread.join()


@contextmanager
def proxy(connect):
    stage = Stage([ONCE], [])
    with McpEndpoint(("127.0.0.1", 0), lambda _: stage.governor(), connect, ()) as endpoint:
        Thread(target=endpoint.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{endpoint.server_port}/mcp"
        endpoint.shutdown()


async def refusals(server):
    async with mcp.Client(server) as client:
        return [(await client.call_tool("assign_ticket", {"ticket": "T", "group": "A"})).is_error for _ in range(2)]


def test_each_session_has_its_own_run(upstream):
    with proxy(partial(HttpUpstream, upstream, {})) as url:
        assert [asyncio.run(refusals(url)) for _ in range(2)] == [[False, True]] * 2


def test_an_http_client_and_a_stdio_server():
    with proxy(partial(CommandUpstream, [sys.executable, str(SERVER)])) as url:
        assert asyncio.run(refusals(url)) == [False, True]


def test_a_stdio_client_and_an_http_server(anneal, upstream):
    anneal.release(ONCE)
    command = mcp.StdioServerParameters(command=sys.executable, args=[*ANNEAL[1:], "--url", upstream])
    assert asyncio.run(refusals(command)) == [False, True]


@pytest.mark.parametrize(
    ("headers", "status"), [({"Origin": "https://example.com"}, 403), ({}, 400), ({"Mcp-Session-Id": "gone"}, 404)]
)
def test_a_request_from_a_foreign_page_or_outside_a_session_is_refused(headers, status):
    with proxy(None) as url:
        assert httpx.post(url, json={"id": 1, "method": "tools/call"}, headers=headers).status_code == status
