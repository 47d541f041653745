"""Replacing secrets by a keyed hash wherever they occur, so that equality survives and nothing else does."""

import hmac
import json
import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from string import punctuation
from typing import Any
from urllib.parse import unquote

from anneal.conditions.values import MASKED, is_number, read_result
from anneal.runtime.recording.echoes import SPREAD_FROM, WHOLE_WORD_BELOW, EchoFinder
from anneal.runtime.recording.escapes import decodings
from anneal.runtime.snapshot import as_json, snapshot

_FIRST_FIELDS = ("password", "passwd", "passphrase", "secret", "token", "api_key", "secret_key", "authorization")
DEFAULT_FIELDS = (*_FIRST_FIELDS, "private_key", "access_key")
_CURSOR = r"(page|next|continuation|pagination|sync)[-_ ]?token$"  # pagination tokens are not secrets
_STRUCTURAL = {"role", "type", "name", "tool_call_id", "time", "uid", "outcome", "kind", "moment", "tool", "id"}
_CONTAINERS = {"episode", "messages", "tool_calls", "function", "decisions", "instead", "call"}
_NO_SECRETS = {"patches", "by", "unknown", "arms", "metrics", "deviations", "wrong", "right"}

_PART = re.compile(rf"{MASKED.pattern}|[\w-]+")
_SCHEME = re.compile(r"(?:bearer|basic|token) +(\S+)", re.IGNORECASE)
_CREDENTIAL = r"[\w~+/-](?:[\w.~+/|:-]*[\w~+/-])?=*"
_BEARER = re.compile(rf"(authorization\W{{1,6}}(?:bearer|basic|token)|\bbearer)[ \t]+({_CREDENTIAL})", re.I | re.ASCII)
_WORD = re.compile(r"[A-Za-z][a-z]{0,14}(?:[-/][a-z]{1,14})?")  # as in "bearer bonds"
_URL_PASSWORD = re.compile(r"""://[^\s/:"]*:(?!\d+[?#,'])([^\s/"]+)@""")
_MAYBE_URL_PASSWORD = re.compile(r"/(?:/|\\+/)[^\s/:]*:[^\s/]+@")
_PEM = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s*+((?:[^-]|-(?!-))*[^-\s])")
ISSUED_KEY = (
    r"(?:(?:AKIA|ASIA)[A-Z\d]{16}\b|gh[pousr]_[A-Za-z\d]{36}|github_pat_\w{40,}|glpat-[\w-]{20,}|AIza[\w-]{35}"
    r"|sk-(?=[\w-]{0,80}\d)(?=[\w-]{0,80}[A-Z])[\w-]{32,}|[sr]k_live_[A-Za-z\d]{20,}|xox[abprs]-\d[\w-]{20,}"
    r"|(?:npm|hf)_[A-Za-z\d]{34,})"
)
"""The keys of well-known issuers, which are known by how they begin."""
_KEY_STARTS = ["AKIA", "ASIA", "AIza", "github_pat_", "glpat-", "sk-", "k_live_", "xox", "npm_", "hf_"]
_KEY_STARTS += [f"gh{kind}_" for kind in "pousr"]


class Masker:
    def __init__(self, key: str, fields: Sequence[str]) -> None:
        """A field is secret if its name ends with one of `fields`, whatever its case and separators.

        A list with all the defaults of version 0.1, as in its bundles and in settings that copied them, gets today's.
        """
        self._key = key.encode()
        fields = [*fields, *DEFAULT_FIELDS] if set(fields) >= set(_FIRST_FIELDS) else fields
        patterns = dict.fromkeys("[-_ ]?".join(map(re.escape, re.split(r"[-_ ]", name))) for name in fields)
        names = "|".join(patterns) or "(?!)"
        self._words = {max(re.split("[-_ ]", name), key=len).casefold() for name in fields}
        self._words |= {"bearer"} if fields else set()
        field = re.compile(rf"^(?!.*{_CURSOR}).*(?:{names})$", re.IGNORECASE | re.DOTALL)
        self._is_secret_field = lru_cache(maxsize=1024)(lambda name: bool(field.search(name)))
        # In text that is not JSON, such as broken arguments or a command: "password": "x", or password=x. A bare value
        # after a colon or a space may be prose or code, so it counts only if it is long and has letters and digits.
        bare = r"""\ ?[:=]\ (?=[^\s\d]{0,99}\d)(?=[^\sa-z]{0,99}[a-z])([\w+/~-]{8,}=*)(?![^\s"',;])"""
        self._assigned = re.compile(
            rf"""(?:{names})(?:["']?\s*[:=]\s*["']([^"'\n]+)|=([^\s&"']+)|{bare})""", re.IGNORECASE
        )

    def may_concern(self, text: str) -> bool:
        """A quick first look, many times faster than a pattern: no field can match without its longest word."""
        folded = text.casefold()
        if any(word in folded for word in self._words):
            return True
        if self._words and any(start in text for start in _KEY_STARTS) and re.search(ISSUED_KEY, text):
            return True
        return bool(self._words and "@" in text and _MAYBE_URL_PASSWORD.search(text))

    def token(self, secret: str) -> str:
        return f"<masked:{hmac.digest(self._key, secret.encode(errors='surrogatepass'), 'sha256')[:8].hex()}>"

    def masked(self, record: dict[str, Any], beside: Any = None) -> dict[str, Any]:
        """An episode, a correction or an event, with its secrets masked everywhere but in its structural keys.

        The secrets of `beside`, such as the run that an event is about, are masked in it too.
        """
        record = dict(snapshot(record))
        secrets = {s for s in self._secrets([record, snapshot(beside)], False) if s and not MASKED.fullmatch(s)}
        if not secrets:
            return record
        record.update(self._mask_record(record, EchoFinder(secrets)))
        if "messages" in (episode := record.get("episode", record)):
            episode["masked"] = True
        return record

    def hiding(self, text: str, tokens: Collection[str]) -> str:
        """`text` with each word masked whose token is one of `tokens`."""

        def is_secret(word: str) -> bool:
            return len(word) >= SPREAD_FROM and self.token(word) in tokens

        def hide(match: re.Match[str]) -> str:
            words = (match[0], match[0].strip(punctuation), match[0].rstrip(".,;:"))
            if word := next(filter(is_secret, words), None):
                return match[0].replace(word, self.token(word))
            return _PART.sub(lambda part: self.token(part[0]) if is_secret(part[0]) else part[0], match[0])

        return re.sub(r"\S+", hide, text) if tokens else text

    def _secrets(self, value: Any, is_secret: bool) -> Iterator[str]:
        if isinstance(value, dict):
            for key, part in value.items():
                yield from self._secrets(part, is_secret or self._is_secret_field(key))
        elif isinstance(value, list):
            for part in value:
                yield from self._secrets(part, is_secret)
        elif is_secret and (isinstance(value, str) or is_number(value)):
            yield str(value)
            if credential := _SCHEME.fullmatch(str(value)):
                yield credential[1]
            yield from _credentials_in(str(value))
        elif isinstance(value, str) and self.may_concern(value):
            if isinstance(inner := read_result(value), dict | list):
                yield from self._secrets(inner, False)
            else:
                yield from self._secrets_in_text(value)

    def _secrets_in_text(self, text: str) -> Iterator[str]:
        for quoted, bare, spaced in self._assigned.findall(text):
            yield from (quoted or bare or spaced, unquote(bare))
        yield from _credentials_in(text)
        if '\\"' in text or "\\/" in text:  # JSON within a command or a message
            for decoding in decodings(text, mixed_layers=0):
                yield from (quoted for quoted, *_ in self._assigned.findall(decoding.text))
                yield from _credentials_in(decoding.text)

    def _mask_record(self, value: Any, found: EchoFinder) -> Any:
        """Mask around the structural keys, so that a password such as "user" leaves the messages' roles alone."""
        if isinstance(value, list):
            return [self._mask_record(part, found) for part in value]
        if not isinstance(value, dict):
            return value
        kept = _STRUCTURAL | _NO_SECRETS
        return {
            key: part
            if key in kept
            else self._mask_record(part, found)
            if key in _CONTAINERS
            else self._mask_value(part, found, key)
            for key, part in value.items()
        }

    def _mask_value(self, value: Any, found: EchoFinder, field: str, is_secret: bool = False) -> Any:
        is_secret = is_secret or self._is_secret_field(field)
        if isinstance(value, dict):
            return {
                self._mask_key(key, found): self._mask_value(part, found, key, is_secret) for key, part in value.items()
            }
        if isinstance(value, list):
            return [self._mask_value(part, found, "", is_secret) for part in value]
        if is_secret and (is_number(value) or (isinstance(value, str) and value and not MASKED.fullmatch(value))):
            return self.token(str(value))
        if not isinstance(value, str):
            return value
        if not is_secret and isinstance(inner := read_result(value), dict | list | str) and inner is not value:
            changed = self._mask_value(inner, found, "")
            return value if as_json(changed) == as_json(inner) else json.dumps(changed, ensure_ascii=False)
        return self._mask_text(value, found)

    def _mask_text(self, text: str, found: EchoFinder) -> str:
        echoes = list(found.within(text))
        if "://" in text:
            echoes += [
                (*match.span(1), match[1]) for match in _URL_PASSWORD.finditer(text) if len(match[1]) < SPREAD_FROM
            ]
        if not echoes:
            return text
        tokens = [(*match.span(), "") for match in MASKED.finditer(text)]
        parts, done = list[str](), 0
        for start, end, secret in sorted([*tokens, *echoes], key=lambda echo: (echo[0], -echo[1])):
            if start >= done:
                parts += text[done:start], self.token(secret) if secret else text[start:end]
            done = max(done, end)  # the rest of one that overlaps goes with the first
        return "".join([*parts, text[done:]])

    def _mask_key(self, key: str, found: EchoFinder) -> str:
        is_one = len(key) >= WHOLE_WORD_BELOW and key in found.secrets and not self._is_secret_field(key)
        return self.token(key) if is_one else key


def _credentials_in(text: str) -> Iterator[str]:
    """What is a secret by its form, under any name."""
    for before, credential in _BEARER.findall(text):
        is_header = before.casefold() != "bearer" or text == f"Bearer {credential}"
        if not _WORD.fullmatch(credential) or (is_header and credential.casefold() != "token"):
            yield credential
    for password in _URL_PASSWORD.findall(text):
        yield from (password, unquote(password))
    yield from _PEM.findall(text)
    yield from re.findall(rf"\b{ISSUED_KEY}", text)
