"""The routes of a LiteLLM proxy that stay open. Many others return a model's output and run no guardrail."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from starlette.responses import JSONResponse
from starlette.routing import Match, Router
from starlette.types import Receive, Scope, Send

_V = r"(/v[123])?"
_DEPLOYMENT = r"(/v1|/engines/.+|/openai/deployments/.+)?"
_GOVERNED = rf"POST ({_DEPLOYMENT}/chat/completions|(/v1|/openai/v1)?/responses|/v1/messages)"
_HARMLESS = (
    rf"POST {_DEPLOYMENT}/(embeddings|images/(generations|edits))",
    rf"POST {_V}/(moderations|rerank|audio/(speech|transcriptions)|messages/count_tokens|responses/input_tokens)",
    r"POST /utils/(token_counter|transform_request)",
    rf"(GET|HEAD) {_V}/(models(/.+)?|utils/\w+|[\w.-]+\.(json|txt|ico)|)",
    r"\w+ (/[\w-]+|/toolset/[\w-]+)?/(mcp|authorize|register|token)",  # tools, and no model
    r"GET /policy/.+",
    r"\w+ /prompts(?!/test)(/.*)?",
)
# The first part of each path by which the proxy is run: its keys, settings, accounts, logs and pages.
_MANAGEMENT = """
    .well-known _next access_group active adaptive_router add agent agents alerting api apply_guardrail audit
    authorize auto_router budget cache callback callbacks claude-code cloudzero compliance config config_overrides
    coordination_redis cost cost_optimization credentials customer debug delete docs email end_user fallback gateway
    get get_favicon get_image get_logo_url global guardrails health introspect invitation jwt key lazy litellm
    litellm-asset-prefix login logs management mcp mcp-rest memory metrics model model-insights model_group model_hub
    oauth onboarding organization otel-spans policies project provider public redoc register reload revoke router
    routes schedule scim search_tools session settings spend sso swagger tag team telemetry test token tool traces ui
    unified_access_group update upload user vantage vector_store workflows
"""
_OPEN = re.compile(
    "|".join([_GOVERNED, *_HARMLESS, rf"\w+ {_V}/({'|'.join(map(re.escape, _MANAGEMENT.split()))})(/.*)?"])
)
_ANY_PROVIDER = re.compile(r"/[^/]+/v1/(batches|files)")  # these take any word as the first part


class RouteGate:
    """Stands before the proxy's router, and refuses each request that is not known to be governed or harmless."""

    def __init__(self, router: Router, open_routes: Sequence[str]) -> None:
        self._router, self._inner, self._open_routes = router, router.middleware_stack, open_routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._admits(scope):
            await self._inner(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            hint = "use /chat/completions, /responses or /v1/messages, or name the route in `open_routes`"
            message = f"ANNEAL cannot govern {scope['method']} {scope['path'][:200]} ({hint})"
            error = {"message": message, "type": "invalid_request_error", "param": None, "code": "400"}
            await JSONResponse({"error": error}, 400)(scope, receive, send)

    def _admits(self, scope: Scope) -> bool:
        path, root = scope["path"], scope.get("root_path", "").rstrip("/")
        path = path.removeprefix(root) if path.startswith(f"{root}/") else path
        if is_left_open(path, self._open_routes):
            return True
        return scope["type"] == "http" and is_known(scope["method"], path) and not self._passes_through(scope)

    def _passes_through(self, scope: Scope) -> bool:
        """The proxy's configuration can put a pass-through route at any path."""
        route = next((route for route in self._router.routes if route.matches(dict(scope))[0] is Match.FULL), None)
        return "pass_through" in getattr(getattr(route, "endpoint", None), "__module__", "")


def is_known(method: str, path: str) -> bool:
    """Whether the route is governed, or returns nothing that a model says to an agent."""
    if not path.startswith("/openai/"):  # there, a slash at the end leads to the pass-through route
        path = path.rstrip("/") or "/"
    return bool(_OPEN.fullmatch(f"{method} {path}")) and not _ANY_PROVIDER.match(path)


def is_left_open(path: str | None, open_routes: Sequence[str]) -> bool:
    return any(fnmatchcase(path or "", pattern) for pattern in open_routes)


def close_routes(app: Any, open_routes: Sequence[str]) -> None:
    """Guardrails are made once the app has started, which is too late for `add_middleware`."""
    stack = app.router.middleware_stack
    if isinstance(stack, RouteGate):
        stack._open_routes = open_routes
    else:
        app.router.middleware_stack = RouteGate(app.router, open_routes)
