"""Logging in with a token, and out."""

import re
import secrets
from dataclasses import replace

from fastapi import Response

from anneal.errors import InputError
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import READER, PageRouter
from anneal.services.access import identify

routes = PageRouter()
_OWN_PATH = re.compile(r"/(?!/)[^\\\s]*")  # a browser takes `//host` and `/\host` for another site


@routes.page("/login", role=None)
def login_page(request: PageRequest) -> Response:
    # This form needs a CSRF token too, or another site could log a visitor in under a name of its choosing.
    session = request.session or secrets.token_urlsafe()
    response = replace(request, session=session, identity=None).render("login.html")
    if not request.session:
        request.cookies.write(request.http, response, "session", session)
    return response


@routes.action("/login", role=None, back=login_page)
def log_in(request: PageRequest) -> Response:
    token = request.field("token") or ""
    if not (identity := identify(request.workspace, token)):
        raise InputError("that token is unknown, or has been revoked")
    if not identity.may(READER):
        raise InputError("that is an agent's token", hint="these pages need a contributor's, reviewer's or admin's")
    response = request.redirect(request.query("next") if _OWN_PATH.fullmatch(request.query("next")) else "/")
    request.cookies.write(request.http, response, "session", f"{secrets.token_urlsafe()} {token}")
    return response


@routes.action("/logout", role=None, back=login_page)
def log_out(request: PageRequest) -> Response:
    response = request.redirect("/login", "You are logged out.")
    request.cookies.clear(response, "session")
    return response
