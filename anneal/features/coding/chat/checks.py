"""From a check to its patch. Forms and models both produce checks."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from anneal.errors import InputError
from anneal.features.coding.chat.bodies import code, commands, git, paths
from anneal.features.coding.chat.bodies.parts import PatchBody, at_finish, literal
from anneal.features.coding.chat.chat_check import ChatCheck
from anneal.features.coding.chat.kinds import KINDS, PARTNERS, THE_TESTS
from anneal.model.patch import Patch
from anneal.services.settings import ChatSettings

__all__ = ["KINDS", "THE_TESTS", "ChatCheck", "patch_of", "whole_words", "with_partners"]

_BUILDERS = commands.BUILDERS | git.BUILDERS | paths.BUILDERS | code.BUILDERS
_ASKING = ("ask_first", "ask_edit", "ask_dependency")
# These read the command alone. Of the rest a host may know nothing, and it must not be stuck for ever.
_FIRING_IF_UNKNOWN = ("never_run", "ask_first", "only_through", "only_manager", "always_pass", "only_on")


def with_partners(checks: Iterable[ChatCheck]) -> list[ChatCheck]:
    """Each check once, and after a refusal the check at the finish that goes with it."""
    kinds = ((check, kind) for check in checks for kind in (check.kind, PARTNERS.get(check.kind)) if kind)
    both = (check if kind == check.kind else replace(check, kind=kind, bad="", good="") for check, kind in kinds)
    return list({check.id: check for check in both}.values())


def whole_words(text: str) -> str:
    """An RE2 pattern for the text, but not as part of a longer word. Chinese has no gaps between its words."""
    before, after = (r"\b" if re.match(r"\w", end, re.ASCII) else "" for end in (text[:1], text[-1:]))
    return before + re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text) + after


def patch_of(check: ChatCheck, chat: ChatSettings, *, until: datetime | None = None, model: str = "") -> Patch:
    """Raises `InputError` where the check makes no patch. `model` is the judge of a judged check."""
    if check.kind not in KINDS or not check.subject.strip(" ,"):
        raise InputError(f"there is no check {check.kind!r} of {check.subject!r}")
    # An expiry that is part of the condition is approved with it, and needs no monitor to be running.
    alive = f"days_between(now, {literal(until.isoformat())}) > 0" if until else None
    head = {"id": check.id, "description": check.words}
    if check.kind in ("hint", "permit"):
        text = check.subject if check.kind == "hint" else check.words
        return Patch.of(head | {"scope": {"finish": True}, "when": alive, "do": {"hint": text}})
    body = _judged(check, model) if check.kind == "judged" else _BUILDERS[check.kind](check, chat)
    effect = "escalate" if check.kind in _ASKING else "block"
    clock = {"now": (until - timedelta(days=1)).isoformat()} if until else {}
    return Patch.of(
        head
        | {
            "scope": body.scope,
            "when": f"{alive} and ({body.when})" if alive else body.when,
            "if_unknown": "fire" if check.kind in _FIRING_IF_UNKNOWN else "skip",
            "do": {effect: f'The user said: "{check.words}" {body.advice}'.rstrip()},
            "examples": [body.bad | clock | {"expect": effect}, body.good | clock | {"expect": "allow"}],
        }
    )


def _judged(check: ChatCheck, model: str) -> PatchBody:
    failing, passing = ({"judged": {model: {check.subject: answer}}} for answer in (False, True))
    when = f"not context.project.judged[{literal(model)}][{literal(check.subject)}]"
    return at_finish(when, failing, passing, "This is a model's judgment, and may be wrong.")
