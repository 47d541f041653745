"""Who is asking, and logging in. A form that was sent after its log-in ended rides along in the log-in form."""

import secrets
from collections.abc import Mapping
from dataclasses import replace

from fastapi import Request, Response

from anneal.errors import InputError
from anneal.server.pages.request import PageRequest
from anneal.services.access import identify

HELD = "held:"
"""Goes before the names of the fields that ride along."""


def identified(request: PageRequest) -> PageRequest:
    """The token is looked up each time, so that revoking it takes effect at once."""
    token = request.session.partition(" ")[2]
    return replace(request, identity=identify(request.workspace, token)) if token else request


def anonymous(http: Request, form: Mapping[str, str]) -> PageRequest:
    return PageRequest(http, http.app.state.cookies.read(http, "session") or "", None, form)


def logged_in(request: PageRequest, role: str) -> PageRequest:
    """The request in a new session, opened with the token in its form. Its response needs `remember`."""
    token = request.field("token") or ""
    if not (identity := identify(request.workspace, token)):
        raise InputError("that token is unknown, or has been revoked")
    if not identity.may(role):
        raise InputError("that is an agent's token", hint="these pages need a contributor's, reviewer's or admin's")
    return replace(request, session=f"{secrets.token_urlsafe()} {token}", identity=identity)


def remember(request: PageRequest, response: Response) -> Response:
    request.cookies.write(request.http, response, "session", request.session)
    return response


def held_form(form: Mapping[str, str]) -> dict[str, str]:
    return {name.removeprefix(HELD): value for name, value in form.items() if name.startswith(HELD)}


def login_form(request: PageRequest, target: str, held: Mapping[str, str], status: int = 200) -> Response:
    # This form needs a CSRF token too, or another site could log a visitor in under a name of its choosing.
    visit = replace(request, session=request.session or secrets.token_urlsafe(), identity=None, form={})
    fields = {HELD + name: value for name, value in held.items()}
    response = visit.render("login.html", status=status, target=target, held=fields)
    return response if request.session else remember(visit, response)
