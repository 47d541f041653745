"""The whole server: the API under `/v1`, and the pages around it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, nullcontext
from functools import partial
from importlib.metadata import version

from fastapi import FastAPI

from anneal.server import pages
from anneal.server.api import approvals, corrections, fleet, insights, marks, operations, review, search
from anneal.server.api.intake import Intake
from anneal.server.cache import ExpiringCache
from anneal.server.failures import API, ErrorBody, Json, add_error_handlers
from anneal.server.metrics import Counters, RequestCounter
from anneal.server.middleware import RequestLimits
from anneal.server.monitor import watching
from anneal.services.access import identify
from anneal.services.jobs import Jobs
from anneal.services.served_bundles import BundleCache
from anneal.services.signing_keys import signer_for
from anneal.services.workspace import Workspace


def create_app(workspace: Workspace, *, monitor: bool = True, worker: bool = False) -> FastAPI:
    """With `worker`, events are stored by worker processes, and not by a thread."""
    counters = Counters()
    intake, jobs = Intake(workspace, counters, worker), Jobs()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with closing(intake), closing(jobs), watching(workspace, counters) if monitor else nullcontext():
            yield

    app = FastAPI(openapi_url=None, lifespan=lifespan)
    app.state.workspace, app.state.jobs = workspace, jobs
    app.mount(API, _api(workspace, counters, intake))
    pages.install(app)
    add_error_handlers(app)
    app.add_middleware(RequestLimits, limits=workspace.settings.server)
    app.add_middleware(RequestCounter, counters=counters)
    return app


def _api(workspace: Workspace, counters: Counters, intake: Intake) -> FastAPI:
    """An application of its own, so that the pages' cookies never apply to it."""
    api = FastAPI(
        title="ANNEAL",
        version=version("anneal-governor"),
        docs_url=None,  # FastAPI's viewers load their scripts from other hosts
        redoc_url=None,
        default_response_class=Json,
        responses={"4XX": {"model": ErrorBody}},
        generate_unique_id_function=lambda route: route.name,
    )
    api.state.workspace, api.state.counters = workspace, counters
    api.state.identities = ExpiringCache(partial(identify, workspace))
    api.state.signers = ExpiringCache(partial(signer_for, workspace))
    api.state.bundles = ExpiringCache(BundleCache(workspace).current)
    api.state.intake = intake
    for part in (fleet, approvals, corrections, insights, review, search, marks, operations):
        api.include_router(part.routes)
    add_error_handlers(api)
    return api
