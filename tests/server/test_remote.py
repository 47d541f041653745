"""An interceptor against a stand-in for the network, which passes requests to a real app and may meddle."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest

from anneal import Interceptor
from anneal.errors import AnnealError
from anneal.runtime.bundles.remote import RemoteFeed
from anneal.runtime.bundles.signatures import Signer
from anneal.runtime.rulebook import Rulebook
from anneal.store import episodes
from tests.server.harness import CONTEXT, VIP, api_of, eventually, lines, run_event


@pytest.fixture
def wire(support, monkeypatch):
    support.release(VIP)
    monkeypatch.setattr(RemoteFeed, "interval", 0.05)
    monkeypatch.setattr("anneal.server.cache.SECONDS", 0)

    def honest(method, path, headers, body):
        answer = api.client.request(method, path, headers=headers, content=body)
        return answer.status_code, answer.headers.get("anneal-signature", ""), answer.content

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            status, signature, content = wire.relay(self.command, self.path, dict(self.headers), body)
            self.send_response(status)
            self.send_header("anneal-signature", signature)
            self.end_headers()
            self.wfile.write(content)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with api_of(support) as api, ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        wire = SimpleNamespace(api=api, honest=honest, relay=honest, url=f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("ANNEAL_URL", wire.url)
        monkeypatch.setenv("ANNEAL_TOKEN", api.token("agent"))
        monkeypatch.setenv("ANNEAL_CACHE", str(support.folder / "cache"))
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield wire
        server.shutdown()


def down(*_):
    return 502, "", b"Bad Gateway"


def kind(run):
    return run.before_tool("assign_ticket", {"group": "A"}).kind


def count(wire):
    with wire.api.workspace.reading() as tx:
        return episodes.count(tx)


def test_a_rollback_reaches_a_run_in_progress(support, wire):
    with Interceptor.load() as interceptor:
        run = interceptor.start("t", CONTEXT)
        assert kind(run) == "rewrite"
        support("rollback", "vip")
        eventually(lambda: kind(run) == "allow")
    assert count(wire) == 1


def test_it_starts_from_disk_while_the_server_is_down_and_ships_later(support, wire):
    wire.relay = down
    with pytest.raises(AnnealError, match="no good bundle on disk"):
        Interceptor.load()
    wire.relay = wire.honest
    Interceptor.load().close()
    wire.relay = down
    with Interceptor.load() as interceptor:
        assert kind(interceptor.start("t", CONTEXT)) == "rewrite"
    assert count(wire) == 0
    wire.relay = wire.honest
    Interceptor.load().close()
    assert (count(wire), list(support.folder.glob("cache/*/spool/*"))) == (1, [])


def test_a_bundle_that_was_changed_on_disk_is_not_used(support, wire):
    Interceptor.load().close()
    [kept] = support.folder.glob("cache/*/bundle")
    kept.write_bytes(kept.read_bytes().replace(b"VIP", b"vip"))
    wire.relay = down
    with pytest.raises(AnnealError, match="no good bundle on disk"):
        Interceptor.load()


def test_a_bundle_that_does_not_compile_is_not_kept(support, wire, monkeypatch, caplog):
    def fail(*_):
        raise AnnealError("it does not compile")

    monkeypatch.setattr(Rulebook, "succeeded_by", fail)
    with Interceptor.load():
        support("rollback", "vip")
        eventually(lambda: "does not compile" in caplog.text)
    wire.relay = down
    with Interceptor.load() as interceptor:
        assert kind(interceptor.start("t", CONTEXT)) == "rewrite"


def test_changed_replayed_and_misdirected_answers_are_refused(support, wire):
    support("publish", "--process", "other")
    feed, heard = RemoteFeed(wire.url, "support", None, None, None), []
    wire.relay = lambda *request: heard.append(wire.honest(*request)) or heard[-1]
    feed.first()
    feed.keep()
    assert feed.fresh() is None
    support("rollback", "vip")

    def changed(*request):
        status, signature, body = wire.honest(*request)
        return status, signature, body.replace(b"VIP", b"vip")

    def misdirected(method, path, *rest):
        return wire.honest(method, path.replace("support", "other"), *rest)

    for wire.relay in (changed, misdirected, lambda *_: heard[0], lambda *_: heard[1]):
        with pytest.raises(AnnealError, match="does not verify"):
            feed.fresh()
    wire.relay = wire.honest
    assert feed.fresh().releases == []


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ({"public_key": Signer("00" * 32).public_key}, "does not verify"),
        ({"token": "cut-short"}, "no valid key"),
        ({"token": f"anneal_x.{Signer('00' * 32).public_key}"}, "unknown or revoked"),
        ({"process": "suport"}, "did you mean 'support'"),
        ({"source": "http://127.0.0.1:port"}, "not a server's URL"),
    ],
)
def test_a_wrong_set_up_is_told_at_load(wire, given, told):
    with pytest.raises(AnnealError, match=told):
        Interceptor.load(**given)


def test_neither_a_bad_event_nor_one_too_large_blocks_the_spool(wire):
    wire.relay = lambda *request: (413, "", b"") if len(request[-1]) > 500 else wire.honest(*request)
    feed = RemoteFeed(wire.url, None, None, None, None)
    feed.spool_folder.mkdir(parents=True)
    events = [run_event("a"), "{broken", run_event("huge", task="x" * 600), run_event("b")]
    (feed.spool_folder / "1.jsonl").write_text(lines(events))
    feed.ship()
    assert (count(wire), list(feed.spool_folder.iterdir())) == (2, [])


def test_a_flush_says_whether_the_server_has_the_runs(wire):
    with Interceptor.load() as interceptor:
        run = interceptor.start("open", CONTEXT)
        run.user_said("Hello")
        wire.relay = down
        assert not interceptor.flush(60)
        wire.relay = wire.honest
        assert interceptor.flush(60)
        assert count(wire) == 1


def test_a_rotation_of_the_key_leaves_no_agent_without_releases(support, wire):
    old_key = support.json("token", "list")["public_key"]
    with Interceptor.load() as running:
        new_key = support.json("token", "rotate-key")["public_key"]
        token = support.json("token", "create", "renewed", "--role", "agent")["token"]
        assert token.endswith(f".{new_key}")
        assert new_key != old_key
        assert "agents with these tokens" in support.error("token", "retire-keys", exit=1)
        support("rollback", "vip")
        eventually(lambda: kind(running.start("t", CONTEXT)) == "allow")
        wire.relay = down
        running.start("left-behind").finish()

    with Interceptor.load(token=token, public_key=f"{new_key},{old_key}") as restarted:
        assert kind(restarted.start("u", CONTEXT)) == "allow"
        wire.relay = wire.honest
        eventually(lambda: "left-behind" in [run["id"] for run in support.json("runs")])

    support("token", "revoke", "agent")
    assert support.json("token", "retire-keys")["retired"] == [old_key]
    Interceptor.load(token=token).close()
    with pytest.raises(AnnealError, match="does not verify"):
        RemoteFeed(wire.url, None, token, old_key, None).fresh()
