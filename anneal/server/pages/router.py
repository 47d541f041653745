"""Every page and form passes through here, so none can forget the log-in, the role or the CSRF check."""

import hmac
from collections.abc import Callable, Mapping
from dataclasses import replace
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from anneal.errors import AnnealError, InputError
from anneal.server.pages.request import PageRequest
from anneal.services.access import identify

View = Callable[[PageRequest], Response]
READER = "contributor"  # an agent's token sits on many machines, and must not open the episodes
MAX_FIELDS = 10_000


class PageRouter:
    def __init__(self) -> None:
        self.router = APIRouter(include_in_schema=False)

    def page(self, path: str, *, role: str | None = READER) -> Callable[[View], View]:
        def register(view: View) -> View:
            def endpoint(http: Request) -> Response:
                return _answer(http, {}, role, view)

            self.router.add_api_route(path, endpoint, name=view.__name__)
            return view

        return register

    def action(self, path: str, *, role: str | None, back: View) -> Callable[[View], View]:
        """A form's target. If it is refused, `back` shows the form again, with the reason and what was typed."""

        def register(act: View) -> View:
            def attempt(request: PageRequest) -> Response:
                try:
                    return act(request)
                except AnnealError as error:
                    return back(replace(request, error=error))

            async def endpoint(http: Request) -> Response:
                async with http.form(max_files=0, max_fields=MAX_FIELDS) as sent:
                    form = {name: str(value).replace("\r\n", "\n").replace("\0", "") for name, value in sent.items()}
                return await run_in_threadpool(_answer, http, form, role, attempt)

            self.router.add_api_route(path, endpoint, methods=["POST"], name=act.__name__)
            return act

        return register


def _answer(http: Request, form: Mapping[str, str], role: str | None, view: View) -> Response:
    session = http.app.state.cookies.read(http, "session") or ""
    request, is_form = PageRequest(http, session, None, form), http.method == "POST"
    try:
        if token := session.partition(" ")[2]:  # looked up each time, so that revoking it takes effect at once
            request = replace(request, identity=identify(request.workspace, token))
        if role and not request.identity:
            wanted = f"{http.url.path}?{http.url.query}".rstrip("?")
            return request.redirect("/login" if is_form or wanted == "/" else f"/login?{urlencode({'next': wanted})}")
        if is_form and not (session and hmac.compare_digest(form.get("csrf", "").encode(), request.csrf.encode())):
            return _problem(
                request, 403, "This form has expired", "Nothing was changed. Reload its page and try again."
            )
        if role and not request.may(role):
            return _problem(request, 403, f"This needs the {role} role", "Nothing was changed. An admin can grant it.")
        return view(request)
    except InputError as error:
        return _problem(replace(request, error=error), 404, "Not found")
    except AnnealError as error:
        return _problem(replace(request, error=error), 503, "This cannot be shown now")


def _problem(request: PageRequest, status: int, title: str, advice: str = "") -> Response:
    return request.render("problem.html", status=status, title=title, advice=advice)
