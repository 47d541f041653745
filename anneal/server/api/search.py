"""The routes that search episodes and patches, as the pages and the commands do."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from anneal.server.api.callers import AsContributor
from anneal.services import catalog, search

routes = APIRouter(prefix="/search", tags=["search"])
Limit = Annotated[int, Query(ge=1, le=200)]
Skip = Annotated[int, Query(ge=0, le=10**9)]


@routes.get("/episodes")
def search_episodes(
    caller: AsContributor, q: str = "", outcome: str | None = None, limit: Limit = 30, skip: Skip = 0
) -> dict[str, Any]:
    """The episodes with this id, in any process, and then those that show all these words, newest first."""
    with caller.reading() as tx:
        found = search.find_episodes(tx, q, outcome=outcome, limit=limit, skip=skip)
    return {"total": found.total, "episodes": [e.to_data() for e in found.episodes], "unrecorded": found.unrecorded}


@routes.get("/patches")
def search_patches(caller: AsContributor, q: str = "", limit: Limit = 30, skip: Skip = 0) -> dict[str, Any]:
    """The current patch with this id, and then those that have all these words."""
    with caller.reading() as tx:
        found = catalog.search(tx, words=q)
    shown = [(version, search.patch_excerpt(version, q)) for version in found[skip : skip + limit]]
    return {"total": len(found), "patches": [v.to_data() | {"excerpt": part and str(part)} for v, part in shown]}
