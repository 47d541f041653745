"""Logging in with a token, and out."""

import re

from fastapi import Response

from anneal.server.pages import sessions
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import READER, PageRouter

routes = PageRouter()
_OWN_PATH = re.compile(r"/(?!/)[^\\\s]*")  # a browser takes `//host` and `/\host` for another site


@routes.page("/login", role=None)
def login_page(request: PageRequest) -> Response:
    return sessions.login_form(request, request.url("login", next=request.query("next")), {})


@routes.action("/login", role=None, back=login_page)
def log_in(request: PageRequest) -> Response:
    wanted = request.query("next") if _OWN_PATH.fullmatch(request.query("next")) else "/"
    return sessions.remember(sessions.logged_in(request, READER), request.redirect(wanted))


@routes.action("/logout", role=None, back=login_page)
def log_out(request: PageRequest) -> Response:
    response = request.redirect("/login", "You are logged out.")
    request.cookies.clear(response, "session")
    return response
