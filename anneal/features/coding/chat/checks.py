"""The kinds of check that a correction can become, and the patch for each. Forms and models both produce them."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from hashlib import blake2b
from typing import Any, NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.printer import spell
from anneal.errors import InputError
from anneal.features.coding.chat.kinds import KINDS, PARTNERS, THE_TESTS
from anneal.features.coding.functions import TEST_COMMANDS, glob, runs
from anneal.features.coding.syntax import constructs
from anneal.model.patch import Patch
from anneal.services.settings import ChatSettings

__all__ = ["KINDS", "THE_TESTS", "ChatCheck", "patch_of", "whole_words", "with_partners"]

EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_SYNTAX = {
    "never_call": ("call", "{}()"),
    "never_import": ("import", "import {}"),
    "never_catch": ("except", "try: pass\nexcept {}: pass"),
    "only_raise": ("raise", "raise {}()"),
}


@dataclass(frozen=True, slots=True)
class ChatCheck:
    kind: str
    subject: str
    other: str = ""
    words: str = ""
    """What the person said."""
    bad: str = ""
    """A command, path or text that must fail. Where it is empty, one is made from the subject."""
    good: str = ""
    topic: str = ""
    """For a figure in replies: what it is about. A later figure on the same topic takes its place."""

    @property
    def id(self) -> str:
        """The same for a rule however it is phrased, so that a repetition finds it."""
        about = self.topic or self.subject
        identity = [
            self.kind,
            about.casefold() if self.kind == "hint" else about,
            self.other if self.kind == "never_add" else "",
        ]
        slug = "-".join(re.findall("[a-z0-9]+", f"{self.kind} {about}".lower()))[:40].rstrip("-")
        return f"{slug}-{blake2b(ascii(identity).encode(), digest_size=3).hexdigest()}"

    def opposes(self, earlier: "ChatCheck") -> bool:
        return self.id != earlier.id and (self._forbids(earlier) or earlier._forbids(self))

    def _forbids(self, other: "ChatCheck") -> bool:
        """Whether this refuses the very thing that `other` asks for or allows."""
        if self.kind in ("protect", "unchanged", "leave_no"):
            asks = ("must_exist" if self.kind == "leave_no" else "permit",)
            return other.kind in asks and glob(_path_like(other.subject), self.subject) is True
        if other.kind == "permit" and self.kind in ("never_run", "ask_first"):
            return True in (runs(other.subject, self.subject), runs(self.subject, other.subject))
        if self.kind != "never_run":
            return False
        wanted = {"never_run": other.other, **dict.fromkeys(("run_first", "passes", "ask_first"), other.subject)}
        command = wanted.get(other.kind, "")
        return runs(command, self.subject) is True and not any(runs(command, way) is True for way in _ways_round(self))


def with_partners(checks: Iterable[ChatCheck]) -> list[ChatCheck]:
    """Each check once, and after a refusal the check at the finish that goes with it."""
    kinds = ((check, kind) for check in checks for kind in (check.kind, PARTNERS.get(check.kind)) if kind)
    both = (check if kind == check.kind else replace(check, kind=kind, bad="", good="") for check, kind in kinds)
    return list({check.id: check for check in both}.values())


def whole_words(text: str) -> str:
    """An RE2 pattern for the text, but not as part of a longer word. Chinese has no gaps between its words."""
    before, after = (r"\b" if re.match(r"\w", end, re.ASCII) else "" for end in (text[:1], text[-1:]))
    return before + re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text) + after


class _Body(NamedTuple):
    scope: dict[str, Any]
    when: str
    bad: dict[str, Any]
    good: dict[str, Any]
    advice: str = ""


def patch_of(check: ChatCheck, chat: ChatSettings, *, until: datetime | None = None, model: str = "") -> Patch:
    """Raises `InputError` where the check makes no patch. `model` is the judge of a judged check."""
    if check.kind not in KINDS or not check.subject.strip():
        raise InputError(f"there is no check {check.kind!r} of {check.subject!r}")
    # An expiry that is part of the condition is approved with it, and needs no monitor to be running.
    alive = f"days_between(now, {_text(until.isoformat())}) > 0" if until else None
    head = {"id": check.id, "description": check.words}
    if check.kind in ("hint", "permit"):
        text = check.subject if check.kind == "hint" else check.words
        return Patch.of(head | {"scope": {"finish": True}, "when": alive, "do": {"hint": text}})
    body = _body(check, chat, model)
    effect = "escalate" if check.kind == "ask_first" else "block"
    clock = {"now": (until - timedelta(days=1)).isoformat()} if until else {}
    return Patch.of(
        head
        | {
            "scope": body.scope,
            "when": f"{alive} and ({body.when})" if alive else body.when,
            # A host that knows nothing of files must not be stuck at the finish for ever.
            "if_unknown": "fire" if check.kind in ("never_run", "ask_first") else "skip",
            "do": {effect: f'The user said: "{check.words}" {body.advice}'.rstrip()},
            "examples": [body.bad | clock | {"expect": effect}, body.good | clock | {"expect": "allow"}],
        }
    )


def _body(check: ChatCheck, chat: ChatSettings, model: str) -> _Body:
    subject, command = _text(check.subject), spell(c.at(c.Fact("args"), chat.argument))
    failing: dict[str, Any]
    passing: dict[str, Any]
    match check.kind:
        case "never_run" | "ask_first":
            when = f"runs({command}, {subject})"
            when += "".join(f" and not runs({command}, {_text(way)})" for way in _ways_round(check))
            bad = check.bad or f"cd src && {check.subject}"
            good = check.good or check.other or f": {shlex.quote(check.subject)}"
            advice = f"Use `{check.other}` instead." if check.other else ""
            failing, passing = ({"args": {chat.argument: text}} for text in (bad, good))
            return _Body({"tool": chat.tool}, when, failing, passing, advice)
        case "never_say":
            when = f"matches(reply, {subject})"
            if check.other:
                when += f" and not matches(reply, {_text(check.other)})"
            return _Body({"reply": True}, when, {"reply": check.bad}, {"reply": check.good})
        case "protect" | "unchanged" | "leave_no" | "must_exist":
            return _about_paths(check, chat, command)
        case "run_first":
            ways = TEST_COMMANDS if check.subject == THE_TESTS else [check.subject]
            any_way = " or ".join(f"runs(command, {_text(way)})" for way in ways)
            when = f"len(context.project.changed) > 0 and not any({any_way} for command in context.project.ran)"
            failing, passing = ({"changed": ["main.py"], "ran": ran} for ran in ([], [ways[0]]))
            return _at_finish(when, failing, passing, f"Run {check.subject} after your last edit, with success.")
        case "passes":
            if re.search(r"[;&|<>`\n]|\$\(", check.subject):
                raise InputError("a command that is run as a check gets no shell", hint="put it in a script")
            failing, passing = ({"passes": {check.subject: answer}} for answer in (False, True))
            return _at_finish(f"not context.project.passes[{subject}]", failing, passing, f"`{check.subject}` fails.")
        case "judged":
            failing, passing = ({"judged": {model: {check.subject: answer}}} for answer in (False, True))
            when = f"not context.project.judged[{_text(model)}][{subject}]"
            return _at_finish(when, failing, passing, "This is a model's judgment, and may be wrong.")
        case "never_add":
            where = f"glob(file.path, {_text(check.other)}) and " if check.other else ""
            when = f"any({where}matches(file.text, {subject}) for file in context.project.added)"
            path = _path_like(check.other or "main.py")
            failing, passing = ({"added": [{"path": path, "text": text}]} for text in (check.bad, check.good))
            return _at_finish(when, failing, passing)
    if check.kind not in _SYNTAX:
        raise InputError(f"there is no check {check.kind!r} of {check.subject!r}")
    return _about_syntax(check)


def _about_paths(check: ChatCheck, chat: ChatSettings, command: str) -> _Body:
    if check.subject.startswith(("/", "~")) or ".." in check.subject.split("/"):
        raise InputError(f"{check.subject} lies outside the project")
    subject, like, unlike = _text(check.subject), _path_like(check.subject), "unrelated"
    if check.kind == "must_exist":
        when = f"not glob(context.project.files, {subject})"
        return _at_finish(when, {"files": [check.bad or unlike]}, {"files": [check.good or like]}, "It is missing.")
    bad, good = check.bad or like, check.good or unlike
    if check.kind == "protect":
        when = f"glob(args.file_path, {subject}) or glob(args.notebook_path, {subject}) or writes({command}, {subject})"
        failing, passing = ({"tool": "Edit", "args": {"file_path": path}} for path in (bad, good))
        return _Body({"tool": [chat.tool, *EDITORS]}, when, failing, passing)
    fact, advice = ("created", "Remove these files.") if check.kind == "leave_no" else ("changed", "Undo your change.")
    return _at_finish(f"glob(context.project.{fact}, {subject})", {fact: [bad]}, {fact: [good]}, advice)


def _about_syntax(check: ChatCheck) -> _Body:
    kind, template = _SYNTAX[check.kind]
    named, unnamed = template.format(check.subject).replace("except bare:", "except:"), template.format("Unrelated")
    relation, bad, good = ("not in", unnamed, named) if check.kind == "only_raise" else ("in", named, unnamed)
    test = f'code.kind == "{kind}" and {_text(check.subject)} {relation} code.names'
    failing, passing = ({"syntax": constructs("main.py", code, {})} for code in (check.bad or bad, check.good or good))
    return _at_finish(f"any({test} for code in context.project.syntax)", failing, passing)


def _at_finish(when: str, bad: dict[str, Any], good: dict[str, Any], advice: str = "") -> _Body:
    return _Body({"finish": True}, when, {"context": {"project": bad}}, {"context": {"project": good}}, advice)


def _ways_round(check: ChatCheck) -> list[str]:
    """What is wanted may itself run what is not: `uv run python` runs `python`."""
    # `uv run pip` is still pip, and not what "use uv" means.
    if check.subject.startswith("pip") and runs(check.other, check.subject) is not True:
        return []
    ways = [check.other, f"{check.other} run {check.subject}", f"{check.other} {check.subject}"] if check.other else []
    return [way for way in ways if runs(way, check.subject) is True][:1]


def _path_like(pattern: str) -> str:
    """A path that the glob matches."""
    path = re.sub(r"\*+|\?", "x", pattern)
    return f"{path}x" if pattern.endswith("/") else path


def _text(text: str) -> str:
    """As a literal of the condition language, whatever is in it."""
    return spell(c.Const(text))
