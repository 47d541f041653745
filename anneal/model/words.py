"""Text as words to be found by. All folding happens here, so that every database finds the same."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from operator import add

MAX_WORD = 40  # only so many characters of a word count
MIN_PART = 3  # a shorter word is found only whole
MIN_ID = 5
CACHED_WORDS = 50_000

# Thai, Lao, Myanmar, Khmer, symbols, kana, Han, Hangul and emoji: no spaces mark where their words end.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2600-\u27bf\u3005-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U0001f300-\U0001faff\U00020000-\U0003ffff"
)
_RUNS = re.compile(f"([{_UNSPACED}]+)|([^ {_UNSPACED}]+)")
# Accents, the optional vowel signs of Hebrew and Arabic, the soft hyphen, joiners and variation selectors.
_IGNORED = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u0670\u200d\ufe00-\ufe0f]")
_PLAIN = {"\u00f8": "o", "\u0142": "l", "\u0111": "d", "\u0131": "i", "\u00e6": "ae", "\u0153": "oe"}
_SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_HUMPS = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")


@lru_cache(maxsize=2**14)
def _fold_character(character: str) -> str:
    """In lower case and without accents. What is no part of a word becomes a space."""
    kind = unicodedata.category(character)
    if kind[0] not in "LMN" and not _IGNORED.match(character):
        return character if kind == "So" and is_unspaced(character) else " "
    letters = _IGNORED.sub("", unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold()))
    return "".join(
        str(unicodedata.decimal(each, _PLAIN.get(each, each))) if unicodedata.category(each)[0] in "LMN" else " "
        for each in letters
    )


def fold(text: str) -> str:
    return unicodedata.normalize("NFC", "".join(map(_fold_character, text)))


def query_words(text: str) -> list[str]:
    """The words that a text must all have. In a script without spaces, each pair of neighbours is one."""
    runs = _RUNS.findall(fold(text))
    parts = ([word[:MAX_WORD]] if word else _pairs(unspaced) or [unspaced] for unspaced, word in runs)
    return list(dict.fromkeys(chain.from_iterable(parts)))


def is_unspaced(word: str) -> bool:
    return bool(_RUNS.findall(word)[0][0])


def _pairs(run: str) -> list[str]:
    return list(map(add, run, run[1:]))


def indexed_words(texts: Iterable[str]) -> str:
    """The words in the order of their first use, with spaces between."""
    tokens = dict.fromkeys(" ".join(texts).encode(errors="replace").translate(_SEPARATORS).split())
    return " ".join(map(_KNOWN.__getitem__, tokens))


def _endings(word: str) -> list[str]:
    return [word[start:] for start in range(len(word) - MIN_PART + 1)]


def _forms(token: bytes) -> str:
    """A word, with its parts: those of `creditScore`, and every ending of an id such as `ZFA04Y`."""
    text = token.decode()
    if token.isdigit() and MIN_ID <= len(text) <= MAX_WORD:
        return " ".join(_endings(text))
    if token.isdigit() or (token.isalpha() and (token.islower() or token.istitle())):
        return text[:MAX_WORD].lower()
    forms: list[str] = []
    for unspaced, word in [("", text.lower())] if text.isascii() else _RUNS.findall(fold(text)):
        forms += [*unspaced, *_pairs(unspaced)] if unspaced else [word[:MAX_WORD]]
        if MIN_ID <= len(word) <= MAX_WORD and (text.isupper() or any(map(str.isdigit, word))):
            forms += _endings(word)
    if text.isascii() and len(text) <= MAX_WORD:
        forms += map(str.lower, _HUMPS.findall(text))
    return " ".join(dict.fromkeys(forms))


class _KnownForms(dict[bytes, str]):
    """A cache of `_forms` that is quicker than `lru_cache`: every word of every episode passes here."""

    def __missing__(self, token: bytes) -> str:
        if len(self) >= CACHED_WORDS:
            self.clear()
        return self.setdefault(token, _forms(token)) if len(token) <= MAX_WORD else _forms(token)


_KNOWN = _KnownForms()


def is_among(word: str, indexed: str) -> bool:
    """Whether a word of a query is one of the indexed words, or begins one. The databases' indexes answer alike."""
    return (f" {word}" if len(word) >= MIN_PART else f" {word} ") in f" {indexed} "
