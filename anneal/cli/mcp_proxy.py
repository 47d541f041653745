"""The command that runs a proxy for an MCP server."""

import os
import signal
import sys
from functools import partial
from typing import Annotated
from uuid import uuid4

import typer
from typer import Argument, Option

from anneal.adapters.actions import Escalation
from anneal.adapters.governor import Governor
from anneal.adapters.mcp import serve
from anneal.adapters.mcp_http import McpEndpoint, serve_streams
from anneal.adapters.mcp_upstream import CommandUpstream, Connect, HttpUpstream
from anneal.console.options import Options, command, new_app
from anneal.console.terminal import say
from anneal.errors import InputError
from anneal.model.calls import read_fields
from anneal.runtime.interceptor import Interceptor

app = new_app()


@command(app)
def mcp(
    options: Options,
    server: Annotated[list[str] | None, Argument(metavar="-- COMMAND...", help="What starts the server.")] = None,
    run: Annotated[str | None, Option(metavar="ID", help="The run's id. [default: a random one]")] = None,
    context: Annotated[str, Option(help="""A JSON object, or fields such as 'tier="VIP"'.""")] = "{}",
    source: Annotated[str | None, Option(help="A bundle file or a server URL, in place of the workspace.")] = None,
    url: Annotated[str | None, Option(help="A streamable HTTP server, in place of a command.")] = None,
    port: Annotated[int | None, Option(min=0, max=65535, help="Serve streamable HTTP, in place of stdio.")] = None,
    host: Annotated[str, Option(help="The address to listen on, with --port.")] = "127.0.0.1",
    allow_origin: Annotated[list[str] | None, Option(help="A web origin that may call, besides loopback.")] = None,
) -> None:
    """Enforce the released patches in front of an MCP server."""
    if url and (server or not url.startswith(("http://", "https://"))):
        raise InputError("give either a command or an http(s) address", place="--url")
    if not (server or url):
        raise InputError("there is no server to start", hint="anneal mcp -- COMMAND")
    facts = read_fields(context)
    # Clients end a server with this signal, and the run is still to be recorded.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with Interceptor.load(source or options.folder, process=options.process) as interceptor:

        def governor(id: str) -> Governor:
            return Governor(interceptor.start(id, facts), on_escalate=_announce)

        login = os.environ.get("ANNEAL_MCP_AUTHORIZATION")
        headers = {"Authorization": login} if login else {}
        connect: Connect = partial(HttpUpstream, url, headers) if url else partial(CommandUpstream, server or ())
        if port is not None:
            with McpEndpoint(
                (host, port), lambda key: governor(f"{run or 'mcp'}-{key[:12]}"), connect, allow_origin or ()
            ) as endpoint:
                say(f"listening on http://{host}:{endpoint.server_port}/mcp", error=True)
                endpoint.serve_forever()
            return
        # Read from a copy of standard input: Python aborts at exit if a thread is still blocked on `sys.stdin`.
        only, streams = governor(run or f"mcp-{uuid4().hex[:12]}"), (os.fdopen(os.dup(0), "rb"), sys.stdout.buffer)
        if not server:
            serve_streams(only, connect, *streams)
            return
        status = serve(only, server, *streams)
    raise typer.Exit(status)


def _announce(escalation: Escalation) -> None:
    say(f"escalated: {escalation.run.id}: {escalation.reason} {escalation.approval or ''}".rstrip(), error=True)
