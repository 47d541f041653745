"""Finding known secrets in a text, plain or escaped, in a time that does not grow with their number."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from anneal.runtime.recording.escapes import decodings

WHOLE_WORD_BELOW = 8  # a shorter secret is looked for only as a whole word, since it may be a part of any other
SPREAD_FROM = 4  # a still shorter one is masked only in its field: elsewhere "2" is far more likely a quantity
FEW = 32  # up to so many beginnings, a search for each is quicker than one pass in Python

Echo = tuple[int, int, str]
"""Where it starts and ends, and the secret."""


class EchoFinder:
    def __init__(self, secrets: Iterable[str]) -> None:
        self.secrets = {secret for secret in secrets if len(secret) >= SPREAD_FROM}
        shapes = defaultdict[str, set[tuple[int, str]]](set)
        for secret in self.secrets:
            shapes[secret[:SPREAD_FROM]].add((len(secret), secret[-1]))
        self._endings: dict[str, dict[int, set[str]]] = {}
        """By a secret's beginning and then by its length, longest first: its last character."""
        for head, found in shapes.items():
            for length, last in sorted(found, reverse=True):
                self._endings.setdefault(head, {}).setdefault(length, set()).add(last)

    def within(self, text: str) -> Iterator[Echo]:
        """Those of different decodings may overlap."""
        for decoding in decodings(text) if self.secrets and len(text) >= SPREAD_FROM else ():
            for start, end, secret in self._plain(decoding.text):
                yield decoding.place(start), decoding.place(end), secret

    def _plain(self, text: str) -> Iterator[Echo]:
        done = 0
        for start in self._starts(text):
            if start < done:
                continue
            for length, lasts in self._endings[text[start : start + SPREAD_FROM]].items():
                end = start + length
                is_secret = text[end - 1 : end] in lasts and text[start:end] in self.secrets
                if is_secret and (length >= WHOLE_WORD_BELOW or _stands_alone(text, start, end)):
                    yield start, (done := end), text[start:end]
                    break

    def _starts(self, text: str) -> list[int]:
        if len(heads := self._endings) > FEW:
            return [at for at in range(len(text)) if text[at : at + SPREAD_FROM] in heads]
        found = []
        for head in heads:
            at = -1
            while (at := text.find(head, at + 1)) >= 0:
                found.append(at)
        return sorted(found)


def _stands_alone(text: str, start: int, end: int) -> bool:
    """A letter of another script, as in a Chinese sentence, does not continue the word."""
    return not any(
        each.isascii() and (each.isalnum() or each == "_") for each in text[start - 1 : start] + text[end : end + 1]
    )
