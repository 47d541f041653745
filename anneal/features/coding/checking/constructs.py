"""The constructs that a rule may ban by name. Each finder gives the places in a file's text where one stands."""

import re
from collections.abc import Callable, Iterable, Iterator

from anneal.features.coding.checking.imports import imports_in
from anneal.features.coding.checking.languages import is_test, language_of
from anneal.features.coding.checking.layers import layers_of
from anneal.runtime.recording.masker import ISSUED_KEY

Finder = Callable[[str, str], Iterable[int]]

# What is drawn as a picture by default, or is asked to be. Arrows, ticks and © are plain text.
EMOJI_PATTERN = (
    "[\U0001f1e6-\U0001f1ff\U0001f300-\U0001f64f\U0001f680-\U0001f6ff\U0001f7e0-\U0001f7f0\U0001f90c-\U0001f9ff"
    "\U0001fa70-\U0001faff\U0001f191-\U0001f19a\u231a\u231b\u23e9-\u23ec\u23f0\u23f3\u2614\u2615\u267f\u2693\u26a1"
    "\u26aa\u26ab\u26bd\u26be\u26c4\u26c5\u26d4\u26ea\u26f2-\u26f5\u26fa\u26fd\u2705\u270a\u270b\u2728\u274c\u274e"
    "\u2753-\u2755\u2757\u2795-\u2797\u27b0\u27bf\u2b1b\u2b1c\u2b50\u2b55\ufe0f]"
)
_ISSUED_KEY = rf"\b{ISSUED_KEY}|-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY-----(?:\s|\\n)+[A-Za-z\d+/]{{20}}"
_ASSIGNED_KEY = (
    r"""(?i:secret|token|passw(?:or)?d|(?:api|access|secret|private)[_-]?key)["']?(?:: ?\w+)? ?[:=]{1,2} ?"""
    r"""["'](?=[^"']{0,80}\d[^"']{0,80}\d)(?=[^"']{0,80}[A-Za-z])(?![a-z\d]+(?:[-_/][a-z]+\d*)+["'])[\w+/=!@#-]{16,}["']"""
)
_PLACEHOLDER = r"(?i)example|x{4}|your|dummy|fake|sample|placeholder|change.?me|test|12345|0{6}"
_SCRIPT_SKIPS = (
    r"(?<![.\w])(?:(?:it|test|describe|context|suite|specify)(?:\s*\.\w+){0,3}?\s*\.(?:skip|skipIf|only|fixme|fails|failing)\b"
    r"|(?:xit|xtest|xdescribe|xcontext|fdescribe|this\.skip)\s*[(.]|fit\(\s*[\"'`])"
)
_SKIPS = {
    "python": r"\bmark\.(?:skip|skipif|xfail)\b|\bpytest\.(?:skip|xfail|importorskip)\(|\.skipTest\("
    r"|@(?:unittest\.)?(?:skip|skipIf|skipUnless|expectedFailure)\b|\braise (?:unittest\.)?SkipTest\b",
    "typescript": _SCRIPT_SKIPS,
    "javascript": _SCRIPT_SKIPS,
    "go": r"\b(?:t|b|tb|T\(\))\.Skip(?:f|Now)?\(",
    "rust": r"#\[ignore\b",
    **dict.fromkeys(("java", "kotlin", "scala"), r"@(?:Disabled|Ignore)\b|@Test\([^()]*enabled\s*=\s*false"),
    "c#": r"\[Ignore\b|\[(?:Fact|Theory)\([^()]*\bSkip\s*=|\bAssert\.Ignore\(",
    "ruby": r"(?m)^[ \t]*(?:[xf](?:it|describe|context|specify)|skip|pending)\b(?! *[=.])",
    "php": r"\bmarkTest(?:Skipped|Incomplete)\(",
    "swift": r"\bXCTSkip",
    "dart": r"\bskip:\s*(?:true|[\"'])|@Skip\b",
    "elixir": r"@(?:module)?tag :skip\b",
    "c++": r"\bGTEST_SKIP\b|\bDISABLED_\w",
}
# The last part keeps out a value of that name, and prose in JSX, such as "as any other".
_ANY_TYPES = {
    "typescript": r"(?:[:<,|&=\[]|=>|\b(?:as|extends|keyof|readonly|satisfies|is|in))\s*+(?P<at>any)\b"
    r"(?![$(.:?-]|</|[ \t]+(?!as\b)\w)",
    "python": r"(?:[:\[|]|->|\[[\w.]+,|\bcast\()[ \t]*(?:\w+\.)?(?P<at>Any)\b",
    "go": r"(?<![.\w])(?P<at>any\b|interface\{\})",
}
# At the end of a line it follows a member, a call or an `=`, where a sentence in JSX has a plain word.
_NON_NULL = r"(?m)(?<=[\w)\]])!(?=\.\w|[\[(),;\]]|[ \t]+[-+*/?&|]| as )|(?:[)\]]|(?:\.|= |\breturn )\w++)!(?=[ \t\r]*$)"

# An error boundary can only be a class.
_CLASS_COMPONENT = r"\bclass\s+(?!\w*Boundary)\w+\s+extends\s+(?:React\.)?(?:Pure)?Component\b"
_HUES = (
    "slate|gray|zinc|neutral|stone|red|orange|amber|yellow|lime|green|emerald|teal|cyan|sky|blue|indigo|violet|purple"
    "|fuchsia|pink|rose"
)
PALETTE_CLASS = rf"(?:bg|text|border|ring|fill|stroke|from|via|to)-(?:(?:{_HUES})-\d{{2,3}}|white|black)"
# These stand in strings and attributes. A bracket before a colon is a variant, as in `data-[open]:`, and no value.
STYLING = {
    "inline style": r"""(?<=\s)style=(?:\{\{|["'])(?!\s*["']?--)""",
    "palette color": rf"(?<![\w-]){PALETTE_CLASS}(?![\w-])",
    "arbitrary value": r"""(?<=[\s"'`:])-?[a-z]+(?:-[a-z]+)*-\[[^\s\]]+\](?![:/\w])""",
    "hex color": r"""(?<!href=")(?<=["'\[\s:])#(?:[\da-fA-F]{8}|[\da-fA-F]{6}|(?!\d{3})[\da-fA-F]{3})(?![\w-])""",
}
CHARACTERS = {"em dash": "\u2014", "en dash": "\u2013", "smart quote": "[\u2018\u2019\u201c\u201d]"}
# Where a design's values are defined.
_THEME = r"(?i)theme|tokens?\b|colou?rs?\b|palette|tailwind\.config|variables"


def _in_code(patterns: dict[str, str]) -> Finder:
    def find(path: str, text: str) -> Iterator[int]:
        if pattern := patterns.get(language := language_of(path)):
            for found in re.finditer(pattern, layers_of(text, language).code):
                yield found.start(found.lastgroup or 0)

    return find


def _skipped_tests(path: str, text: str) -> Iterable[int]:
    return _in_code(_SKIPS)(path, text) if is_test(path) or language_of(path) == "rust" else ()


def _secrets(path: str, text: str) -> Iterator[int]:
    """A key of a known issuer, or outside tests, a random-looking text that is given a secret's name."""
    lowered = text.lower()
    may_assign = not is_test(path) and any(word in lowered for word in ("secret", "token", "passw", "key"))
    pattern = f"{_ISSUED_KEY}|{_ASSIGNED_KEY}" if may_assign else _ISSUED_KEY
    return (found.start() for found in re.finditer(pattern, text) if not re.search(_PLACEHOLDER, found[0]))


def _emoji(_: str, text: str) -> Iterable[int]:
    return () if text.isascii() else (found.start() for found in re.finditer(EMOJI_PATTERN, text))


def _wildcard_imports(path: str, text: str) -> Iterator[int]:
    return (module.at for module in imports_in(text, language_of(path)) if module.is_wildcard)


def _relative_imports(path: str, text: str) -> Iterator[int]:
    return (module.at for module in imports_in(text, language_of(path)) if module.name.startswith("."))


def _parent_imports(path: str, text: str) -> Iterator[int]:
    return (module.at for module in imports_in(text, language_of(path)) if module.name.startswith(".."))


def _styling(name: str) -> Finder:
    def find(path: str, text: str) -> Iterator[int]:
        language = language_of(path)
        defines_colors = name == "hex color" and (language == "css" or re.search(_THEME, path))
        if language in ("typescript", "javascript", "html", "css") and not defines_colors:
            yield from (found.start() for found in re.finditer(STYLING[name], layers_of(text, language).uncommented))

    return find


def _anywhere(pattern: str) -> Finder:
    return lambda _, text: (found.start() for found in re.finditer(pattern, text))


def _tabs(path: str, text: str) -> Iterable[int]:
    return () if language_of(path) == "go" else _anywhere(r"(?m)^ *\t")(path, text)


FINDERS: dict[str, Finder] = {
    "any type": _in_code(_ANY_TYPES),
    "non-null assertion": _in_code({"typescript": _NON_NULL, "kotlin": r"(?<=[\w)\]])!!"}),
    "default export": _in_code(dict.fromkeys(("typescript", "javascript"), r"\bexport\s+default\b|\bas\s+default\b")),
    "force unwrap": _in_code({"swift": r"(?m)^(?!.*@IBOutlet).*?(?P<at>[\w)\]])!(?!=)"}),
    "class component": _in_code(dict.fromkeys(("typescript", "javascript"), _CLASS_COMPONENT)),
    "wildcard import": _wildcard_imports,
    "relative import": _relative_imports,
    "parent import": _parent_imports,
    "tab": _tabs,
    **{name: _styling(name) for name in STYLING},
    **{name: _anywhere(pattern) for name, pattern in CHARACTERS.items()},
    "skipped test": _skipped_tests,
    "emoji": _emoji,
    "secret": _secrets,
}
