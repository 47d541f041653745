"""Telling code from its comments and strings. It is a scan, not a parse, so broken code is read too."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_SLASHES, _BLOCK, _HASH, _MARKUP = r"//[^\n]*", r"/\*.*?(?:\*/|\Z)", r"#[^\n]*", r"<!--.*?(?:-->|\Z)"
_SPACED_HASH = rf"(?<!\S){_HASH}"
_C = f"{_SLASHES}|{_BLOCK}"
_DOUBLE, _SINGLE = (rf"(?<!\\){quote}(?:[^{quote}\\\n]|\\.)*+{quote}" for quote in "\"'")
_QUOTES = f"{_DOUBLE}|{_SINGLE}"
_LONG_DOUBLE, _LONG_SINGLE = (rf"(?<!\\){quote}(?:[^{quote}\\]|\\.)*+{quote}" for quote in "\"'")
_TRIPLE = "|".join(rf"{quote * 3}(?:[^\\]|\\.)*?(?:{quote * 3}|\\?\Z)" for quote in "\"'")
_CHARACTER = r"'(?:[^'\\\n]|\\[^\n][^'\n]{0,8})'"
_INTERPOLATION = r"\$\{((?:[^{}]|\{[^{}]*+\})*+)\}"
_TEMPLATE = rf"(?<!\\)`(?:\\.|{_INTERPOLATION}|[^`\\])*+`"
_BEFORE_A_VALUE = r"(?:(?<=[(,=:\[!&|?])|(?<=[(,=:\[!&|?] )|(?<==> )|(?<=return ))"
_REGEX = rf"{_BEFORE_A_VALUE}/(?![/*>])(?:\\[^\n]|\[(?:\\[^\n]|[^\]\\\n]){{0,200}}+\]|[^/\\\n\[]){{1,500}}+/"
# In JSX an apostrophe within a word opens no string, and the slashes of an address no comment.
_SCRIPT = (rf"(?<!:){_SLASHES}|{_BLOCK}|{_MARKUP}", rf"{_DOUBLE}|(?<!\w){_SINGLE}|{_TEMPLATE}|{_REGEX}")
# The patterns of each language's comments, and of its strings.
_SYNTAX = {
    "python": (_HASH, f"{_TRIPLE}|{_QUOTES}"),
    "typescript": _SCRIPT,
    "javascript": _SCRIPT,
    "go": (_C, f"{_QUOTES}|`[^`]*`"),
    "rust": (_C, rf'\bb?r(?P<fence>#*)".*?(?:"(?P=fence)|\Z)|{_LONG_DOUBLE}|{_CHARACTER}'),
    **dict.fromkeys(("java", "kotlin", "scala", "swift", "c", "c++", "c#"), (_C, f"{_TRIPLE}|{_DOUBLE}|{_CHARACTER}")),
    "dart": (_C, f"{_TRIPLE}|{_QUOTES}"),
    "php": (rf"{_C}|#(?!\[)[^\n]*", f"{_LONG_DOUBLE}|{_LONG_SINGLE}"),
    **dict.fromkeys(("ruby", "elixir", "toml"), (_HASH, f"{_TRIPLE}|{_QUOTES}")),
    **dict.fromkeys(("shell", "yaml"), (_SPACED_HASH, _QUOTES)),
    "lua": (r"--\[\[.*?(?:\]\]|\Z)|--[^\n]*", _QUOTES),
    "sql": (rf"--[^\n]*|{_BLOCK}", "'[^']*'"),
    "css": (rf"(?<!\S){_SLASHES}|{_BLOCK}", _QUOTES),
    **dict.fromkeys(("html", "markdown"), (_MARKUP, "(?!)")),
}


class Layers(NamedTuple):
    """Each is as long as the source and has its line breaks, with blanks for what it leaves out."""

    code: str
    """A string keeps its first and last character."""
    comments: str
    uncommented: str


@lru_cache(maxsize=512)
def layers_of(source: str, language: str) -> Layers:
    code, comments, uncommented = ("".join(layer) for layer in zip(*_pieces(source, language), strict=True))
    return Layers(code, comments, uncommented)


def _pieces(source: str, language: str) -> Iterator[tuple[str, str, str]]:
    comment, string = _SYNTAX.get(language, (_SPACED_HASH, "(?!)"))
    at = 0
    for found in re.finditer(f"(?P<comment>{comment})|{string}", source, re.DOTALL):
        code, text, at = source[at : found.start()], found[0], found.end()
        yield code, _blank(code), code
        blank = _blank(text)
        yield (blank, text, blank) if found["comment"] else (_emptied(text, language), blank, text)
    yield source[at:], _blank(source[at:]), source[at:]


def _emptied(string: str, language: str) -> str:
    """What a template interpolates is code."""
    emptied = string[0] + _blank(string[1:-1]) + string[-1]
    if string[0] != "`" or _SYNTAX[language] is not _SCRIPT:
        return emptied
    pieces, at = [], 0
    for found in re.finditer(rf"\\.|{_INTERPOLATION}", string, re.DOTALL):
        if found[1]:
            pieces += [emptied[at : found.start(1)], layers_of(found[1], language).code]
            at = found.end(1)
    return "".join(pieces) + emptied[at:]


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n")) if "\n" in text else " " * len(text)
