"""Storing corrections, and reading them back."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from anneal.conditions.values import MASKED
from anneal.errors import InputError
from anneal.learn.lessons import Demonstration
from anneal.model.episode import Correction, Episode
from anneal.model.trajectory import Trajectory
from anneal.services.correction_checks import check_expressions
from anneal.services.episodes import trajectory
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import corrections, episodes
from anneal.store.corrections import StoredCorrection
from anneal.traces.records import records


@dataclass
class CorrectionsAdded:
    new: list[str] = field(default_factory=list)
    known: list[str] = field(default_factory=list)


def read_corrections(path: Path) -> Iterator[tuple[str, Correction]]:
    for place, value in records(path):
        if isinstance(value, InputError):
            raise value
        yield place, Correction.of(value, place)


def correct(tx: WorkspaceTransaction, given: Iterable[tuple[str | None, Correction]]) -> CorrectionsAdded:
    """Store corrections, each given with its place."""
    tally = CorrectionsAdded()
    for place, correction in given:
        try:
            check_expressions(tx, normal := _normalized(tx, correction))
            id, is_new = corrections.add(tx, normal)
        except InputError as error:
            raise InputError(error.message, place=place, hint=error.hint) from None
        (tally.new if is_new else tally.known).append(id)
    return tally


def _normalized(tx: WorkspaceTransaction, correction: Correction) -> Correction:
    """The correction as it is stored: checked, masked, and with its episodes named by id."""
    wrong = _episode_id(tx, correction.wrong)
    right = None if correction.right is None else _episode_id(tx, correction.right)
    if wrong == right:
        raise InputError(f"{wrong!r} is given as both wrong and right")
    if correction.step is not None:
        # One past the last call is a step too: the place of a call that the agent never made.
        calls = len(trajectory(tx, wrong).calls)
        if correction.step > (calls if correction.instead else calls - 1):
            message = f"{wrong!r} has {calls} tool calls, counted from 0, so there is no step {correction.step}"
            raise InputError(message, hint=f"`anneal episodes {wrong}` shows them")
    data = correction.model_copy(update={"wrong": wrong, "right": right}).to_data()
    # The masker would take the `password=args.password` of an expression for a secret.
    when, facts = data.pop("when", None), data.pop("facts", [])
    data = tx.masked(data)
    if when or facts or "note" in data:  # these may quote a secret that the episode holds only as its hash
        hidden = partial(tx.masker.hiding, tokens=set(MASKED.findall(json.dumps(episodes.get(tx, wrong)))))
        data |= {key: hidden(text) for key, text in (("note", data.get("note")), ("when", when)) if text}
        data["facts"] = [hidden(fact) for fact in dict.fromkeys(facts)]
    return Correction.of(data)


def _episode_id(tx: WorkspaceTransaction, side: str | Episode) -> str:
    """The id of one side of a correction. A whole episode is stored, under a new id if its own is taken."""
    if isinstance(side, str):
        return str(episodes.get(tx, side)["id"])
    data = tx.masked(side.to_data())
    for id in (side.id, f"{side.id[:280]}-{episodes.content_digest(data)[:8]}"):
        known = episodes.known(tx, [id])
        if id not in known:
            episodes.add(tx, [data | {"id": id}])
        elif known[id][0] != episodes.content_digest(data | {"id": id}):
            continue
        return id
    raise InputError(f"another episode has the id {side.id!r}")


def stored(tx: WorkspaceTransaction, *, of_episode: str | None = None) -> list[StoredCorrection]:
    """Oldest first: all corrections, or those of one episode."""
    return [each for each in corrections.every(tx) if of_episode in (None, each.correction.wrong)]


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
