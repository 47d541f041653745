"""An episode as mining reads it: the steps that advance a run, and the data split that it belongs to."""

from collections.abc import Iterator
from hashlib import blake2b
from typing import Literal

from anneal.conditions.facts import Facts, Log, Step, updated
from anneal.conditions.values import MISSING
from anneal.model.trajectory import Trajectory

Part = Literal["learn", "confirm", "measure"]
# Conditions are found on three fifths of the data and confirmed on one fifth. The last fifth only measures the fit.
_PARTS: tuple[Part, ...] = ("measure", "confirm", "learn", "learn", "learn")

EDGE = ""
"""In place of a tool's name: before a case's first step, or after its last."""


def group_of(episode: Trajectory) -> int:
    """A hash of the task, so that its runs count as one piece of evidence in any order of episodes."""
    return int.from_bytes(blake2b((episode.task or episode.id).encode(errors="replace"), digest_size=8).digest())


def part_of(episode: Trajectory) -> Part:
    return _PARTS[group_of(episode) % len(_PARTS)]


def steps(episode: Trajectory) -> Iterator[tuple[Step, Facts]]:
    """Each call that did not err and then `EDGE`, with the facts before it. The facts are updated in place."""
    done: list[Step] = []
    facts = Facts(context=episode.context, history=Log(done))
    for kind, what in episode.events:
        if kind == "context":
            facts.context = updated(facts.context, what)
        elif (kind == "result" and not what.error) or (kind == "call" and what.result is MISSING):
            facts.args = what.args
            yield (step := Step(what.tool, what.args, what.result)), facts
            done.append(step)
    yield Step(EDGE, {}), facts
