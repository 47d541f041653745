"""A text to be found however it is spelled: in any letter case or Unicode form, and through any escapes."""

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from anneal.model.words import is_unspaced
from anneal.runtime.recording.escapes import decodings

MIN_TEXT = 3  # anything shorter is in most episodes by chance
MIN_UNSPACED = 2  # many Chinese names have no more

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]|(?<=i)\u0307")
_VARIANTS = {"'": "\u2018\u2019\u02bc", '"': "\u201c\u201d", "-": "\u2010\u2011\u2012\u2013\u2212", "i": "\u0131"}
_PLAIN = {variant: plain for plain, variants in _VARIANTS.items() for variant in variants}
_VARIANT = re.compile(f"[{''.join(_PLAIN)}]")
_MAY_HIDE_LETTERS = re.compile(r"\\u(?!201[0-9a-f])|\\x|%[0-9a-f]{2}|&#?\w{1,10};")


def _folded(text: str) -> str:
    """Accents stay: Zoe is not Zoë, and what is erased cannot be brought back."""
    if text.isascii():
        return text.lower()
    text = _INVISIBLE.sub("", unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold()))
    return unicodedata.normalize("NFC", _VARIANT.sub(lambda match: _PLAIN[match[0]], text))


def texts_in(value: Any) -> Iterator[str]:
    """The keys, texts and numbers of JSON data."""
    waiting = [value]
    while waiting:
        if isinstance(part := waiting.pop(), dict):
            waiting += [*part, *part.values()]
        elif isinstance(part, list | tuple):
            waiting += part
        elif not isinstance(part, bool | None):
            yield str(part)


class SoughtText:
    def __init__(self, text: str, *, inside_words: bool = False) -> None:
        self._text = " ".join(_folded(text).split())
        self._pattern = re.compile(r"\s+".join(map(re.escape, self._text.split())) or "(?!)")
        self._inside_words = inside_words
        # Max is not in max_price, nor ann_1 in ann_1_b. But ZF4Y is in invoice_ZF4Y.pdf.
        self._underscore_joins = "_" in self._text or self._text.isalpha()
        self._runs = re.findall(r"[^\W_]+", self._text)

    @property
    def is_telling(self) -> bool:
        """Whether it is long enough to stand for somebody."""
        return len(self._text) >= (MIN_UNSPACED if self._text and is_unspaced(self._text) else MIN_TEXT)

    def is_in(self, value: Any) -> bool:
        return self.found_in(value) is True

    def found_in(self, value: Any) -> bool | None:
        """True if the data holds it, False if it does so only inside longer words, and otherwise None."""
        found = None
        for decoding in decodings("\0".join(texts_in(value))):
            text, at = _folded(decoding.text), 0
            while match := self._pattern.search(text, at):
                start, end = match.span()
                if self._inside_words or not (self._joins(text, start) or self._joins(text, end)):
                    return True
                found, at = False, start + 1
        return found

    def found_in_stored(self, stored: str) -> bool | None:
        """As `found_in`, for a column or a line of a file. Most are ruled out without being parsed."""
        lower = stored.lower()
        if stored.isascii() and not all(run in lower for run in self._runs) and not _MAY_HIDE_LETTERS.search(lower):
            return None
        try:
            return self.found_in(json.loads(stored) if stored.startswith(("{", "[")) else stored)
        except (ValueError, RecursionError):
            return self.found_in(stored)

    def _joins(self, text: str, at: int) -> bool:
        """Whether one word runs across this position."""
        return 0 < at < len(text) and all(
            self._underscore_joins if each == "_" else unicodedata.category(each)[0] in "LMN" and not is_unspaced(each)
            for each in text[at - 1 : at + 1]
        )
