"""What a rule file's own list of commands says that "the linter" or "the tests" are."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.checks import ChatCheck
from anneal.features.coding.chat.reading.markup import SPAN, fits, plain, without
from anneal.features.coding.checking.usage import FAMILY_NAMES
from anneal.features.coding.functions import runs_a
from anneal.features.coding.rule_files.markdown import Statement


def named_in(statements: Iterable[Statement]) -> dict[str, str]:
    """Only for a family of which the file names no usual command, so that a rule on it could never be met."""
    named: dict[str, list[str]] = {}
    for statement in (each for each in statements if len(each.words) < 200):
        # "Lint: `x`", "`x` - lint", a row of a table, or `x  # lint` in a block.
        text = plain(re.sub(r"^([^`#]+?) +# ", r"`\1` - ", statement.words))
        text = f"{plain(statement.leads[-1]).rstrip(':')}: {text}" if statement.leads and fits(SPAN, text) else text
        if found := fits(rf"([\w -]+)(?::| —) ({SPAN})", text):
            label, span = found[1], found[2]
        elif found := fits(rf"({SPAN})(?::| —) ([\w -]+)", text):
            span, label = found[1], found[2]
        else:
            continue
        family, command = subjects.family(without("^run ", label)), subjects.command(span, is_run=True)
        if family and command and "&&" not in command:
            named.setdefault(family, []).append(command)
    return {
        family: commands[0]
        for family, commands in named.items()
        if not any(runs_a(command, FAMILY_NAMES[family]) is True for command in commands)
    }


def meant(check: ChatCheck, own: Mapping[str, str]) -> ChatCheck:
    is_on_a_family = check.kind in ("run_first", "run_after", "run_before") and check.subject in own
    return replace(check, subject=own[check.subject]) if is_on_a_family else check
