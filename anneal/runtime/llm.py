"""Asking a language model for JSON, through litellm. Whatever it answers is untrusted."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from anneal.conditions.values import read_args
from anneal.errors import AnnealError
from anneal.runtime.extras import load_extra

Messages = Sequence[Mapping[str, str]]
Model = Callable[[Messages, Mapping[str, Any]], dict[str, Any]]
"""Takes messages and a JSON Schema, and returns an object that may or may not fit it, or raises `ModelError`."""


class ModelError(AnnealError):
    """The model could not be reached, or did not answer in time."""


class JunkError(ModelError):
    """The model answered, but not with a JSON object."""


def model_named(name: str, *, timeout: float = 60, max_tokens: int = 1000) -> Model:
    """`name` is one of litellm's, and its keys and addresses come from litellm's environment variables."""
    litellm = load_extra("litellm", "models")
    litellm.suppress_debug_info = True

    def ask(messages: Messages, schema: Mapping[str, Any]) -> dict[str, Any]:
        form = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        limits = {"timeout": timeout, "max_tokens": max_tokens, "max_retries": 0, "drop_params": True}
        try:
            reply = litellm.completion(name, list(messages), response_format=form, temperature=0, **limits)
            text = reply.choices[0].message.content or ""
        except Exception as error:  # each provider raises its own
            raise ModelError(" ".join(str(error).split())[:200], place=name) from error
        if not (isinstance(answer := read_args(text[text.find("{") : text.rfind("}") + 1]), dict) and answer):
            raise JunkError(f"it answered {json.dumps(text[:80])}, which is not a JSON object", place=name)
        return answer

    return ask
