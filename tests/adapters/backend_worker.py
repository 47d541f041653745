"""Serves examples/adapters/backend.py on a free port, which it prints first, with a simulated model."""

import json
import runpy
import socket
from types import SimpleNamespace
from uuid import uuid4

import langchain.chat_models
import uvicorn

from tests.adapters.simulated import langchain_model
from tests.builders import ROOT


def respond(messages):
    """Sends a certificate for the number with which the user ends, and then repeats what the tool said."""
    last = messages[-1]
    if last["role"] == "tool":
        return {"content": last["content"]}
    args = {"customer": "Mia", "amount": int(last["content"].split()[-1])}
    function = {"name": "send_certificate", "arguments": json.dumps(args)}
    return {"tool_calls": [{"id": uuid4().hex, "type": "function", "function": function}]}


if __name__ == "__main__":
    langchain.chat_models.init_chat_model = lambda _: langchain_model(SimpleNamespace(respond=respond))
    app = runpy.run_path(str(ROOT / "examples/adapters/backend.py"))["app"]
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
