"""Replacing secrets by a keyed hash wherever they occur, so that equality survives and nothing else does."""

import hmac
import json
import re
from collections.abc import Collection, Iterator, Sequence
from string import punctuation
from typing import Any

from anneal.conditions.values import MASKED, is_number, read_result
from anneal.runtime.snapshot import as_json, snapshot

DEFAULT_FIELDS = ("password", "passwd", "passphrase", "secret", "token", "api_key", "secret_key", "authorization")
WHOLE_WORD_BELOW = 8  # a shorter secret is looked for only as a whole word, since it may be a part of any other
SPREAD_FROM = 4  # a still shorter one is masked only in its field: elsewhere "2" is far more likely a quantity
_CURSOR = r"(page|next|continuation|pagination|sync)[-_ ]?token$"  # pagination tokens are not secrets
_STRUCTURAL = {"role", "type", "name", "tool_call_id", "time", "uid", "outcome", "kind", "moment", "tool", "id"}
_CONTAINERS = {"episode", "messages", "tool_calls", "function", "decisions", "instead", "call"}
_NO_SECRETS = {"patches", "by", "unknown", "arms", "metrics", "deviations", "wrong", "right"}


class Masker:
    def __init__(self, key: str, fields: Sequence[str]) -> None:
        """A field is secret if its name ends with one of `fields`, whatever its case and separators."""
        self._key = key.encode()
        names = "|".join("[-_ ]?".join(map(re.escape, re.split(r"[-_ ]", name))) for name in fields) or "(?!)"
        self._words = {max(re.split("[-_ ]", name), key=len).casefold() for name in fields}
        self._field = re.compile(rf"^(?!.*{_CURSOR}).*(?:{names})$", re.IGNORECASE | re.DOTALL)
        # In text that is not JSON, such as broken arguments or a command: "password": "x", or password=x.
        self._assigned = re.compile(rf"""(?:{names})(?:["']?\s*[:=]\s*["']([^"'\n]+)|=([^\s&"']+))""", re.IGNORECASE)

    def may_concern(self, text: str) -> bool:
        """A quick first look, many times faster than a pattern: no field can match without its longest word."""
        folded = text.casefold()
        return any(word in folded for word in self._words)

    def token(self, secret: str) -> str:
        return f"<masked:{hmac.digest(self._key, secret.encode(errors='surrogatepass'), 'sha256')[:8].hex()}>"

    def masked(self, record: dict[str, Any]) -> dict[str, Any]:
        """An episode, a correction or an event, with its secrets masked everywhere but in its structural keys."""
        record = dict(snapshot(record))
        secrets = sorted({s for s in self._secrets(record, False) if s and not MASKED.fullmatch(s)}, key=len)[::-1]
        if not secrets:
            return record
        secrets = [secret for secret in secrets if len(secret) >= SPREAD_FROM]
        options = (re.escape(s) if len(s) >= WHOLE_WORD_BELOW else rf"(?<!\w){re.escape(s)}(?!\w)" for s in secrets)
        record.update(self._mask_record(record, re.compile("|".join([MASKED.pattern, *options]))))
        if "messages" in (episode := record.get("episode", record)):
            episode["masked"] = True
        return record

    def hiding(self, text: str, tokens: Collection[str]) -> str:
        """`text` with each word masked whose token is one of `tokens`."""

        def hide(match: re.Match[str]) -> str:
            words = (match[0], match[0].strip(punctuation), match[0].rstrip(".,;:"))
            return next((match[0].replace(w, self.token(w)) for w in words if self.token(w) in tokens), match[0])

        return re.sub(r"\S+", hide, text) if tokens else text

    def _secrets(self, value: Any, is_secret: bool) -> Iterator[str]:
        if isinstance(value, dict):
            for key, part in value.items():
                yield from self._secrets(part, is_secret or bool(self._field.search(key)))
        elif isinstance(value, list):
            for part in value:
                yield from self._secrets(part, is_secret)
        elif is_secret and (isinstance(value, str) or is_number(value)):
            yield str(value)
        elif isinstance(value, str) and self.may_concern(value):
            if isinstance(inner := read_result(value), dict | list):
                yield from self._secrets(inner, False)
            else:
                yield from (quoted or bare for quoted, bare in self._assigned.findall(value))

    def _mask_record(self, value: Any, found: re.Pattern[str]) -> Any:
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

    def _mask_value(self, value: Any, found: re.Pattern[str], field: str, is_secret: bool = False) -> Any:
        is_secret = is_secret or bool(self._field.search(field))
        if isinstance(value, dict):
            return {
                self._mask_key(key, found): self._mask_value(part, found, key, is_secret) for key, part in value.items()
            }
        if isinstance(value, list):
            return [self._mask_value(part, found, "", is_secret) for part in value]
        if is_secret and (is_number(value) or (isinstance(value, str) and 0 < len(value) < SPREAD_FROM)):
            return self.token(str(value))
        if not isinstance(value, str):
            return value
        if not is_secret and isinstance(inner := read_result(value), dict | list | str) and inner is not value:
            changed = self._mask_value(inner, found, "")
            return value if as_json(changed) == as_json(inner) else json.dumps(changed, ensure_ascii=False)
        return found.sub(lambda match: match[0] if MASKED.fullmatch(match[0]) else self.token(match[0]), value)

    def _mask_key(self, key: str, found: re.Pattern[str]) -> str:
        is_one = len(key) >= WHOLE_WORD_BELOW and found.fullmatch(key) and not self._field.search(key)
        return self.token(key) if is_one and not MASKED.fullmatch(key) else key
