"""The review pages: server-rendered HTML in front of `anneal.services`."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from anneal.server.pages import (
    correct,
    correction,
    corrections,
    decisions,
    episode,
    episodes,
    inbox,
    insights,
    login,
    long_actions,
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
    teaching = (insights, episodes, episode, correct, correction, corrections, marks)
    for module in (login, queue, patch, decisions, rollouts, long_actions, inbox, *teaching):
        app.include_router(module.routes.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
