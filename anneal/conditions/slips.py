"""Where the text of a condition stops making sense, and what its writer probably meant."""

import re
from collections.abc import Callable, Iterator

from anneal.errors import InputError, Spot

EXAMPLE = 'write it like: context.tier == "VIP"'
_QUOTED = re.compile(r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|(?P<comment>#.*)|(?P<open>["'].*)""")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_SIGNS = {
    "===": "==",
    "!==": "!=",
    "=>": ">=",
    "=<": "<=",
    "=!": "!=",
    "<>": "!=",
    "> =": ">=",
    "< =": "<=",
    "≥": ">=",
    "≤": "<=",
    "≠": "!=",
    "&&": "and",
    "||": "or",
    "&": "and",
    "|": "or",
}
_AMOUNT = r"\d++(?:,\d{3})*+(?:\.\d++)?"
_START = r"(?<![\w.])"
_WORD_OPERATORS = r"(?:and|or|not|in|is|if|else|for)\b"


def _number(text: str) -> str:
    return re.sub(r"[^\d.]", "", text)


_SLIPS: list[tuple[str, Callable[[str], str]]] = [
    ("|".join(map(re.escape, _SIGNS)), lambda found: f"write `{_SIGNS[found]}`, not `{found}`"),
    (r"(?<![=!<>])=(?!=)", lambda _: "write `==` to compare"),
    (r"!(?!=)", lambda _: "write `not`, not `!`"),
    (
        rf"{_START}(?!{_WORD_OPERATORS})(?i:{_WORD_OPERATORS})(?!\s*[=.])",
        lambda found: f"write `{found.lower()}` in small letters",
    ),
    (
        rf"[$€£¥₹] ?{_AMOUNT}|{_START}{_AMOUNT} ?[$€£¥₹]",
        lambda found: f"write {_number(found)}, with no currency sign",
    ),
    (rf"{_START}\d{{1,3}}(?:,\d{{3}})++(?:\.\d+)?(?!\d)", lambda found: f"write {_number(found)}, with no commas"),
    (rf"{_START}\d++,\d\d?(?!\d)", lambda found: f"write {found.replace(',', '.')}, with a point"),
    (rf"{_START}\d{{4}}-\d\d-\d\d|{_START}0\d*[1-9]\d*", lambda found: f'put it in quotes: "{found}"'),
    (
        rf"{_START}{_AMOUNT} ?%(?=\s*(?:$|[)*<>=]|{_WORD_OPERATORS}))",
        lambda found: f"write a share as a number, such as {float(_number(found)) / 100:g}",
    ),
    (
        rf"{_START}{_AMOUNT} ?(?!(?i:{_WORD_OPERATORS})|[eE][+-]?\d)[^\W\d_]++",
        lambda _: "write the whole number in digits, with no unit",
    ),
    ("[\u201c\u201d\u201e\u2018\u2019`]", lambda _: 'put text in straight quotes: "..."'),
    (r"(?<=\s)(?i:contains|includes|like)(?=\s)", lambda _: 'write "part" in text, or matches(text, "pattern")'),
    (r"(?<=\s)(?i:equals)(?=\s)", lambda _: "write `==` to compare"),
    (r"(?<=\s)(?i:between)(?=\s)", lambda _: "write it like: 1 <= args.amount <= 5"),
    (r"\A(?i:if|when)\b:?", lambda found: f"leave out `{found}`"),
    (rf"(?:[=!<>]=|[-+*/<>.,]|{_START}{_WORD_OPERATORS})(?=\s*+\Z)", lambda found: f"something must follow `{found}`"),
]


def unreadable(text: str, offset: int | None) -> InputError:
    """The error for a text that does not parse. `offset` is where Python's parser gave up, if it says."""
    if not text.strip():
        return InputError(f"cannot read the condition {text[:80]!r}", hint=EXAMPLE)
    last = len(text.rstrip()) - 1
    at = min(max(offset or 0, 0), last)
    word = re.compile(r"\w+|.", re.DOTALL).match(text, at)
    slips = _slips(text)
    start, end, hint = min(slips, key=lambda slip: slip[0], default=(at, word.end() if word else at, EXAMPLE))
    where = f"at {text[start:end][:30]!r}, character {start + 1}"
    return InputError(f"cannot read the condition {text[:80]!r} {where}", hint=hint, spot=Spot(text, start, end))


def slip_in(spot: Spot) -> tuple[Spot, str] | None:
    """A slip within a part that parses but is refused, such as `a & b` or `NOT(a)`, with its hint."""
    within = (slip for slip in _slips(spot.text) if spot.start <= slip[0] < spot.end)
    return next(((Spot(spot.text, start, end), hint) for start, end, hint in within), None)


def _slips(text: str) -> Iterator[tuple[int, int, str]]:
    for quoted in _QUOTED.finditer(text):
        if quoted["open"]:
            yield quoted.start(), quoted.end(), "this quote is never closed"
    code = _QUOTED.sub(lambda quoted: (" " if quoted["comment"] else '"') * len(quoted[0]), text)
    listed = _list_members(code)
    keywords = {found.end() - 1 for found in re.finditer(r"(?:\w\(|,)\s*+\w++\s*+=(?![=<>!])", code)}
    for pattern, hint in _SLIPS:
        for found in re.finditer(pattern, code):
            if found.start() not in keywords and not ("," in found[0] and found.start() in listed):
                yield found.start(), found.end(), hint(found[0][:40])
                break
    if not any(quoted["open"] for quoted in _QUOTED.finditer(text)):
        yield from _unpaired(code)


def _list_members(code: str) -> set[int]:
    """Where a number starts a member of a list, so that a comma after it is a separator."""
    return {found.end() for found in re.finditer(r"[\[({,]\s*+(?=\d)", code)}


def _unpaired(code: str) -> Iterator[tuple[int, int, str]]:
    opened: list[int] = []
    for at, sign in enumerate(code):
        if sign in _CLOSERS:
            opened.append(at)
        elif sign in _CLOSERS.values():
            if not opened:
                yield at, at + 1, f"this `{sign}` closes nothing"
                return
            if (wanted := _CLOSERS[code[opened.pop()]]) != sign:
                yield at, at + 1, f"close the bracket with `{wanted}`"
                return
    if opened:
        yield opened[-1], opened[-1] + 1, f"this `{code[opened[-1]]}` is never closed"
