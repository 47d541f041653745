"""Where patches would have changed recorded runs, and whether the mistakes of enforced ones still occur."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from anneal.govern.replay.patch_sets import patch_sets_of
from anneal.govern.replay.playback import Playback, script_of
from anneal.learn.insights.problems import Sighting
from anneal.model.effects import REFUSALS, DecisionKind, EffectKind
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.trajectory import Trajectory
from anneal.model.versions import Version


class Breaches:
    """Judges each patch as if it alone were in force."""

    def __init__(self, versions: Sequence[Version], graph: Graph | None) -> None:
        sets = patch_sets_of([_with_fixed_reason(version.patch) for version in versions], [], graph)
        self._playback = Playback(sets)
        self._keys = {alone: versions[position].key for position, alone in sets.alone.items()}

    def of(self, run: Trajectory, ignored: Collection[int] = ()) -> Iterator[tuple[str, Sighting]]:
        """The key of each patch that would have acted, with the first place. `ignored` has indices of events."""
        for patch_set, decisions in self._playback.decisions(run, script_of(run)).items() if self._keys else ():
            points = (point for point, decision in decisions.items() if decision.kind != DecisionKind.ALLOW)
            if patch_set in self._keys and (point := next((p for p in points if p.order not in ignored), None)):
                yield self._keys[patch_set], Sighting(point.calls_made, point.tool)


def _with_fixed_reason(patch: Patch) -> Patch:
    """Nobody reads the reason here, and wording one from the facts is a third of the work."""
    effect = patch.rule.effect
    return patch.changed(do={effect: "Stopped."}) if effect in REFUSALS else patch


@dataclass
class Recurrence:
    """An enforced patch's mistake, counted in runs."""

    version: Version
    released: float
    runs_before: int = 0
    mistakes_before: int = 0
    runs_since: int = 0
    stopped: int = 0
    got_through: int = 0
    undated: int = 0
    """Mistakes in runs that have no time and were stored after the release, and so could be from either side of it.

    What a resumed run only read of its conversation has no time either.
    """
    example: tuple[str, Sighting] | None = None
    """The latest run in which it got through."""

    def count(
        self,
        id: str,
        time: float | None,
        stored: float,
        acted: Collection[str],
        seen: Sighting | None,
        witnessed: Sighting | None,
    ) -> None:
        """`acted` has the patches that stopped or changed something in the run. Its record holds what really ran.

        `seen` is the first mistake in that record, and `witnessed` the first that the run did not merely read of.
        """
        if (stored if time is None else time) < self.released:
            self.runs_before += 1
            self.mistakes_before += seen is not None
        elif time is None:
            self.undated += seen is not None
        else:
            self.runs_since += 1
            stopped = self.version.key in acted
            put_to_a_person = stopped and self.version.patch.rule.effect == EffectKind.ESCALATE
            self.undated += bool(seen and not witnessed)
            if witnessed and not put_to_a_person:
                self.got_through, self.example = self.got_through + 1, (id, witnessed)
            else:
                self.stopped += stopped
