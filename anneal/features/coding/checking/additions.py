"""The functions with which conditions ask what the lines that an agent added have in them.

Each takes `context.project.edits`, what to look for, and the languages or paths that are meant.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from anneal.conditions.functions import LIST, NUMBER, TEXT, Function, Theory, Types
from anneal.conditions.values import UNKNOWN, Truth, compile_pattern, is_number, is_text, matches
from anneal.features.coding.checking.constructs import FINDERS
from anneal.features.coding.checking.imports import imports_in
from anneal.features.coding.checking.languages import is_among, is_code_among, language_of
from anneal.features.coding.checking.layers import layers_of

# After a dot these are somebody's method or field, as in `model.eval()`, and not the language's own.
_BUILT_IN = "print|eval|exec|open|input|compile|assert|var|let|enum|any|class|delete|with|require|alert|panic|exit|goto"
_COMMENT_MARK = r"^(?://+|#+|/\*+|--|<!--)\s*|\s*(?:\*/|-->)$"


def _pattern(words: str) -> str:
    """The words whole, however they are spaced. `f()` is any call of `f`, and `console.*` any member."""
    words = re.sub(r"\((?:\.\.\.)?\)$", "(", words.strip())
    tokens = re.findall(r"[\w$]+|(?<=\.)\*|[=!<>]+|\S", words)
    pattern = r"\s*".join(map(_token_pattern, tokens)).replace(r"\.\s*\*", r"\.\s*\w")
    if re.fullmatch(rf"(?:{_BUILT_IN})\(?", words):
        return rf"(?<!\.)(?<!def ){pattern}"
    return rf"(?<![=!<>]){pattern}(?!=)" if re.fullmatch("[=!<>]+", words) else pattern


def _token_pattern(token: str) -> str:
    is_word = re.fullmatch(r"[\w$]+", token, re.ASCII)  # Chinese has no gaps between its words
    return rf"(?<![A-Za-z\d_$]){re.escape(token)}(?![A-Za-z\d_$])" if is_word else re.escape(token)


def _words(layer: str, path: str, text: str, words: str) -> Iterator[int]:
    # Few rules bear on any one file, and this shows it without a scan.
    if words.strip() and all(word in text for word in re.findall(r"\w+", words)):
        searched = getattr(layers_of(text, language_of(path)), layer)
        yield from (found.start() for found in re.finditer(_pattern(words), searched))


def _code(path: str, text: str, words: str) -> Iterator[int]:
    return _words("uncommented" if '"' in words or "'" in words else "code", path, text, words)


def _comment(path: str, text: str, words: str) -> Iterator[int]:
    return _words("comments", path, text, re.sub(_COMMENT_MARK, "", words))


def _import(path: str, text: str, package: str, own: Sequence[str] = ()) -> Iterator[int]:
    if package.endswith("/"):
        yield from (module.at for module in imports_in(text, language_of(path)) if module.is_from(package, path, own))
    elif re.split(r"\W", package)[0] in text:
        modules = imports_in(text, language_of(path))
        yield from (module.at for module in modules if module.is_within(package.removeprefix("node:")))


def _match(path: str, text: str, pattern: str) -> Iterator[int]:
    searched = layers_of(text, language_of(path)).uncommented.encode(errors="replace").decode()
    return (found.start() for found in compile_pattern(pattern).finditer(searched))


def _construct(path: str, text: str, name: str) -> Iterable[int]:
    return FINDERS[name](path, text) if name in FINDERS else ()


def _wide_line(_: str, text: str, width: float) -> Iterator[int]:
    at = 0
    for line in text.split("\n"):
        if len(line.removesuffix("\r")) > width:
            yield at
        at += len(line) + 1


_SEARCHES: dict[str, tuple[Callable[[str, str, Any], Iterable[int]], Types, str]] = {
    "adds_code": (_code, TEXT, "the code {}"),
    "adds_match": (_match, TEXT, "code that matches {}"),
    "adds_comment": (_comment, TEXT, "a comment with {}"),
    "adds_import": (_import, TEXT, "an import of {}"),
    "adds_construct": (_construct, TEXT, "the construct {}"),
    "adds_wide_line": (_wide_line, NUMBER, "a line of more than {} characters"),
}


def places(function: str, edits: list[dict[str, Any]], sought: Any, where: str) -> Iterator[str]:
    """Each added line that the function is true for, as `path:line`. An edit without `lines` is new throughout."""
    is_meant = is_among if (function, sought) == ("adds_construct", "secret") else is_code_among
    for edit in edits:
        path, text, lines = edit["path"], edit["text"], edit.get("lines")
        if is_meant(path, where):
            number, counted, added = 1, 0, None
            search = partial(_import, own=edit.get("own", ())) if function == "adds_import" else _SEARCHES[function][0]
            for at in search(path, text, sought):
                number, counted = number + text.count("\n", counted, at), at
                added = added or set(lines or ())
                if lines is None or number in added:
                    yield f"{path}:{number}"


def _adds(function: str, edits: object, sought: object, where: object) -> Truth:
    fits = is_number if _SEARCHES[function][1] == NUMBER else is_text
    if not (isinstance(edits, list) and all(map(_is_edit, edits)) and fits(sought) and is_text(where)):
        return UNKNOWN
    if function == "adds_match" and matches("", sought) is UNKNOWN:
        return UNKNOWN
    return any(places(function, edits, sought, where))


def _is_edit(edit: object) -> bool:
    if not isinstance(edit, dict):
        return False
    if not (isinstance(own := edit.get("own", []), list) and all(map(is_text, own))):
        return False
    return is_text(edit.get("path")) and is_text(edit.get("text")) and isinstance(edit.get("lines", []), list)


FUNCTIONS = {
    name: Function(
        takes=(LIST, sought, TEXT),
        gives="boolean",
        compute=partial(_adds, name),
        wording=f"{{}} add {what} in {{}}",
        denial=f"{{}} do not add {what} in {{}}",
        theory=Theory(defined=None),
        since=2,
    )
    for name, (_, sought, what) in _SEARCHES.items()
}
