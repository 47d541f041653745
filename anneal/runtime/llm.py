"""Asking a language model for JSON, through litellm. Whatever it answers is untrusted."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from time import sleep
from typing import Any

from anneal.conditions.values import read_args
from anneal.errors import AnnealError
from anneal.runtime.extras import load_extra
from anneal.runtime.files import replacing

Messages = Sequence[Mapping[str, str]]
Model = Callable[[Messages, Mapping[str, Any]], dict[str, Any]]
"""Takes messages and a JSON Schema, and returns an object that may or may not fit it, or raises `ModelError`."""

RETRIES = 3  # for commands; whatever an agent waits for is asked once
MAX_WAIT_SECONDS = 60
CHARACTERS_PER_TOKEN = 3  # for a provider that reports no usage; JSON is denser than prose


class ModelError(AnnealError):
    """The model could not be reached, or did not answer in time."""


class JunkError(ModelError):
    """The model answered, but not with a JSON object."""


class BudgetError(ModelError):
    """The request was not sent, as it could take more tokens than are left."""


class AnswerCache:
    """A model's answers, as files in a workspace that are named for the hash of their request."""

    def __init__(self, workspace: Path) -> None:
        self.folder = workspace / "answers"

    def get(self, request: object) -> str | None:
        try:
            return self._path(request).read_text(encoding="utf-8")
        except (OSError, UnicodeDecodeError):
            return None

    def put(self, request: object, answer: str) -> None:
        with suppress(OSError):  # a full disk must not lose an answer that has been paid for
            self.folder.mkdir(exist_ok=True)
            with replacing(self._path(request), 0o600) as file:
                file.write(answer.encode(errors="replace"))

    def clear(self) -> None:
        for path in self.folder.glob("*"):
            path.unlink(missing_ok=True)

    def _path(self, request: object) -> Path:
        return self.folder / hashlib.sha256(json.dumps(request).encode()).hexdigest()


def model_named(
    name: str,
    *,
    timeout: float = 60,
    max_tokens: int = 1000,
    retries: int = 0,
    budget: int | None = None,
    cache: AnswerCache | None = None,
) -> Model:
    """`name` is one of litellm's, and its keys and addresses come from litellm's environment variables.

    `max_tokens` caps one answer, and `budget` all requests and answers together. A cached answer costs nothing.
    """
    litellm = load_extra("litellm", "models")
    litellm.suppress_debug_info = True
    spent = 0

    def complete(messages: Messages, schema: Mapping[str, Any]) -> str:
        nonlocal spent
        asked = len(json.dumps([messages, schema], ensure_ascii=False)) // CHARACTERS_PER_TOKEN
        if budget is not None and spent + asked + max_tokens > budget:
            raise BudgetError(f"another request could exceed the cap of {budget:,} tokens", place=name)
        form = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        limits = {"timeout": timeout, "max_tokens": max_tokens, "max_retries": 0, "drop_params": True}
        try:
            reply = _retried(
                lambda: litellm.completion(name, list(messages), response_format=form, temperature=0, **limits), retries
            )
            text: str = reply.choices[0].message.content or ""
        except Exception as error:  # each provider raises its own
            raise ModelError(" ".join(str(error).split())[:200], place=name) from error
        spent += getattr(getattr(reply, "usage", None), "total_tokens", 0) or asked + len(text) // CHARACTERS_PER_TOKEN
        return text

    def ask(messages: Messages, schema: Mapping[str, Any]) -> dict[str, Any]:
        request = [name, max_tokens, messages, schema]
        if not (text := cache.get(request) if cache else None):
            text = complete(messages, schema)
            if cache and text:
                cache.put(request, text)
        if not (isinstance(answer := read_args(text[text.find("{") : text.rfind("}") + 1]), dict) and answer):
            raise JunkError(f"it answered {json.dumps(text[:80])}, which is not a JSON object", place=name)
        return answer

    return ask


def _retried(send: Callable[[], Any], retries: int) -> Any:
    """Send again after a 429 or a 5xx, unless the provider asks for a longer wait than a person would sit through."""
    for attempt in range(retries):
        try:
            return send()
        except Exception as error:
            status, wait = getattr(error, "status_code", None), _retry_after(error)
            if not (isinstance(status, int) and (status == 429 or status >= 500)) or (wait or 0) > MAX_WAIT_SECONDS:
                raise
            sleep(2**attempt if wait is None else wait)
    return send()


def _retry_after(error: Exception) -> float | None:
    """The seconds that the Retry-After header asks for, as a number or as a date."""
    response = getattr(error, "response", None)
    headers = getattr(error, "litellm_response_headers", None) or getattr(response, "headers", None) or {}
    value = str(headers.get("retry-after", ""))
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    return None
