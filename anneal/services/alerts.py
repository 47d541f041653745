"""Sending alerts to the webhook: at least once, and never from inside a transaction."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from typing import Any
from urllib.parse import urlsplit

from anneal.errors import AnnealError
from anneal.runtime.http import HttpClient
from anneal.services import approvals
from anneal.services.settings import Webhook
from anneal.services.workspace import Workspace, WorkspaceTransaction
from anneal.store import fleet
from anneal.store.database import digest, encode

FIRST_RETRY_SECONDS = 30  # beyond the longest timeout, so that no second monitor sends an alert that is on its way
LAST_RETRY_SECONDS = 900  # how long a webhook that has recovered may wait
MAX_AGE = timedelta(days=1)  # also keeps a newly set webhook from being sent the whole past
CONVERSATION_BYTES = 100_000  # of the latest messages, since receivers limit a body
SECONDS_PER_PASS = 10  # so that a flood of escalations to a slow webhook cannot hold up the next rollback


class DeliveryError(AnnealError):
    """The webhook did not take an alert. The message leaves out the URL, which is often a secret."""


def message(alert: Mapping[str, Any]) -> str:
    body = alert["body"]
    if alert["kind"] == "escalation":
        return f"Run {body['run']} needs a person: {body['reason']}"
    return str(body.get("text", alert["key"]))


def deliver(workspace: Workspace, process: str) -> None:
    """Send what is due. The first failure ends the pass, so that a dead webhook costs one timeout."""
    webhook, deadline = workspace.settings.webhook, time.monotonic() + SECONDS_PER_PASS
    while webhook and time.monotonic() < deadline:
        with workspace.reading(process) as tx:
            if not _due(tx):
                return
        with workspace.writing(process) as tx:
            if not (alert := _due(tx)):
                return
            wait = min(FIRST_RETRY_SECONDS * 2 ** alert["attempts"], LAST_RETRY_SECONDS)
            fleet.note_attempt(tx, alert, retry_at=time.time() + wait)
        with workspace.reading(process) as tx:
            call = _call_of(tx, alert)
        _post(webhook, alert, call)
        with workspace.writing(process) as tx:
            fleet.note_delivery(tx, alert)


def _due(tx: WorkspaceTransaction) -> dict[str, Any] | None:
    return fleet.next_alert(tx, (datetime.now(UTC) - MAX_AGE).isoformat(), time.time())


def _call_of(tx: WorkspaceTransaction, alert: Mapping[str, Any]) -> dict[str, Any]:
    """Read when the alert is sent, so that the queue holds no copy of a conversation."""
    if not (item := "approval" in alert["body"] and approvals.current(tx, alert["body"]["approval"])):
        return {}
    data = item.in_full(tx)
    conversation = data["conversation"]
    sizes = accumulate(len(encode(message)) for message in reversed(conversation))
    kept = sum(size <= CONVERSATION_BYTES for size in sizes)
    call = {name: data[name] for name in ("number", "status", "tool", "args", "rule", "expires", "episode", "context")}
    return call | {"conversation": conversation[len(conversation) - kept :], "left_out": len(conversation) - kept}


def _post(webhook: Webhook, alert: Mapping[str, Any], call: dict[str, Any]) -> None:
    id = digest([alert[name] for name in ("process", "key", "stored_at")])[:32]
    about = {"id": id, "kind": alert["kind"], "process": alert["process"], "time": alert["stored_at"]}
    payload = alert["body"] | call | about | {"text": f"[{alert['process']}] {message(alert)}"}
    headers = {"Content-Type": "application/json", "Idempotency-Key": id, "User-Agent": "anneal"}
    url, hint = urlsplit(webhook.url), "the alert will be sent again"
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    client = HttpClient(webhook.url, timeout=webhook.timeout, max_bytes=0, use_proxy=True)
    try:
        status = client.request(target, headers, encode(payload).encode()).status
    except OSError as error:
        raise DeliveryError(f"the webhook did not answer: {error}", hint=hint) from None
    if not 200 <= status < 300:
        raise DeliveryError(f"the webhook answered {status}", hint=hint)
