"""How corrections and patches bear on each other now. A verdict and a provenance only say how they did once."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from anneal.model.versions import APPROVED, PatchStatus, Version
from anneal.services.skipped_look_ups import is_companion
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import corrections, patches
from anneal.store.corrections import Removal, StoredCorrection
from anneal.text import listed

STANDING = (PatchStatus.PENDING, *APPROVED)
NO_SUPPORT = "it rests on no standing correction any more"
_LISTS = ("covered_by", "contradicts", "understood", "not_understood", "readings")


class Flag(NamedTuple):
    """A patch version that was learned from corrections which no longer stand."""

    patch: str
    status: PatchStatus
    removed: list[Removal]
    supported: bool
    """Whether it still rests on some correction that stands."""

    @property
    def text(self) -> str:
        what = listed((removal.text for removal in self.removed), limit=4)
        return f"of the corrections behind it, {what}" if self.supported else f"{NO_SUPPORT}: {what}"

    def to_data(self) -> dict[str, Any]:
        return self._asdict() | {"removed": [removal._asdict() for removal in self.removed], "text": self.text}


class CorrectionLinks:
    """Reads the workspace once, so make a new one after a change."""

    def __init__(self, tx: WorkspaceTransaction) -> None:
        self._tx = tx

    @cached_property
    def _stored(self) -> dict[str, StoredCorrection]:
        return {stored.id: stored for stored in corrections.every(self._tx)}

    @cached_property
    def _removals(self) -> dict[str, Removal]:
        return corrections.removals(self._tx)

    @cached_property
    def _versions(self) -> defaultdict[str, list[Version]]:
        by_id = defaultdict(list)
        for version in patches.having(self._tx):
            by_id[version.id].append(version)
        return by_id

    def verdict(self, stored: StoredCorrection) -> dict[str, Any] | None:
        """The stored verdict as it holds now. `lapsed` names the patches that covered it and no longer do."""
        if stored.verdict is None:
            return None
        verdict: dict[str, Any] = {key: [] for key in _LISTS} | stored.verdict
        verdict.pop("versions", None)
        verdict["contradicts"] = [
            id for id in verdict["contradicts"] if any(version.status in STANDING for version in self._versions[id])
        ]
        verdict["lapsed"] = lapsed = [id for id in verdict["covered_by"] if not self._covering(stored, id)]
        if lapsed:
            verdict |= {"covered_by": [], "reason": listed(map(self._what_became_of, lapsed))}
        return verdict

    def _covering(self, stored: StoredCorrection, id: str) -> list[Version]:
        """The standing versions of a patch that are the same as one that the learner found to meet the correction."""
        if not (stored.verdict and id in stored.verdict["covered_by"]):
            return []
        versions = self._versions[id]
        citing = [version for version in versions if stored.id in version.provenance.corrections]
        latest = stored.verdict.get("versions", {}).get(id, len(versions))
        # The learner's own proposal may be stored just after its verdict. A person's edit has a note.
        latest += any(version.version == latest + 1 and not version.provenance.note for version in citing)
        judged = versions[citing[0].version - 1 if citing else 0 : latest]
        return [v for v in versions if v.status in STANDING and any(v.patch.is_same_as(j.patch) for j in judged)]

    def _what_became_of(self, id: str) -> str:
        status = self._versions[id][-1].status if self._versions[id] else "removed"
        return f"{id} has been {'changed' if status in (PatchStatus.DRAFT, *STANDING) else status.replace('_', ' ')}"

    def flag(self, version: Version) -> Flag | None:
        """None also for a closed version, and for one that the learner found to meet the successors as well."""
        cited = version.provenance.corrections
        if not cited or version.status not in (PatchStatus.DRAFT, *STANDING):
            return None
        if not (removed := list(dict.fromkeys(self._last_removal(id) for id in cited if id in self._removals))):
            return None
        carriers = [version, *self._rules_served(version)]
        met = {
            id
            for id, stored in self._stored.items()
            if any(v.seq == carrier.seq for carrier in carriers for v in self._covering(stored, carrier.id))
        }
        if not (removed := [removal for removal in removed if removal.successor not in met]):
            return None
        return Flag(version.key, version.status, removed, bool(met or self._stored.keys() & cited))

    def _rules_served(self, version: Version) -> list[Version]:
        """A required look-up covers no correction itself. It stands with the rules that were learned beside it."""
        if not any(map(is_companion, self._versions[version.id])):
            return []
        cited = set(version.provenance.corrections)
        return [v for each in self._versions.values() for v in each if cited.intersection(v.provenance.corrections)]

    def _last_removal(self, id: str) -> Removal:
        """What last became of a correction, which may have been edited more than once."""
        removal, seen = self._removals[id], set()
        while removal.successor in self._removals and removal.successor not in seen:
            seen.add(removal.successor)
            removal = self._removals[removal.successor]
        return removal

    def flags(self, versions: Iterable[Version]) -> dict[str, Flag]:
        """By the key of each version that has one."""
        return {version.key: flag for version in versions if (flag := self.flag(version))}

    def flagged_by(self, removed: Iterable[Removal]) -> list[Flag]:
        """The flags that these removals have raised."""
        if not (ids := {removal.correction for removal in removed}):
            return []
        flags = self.flags(version for versions in list(self._versions.values()) for version in versions).values()
        return [flag for flag in flags if any(removal.correction in ids for removal in flag.removed)]
