import html
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from anneal import Interceptor
from anneal.conditions.evaluator import holds
from anneal.conditions.parser import parse
from anneal.conditions.values import UNKNOWN
from anneal.model.trajectory import trajectory_of
from anneal.runtime.codegen import compiled
from anneal.runtime.recording.masker import DEFAULT_FIELDS, Masker
from anneal.services.event_batches import receive
from anneal.services.workspace import Workspace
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


ESCAPES = [
    str,
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1].replace("/", "\\/"),
    lambda text: repr(text.encode())[2:-1],
    quote,
    quote_plus,
    html.escape,
]


@settings(max_examples=150)
@given(
    st.text("aZ9 é😀\"'\\/%+&<\n", max_size=8),
    st.sampled_from(ESCAPES),
    st.sampled_from(ESCAPES),
    st.sampled_from([0, 40]),
)
def test_an_echo_is_masked_through_two_layers_of_escapes(middle, inner, outer, others):
    secret = f"head{middle}tail"
    record = {"password": secret, "secret": [f"{number:04}-other" for number in range(others)]}
    masked = MASKER.masked(record | {"said": f"Error: %41 [{outer(inner(secret))}] is wrong"})
    assert masked["said"] == f"Error: %41 [{MASKER.token(secret)}] is wrong"
    assert MASKER.masked(masked) == masked


@pytest.mark.parametrize(
    "args",
    [
        {"command": "curl -H 'Authorization: Bearer s3cr3t-v4lue' host"},
        {"command": "curl -H 'authorization: basic s3cr3t-v4lue' host"},
        {"command": "curl -H 'X-Api-Key: s3cr3t-v4lue' host"},
        {"command": 'curl -d "{\\"password\\": \\"s3cr3t-v4lue\\"}" host'},
        {"note": "Use bearer s3cr3t-v4lue."},
        {"headers": [["Authorization", "Bearer s3cr3t-v4lue"]]},
        {"authorization": "Token s3cr3t-v4lue"},
        {"dsn": "postgresql://ann:s3cr3t-v4lue@db/x"},
        {"dsn": "redis://:s3cr3t%2Dv4lue@db"},
        {"privateKey": "s3cr3t-v4lue"},
        {"file": "-----BEGIN RSA PRIVATE KEY-----\ns3cr3t-v4lue\n-----END RSA PRIVATE KEY-----"},
        {"AWS_SECRET_ACCESS_KEY": "s3cr3t-v4lue"},
        {"file": "aws_secret_access_key = s3cr3t-v4lue\nregion = x"},
    ],
)
def test_a_credential_is_known_by_its_form_or_field_also_with_the_fields_of_an_older_bundle(args):
    record = episode("e", ("t", args, "Error: s3cr3t-v4lue is refused"))
    older = Masker("key", DEFAULT_FIELDS[:8])
    assert older.may_concern(json.dumps(record))
    masked = older.masked(record)
    assert "v4lue" not in json.dumps(masked)
    assert older.masked(masked) == masked
    assert not Masker("key", []).may_concern(json.dumps(record))


@pytest.mark.parametrize(
    "text",
    [
        "The bearer of bearer bonds uses Bearer authentication.",
        "See https://example.com:8080/a@b and http://example.com:80?to=ann@example.com",
        "ssh://git@example.com:22/x",
        "password: incorrect",
        "token = sha256(text)",
    ],
)
def test_what_only_resembles_a_credential_stays(text):
    assert MASKER.masked({"said": text}) == {"said": text}


def test_no_escalation_answer_or_reason_stores_a_secret(anneal):
    anneal.release({"id": "ask", "scope": {"tool": "send"}, "when": "args.text != 'x'", "do": {"escalate": "Ask."}})
    with Interceptor.load(anneal.workspace) as interceptor:
        run = interceptor.start("r")
        run.after_tool("login", {"password": SECRET, "token": "tiger99"}, "ok")
        run.escalate(f"{SECRET!r} failed")
        run.deny(run.before_tool("send", {"text": quote(SECRET)}).approval, by="ann", reason=f"It holds {SECRET}.")
        waiting = run.before_tool("send", {"text": SECRET}).approval
    assert b"hunter" not in stored_bytes(anneal)
    anneal("approvals", "deny", waiting, "--reason", "Never send (tiger99).")
    unmasked = {"type": "escalation", "uid": "u", "id": "r", "reason": "key=tiger99 failed"}
    with Workspace(anneal.workspace) as workspace:
        assert receive(workspace, None, [json.dumps(unmasked).encode()])[0].accepted == 1
    assert b"Never send (<masked:" in stored_bytes(anneal)
    assert not any(part in stored_bytes(anneal) for part in (b"hunter", b"tiger99"))
