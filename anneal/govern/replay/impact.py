"""What a replay found, as data and as sentences."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

from anneal.govern.replay.rate import Rate
from anneal.text import counted

MAX_TASKS = 1000
"""Distinct tasks are counted up to here: more would tell a reviewer nothing, and memory must not grow with history."""

_HEADINGS = {
    "disturbed": "Disturbed",
    "lost": "No longer caught",
    "caught": "Intervened in time",
    "late": "Intervened too late",
    "unrelated": "Intervened in something else",
    "errors_stopped": "Stopped a call that erred",
    "intended": "Changed as intended",
    "relieved": "No longer disturbed",
    "unknown": "Condition unknown",
}


@dataclass(frozen=True, slots=True)
class Flip:
    """One past decision that would be different."""

    episode: str
    moment: str
    """`tool`, `reply` or `finish`."""
    call: int | None
    """The index of the call; None for a reply or the finish."""
    tool: str | None
    before: str
    after: str
    """The kinds of the two decisions. They are equal where only the call to make differs."""
    by: tuple[str, ...]
    """The patches behind the new decision or, if that is `allow`, behind the old one."""

    def __str__(self) -> str:
        where = f"call {self.call} ({self.tool})" if self.tool else "a reply" if self.moment == "reply" else "finish"
        after = f"a different {self.after}" if self.after == self.before else self.after
        return f"{self.episode}, {where}: {self.before} -> {after} ({', '.join(self.by)})"


@dataclass(frozen=True, slots=True)
class Impact:
    """The effect of a patch, or of a whole change, on recorded episodes. Counts are of episodes unless noted."""

    episodes: int = 0
    good: int = 0
    failed: int = 0
    """Failed or corrected."""
    judged: int = 0
    """Decisions within the scope."""
    matched: int = 0
    """Decisions at which a candidate matched, hints included."""
    unknown: int = 0
    """Decisions at which a candidate's condition was unknown."""
    flipped: int = 0
    """Decisions that would be different."""
    changed: int = 0
    """Episodes with such a decision."""
    caught: int = 0
    """Failed, with an intervention that is in time and bears on the failure, where there was none."""
    late: int = 0
    """Failed, with interventions only after the harm."""
    unrelated: int = 0
    """Failed, with interventions that are in time and do not bear on the failure."""
    lost: int = 0
    """Failed, caught before the change and not after it."""
    errors_stopped: int = 0
    """Calls that erred, and would have been stopped or rewritten."""
    helped: int = 0
    """Caught, or with such a call."""
    tasks: int = 0
    """The distinct tasks among those helped. An episode with no task is one of its own."""
    disturbed: int = 0
    """Good, with a new intervention in anything but a call that erred."""
    intended: int = 0
    """Good, and changed only by patches whose policy came in later."""
    relieved: int = 0
    """Good, disturbed before the change and not after it."""
    flips: tuple[Flip, ...] = ()
    """The first few."""
    to_open: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The ids of the first few episodes of each kind, such as `caught` and `disturbed`."""

    @property
    def caught_rate(self) -> Rate:
        return Rate(self.caught, self.failed)

    @property
    def disturbed_rate(self) -> Rate:
        return Rate(self.disturbed, self.good)

    @property
    def unknown_rate(self) -> Rate:
        return Rate(self.unknown, self.judged)

    def to_data(self) -> dict[str, Any]:
        rates = {"caught": self.caught_rate, "disturbed": self.disturbed_rate, "unknown": self.unknown_rate}
        return asdict(self) | {
            "flips": [asdict(flip) | {"by": list(flip.by)} for flip in self.flips],
            "to_open": {kind: list(ids) for kind, ids in self.to_open.items()},
            "rates": {name: rate.to_data() for name, rate in rates.items()},
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            **{count.name: data.get(count.name, 0) for count in fields(cls) if count.type is int},
            flips=tuple(Flip(**flip | {"by": tuple(flip["by"])}) for flip in data["flips"]),
            to_open={kind: tuple(ids) for kind, ids in data["to_open"].items()},
        )

    def summary(self) -> list[str]:
        if not self.episodes:
            return ["There are no episodes to replay."]
        tasks = ("at least " if self.tasks >= MAX_TASKS else "") + counted(self.tasks, "task")
        sentences = [
            (True, f"It would have changed {counted(self.flipped, 'decision')}, in {self._changed_episodes()}."),
            (self.matched and not self.flipped, f"It matched {counted(self.matched, 'time')}."),
            (self.failed, f"It would have intervened in time in {self.caught_rate.told('failed episode')}."),
            (self.late, f"In {counted(self.late, 'failed episode')} it would have intervened only after the harm."),
            (self.unrelated, f"In {counted(self.unrelated, 'failed episode')} it would have stopped something else."),
            (self.lost, f"It would no longer intervene in time in {counted(self.lost, 'failed episode')}."),
            (self.errors_stopped, f"It would have stopped {counted(self.errors_stopped, 'call')} that erred."),
            (self.helped, f"Its support comes from {counted(self.helped, 'episode')} on {tasks}."),
            (self.good and self.judged, f"It would have disturbed {self.disturbed_rate.told('good episode')}."),
            (self.intended, f"It changes {counted(self.intended, 'good episode')} from before its policy, as meant."),
            (self.relieved, f"It would no longer disturb {counted(self.relieved, 'good episode')}."),
            (self.unknown, f"A condition was unknown at {self.unknown_rate.told('decision')}."),
            (not self.good and not self.failed, "No episode has an outcome, so only calls that erred are evidence."),
        ]
        lines = [sentence for applies, sentence in sentences if applies]
        lines += [
            f"{text}: {', '.join(self.to_open[kind])}" for kind, text in _HEADINGS.items() if kind in self.to_open
        ]
        return lines + [f"Flip: {flip}" for flip in self.flips]

    def _changed_episodes(self) -> str:
        return f"{self.changed:,} of {counted(self.episodes, 'episode')}"


@dataclass(frozen=True, slots=True)
class Replay:
    whole: Impact
    """The baseline against the baseline with all the candidates."""
    each: dict[str, Impact]
    """Each candidate alone against no patch, so that none can hide behind another or take its credit."""

    def to_data(self) -> dict[str, Any]:
        return {"whole": self.whole.to_data(), "each": {id: impact.to_data() for id, impact in self.each.items()}}
