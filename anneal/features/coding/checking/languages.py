"""Which language a file is in, and lists of languages and globs such as "typescript, not tests"."""

import re
from functools import lru_cache

from anneal.conditions.facts import Facts
from anneal.conditions.functions import TEXT, Function, Theory
from anneal.conditions.values import UNKNOWN, Truth, is_text
from anneal.features.coding.paths import NOWHERE, CallPlace, any_matches

SOURCE, TESTS = "source code", "tests"
WITHIN = "; within "
"""What follows it in a list is globs, of which a path must match one as well."""
ENDINGS = {
    "python": "py pyi",
    "typescript": "ts tsx mts cts vue svelte astro",
    "javascript": "js jsx mjs cjs vue svelte astro",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "kotlin": "kt kts",
    "scala": "scala",
    "swift": "swift",
    "dart": "dart",
    "c": "c h",
    "c++": "cpp cc cxx hpp hh h",
    "c#": "cs",
    "php": "php",
    "ruby": "rb rake",
    "elixir": "ex exs",
    "shell": "sh bash zsh",
    "lua": "lua",
    "sql": "sql",
    "css": "css scss sass less",
    "html": "html htm",
    "yaml": "yaml yml",
    "toml": "toml",
    "json": "json",
    "markdown": "md mdx mdc",
}
_NOT_SOURCE = ("", "html", "yaml", "toml", "json", "markdown")
_LANGUAGES = {ending: name for name, endings in reversed(ENDINGS.items()) for ending in endings.split()}
_TEST_FOLDERS = {"test", "tests", "__tests__", "spec", "e2e", "__mocks__", "testdata", "androidTest", "Tests"}
_TEST_NAME = r"test_.*\.\w+|tests?\.\w+|.*[._](?:test|spec|cy|e2e-spec)\.\w+|.+(?:Tests?|Spec)\.\w+"


def ending_of(path: str) -> str:
    _, dot, ending = path.rpartition("/")[2].rpartition(".")
    return ending.lower() if dot else ""


def language_of(path: str) -> str:
    return _LANGUAGES.get(ending_of(path), "")


def is_source(path: str) -> bool:
    return language_of(path) not in _NOT_SOURCE


def has_test_name(path: str) -> bool:
    """Whether test runners would collect the file."""
    return is_source(path) and re.fullmatch(_TEST_NAME, path.rpartition("/")[2]) is not None


def is_test(path: str) -> bool:
    """Whether the file holds tests, or serves them."""
    *folders, name = path.split("/")
    return name == "conftest.py" or not _TEST_FOLDERS.isdisjoint(folders) or has_test_name(path)


def members(text: str) -> list[str]:
    return [member for part in text.split(",") if (member := part.strip())]


@lru_cache(maxsize=1024)
def meant_and_exempt(where: str) -> tuple[list[str], list[str]]:
    listed = members(where.partition(WITHIN)[0])
    parts = [(member, member.removeprefix("!").removeprefix("not ").strip()) for member in listed]
    return [name for member, name in parts if name == member], [name for member, name in parts if name != member]


def is_among(path: str, where: str, place: CallPlace = NOWHERE) -> bool:
    meant, exempt = (any(_is_one(path, name, place) for name in names) for names in meant_and_exempt(where))
    globs = members(where.partition(WITHIN)[2])
    return meant and not exempt and (not globs or any(_is_one(path, each, place) for each in globs))


@lru_cache(maxsize=4096)
def is_code_among(path: str, where: str) -> bool:
    """A folder stands for its source code. Other files, such as Markdown, are meant only if their type is named."""
    if not is_among(path, where):
        return False
    meant, _ = meant_and_exempt(where)
    return is_source(path) or any(_is_one(path, name) for name in meant if name in (*ENDINGS, "*") or ending_of(name))


def _is_one(path: str, name: str, place: CallPlace = NOWHERE) -> bool:
    if name in ENDINGS:
        return ending_of(path) in ENDINGS[name].split()
    if name in (SOURCE, "code"):
        return is_source(path)
    return is_test(path) if name == TESTS else bool(name.strip("./")) and any_matches([path], name, place)


def _among(facts: Facts, path: object, where: object) -> Truth:
    return is_among(path, where, CallPlace.of(facts.args)) if is_text(path) and is_text(where) else UNKNOWN


FUNCTIONS = {
    "among": Function(
        takes=(TEXT, TEXT),
        gives="boolean",
        compute=_among,
        wording="{} is among {}",
        denial="{} is not among {}",
        theory=Theory(defined=None),
        since=2,
        needs_facts=True,
    )
}
