"""The conversation: the model writes, the checks and the replay object, a reader compares, and the model repairs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from anneal.errors import InputError
from anneal.learn.model.answers import MAX_PATCHES, id_in, patch_in, words
from anneal.learn.model.excerpts import cut
from anneal.learn.model.language import LANGUAGE
from anneal.learn.model.objections import Objection
from anneal.learn.model.read_back import mismatches
from anneal.model.english import sentence
from anneal.model.patch import Patch
from anneal.model.progress import Progress
from anneal.runtime.llm import BudgetError, JunkError, Messages, Model, ModelError

ROUNDS = 3  # of writing; each may be followed by one reading back
MAX_FAILURES = 5  # requests in a row
MAX_OBJECTIONS = 4  # to one patch; later ones are often consequences of the first
MAX_MESSAGE = 40_000  # characters
UNANSWERED = "the model gave neither a patch nor a reason"
AGAIN = """Answer in the same form, with only what is objected to: each such patch again, whole, or else the reason \
why you cannot state its rule. Where an objection is marked [may be kept] and the patch is right as it is, send it \
unchanged with "keep": "your reason"."""

Entry = Mapping[str, Any]


class Task(Protocol):
    """Numbered items, each of which is to end in patches or in a reason: one correction, or sentences of a policy."""

    @property
    def items(self) -> Sequence[int]: ...

    @property
    def form(self) -> Mapping[str, Any]: ...

    @property
    def instructions(self) -> str: ...

    def request(self) -> str: ...

    def patch_in(self, entry: Entry) -> Patch:
        """Raises `InputError` where the entry makes none."""

    def english(self, patch: Patch) -> str:
        """What the second reader is told that it does."""

    def background(self) -> str:
        """What the second reader is shown, apart from the rules."""

    def read(self, answer: Entry) -> tuple[Sequence[Entry], Mapping[int, str]]:
        """The patches as they were written, and the items that were declined, each with its reason."""

    def items_of(self, entry: Entry) -> Sequence[int]: ...

    def quotes_of(self, entry: Entry) -> Sequence[str]:
        """Raises `InputError` unless the patch rests on words that are really there."""

    def objections(self, patch: Patch) -> Iterator[Objection]: ...

    def reminder(self, items: Sequence[int]) -> str:
        """What to say of items that the answer passed over."""


class InConditionLanguage:
    """For a task whose model writes the patches themselves."""

    instructions = LANGUAGE

    def patch_in(self, entry: Entry) -> Patch:
        return patch_in(entry)

    def english(self, patch: Patch) -> str:
        return cut(sentence(patch.rule), 3000)


class Written(NamedTuple):
    patch: Patch
    items: Sequence[int]
    quotes: Sequence[str]
    remark: str
    """Why the writer kept it against an objection."""


@dataclass
class Outcome:
    accepted: dict[str, Written] = field(default_factory=dict)
    declined: dict[int, str] = field(default_factory=dict)
    unsettled: dict[int, str] = field(default_factory=dict)
    """The items that still lack a patch or a reason, each with the last objection."""
    error: ModelError | None = None


def work_through(tasks: Sequence[Task], model: Model, progress: Progress) -> Iterator[Outcome]:
    """One outcome for each task. A request that fails ends only its own task, until several fail in a row."""
    failures = 0

    def ask(messages: Messages, form: Mapping[str, Any]) -> dict[str, Any]:
        nonlocal failures
        if failures >= MAX_FAILURES:
            raise ModelError(f"the model was not asked, as {MAX_FAILURES} requests in a row had failed")
        before, failures = failures, 0
        try:
            return model(messages, form)
        except ModelError as error:
            failures = 0 if isinstance(error, JunkError) else before + (not isinstance(error, BudgetError))
            raise

    for done, task in enumerate(tasks):
        progress("Asking the model", done, len(tasks))
        yield _Conversation(task, ask).outcome()
    progress("Asking the model", len(tasks), len(tasks))


class _Conversation:
    def __init__(self, task: Task, model: Model) -> None:
        self._task, self._model = task, model
        self._outcome = Outcome(unsettled=dict.fromkeys(task.items, UNANSWERED))
        self._doubts_told: dict[str, set[str]] = {}

    def outcome(self) -> Outcome:
        task = self._task
        messages = [{"role": "system", "content": task.instructions}, {"role": "user", "content": task.request()}]
        try:
            for _ in range(ROUNDS):
                try:
                    answer = self._model(messages, self._task.form)
                    faults = self._judge(answer)
                except JunkError:
                    answer, faults = {}, ["That was not a whole JSON object. If it was cut off, write less."]
                if not faults:
                    break
                objections = cut("\n\n".join(faults), MAX_MESSAGE)
                messages = [
                    *messages,
                    {"role": "assistant", "content": cut(json.dumps(answer, ensure_ascii=False), MAX_MESSAGE)},
                    {"role": "user", "content": f"# The program's objections\n{objections}\n\n{AGAIN}"},
                ]
        except ModelError as error:
            self._outcome.error = error
        return self._outcome

    def _judge(self, answer: Entry) -> list[str]:
        """Take what is sound into the outcome, and give what the writer must be told of the rest."""
        task, outcome = self._task, self._outcome
        entries, declined = task.read(answer)
        sound: dict[str, Written] = {}
        faults: list[tuple[str, Sequence[int], str]] = []
        for entry in entries[:MAX_PATCHES]:
            try:
                if id_in(entry) in sound:
                    raise InputError("another patch has this id")
                sound[id_in(entry)] = self._checked(entry)
            except InputError as error:
                faults.append((id_in(entry), task.items_of(entry), str(error)))
        for id, difference in self._read_back(sound).items():
            written = sound.pop(id)
            english = task.english(written.patch)
            fault = f'A reader finds that it differs from the words: {difference} It reads: "{english}"'
            faults.append((id, written.items, f"{fault} [may be kept, if the reader then agrees]"))
        outcome.accepted |= sound
        stated = {item for written in sound.values() for item in written.items}
        outcome.declined |= declined
        passed_over = {item: why for item, why in outcome.unsettled.items() if item not in {*stated, *declined}}
        objected = {item: f"{id}: {fault}" for id, items, fault in faults for item in items if item in task.items}
        outcome.unsettled = passed_over | objected
        forgotten = [item for item in passed_over if item not in objected]
        return [f"{id}: {fault}" for id, _, fault in faults] + ([task.reminder(forgotten)] if forgotten else [])

    def _checked(self, entry: Entry) -> Written:
        patch, remark = self._task.patch_in(entry), words(entry.get("keep"))
        quotes = self._task.quotes_of(entry)
        told = self._doubts_told.setdefault(patch.id, set())
        raised = [o for o in self._task.objections(patch) if not (remark and o.doubts and o.doubts <= told)]
        if raised := raised[:MAX_OBJECTIONS]:
            told.update(*(objection.doubts for objection in raised))
            raise InputError("\n".join(o.text + " [may be kept]" * bool(o.doubts) for o in raised))
        return Written(patch, self._task.items_of(entry), quotes, remark)

    def _read_back(self, sound: Mapping[str, Written]) -> dict[str, str]:
        rules = {
            id: f"It rests on: {json.dumps(written.quotes, ensure_ascii=False)}\n"
            + f"It reads: {self._task.english(written.patch)}"
            + f"\nIts writer remarks: {written.remark}" * bool(written.remark)
            for id, written in sound.items()
        }
        return mismatches(self._model, self._task.background(), rules) if rules else {}


def summary(objection: str) -> str:
    """For a person: the first line of what the writer was told."""
    return words(objection.split("\n")[0].split(" [may be kept")[0].removesuffix(", such as:"))
