"""Telling a package that must not be added from a text that must not be."""

import re
from collections.abc import Sequence

from anneal.features.coding.chat.checks import ChatCheck
from anneal.features.coding.chat.reading.bans import REST
from anneal.features.coding.chat.reading.markup import has

_OF_PACKAGES = r"dependenc(?:y|ies)|deps|packages?|librar(?:y|ies)|crates?|gems?|requirements\.txt|package\.json"


def completed(found: list[ChatCheck], text: str, under: Sequence[str]) -> list[ChatCheck]:
    """In a file, "do not add `torch`" is no ban on the word. With no talk of packages around it, it is a hint."""
    is_of_packages = any(has(_OF_PACKAGES, line) for line in (*under[-3:], text))
    checks = []
    for check in found:
        if check.kind == "never_add" and re.fullmatch(r"(?:@[a-z\d-]+/)?[a-z][a-z\d._-]*", check.bad):
            checks.append(ChatCheck("never_dependency", check.bad) if is_of_packages else REST if under else check)
        else:
            checks.append(check)
    return checks
