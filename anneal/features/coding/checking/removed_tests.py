"""The tests that a change takes away. One that was renamed or moved is still there."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from anneal.features.coding.checking.languages import has_test_name, is_test, language_of
from anneal.features.coding.checking.layers import layers_of

ALIKE = 0.6  # the share of their words that a test and its renamed self have in common

_CALLED = r"""(?<![.\w])[xf]?(?:it|test|specify)(?:\.\w+)*[ (]\s*(?P<quote>["'`])(?P<name>[^\n]*?)(?P=quote)"""
_ANNOTATED = r"(?:@(?:Parameterized)?Test|\[(?:Fact|Theory|Test|TestMethod))\b[^{]{0,500}?\b(?:void|fun|Task)\s+"
_HEADERS = {
    "python": r"\bdef (?P<name>test\w*)",
    **dict.fromkeys(("typescript", "javascript", "dart", "elixir"), _CALLED),
    "ruby": rf"{_CALLED}|\bdef (?P<method>test_\w+)",
    "go": r"\bfunc (?:\([^()]*\) )?(?P<name>(?:Test|Fuzz)\w*)",
    "rust": r"#\[(?:\w+::)?(?:rs)?test\b[^{]{0,500}?\bfn (?P<name>\w+)",
    **dict.fromkeys(("java", "kotlin", "c#"), rf"{_ANNOTATED}(?P<name>\w+|`[^`\n]+`)"),
    **dict.fromkeys(("php", "swift"), r"\bfunc(?:tion)? (?P<name>test\w*)"),
    "c++": r"\bTEST(?:_F|_P|_CASE)?\((?P<name>[^()\n]+)",
}


class _Test(NamedTuple):
    path: str
    name: str
    words: frozenset[str]


def may_hold_tests(path: str) -> bool:
    return language_of(path) == "rust" or (is_test(path) and bool(language_of(path)))


def removed_tests(before: Mapping[str, str], after: Mapping[str, str]) -> list[tuple[str, str]]:
    """The path and name of each. Both have the texts of the changed files that may hold tests, where they exist."""
    # A file that loses its test's name is no longer run, whatever is in it.
    collected = all(map(has_test_name, (path for path in before if path not in after)))
    after = {
        path: text
        for path, text in after.items()
        if path in before or has_test_name(path) or not collected or language_of(path) == "rust"
    }
    old, new = ([test for file in files.items() for test in _tests(*file)] for files in (before, after))
    for width in (slice(0, 2), slice(1, 2)):  # still in its file, or else in another
        old, new = _without(old, new, width), _without(new, old, width)
    removed = []
    for test in old:
        heir = max(new, key=lambda other: _likeness(test, other), default=None)
        if heir and _likeness(test, heir) >= ALIKE:
            new.remove(heir)
        else:
            removed.append((test.path, test.name))
    return removed


def _tests(path: str, text: str) -> Iterator[_Test]:
    """A test file in which no test can be made out counts as one test."""
    language = language_of(path)
    layers = layers_of(text, language)
    found = re.finditer(_HEADERS.get(language, "(?!)"), layers.uncommented)
    headers = [header for header in found if layers.code[header.start()] != " "]
    for header, following in zip(headers, [*headers[1:], None], strict=False):
        body = layers.uncommented[header.end() : following.start() if following else None]
        yield _Test(path, header["name"] or header["method"], _words(body))
    if not headers and has_test_name(path):
        yield _Test(path, "", _words(layers.uncommented))


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


def _without(tests: list[_Test], others: list[_Test], compared: slice) -> list[_Test]:
    room, left = Counter(other[compared] for other in others), []
    for test in tests:
        room[test[compared]] -= 1
        if room[test[compared]] < 0:
            left.append(test)
    return left


def _likeness(test: _Test, other: _Test) -> float:
    if not test.name and test.path == other.path:
        return 1
    return len(test.words & other.words) / (len(test.words | other.words) or 1)
