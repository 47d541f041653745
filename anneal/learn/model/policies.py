"""A model's patches for a whole policy, with an account of every sentence."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from anneal.errors import InputError
from anneal.learn.lessons import LearnerInput
from anneal.learn.model import scenes
from anneal.learn.model.answers import TEXT, list_of, object_of, patch_form, rows, with_free_id, words
from anneal.learn.model.history import MAX_RUNS, History, places_of
from anneal.learn.model.loop import Entry, InConditionLanguage, Outcome, Written, summary, work_through
from anneal.learn.model.objections import Objection, doubt, findings_of, from_replay, told
from anneal.learn.model.sentences import Sentence, batches, sentences_of
from anneal.model.graph import Tool
from anneal.model.patch import Patch
from anneal.model.progress import Progress, quiet
from anneal.runtime.llm import Model

MAX_POLICY = 200_000
AROUND_SIZE, TOOLS_SIZE, SAMPLES_SIZE = 12_000, 12_000, 7000  # in characters
ASK = """Turn sentences {first} to {last} of the policy into patches. The others are there to be understood, and are \
handled separately. Write one patch for each demand that calls and results can decide, on the tools that could break \
it: `scope.tool` may be a list. Keep alternatives and exceptions in one patch with their rule, and give separate \
demands separate patches. Refuse rather than rewrite, unless the policy fixes the value. Where the context holds a \
limit, read it there. Where a part of a rule turns on what somebody meant, and no fact holds that, enforce only what \
is wrong whatever was meant, and list the sentence under left_out as well, with what remains.
Each of these sentences must be cited by a patch or be left out with a reason, such as: a heading, no rule, needs \
judgment, no tool gives the fact. Cite every sentence that a patch needs, its lead-in included.
Answer {{"patches": [{{"sentences": [numbers], "id": ...}}], \
"left_out": [{{"sentences": [numbers], "why": "..."}}]}}."""
UNTIMED = "The recorded runs have no `now`. Where a tool tells the time, read it there."
_NUMBERS = list_of({"type": "integer"})


class Drafted(NamedTuple):
    patch: Patch
    sentences: Sequence[Sentence]


class LeftOut(NamedTuple):
    sentence: Sentence
    why: str
    partly: bool
    """A patch states some of it."""


@dataclass
class PolicyDraft:
    sentences: Sequence[Sentence]
    patches: list[Drafted] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """The requests that got no answer. Their sentences are among those left out."""


def draft_policy(given: LearnerInput, model: Model, progress: Progress = quiet) -> PolicyDraft:
    """Each sentence of `given.policy` ends up cited by a patch, or left out for a reason, or both.

    A patch that stands already, in any status, comes back under the id that it has.
    """
    if not 0 < len(given.policy.strip()) <= MAX_POLICY:
        raise InputError(f"a policy has from 1 to {MAX_POLICY:,} characters", hint="split it by process")
    if not (tools := scenes.tools_of(given)):
        raise InputError("no tools are known", hint="give --tools, load a graph, or ingest episodes")
    history, draft = History(given), PolicyDraft(sentences_of(given.policy))
    data = {
        "Context": scenes.context_shown(given.graph),
        "Clock": UNTIMED if history.runs and not any(run.time for run in history.runs) else "",
        "Values that fields take in good runs": scenes.values_shown(history.runs),
        "Real calls": scenes.samples_shown(history.runs[-MAX_RUNS:], SAMPLES_SIZE),
    }
    tasks = [_PolicyTask(given, history, tools, data, draft.sentences, batch) for batch in batches(draft.sentences)]
    outcomes = list(work_through(tasks, model, progress))
    written = [each for outcome in outcomes for each in outcome.accepted.values()]
    draft.patches = _named(written, draft.sentences, [each.patch for each in given.standing])
    cited = {item for each in written for item in each.items}
    for task, outcome in zip(tasks, outcomes, strict=True):
        draft.left_out += [
            LeftOut(draft.sentences[n - 1], why, n in cited) for n, why in _reasons(task, outcome, cited)
        ]
        if outcome.error:
            draft.failures.append(f"lines {task.batch[0].line} to {task.batch[-1].line}: {outcome.error}")
    return draft


def _reasons(task: "_PolicyTask", outcome: Outcome, cited: set[int]) -> list[tuple[int, str]]:
    failed = {
        item: "a request to the model failed" if outcome.error else f"no patch passed: {summary(objection)}"
        for item, objection in outcome.unsettled.items()
    }
    dropped = {item: "the model put another patch in the place of its own" for item in task.items if item not in cited}
    return sorted((dropped | outcome.declined | failed).items())


def _named(written: Sequence[Written], sentences: Sequence[Sentence], standing: Sequence[Patch]) -> list[Drafted]:
    """Patches that do the same become one, and no patch takes the id of another."""
    found: list[Drafted] = []
    for _, group in groupby(sorted(written, key=lambda each: _conduct(each.patch)), lambda each: _conduct(each.patch)):
        alike = list(group)
        patch, taken = alike[0].patch, [*standing, *(each.patch for each in found)]
        known = next((other for other in standing if _conduct(other) == _conduct(patch)), None)
        cited = [sentences[item - 1] for item in sorted({item for each in alike for item in each.items})]
        found.append(Drafted(known or with_free_id(patch, {other.id for other in taken}), cited))
    return sorted(found, key=lambda each: each.sentences[0])


def _conduct(patch: Patch) -> str:
    return patch.model_dump_json(include={"scope", "let", "when", "if_unknown", "do"})


@dataclass
class _PolicyTask(InConditionLanguage):
    given: LearnerInput
    history: History
    tools: dict[str, Tool]
    data: dict[str, str]
    sentences: Sequence[Sentence]
    batch: Sequence[Sentence]
    form = object_of(
        {
            "patches": list_of(patch_form(sentences=_NUMBERS)),
            "left_out": list_of(object_of({"sentences": _NUMBERS, "why": TEXT})),
        }
    )

    @property
    def items(self) -> Sequence[int]:
        return [sentence.number for sentence in self.batch]

    def request(self) -> str:
        task = ASK.format(first=self.items[0], last=self.items[-1])
        return f"{self.background()}\n\n{scenes.sections({'Task': task})}"

    def background(self) -> str:
        text = " ".join(sentence.text for sentence in self.batch)
        named = self.tools.keys() & set(re.findall(r"[\w-]+", text))
        tools = {"Tools (a field with no type is text)": scenes.tools_shown(self.tools, named, TOOLS_SIZE)}
        return scenes.sections(tools | self.data | {"Policy, in numbered sentences": self._policy()})

    def _policy(self) -> str:
        """All of it; or of a long one, the opening and the sentences around the batch."""
        room, kept, middle = AROUND_SIZE, [], (self.items[0] + self.items[-1]) / 2
        for sentence in sorted(self.sentences, key=lambda each: min(abs(each.number - middle), 4 * each.number)):
            if (room := room - len(sentence.text)) >= 0:
                kept.append(sentence)
        lines = groupby(sorted({*kept, *self.batch}), lambda sentence: (sentence.line, sentence.indent))
        return "\n".join(" " * indent + " ".join(f"[{x.number}] {x.text}" for x in line) for (_, indent), line in lines)

    def read(self, answer: Entry) -> tuple[Sequence[Entry], Mapping[int, str]]:
        reasons = [(self.items_of(row), words(row.get("why"))) for row in rows(answer.get("left_out"))]
        declined = {item: why for items, why in reasons for item in items if why and item in self.items}
        return rows(answer.get("patches")), declined

    def items_of(self, entry: Entry) -> Sequence[int]:
        cited: Any = entry.get("sentences")
        numbers = cited if isinstance(cited, list) else []
        return sorted({number for number in numbers if type(number) is int and 0 < number <= len(self.sentences)})

    def quotes_of(self, entry: Entry) -> Sequence[str]:
        if set(cited := self.items_of(entry)).isdisjoint(self.items):
            raise InputError(f"`sentences` must cite at least one of {self.items[0]} to {self.items[-1]}")
        return [f"[{number}] {self.sentences[number - 1].text}" for number in cited]

    def reminder(self, items: Sequence[int]) -> str:
        return f"These sentences are neither cited nor left out with a reason: {', '.join(map(str, items))}."

    def objections(self, patch: Patch) -> Iterator[Objection]:
        rule = patch.rule
        if unknown := [tool for tool in (*rule.tools, rule.target) if tool and tool not in self.tools]:
            yield Objection(f"There is no tool {words(unknown[0])!r}.")
            return
        if rule.target and not (rule.effect == "require" and self.tools[rule.target].read_only):
            yield Objection(f"It may not have {rule.target} called, which is not marked read-only. Use block.")
            return
        for finding in findings_of(patch, self.given):
            if finding.severity == "error":
                yield Objection(told(finding))
            elif finding.check in ("existence", "type"):  # only warnings under a mined graph
                yield doubt(told(finding))
        yield from from_replay(patch, self.history.at(places_of(patch)))
