"""From a message to admitted patches: by the forms where they fit, and by a model for the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from anneal.errors import InputError
from anneal.features.coding.chat.checks import KINDS, ChatCheck, patch_of
from anneal.features.coding.chat.detector import is_for_now, nature
from anneal.features.coding.chat.forms import checks_in
from anneal.features.coding.judge import keeps
from anneal.govern.replay import run_examples
from anneal.model.patch import Patch
from anneal.runtime.llm import JunkError, Model, ModelError
from anneal.services.settings import ChatSettings

MAX_RULES = 10  # from one sentence

_FIELDS = ("kind", "subject", "other", "bad", "good")
_RULE = {
    "type": "object",
    "properties": {name: {"type": "string"} for name in _FIELDS} | {"kind": {"enum": list(KINDS)}},
    "required": list(_FIELDS),
}
_SCHEMA = {
    "type": "object",
    "properties": {"lasting": {"type": "boolean"}, "rules": {"type": "array", "items": _RULE}},
    "required": ["lasting", "rules"],
}
_TASK = (
    "A user said this to an agent. Say whether it is a lasting rule, and not a remark about the work at hand. If so, "
    "split it into atomic rules, each of one of the kinds below. Give each a `bad` sample that breaks it and a similar "
    "`good` one that keeps it: a command, a path, source code or a reply, as fits the kind. Add nothing to what the "
    "user said.\n\n" + "\n".join(f"{kind}: {meaning}" for kind, meaning in KINDS.items())
)


class JudgeModel(NamedTuple):
    name: str
    ask: Model


class CompiledRule(NamedTuple):
    check: ChatCheck
    patch: Patch


@dataclass
class CompiledRemarks:
    rules: list[CompiledRule] = field(default_factory=list)
    one_off: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Why a check was not admitted, or a model gave none."""


def read(
    said: Sequence[str], chat: ChatSettings, *, model: JudgeModel | None = None, until: datetime | None = None
) -> CompiledRemarks:
    """Compile sentences that a person means as rules. Only a plainly one-off remark is passed over."""
    compiled = CompiledRemarks()
    for sentence in said:
        checks = [] if is_for_now(sentence) else checks_in(sentence)
        is_understood = any(check.kind != "hint" for check in checks)
        try:
            if model and any(check.kind == "hint" for check in checks):
                formed = [check for check in checks if check.kind != "hint"]
                asked = [check for check in _asked(model.ask, sentence) if check.id not in {f.id for f in formed}]
                checks, is_understood = [*formed, *asked], True
        except ModelError as error:
            compiled.notes.append(f"The model gave no check: {error}")
        if not checks or (not is_understood and _is_one_off(sentence)):
            compiled.one_off.append(sentence)
            continue
        admitted = [_admitted(check, chat, model, until, compiled.notes) for check in checks]
        compiled.rules += {rule.check.id: rule for rule in admitted}.values()
    return compiled


def _is_one_off(sentence: str) -> bool:
    """ "Don't be wordy" is a rule, where "that's wrong" and "why did you do that?" are none."""
    is_order = sentence.lower().removeprefix("please ").startswith(("don", "do not", "no need"))
    return sentence.endswith(("?", "\uff1f")) or (nature(sentence) == "one-off" and not is_order)


def _admitted(
    check: ChatCheck, chat: ChatSettings, model: JudgeModel | None, until: datetime | None, notes: list[str]
) -> CompiledRule:
    try:
        patch = patch_of(check, chat, until=until, model=model.name if model else "")
        fault = next(_faults(check, patch, model), None)
    except (InputError, ModelError) as error:
        fault = error.message
    if fault is None:
        return CompiledRule(check, patch)
    notes.append(f"A {check.kind} check was not admitted: {fault}.")
    hint = ChatCheck("hint", check.words, words=check.words)
    return CompiledRule(hint, patch_of(hint, chat, until=until))


def _faults(check: ChatCheck, patch: Patch, model: JudgeModel | None) -> Iterator[str]:
    if run_examples(patch, None):
        yield "it does not tell its passing example from its failing one"
    if check.kind == "passes" and check.subject.lower() not in check.words.lower():
        yield "it would run a command that the user did not name"
    if check.kind == "judged" and model:
        verdicts = [keeps(model.ask, check.subject, work)[0] for work in (check.bad, check.good)]
        if verdicts != [False, True]:
            yield "the model does not tell its passing example from its failing one"


def _asked(ask: Model, sentence: str) -> list[ChatCheck]:
    """The checks that a model finds in the sentence; none if it takes it for a one-off remark."""
    answer = ask([{"role": "system", "content": _TASK}, {"role": "user", "content": sentence}], _SCHEMA)
    if answer.get("lasting") is False:
        return []
    if not (isinstance(rules := answer.get("rules"), list) and rules and all(map(_is_rule, rules))):
        raise JunkError("its answer is not a list of rules")
    return [ChatCheck(words=sentence, **{name: rule.get(name) or "" for name in _FIELDS}) for rule in rules[:MAX_RULES]]


def _is_rule(rule: Any) -> bool:
    return isinstance(rule, dict) and all(isinstance(rule.get(name) or "", str) for name in _FIELDS)
