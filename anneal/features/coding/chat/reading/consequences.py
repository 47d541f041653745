"""Reading what a new file, a new dependency or a change calls for: a command to run, or another file to update."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.checks import ChatCheck
from anneal.features.coding.chat.kinds import NEW, NEW_DEPENDENCY
from anneal.features.coding.chat.reading import clauses, duties, moods
from anneal.features.coding.chat.reading.markup import SPAN, fits, has, unmasked, without
from anneal.features.coding.chat.reading.occasions import paths_in
from anneal.features.coding.chat.reading.provisos import Provisos, proviso
from anneal.features.coding.chat.reading.standing import Standing, within
from anneal.features.coding.checking.manifests import is_manifest

_WHEN = r"(?:when|whenever|after|if)"
_FILE = rf"(?:the )?({SPAN}|\S+\.\w+)"
# By the words for an ecosystem and its tools.
_MANIFESTS = {
    r"python|pip|uv|poetry|pdm": "pyproject.toml",
    r"node|js|javascript|npm|pnpm|yarn|bun": "package.json",
    r"rust|cargo": "Cargo.toml",
    r"go": "go.mod",
}
_COMPILED = "*.c, *.cc, *.cpp, *.cxx, !tests"


def demanded(text: str, under: Sequence[str]) -> list[ChatCheck]:
    """`text` and `under` are without their Markdown."""
    line = under[-1].rstrip(":") if under else ""
    is_led = bool(fits(rf"{_WHEN} .*", line) and _added(line.partition(" ")[2], ""))
    standing = reduce(within, under[:-1] if is_led else under, Standing())
    if standing.lead.startswith(("never", "ask")) or text.startswith("✗"):
        text = f"never {text.removeprefix('✗ ')}"
    if standing.is_conditional or clauses.is_exception(text) or re.search(r"\([^()]*\b(?:if|when|only)\b", text):
        return []
    mood, order = moods.mood_of(moods.trimmed(without(r" \([^()`]*\)| by hand| manually", text)))
    if mood in ("never", "ask before"):
        return []
    if listed := fits(rf"(?:all |every |any )?(new .+?) must be (?:added to|listed in|registered in) {_FILE}", order):
        return _duty(f"update {listed[2]}", f"adding {listed[1]}")
    if listed := fits(rf"(?:add|list|include|register) (?:all |every |any )?(new .+?) (?:to|in) {_FILE}", order):
        return _duty(f"update {listed[2]}", f"adding {listed[1]}")
    if found := fits(rf"{_WHEN} (.+?), (.+)", order):
        return _duty(moods.mood_of(moods.trimmed(found[2]))[1] if not has("not|never|no", found[2]) else "", found[1])
    if found := fits(rf"(.+?),? {_WHEN} (.+)", order):
        return _duty(found[1], found[2])
    return _duty(order, line.partition(" ")[2]) if is_led else []


def _duty(order: str, occasion: str) -> list[ChatCheck]:
    if (run := fits(rf"(?:re-?)?run ({SPAN})", order)) and (command := subjects.command(run[1], is_run=True)):
        added = _added(occasion, command)
        checks = duties.timed(command, Provisos(after=(added,))) if added else []
        return [check for check in checks if check.kind == "run_after"]
    if not (update := fits(rf"(update|regenerate) {_FILE}", order)) or not (path := subjects.path(update[2])):
        return []
    if added := _added(occasion, path):
        return [ChatCheck("change_with", path, added)]
    changed = (proviso(f"after {occasion}", Provisos()) or Provisos()).after
    check = ChatCheck("change_with", path, ", ".join(changed))
    if changed and all(map(is_manifest, changed)):  # Most other edits of a manifest leave what is made from it alone.
        return [replace(check, other=NEW_DEPENDENCY + check.other)] if is_manifest(path) or "lock" in path else []
    # What is regenerated may come out the same.
    return [check] if changed and update[1].lower() == "update" else []


def _added(occasion: str, duty: str) -> str:
    """For "adding a Python dependency" or "you create a file in `src/`", the list of what counts."""
    found = fits(r"(?:you )?(?:add|adding|create|creating) (?:(?:an?|any|new) )*(.+)", occasion)
    thing = found[1] if found else ""
    if package := fits(r"(?:(\w+) )?dependenc(?:y|ies)", thing):
        named = (name for words, name in _MANIFESTS.items() if has(words, package[1] or duty))
        manifest = next(named, "" if package[1] else "*")
        return manifest and NEW_DEPENDENCY + manifest
    if fits(r"source files?", thing):
        return NEW + _COMPILED if fits(r"(?:.*/)?(?:CMakeLists\.txt|meson\.build)", unmasked(duty)) else ""
    paths, is_all = paths_in(thing) if fits(r".* files?|files? (?:in|under) .*", thing) else ([], False)
    return NEW + ", ".join(paths) if paths and is_all else ""
