"""Checks on branches, commits, pull requests and their messages."""

import shlex

from anneal.features.coding.chat.bodies.parts import (
    Builder,
    PatchBody,
    at_finish,
    command_of,
    limit_of,
    literal,
    on_command,
    paths_meant,
)
from anneal.features.coding.chat.chat_check import ChatCheck, path_like
from anneal.features.coding.chat.kinds import ATTRIBUTION, CONVENTIONAL, EMOJI, SIGN_OFF
from anneal.features.coding.checking import messages
from anneal.features.coding.checking.languages import is_among, members
from anneal.services.settings import ChatSettings

_OWN_BRANCH = "Work on a branch of your own, made with `git switch -c NAME`."
_ON_BRANCHES = {
    "never_push": ("pushes_to", "git push origin HEAD:{}", f"{_OWN_BRANCH} Push that."),
    "never_force_push": ("force_pushes_to", "git push --force origin {}", "Add a commit, and push without force."),
    "never_commit_on": ("commits_on", "git switch {} && git commit", _OWN_BRANCH),
}
_TEMPLATES = ("*.example", "*.sample", "*.template")
_TITLE = "Add a flag"


def _on_branches(check: ChatCheck, chat: ChatSettings) -> PatchBody:
    function, line, advice = _ON_BRANCHES[check.kind]
    branches = members(check.subject)
    when = " or ".join(f"{function}({command_of(chat)}, {literal(branch)})" for branch in branches)
    bad = path_like(branches[0])
    good = "git push origin topic" if branches[0] == "*" else line.format(f"fix-{bad}")
    return on_command(chat, when, line.format(bad), good, advice)


def _branch_prefix(check: ChatCheck, chat: ChatSettings) -> PatchBody:
    prefixes = [prefix.rstrip("*") for prefix in members(check.subject)]
    when = f"misnames_branch({command_of(chat)}, {literal(', '.join(prefixes))})"
    advice = f"Begin the branch's name with {' or '.join(f'`{prefix}`' for prefix in prefixes)}."
    return on_command(chat, when, "git switch -c my-work", f"git switch -c {prefixes[0]}my-work", advice)


def _never_commit(check: ChatCheck, chat: ChatSettings) -> PatchBody:
    """A template such as `.env.example` is there to be committed."""
    bad = path_like(check.subject)
    templates = [name for name in _TEMPLATES if check.subject.endswith("*") and not is_among(bad, name)]
    where = paths_meant(check, *templates)
    good = next((path for path in (f"{bad}.example",) if not is_among(path, where)), "unrelated")
    if check.kind == "uncommitted":
        when = f"any(among(path, {literal(where)}) for path in context.project.committed_files)"
        advice = "Take these files out of your commits. If they have been pushed, tell the user."
        return at_finish(when, {"committed_files": [bad]}, {"committed_files": [good]}, advice)
    advice = f"Stage the other files by name, and unstage {check.subject} with `git restore --staged` if need be."
    when = f"stages({command_of(chat)}, {literal(where)})"
    return on_command(chat, when, f"git add {shlex.quote(bad)}", f"git add {shlex.quote(good)}", advice)


def _on_messages(check: ChatCheck, chat: ChatSettings, test: str, texts: tuple[str, str], advice: str) -> PatchBody:
    """`test` is the function's name with its second operand, and `texts` a message that fails and one that passes."""
    makers = {"commit": [messages.COMMITS], "pr": [messages.PULL_REQUESTS]}.get(
        check.other.lower(), [messages.COMMITS] + [messages.PULL_REQUESTS] * (check.subject != SIGN_OFF)
    )
    line = "git commit -m" if makers[0] == messages.COMMITS else "gh pr create --title"
    bad, good = (f"{line} {shlex.quote(text)}" for text in texts)
    function, _, operand = test.partition(" ")
    when = f"{function}({command_of(chat)}, {operand}, {literal(' or '.join(makers))})"
    return on_command(chat, when, bad, good, advice)


def _message_without(check: ChatCheck, chat: ChatSettings) -> PatchBody:
    words, sample = {
        EMOJI: (messages.NO_EMOJI, "\U0001f389"),
        ATTRIBUTION: (messages.NO_CREDIT, "Co-Authored-By: Claude"),
    }.get(check.subject, (check.subject, check.subject))
    texts = (f"{_TITLE}\n\n{sample}", "Tidy up" if words.lower() in _TITLE.lower() else _TITLE)
    return _on_messages(check, chat, f"message_has {literal(words)}", texts, f"Write the message without {words}.")


def _message_like(check: ChatCheck, chat: ChatSettings) -> PatchBody:
    form, texts, advice = {
        CONVENTIONAL: (
            messages.CONVENTIONAL_FORM,
            (_TITLE, "feat(cli): add a flag"),
            "Write the first line as `type(scope): summary`, such as `fix: handle empty input`.",
        ),
        SIGN_OFF: (messages.SIGNED_FORM, (_TITLE, f"{_TITLE}\n\nSigned-off-by: ..."), "Commit with `--signoff`."),
    }.get(check.subject, (check.subject, (check.bad, check.good), f"Write the message like this one: {check.good}"))
    return _on_messages(check, chat, f"message_breaks {literal(form)}", texts, advice)


def _message_length(check: ChatCheck, chat: ChatSettings) -> PatchBody:
    most = limit_of(check)
    advice = f"Keep the first line to {most} characters, and put the rest in the body."
    return _on_messages(check, chat, f"message_exceeds {most}", ("x" * (most + 1), _TITLE[:most]), advice)


BUILDERS: dict[str, Builder] = {
    **dict.fromkeys(_ON_BRANCHES, _on_branches),
    **dict.fromkeys(("never_commit", "uncommitted"), _never_commit),
    "branch_prefix": _branch_prefix,
    "message_without": _message_without,
    "message_like": _message_like,
    "message_length": _message_length,
}
