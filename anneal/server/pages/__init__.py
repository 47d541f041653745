"""The review pages: server-rendered HTML in front of `anneal.services`."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from anneal.server.pages import (
    correct,
    corrections,
    decisions,
    episode,
    episodes,
    insights,
    login,
    marks,
    patch,
    queue,
    rollouts,
)
from anneal.server.pages.cookies import Cookies
from anneal.server.pages.request import compile_templates
from anneal.services.access import cookie_secret


def install(app: FastAPI) -> None:
    """Add the pages to an app that has `app.state.workspace`."""
    app.state.cookies = Cookies(cookie_secret(app.state.workspace))
    compile_templates()
    for module in (login, insights, queue, patch, decisions, marks, episodes, episode, correct, corrections, rollouts):
        app.include_router(module.routes.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
