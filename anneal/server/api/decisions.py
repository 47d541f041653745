"""Judging the steps of a run for a host in another language.

The host carries the run's state, so any server can take the next step.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from anneal.errors import InputError
from anneal.model.decision import Decision
from anneal.model.episode import Id, Outcome
from anneal.model.events import Metrics
from anneal.model.formats import Name
from anneal.runtime.approvals import Inbox
from anneal.runtime.recording.masker import Masker
from anneal.runtime.recording.run_log import RunLog, checked_clock
from anneal.runtime.recording.spool import Spool
from anneal.runtime.rulebook import Rulebook
from anneal.runtime.run import Run, restored
from anneal.runtime.shared_state import SharedState
from anneal.runtime.snapshot import as_json
from anneal.server.api.bodies import Body


class Text(Body):
    method: Literal["user_said", "agent_said", "before_reply"]
    text: str


class UpdateContext(Body):
    method: Literal["update_context"]
    changes: dict[str, Any]


class Enter(Body):
    method: Literal["enter"]
    state: Name


class BeforeModel(Body):
    method: Literal["before_model"]


class BeforeTool(Body):
    method: Literal["before_tool"]
    tool: Name
    args: dict[str, Any] | str = {}
    call_id: str | None = None


class AfterTool(Body):
    method: Literal["after_tool"]
    tool: Name
    args: dict[str, Any] | str = {}
    result: Any = None
    error: bool | None = Field(default=None, description="Left out, the `error_pattern` setting decides.")
    call_id: str | None = None


class Cancel(Body):
    method: Literal["cancel"]
    call_id: str


class Approve(Body):
    method: Literal["approve"]
    approval: str
    by: Name


class Deny(Body):
    method: Literal["deny"]
    approval: str
    by: Name
    reason: str | None = None


class BeforeFinish(Body):
    method: Literal["before_finish"]
    reply: str | None = None


class Finish(Body):
    method: Literal["finish"]
    outcome: Outcome | None = None
    metrics: Metrics = {}


AnyStep = (
    Text
    | UpdateContext
    | Enter
    | BeforeModel
    | BeforeTool
    | AfterTool
    | Cancel
    | Approve
    | Deny
    | BeforeFinish
    | Finish
)


class Start(Body):
    id: Id
    context: dict[str, Any] = {}
    canary_key: Id | None = None
    now: Annotated[str, AfterValidator(checked_clock)] | None = Field(default=None, description="Fixes the clock.")


class StepRequest(Body):
    start: Start | None = Field(default=None, description="Begins a run.")
    run: str | None = Field(default=None, description="Goes on with a run: the `run` of the last answer.")
    steps: list[Annotated[AnyStep, Field(discriminator="method")]] = Field(
        max_length=1000, description="Methods of Python's `Run`, with their arguments, to be called in order."
    )

    @model_validator(mode="after")
    def _names_one_run(self) -> Self:
        if (self.start is None) == (self.run is None):
            raise InputError("give `start` or `run`, but not both", hint="`run` comes from the last answer")
        return self


@dataclass(frozen=True)
class StepResponse:
    decisions: list[Decision]
    """One for each `before_` step."""
    run: str
    revision: int


class _Outbox(Spool):
    """Keeps a run's events in memory, for the request to commit before it answers."""

    def __init__(self, book: Rulebook) -> None:
        self.events: list[Callable[[], dict[str, Any]]] = []
        self.masker = Masker(**mask) if (mask := book.bundle.settings.get("mask")) else None

    def put(self, make_event: Callable[[], dict[str, Any]]) -> None:
        self.events.append(make_event)


def apply_steps(book: Rulebook, step_request: StepRequest, inbox: Inbox) -> tuple[StepResponse, bytes]:
    """Apply the steps. Also returns the events to record as JSON Lines: escalations, and the finished run."""
    shared = SharedState(book, outbox := _Outbox(book), inbox=inbox)
    if start := step_request.start:
        unit = start.canary_key or start.id
        run = Run(shared, RunLog(book, start.id, unit, dict(start.context), start.now, arms=book.edit_arms(unit)))
    else:
        run = restored(shared, step_request.run or "")
    answers = [getattr(run, step.method)(**{k: v for k, v in step if k != "method"}) for step in step_request.steps]
    response = StepResponse([answer for answer in answers if answer], run.save(), book.bundle.revision)
    shared.spool = None  # or the run, which is about to be dropped, would record itself
    return response, "\n".join(as_json(make_event()) for make_event in outbox.events).encode()
