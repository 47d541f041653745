"""The page for a request that cannot be answered as asked."""

from collections.abc import Mapping
from contextlib import suppress

from fastapi import Request, Response

from anneal.errors import AnnealError
from anneal.server.pages.request import PageRequest
from anneal.server.pages.sessions import anonymous, identified

_WORDS = {
    404: ("There is no such page", "Check the address."),
    405: ("This address cannot be used that way", "Nothing was changed. Use the links and buttons on the pages."),
    413: ("That is too much to send at once", "Nothing was changed: {reason}."),
    429: ("Too many requests", "Nothing was changed. Try again in a second."),
    500: (
        "Something went wrong",
        "The server failed, and its log says why. If you sent a form, check whether it took effect.",
    ),
}
_OTHERWISE = ("This request cannot be read", "Nothing was changed. {reason}")


def problem(
    request: PageRequest, status: int, title: str, advice: str = "", link: tuple[str, str] = ("/", "Go to the queue")
) -> Response:
    return request.render("problem.html", status=status, title=title, advice=advice, link=link)


def failure_page(http: Request, status: int, reason: str, headers: Mapping[str, str] | None) -> Response:
    """For a request that reached no view, or whose view failed."""
    request = anonymous(http, {})
    if status in (404, 405):  # the others may be answered on the event loop, or because the database has failed
        with suppress(AnnealError):
            request = identified(request)
    title, advice = _WORDS.get(status, _OTHERWISE)
    response = problem(request, status, title, advice.format(reason=reason))
    response.headers.update(headers or {})
    return response
