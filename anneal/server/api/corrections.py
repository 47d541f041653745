"""The routes that store, show, edit and withdraw corrections, and the one that labels an episode."""

from datetime import date
from typing import Any

from fastapi import APIRouter
from pydantic import Field

from anneal.model.episode import Call, Correction, Id
from anneal.model.formats import Condition
from anneal.server.api.bodies import Body
from anneal.server.api.callers import AsContributor
from anneal.services import corrections, episodes

routes = APIRouter(tags=["review"])
Data = dict[str, Any]


class Corrections(Body):
    corrections: list[Correction] = Field(min_length=1)


class CorrectionEdit(Body):
    """A field that is left out stays as it is, and null clears one."""

    right: Id | None = None
    step: int | None = None
    instead: list[Call] | None = None
    note: str | None = None
    since: date | None = None
    when: Condition | None = None
    facts: list[Condition] | None = None


class ReadingChoice(Body):
    reading: int = Field(description="Its place among the verdict's readings, from 1.")
    when: str | None = Field(default=None, description="Its condition. If that has changed, the choice is refused.")


class Labelling(Body):
    id: Id
    outcome: str | None = Field(description="`success` or `failure`. Null takes the label off.")


@routes.post("/label")
def label(caller: AsContributor, given: Labelling) -> Data:
    """Set an episode's outcome, or take it off."""
    with caller.writing() as tx:
        return {"id": given.id, "outcome": episodes.label(tx, given.id, given.outcome)}


@routes.post("/correct")
def correct(caller: AsContributor, given: Corrections) -> Data:
    """Store corrections, all or none. Each replaces an earlier one of the same step."""
    placed = [(f"corrections[{at}]", c) for at, c in enumerate(given.corrections)]
    with caller.reading() as tx:  # which refuses a process that is not there
        process = tx.process
    return corrections.correct_many(caller.workspace, process, placed, caller.identity.name).to_data()


@routes.get("/corrections")
def list_corrections(caller: AsContributor) -> list[Data]:
    """The corrections that stand, oldest first, each with its verdict."""
    with caller.reading() as tx:
        return [stored.to_data() for stored in corrections.stored(tx)]


@routes.get("/corrections/{id}")
def show_correction(caller: AsContributor, id: str) -> Data:
    """One correction, with its verdict."""
    with caller.reading() as tx:
        return corrections.find(tx, id).to_data()


@routes.patch("/corrections/{id}")
def edit_correction(caller: AsContributor, id: str, given: CorrectionEdit) -> Data:
    """Change some fields of a correction, which gives it a new id."""
    with caller.writing() as tx:
        return corrections.edit(tx, id, given.model_dump(mode="json", exclude_unset=True)).to_data()


@routes.post("/corrections/{id}/choose")
def choose_reading(caller: AsContributor, id: str, given: ReadingChoice) -> Data:
    """Give a correction the condition of one of its readings."""
    with caller.writing() as tx:
        return corrections.choose(tx, id, given.reading, given.when).to_data()


@routes.delete("/corrections/{id}")
def withdraw_correction(caller: AsContributor, id: str) -> Data:
    """Withdraw a correction, and flag the patches that rest on it."""
    with caller.writing() as tx:
        return corrections.withdraw(tx, id).to_data()
