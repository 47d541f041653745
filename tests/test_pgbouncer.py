"""A workspace behind a real PgBouncer in transaction mode."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import pytest
from sqlalchemy import make_url

from anneal import Interceptor
from anneal.services.monitor import watch_exclusively
from anneal.services.workspace import Workspace
from tests.builders import episode

PROGRAM = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
SETTINGS = """
[databases]
* = host={url.host} port={url.port} user={url.username}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
"""


@pytest.fixture
def pooled(bare, monkeypatch):
    """A function that points the workspace at a new database, through the pooler."""
    if not (PROGRAM and (direct := os.environ.get("ANNEAL_TEST_POSTGRES"))):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this needs pgbouncer and ANNEAL_TEST_POSTGRES")
    import psycopg

    with socket.create_server(("127.0.0.1", 0)) as free:
        url, port, names = make_url(direct), free.getsockname()[1], []

    def switch():
        names.append(f"pooled_{uuid4().hex}")
        db.execute(f"CREATE DATABASE {names[-1]}")
        monkeypatch.setenv("ANNEAL_DATABASE_URL", f"postgresql://{url.username}@127.0.0.1:{port}/{names[-1]}")

    with TemporaryDirectory() as folder, psycopg.connect(direct, autocommit=True) as db:
        (settings := Path(folder, "pgbouncer.ini")).write_text(SETTINGS.format(url=url, port=port))
        user = ["--user", "nobody"] if os.geteuid() == 0 else []  # it refuses to run as root
        with subprocess.Popen([PROGRAM, "--quiet", *user, settings]) as pooler:
            try:
                while not is_listening(port):
                    assert pooler.poll() is None
                    time.sleep(0.01)
                yield switch
            finally:
                pooler.terminate()
        for name in names:
            db.execute(f"DROP DATABASE {name} WITH (FORCE)")


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def test_the_whole_road(bare, pooled):
    anneal = bare
    pooled()
    anneal("init")
    anneal("ingest", anneal.write("e.jsonl", [episode(f"e{n}", ("pay", {"amount": n})) for n in range(700)]))
    anneal("graph", "mine")
    anneal("correct", "e1", "--step", 0, "--instead", "none")
    anneal.release({"id": "guard", "scope": {"tool": "pay"}, "when": "args.amount > 900", "do": {"block": "No."}})
    with Interceptor.load(anneal.workspace) as interceptor:
        run = interceptor.start("live")
        assert run.before_tool("pay", {"amount": 901}).kind == "block"
        run.finish()
    with Workspace(anneal.workspace) as workspace:
        with workspace.database.exclusively("monitor"):
            assert watch_exclusively(workspace) is None
        for _ in range(7):  # the driver would prepare a statement at its sixth use
            assert watch_exclusively(workspace) == []
    anneal("block", "pay", "--reason", "drill")
    anneal("pause")
    anneal("rollback", "guard")
    anneal("forget", "--containing", "e200", "--yes")
    anneal("export", "workspace", "backup.gz")
    pooled()
    anneal("import", "workspace", "backup.gz", "--workspace", "restored")
    assert [row["id"] for row in anneal.json("episodes", "--containing", "live", "--workspace", "restored")] == ["live"]
