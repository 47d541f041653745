"""The functions with which conditions ask about the commit messages, pull requests and branches that a line makes."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from anneal.conditions.functions import NUMBER, TEXT, Function, Theory
from anneal.conditions.values import UNKNOWN, Truth, is_number, is_text, matches
from anneal.features.coding.checking.constructs import EMOJI_PATTERN
from anneal.features.coding.checking.languages import members
from anneal.features.coding.checking.usage import typed_text
from anneal.features.coding.shell import HOLE, Command, commands
from anneal.features.coding.shell.options import invocation

COMMITS, PULL_REQUESTS = "git commit", "gh pr"
NO_EMOJI, NO_CREDIT = "emoji", "credit to an AI"
CONVENTIONAL_FORM, SIGNED_FORM = "Conventional Commits", "Signed-off-by"

_ASSISTANTS = r"\b(?:claude|anthropic|copilot|cursor|codex|chatgpt|openai|gemini|an? AI|AI)\b"
_BANNED = {
    NO_EMOJI: EMOJI_PATTERN,
    NO_CREDIT: rf"(?i)(?:co-authored|assisted|generated)-by:.*{_ASSISTANTS}"
    rf"|(?m:^)\W*(?:generated|written|created|made|co-authored) (?:with|by|using) \[?{_ASSISTANTS}",
}
_ON_REQUESTS = [["gh", "pr", action] for action in ("create", "new", "edit", "merge")]
_CONVENTIONAL = r"""[a-z]+(?:\([^()\n]+\))?!?: \S|Merge |Revert "|(?:fixup|squash|amend)! """


class _Message(NamedTuple):
    title: str | None
    """None where it is not known."""
    text: str


def _messages(found: Sequence[Command], makers: str) -> Iterator[_Message]:
    for command in found:
        given = invocation(command.words or ("",))
        filed = [text for name in given.values("--file", "--body-file") for text in _text_of(name, command, found)]
        if given.name == "git commit" and COMMITS in makers:
            text = "\n\n".join([*given.values("--message"), *filed]).strip()
            trailers = [trailer.replace("=", ": ", 1) for trailer in given.values("--trailer")]
            trailers += [f"{SIGNED_FORM}: "] if given.has("--signoff") else []
            yield _Message(_title(text), "\n".join([text, *trailers]))
        elif [given.program, *given.operands[:2]] in _ON_REQUESTS and PULL_REQUESTS in makers:
            title = "".join(given.values("--title", "--subject")[-1:])
            yield _Message(_title(title), "\n".join([title, *given.values("--body"), *filed]))


def _text_of(file: str, command: Command, found: Sequence[Command]) -> list[str]:
    """The text of a message's file, where the line itself has it."""
    if file in ("-", "/dev/stdin"):
        return [command.stdin or ""]
    return [text for each in found for path, text in typed_text(each) if path == file]


def _title(text: str) -> str | None:
    return None if not text or text.startswith(HOLE) else text.partition("\n")[0]


def _has(message: _Message, words: str) -> Truth:
    whole = rf"(?i)(?<![a-z\d]){re.escape(words)}(?![a-z\d])" if words.isascii() else re.escape(words)
    return re.search(_BANNED.get(words, whole), message.text) is not None


def _breaks(message: _Message, form: str) -> Truth:
    if message.title is None:
        return False
    if form == CONVENTIONAL_FORM:
        return re.match(_CONVENTIONAL, message.title) is None
    if form == SIGNED_FORM:
        return f"\n{SIGNED_FORM}:".lower() not in message.text.lower()
    return matches(message.text, form) is False


def _is_longer(message: _Message, most: float) -> Truth:
    return len(message.title or "") > most


def _of_any_message(test: Callable[[_Message, Any], Truth], fits: Callable[[object], bool]) -> Callable[..., Truth]:
    def compute(text: object, wanted: object, makers: object) -> Truth:
        if not (is_text(text) and fits(wanted) and is_text(makers)) or (found := commands(text)) is None:
            return UNKNOWN
        return any(test(message, wanted) for message in _messages(found, makers))

    return compute


def misnames_branch(text: object, prefixes: object) -> Truth:
    if not (is_text(text) and is_text(prefixes)) or (found := commands(text)) is None:
        return UNKNOWN
    allowed = (HOLE, *(prefix.rstrip("*") for prefix in members(prefixes)))
    return any(not name.startswith(allowed) for command in found for name in _new_branches(command.words))


def _new_branches(words: tuple[str, ...]) -> list[str]:
    given = invocation(words or ("",))
    names = []
    if given.name in ("git checkout", "git switch", "git worktree"):
        names = given.values("-b", "-B", "--create", "--force-create", "--orphan")
    elif given.name == "git branch" and given.has("--move", "--copy"):
        names = given.arguments[-1:]
    elif given.name == "git branch" and set(given.options) <= {"-C", "--force", "-t", "--track", "--no-track", "-q"}:
        names = given.arguments[:1]
    # A local copy of a remote's branch keeps the name that it has there.
    return [name for name in names if not {f"origin/{name}", f"upstream/{name}"} & set(given.arguments)]


def _about_messages(compute: Callable[..., Truth], wanted: frozenset[str], what: str) -> Function:
    return Function(
        takes=(TEXT, wanted, TEXT),
        gives="boolean",
        compute=compute,
        wording=f"{{0}} gives {{2}} a message {what}",
        denial=f"{{0}} gives {{2}} no message {what}",
        theory=Theory(defined=None),
        since=2,
    )


FUNCTIONS = {
    "message_has": _about_messages(_of_any_message(_has, is_text), TEXT, "with {1}"),
    "message_breaks": _about_messages(_of_any_message(_breaks, is_text), TEXT, "that lacks the form {1}"),
    "message_exceeds": _about_messages(
        _of_any_message(_is_longer, is_number), NUMBER, "whose first line has more than {1} characters"
    ),
    "misnames_branch": Function(
        takes=(TEXT, TEXT),
        gives="boolean",
        compute=misnames_branch,
        wording="{} makes a branch whose name starts with none of {}",
        denial="{} makes only branches whose names start with one of {}",
        theory=Theory(defined=None),
        since=2,
    ),
}
