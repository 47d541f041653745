"""Corrections in chat, on the same road as any patch: proposed, approved, released."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from anneal.errors import InputError
from anneal.features.coding.chat.checks import ChatCheck
from anneal.features.coding.chat.compiler import CompiledRules
from anneal.features.coding.chat.detector import lasting
from anneal.model.effects import EffectKind
from anneal.model.patch import Patch
from anneal.model.trajectory import text_of
from anneal.model.versions import APPROVED, UNDECIDED, PatchStatus, Provenance, Version
from anneal.services import releases, reviews
from anneal.services.proposals import Proposed, propose
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import audit, patches
from anneal.traces.reader import episodes_in

SOURCE = "chat"
_TOLD = "told"  # the audit log's action; it keeps each saying of a rule


class Said(NamedTuple):
    sentence: str
    session: str | None = None


@dataclass(frozen=True)
class Told:
    version: Version
    check: ChatCheck
    support: int
    """How many times the rule has been said."""

    def to_data(self) -> dict[str, Any]:
        version = self.version
        return {
            "id": version.id,
            "version": version.version,
            "status": version.status,
            "kind": self.check.kind,
            "checked": version.patch.rule.effect != EffectKind.HINT,
            "words": self.check.words,
            "support": self.support,
            "supersedes": version.patch.supersedes,
            "patch": version.patch.to_data(),
        }


def said_in(transcripts: Sequence[Path]) -> Iterator[Said]:
    """The lasting corrections in what users wrote. An agent's prompt to a sub-agent is not a user's word."""
    for _, episode in episodes_in(transcripts):
        if isinstance(episode, InputError):
            raise episode
        messages = episode.get("messages") if isinstance(episode, dict) else None
        for message in messages if isinstance(messages, list) else ():
            if isinstance(message, dict) and message.get("role") == "user":
                yield from (
                    Said(sentence, str(episode.get("id"))) for sentence in lasting(text_of(message.get("content")))
                )


def tell(tx: WorkspaceTransaction, rule: CompiledRules, session: str | None = None) -> Version | None:
    """Propose a rule, or add support to the same one. None if this session's saying of it is known already."""
    check, patch = rule
    if session and any((s.get("session"), s["words"]) == (session, check.words) for s in _sayings(tx, check.id)):
        return None
    standing = _told(tx, (*UNDECIDED, *APPROVED))
    opposed = [told.version for told in standing if check.opposes(told.check)]
    for version in opposed:
        if version.status in UNDECIDED:
            patches.move(tx, version, PatchStatus.ARCHIVED, reason=f"{check.id} says the opposite")
    superseded = sorted({version.id for version in opposed if version.status in APPROVED})
    same = next((told for told in reversed(standing) if told.version.id == check.id), None)
    if same and same.version.patch.when == patch.when and check.other in ("", same.check.other) and not superseded:
        audit.record(tx, _TOLD, same.version.key, words=check.words, session=session)
        return same.version
    origin = Provenance(SOURCE, note=check.words)
    propose(tx, [(patch.changed(supersedes=superseded), origin)])
    version = patches.find(tx, check.id)
    audit.record(tx, _TOLD, version.key, words=check.words, session=session, check=asdict(check))
    return version


def exported_checks(tx: WorkspaceTransaction) -> dict[str, dict[str, Any]]:
    """The `provenance.told` of each chat rule, by the key of its version."""
    return {rule.version.key: asdict(rule.check) for rule in rules(tx)}


def import_checks(tx: WorkspaceTransaction, given: Sequence[Patch], proposed: Proposed) -> None:
    """Record the `provenance.told` of newly imported patches, so that a later correction can still oppose them."""
    told = {patch.id: patch.provenance and patch.provenance.told for patch in given}
    for version in (assessment.version for assessment in proposed.new if told[assessment.version.id]):
        try:
            check = TypeAdapter(ChatCheck).validate_python(told[version.id])
        except ValidationError:
            hint = "export it again, or remove the key"
            raise InputError("provenance.told cannot be read", place=version.id, hint=hint) from None
        audit.record(tx, _TOLD, version.key, words=check.words, check=asdict(check))


def _sayings(tx: WorkspaceTransaction, id: str) -> list[dict[str, Any]]:
    entries = audit.entries(tx, [version.key for version in patches.versions_of(tx, id)])
    return [entry["detail"] for entry in entries if entry["action"] == _TOLD]


def _told(tx: WorkspaceTransaction, statuses: Sequence[str]) -> list[Told]:
    versions = patches.having(tx)
    ids = {version.key: version.id for version in versions if version.provenance.source == SOURCE}
    checks, support = dict[str, ChatCheck](), dict.fromkeys(ids.values(), 0)
    for entry in audit.entries(tx, list(ids)):
        if entry["action"] == _TOLD:
            support[id := ids[entry["subject"]]] += 1
            checks |= {id: ChatCheck(**entry["detail"]["check"])} if "check" in entry["detail"] else {}
    return [Told(v, checks[v.id], support[v.id]) for v in versions if v.status in statuses and v.id in checks]


def rules(tx: WorkspaceTransaction) -> list[Told]:
    """Those from chat that await a decision or have been approved."""
    return _told(tx, (*UNDECIDED, *APPROVED))


def enact(tx: WorkspaceTransaction, keys: Sequence[str]) -> None:
    """Approve and release at once. A person's own sessions are too few for a canary to measure anything."""
    reviews.approve(tx, keys)
    releases.rollout(tx, releases.plan_rollout(tx, keys, 100).versions, 100)
