import gc
import json
import os
import shutil
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from tests import write_lock

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
os.environ["ANNEAL_HOOK_RESIDENT"] = "0"  # or each test of a hook would leave a process for some minutes


class Shell:
    """The command line, run in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.workspace = folder / ".anneal"

    def __call__(self, *args, exit=0):
        from anneal.cli.app import app

        result = CliRunner().invoke(app, [str(arg) for arg in args], catch_exceptions=False)
        assert result.exit_code == exit, result.output
        return result

    def json(self, *args, exit=0):
        return json.loads(self(*args, "--json", exit=exit).stdout)

    def error(self, *args, exit=2):
        [line] = self(*args, exit=exit).stderr.splitlines()
        return line

    def write(self, name, content):
        if name.endswith(".jsonl") and not isinstance(content, str):
            content = "".join(json.dumps(row) + "\n" for row in content)
        (self.folder / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return name

    def propose(self, *patches):
        return self.json("propose", self.write("proposed.json", list(patches)))

    def release(self, *patches, percent=100):
        self.propose(*patches)
        ids = [patch["id"] for patch in patches]
        self("approve", *ids)
        self("rollout", *ids, "--percent", percent)

    def statuses(self):
        return {f"{row['id']}@{row['version']}": row["status"] for row in self.json("patches", "--all")}


@pytest.fixture(scope="session")
def lock_breaches():
    with pytest.MonkeyPatch.context() as patched:
        yield write_lock.watch(patched)


@pytest.fixture(autouse=True)
def no_slow_work_under_the_write_lock(lock_breaches):
    """An emergency block or a rollback would wait for it. `services/unlocked.py` has the way round."""
    yield
    found, lock_breaches[:] = lock_breaches[:1], []
    if found:
        pytest.fail(found[0], pytrace=False)


@pytest.fixture(autouse=True, scope="module")
def quick_garbage_collection():
    """The frameworks that other test files have imported are a gigabyte, which each full collection would scan."""
    gc.freeze()


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A shell in an empty folder."""
    monkeypatch.chdir(tmp_path)
    for name in ("ANNEAL_WORKSPACE", "ANNEAL_DATABASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("ANNEAL_USER", "tester")
    return Shell(tmp_path)


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Copied for each test, since running the migrations would be much of a test's time."""
    from sqlalchemy import URL

    from anneal.store.database import Database

    path = tmp_path_factory.mktemp("empty") / "anneal.db"
    Database(URL.create("sqlite", database=str(path))).engine.dispose()
    return path


@pytest.fixture
def anneal(bare, empty_database):
    """A shell with a new workspace."""
    if "ANNEAL_DATABASE_URL" not in os.environ and not bare.workspace.exists():
        bare.workspace.mkdir()
        shutil.copy(empty_database, bare.workspace)
    bare("init")
    return bare


@pytest.fixture
def support(anneal):
    """A shell whose workspace has the example graph."""
    anneal("graph", "load", ROOT / "graph_schemas/support.yaml")
    return anneal


@pytest.fixture
def scripted_model(monkeypatch):
    """A simulated model behind a real OpenAI-style endpoint on loopback. With no reply left, it fails.

    A reply is a text, a message, or a failing status with its headers. `answer` may give one for a request.
    """
    pytest.importorskip("openai")
    model = SimpleNamespace(name="openai/scripted", replies=[], requests=[], answer=None)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            model.requests.append(request := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if not (model.replies or model.answer):
                return self.send_error(400)
            if isinstance(reply := model.replies.pop(0) if model.replies else model.answer(request), tuple):
                status, headers = reply
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                return self.end_headers()
            message = {"role": "assistant"} | (reply if isinstance(reply, dict) else {"content": reply})
            body = json.dumps({"id": "1", "choices": [{"index": 0, "finish_reason": "stop", "message": message}]})
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            return self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setenv("OPENAI_API_BASE", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield model
        server.shutdown()


@pytest.fixture
def new_postgres(monkeypatch):
    """A function that points the workspace at a new schema of the database that ANNEAL_TEST_POSTGRES names."""
    if not (url := os.environ.get("ANNEAL_TEST_POSTGRES")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("ANNEAL_TEST_POSTGRES names no database")
    import psycopg

    with psycopg.connect(url, autocommit=True) as db, ExitStack() as clean_up:

        def switch():
            schema = f"test_{uuid4().hex}"
            db.execute(f"CREATE SCHEMA {schema}")
            clean_up.callback(db.execute, f"DROP SCHEMA {schema} CASCADE")
            monkeypatch.setenv("ANNEAL_DATABASE_URL", f"{url}?options=-csearch_path%3D{schema}")

        yield switch


@pytest.fixture
def postgres(new_postgres):
    new_postgres()
