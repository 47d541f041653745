"""The expansion of a word, as far as the line itself tells: braces, `~`, variables and splitting."""

import re
from collections.abc import Callable

from anneal.features.coding.shell.grammar import MAX_DEPTH, MAX_WORDS, Piece, TooLargeError, Word

HOLE = "\ufffd"
"""Stands for a part of a word that only running the line would show."""
# The folders that a line may name without spelling them out: where it starts, the checkout's root, and the home.
START, ROOT, HOME = "/\ue000", "/\ue001", "/\ue002"
MAX_TEXT = 2**20
MAX_RANGE = 20  # members of `{1..9999}` that are read; the last one is too


def fields(word: Word, values: Callable[[Piece], list[str]]) -> list[str]:
    """The words that one becomes. `values` gives what a piece stands for: several texts for an array."""
    found: list[str] = []
    for pieces in _braces(word):
        is_open = False
        for piece in with_home(pieces):
            texts = [piece.text] if piece.kind == "text" else values(piece)
            if piece.kind != "text" and not piece.quoted:
                texts = re.split(r"[ \t\n]+", " ".join(texts))
            for at, text in enumerate(texts):
                is_open = is_open and not at
                if is_open:
                    found[-1] += text
                elif text or piece.quoted:
                    found.append(text)
                    is_open = True
            if len(found) > MAX_WORDS or (found and len(found[-1]) > MAX_TEXT):
                raise TooLargeError
    return found


def with_home(word: Word) -> Word:
    if word and word[0].kind == "text" and not word[0].quoted and word[0].text.partition("/")[0] == "~":
        return [Piece("text", HOME + word[0].text[1:]), *word[1:]]
    return word


def spelled(text: str) -> str:
    """With the marks of folders and holes as a shell would write them."""
    return text.replace(START, ".").replace(ROOT, ".").replace(HOME, "~").replace(HOLE, "$")


def _braces(word: Word) -> list[Word]:
    if not any("{" in piece.text and not piece.quoted for piece in word):
        return [word]
    split: Word = []
    for piece in word:
        plain = piece.kind == "text" and not piece.quoted
        split += [Piece("text", t, False) for t in re.split("([{,}])", piece.text) if t] if plain else [piece]
    if sum(piece.text == "{" for piece in split) > MAX_DEPTH * 10:
        raise TooLargeError
    done, waiting, size = [], [split], 0
    while waiting:
        if (size := size + len(pieces := waiting.pop())) > MAX_WORDS * 5:
            raise TooLargeError
        if choices := _first_choice(pieces):
            waiting += reversed(choices)
        else:
            done.append(pieces)
    return done


def _first_choice(word: Word) -> list[Word]:
    """The word once for each member of its leftmost braces that offer a choice."""
    opened: list[list[int]] = []
    first: tuple[int, int, list[Word]] | None = None
    for at, piece in enumerate(word):
        mark = piece.text if piece.kind == "text" and not piece.quoted else ""
        if mark == "{":
            opened.append([at])
        elif mark == "," and opened:
            opened[-1].append(at)
        elif mark == "}" and opened:
            cuts = opened.pop()
            members = [word[a + 1 : b] for a, b in zip(cuts, [*cuts[1:], at], strict=True)]
            if len(members) == 1:
                members = _range(members[0])
            if members and (first is None or cuts[0] < first[0]):
                first = cuts[0], at, members
    return [[*word[: first[0]], *member, *word[first[1] + 1 :]] for member in first[2]] if first else []


def _range(word: Word) -> list[Word]:
    text = word[0].text if len(word) == 1 and not word[0].quoted else ""
    if not (found := re.fullmatch(r"(\d{1,9})\.\.(\d{1,9})|([a-zA-Z])\.\.([a-zA-Z])", text)):
        return []
    first, last = (int(found[1]), int(found[2])) if found[1] else (ord(found[3]), ord(found[4]))
    members = [*range(first, last, 1 if first < last else -1)[: MAX_RANGE if found[1] else None], last]
    width = len(found[1]) if text.startswith("0") else 0
    return [[Piece("text", str(member).zfill(width) if found[1] else chr(member))] for member in members]
