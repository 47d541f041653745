"""The shipped FastAPI backend, in two real processes that share only their files."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.builders import ROOT

pytest.importorskip("langgraph.checkpoint.sqlite")

ONE_ONLY = "A customer gets one certificate"


class Worker:
    def __init__(self):
        command = [sys.executable, "-m", "tests.adapters.backend_worker"]
        environment = {name: value for name, value in os.environ.items() if name != "ANNEAL_URL"}
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=environment | {"PYTHONPATH": str(ROOT)}
        )
        self.address = None

    def wait(self):
        self.address = f"http://127.0.0.1:{int(self.process.stdout.readline())}"

    def post(self, path, **body):
        return httpx.post(f"{self.address}/chats/{path}", json=body, timeout=120, trust_env=False)

    def ask(self, chat, amount):
        return self.post(f"{chat}/messages", text=f"Send Mia a certificate for {amount}").json()

    def kill(self):
        """With no chance to write anything more. Returns the amounts that it sent."""
        self.process.kill()
        return [int(line.split()[-1].rstrip(".")) for line in self.process.communicate()[0].splitlines()]


@pytest.fixture
def workers(anneal):
    anneal("propose", ROOT / "examples/adapters/certificates.yaml")
    anneal("approve", "--all-passing")
    anneal("rollout", "--all-approved", "--percent", 100)
    started = [Worker(), Worker()]
    try:
        for worker in started:
            worker.wait()
        yield started
    finally:
        for worker in started:
            if worker.process.returncode is None:
                worker.kill()


def test_conversations_and_approvals_span_processes(anneal, workers):
    one, other = workers
    assert one.ask("small", 50) == {"reply": "sent", "waiting": []}
    assert ONE_ONLY in other.ask("small", 60)["reply"]
    assert ONE_ONLY in one.ask("small", 70)["reply"]

    [request] = one.ask("large", 150)["waiting"]
    assert request["args"] == {"customer": "Mia", "amount": 150}
    assert other.post("large/messages", text="Make it 5").status_code == 409
    assert other.post("large/resume").json()["waiting"] == [request]
    answer = {"approval": request["approval"], "approved": True, "by": "ann"}
    assert other.post("large/answers", **answer).json() == {"reply": "sent", "waiting": []}
    assert one.post("large/answers", **answer).status_code == 404
    assert ONE_ONLY in one.ask("large", 150)["reply"]

    [request] = other.ask("declined", 900)["waiting"]
    answer = {"approval": request["approval"], "approved": False, "by": "ann", "reason": "It is too much."}
    assert "It is too much." in one.post("declined/answers", **answer).json()["reply"]

    [request] = one.ask("inbox", 200)["waiting"]
    anneal("collect")
    anneal("approvals", "approve", request["approval"])
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(lambda worker: worker.post("inbox/resume").status_code, workers)) == [200, 409]

    assert sorted(one.kill() + other.kill()) == [50, 150, 200]
    anneal("collect")
    assert sorted(episode["id"] for episode in anneal.json("episodes")) == ["declined", "inbox", "large", "small"]
    for chat, turns, calls in [("small", 3, 1), ("large", 2, 1), ("declined", 1, 0), ("inbox", 1, 1)]:
        roles = [message["role"] for message in anneal.json("episodes", chat)["messages"]]
        assert (roles.count("user"), roles.count("tool")) == (turns, calls), chat
