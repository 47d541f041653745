"""Checks on the commands that the agent runs, or has to run."""

import re
import shlex

from anneal.errors import InputError
from anneal.features.coding.calls import EDITORS
from anneal.features.coding.chat.bodies.parts import (
    Builder,
    PatchBody,
    at_finish,
    command_of,
    in_project,
    inside_project,
    literal,
    occasion_of,
    on_argument,
    on_command,
)
from anneal.features.coding.chat.chat_check import ChatCheck, path_like, ways_round
from anneal.features.coding.checking.languages import members
from anneal.features.coding.checking.usage import FAMILY_NAMES, rivals_of, sample_install
from anneal.features.coding.functions import FAMILIES
from anneal.services.settings import ChatSettings

_SWITCHES = ("switch", "checkout")


def _other(check: ChatCheck) -> str:
    if not members(check.other):
        raise InputError(f"a {check.kind} check of {check.subject!r} needs `other` too")
    return check.other.strip()


def _never_run(check: ChatCheck, chat: ChatSettings) -> PatchBody:
    command = command_of(chat)
    when = f"runs({command}, {literal(check.subject)})"
    when += "".join(f" and not runs({command}, {literal(way)})" for way in ways_round(check))
    bad = check.bad or "cd src && " + re.sub(r"<(\w+)>", r"\1", check.subject)
    good = check.good or check.other or f": {shlex.quote(check.subject)}"
    return on_command(chat, when, bad, good, f"Use `{check.other}` instead." if check.other else "")


def _only_with(check: ChatCheck, chat: ChatSettings) -> PatchBody:
    other = _other(check).removesuffix(f" {check.subject}")
    right = f"{check.subject} {other}" if other.startswith("-") else f"{other} {check.subject}"
    when = f"runs_without({command_of(chat)}, {literal(check.subject)}, {literal(other)})"
    return on_command(chat, when, check.subject, right, f"Run it as `{right}`.")


def _only_manager(check: ChatCheck, chat: ChatSettings) -> PatchBody:
    if not (rivals := rivals_of(check.subject)):
        raise InputError(f"no rival of the package manager {check.subject!r} is known", hint="name the one to refuse")
    when = f"runs_rival({command_of(chat)}, {literal(check.subject)})"
    advice = f"Use `{check.subject}` instead."
    return on_command(chat, when, sample_install(rivals[0]), sample_install(check.subject), advice)


def _only_on(check: ChatCheck, chat: ChatSettings) -> PatchBody:
    folders = members(_other(check))
    when = f"runs_outside({command_of(chat)}, {literal(check.subject)}, {literal(', '.join(folders))})"
    good = f"{check.subject} {folders[0].rstrip('/*')}/scratch"
    places = " or ".join("the project" if folder == "." else folder for folder in folders)
    advice = f"Use `{check.subject}` only on paths inside {places}, written out in full."
    return on_command(chat, when, f"{check.subject} /srv/data", good, advice)


def _has_run(subject: str) -> tuple[str, str, str]:
    """The condition that it has succeeded since the last edit, a command that would do, and its name in a sentence."""
    family = FAMILY_NAMES.get(subject)
    test = f"runs_a(command, {literal(family)})" if family else f"runs(command, {literal(subject)})"
    when = f"any({test} for command in context.project.ran)"
    return (when, FAMILIES[family][0], subject) if family else (when, subject, f"`{subject}`")


def _run_first(check: ChatCheck, _: ChatSettings) -> PatchBody:
    has_run, sample, name = _has_run(check.subject)
    changed, cause = "len(context.project.changed) > 0", {"changed": ["main.py"]}
    if check.kind == "run_after":
        changed, cause = occasion_of(check, _other(check))
    failing, passing = (cause | {"ran": ran} for ran in ([], [sample]))
    return at_finish(
        f"{changed} and not {has_run}", failing, passing, f"Run {name} after your last edit, with success."
    )


def _run_before(check: ChatCheck, chat: ChatSettings) -> PatchBody:
    has_run, sample, name = _has_run(check.subject)
    gates = members(check.other) or ["git commit"]
    early = " or ".join(f"runs_ahead({command_of(chat)}, {literal(gate)}, {literal(check.subject)})" for gate in gates)
    bad, good = (
        {"args": {chat.argument: line}} | in_project({"ran": []}) for line in (gates[0], f"{sample} && {gates[0]}")
    )
    advice = f"Run {name} first, after your last edit, or put it before this command with `&&`."
    return PatchBody({"tool": chat.tool}, f"({early}) and not {has_run}", bad, good, advice)


def _only_on_branch(check: ChatCheck, chat: ChatSettings) -> PatchBody:
    branches = members(_other(check))
    when = f"runs({command_of(chat)}, {literal(check.subject)})"
    when += "".join(f" and args.place.branch != {literal(branch)}" for branch in branches)
    # A line that changes the branch may well change to the right one.
    when += "".join(f" and not runs({command_of(chat)}, {literal(f'git {way} {branches[0]}')})" for way in _SWITCHES)
    bad, good = (
        {"args": {chat.argument: check.subject, "place": {"branch": name}}}
        for name in (f"not-{branches[0]}", branches[0])
    )
    return PatchBody({"tool": chat.tool}, when, bad, good, f"Run it only on {' or '.join(branches)}.")


def _read_first(check: ChatCheck, chat: ChatSettings) -> PatchBody:
    document, globs = inside_project(check.subject), members(check.other) or ["*"]
    tests = (("glob", "args.file_path"), ("edits_by_hand", command_of(chat)))
    edits = " or ".join(on_argument(*test, literal(glob)) for glob in globs for test in tests)
    call = {"tool": "Edit", "args": {"file_path": path_like(globs[0])}}
    bad, good = (call | in_project({"has_read": {document: answer}}) for answer in (False, True))
    when = f"({edits}) and not context.project.has_read[{literal(document)}]"
    return PatchBody({"tool": [chat.tool, *EDITORS]}, when, bad, good, f"Read {document}, and then try again.")


def _passes(check: ChatCheck, _: ChatSettings) -> PatchBody:
    if re.search(r"[;&|<>`\n]|\$\(", check.subject):
        raise InputError("a command that is run as a check gets no shell", hint="put it in a script")
    failing, passing = ({"passes": {check.subject: answer}} for answer in (False, True))
    when = f"not context.project.passes[{literal(check.subject)}]"
    return at_finish(when, failing, passing, f"`{check.subject}` fails.")


BUILDERS: dict[str, Builder] = {
    **dict.fromkeys(("never_run", "ask_first"), _never_run),
    **dict.fromkeys(("only_through", "always_pass"), _only_with),
    **dict.fromkeys(("run_first", "run_after"), _run_first),
    "only_manager": _only_manager,
    "only_on": _only_on,
    "run_before": _run_before,
    "only_on_branch": _only_on_branch,
    "read_first": _read_first,
    "passes": _passes,
}
