"""A model's patch for each correction."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from anneal.conditions import tree as c
from anneal.errors import InputError
from anneal.learn.lessons import Demonstration, LearnerInput, Suggestion
from anneal.learn.model import scenes
from anneal.learn.model.answers import MAX_TEXT, TEXT, list_of, object_of, patch_form, with_free_id, words
from anneal.learn.model.cases import Case
from anneal.learn.model.excerpts import call_shown, cut, names_in, shown
from anneal.learn.model.history import History, places_of
from anneal.learn.model.loop import ROUNDS, Entry, InConditionLanguage, summary, work_through
from anneal.learn.model.objections import Objection, doubt, findings_of, from_replay, told, with_values
from anneal.model.graph import Tool
from anneal.model.patch import Patch
from anneal.model.progress import Progress, quiet
from anneal.model.versions import APPROVED, UNDECIDED
from anneal.runtime.llm import Model

POLICY_SIZE, NOTE_SIZE = 10_000, 4000  # in characters
MAX_QUOTES = 6
ASK = """An agent made a mistake, and a person corrected it. Write the one patch that states the rule which the person \
meant, scoped to the corrected tool alone. The note binds; the policy may make it exact; good runs only choose among \
its readings. A note alone does not mean that the call is never to be made. Where right arguments were shown, compute \
them with set_args if the facts fix them, and otherwise refuse. With no note, write a patch only if the policy or one \
plain reading explains the correction.
Answer {"patch": {"quotes": ["the words that it rests on, copied exactly from the note or the policy"], "id": ...}}, \
or {"cannot": "why the rule cannot be stated"}."""


@dataclass
class Suggestions:
    patches: list[Suggestion] = field(default_factory=list)
    declined: dict[str, str] = field(default_factory=dict)
    """By correction, the model's reason why it cannot state the rule."""
    failures: list[str] = field(default_factory=list)


def suggest(given: LearnerInput, model: Model, progress: Progress = quiet) -> Suggestions:
    """Ask about each correction that has words or a step, and that no standing patch meets.

    Those with a note come first, and the latest first among them, since the tokens may run out.
    """
    history, tools, found = History(given), scenes.tools_of(given), Suggestions()
    telling = [each for each in given.demonstrations if each.note or each.when or each.facts or each.step is not None]
    cases = (Case(each, history.machine) for each in sorted(telling, key=lambda each: bool(each.note))[::-1])
    values = scenes.values_shown(history.runs) if telling else ""
    tasks = [_CorrectionTask(given, history, tools, values, case) for case in cases if not _is_met(case, given)]
    taken = {each.patch.id for each in given.standing}
    for outcome, task in zip(work_through(tasks, model, progress), tasks, strict=True):
        id = task.correction.id
        if outcome.accepted:
            [written] = outcome.accepted.values()
            found.patches.append(Suggestion(id, patch := with_free_id(written.patch, taken), written.quotes))
            taken.add(patch.id)
        elif outcome.declined:
            found.declined[id] = outcome.declined[0]
        else:
            found.failures.append(f"{id}: {outcome.error or f'after {ROUNDS} rounds, {summary(outcome.unsettled[0])}'}")
    return found


def _is_met(case: Case, given: LearnerInput) -> bool:
    """With no step, a patch that fires somewhere in the run may be about something else, so it must cite this."""
    return any(
        case.mended_at(each.patch)
        for each in given.standing
        if each.status in (*UNDECIDED, *APPROVED)
        and (case.correction.step is not None or case.correction.id in each.corrections)
    )


def _relevant(policy: str, about: str) -> str:
    """The policy; or of a long one, the passages that share most words with `about`, in their order."""
    if len(policy) <= POLICY_SIZE:
        return policy
    passages = [part for block in policy.split("\n\n") for part in re.findall(r"(?s).{1,1000}(?:\s|$)|.{1000}", block)]
    wanted, room, kept = set(re.findall(r"[^\W_]{4,}", about.lower())), POLICY_SIZE, []
    for at in sorted(range(len(passages)), key=lambda at: -sum(word in passages[at].lower() for word in wanted)):
        if (room := room - len(passages[at]) - 3) >= 0:
            kept.append(at)
    return "\n…\n".join(passages[at] for at in sorted(kept))


@dataclass
class _CorrectionTask(InConditionLanguage):
    given: LearnerInput
    history: History
    tools: dict[str, Tool]
    values: str
    case: Case
    items = (0,)
    form = object_of({"patch": patch_form(quotes=list_of(TEXT)), "cannot": TEXT}, optional=("patch", "cannot"))

    @property
    def correction(self) -> Demonstration:
        return self.case.correction

    def request(self) -> str:
        wrong, right, first = self.correction.wrong, self.correction.right, self.case.suspects[0]
        call = first.call if self.correction.step is not None else None
        good = self.history.at([first.place], self.correction.since) if call else []
        parts = {
            "Task": ASK,
            "Policy": self._policy(),
            "Tools (a field with no type is text)": self._tools(),
            "Context": scenes.context_shown(self.given.graph),
            "Values that fields take in good runs": self.values,
            "Good calls of the same tool, in other runs": scenes.good_calls_shown(good, first),
            "What came before the good calls": scenes.habits_shown(good, first),
            "The run, up to the wrong call" if call else "The wrong run": scenes.run_shown(wrong, call),
            "The calls of the right run": cut("\n".join(call_shown(x, 300) for x in right.calls), 4000)
            if right
            else "",
            "The correction": self._correction(),
        }
        return scenes.sections(parts)

    def background(self) -> str:
        parts = {"Policy": self._policy(), "Tools": self._tools(), "Values that fields take": self.values}
        return scenes.sections(parts | {"The person's correction": self._correction()})

    def _tools(self) -> str:
        return scenes.tools_shown(self.tools, {x.tool for x in self.correction.wrong.calls} | self.case.tools_shown)

    def _policies(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.given.policy.strip(), self.correction.wrong.instructions))))

    def _policy(self) -> str:
        return _relevant("\n\n".join(self._policies()), self._correction())

    def _correction(self) -> str:
        correction, first = self.correction, self.case.suspects[0]
        lines = []
        if correction.step is not None:
            lines.append(f"Wrong: {scenes.moment_shown(first, 2500)}")
            lines += [f"It failed with: {shown(first.call.result, 300)}"] if first.call and first.call.error else []
        if correction.instead is not None:
            calls = ", then ".join(f"{call.tool}({shown(call.args, 2500)})" for call in correction.instead)
            lines.append(f"Instead: {cut(calls, 5000) or 'no call'}")
        said = {"Note": correction.note, "The person's own condition": correction.when}
        said["The facts that matter"] = ", ".join(correction.facts)
        lines += [f"{label}: {json.dumps(cut(x, NOTE_SIZE), ensure_ascii=False)}" for label, x in said.items() if x]
        return "\n".join(lines)

    def _sources(self) -> list[str]:
        texts = [self.correction.note, self.correction.when, *self._policies()]
        return [" ".join(text.split()) for text in (*texts, *(x.description for x in self.tools.values())) if text]

    def read(self, answer: Entry) -> tuple[Sequence[Entry], Mapping[int, str]]:
        if isinstance(patch := answer.get("patch"), dict) and patch:
            return [patch], {}
        return [], {0: reason} if (reason := words(answer.get("cannot"))) else {}

    def items_of(self, entry: Entry) -> Sequence[int]:
        return self.items

    def quotes_of(self, entry: Entry) -> Sequence[str]:
        given, sources = entry.get("quotes") or [], self._sources()
        if not (isinstance(given, list) and all(isinstance(x, str) for x in given) and len(given) <= MAX_QUOTES):
            raise InputError(f"`quotes` must be a list of up to {MAX_QUOTES} texts")
        quotes = list(dict.fromkeys(" ".join(quote.split()) for quote in given if quote.strip()))
        for quote in quotes:
            if not any(quote in source for source in sources):
                raise InputError(f"the quote {words(quote)!r} is not in the note or the policy, word for word")
        if not quotes and (self.correction.note or "").strip():
            raise InputError("`quotes` must hold the words that the patch rests on")
        return [cut(quote, 2 * MAX_TEXT) for quote in quotes]

    def reminder(self, items: Sequence[int]) -> str:
        return 'The answer has neither "patch" nor "cannot".'

    def objections(self, patch: Patch) -> Iterator[Objection]:
        case, places, rule = self.case, places_of(patch), patch.rule
        suspects = [moment for moment in case.suspects if [moment.place] == places]
        if not suspects:
            allowed = dict.fromkeys(moment.place[1] or moment.place[0] for moment in case.suspects)
            yield Objection(f"Its scope must be just what was corrected: {' or '.join(allowed)}.")
            return
        reads = rule.effect == "require" and self.tools.get(rule.target or "", Tool()).read_only
        if rule.target and rule.target not in case.tools_shown and not reads:
            yield Objection(f"It may not have {rule.target} called, which may write and is not in the correction.")
            return
        findings = findings_of(patch, self.given)
        yield from (Objection(told(finding)) for finding in findings if finding.severity == "error")
        if not (mended := case.mended_at(patch)):
            last = suspects[-1]
            yield Objection(f"The correction is not met, as {case.shortfall(patch, last)}: {with_values(patch, last)}")
        elif mended.decision(patch).unknown:
            yield doubt(f"It meets the correction only because a fact is missing: {with_values(patch, mended)}")
        for moment in [m for m in case.right if not (m.call and m.call.error) and m.is_changed_by(patch)][:1]:
            yield Objection(f"It would stop or change the right run at {with_values(patch, moment)}")
        yield from from_replay(patch, self.history.at(places, self.correction.since))
        for constant in self._personal(patch):
            yield doubt(f"{constant!r} looks like a value of this one case. Read it from the facts.")

    def _personal(self, patch: Patch) -> list[str]:
        """Texts in the patch that name something of the corrected run, and that the words do not."""
        parts = (part for tree in patch.rule.trees for part in c.walk(tree))
        constants = {part.value for part in parts if isinstance(part, c.Const) and isinstance(part.value, str)}
        run, said = self.correction.wrong, " ".join([*self._sources(), self.values])
        own = names_in([run.context, *(part for call in run.calls for part in (call.args, call.result))])
        return sorted(text for text in constants & own if text not in said)
