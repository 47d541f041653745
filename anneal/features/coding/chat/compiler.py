"""From sentences to admitted patches: by the forms where they fit, and by a model for the rest."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from anneal.errors import InputError
from anneal.features.coding.chat.checks import ChatCheck, patch_of
from anneal.features.coding.chat.detector import is_for_now, is_remark
from anneal.features.coding.chat.forms import checks_in
from anneal.features.coding.chat.model_checks import JudgeModel, Unformed, ask_about
from anneal.govern.replay import run_examples
from anneal.model.patch import Patch
from anneal.model.progress import Progress, quiet
from anneal.services.settings import ChatSettings


class CompiledRule(NamedTuple):
    check: ChatCheck
    patch: Patch


@dataclass
class CompiledRemarks:
    by_sentence: dict[str, list[CompiledRule]] = field(default_factory=dict)
    one_off: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Why a check was not admitted, or a model gave none."""

    @property
    def rules(self) -> list[CompiledRule]:
        return [rule for each in self.by_sentence.values() for rule in each]


def read(
    said: Sequence[str],
    chat: ChatSettings,
    *,
    model: JudgeModel | None = None,
    until: datetime | None = None,
    progress: Progress = quiet,
) -> CompiledRemarks:
    """Compile sentences that a person means as rules. Only a plainly one-off remark is passed over."""
    compiled, formed = CompiledRemarks(), dict[str, list[ChatCheck]]()
    for sentence in said:
        checks = [] if is_for_now(sentence) else checks_in(sentence)
        if not checks or (not any(map(is_checked, checks)) and is_remark(sentence)):
            compiled.one_off.append(sentence)
        else:
            formed[sentence] = checks
    if model:
        unformed = [Unformed(words, words) for words, checks in formed.items() if has_hint(checks)]
        for asked, answer in zip(unformed, ask_about(unformed, model, chat, progress, may_judge=True), strict=True):
            formed[asked.words] = completed(formed[asked.words], answer.checks)
            compiled.notes += [f"The model gave no check: {answer.why_not}"] if answer.why_not else []
    for sentence, checks in formed.items():
        made = [admitted(check, chat, model.name if model else "", until, compiled.notes) for check in checks]
        compiled.by_sentence[sentence] = list({rule.check.id: rule for rule in made}.values())
    return compiled


def is_checked(check: ChatCheck) -> bool:
    return check.kind != "hint"


def has_hint(checks: Iterable[ChatCheck]) -> bool:
    return not all(map(is_checked, checks))


def completed(formed: Sequence[ChatCheck], from_model: Sequence[ChatCheck]) -> list[ChatCheck]:
    """A model's checks take the place of the hints, unless it found only what the forms had."""
    more = [check for check in from_model if check.id not in {each.id for each in formed}]
    return [*filter(is_checked, formed), *more] if more else list(formed)


def admitted(
    check: ChatCheck, chat: ChatSettings, model: str, until: datetime | None, notes: list[str]
) -> CompiledRule:
    """The check with its patch; or where that is faulty a hint, and the reason in `notes`."""
    try:
        patch = patch_of(check, chat, until=until, model=model)
        if run_examples(patch, None):
            raise InputError("it does not tell its passing example from its failing one")
    except InputError as error:
        notes.append(f"A {check.kind} check was not admitted: {error.message}.")
        hint = ChatCheck("hint", check.words, words=check.words)
        return CompiledRule(hint, patch_of(hint, chat, until=until))
    return CompiledRule(check, patch)
