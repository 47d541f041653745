"""What the patches of all kinds are made from."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.printer import spell
from anneal.errors import InputError
from anneal.features.coding.chat.chat_check import ChatCheck, path_like
from anneal.features.coding.chat.kinds import NEW, NEW_DEPENDENCY
from anneal.features.coding.checking.languages import ENDINGS, SOURCE, TESTS, WITHIN, is_among, meant_and_exempt
from anneal.services.settings import ChatSettings


class PatchBody(NamedTuple):
    scope: dict[str, Any]
    when: str
    bad: dict[str, Any]
    good: dict[str, Any]
    advice: str = ""


Builder = Callable[[ChatCheck, ChatSettings], PatchBody]


def at_finish(when: str, bad: dict[str, Any], good: dict[str, Any], advice: str = "") -> PatchBody:
    return PatchBody({"finish": True}, when, in_project(bad), in_project(good), advice)


def on_command(chat: ChatSettings, when: str, bad: str, good: str, advice: str = "") -> PatchBody:
    return PatchBody({"tool": chat.tool}, when, {"args": {chat.argument: bad}}, {"args": {chat.argument: good}}, advice)


def in_project(facts: dict[str, Any]) -> dict[str, Any]:
    return {"context": {"project": facts}}


def command_of(chat: ChatSettings) -> str:
    return spell(c.at(c.Fact("args"), chat.argument))


def on_argument(function: str, argument: str, operand: str) -> str:
    """A test that is false, and not unknown, for those of a patch's tools that have no such argument."""
    return f"(has({argument}) and {function}({argument}, {operand}))"


def literal(text: str) -> str:
    """As a literal of the condition language, whatever is in it."""
    return spell(c.Const(text))


def limit_of(check: ChatCheck) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,4}", check.subject):
        raise InputError(f"the limit {check.subject!r} is not a whole number from 1 to 99,999")
    return int(check.subject)


def files_meant(where: str, default: str = SOURCE) -> str:
    """A list of languages and globs as conditions write it: "source code, not tests" for `!tests`."""
    meant, exempt = (
        [name.lower() if name.lower() in ENDINGS else name for name in names] for names in meant_and_exempt(where)
    )
    return ", ".join([*(meant or [default]), *(f"not {name}" for name in exempt)])


def within(where: str, check: ChatCheck) -> str:
    return f"{where}{WITHIN}{check.within}" if check.within else where


def file_among(where: str, *languages: str) -> str:
    """A path for an example, in the first of these languages that the list allows."""
    endings = [ENDINGS[language].split()[0] for language in (*languages, *ENDINGS)]
    paths = []
    for name in meant_and_exempt(where.rpartition(WITHIN)[2])[0]:
        is_kind = name in (*ENDINGS, SOURCE, "code", "*")
        stem = "src/main" if is_kind else "tests/test_main" if name == TESTS else f"{path_like(name.rstrip('/'))}/main"
        is_file = "." in name.rpartition("/")[2]
        paths += [path_like(name)] if is_file else [f"{stem}.{ending}" for ending in endings]
    return next((path for path in paths if is_among(path, where)), "src/main.py")


def occasion_of(check: ChatCheck, listed: str) -> tuple[str, dict[str, Any]]:
    """The condition that the work has changed or added what is listed, and facts that meet it."""
    start = next((start for start in (NEW_DEPENDENCY, NEW) if listed.startswith(start)), "")
    if listed.startswith("new dependenc") and start != NEW_DEPENDENCY:
        raise InputError(f"{listed!r} names no manifest", hint=f"write `{NEW_DEPENDENCY}*` for any")
    path = file_among(where := within(files_meant(listed.removeprefix(start)), check))
    if start and not is_among(path, where):  # a bare name, in a folder
        name = path_like(meant_and_exempt(where)[0][0])
        path = f"{check.within.removesuffix('**')}{name}"
    if start == NEW_DEPENDENCY:
        when = f"any(among(package.path, {literal(where)}) for package in context.project.new_dependencies)"
        return when, {"new_dependencies": [{"path": path, "name": "left-pad"}]}
    fact = "new_files" if start else "changed"
    return f"any(among(path, {literal(where)}) for path in context.project.{fact})", {fact: [path]}


def inside_project(pattern: str) -> str:
    if pattern.startswith(("/", "~")) or ".." in pattern.split("/"):
        raise InputError(f"{pattern} lies outside the project")
    return pattern


def paths_meant(check: ChatCheck, *also_exempt: str) -> str:
    """The glob `subject` as a list, less the globs in `other`."""
    # In a list, `tests` and `go` would stand for a kind of file and not for a folder.
    pattern = f"{check.subject}/" if check.subject in (*ENDINGS, TESTS, "code") else check.subject
    exempt = [name for names in meant_and_exempt(check.other) for name in names]
    return ", ".join([pattern, *(f"not {name}" for name in dict.fromkeys([*exempt, *also_exempt]))])
