"""A request for a page, with its user, process and form, and the responses that it can get."""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from html import unescape
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from anneal.errors import AnnealError, InputError, RefusedError
from anneal.server.pages import filters
from anneal.server.pages.cookies import Cookies
from anneal.services.access import Identity
from anneal.services.status import overview
from anneal.services.workspace import Workspace, WorkspaceTransaction

MAX_NUMBER = 10**9  # keeps a page number within what a database takes as an offset
_SEEN = ("seen_status", "seal")  # the hidden fields in which a form says what its page showed

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(filters.FILTERS)


def compile_templates() -> None:
    """At start-up, so that no visitor waits for it."""
    for name in _templates.list_templates():
        _templates.get_template(name)


class PastTheEndError(InputError):
    """A list has no page of that number."""

    def __init__(self, page: int, first_page: str) -> None:
        super().__init__(f"There is no page {page:,}")
        self.first_page = first_page


@dataclass(frozen=True)
class PageRequest:
    http: Request
    session: str
    """A random word, and after logging in a space and the token."""
    identity: Identity | None
    form: Mapping[str, str]
    error: AnnealError | None = None
    """Why the form that was just sent was refused."""
    is_resumed: bool = False
    """The form was sent under an earlier log-in, and is shown again without having been acted on."""

    @property
    def workspace(self) -> Workspace:
        workspace: Workspace = self.http.app.state.workspace
        return workspace

    @property
    def cookies(self) -> Cookies:
        cookies: Cookies = self.http.app.state.cookies
        return cookies

    @property
    def csrf(self) -> str:
        return self.cookies.csrf(self.session)

    @property
    def key(self) -> str:
        """The patch or the correction that the path names."""
        return str(self.http.path_params["key"])

    @property
    def address(self) -> str:
        query = self.http.scope["query_string"].decode("latin-1")
        return quote(self.http.scope["path"], safe="/@") + (f"?{query}" if query else "")

    @property
    def is_poll(self) -> bool:
        """Whether a progress page asks. Nobody reads the answer, so what is told only once must keep."""
        return "anneal-poll" in self.http.headers

    def may(self, role: str) -> bool:
        return self.identity is not None and self.identity.may(role)

    def query(self, name: str, default: str = "") -> str:
        return self.http.query_params.get(name, default).replace("\0", "")

    def number(self, name: str, default: int) -> int:
        text = self.query(name)
        return min(int(text), MAX_NUMBER) if text.isdecimal() and len(text) < 20 else default

    def field(self, name: str) -> str | None:
        return self.form.get(name, "").strip() or None

    @property
    def actor(self) -> str:
        assert self.identity
        return self.identity.name

    def reading(self) -> AbstractContextManager[WorkspaceTransaction]:
        return self.workspace.reading(self.query("process") or None)

    def writing(self) -> AbstractContextManager[WorkspaceTransaction]:
        return self.workspace.writing_existing(self.query("process") or None, actor=self.actor)

    def url(self, *path: str, at: str = "", **params: object) -> str:
        """A link that stays within the process."""
        given = {name: v for name, v in ({"process": self.query("process")} | params).items() if v not in (None, "")}
        location = "/" + "/".join(quote(part, safe="@") for part in path)
        return location + (f"?{urlencode(given)}" if given else "") + (f"#{at}" if at else "")

    def page_url(self, page: int, parameter: str = "page") -> str:
        return f"?{urlencode({**self.http.query_params, parameter: page})}"

    def require_first_page(self, parameter: str = "page") -> None:
        """For a list that has nothing to show: only its first page may be empty."""
        if (page := self.number(parameter, 1)) > 1:
            raise PastTheEndError(page, self.page_url(1, parameter))

    def left_out_of(self, html: str) -> dict[str, str]:
        """What was sent and has no field in the page any more, as when a colleague's change has removed the form."""
        shown = {"csrf", "token", *map(unescape, re.findall(r'name="([^"]*)"', html))}
        return {name: value for name, value in self.form.items() if value.strip() and name not in shown}

    def is_overtaken_by(self, html: str) -> bool:
        """Whether the page rests on other facts than did the form that was sent."""
        shown = {unescape(text) for text in re.findall(rf'name="(?:{"|".join(_SEEN)})" value="([^"]*)"', html)}
        concerns = " ".join(re.findall(r'name="seen_concerns" value="([^"]*)"', html)).split()
        has_news = "seen_concerns" in self.form and set(concerns) - set(self.form["seen_concerns"].split())
        return bool(has_news) or any(self.form[name] not in shown for name in _SEEN if self.field(name))

    def render(
        self, template: str, tx: WorkspaceTransaction | None = None, *, status: int = 200, **values: Any
    ) -> Response:
        if self.error and status == 200:
            status = 409 if isinstance(self.error, RefusedError) else 400
        notice = self.cookies.read(self.http, "notice")
        html = _templates.get_template(template).render(
            request=self, url=self.url, overview=tx and overview(tx), notice=notice, **values
        )
        # JSON can spell half a surrogate pair, which UTF-8 cannot.
        response = HTMLResponse(html.encode(errors="replace"), status, {"Cache-Control": "no-store"})
        if notice and not self.is_poll:
            self.cookies.clear(response, "notice")
        return response

    def redirect(self, url: str, notice: str | None = None) -> Response:
        response = RedirectResponse(url, 303)
        if notice:
            self.cookies.write(self.http, response, "notice", notice)
        return response
