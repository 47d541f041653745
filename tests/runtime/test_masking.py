import json

import pytest

from anneal import Interceptor
from anneal.conditions.evaluator import holds
from anneal.conditions.parser import parse
from anneal.conditions.values import UNKNOWN
from anneal.model.trajectory import trajectory_of
from anneal.runtime.codegen import compiled
from anneal.runtime.recording.masker import DEFAULT_FIELDS, Masker
from tests.builders import episode

SECRET = 'hunter"2é!'
MASKER = Masker("key", DEFAULT_FIELDS)


def leaky(id="e"):
    calls = [("login", {"user": "ann", "adminPassword": SECRET}, {"access_token": "tok-12345"})]
    found = episode(id, *calls, ("call", {"header": "Bearer tok-12345", "auth": SECRET, "max_tokens": 5}))
    found["messages"][0]["content"] = f"My password is {SECRET}, thanks"
    return found


def stored_bytes(shell):
    return b"".join(path.read_bytes() for path in shell.workspace.rglob("*") if path.is_file())


def test_ingest_and_corrections_store_no_secret(anneal):
    file = anneal.write("e.jsonl", [leaky()])
    assert [anneal.json("ingest", file)["episodes"] for _ in "12"] == [1, 0]
    anneal("correct", "e", "--step", 0, "--instead", "login(password=tiger99)", "--note", f"It sent {SECRET}.")
    assert b"Bearer <masked:" in stored_bytes(anneal)
    assert not any(part in stored_bytes(anneal) for part in (b"hunter", b"tok-12345", b"tiger99"))


def test_a_live_run_is_masked_before_it_leaves_the_process(anneal):
    with Interceptor.load(anneal.workspace) as interceptor:
        run = interceptor.start("r", {"api_key": "sk-abcdef"})
        run.user_said(f"It is {SECRET}")
        run.after_tool("login", json.dumps({"password": SECRET}), "Welcome, sk-abcdef")
        run.after_tool("login", '{"password": "half-writ', "Error: bad JSON")
    assert b"Welcome, <masked:" in stored_bytes(anneal)
    assert not any(part in stored_bytes(anneal) for part in (b"hunter", b"sk-abcdef", b"half-writ"))


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("called('login', adminPassword=args.auth)", True),
        ("result('login').access_token == args.auth", False),
        ("has(args.auth) and args.auth in user_text and args.max_tokens == 5", True),
        ("args.auth == 'hunter2'", UNKNOWN),
        ("args.auth in ['a', 'b']", UNKNOWN),
        ("len(args.auth) < 8", UNKNOWN),
        ("matches(args.auth, '[0-9]')", UNKNOWN),
    ],
)
def test_in_replay_equality_survives_and_nothing_else(text, answer):
    [_, (_, facts)] = trajectory_of(MASKER.masked(leaky())).moments()
    assert holds(parse(text), facts) is compiled(parse(text))(facts) is answer


def test_masking_is_idempotent_and_spares_the_frame():
    masked = MASKER.masked(episode("user", ("user", {"password": "user", "note": "a username"})))
    assert MASKER.masked(masked) == masked
    [call] = trajectory_of(masked).calls
    assert (masked["id"], call.tool, call.args) == (
        "user",
        "user",
        {"password": MASKER.token("user"), "note": "a username"},
    )


def test_cursors_and_tiny_secrets_do_not_spread_but_the_task_is_masked():
    args = {"next_page_token": "abcdef", "password": "2", "count": "2", "secret": "swordfish"}
    masked = MASKER.masked(episode("e", ("t", args), task="use swordfish"))
    assert trajectory_of(masked).calls[0].args == args | {
        key: MASKER.token(args[key]) for key in ("password", "secret")
    }
    assert masked["task"] == f"use {MASKER.token('swordfish')}"
