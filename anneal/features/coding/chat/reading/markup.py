# ruff: noqa: RUF001
"""A sentence without its Markdown. What it quotes is masked, so that no pattern takes code for prose."""

import re

SPAN = r"`[^`]+`"
QUOTE = r"\"[^\"]+\""

_MASK = 0xF0000  # a plane for private use
_MASKED = {code: _MASK + code for code in range(128)}
_UNMASKED = {mask: code for code, mask in _MASKED.items()}
_QUOTED = re.compile(r"``(.+?)``|`([^`]+)`|\"([^\"]+)\"|“([^”]+)”|「([^」]+)」|(?<![\w'])'(\S(?:[^']*\S)?)'(?!\w)")
_MARKUP = (
    (r"^(?:\s*(?:[-*+•>]|#+|\d+[.)]|\[[ xX]\])\s)+", ""),
    (r"\[([^\[\]]+)\]\([^()]*\)", r"\1"),
    (r"</?(?:b|i|u|em|strong|br)/?>", ""),
    (r"\*\*(?![\s/*])(.+?)\*\*|^\*\*(?!/)|(?<!/)\*\*$", r"\1"),
    (
        r"(?<![\w*/.])(\*|_{1,2})(?!(?:pycache|init|tests|main|mocks|snapshots)__)([A-Za-z`][^*_/]*?)\1(?![\w*/.]\w)",
        r"\2",
    ),
    (r"^\s*[❌🚫⛔✗✘🛑]\ufe0f?", "✗ "),
    (r"^\s*[✅✓✔]\ufe0f?", "✓ "),
    (r"(?![✗✓])[\u2600-\u27bf\u2b00-\u2bff\ufe0f\u200d\U0001f000-\U0001faff]", " "),
    (r"\s*(?:[—→⇒]|(?<=\s)(?:–|--?|[-=]>)(?=\s))\s*", " — "),
    (r"(?i)\bdon'?t\b", "do not"),
    (r"(?i)\b(must|should)n't\b", r"\1 not"),
    (r" & ", " and "),
)


def plain(sentence: str) -> str:
    """A leading ✗ or ✓ stands for any mark of that meaning."""
    text = _QUOTED.sub(_masked, sentence.translate(dict.fromkeys(_UNMASKED)).replace("’", "'"))
    text = text.translate(str.maketrans({"，": ",", "：": ": ", "（": " (", "）": ")", "；": "; "}))
    for pattern, replacement in _MARKUP:
        text = re.sub(pattern, replacement, text)
    return " ".join(text.split())


def _masked(found: re.Match[str]) -> str:
    mark = "`" if found[0].startswith("`") else '"'
    return mark + next(filter(None, found.groups())).strip().translate(_MASKED) + mark


def unmasked(text: str) -> str:
    return text.translate(_UNMASKED)


def unquoted(phrase: str) -> str | None:
    """The text of a phrase that is one code span or quotation."""
    return unmasked(phrase[1:-1]) if re.fullmatch(f"{SPAN}|{QUOTE}", phrase) else None


def fits(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, text, re.IGNORECASE)


def has(words: str, text: str) -> bool:
    return re.search(rf"(?<![\w-])(?:{words})(?![\w-])", text, re.IGNORECASE) is not None


def without(pattern: str, text: str) -> str:
    return re.sub(pattern, "", text, flags=re.IGNORECASE).strip()
