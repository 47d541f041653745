"""What the server's tests share."""

import json
import subprocess
import sys
from contextlib import contextmanager
from itertools import takewhile
from time import monotonic, sleep

from fastapi.testclient import TestClient

from anneal.server.app import create_app
from anneal.services.access import create_token
from anneal.services.workspace import Workspace

VIP = {
    "id": "vip",
    "scope": {"tool": "assign_ticket"},
    "when": 'context.tier == "VIP" and args.group == "A"',
    "do": {"set_args": {"group": "B"}},
}
RIVAL = VIP | {"id": "rival", "do": {"set_args": {"group": "finance"}}}
CONTEXT = {"tier": "VIP", "amount": 80}


class Api:
    """A server in this process, on the shell's workspace."""

    def __init__(self, workspace, client):
        self.workspace, self.client, self._tokens = workspace, client, {}

    def token(self, role, name=None):
        if (role, name) not in self._tokens:
            with self.workspace.writing() as tx:
                self._tokens[role, name] = create_token(tx, name or role, role)
        return self._tokens[role, name]

    def send(self, method, route, role="admin", name=None, headers=None, **request):
        bearer = {"authorization": f"Bearer {self.token(role, name)}"}
        return self.client.request(method, f"/v1/{route}", headers=bearer | (headers or {}), **request)

    def post(self, route, role="admin", name=None, status=200, **body):
        response = self.send("POST", route, role, name, json=body)
        assert response.status_code == status, response.text
        return response.json()

    def report(self, *events):
        return self.send("POST", "events", "agent", content=lines(events)).json()


@contextmanager
def api_of(shell, monitor=False):
    with Workspace(shell.workspace) as workspace, TestClient(create_app(workspace, monitor=monitor)) as client:
        yield Api(workspace, client)


@contextmanager
def server_process(port=0, options=("--no-monitor",)):
    """Yields the process, and what it printed."""
    command = [sys.executable, "-m", "anneal", "serve", "--json", "--port", str(port), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, json.loads("".join(takewhile(lambda line: line != "}\n", process.stdout)) + "}")
        finally:
            process.kill()


def lines(events):
    return "\n".join(event if isinstance(event, str) else json.dumps(event) for event in events)


def run_event(id, **episode):
    episode = {"id": id, "messages": [{"role": "user", "content": "Hello"}]} | episode
    return {"type": "run", "uid": f"uid-{id}", "length": 1, "finished": True, "episode": episode}


def eventually(holds):
    deadline = monotonic() + 60
    while not holds():
        assert monotonic() < deadline
        sleep(0.02)
