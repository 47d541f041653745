"""What the bodies of requests share."""

from typing import Annotated

from pydantic import ConfigDict, Field

from anneal.model.formats import Format

Reason = Annotated[str | None, Field(max_length=2000, description="It goes into the audit log.")]


class Body(Format):
    model_config = ConfigDict(defer_build=False)  # pydantic warns when FastAPI takes a deferred model as a parameter
