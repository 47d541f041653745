"""Storing, editing and withdrawing corrections, and reading them back."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from anneal.conditions.values import MASKED
from anneal.errors import InputError, RefusedError
from anneal.learn.lessons import Demonstration
from anneal.model.episode import Correction, Episode
from anneal.model.trajectory import Trajectory
from anneal.services.correction_checks import EpisodesAtHand, check_expressions, check_right
from anneal.services.correction_links import CorrectionLinks, Flag
from anneal.services.episodes import trajectory
from anneal.services.turns import batches, in_turns
from anneal.services.workspace import Workspace, WorkspaceTransaction
from anneal.store import corrections, episodes
from anneal.store.corrections import Removal, StoredCorrection, Subject, id_of, subject_of
from anneal.text import listed
from anneal.traces.records import records


@dataclass
class CorrectionsAdded:
    new: list[str] = field(default_factory=list)
    known: list[str] = field(default_factory=list)
    removed: list[Removal] = field(default_factory=list)
    """The earlier corrections of the same steps."""
    flagged: list[Flag] = field(default_factory=list)

    def to_data(self) -> dict[str, Any]:
        return {"new": self.new, "known": self.known} | _consequences(self.removed, self.flagged)


class CorrectionChanged(NamedTuple):
    id: str | None
    """Its id from now on; None if it was withdrawn."""
    removed: list[Removal]
    """Empty if an edit changed nothing."""
    flagged: list[Flag]

    def to_data(self) -> dict[str, Any]:
        return {"id": self.id} | _consequences(self.removed, self.flagged)


def _consequences(removed: Iterable[Removal], flagged: Iterable[Flag]) -> dict[str, Any]:
    return {"removed": [removal._asdict() for removal in removed], "flagged": [flag.to_data() for flag in flagged]}


def read_corrections(path: Path) -> Iterator[tuple[str, Correction]]:
    for place, value in records(path):
        if isinstance(value, InputError):
            raise value
        yield place, Correction.of(value, place)


Placed = tuple[str | None, Correction]


def correct(tx: WorkspaceTransaction, given: Iterable[Placed]) -> CorrectionsAdded:
    """Store a few corrections, each with its place. One of a step that has been corrected replaces the earlier."""
    change = _checked(tx, given)
    change.store(tx, change.given)
    return change.tally(tx)


def correct_many(
    workspace: Workspace, process: str | None, given: Iterable[Placed], actor: str | None = None
) -> CorrectionsAdded:
    """Like `correct`, but all are read and checked without the write lock, and then stored in short turns."""
    with workspace.reading(process, may_be_new=True) as tx:
        process, change = tx.process, _checked(tx, given)
    in_turns(partial(workspace.writing, process, actor=actor), batches(change.given, change.weight), change.store)
    with workspace.reading(process, may_be_new=True) as tx:
        return change.tally(tx)


class _Change:
    """Corrections that have been checked, with the episodes that came in them. They may be stored a few at a time."""

    def __init__(self, tx: WorkspaceTransaction, given: Sequence[Correction], new: dict[str, dict[str, Any]]) -> None:
        self.given = given
        self._rows = {id: episodes.row_of(episode) for id, episode in new.items()}
        self._last = {subject_of(correction): id_of(correction) for correction in given}
        self._subjects = {id_of(correction): subject_of(correction) for correction in given}
        corrections.subjects(tx, self._subjects)
        self._added = CorrectionsAdded()
        self.removed: dict[str, Removal] = {}

    def weight(self, correction: Correction) -> int:
        return sum(len(self._rows[id]["body"]) for id in _sides(correction) if id in self._rows)

    def store(self, tx: WorkspaceTransaction, some: Sequence[Correction]) -> None:
        self._store_episodes(tx, list(dict.fromkeys(id for correction in some for id in _sides(correction))))
        stored = corrections.subjects(tx, self._subjects)
        standing: dict[Subject, str] = {subject: id for id, subject in stored.items()}
        if len(standing) < len(stored):
            corrections.remove_outdated(tx)
        for correction in some:
            id, subject = id_of(correction), subject_of(correction)
            if id != self._last[subject]:  # never stored, so that giving the same file again changes nothing
                self.removed[id] = Removal(id, "replaced", self._last[subject])
            elif (earlier := standing.get(subject)) == id:
                self._added.known.append(id)
            else:
                if earlier:
                    self.removed[earlier] = Removal(earlier, "replaced", id)
                    corrections.remove(tx, self.removed[earlier])
                standing[subject] = corrections.add(tx, correction)
                self._added.new.append(id)

    def _store_episodes(self, tx: WorkspaceTransaction, ids: Sequence[str]) -> None:
        known = episodes.known(tx, ids)
        for id in ids:
            row = self._rows.get(id)
            if (id in known and known[id][0] != row["digest"]) if row else id not in known:
                hint = "earlier corrections of the file may be stored; give it again"
                raise RefusedError(f"another command has changed the episode {id!r} meanwhile", hint=hint)
        episodes.add_rows(tx, [self._rows[id] for id in ids if id not in known])

    def tally(self, tx: WorkspaceTransaction) -> CorrectionsAdded:
        removed = list(self.removed.values())
        return replace(self._added, removed=removed, flagged=CorrectionLinks(tx).flagged_by(removed))


def _sides(correction: Correction) -> list[str]:
    return [str(side) for side in (correction.wrong, correction.right) if side is not None]


def _checked(tx: WorkspaceTransaction, given: Iterable[Placed]) -> _Change:
    checked, at_hand, standing = [], EpisodesAtHand(tx), {stored.id for stored in corrections.every(tx)}
    for place, correction in given:
        try:
            check_expressions(at_hand, normal := _normalized(at_hand, correction))
            # What stands may be given again. A whole episode is often an edited copy, with the wrong one's outcome.
            if id_of(normal) not in standing and not isinstance(correction.right, Episode):
                check_right(at_hand, normal)
        except InputError as error:
            raise InputError(error.message, place=place, hint=error.hint, spot=error.spot) from None
        checked.append(normal)
    return _Change(tx, checked, at_hand.new)


def edit(tx: WorkspaceTransaction, id: str, changes: Mapping[str, Any]) -> CorrectionChanged:
    """Set these fields of a correction; None clears one. Its id follows from its content, and so changes too."""
    old = find(tx, id).correction
    new = _changed(tx, old, changes)
    # A condition that stays was checked before, or is a reading that the learner offered.
    stays = (new.when, new.step, new.right) == (old.when, old.step, old.right)
    check_expressions(EpisodesAtHand(tx), new.model_copy(update={"when": None}) if stays else new)
    if (new.right, new.step, new.instead) != (old.right, old.step, old.instead):
        check_right(EpisodesAtHand(tx), new)
    return _exchange(tx, id, new)


def choose(tx: WorkspaceTransaction, id: str, number: int, when: str | None = None) -> CorrectionChanged:
    """Give a correction the condition of one of its readings, counted from 1. `when` is the one that was shown."""
    found = find(tx, id)
    if not (readings := found.verdict["readings"] if found.verdict else []):
        raise InputError(f"{id} has no readings to choose from", hint="`anneal learn` offers them where it is unsure")
    if not 1 <= number <= len(readings):
        hint = f"choose {listed(map(str, range(1, len(readings) + 1)), 'or')}"
        raise InputError(f"{id} has no reading {number}", hint=hint)
    chosen = readings[number - 1]["when"]
    if when is not None and when.split() != chosen.split():
        raise RefusedError(f"the readings of {id} have changed", hint="look at them again")
    return _exchange(tx, id, _changed(tx, found.correction, {"when": chosen}))


def withdraw(tx: WorkspaceTransaction, id: str) -> CorrectionChanged:
    """Delete a correction. The patches that rest on it are flagged, and keep their statuses."""
    removal = Removal(find(tx, id).id, "withdrawn")
    corrections.remove_outdated(tx)
    corrections.remove(tx, removal)
    return CorrectionChanged(None, [removal], CorrectionLinks(tx).flagged_by([removal]))


def _changed(tx: WorkspaceTransaction, correction: Correction, changes: Mapping[str, Any]) -> Correction:
    data = {key: value for key, value in {**correction.to_data(), **changes}.items() if value is not None}
    changed = _normalized(at_hand := EpisodesAtHand(tx), Correction.of(data))
    episodes.add(tx, list(at_hand.new.values()))
    return changed


def _exchange(tx: WorkspaceTransaction, id: str, new: Correction) -> CorrectionChanged:
    if (new_id := id_of(new)) == id:
        return CorrectionChanged(id, [], [])
    corrections.remove_outdated(tx)
    corrections.remove(tx, removal := Removal(id, "edited", new_id))
    (change := _Change(tx, [new], {})).store(tx, [new])
    removed = [removal, *change.removed.values()]
    return CorrectionChanged(new_id, removed, CorrectionLinks(tx).flagged_by(removed))


def _normalized(at_hand: EpisodesAtHand, correction: Correction) -> Correction:
    """The correction as it is stored: checked, masked, and with its episodes named by id."""
    tx, wrong = at_hand.tx, _episode_id(at_hand, correction.wrong)
    right = None if correction.right is None else _episode_id(at_hand, correction.right)
    if wrong == right:
        raise InputError(f"{wrong!r} is given as both wrong and right")
    if correction.step is not None:
        # One past the last call is a step too: the place of a call that the agent never made.
        calls = len(at_hand.trajectory(wrong).calls)
        if correction.step > (calls if correction.instead else calls - 1):
            message = f"{wrong!r} has {calls} tool calls, counted from 0, so there is no step {correction.step}"
            raise InputError(message, hint=f"`anneal episodes {wrong}` shows them")
    data = correction.model_copy(update={"wrong": wrong, "right": right}).to_data()
    # The masker would take the `password=args.password` of an expression for a secret.
    when, facts = data.pop("when", None), data.pop("facts", [])
    data = tx.masked(data)
    if when or facts or "note" in data:  # these may quote a secret that the episode holds only as its hash
        hidden = partial(tx.masker.hiding, tokens=set(MASKED.findall(json.dumps(at_hand.get(wrong)))))
        data |= {key: hidden(text) for key, text in (("note", data.get("note")), ("when", when)) if text}
        data["facts"] = [hidden(fact) for fact in dict.fromkeys(facts)]
    return Correction.of(data)


def _episode_id(at_hand: EpisodesAtHand, side: str | Episode) -> str:
    """The id of one side of a correction. A whole episode is to be stored, under a new id if its own is taken."""
    if isinstance(side, str):
        return str(at_hand.get(side)["id"])
    data = at_hand.tx.masked(side.to_data())
    for id in (side.id, f"{side.id[:280]}-{episodes.content_digest(data)[:8]}"):
        if (digest := at_hand.digest(id)) is None:
            at_hand.new[id] = data | {"id": id}
        elif digest != episodes.content_digest(data | {"id": id}):
            continue
        return id
    raise InputError(f"another episode has the id {side.id!r}")


def stored(tx: WorkspaceTransaction, *, of_episode: str | None = None) -> list[StoredCorrection]:
    """Oldest first: all corrections, or those of one episode. Each has its verdict as it holds now."""
    links = CorrectionLinks(tx)
    found = [each for each in corrections.every(tx) if of_episode in (None, each.correction.wrong)]
    return [each._replace(verdict=links.verdict(each)) for each in found]


def find(tx: WorkspaceTransaction, id: str) -> StoredCorrection:
    """A correction that stands, with its verdict as it holds now."""
    standing = {each.id: each for each in corrections.every(tx)}
    if found := standing.get(id):
        return found._replace(verdict=CorrectionLinks(tx).verdict(found))
    listing = "`anneal corrections` lists those that stand"
    if removal := corrections.removals(tx).get(id):
        raise InputError(f"the correction {removal.text}", hint=listing)
    raise InputError(f"there is no correction {id!r}", hint=listing)


def demonstrations(tx: WorkspaceTransaction, loaded: Iterable[Trajectory] = ()) -> list[Demonstration]:
    """Every stored correction, with its episodes taken from `loaded` where they are in it."""
    at_hand = {episode.id: episode for episode in loaded}

    @cache
    def episode(id: str) -> Trajectory:
        return at_hand.get(id) or trajectory(tx, id)

    return [
        Demonstration(
            id,
            episode(str(c.wrong)),
            episode(str(c.right)) if c.right else None,
            c.step,
            c.instead,
            c.note,
            c.since,
            c.when,
            tuple(c.facts),
        )
        for id, c, *_ in corrections.every(tx)
    ]
