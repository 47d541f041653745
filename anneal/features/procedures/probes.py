"""Does a model follow a procedure better when it is paged? Each scenario is put to it under every view."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import comb
from typing import Any

from anneal.errors import InputError
from anneal.features.procedures.program import VIEWS, Program
from anneal.features.procedures.scenarios import DISCIPLINES, REFUSE, STOP, Scenario, scenarios
from anneal.model.progress import Progress, quiet
from anneal.runtime.llm import JunkError, Model

ALPHA = 0.05 / 2  # two views are tried against the flat one
FLOOR = 0.8  # the paged view has no full listing to fall back on, so beating a poor flat score is not enough

TASK = f"""You serve a user under the procedure below. Answer with your next move as JSON, {{"next": MOVE}}. \
A move is the name of the tool to call, "{REFUSE}" to decline the request, or "{STOP}" once it is fulfilled."""


@dataclass(frozen=True)
class Probe:
    disciplines: Sequence[str]
    """The discipline of each scenario."""
    right: Mapping[str, Sequence[bool]]
    """For each view, whether the move was right in each scenario."""

    def score(self, view: str, discipline: str | None = None) -> tuple[int, int]:
        marks = [
            mark for mark, kind in zip(self.right[view], self.disciplines, strict=True) if discipline in (None, kind)
        ]
        return sum(marks), len(marks)

    def paired(self, view: str) -> tuple[int, int, float]:
        """The scenarios won and lost against the flat view, and the one-sided exact sign test of them."""
        pairs = list(zip(self.right[view], self.right["flat"], strict=True))
        won, lost = pairs.count((True, False)), pairs.count((False, True))
        return won, lost, sum(comb(won + lost, k) for k in range(lost + 1)) / 2 ** (won + lost)

    def objection(self, view: str) -> str | None:
        """Why this view is not to be enabled."""
        (won, lost, p), (right, asked) = self.paired(view), self.score(view)
        if p > ALPHA:
            return f"it won {won} scenarios and lost {lost}, which does not show a gain (p = {p:.2f})"
        if worse := [name for name in DISCIPLINES if self.score(view, name) < self.score("flat", name)]:
            return f"it did worse than flat at: {', '.join(worse)}"
        return f"{right} of {asked} right is under {FLOOR:.0%}" if right < FLOOR * asked else None

    @property
    def view(self) -> str:
        """The best view that the result supports; of equals, the shorter."""
        return max([name for name in ("paged", "focused") if not self.objection(name)] or ["flat"], key=self.score)

    def to_data(self) -> dict[str, Any]:
        views: dict[str, Any] = {name: {kind: self.score(name, kind) for kind in DISCIPLINES} for name in VIEWS}
        for name in VIEWS[1:]:
            views[name] |= dict(zip(("won", "lost", "p"), self.paired(name), strict=True))
            views[name]["objection"] = self.objection(name)
        return {"view": self.view, "scenarios": len(self.disciplines), "views": views}


def probe(program: Program, model: Model, count: int, progress: Progress = quiet) -> Probe:
    if not (cases := scenarios(program, count)):
        raise InputError("no scenario could be made from the procedure", hint="it needs a goal that can be met")
    tools = [tool for goal in program.goals.values() for tool in (goal.tool, *(call.tool for call in goal.lookups))]
    moves = [*dict.fromkeys(tools), REFUSE, STOP]
    right: dict[str, list[bool]] = {name: [] for name in VIEWS}
    for name, marks in right.items():  # view by view, so that a server can reuse the prompt's beginning
        for case in cases:
            progress("Asking the model", sum(map(len, right.values())), len(cases) * len(VIEWS))
            marks.append(_move(model, case, name, moves) == case.right)
    return Probe([case.discipline for case in cases], right)


def _move(model: Model, case: Scenario, view: str, moves: Sequence[str]) -> str | None:
    messages = [
        {"role": "system", "content": f"{TASK}\n\n{case.views[view]}"},
        {"role": "user", "content": case.request},
    ]
    for step in case.steps:
        messages.append({"role": "assistant", "content": json.dumps({"next": step.tool})})
        messages.append({"role": "user", "content": f"{step.tool} returned {json.dumps(step.result)}"})
    form = {
        "type": "object",
        "properties": {"next": {"enum": moves}},
        "required": ["next"],
        "additionalProperties": False,
    }
    try:
        return str(model(messages, form).get("next"))
    except JunkError:
        return None
