"""The episode and correction file formats."""

import json
from datetime import UTC, date, datetime
from hashlib import sha256
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from anneal.errors import InputError
from anneal.model.formats import AnyCase, Condition, Format, Name, validate


def _as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _zoned(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


_MAX_NAME, _NAME_KEPT = 300, 80

Label = Annotated[str, Field(pattern=r"^[^\x00]*$"), BeforeValidator(_as_text)]
Id = Annotated[Name, BeforeValidator(_as_text)]
Moment = Annotated[datetime, AfterValidator(_zoned)]
Outcome = Annotated[Literal["success", "failure"], AnyCase]


def as_tool_name(text: Any) -> Any:
    """Text that is empty, too long or holds a NUL becomes its beginning and a hash. Anything else stays as it is."""
    if not isinstance(text, str) or (0 < len(text) <= _MAX_NAME and "\0" not in text):
        return text
    digest = sha256(text.encode(errors="surrogatepass")).hexdigest()[:8]
    return f"{text[:_NAME_KEPT].replace(chr(0), '')}~{digest}"


class Recorded(BaseModel):
    """Other tools write these, so keys that ANNEAL does not know are kept."""

    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)


class CalledFunction(Recorded):
    name: Name
    arguments: Any = Field(default=None, description="JSON text or an object. Anything else counts as unknown.")

    @model_validator(mode="before")
    @classmethod
    def _accept_any_text(cls, data: Any) -> Any:
        """What a model wrote as the name is data. Where it cannot be a name, it is kept under `written`."""
        if isinstance(data, dict) and isinstance(name := data.get("name"), str) and as_tool_name(name) != name:
            return data | {"name": as_tool_name(name), "written": name}
        return data


class ToolCall(Recorded):
    id: Label | None = None
    function: CalledFunction


class Message(Recorded):
    """An OpenAI chat message; or with the role `host`, what the host told the run at that point."""

    role: Annotated[Literal["system", "developer", "user", "assistant", "tool", "host"], AnyCase]
    content: Any = None
    tool_calls: list[ToolCall] | None = None
    tool_call_id: Label | None = None
    is_error: bool | None = Field(default=None, description="On a tool result; overrides the error pattern.")
    context: dict[str, Any] | None = Field(default=None, description="From the host: context facts that it set.")
    unset: list[str] | None = Field(default=None, description="From the host: context facts that became unknown.")
    state: str | None = Field(default=None, description="From the host: the state that it named.")


class Episode(Recorded):
    """A recorded trajectory. Only `success` counts as good history."""

    id: Id
    messages: list[Message]
    outcome: Outcome | None = None
    task: Label | None = None
    model: str | None = None
    context: Annotated[dict[str, Any], BeforeValidator(lambda value: {} if value is None else value)] = {}
    masked: bool = Field(default=False, description="Secrets in it have been replaced by a keyed hash.")
    time: Moment | None = None

    @classmethod
    def of(cls, data: Any, place: str | None = None) -> Self:
        return validate(cls, data, lambda _: place)

    def to_data(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True) | ({"time": self.time.isoformat()} if self.time else {})


class Call(Format):
    """A demonstrated call."""

    tool: Name
    args: dict[str, JsonValue] = {}

    @model_validator(mode="before")
    @classmethod
    def _accept_openai_forms(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = data["function"] if isinstance(data.get("function"), dict) else data
        data = {{"name": "tool", "arguments": "args"}.get(key, key): value for key, value in data.items()}
        return data | {"args": json.loads(data["args"])} if isinstance(data.get("args"), str) else data


class Correction(Format):
    """A wrong episode beside a right one, or a person's words about one of its steps."""

    wrong: Id | Episode
    right: Id | Episode | None = None
    step: Annotated[int, Field(ge=0)] | None = Field(default=None, description="A tool call's index, from 0.")
    instead: list[Call] | None = Field(default=None, description="The calls to make at that step; empty for none.")
    note: str | None = None
    since: date | None = Field(default=None, description="The policy changed on this day.")
    when: Condition | None = Field(default=None, description="The condition under which the step is wrong.")
    facts: list[Condition] = Field(default=[], description="Expressions that name the facts that matter.")

    @model_validator(mode="before")
    @classmethod
    def _name_unnamed_episodes(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        whole = [side for side in ("wrong", "right") if isinstance(data.get(side), dict)]
        return data | {side: {"id": side} | data[side] for side in whole}

    @model_validator(mode="after")
    def _says_what_is_right(self) -> Self:
        if self.right is not None and (self.step is not None or self.instead is not None):
            raise InputError("give `right`, or `step`, but not both")
        if self.instead is not None and self.step is None:
            raise InputError("`instead` needs `step`, the index of the call that it replaces")
        if self.right is None and self.instead is None and not (self.note or self.when):
            hint = "add `right`, `instead`, `when` or a `note`"
            raise InputError("the correction does not say what is right", hint=hint)
        return self
