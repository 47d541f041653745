"""What has come of one correction, and the facts of its step that a person can pick to say what they meant."""

from collections.abc import Hashable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.english import Narrator
from anneal.conditions.evaluator import holds
from anneal.conditions.parser import parse
from anneal.conditions.printer import spell
from anneal.errors import InputError
from anneal.learn.evidence.moments import Moment
from anneal.learn.terms.in_sight import FactInSight, facts_in_sight
from anneal.model.decision import decide, scan
from anneal.model.effects import DecisionKind
from anneal.model.episode import Correction
from anneal.model.versions import WITHDRAWN, PatchStatus, Version
from anneal.services import corrections
from anneal.services.episodes import trajectory
from anneal.services.marks import OPEN
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import audit, episodes, graphs, marks, patches, timeline
from anneal.store.corrections import StoredCorrection, every, removals
from anneal.store.release_log import StatusChange, last_change


class TaughtRule(NamedTuple):
    version: Version
    is_own: bool
    """It was learned from this correction, and did not just happen to cover it."""
    misses_step: bool
    """It has been changed since, and now lets the corrected call through."""
    unused: list[str]
    """In words, the facts that were pointed at and that it does not read."""
    borrowed: list[str]
    """The words that it rests on which are in no note of its corrections, such as a sentence of the policy."""


class Choice(NamedTuple):
    fact: FactInSight
    is_picked: bool
    test: str = ""
    text: str = ""


def standing_id(tx: WorkspaceTransaction, id: str) -> str:
    """The id that a correction has now, after any edits and replacements of it."""
    removed = removals(tx)
    while (removal := removed.pop(id, None)) and removal.successor:
        id = removal.successor
    return id


def corrected_moment(tx: WorkspaceTransaction, correction: Correction) -> Moment | None:
    """None where the correction names no call."""
    episode, graph = trajectory(tx, str(correction.wrong)), graphs.current(tx)
    moments = episode.moments(graph.machine if graph else None)
    return next((Moment(call, facts, episode.id) for call, facts in moments if call.index == correction.step), None)


def rules_of(tx: WorkspaceTransaction, stored: StoredCorrection, moment: Moment | None) -> list[TaughtRule]:
    """The patches that were found to cover it, each as it stands now. Those that are closed are left out."""
    verdict = stored.verdict or {}
    ids = dict.fromkeys([*verdict.get("covered_by", ()), *verdict.get("lapsed", ())])
    found = []
    for version in filter(None, (_open_version(tx, id) for id in ids)):
        made = moment and decide(scan([version.patch.rule]), "tool", moment.tool, moment.facts)
        misses = bool(version.id in verdict["lapsed"] and made and made.kind == DecisionKind.ALLOW)
        read = {part for tree in version.patch.rule.trees for part in c.walk(tree)}
        unused = [Narrator([fact]).phrase(fact) for fact in map(parse, stored.correction.facts) if fact not in read]
        is_own = stored.id in version.provenance.corrections
        found.append(TaughtRule(version, is_own, misses, unused, _borrowed(tx, version) if is_own else []))
    return sorted(found, key=lambda rule: not rule.is_own)


def _borrowed(tx: WorkspaceTransaction, version: Version) -> list[str]:
    origin = version.provenance
    notes = [" ".join((each.correction.note or "").split()) for each in every(tx) if each.id in origin.corrections]
    return [quote for quote in origin.quotes if not any(" ".join(quote.split()) in note for note in notes)]


def closed_rules(tx: WorkspaceTransaction, stored: StoredCorrection) -> list[tuple[Version, StatusChange | None]]:
    """The patches that covered it and are closed now, each with the decision that closed it."""
    closed = patches.having(tx, (PatchStatus.REJECTED, *WITHDRAWN))
    own = [version.id for version in closed if stored.id in version.provenance.corrections]
    ids = [id for id in dict.fromkeys([*(stored.verdict or {}).get("lapsed", ()), *own]) if not _open_version(tx, id)]
    latest = [version for id in ids for version in patches.versions_of(tx, id)[-1:]]
    return [(version, last_change(tx, version.key)) for version in latest]


def _open_version(tx: WorkspaceTransaction, id: str) -> Version | None:
    return next((version for version in reversed(patches.versions_of(tx, id)) if version.status in OPEN), None)


def alternatives(version: Version, moment: Moment) -> list[str]:
    """The other conditions that fit the correction about as well, and that could be given as its `when`."""
    return [when for when in version.provenance.alternatives if holds(parse(when), moment.facts) is True]


def replay_grounds(tx: WorkspaceTransaction, version: Version) -> Hashable:
    """It changes when the episodes must be read again for this version: with a mark, a decision or an erasure.

    A few more episodes on a busy server are no reason to.
    """
    count = episodes.count(tx)
    history = tuple(timeline.tally(tx)) if count < 1000 else round(count, -3)
    return tuple(marks.MarkReader(tx).of(version).items()), audit.latest(tx), history


def choices(correction: Correction, moment: Moment) -> list[Choice]:
    """The facts at its step, with those picked that the correction has already."""
    when = parse(correction.when) if correction.when else c.TRUE
    clauses, pointed = when.operands if isinstance(when, c.And) else (when,), set(map(parse, correction.facts))
    found = []
    for fact in facts_in_sight(moment):
        chosen, pointer = fact.chosen_in(clauses), parse(fact.pointer)
        found.append(Choice(fact, bool(chosen) or (pointer in pointed and not correction.when), *chosen or ()))
        pointed.discard(pointer)
    return found


def pick_facts(
    tx: WorkspaceTransaction, id: str, picked: Mapping[str, tuple[str, str]]
) -> corrections.CorrectionChanged:
    """`picked` has a test and its value for the name of each fact. With no tests, the learner looks for them."""
    if not (moment := corrected_moment(tx, corrections.find(tx, id).correction)):
        raise InputError("this correction names no call, so it has no facts to pick from")
    known = {fact.name: fact for fact in facts_in_sight(moment)}
    if not picked or picked.keys() - known.keys():
        raise InputError("tick at least one of the facts")
    chosen = [(known[name], *picked[name]) for name in picked]
    changes: dict[str, Any] = {"when": None, "facts": [fact.pointer for fact, _, _ in chosen]}
    if any(test for _, test, _ in chosen):
        changes = {"when": spell(_condition(chosen, moment)), "facts": []}
    return corrections.edit(tx, id, changes)


def _condition(chosen: Sequence[tuple[FactInSight, str, str]], moment: Moment) -> c.Expr:
    clauses = []
    for fact, test, text in chosen:
        if not test:
            raise InputError("it has no test", place=fact.label, hint="choose one for every ticked fact, or for none")
        clauses.append(clause := fact.condition(test, text))
        if holds(clause, moment.facts) is not True:
            hint = "say when the call is wrong, so that it is true of this one"
            said = f"{fact.tests[test]} {text}".strip()
            raise InputError(f'"{said}" is not true of the call that you corrected', place=fact.label, hint=hint)
    return reduce(c.both, clauses)
