"""The routes for judging a patch's stops. They answer as `anneal mark --json` does."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import Field

from anneal.model.formats import Name
from anneal.server.api.bodies import Body
from anneal.server.api.callers import AsContributor, AsReviewer
from anneal.services import marks

routes = APIRouter(tags=["review"])


class Marking(Body):
    patch: Name
    marks: dict[str, Literal["right", "wrong"] | None] = Field(
        min_length=1, description="By stop, as `EPISODE:STEP`. Null clears a mark."
    )


@routes.get("/patches/{name}/stops")
def stops(caller: AsContributor, name: str, limit: Annotated[int, Query(ge=1)] = 10) -> dict[str, Any]:
    """The recorded calls that a patch would stop, the most informative first, and those that are marked."""
    with caller.reading() as tx:
        return marks.stops_of(tx, name).to_data(limit)


@routes.post("/mark")
def mark(caller: AsReviewer, given: Marking) -> dict[str, Any]:
    """Mark stops right or wrong. A wrong one proposes a narrower version, where there is one."""
    said = {stop: None if word is None else word == "right" for stop, word in given.marks.items()}
    return marks.mark(caller, given.patch, said).to_data()
