"""Approvals as LangGraph's interrupts.

LangGraph hands a task its resume values by position, whatever it asks this time. So an answer names its approval, and
can only ever let through the call that the person was shown.
"""

import logging
from collections.abc import Mapping
from typing import Any

from langgraph.types import interrupt

from anneal.adapters.actions import ApprovalPause
from anneal.errors import InputError
from anneal.runtime.run import Run

_SCRATCHPAD, _TAKEN = "__pregel_scratchpad", "__anneal_answers_taken"
_HINT = 'resume with {"approval": its id, "approved": True or False, "by": a name}'

log = logging.getLogger("anneal")


def take_answers(run: Run, task: dict[str, Any]) -> None:
    """Take them before the call is judged: if it no longer pauses, they would reach the tool's own `interrupt`."""
    if (pad := task.get(_SCRATCHPAD)) is None or task.get(_TAKEN) is pad:  # other middleware may retry the call
        return
    task[_TAKEN] = pad
    values = [*pad.resume, pad.get_null_resume(False)]
    for _ in range(max((at + 1 for at, value in enumerate(values) if _is_answer(value)), default=0)):
        _give(run, interrupt(None))


def ask_person(run: Run, pause: ApprovalPause) -> None:
    """Raises LangGraph's interrupt, unless a resume value is still unread."""
    _give(run, interrupt(pause.request()))


def _is_answer(value: Any) -> bool:
    return isinstance(value, Mapping) and "approval" in value


def _give(run: Run, value: Any) -> None:
    """A bad answer is not raised: LangGraph would keep it, and hand it over again at every later resume."""
    try:
        if not _is_answer(value) or not isinstance(approved := value.get("approved"), bool | None):
            raise InputError("this is not an answer to an approval", hint=_HINT)
        if approved:
            run.approve(value["approval"], by=value.get("by"))
        elif approved is False:
            run.deny(value["approval"], by=value.get("by"), reason=value.get("reason"))
    except InputError as error:
        log.warning("a resume value of the run %s is ignored: %s", run.id, error)
