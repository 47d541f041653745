"""The rules that are found in files, each with its checks or its hint."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from itertools import combinations
from typing import Any

from anneal.features.coding.chat.checks import ChatCheck
from anneal.features.coding.chat.compiler import CompiledRule, admitted, completed, has_hint, is_checked
from anneal.features.coding.chat.forms import checks_in
from anneal.features.coding.chat.model_checks import JudgeModel, Unformed, ask_about
from anneal.features.coding.rule_files import commands
from anneal.features.coding.rule_files.markdown import Statement
from anneal.features.coding.rule_files.scopes import narrowed
from anneal.features.coding.rule_files.sources import RuleFile
from anneal.features.coding.rule_files.wording import is_unfinished
from anneal.model.progress import Progress
from anneal.services.settings import ChatSettings
from anneal.store.database import digest

# The kinds that ask for something, which another rule may refuse. `never_run` names what to use instead.
_DEMANDS = {"never_run", "only_manager", "only_through", "always_pass", "message_like", "must_exist", "change_with"}
_DEMANDS |= {"run_first", "run_after", "run_before", "passes"}


@dataclass(eq=False)
class FoundRule:
    file: RuleFile
    statement: Statement
    checks: list[ChatCheck]
    """Before they are narrowed to the file's part of the project."""
    compiled: list[CompiledRule] = field(default_factory=list)
    answer: dict[str, Any] | None = None
    """What a model made of it, as a `FileReading` keeps it."""
    notes: list[str] = field(default_factory=list)

    @property
    def place(self) -> str:
        return f"{self.file.name}:{self.statement.line}"

    @property
    def digest(self) -> str:
        return digest([self.statement.in_full, self.statement.before])[:12]

    @property
    def ids(self) -> list[str]:
        return [rule.check.id for rule in self.compiled]


def rules_in(files: Sequence[RuleFile], progress: Progress) -> list[FoundRule]:
    """By the forms alone."""
    statements = [(file, each) for file in files for each in file.statements if each.role != "example"]
    own = {file.name: commands.named_in(file.statements) for file in files}
    found = []
    for done, (file, statement) in enumerate(statements):
        progress("Reading the rules", done, len(statements))
        if checks := _checks(statement):
            found.append(FoundRule(file, statement, [commands.meant(check, own[file.name]) for check in checks]))
    return found


def _checks(statement: Statement) -> list[ChatCheck]:
    words, is_whole = statement.in_full, not is_unfinished(statement.words)
    checks = checks_in(statement.words, statement.under, statement.after) if is_whole else []
    if any(check.kind not in ("hint", "permit") for check in checks) or (
        statement.role == "rule" and any(map(is_checked, checks))
    ):
        return [replace(check, words=words) for check in checks]
    return [_hint(words)] if statement.role == "rule" else []


def _hint(words: str) -> ChatCheck:
    return ChatCheck("hint", words.rstrip(".。!\uff01"), words=words)


def add_answers(
    found: Sequence[FoundRule],
    earlier: Mapping[str, dict[str, Any]],
    model: JudgeModel | None,
    chat: ChatSettings,
    progress: Progress,
) -> list[str]:
    """Keep what a model made of a sentence before, and ask about the other hints. Returns how the model failed."""
    hints = [rule for rule in found if has_hint(rule.checks)]
    for rule in hints:
        rule.answer = earlier.get(rule.digest)
    failures = []
    if model:
        new = [
            rule
            for rule in hints
            if not (rule.answer and (rule.answer["checks"] or rule.answer["model"] == model.name))
        ]
        asked = [Unformed(r.statement.in_full, " > ".join([*r.statement.under, r.statement.words])) for r in new]
        for rule, choice in zip(new, ask_about(asked, model, chat, progress, may_judge=False), strict=True):
            if choice.failed:
                failures.append(choice.why_not)
            else:
                rule.answer = {"model": model.name, "checks": list(map(asdict, choice.checks))}
                rule.notes += [f"The model gave no check: {choice.why_not}"] if choice.why_not else []
    for rule in hints:
        rule.checks = completed(rule.checks, [ChatCheck(**check) for check in (rule.answer or {}).get("checks", ())])
    return failures


def compile_all(found: Sequence[FoundRule], chat: ChatSettings, until: datetime | None, progress: Progress) -> None:
    for done, rule in enumerate(found):
        progress("Making the checks", done, len(found))
        made = [admitted(check, chat, "", until, rule.notes) for check in _narrowed(rule)]
        rule.compiled = list({each.check.id: each for each in made}.values())


def _narrowed(rule: FoundRule) -> Iterator[ChatCheck]:
    for check in rule.checks:
        if not (kept := narrowed(check, rule.file)):
            rule.notes.append(f"A {check.kind} check would hold outside {rule.file.folder}/ too.")
        if kept := kept or narrowed(_hint(check.words), rule.file):
            yield kept


def contradicts(one: ChatCheck, other: ChatCheck) -> bool:
    """Side by side, rules may allow `git push` and forbid `git push --force`. Of two bans, the stricter just wins."""
    kinds = {one.kind, other.kind}
    if "permit" in kinds:
        return one.subject == other.subject and (one.opposes(other) or other.opposes(one))
    may_clash = len(kinds) == 1 or (kinds.isdisjoint(("ask_first", "only_on")) and not kinds.isdisjoint(_DEMANDS))
    return may_clash and one.opposes(other)


def conflicts(found: Sequence[FoundRule]) -> Iterator[list[tuple[FoundRule, ChatCheck]]]:
    """Each pair of checks that oppose each other, at the first rule that has each."""
    checks: dict[str, tuple[FoundRule, ChatCheck]] = {}
    for rule in found:
        for check in (each.check for each in rule.compiled if is_checked(each.check)):
            checks.setdefault(check.id, (rule, check))
    pairs = combinations(checks.values(), 2)
    return ([one, other] for one, other in pairs if one[0] is not other[0] and contradicts(one[1], other[1]))
