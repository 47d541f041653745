"""The workspace's `settings.yaml`."""

import re
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from anneal.errors import InputError
from anneal.govern.replay import Gate
from anneal.govern.rollout import Policy, Tripwire
from anneal.govern.upkeep.usage import UpkeepSettings
from anneal.model.documents import Document
from anneal.model.formats import Format, Name, validate
from anneal.model.trajectory import ERROR_PATTERN
from anneal.runtime.approvals import LASTS_SECONDS
from anneal.runtime.files import read_text
from anneal.runtime.recording.masker import DEFAULT_FIELDS

FILE = "settings.yaml"
TEMPLATE = f"""\
# Every setting has a default; docs/reference/settings.md lists them. For example:
# error_pattern: '{ERROR_PATTERN}'
"""


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise InputError(f"not a regular expression: {error}") from None
    return pattern


class ServerLimits(Format):
    max_body_mb: int = Field(default=16, ge=5, description="Of one request. An interceptor sends up to 5 MB at a time.")
    requests_per_second: float = Field(default=1000, gt=0, description="From one address.")


def _is_http(url: str) -> str:
    parts = urlsplit(url)
    if not (re.fullmatch("https?://[!-~]+", url) and parts.hostname and parts.port != 0 and not parts.username):
        raise InputError("not a URL that can be posted to", hint="write http(s)://host/path, with no user name")
    return url


class Webhook(Format):
    url: Annotated[str, AfterValidator(_is_http)]
    timeout: float = Field(default=5, gt=0, le=20, description="Seconds to wait for an answer.")


class ChatSettings(Format):
    """How corrections in chat apply to an agent."""

    tool: Name = Field(default="Bash", description="The tool that runs shell commands.")
    argument: Name = Field(default="command", description="Its argument that holds the command.")
    returns: int = Field(default=3, ge=0, le=20, description="How often in a turn a failed check sends an agent back.")
    record: bool = Field(default=True, description="Whether the hooks record each session as a run.")


class Settings(Format):
    error_pattern: Annotated[str, AfterValidator(_compiles)] = Field(
        default=ERROR_PATTERN, description="A tool result whose text matches this is an error."
    )
    masked_fields: list[Name] = Field(
        default=list(DEFAULT_FIELDS), description="The values of fields whose names end so are masked everywhere."
    )
    keep_episodes_days: float | None = Field(
        default=None, gt=0, le=36500, description="The monitor erases episodes that were stored longer ago."
    )
    scorecard_episodes: int = Field(
        default=3000, ge=1, description="A scorecard is of this many newest episodes, and those behind the patch."
    )
    gate: Gate = Field(default_factory=Gate, description="What `approve --all-passing` asks of a patch.")
    rollout: Policy = Field(default_factory=Policy, description="When the monitor moves a canary.")
    tripwire: Tripwire = Field(default_factory=Tripwire, description="When a rate counts as sudden.")
    tidy: UpkeepSettings = Field(default_factory=UpkeepSettings, description="What `anneal tidy` takes as evidence.")
    chat: ChatSettings = Field(default_factory=ChatSettings, description="How corrections in chat apply to an agent.")
    approval_seconds: float = Field(
        default=LASTS_SECONDS,
        gt=0,
        le=365 * 86400,
        description="How long an escalated call waits for an answer, and an answer for its use.",
    )
    webhook: Webhook | None = Field(default=None, description="Where the monitor posts alerts.")
    self_approval: bool = Field(default=True, description="Whether the author of a version may approve it.")
    server: ServerLimits = Field(default_factory=ServerLimits)


def read_settings(folder: Path) -> Settings:
    path = folder / FILE
    document = Document(str(path), read_text(path) if path.exists() else "")
    return validate(Settings, next(iter(document.roots), None) or {}, lambda keys: document.place((0, *keys)))
