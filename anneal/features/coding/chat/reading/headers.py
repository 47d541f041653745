"""What each new file must have in it, such as a licence header."""

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.checks import ChatCheck, whole_words
from anneal.features.coding.chat.reading.markup import SPAN, fits, unquoted
from anneal.features.coding.chat.reading.provisos import LANGUAGES

_EACH = r"(?:every|each|all|new)(?: new)? (?P<files>\S+ )?(?:source )?(?:files?|modules?|scripts?)"
_TEXT = (
    rf"(?:the |an? )?(?:(?P<text>{SPAN})|(?P<name>spdx|copyright)(?: licen[sc]e)?(?= ))"
    r"(?: (?:header|line|comment|notice|identifier))?(?: at the top)?"
)
_FORMS = (
    rf"{_EACH} (?:must |should )?(?:(?:start|begin)s? with|includes?|ha(?:ve|s)|needs?|carr(?:y|ies)) {_TEXT}",
    rf"(?:always )?(?:add|put|include|use) {_TEXT} (?:to|in|at the top of) {_EACH}",
)


def demanded(clause: str) -> list[ChatCheck]:
    found = next(filter(None, (fits(form, clause) for form in _FORMS)), None)
    if not found:
        return []
    text = unquoted(found["text"]) if found["text"] else found["name"]
    where = _files((found["files"] or "").strip())
    # With a placeholder, the text is not what a file would have.
    if not text or where is None or any(mark in text for mark in ("<", "{", "...", "YYYY")) or text.endswith(".md"):
        return []
    if "__future__" in text:
        where = f"{where or 'python'}, !__init__.py"
    elif not where and not (found["name"] or "SPDX" in text or "Copyright" in text):
        return []  # It is code of one language, and the sentence does not say which.
    pattern = "(?i)" + whole_words(text.lstrip("/# ") if text[:2] in ("//", "# ") else text).replace('"', "[\"']")
    return [ChatCheck("new_files_have", pattern, where, bad="x = 1", good=text)]


def _files(word: str) -> str | None:
    if fits("|source|code", word):
        return ""
    named = {**LANGUAGES, "shell|bash": "shell", "php": "php", "tests?": "tests"}
    return next((name for form, name in named.items() if fits(form, word)), None) or subjects.path(f"{word} files")
