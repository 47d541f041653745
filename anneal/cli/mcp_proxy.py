"""The command that runs a proxy for an MCP server."""

import os
import signal
import sys
from typing import Annotated
from uuid import uuid4

import typer
from typer import Argument, Option

from anneal.adapters.actions import Escalation
from anneal.adapters.governor import Governor
from anneal.adapters.mcp import serve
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
) -> None:
    """Enforce the released patches in front of a stdio MCP server."""
    if not server:
        raise InputError("there is no server to start", hint="anneal mcp -- COMMAND")
    facts = read_fields(context)
    # Clients end a server with this signal, and the run is still to be recorded.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with Interceptor.load(source or options.folder, process=options.process) as interceptor:
        governor = Governor(interceptor.start(run or f"mcp-{uuid4().hex[:12]}", facts), on_escalate=_announce)
        # Read from a copy of standard input: Python aborts at exit if a thread is still blocked on `sys.stdin`.
        status = serve(governor, server, os.fdopen(os.dup(0), "rb"), sys.stdout.buffer)
    raise typer.Exit(status)


def _announce(escalation: Escalation) -> None:
    say(f"escalated: {escalation.run.id}: {escalation.reason}", error=True)
