"""Who is calling the API, and about which process."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from anneal.services.access import Identity
from anneal.services.workspace import Workspace, WorkspaceTransaction

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
Process = Annotated[str, Query(max_length=300, pattern="^[^\\x00]*$", description="Empty for the default process.")]


@dataclass(frozen=True)
class Caller:
    workspace: Workspace
    identity: Identity
    process: str | None

    @property
    def actor(self) -> str:
        return self.identity.name

    def reading(self) -> AbstractContextManager[WorkspaceTransaction]:
        return self.workspace.reading(self.process)

    def writing(self) -> AbstractContextManager[WorkspaceTransaction]:
        return self.workspace.writing_existing(self.process, actor=self.actor)


def _with_role(role: str) -> Callable[..., Awaitable[Caller]]:
    async def caller(request: Request, bearer: Bearer, process: Process = "") -> Caller:
        workspace, challenge = request.app.state.workspace, {"www-authenticate": "Bearer"}
        if bearer is None:
            raise HTTPException(401, "this needs the header `Authorization: Bearer TOKEN`", challenge)
        identities = request.app.state.identities
        if not (identity := await (identities.get if role == "agent" else identities.refresh)(bearer.credentials)):
            raise HTTPException(401, "the token is unknown or revoked", challenge)
        if not identity.may(role):
            raise HTTPException(403, f"this needs the role {role}, and the token has {identity.role}")
        return Caller(workspace, identity, process or None)

    return caller


AsAgent = Annotated[Caller, Depends(_with_role("agent"))]
AsContributor = Annotated[Caller, Depends(_with_role("contributor"))]
AsReviewer = Annotated[Caller, Depends(_with_role("reviewer"))]
AsAdmin = Annotated[Caller, Depends(_with_role("admin"))]
