"""Whether a patch is still needed: which patches may be held out, and what the holdout shows."""

import math
from collections.abc import Sequence

from pydantic import Field

from anneal.govern.rollout import Observation, Policy, compare
from anneal.model.effects import STOPS
from anneal.model.formats import Format
from anneal.model.graph import Graph
from anneal.model.patch import Patch


class UpkeepSettings(Format):
    """What `anneal tidy` takes as evidence."""

    idle_days: float = Field(default=90, gt=0, le=36500, description="A patch is idle after this long without a match.")
    min_runs: int = Field(default=100, ge=1, description="Runs in that time, without which silence says nothing.")
    min_answers: int = Field(default=10, ge=1, description="A rule is flagged after this many approvals and no denial.")
    holdout_percent: float = Field(
        default=0, ge=0, le=25, description="Each active patch is off for this share of runs."
    )
    hold_out_guards: bool = Field(default=False, description="Also guards on replies and on tools that may write.")


def held_out(patches: Sequence[Patch], graph: Graph | None, upkeep: UpkeepSettings) -> set[str]:
    """The ids of those of the released patches that a run may go without."""
    if not upkeep.holdout_percent:
        return set()
    read_only = graph.machine.read_only if graph else frozenset()
    required = {id for patch in patches for id in patch.requires}

    def is_dispensable(patch: Patch) -> bool:
        rule = patch.rule
        only_reads = bool(rule.tools) and read_only.issuperset(rule.tools)
        is_safe = rule.effect not in STOPS or only_reads or upkeep.hold_out_guards
        return is_safe and not (patch.essential or rule.edits or patch.id in required)

    return {patch.id for patch in patches if is_dispensable(patch)}


def is_unneeded(observations: Sequence[Observation], policy: Policy) -> bool:
    """Whether the runs of a holdout, oldest first, rule out that the patch gains more than the margin."""
    if not observations:
        return False
    found = compare(observations, observations[-1].percent, policy)
    # The model is told of the rules in force, so a patch may work by keeping its own condition from coming true. Then
    # held-out runs have more than their share of the matches, and comparing matched runs misses the patch's effect.
    chances = [1 - run.percent / 100 for run in observations]
    deters = found.control.runs > sum(chances) + 2 * math.sqrt(sum(chance * (1 - chance) for chance in chances))
    is_fair = not deters and found.verdict != "uneven" and found.control.outcomes >= policy.min_runs
    return is_fair and found.high < policy.margin
