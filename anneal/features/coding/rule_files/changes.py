"""Comparing the rules in files with those in the workspace: what is new, what has changed, and what has gone."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

from anneal.features.coding import rules
from anneal.features.coding.chat.compiler import CompiledRule, is_checked
from anneal.features.coding.rule_files import readings
from anneal.features.coding.rule_files.found import FoundRule, conflicts, contradicts
from anneal.features.coding.rules import ChatRule
from anneal.model.patch import Patch
from anneal.model.versions import APPROVED, PatchStatus
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import patches

SIMILAR = 0.6  # of the words of two sentences, for one to count as an edit of the other


@dataclass
class FileChanges:
    proposed: dict[str, tuple[FoundRule, CompiledRule]] = field(default_factory=dict)
    """By id."""
    supported: list[tuple[ChatRule, str]] = field(default_factory=list)
    """Rules that were there already, each with a file that now has it too."""
    gone: list[ChatRule] = field(default_factory=list)
    """Those that stood in these files alone, and no longer do."""
    held: dict[str, str] = field(default_factory=dict)
    """By id, why a rule needs a decision of its own."""
    conflicts: list[str] = field(default_factory=list)


class FileComparison:
    def __init__(self, tx: WorkspaceTransaction, found: Sequence[FoundRule], names: Collection[str]) -> None:
        """`names` are the files that were read, and those that are gone."""
        self._found, self._changes = found, FileChanges()
        self._standing = rules.rules(tx)
        self._live = {rule.version.id: rule for rule in self._standing}
        self._latest = {version.id: version for version in patches.having(tx)}
        history = list(readings.every(tx))
        self._before = {reading.file: reading for reading in history}
        self._had = defaultdict[str, set[str]](set, {name: reading.ids for name, reading in self._before.items()})
        self._ever = {id for reading in history if reading.file in names for id in reading.ids}
        self._in_other_files = {id for name, ids in self._had.items() if name not in names for id in ids}
        self._stated = {id for rule in found for id in rule.ids}

    def changes(self) -> FileChanges:
        changes, seen = self._changes, set[str]()
        kept = self._stated | self._in_other_files
        changes.gone = [r for r in self._standing if r.version.id in self._ever - kept and not r.said_in_chat]
        for found in self._found:
            for compiled in found.compiled:
                if (id := compiled.check.id) not in seen and self._is_due(found, compiled):
                    changes.proposed[id] = found, compiled
                elif id in self._live and id not in self._had[found.file.name]:
                    changes.supported.append((self._live[id], found.file.name))
                seen.add(id)
        self._supersede_edited()
        self._find_conflicts()
        self._bring_back()
        return changes

    def _is_due(self, found: FoundRule, compiled: CompiledRule) -> bool:
        check, patch = compiled
        if not (latest := self._latest.get(check.id)):
            return True
        live, is_known = self._live.get(check.id), check.id in self._had[found.file.name]
        was_refused = latest.status in (PatchStatus.REJECTED, PatchStatus.ROLLED_BACK)
        if was_refused and latest.patch.when == patch.when and (not live or _is_same(latest.patch, patch)):
            return False
        if not live:
            # One that a person took out stays out for as long as the file goes on saying it.
            return not is_known or latest.patch.when != patch.when
        origin = live.version.provenance
        if origin.file == found.file.name and origin.note == live.check.words:
            return not _is_same(live.version.patch, patch)
        # It was told elsewhere or edited by hand, and only a new sentence that checks something else replaces it.
        before = self._before.get(found.file.name)
        is_new = not (before and any(rule["digest"] == found.digest for rule in before.rules))
        return is_new and live.version.patch.when != patch.when and check.other not in ("", live.check.other)

    def _supersede_edited(self) -> None:
        """A new rule takes the place of a removed one that reads much like it, or that it opposes."""
        proposed = self._changes.proposed
        by_words: dict[str, list[str]] = defaultdict(list)
        for id, (_, compiled) in proposed.items():
            by_words[compiled.check.words].append(id)
        sentences = {tuple(words.split()): words for words in by_words}
        for old in (rule for rule in self._changes.gone if rule.version.status in APPROVED):
            close = get_close_matches(tuple(old.check.words.split()), sentences, 1, SIMILAR)
            successors = by_words[sentences[tuple(close[0])]] if close else []
            successors = successors or [id for id, (_, new) in proposed.items() if new.check.opposes(old.check)]
            if successors:
                alike = (id for id in successors if proposed[id][1].check.kind == old.check.kind)
                self._supersede(next(alike, successors[0]), old.version.id)

    def _find_conflicts(self) -> None:
        changes = self._changes
        for (one, first), (other, second) in conflicts(self._found):
            if (text := f"{one.place} and {other.place} oppose each other.") not in changes.conflicts:
                changes.conflicts.append(text)
            changes.held |= {first.id: f"It opposes {other.place}.", second.id: f"It opposes {one.place}."}
        own = self._stated | {rule.version.id for rule in changes.gone}
        others = [rule for rule in self._standing if rule.version.id not in own and is_checked(rule.check)]
        for check in (each.check for found in self._found for each in found.compiled if is_checked(each.check)):
            for old in (rule for rule in others if contradicts(check, rule.check)):
                changes.held[check.id] = f'It opposes a rule that was told elsewhere: "{old.check.words}"'
                if check.id in changes.proposed and old.version.status in APPROVED:
                    self._supersede(check.id, old.version.id)
            if check.kind == "passes":
                changes.held[check.id] = f"It lets ANNEAL run `{check.subject}` in the project at each finish."

    def _supersede(self, id: str, old: str) -> None:
        found, (check, patch) = self._changes.proposed[id]
        patch = patch.changed(supersedes=sorted({*patch.supersedes, old}))
        self._changes.proposed[id] = found, CompiledRule(check, patch)

    def _bring_back(self) -> None:
        """A rule that returns would be hidden by the one that once superseded it, so that gets a version without."""
        for found in self._found:
            for compiled in found.compiled:
                live = self._live.get(compiled.check.id)
                if live and any(id in self._changes.proposed for id in live.version.patch.supersedes):
                    self._changes.proposed.setdefault(compiled.check.id, (found, compiled))


def _is_same(stored: Patch, patch: Patch) -> bool:
    return stored.is_same_as(patch.changed(supersedes=stored.supersedes) if stored.supersedes else patch)
