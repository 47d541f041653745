"""Every page and form passes through here, so none can forget the log-in, the role or the CSRF check."""

import hmac
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from anneal.errors import AnnealError, InputError
from anneal.server.pages import sessions
from anneal.server.pages.problems import problem
from anneal.server.pages.request import PageRequest, PastTheEndError

View = Callable[[PageRequest], Response]
READER = "contributor"  # an agent's token sits on many machines, and must not open the episodes
MAX_FIELDS = 10_000


class PageRouter:
    def __init__(self) -> None:
        self.router = APIRouter(include_in_schema=False)

    def page(self, path: str, *, role: str | None = READER) -> Callable[[View], View]:
        def register(view: View) -> View:
            def endpoint(http: Request) -> Response:
                return _answer(http, {}, partial(_show, role=role, view=view))

            self.router.add_api_route(path, endpoint, name=view.__name__)
            return view

        return register

    def action(self, path: str, *, role: str | None, back: View) -> Callable[[View], View]:
        """A form's target. `back` shows the form again as it was typed: after a refusal, or after logging in anew."""

        def register(act: View) -> View:
            async def endpoint(http: Request) -> Response:
                async with http.form(max_files=0, max_fields=MAX_FIELDS) as sent:
                    form = {name: str(value).replace("\r\n", "\n").replace("\0", "") for name, value in sent.items()}
                return await run_in_threadpool(_answer, http, form, partial(_submit, role=role, act=act, back=back))

            self.router.add_api_route(path, endpoint, methods=["POST"], name=act.__name__)
            return act

        return register


def _answer(http: Request, form: Mapping[str, str], view: View) -> Response:
    request = sessions.anonymous(http, form)
    try:
        return _or_problem(view, sessions.identified(request))
    except AnnealError as error:
        return problem(replace(request, error=error), 503, "This cannot be shown now")


def _or_problem(view: View, request: PageRequest) -> Response:
    try:
        return view(request)
    except PastTheEndError as error:
        return problem(request, 404, str(error), "The list is not that long.", (error.first_page, "Go to page 1"))
    except InputError as error:
        return problem(replace(request, error=error), 404, "Not found", "Nothing was changed." if request.form else "")
    except AnnealError as error:
        return problem(replace(request, error=error), 503, "This cannot be shown now")


def _show(request: PageRequest, role: str | None, view: View) -> Response:
    if role and not request.identity:
        return request.redirect(
            "/login" if request.address == "/" else f"/login?{urlencode({'next': request.address})}"
        )
    if role and not request.may(role):
        return problem(request, 403, f"This needs the {role} role", "Nothing was changed. An admin can grant it.")
    return view(request)


def _submit(request: PageRequest, role: str | None, act: View, back: View) -> Response:
    def attempt(request: PageRequest) -> Response:
        try:
            return act(request)
        except AnnealError as error:
            return back(replace(request, error=error))

    held = sessions.held_form(request.form)
    if _is_current(request) and not held and (request.identity or not role):
        return _show(request, role, attempt)
    if role and _is_from_our_page(request, form := held or request.form):
        return _resume(request, form, lambda resumed: _show(resumed, role, back))
    if not request.identity:
        return request.redirect("/login", "Nothing was done, as you are not logged in. Log in to go on.")
    return problem(request, 403, "This form has expired", "Nothing was changed. Reload its page and try again.")


def _resume(request: PageRequest, form: Mapping[str, str], back: View) -> Response:
    """Give back, unsent, a form from an earlier log-in: at once if there is a new one, or else after logging in."""
    if request.identity:
        response = _or_problem(back, replace(request, form=form, is_resumed=True))
        response.status_code = 403
        return response
    if form is request.form or not _is_current(request):
        return sessions.login_form(request, request.address, form, 403)
    try:
        request = sessions.logged_in(request, READER)
    except InputError as error:
        return sessions.login_form(replace(request, error=error), request.address, form)
    return sessions.remember(request, _or_problem(back, replace(request, form=form, is_resumed=True)))


def _is_current(request: PageRequest) -> bool:
    return bool(request.session) and hmac.compare_digest(request.form.get("csrf", "").encode(), request.csrf.encode())


def _is_from_our_page(request: PageRequest, form: Mapping[str, str]) -> bool:
    """Another site's form comes without the cookie, as if the log-in had ended, and must not be offered to confirm."""
    site = request.http.headers.get("sec-fetch-site", "same-origin")
    return site in ("same-origin", "none") and request.cookies.was_logged_in(form.get("csrf", ""))
