"""Two `anneal serve` processes, each in a folder of its own, on one PostgreSQL and with one webhook."""

import json
import re
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import httpx
import pytest

from anneal import Interceptor
from anneal.services.workspace import Workspace
from anneal.store import fleet
from tests.server.harness import CONTEXT, VIP, eventually, server_process


@pytest.fixture
def receiver():
    """A webhook on loopback, which fails once."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
            self.send_response(503 if len(received) == 1 else 204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}/team?k=a%2Fb", received=received)
        server.shutdown()


def test_two_servers_act_as_one(bare, postgres, support, receiver):
    support.propose(VIP)
    token = support.json("token", "create", "lead", "--role", "reviewer")["token"]
    with ExitStack() as stack:
        workspace = stack.enter_context(Workspace(support.workspace))
        other_monitor = stack.enter_context(ExitStack())
        assert other_monitor.enter_context(workspace.database.exclusively("monitor"))
        urls = []
        for name in ("one", "two"):
            (folder := support.folder / name).mkdir()
            (folder / "settings.yaml").write_text(json.dumps({"webhook": {"url": receiver.url}}))
            urls.append(stack.enter_context(server_process(options=("--workspace", folder)))[1]["url"])
        one, two = urls
        client = stack.enter_context(httpx.Client(timeout=60, trust_env=False, follow_redirects=True))
        bearer = {"authorization": f"Bearer {token}"}

        def submit(form_page, target, **fields):
            csrf = re.search(r'name="csrf" value="(\w+)"', client.get(form_page).text)[1]
            return client.post(target, data={"csrf": csrf} | fields).raise_for_status()

        def passes(url):
            metrics = client.get(f"{url}/v1/metrics", headers=bearer).text
            return set(re.findall(r'monitor_passes_total{result="(\w+)"', metrics))

        # Each form is fetched from one server and sent to the other, as behind a load balancer.
        submit(f"{one}/login", f"{two}/login", token=token)
        submit(f"{two}/patches/vip@1", f"{one}/patches/vip@1/approve")
        assert client.get(f"{two}/v1/patches", headers=bearer).json()[0]["status"] == "approved"

        # A release through one reaches an agent on the other, and its run comes back the same way.
        agent = stack.enter_context(Interceptor.load(two, token=token, cache=support.folder / "cache"))
        before = agent.revision
        client.post(f"{one}/v1/rollout", headers=bearer, json={"patches": ["vip"], "percent": 100}).raise_for_status()
        eventually(lambda: agent.revision > before)
        run = agent.start("T-1", CONTEXT)
        assert run.before_tool("assign_ticket", {"group": "A"}).args == {"group": "B"}
        run.escalate("Ask Kim.")
        eventually(lambda: "Ask Kim." in client.get(f"{one}/waiting").text)

        # While another holds the monitor's lock, neither acts.
        eventually(lambda: passes(one) and passes(two))
        assert (passes(one), passes(two), receiver.received) == ({"elsewhere"}, {"elsewhere"}, [])
        other_monitor.close()
        eventually(lambda: "failed" in passes(one) | passes(two))

        def alert():
            with workspace.reading() as tx:
                return fleet.latest_alerts(tx)[0]

        assert (alert()["attempts"], alert()["delivered_at"]) == (1, None)
        with workspace.writing() as tx:  # in place of waiting for the retry
            fleet.note_attempt(tx, alert(), retry_at=0)
        eventually(lambda: alert()["delivered_at"])
        failed, delivered = receiver.received
        assert failed.body == delivered.body
        assert delivered.body["text"] == "[support] Run T-1 needs a person: Ask Kim."
        assert failed.headers["Idempotency-Key"] == delivered.headers["Idempotency-Key"] == delivered.body["id"]
        assert delivered.path == "/team?k=a%2Fb"

        support("token", "revoke", "lead")
        assert [client.get(url).url.path for url in urls] == ["/login", "/login"]
