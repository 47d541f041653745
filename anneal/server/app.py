"""The whole server: the API under `/v1`, and the pages around it."""

from fastapi import FastAPI

from anneal.server import pages
from anneal.server.failures import API, explain_failures
from anneal.server.guards import Guard
from anneal.workspace.desk import Workspace


def create_app(workspace: Workspace, *, monitor: bool = True) -> FastAPI:
    app = FastAPI(openapi_url=None)
    api = FastAPI(title="ANNEAL", docs_url=None, redoc_url=None)
    app.state.workspace = api.state.workspace = workspace
    explain_failures(api)
    app.mount(API, api)
    pages.install(app)
    app.add_middleware(Guard, limits=workspace.settings.server)
    return app
