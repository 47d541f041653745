"""The gate, which says whether the evidence for a patch is enough."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from anneal.govern.replay.evidence import Evidence
from anneal.govern.replay.impact import Impact
from anneal.govern.replay.inference import chance_objections, other_task_objections
from anneal.model.effects import EffectKind
from anneal.model.formats import Format
from anneal.model.patch import Patch
from anneal.model.versions import Provenance
from anneal.text import counted

Count = Annotated[int, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
SEVERAL = 2  # the fewest tasks which show that a lesson is not peculiar to one


class Gate(Format):
    """What replay must show before a patch passes."""

    min_support: Count = Field(
        default=1, description="Episodes in which a learned patch must intervene in time, or stop a call that erred."
    )
    min_tasks: Count = Field(default=0, description="Distinct tasks that those episodes must come from.")
    min_consistency: Share = Field(
        default=0.5, description="Of the episodes that it helps or disturbs, it must help in more than this share."
    )
    support_for_handwritten: bool = Field(
        default=False, description="Hold hand-written patches to the three settings above as well."
    )
    max_disturbed: Share = Field(default=0.02, description="The share of good episodes that any patch may disturb.")
    max_disturbed_higher_risk: Share | None = Field(
        default=None, description="The same for a patch on a tool that writes, if that should differ."
    )
    max_disturbed_in_scope: Share = Field(
        default=0.1,
        description="The same in its scope, both by episode and by task. Setting only the two above turns it off.",
    )
    min_other_tasks: Count = Field(
        default=2, description="Tasks, besides those it was learned from, on which an inferred patch must hold."
    )
    max_chance: Share = Field(
        default=0.05, description="How often a search may find by chance a patch as good as an inferred one."
    )
    max_unknown: Share = Field(default=1.0, description="The share of decisions at which its condition may be unknown.")
    little_history: Count = Field(
        default=20, description="With fewer past decisions in its scope, boundary cases are shown as well."
    )
    retention: Literal["lenient", "strict"] = Field(
        default="lenient", description="Strict asks for support from several tasks, whatever `min_tasks` says."
    )
    evaluation: Literal["optional", "required", "no_worse"] = Field(
        default="optional", description="What any approval asks of `anneal eval`. Naming a patch does not overrule it."
    )

    @property
    def tasks_needed(self) -> int:
        return max(self.min_tasks, SEVERAL if self.retention == "strict" else 0)

    def asks_support(self, patch: Patch, *, learned: bool) -> bool:
        return patch.rule.effect != EffectKind.HINT and (learned or self.support_for_handwritten)

    def is_set(self, setting: str) -> bool:
        return setting in self.model_fields_set and getattr(self, setting) is not None


def support_objections(evidence: Evidence, origin: Provenance, gate: Gate) -> Iterator[str]:
    """A stated patch needs no crowd behind it, unless the settings ask for one."""
    needs_crowd = origin.inferred or gate.support_for_handwritten
    should_have_helped = bool(evidence.disturbed.of and (origin.episodes or origin.corrections))
    helped, disturbed = counted(evidence.helped, "episode"), evidence.disturbed.part
    if evidence.helped < gate.min_support and (needs_crowd or should_have_helped or gate.is_set("min_support")):
        yield (
            f"it would have intervened in time or stopped a call that erred in {helped}, "
            f"and the gate asks for {gate.min_support}"
        )
    elif evidence.helped_tasks < gate.tasks_needed:
        tasks = counted(evidence.helped_tasks, "task")
        yield f"its support comes from {tasks}, and the gate asks for {gate.tasks_needed}"
    inconsistent = disturbed and evidence.helped <= gate.min_consistency * (evidence.helped + disturbed)
    if inconsistent and (needs_crowd or gate.is_set("min_consistency")):
        yield (
            f"it helps in {helped} and disturbs {disturbed:,}, "
            f"and the gate asks that it help in more than {_percent(gate.min_consistency)} of them"
        )


def inference_objections(evidence: Evidence, origin: Provenance, gate: Gate) -> list[str]:
    return [
        *other_task_objections(evidence.other_tasks, evidence.untried, gate.min_other_tasks),
        *chance_objections(evidence.table, origin.search_size, evidence.votes, gate.max_chance),
    ]


def disturbance_objections(evidence: Evidence, writes: bool, gate: Gate) -> Iterator[str]:
    rate, limit, is_set = evidence.disturbed, gate.max_disturbed, gate.is_set("max_disturbed")
    if writes and gate.max_disturbed_higher_risk is not None:
        limit, is_set = gate.max_disturbed_higher_risk, True
    if evidence.marked_wrong:
        yield f"it makes {counted(evidence.marked_wrong, 'stop')} that a reviewer marked wrong"
        return
    # By task alone, one mislabelled run would weigh as much as a whole task that has no other good run.
    in_scope = min(rate.share, rate.part / (rate.of or 1))
    if in_scope > gate.max_disturbed_in_scope and (gate.is_set("max_disturbed_in_scope") or not is_set):
        share, limit = rate.counts("good episode"), gate.max_disturbed_in_scope
    elif rate.part and rate.part / evidence.all_good > limit:
        share = f"{rate.part:,} of {counted(evidence.all_good, 'good episode')}"
    else:
        return
    objection = f"it would have disturbed {share}, and the gate allows {_percent(limit)}"
    if evidence.disputed:
        objection += f"; a good run can break a rule too, so mark {counted(evidence.disputed, 'stop')} right or wrong"
    yield objection


def unknown_objections(impact: Impact, gate: Gate) -> Iterator[str]:
    if (impact.unknown_rate.value or 0) > gate.max_unknown:
        share = f"{impact.unknown:,} of {counted(impact.judged, 'decision')}"
        yield f"its condition was unknown at {share}, and the gate allows {_percent(gate.max_unknown)}"


def _percent(share: float) -> str:
    return f"{share * 100:g}%"
