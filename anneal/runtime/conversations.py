"""Reading the conversation so far into a run's log, so that a new request goes on where the last one ended."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from anneal.conditions.values import MISSING, read_result
from anneal.errors import InputError
from anneal.model.effects import REWRITES, DecisionKind
from anneal.model.trajectory import ERROR_PATTERN, Attempt, trajectory_of
from anneal.runtime.feedback import Rewritten, Stopped, recognised
from anneal.runtime.history import Flying
from anneal.runtime.recording.run_log import RunLog
from anneal.runtime.rulebook import Rulebook
from anneal.runtime.snapshot import as_json, snapshot

Entry = tuple[Any, ...]
ROLES = ("system", "developer", "user", "assistant", "tool", "host")
LONGEST_PREFIX = 40  # of what a host may write before a patch's reason, such as "Blocked: "
_HINT = "give OpenAI chat messages, each with a role"


def put_in(run_log: RunLog, messages: Iterable[Any], book: Rulebook, *, ahead: bool) -> list[Entry] | None:
    """The entries to add to the log for a conversation, if there is one. Its calls in flight are added here.

    Where it comes `ahead` of all that the log holds, the log is emptied, and its entries follow the conversation's.
    """
    checked = [_checked(message, at) for at, message in enumerate(messages)]
    entries, in_flight = _entries_of(checked, book)
    if not (entries or in_flight):
        return None
    # The user's first message alone goes on from no earlier run. A call that has yet to be judged does.
    entries.append(("read",) if any(message["role"] == "assistant" for message in checked) else ("read", "anew"))
    own = run_log.entries[:] if ahead else []
    del run_log.entries[: len(own)]
    run_log.in_flight += [(*call[:3], (len(run_log.entries) + call[3][0], 0)) for call in in_flight]
    return entries + [(*entry[:5], None) if entry[0] == "result" else entry for entry in own if entry[0] != "deviation"]


def _entries_of(checked: list[dict[str, Any]], book: Rulebook) -> tuple[list[Entry], list[Flying]]:
    """What happened, and the calls that were never answered and so may have run.

    Unanswered calls at the very end are neither: they have yet to be judged.
    """
    pattern = book.bundle.settings.get("error_pattern", ERROR_PATTERN)
    events = trajectory_of({"id": "", "messages": checked}, pattern).events
    entries: list[Entry] = []
    in_flight: list[Flying] = []
    unanswered: list[Flying] = []
    previous = ""
    for kind, what in events:
        if kind in ("user", "agent") or (kind == "call" and previous == "result"):
            in_flight, unanswered = in_flight + unanswered, []
        if kind == "call" and what.result is MISSING:
            unanswered.append((None, what.tool, book.typed(what.tool, what.args), (len(entries), 0)))
        elif kind == "result":
            entries += _outcome(what, book, pattern)
        elif kind == "context":
            unset = [key for key, value in what.items() if value is MISSING]
            entries.append((kind, {key: value for key, value in what.items() if key not in unset}, unset))
        elif kind != "call":
            entries.append((kind, what))
        previous = kind
    return entries, in_flight


def _checked(given: Any, at: int) -> dict[str, Any]:
    """What is not understood is refused, since a call that goes unread lets its guard pass."""
    message, place = snapshot(given), f"messages[{at}]"
    if not isinstance(message, dict) or message.get("role") not in ROLES or message.get("function_call"):
        raise InputError("this is not a chat message", place=place, hint=_HINT)
    calls, content = message.get("tool_calls") or [], message.get("content")
    if not isinstance(calls, list) or not all(map(_is_call, calls)):
        raise InputError("each tool call needs a `function` with a `name`", place=place, hint=_HINT)
    parts = [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []
    if message["role"] != "tool" and any("tool" in str(part.get("type", list(part))).lower() for part in parts):
        raise InputError("its content holds a tool call or result in another format", place=place, hint=_HINT)
    return message


def _is_call(call: Any) -> bool:
    function = call.get("function") if isinstance(call, dict) and isinstance(call.get("id") or "", str) else None
    return isinstance(function, dict) and isinstance(function.get("name"), str)


def _outcome(call: Attempt, book: Rulebook, pattern: str) -> Iterator[Entry]:
    tool, args, result, error = call.tool, call.args, call.result, call.error
    if isinstance(result, str):
        match recognised(result):
            case Stopped(DecisionKind.ESCALATE, reason, approval):
                yield "wait", reason, tool, args, approval, []
                return
            case Stopped():
                return
            case Rewritten() as made if _could_rewrite(book, tool, made.tool):
                tool, args, result = made
                error = error or re.search(pattern, result) is not None
            case _ if _is_reason(result, book):
                return
            case _ if read_result(result) is not result:  # it was read as JSON once already
                result = as_json(result)
    yield "result", tool, args, result, error, None


def _is_reason(text: str, book: Rulebook) -> bool:
    is_fixed = any(text.endswith(reason) and len(text) <= len(reason) + LONGEST_PREFIX for reason in book.reasons)
    openings = (each for closings, some in book.varying_reasons.items() if text.endswith(closings) for each in some)
    return is_fixed or any(opening in text[: LONGEST_PREFIX + len(opening)] for opening in openings)


def _could_rewrite(book: Rulebook, asked: str, made: str) -> bool:
    """A tool's output can imitate the note, and must not pass for the call of any other tool."""
    rewrites = (rule for rule in book.rules if rule.effect in REWRITES and rule.covers("tool", asked))
    former = book.bundle.settings.get("former_rewrites", ())
    return any((rule.target or asked) == made for rule in rewrites) or any(
        tool in (None, asked) and (target or asked) == made for tool, target in former
    )
