"""The use case behind `anneal tell`: gather what a user has said, and propose the rules in it."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from anneal.errors import InputError
from anneal.features.coding import rules, sessions
from anneal.features.coding.chat import compiler, detector
from anneal.features.coding.chat.model_checks import JudgeModel
from anneal.features.coding.rules import ChatRule
from anneal.model.trajectory import text_of
from anneal.model.versions import PatchStatus
from anneal.services.assessments import assess_and_store
from anneal.services.unlocked import JobTransactions
from anneal.text import figure
from anneal.traces.reader import episodes_in

MAX_CHARACTERS = 5000
MAX_DAYS = 36500


class Remark(NamedTuple):
    sentence: str
    session: str | None = None
    file: Path | None = None
    """Where a hook saved it. The file is deleted once its rules are proposed."""


class ProposedRules(NamedTuple):
    rules: list[ChatRule]
    one_off: list[str]
    """The sentences that state no lasting rule."""
    notes: list[str]


def expiry_in(days: float | None) -> datetime | None:
    if days is None:
        return None
    if not 0 < days <= MAX_DAYS:
        raise InputError(
            f"a rule cannot last {figure(days, 6)} days", hint=f"give more than 0, and {MAX_DAYS:,} at most"
        )
    return (datetime.now(UTC) + timedelta(days)).replace(microsecond=0)


def gather(folder: Path, words: Sequence[str], transcripts: Sequence[Path]) -> list[Remark]:
    """The remarks in `words` and `transcripts`, or with neither, those that the hooks saved in the workspace."""
    if words or transcripts:
        return [*_in_words(words), *_in_transcripts(transcripts)]
    return [Remark(entry["sentence"], entry["session"], file) for file, entry in sessions.overheard(folder)]


def _in_words(words: Sequence[str]) -> list[Remark]:
    text = " ".join(words).encode(errors="replace").decode()
    sentences = detector.sentences(text) if len(text) <= MAX_CHARACTERS else []
    if words and not sentences:
        hint = 'such as: anneal tell "never run pip install"'
        raise InputError(f"give the rule in words, of {MAX_CHARACTERS:,} characters at most", hint=hint)
    return [Remark(sentence) for sentence in sentences]


def _in_transcripts(transcripts: Sequence[Path]) -> Iterator[Remark]:
    """The lasting corrections in what users wrote. An agent's prompt to a sub-agent does not count."""
    for _, episode in episodes_in(transcripts):
        if isinstance(episode, InputError):
            raise episode
        if not (isinstance(episode, dict) and isinstance(episode.get("messages"), list)):
            continue
        for message in episode["messages"]:
            if isinstance(message, dict) and message.get("role") == "user":
                for sentence in detector.lasting(text_of(message.get("content"))):
                    yield Remark(sentence, str(episode.get("id")))


def propose(
    db: JobTransactions,
    remarks: Sequence[Remark],
    *,
    model: JudgeModel | None,
    until: datetime | None,
    release: bool,
    with_pending: bool,
) -> ProposedRules:
    """Propose the rules in `remarks`, and enforce them if `release`. `with_pending` adds earlier pending ones."""
    said, chat = [remark.sentence for remark in remarks], db.workspace.settings.chat
    compiled = compiler.read(said, chat, model=model, until=until, progress=db.progress)
    stated = [(rule, remark.session) for remark in remarks for rule in compiled.by_sentence.get(remark.sentence, ())]
    with db.writing() as tx:
        keys = {version.key for rule, session in stated if (version := rules.tell(tx, rule, session))}
        pending = [rule.version for rule in rules.rules(tx) if rule.is_pending]
    told = [version for version in pending if version.key in keys]
    if release:
        rules.enact(db, [version.key for version in told])
    else:
        assess_and_store(db, told, together=False)
    if with_pending:
        keys.update(version.key for version in pending)
    for remark in remarks:
        if remark.file:
            remark.file.unlink(missing_ok=True)
    with db.reading() as tx:
        known = rules.rules(tx)
    proposed = [rule for rule in known if rule.version.key in keys]
    return ProposedRules(proposed, compiled.one_off, [*compiled.notes, *_bans_inside_words(known)])


def _bans_inside_words(known: Sequence[rules.ChatRule]) -> list[str]:
    """An older workspace may have the ban of a word as a ban of its letters, so that `any` fires on `company`."""
    return [
        f"{rule.version.id} also fires inside longer words. To replace it, tell it again: {rule.check.words}"
        for rule in known
        if rule.version.status == PatchStatus.ACTIVE
        and rule.check.kind == "never_add"
        and rule.check.subject == rule.check.bad
        and rule.check.bad.isascii()
        and rule.check.bad.isalpha()
    ]
