"""What interceptors report. It comes from other machines, so it is validated like any file."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, FiniteFloat

from anneal.errors import InputError
from anneal.model.effects import DecisionKind
from anneal.model.episode import Episode, Id, Moment, Outcome, Recorded, as_tool_name
from anneal.model.formats import Name, validate

Count = Annotated[int, Field(ge=0, lt=2**31)]
ApprovalId = Annotated[str, Field(pattern=r"^ap-[0-9a-f]{24}$")]
Metrics = Annotated[dict[Name, FiniteFloat], Field(max_length=100)]
Time = Annotated[float, Field(ge=0, lt=1e11, description="Seconds since 1970.")]


class Decided(Recorded):
    """A decision in which some patch matched or was unknown. Patches are named as `id@version`."""

    after: Count = Field(description="How many of the episode's messages came before it.")
    moment: Literal["model", "tool", "reply", "finish"]
    tool: str | None = None
    judged: Any = Field(default=None, description="The arguments as the model sent them, or the reply.")
    kind: DecisionKind
    reason: str | None = None
    call: dict[str, Any] | None = Field(default=None, description="The call of a rewrite or a requirement.")
    patches: list[Name] = []
    by: list[Name] = []
    unknown: list[Name] = []


class RunEvent(Recorded):
    """A run as it stood at some point. Of two records with one `uid`, the one of greater `length` counts."""

    type: Literal["run"]
    uid: Name
    length: Count
    episode: Episode
    read: Count = Field(default=0, description="How many messages it read. If any, it goes on from an earlier run.")
    now: Moment | None = Field(default=None, description="A fixed clock. It is stored as the episode's `time`.")
    finished: bool = False
    outcome: Outcome | None = None
    metrics: Metrics = {}
    revision: Count = 0
    judged: Count = 0
    errors: Count = 0
    arms: dict[Name, tuple[bool, Annotated[float, Field(ge=0, le=100)]]] = {}
    decisions: list[Decided] = []
    deviations: list[str] = []


class OutcomeEvent(Recorded):
    """The outcome of the latest run with this id. It may come before that run's record does."""

    type: Literal["outcome"]
    id: Id
    time: Time
    outcome: Outcome | None = None
    metrics: Metrics = {}


class EscalationEvent(Recorded):
    """A hand-over. With `approval`, `tool` and `time` it is a call that waits for an answer."""

    type: Literal["escalation"]
    uid: Name
    id: Id
    reason: str | None = None
    patches: list[Name] = []
    versions: list[Name] = Field(default=[], description="The same patches, as `id@version`.")
    run: Name | None = Field(default=None, description="The `uid` of the run's record.")
    time: Time | None = None
    approval: ApprovalId | None = None
    tool: Annotated[Name, BeforeValidator(as_tool_name)] | None = None
    args: Any = None


class AnswerEvent(Recorded):
    """The host's own answer to an escalated call; or with `used`, that an approval has let its call through."""

    type: Literal["answer"]
    id: Id
    run: Name
    time: Time
    approval: ApprovalId
    approved: bool
    by: Name
    reason: str | None = None
    expires: Time
    used: bool = False


class FreedEvent(Recorded):
    """An escalated call has gone ahead with no need of an answer, as no patch escalates it any more."""

    type: Literal["freed"]
    id: Id
    time: Time
    approval: ApprovalId


class StatusEvent(Recorded):
    type: Literal["status"]
    name: Name
    time: Time
    revision: Count
    dropped: Count
    closed: bool = False
    format: Count = Field(default=1, description="The newest bundle format that it reads.")


Event = RunEvent | OutcomeEvent | EscalationEvent | AnswerEvent | FreedEvent | StatusEvent
_TYPES: dict[str, type[Event]] = {
    "run": RunEvent,
    "outcome": OutcomeEvent,
    "escalation": EscalationEvent,
    "answer": AnswerEvent,
    "freed": FreedEvent,
    "status": StatusEvent,
}


def event_from(data: Any, place: str | None = None) -> Event:
    if not (isinstance(data, dict) and (model := _TYPES.get(str(data.get("type"))))):
        raise InputError("not an event", place=place, hint=f"its `type` is one of {', '.join(_TYPES)}")
    event: Event = validate(model, data, lambda _: place)
    return event
