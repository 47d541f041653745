"""A last look at the checks of a sentence: none may reach further than the words around it let the sentence reach."""

import re
from collections.abc import Sequence
from dataclasses import replace

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.checks import ChatCheck
from anneal.features.coding.chat.kinds import EMOJI
from anneal.features.coding.chat.reading.bans import REST
from anneal.features.coding.chat.reading.markup import SPAN, fits, has, unmasked, without
from anneal.features.coding.chat.reading.provisos import LANGUAGES
from anneal.features.coding.checking.constructs import CHARACTERS
from anneal.features.coding.checking.languages import ENDINGS, SOURCE, meant_and_exempt

_ON_COMMANDS = ("never_run", "only_manager", "only_through", "always_pass")
_ON_CODE = ("never_code", "never_construct", "max_width", "max_lines")
_ON_PYTHON = ("never_call", "never_catch", "only_raise")
_TITLE = r"^(?:writing|the) | (?:(?:code|coding|style|rules|conventions|guidelines|guide|standards|best practices) ?)+$"
# Under these, a command is one that is written into a file, and not one that the agent runs.
_OF_SCRIPTS = r"dockerfiles?|(?:shell|bash) script(?:s|ing)|ci(?:/cd)?|github actions|docs|documentation|readme"
_OF_PROSE = r"commits?|commit messages?|markdown|docs|documentation|docstrings?|comments"
_OF_REPLIES = r"repl(?:y|ies)|(?<!api )responses?|communicat\w+|talking|tone|chat"
_OFFERED = rf"(?i)(?:^|[,;:(—.] ?)(?:(?:instead|always|just|please),? )*(?:use|run|prefer|import(?: from)?) ({SPAN})"
_ALSO_EMBEDDED = ("sql", "css", "html", "json", "yaml", "toml", "markdown", "shell")  # in code of other languages
_ALSO_CODE = r"find|make|go|task|just|kill|node|tsx|mix|bundle"


def kept_within(found: list[ChatCheck], text: str, under: Sequence[str], sequel: str) -> list[ChatCheck]:
    """`REST` stands for each check that reaches too far. The texts are without their Markdown."""
    titles = [without(_TITLE, line.rstrip(":")) for line in under]
    offered = [unmasked(span[1:-1]) for words in (text, sequel) for span in re.findall(_OFFERED, words)]
    language = next(filter(None, map(_language, reversed(titles))), "")
    return [
        REST if _is_misplaced(check, titles) or _hits_the_offer(check, offered) else _in_language(check, language)
        for check in found
    ]


def _is_misplaced(check: ChatCheck, titles: Sequence[str]) -> bool:
    if check.kind in _ON_COMMANDS and check.subject.split()[0] not in ("git", "gh"):
        return any(fits(_OF_SCRIPTS, title) for title in titles)
    if check.kind == "max_width":
        return any(fits(_OF_PROSE, title) for title in titles)
    is_character = check.kind == "never_construct" and check.subject in (*CHARACTERS, EMOJI)
    return is_character and any(has(_OF_REPLIES, title) for title in titles)


def _hits_the_offer(check: ChatCheck, offered: Sequence[str]) -> bool:
    """Whether it refuses what is offered in its place, or takes for a command what the offer shows to be code."""
    if check.kind == "never_use":
        return any(span.startswith(f"{check.subject}/") for span in offered)
    if check.kind != "never_run" or check.other:
        return False
    if any(span.startswith(f"{check.subject} ") for span in offered):
        return True
    code = [span for span in offered if not subjects.command(f"`{span}`")]
    if any(re.fullmatch(r"[\w.]+\(.*\)|\w+\.\w+", span) for span in code):
        return not fits(rf"{subjects.MANAGERS}|.* .*", check.subject)
    return bool(code and fits(_ALSO_CODE, check.subject))


def _language(title: str) -> str:
    if fits(r"typescript|javascript|ts|js", title):  # A project's rules on the one are as a rule meant for both.
        return "typescript, javascript"
    name = next((name for form, name in LANGUAGES.items() if fits(form, title)), title.lower())
    return name if name in ENDINGS else ""


def _in_language(check: ChatCheck, language: str) -> ChatCheck:
    """Under "Rust", `expect` is not Jest's, and under "Kotlin", `var` is not JavaScript's."""
    is_layout = check.kind == "max_width" or check.subject == "tab"
    if not language or (language in _ALSO_EMBEDDED and not is_layout):
        return check
    if check.kind in _ON_PYTHON:
        return check if language == "python" else REST
    if check.kind not in _ON_CODE or check.subject == "secret":
        return check
    meant, exempt = meant_and_exempt(check.other)
    if not set(meant) <= {SOURCE}:
        return check if not set(meant) <= set(ENDINGS) or set(meant) & set(language.split(", ")) else REST
    if check.subject == "any type" and "typescript" in language:
        return check
    return replace(check, other=", ".join([language, *(f"!{name}" for name in exempt)]))
