"""`anneal serve` as a process of its own."""

import asyncio
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from multiprocessing import active_children

import httpx
import pytest

from anneal import Interceptor
from anneal.errors import StoreError
from anneal.server.api.worker import WorkerPool
from anneal.services.workspace import Workspace
from anneal.store import episodes
from tests.server.harness import CONTEXT, VIP, eventually, lines, run_event, server_process


def stored_ids(shell):
    with Workspace(shell.workspace) as workspace, workspace.reading() as tx:
        return sorted(json.loads(body)["id"] for body in episodes.bodies(tx))


def test_a_kill_during_intake_loses_and_doubles_no_acknowledged_event(support):
    support.release(VIP)
    acknowledged, unanswered = [], []

    def post(ids):
        receipt = client.post("/v1/events", content=lines(map(run_event, ids))).json()
        assert receipt["accepted"] == len(ids)

    def keep_sending(sender):
        for batch in count():
            ids = [f"{sender}-{batch}-{number}" for number in range(50)]
            try:
                post(ids)
            except httpx.TransportError:
                return unanswered.extend(ids)
            acknowledged.extend(ids)
        return None

    with server_process() as (process, started), ThreadPoolExecutor() as pool:
        url, token = started["url"], started["token"]
        assert url.startswith("http://127.0.0.1:")
        client = httpx.Client(base_url=url, headers={"authorization": f"Bearer {token}"}, timeout=60, trust_env=False)
        senders = pool.map(keep_sending, "abcd")
        try:
            eventually(lambda: len(acknowledged) >= 1000)
            interceptor = Interceptor.load(url, token=token, cache=support.folder / "cache")
        finally:
            process.kill()
        list(senders)
    assert set(acknowledged) <= set(stored_ids(support))

    run = interceptor.start("meanwhile", CONTEXT)
    assert run.before_tool("assign_ticket", {"group": "A"}).kind == "rewrite"
    run.finish()
    with server_process(client.base_url.port) as (_, restarted), closing(client), interceptor:
        assert restarted["token"] is None
        post(unanswered + acknowledged[-200:])
        eventually(lambda: "meanwhile" in stored_ids(support))
    assert stored_ids(support) == sorted([*acknowledged, *unanswered, "meanwhile"])


def test_a_worker_that_dies_is_replaced(anneal):
    with Workspace(anneal.workspace) as workspace:
        before, worker = set(active_children()), WorkerPool(workspace)
        with closing(worker):
            child, _ = set(active_children()) - before
            child.kill()
            with pytest.raises(StoreError, match="has died"):
                asyncio.run(worker.receive(None, [lines([run_event("a")]).encode()]))
            [receipt] = asyncio.run(worker.receive(None, [lines([run_event("b")]).encode()]))
    assert (receipt.accepted, stored_ids(anneal)) == (1, ["b"])


def test_a_port_in_use_is_told_before_the_first_token_is_spent(anneal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in anneal.error("serve", "--port", taken.getsockname()[1])
    assert anneal.json("token", "list")["tokens"] == []
