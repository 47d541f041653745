"""The route that ranks the agent's recurring problems."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from anneal.server.api.callers import AsContributor
from anneal.services.insights import LAST, LIMIT, Report, analyse

routes = APIRouter(tags=["insights"])


@routes.get("/insights")
def insights(
    caller: AsContributor,
    limit: Annotated[int, Query(ge=1, le=200)] = LIMIT,
    last: Annotated[int, Query(ge=1, le=LAST)] = LAST,
) -> dict[str, Any]:
    """The recurring problems of the `last` episodes, greatest first, and whether enforced patches' mistakes recur."""
    with caller.reading() as tx:
        return Report(tx, analyse(tx, last)).to_data(limit)
