"""Rules from corrections in chat. They are proposed, approved and released like any other patch."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from anneal.errors import InputError
from anneal.features.coding.chat.checks import ChatCheck
from anneal.features.coding.chat.compiler import CompiledRule
from anneal.features.coding.chat.suggestions import suggestion
from anneal.model.effects import EffectKind
from anneal.model.patch import Patch
from anneal.model.versions import APPROVED, UNDECIDED, PatchStatus, Provenance, Version
from anneal.services import releases, reviews
from anneal.services.proposals import Submitted, submit
from anneal.services.unlocked import Transactions
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import audit, patches

SOURCE = "chat"
_TOLD = "told"  # the audit log's action for each time that a rule is stated


@dataclass(frozen=True)
class ChatRule:
    version: Version
    check: ChatCheck
    support: int
    """How many times the rule has been said. Each file that has had it counts once."""
    said_in_chat: bool = True

    @property
    def is_pending(self) -> bool:
        return self.version.status == PatchStatus.PENDING

    @property
    def is_checked(self) -> bool:
        return self.version.patch.rule.effect != EffectKind.HINT

    @property
    def suggestion(self) -> str | None:
        """For a hint, a wording that would be a check."""
        return suggestion(self.check.subject) if self.check.kind == "hint" else None

    def to_data(self) -> dict[str, Any]:
        version = self.version
        return {
            "id": version.id,
            "version": version.version,
            "status": version.status,
            "kind": self.check.kind,
            "checked": self.is_checked,
            "suggestion": self.suggestion,
            "words": self.check.words,
            "support": self.support,
            "supersedes": version.patch.supersedes,
            "patch": version.patch.to_data(),
        }


def tell(tx: WorkspaceTransaction, compiled: CompiledRule, session: str | None = None) -> Version | None:
    """Propose a rule, or add support to the same one. None if this session has stated it already."""
    check, patch = compiled
    if session and any((s.get("session"), s["words"]) == (session, check.words) for s in _mentions(tx, check.id)):
        return None
    current = _with_status(tx, (*UNDECIDED, *APPROVED))
    opposed = [rule.version for rule in current if check.opposes(rule.check)]
    for version in opposed:
        if version.status in UNDECIDED:
            patches.move(tx, version, PatchStatus.ARCHIVED, reason=f"{check.id} says the opposite")
    superseded = sorted({version.id for version in opposed if version.status in APPROVED})
    same = next((rule for rule in reversed(current) if rule.version.id == check.id), None)
    if same and same.version.patch.when == patch.when and check.other in ("", same.check.other) and not superseded:
        audit.record(tx, _TOLD, same.version.key, words=check.words, session=session)
        return same.version
    return propose(tx, CompiledRule(check, patch.changed(supersedes=superseded)), session=session)


def propose(
    tx: WorkspaceTransaction,
    compiled: CompiledRule,
    *,
    session: str | None = None,
    file: str | None = None,
    line: int | None = None,
    held: str | None = None,
) -> Version:
    """`held` is why the rule needs a decision of its own, which keeps it out of `approve --all-passing`."""
    check, patch = compiled
    submitted = submit(tx, [(patch, Provenance(SOURCE, note=check.words, file=file, line=line))])
    [version] = [*submitted.new, *submitted.unchanged]
    audit.record(tx, _TOLD, version.key, words=check.words, session=session, check=asdict(check), file=file, held=held)
    return version


def add_support(tx: WorkspaceTransaction, rule: ChatRule, file: str | None = None) -> None:
    """Record that a file has the rule too, or with none, that the user has said it."""
    audit.record(tx, _TOLD, rule.version.key, words=rule.check.words, file=file)


def exported_checks(tx: WorkspaceTransaction) -> dict[str, dict[str, Any]]:
    """The `provenance.told` of each chat rule, by the key of its version."""
    return {rule.version.key: asdict(rule.check) for rule in rules(tx)}


def import_checks(tx: WorkspaceTransaction, given: Sequence[Patch], submitted: Submitted) -> None:
    """Record the `provenance.told` of newly imported patches, so that a later correction can still oppose them."""
    told = {patch.id: patch.provenance and patch.provenance.told for patch in given}
    for version in (version for version in submitted.new if told[version.id]):
        try:
            check = TypeAdapter(ChatCheck).validate_python(told[version.id])
        except ValidationError:
            hint = "export it again, or remove the key"
            raise InputError("provenance.told cannot be read", place=version.id, hint=hint) from None
        audit.record(tx, _TOLD, version.key, words=check.words, check=asdict(check))


def _mentions(tx: WorkspaceTransaction, id: str) -> list[dict[str, Any]]:
    entries = audit.entries(tx, [version.key for version in patches.versions_of(tx, id)])
    return [entry["detail"] for entry in entries if entry["action"] == _TOLD]


def _with_status(tx: WorkspaceTransaction, statuses: Sequence[str]) -> list[ChatRule]:
    versions = patches.having(tx)
    ids = {version.key: version.id for version in versions if version.provenance.source == SOURCE}
    checks, times, files = dict[str, ChatCheck](), Counter[str](), defaultdict[str, set[str]](set)
    for entry in audit.entries(tx, list(ids)):
        if entry["action"] == _TOLD:
            id, detail = ids[entry["subject"]], entry["detail"]
            if "file" in detail:
                files[id].add(detail["file"])
            else:
                times[id] += 1
            if "check" in detail:
                checks[id] = checks[entry["subject"]] = ChatCheck(**detail["check"])
    return [
        ChatRule(v, checks.get(v.key, checks[v.id]), times[v.id] + len(files[v.id]), v.id in times)
        for v in versions
        if v.status in statuses and v.id in checks
    ]


def rules(tx: WorkspaceTransaction) -> list[ChatRule]:
    """The chat rules that await a decision or have been approved."""
    return _with_status(tx, (*UNDECIDED, *APPROVED))


def enact(db: Transactions, keys: Sequence[str]) -> None:
    """Approve and release at once. A person's own sessions are too few for a canary to measure anything."""
    reviews.approve(db, keys)
    releases.release(db, keys, 100)


def reject(tx: WorkspaceTransaction, keys: Sequence[str]) -> None:
    for key in keys:
        reviews.reject(tx, key)
