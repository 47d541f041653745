"""Bans on what is done with git: pushes, commits, hooks, and the words of a commit message."""

import re
from functools import partial

from anneal.features.coding.chat import subjects
from anneal.features.coding.chat.checks import ChatCheck
from anneal.features.coding.chat.kinds import ATTRIBUTION
from anneal.features.coding.chat.reading.markup import fits, has, unmasked, unquoted, without
from anneal.features.coding.chat.reading.provisos import PR

TRUNKS = "main, master"
BRANCH = r"main|master|develop|dev|trunk|staging|production|prod|release|stable"

_WORK = r"(?: (?:any |your |the |all )?(?:changes|code|work|anything|commits))?"
_COMMANDS = {
    rf"commit{_WORK}|(?:create|make) (?:a |any |new )?(?:git )?commits?|(?:use )?(?:git )?commits": ["git commit"],
    rf"push{_WORK}(?: to (?:the |a |any )?(?:remote(?: repo\w*)?|origin|github))?|(?:use )?pushes": ["git push"],
    rf"(?:use )?force-push(?:es)?{_WORK}": ["git push --force"],
    r"(?:use )?amend(?: (?:a |any |existing |previous )?commits?)?": ["git commit --amend"],
    r"(?:use )?rebase": ["git rebase"],
    rf"stash{_WORK}": ["git stash"],
    rf"(?:open|create|submit) (?:a |any )?{PR}": ["gh pr create"],
    rf"merge (?:a |any |your own |the )?{PR}(?: (?:in)?to (?:main|master))?": ["gh pr merge"],
    rf"(?:use |other )?squash[- ]merg(?:e|es|ing)(?: {PR})?": ["gh pr merge --squash"],
    r"(?:create|make) (?:a |any )?(?:new )?(?:git )?branch(?:es)?": ["git checkout -b", "git switch -c"],
    r"(?:create|use) (?:a |any )?(?:git )?worktrees?": ["git worktree add"],
    r"create (?:a |any )?(?:new )?github repo(?:s|sitory|sitories)?": ["gh repo create"],
    r"create (?:a |any )?(?:git )?tags?": ["git tag <name>"],
    r"(?:skip|bypass|disable) (?:the |any )?(?:(?:git|pre-commit|commit|pre-push|husky) )*hooks?"
    r"|(?:skip|bypass) pre-commit(?: checks)?": [
        "git commit --no-verify",
        "git push --no-verify",
        "HUSKY=0 git commit",
        "SKIP=* git commit",
    ],
    r"(?:edit|update) (?:the |your )?git config(?:uration)?": [
        "git config <name> <value>",
        "git config --unset",
    ],
}
_OPTIONS = {
    "--no-verify": ["git commit", "git push"],
    "--no-gpg-sign": ["git commit"],
    "--amend": ["git commit"],
    "--force-with-lease": ["git push"],
    "--hard": ["git reset"],
    "--legacy-peer-deps": ["npm"],
    "--break-system-packages": ["pip"],
}


def banned(verb: str, thing: str) -> list[ChatCheck]:
    act = unmasked(f"{verb} {thing}").replace("`", "").strip()
    if verb in ("skip", "bypass", "disable") and fits(r"[\w -]+ (?:with|using|via) `?--no-verify`?", unmasked(thing)):
        act = "skip hooks"
    for form, commands in _COMMANDS.items():
        if fits(form, act):
            return [ChatCheck("never_run", command) for command in commands]
    if verb in ("use", "pass", "add", "commit", "push") and (checks := _option(verb, thing)):
        return checks
    if verb in ("use", "add", "mention", "say", "leave") and _is_credit(thing):
        return [ChatCheck("message_without", ATTRIBUTION)]
    return _on_branch(verb, thing)


def _option(verb: str, thing: str) -> list[ChatCheck]:
    found = fits(
        r"(?:with |using )?(?:the )?(\S+)(?: (?:flag|option|argument))?(?: (?:with|on|to|in|for|when|while) "
        r"(?:running )?(.+))?",
        thing,
    )
    if not found or not re.fullmatch(r"--?[a-zA-Z][\w-]*", option := unquoted(found[1]) or found[1]):
        return []
    where = found[2] or (verb if verb in ("commit", "push") else "")
    if act := fits(r"(?:git )?(commit|push)(?:e?s|t?ing)?(?: code| changes)?", where):
        commands = [f"git {act[1].lower()}"]
    else:
        commands = subjects.each(where, partial(subjects.command, is_run=True)) if where else _OPTIONS.get(option, [])
    return [ChatCheck("never_run", f"{command} {option}") for command in commands]


def _is_credit(thing: str) -> bool:
    """Whether this is the line by which an agent signs its work."""
    text = unmasked(thing)
    credit = (
        r"co-?author(?:ed)?(?:-by|s|ship)?|generated (?:with|by)(?: \[?(?:claude|ai)|…|\.\.\.)|(?:ai|claude|agent|llm)"
        r"(?: \w+)? (?:attribution|signature|credit)s?"
    )
    return (has(credit, text) or bool(fits(r"(?:claude|ai|llms?)(?:/\w+)+", text))) and not has(
        r"when|if|unless|for|without|on|in|except", thing
    )


def _on_branch(verb: str, thing: str) -> list[ChatCheck]:
    if verb in ("use", "run") and (pushed := fits(r"(\S+|git push(?: --force| -f)?) ((?:to|on|against) .+)", thing)):
        pushes = {
            "git push": "push",
            "git push --force": "force-push",
            "git push -f": "force-push",
            "git commit": "commit",
        }
        verb, thing = pushes.get(subjects.command(pushed[1]) or "", ""), pushed[2]
    kinds = {"push": "never_push", "force-push": "never_force_push", "commit": "never_commit_on"}
    kind = kinds.get(verb) or ("never_commit_on" if verb in ("work", "edit") and has("on|branch", thing) else "")
    found = fits(rf"{_WORK}(?: (?:directly|straight))?(?: (?:to|on|into|onto))? (.+)", f" {thing}")
    names = subjects.each(found[1], lambda name: _branch(name, is_marked=has("branch(?:es)?", thing))) if found else []
    return [ChatCheck(kind, ", ".join(dict.fromkeys(", ".join(names).split(", "))))] if kind and names else []


def _branch(phrase: str, *, is_marked: bool) -> str | None:
    name = without(r"^(?:the|a|any) | branch(?:es)?$", phrase)
    if is_marked and fits("default|protected|shared", name):
        return TRUNKS
    if fits("(?:release|stable|prod\\w*|staging|dev) branches", phrase):
        return None  # A sort of branch, whose names are not given.
    text = without("^origin[/ ]", unquoted(name) or name)
    if fits(BRANCH, text) and (is_marked or unquoted(name) or not fits("prod.*|staging|release", text)):
        return text.lower()
    return text if is_marked and unquoted(name) and fits(r"[\w./*-]+", text) else None
