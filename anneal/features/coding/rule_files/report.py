"""What `anneal tell --file` says: each rule with its line, as a check or a hint."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from anneal.console.terminal import Piece, say
from anneal.features.coding.chat.checks import ChatCheck
from anneal.features.coding.chat.compiler import is_checked
from anneal.features.coding.chat.kinds import PARTNERS
from anneal.features.coding.chat.suggestions import suggestion
from anneal.features.coding.rule_files.following import FollowedFiles, standings
from anneal.features.coding.rule_files.found import FoundRule
from anneal.features.coding.rule_files.markdown import Statement
from anneal.features.coding.rule_files.sources import RuleFile
from anneal.features.coding.rules import ChatRule
from anneal.model.versions import PatchStatus
from anneal.services.unlocked import JobTransactions
from anneal.text import counted, listed

_STATUSES = {PatchStatus.APPROVED: "approved, not released"}


class FileReport:
    """Of the workspace as it stands when this is made."""

    def __init__(self, db: JobTransactions, followed: FollowedFiles) -> None:
        self._followed, self._changes = followed, followed.changes
        self._latest, self._live = standings(db)

    def pending(self, found: FoundRule) -> list[ChatRule]:
        return [self._live[id] for id in found.ids if id in self._live and self._live[id].is_pending]

    def why_held(self, found: FoundRule) -> list[str]:
        """Why a pending rule needs a decision of its own."""
        ids = (rule.version.id for rule in self.pending(found))
        return list(dict.fromkeys(self._changes.held[id] for id in ids if id in self._changes.held))

    @property
    def to_retire(self) -> list[ChatRule]:
        """The removed rules that are still approved, less those that a pending rule is to supersede."""
        replaced = {id for rule in self._live.values() if rule.is_pending for id in rule.version.patch.supersedes}
        return [rule for rule in self._changes.gone if rule.version.id in self._live.keys() - replaced]

    def to_data(self) -> dict[str, Any]:
        followed = self._followed
        return {
            "rules": [self._row(found, each.check) for found in followed.found for each in found.compiled],
            "removed": [
                rule.to_data() | {"file": rule.version.provenance.file, "status": self._status(rule.version.id)}
                for rule in self._changes.gone
            ],
            "description": [
                {"file": file.name, "line": each.line, "words": each.words}
                for file in followed.files
                for each in self._description(file)
            ],
            "conflicts": self._changes.conflicts,
            "one_off": [],
            "notes": [*followed.notes, *(f"{rule.place}: {note}" for rule in followed.found for note in rule.notes)],
            "summary": self._summary(),
        }

    def _row(self, found: FoundRule, check: ChatCheck) -> dict[str, Any]:
        rule = self._live.get(check.id) or ChatRule(self._latest[check.id], check, 0)
        return rule.to_data() | {
            "file": found.file.name,
            "line": found.statement.line,
            "words": check.words,
            "suggestion": None if is_checked(check) else _suggestion(found),
            "change": self._change(check.id),
            "held": self._changes.held.get(check.id) if rule.is_pending else None,
        }

    def _status(self, id: str) -> PatchStatus:
        return (self._live[id].version if id in self._live else self._latest[id]).status

    def _change(self, id: str) -> str:
        if id not in self._changes.proposed:
            return "unchanged"
        return "changed" if self._latest[id].version > 1 or self._latest[id].patch.supersedes else "new"

    def _description(self, file: RuleFile) -> list[Statement]:
        own = [rule.statement for rule in self._followed.found if rule.file is file]
        used, above = set(own), {text for statement in own for text in statement.under}
        used |= {each for each in file.statements if each.role == "lead" and each.words in above}
        return [each for each in file.statements if each not in used]

    def _summary(self) -> dict[str, int]:
        found = self._followed.found
        checks = sum(map(_is_enforced, found))
        changes = Counter(min(map(self._change, rule.ids)) for rule in found)
        return {
            "rules": len(found),
            "checks": checks,
            "hints": len(found) - checks,
            "new": changes["new"],
            "changed": changes["changed"],
            "removed": len(self._removed()),
            "description_lines": sum(len({s.line for s in self._description(file)}) for file in self._followed.files),
        }

    def _removed(self) -> dict[str, ChatRule]:
        replaced = {id for _, new in self._changes.proposed.values() for id in new.patch.supersedes}
        return {rule.check.words: rule for rule in self._changes.gone if rule.version.id not in replaced}

    def show(self, *, with_description: bool) -> None:
        for file in self._followed.files:
            own = [rule for rule in self._followed.found if rule.file is file]
            lines = [(rule.statement.line, list(self._lines(rule))) for rule in own]
            for each in self._description(file) if with_description else ():
                lines.append((each.line, [[(f"{each.line:5}  text   {each.words}", "dim")]]))
            if file.fingerprint:
                say((file.name, "bold"))
            for _, (first, *rest) in sorted(lines, key=lambda pair: pair[0]):
                say(*first)
                for pieces in rest:
                    say(*pieces, indent=14)
        for words, rule in self._removed().items():
            say(("No longer in ", "bold"), (f"{rule.version.provenance.file}: ", "bold"), words)
        for note in (*self._followed.notes, *self._changes.conflicts):
            say((note, "yellow"))
        self._show_summary(with_description)

    def _lines(self, found: FoundRule) -> Iterator[list[Piece]]:
        label = ("check", "green") if _is_enforced(found) else ("hint ", "yellow")
        change, statuses = min(map(self._change, found.ids)), set(map(self._status, found.ids))
        marks = [change] if change == "changed" or (change == "new" and not self._is_first) else []
        partly = "partly " * (PatchStatus.ACTIVE in statuses)  # a sentence may have several patches
        others = statuses - {PatchStatus.PENDING, PatchStatus.ACTIVE}
        marks += sorted(partly + _STATUSES.get(status, status.replace("_", " ")) for status in others)
        marked = f"  [{', '.join(marks)}]" if marks else ""
        yield [f"{found.statement.line:5}  ", label, f"  {found.statement.in_full}", (marked, "bold")]
        checks = [each.check for each in found.compiled]
        if _is_enforced(found):
            partners = {PARTNERS.get(check.kind) for check in checks}
            yield [("; ".join(dict.fromkeys(_brief(c) for c in checks if c.kind not in partners)), "dim")]
        elif wording := _suggestion(found):
            yield [(f"This would be a check: {wording}", "dim")]
        for note in (*found.notes, *self.why_held(found)):
            yield [(note, "yellow")]

    @property
    def _is_first(self) -> bool:
        return all(id in self._changes.proposed for rule in self._followed.found for id in rule.ids)

    def _show_summary(self, with_description: bool) -> None:
        counts = self._summary()
        changes = listed(f"{counts[name]} {name}" for name in ("new", "changed", "removed") if counts[name])
        kinds = f"{counted(counts['checks'], 'check')} and {counted(counts['hints'], 'hint')}"
        say((f"\n{counted(counts['rules'], 'rule')}: {kinds}", "bold"), f"; {changes or 'nothing has changed'}.")
        if counts["hints"]:
            say("The agent is reminded of a hint, and never stopped by it.")
        if counts["description_lines"]:
            see = "." if with_description else "; --description shows which."
            say(f"Taken as description or example: {counted(counts['description_lines'], 'line')}{see}")
            say("A rule that is worded as a description may be among them, and is then neither a check nor a hint.")


def _is_enforced(found: FoundRule) -> bool:
    return any(each.check.kind not in ("hint", "permit") for each in found.compiled)


def _suggestion(found: FoundRule) -> str | None:
    return suggestion(found.statement.words, found.statement.under)


def _brief(check: ChatCheck) -> str:
    if check.kind == "hint":
        return "the rest is a hint"
    other, within = f" ({check.other})" * bool(check.other), f" in {check.within}" * bool(check.within)
    return f"{check.kind.replace('_', ' ')}: {check.subject}{other}{within}"
