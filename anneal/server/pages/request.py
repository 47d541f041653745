"""A request for a page, with its user, process and form, and the responses that it can get."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from anneal.errors import AnnealError, RefusedError
from anneal.server.pages import filters
from anneal.server.pages.cookies import Cookies
from anneal.services.access import Identity
from anneal.services.status import overview
from anneal.services.workspace import Workspace, WorkspaceTransaction

MAX_NUMBER = 10**9  # keeps a page number within what a database takes as an offset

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


@dataclass(frozen=True)
class PageRequest:
    http: Request
    session: str
    """A random word, and after logging in a space and the token."""
    identity: Identity | None
    form: Mapping[str, str]
    error: AnnealError | None = None
    """Why the form that was just sent was refused."""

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

    def may(self, role: str) -> bool:
        return self.identity is not None and self.identity.may(role)

    def query(self, name: str, default: str = "") -> str:
        return self.http.query_params.get(name, default).replace("\0", "")

    def number(self, name: str, default: int) -> int:
        text = self.query(name)
        return min(int(text), MAX_NUMBER) if text.isdecimal() and len(text) < 20 else default

    def field(self, name: str) -> str | None:
        return self.form.get(name, "").strip() or None

    def reading(self) -> AbstractContextManager[WorkspaceTransaction]:
        return self.workspace.reading(self.query("process") or None)

    def writing(self) -> AbstractContextManager[WorkspaceTransaction]:
        assert self.identity
        return self.workspace.writing_existing(self.query("process") or None, actor=self.identity.name)

    def url(self, *path: str, at: str = "", **params: object) -> str:
        """A link that stays within the process."""
        given = {name: v for name, v in ({"process": self.query("process")} | params).items() if v not in (None, "")}
        location = "/" + "/".join(quote(part, safe="@") for part in path)
        return location + (f"?{urlencode(given)}" if given else "") + (f"#{at}" if at else "")

    def page_url(self, page: int) -> str:
        return f"?{urlencode({**self.http.query_params, 'page': page})}"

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
        if notice:
            self.cookies.clear(response, "notice")
        return response

    def redirect(self, url: str, notice: str | None = None) -> Response:
        response = RedirectResponse(url, 303)
        if notice:
            self.cookies.write(self.http, response, "notice", notice)
        return response
