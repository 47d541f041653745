"""Setting what was just learned beside the patches that stand, and saying how each correction ended."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.facts import Facts, fits
from anneal.conditions.values import same
from anneal.learn.evidence.alignment import differences
from anneal.learn.evidence.collection import LIVE
from anneal.learn.evidence.moments import Case, Evidence, Moment
from anneal.learn.lessons import CorrectionResult, Demonstration, LearnerInput, Proposal, Standing
from anneal.learn.reconcile.drafts import PatchDraft
from anneal.model.decision import Decision, decide, scan
from anneal.model.effects import STOPS, DecisionKind, EffectKind
from anneal.model.patch import Patch
from anneal.model.situation import facts_of
from anneal.model.trajectory import Attempt

RELEASED = ("shadow", "canary", "active")
REFUSED = ("rejected", "rolled_back", "retired", "archived")


class PatchTester:
    """Judges moments by one patch at a time, with the reference semantics."""

    def __init__(self, material: LearnerInput, evidence: Evidence) -> None:
        self.machine = material.graph.machine if material.graph else None
        self.edited = evidence.edited
        self.edits = [case for case in evidence.cases if case.trusted and case.instead]
        self.good: dict[str, list[Moment]] = defaultdict(list)
        for moment in evidence.moments:
            if moment.good:
                self.good[moment.tool].append(moment)

    def decision(self, patch: Patch, tool: str, facts: Facts) -> Decision:
        if not patch.rule.covers("tool", tool):
            return Decision(DecisionKind.ALLOW)
        return decide(scan([patch.rule]), "tool", tool, facts)

    def intervenes(self, patch: Patch, moment: Moment) -> bool:
        return self.decision(patch, moment.tool, moment.facts).kind != DecisionKind.ALLOW

    def handles(self, patch: Patch, case: Case) -> bool:
        """Whether it rewrites one of the case's calls as it was shown, or stops one that was not to be edited."""
        for moment in case.moments:
            made = self.decision(patch, moment.tool, moment.facts)
            if made.kind == DecisionKind.REWRITE and case.instead and case.source != "tool_error":
                if not _goes_astray(made, moment, case):
                    return True
            elif made.kind != DecisionKind.ALLOW and not case.edited and case.missing in (None, *_asked_about(patch)):
                return True
        return False

    def defeats(self, patch: Patch, case: Case) -> bool:
        """Whether it stops a call that was to be changed, or changes it in another way."""
        for moment in case.moments if case.instead else ():
            made = self.decision(patch, moment.tool, moment.facts)
            if made.kind in STOPS and moment in self.edited:
                return True
            if made.kind == DecisionKind.REWRITE and _goes_astray(made, moment, case):
                return True
        return False

    def must_precede(self, first: Patch, second: Patch) -> bool:
        """Whether some corrected call comes out right only if the first rewrite outranks the second."""
        return any(self.handles(first, case) and self.defeats(second, case) for case in self.edits)

    def disturbed(self, patch: Patch) -> set[Moment]:
        tools = patch.rule.tools or self.good
        return {moment for tool in tools for moment in self.good.get(tool, ()) if self.intervenes(patch, moment)}

    def keeps_examples(self, patch: Patch) -> bool:
        for example in patch.examples:
            facts = facts_of(example.to_data(), self.machine)
            made = self.decision(patch, example.tool or patch.rule.tools[0], facts)
            if made.kind != example.expect or fits(made.args or {}, example.expect_args or {}) is not True:
                return False
        return True


def reconcile(drafts: Sequence[PatchDraft], standing: Sequence[Standing], bench: PatchTester) -> list[Proposal]:
    """The drafts that add something: as new patches, or as new versions of those that they improve on."""
    live = [each for each in standing if each.status in LIVE]
    taken = {each.patch.id for each in standing}
    spoken_for = {each.patch.id for each in live if any(_alike(each.patch, d.proposal.patch) for d in drafts)}
    proposals: list[Proposal] = []
    for draft in drafts:
        patch = draft.proposal.patch
        if any(_alike(each.patch, patch) for each in live) or _was_refused(draft, standing, bench):
            continue
        cases = [case for case in draft.cases if case.episode]
        twins = [
            each
            for each in live
            if each.learned and each.patch.id not in spoken_for and _is_twin(each, draft, cases, bench)
        ]
        news = any(not any(bench.handles(each.patch, case) for each in live) for case in cases)
        gentler = any(
            not bench.keeps_examples(each.patch)
            or bench.disturbed(each.patch) - bench.disturbed(patch)
            or any(bench.defeats(each.patch, case) and not bench.defeats(patch, case) for case in bench.edits)
            for each in twins
        )
        if not (news or gentler):
            continue
        if twins:
            proposal = _refinement(draft.proposal, twins, bench)
            if proposal is None:
                continue
            spoken_for |= {each.patch.id for each in twins}
        else:
            name = next(name for name in _names(patch.id) if name not in taken)
            taken.add(name)
            outdated = [each.patch.id for each in live if _is_outdated(each.patch, cases, bench)]
            more: dict[str, object] = {"supersedes": outdated} if outdated else {}
            proposal = replace(draft.proposal, patch=patch.changed(id=name, **more))
        peers = {each.patch.id: each.patch for each in live} | {each.patch.id: each.patch for each in proposals}
        gone = {proposal.patch.id, *proposal.patch.supersedes}
        rivals = [peer for name, peer in peers.items() if name not in gone and _could_clash(peer, patch)]
        proposals.append(replace(proposal, patch=_ranked(proposal.patch, rivals, bench, new=not twins)))
    return proposals


def _ranked(patch: Patch, rivals: Sequence[Patch], bench: PatchTester, *, new: bool) -> Patch:
    """Order a rewrite among those that it could meet as the corrections demand; else the newer lesson is put first."""
    over = [rival.priority + 1 for rival in rivals if new or bench.must_precede(patch, rival)]
    under = [rival.priority - 1 for rival in rivals if bench.must_precede(rival, patch)]
    priority = min([max(over if new and over else [patch.priority, *over]), *under])
    while any(rival.priority == priority for rival in rivals):
        priority += -1 if under else 1
    return patch if priority == patch.priority else patch.changed(priority=priority)


def _names(name: str) -> Iterator[str]:
    yield name
    number = 2
    while True:
        yield f"{name}-{number}"
        number += 1


def _effect(patch: Patch) -> object:
    rule = patch.rule
    return rule.effect, rule.target, dict(rule.args)


def _alike(one: Patch, other: Patch) -> bool:
    """Whether `one` does all that `other` does, in the same words."""
    first, second = one.rule, other.rule
    return (
        _effect(one) == _effect(other)
        and (first.when, first.expect, first.state) == (second.when, second.expect, second.state)
        and set(second.tools) <= set(first.tools)
    )


def _could_clash(one: Patch, other: Patch) -> bool:
    """Whether two rewrites would disagree on a call that met both conditions."""
    first, second = one.rule, other.rule
    if {first.effect, second.effect} - {"set_args", "replace"} or set(first.tools).isdisjoint(second.tools):
        return False
    values = dict(first.args)
    differ = any(values.get(name, value) != value for name, value in second.args)
    return differ or (first.effect, first.target) != (second.effect, second.target)


def _was_refused(draft: PatchDraft, standing: Sequence[Standing], bench: PatchTester) -> bool:
    """Whether a person turned down this patch, or one to the same effect, on all the evidence that it has."""
    proposal = draft.proposal
    for each in standing:
        if each.status in REFUSED and _effect(each.patch) == _effect(proposal.patch):
            known = set(proposal.corrections) <= set(each.corrections) and set(proposal.episodes) <= set(each.episodes)
            unrecorded = not (each.corrections or each.episodes)
            cases = [case for case in draft.cases if case.episode]
            as_good = _alike(each.patch, proposal.patch) or all(bench.handles(each.patch, case) for case in cases)
            if (known or unrecorded) and as_good:
                return True
    return False


def _is_twin(old: Standing, draft: PatchDraft, cases: Sequence[Case], bench: PatchTester) -> bool:
    """Whether a draft is the same lesson as a standing patch, learned again from more evidence."""
    first, second = old.patch.rule, draft.proposal.patch.rule
    if _effect(old.patch) != _effect(draft.proposal.patch) or not set(first.tools) <= set(second.tools):
        return False
    if first.effect == EffectKind.REQUIRE:
        return first.expect in (None, second.expect) or set(old.episodes) <= set(draft.proposal.episodes)
    explained = set(old.episodes) <= set(draft.proposal.episodes) and set(old.corrections) <= set(
        draft.proposal.corrections
    )
    return explained and any(bench.handles(old.patch, case) for case in cases)


def _refinement(proposal: Proposal, twins: Sequence[Standing], bench: PatchTester) -> Proposal | None:
    """The proposal as the next version of the first twin, under the first of its conditions that fits the examples."""
    old, *others = (each.patch for each in twins)
    kept = {
        key: value
        for key, value in old.to_data().items()
        if key in ("id", "process", "priority", "requires", "excludes")
    }
    if examples := [example.to_data() for each in twins for example in each.patch.examples]:
        kept["examples"] = examples
    if supersedes := [*old.supersedes, *(each.id for each in others)]:
        kept["supersedes"] = supersedes
    patch = proposal.patch.changed(**kept)
    return replace(proposal, patch=patch) if bench.keeps_examples(patch) else None


def _goes_astray(made: Decision, moment: Moment, case: Case) -> bool:
    """Whether a rewrite changes a call in another way than was shown."""
    assert case.instead is not None
    shown = case.instead.args if isinstance(case.instead.args, dict) else {}
    changed = {name: value for name, value in (made.args or {}).items() if not same(moment.args.get(name), value)}
    return made.tool != case.instead.tool or fits(shown, changed) is not True


def _is_outdated(patch: Patch, cases: Sequence[Case], bench: PatchTester) -> bool:
    """Whether a change of policy has a call rewritten differently from how a standing patch rewrites it."""
    return any(
        (made := bench.decision(patch, moment.tool, moment.facts)).kind == DecisionKind.REWRITE
        and _goes_astray(made, moment, case)
        for case in cases
        if case.since and case.instead
        for moment in case.moments
    )


def _asked_about(patch: Patch) -> list[str]:
    rule = patch.rule
    return [rule.target or "", *(part.tool for part in c.walk(rule.when) if isinstance(part, c.Past))]


def verdicts(
    material: LearnerInput, evidence: Evidence, proposals: Sequence[Proposal], bench: PatchTester
) -> list[CorrectionResult]:
    patches = {each.patch.id: each.patch for each in material.standing if each.status in LIVE}
    patches |= {each.patch.id: each.patch for each in proposals}
    gone = {name for patch in patches.values() for name in patch.supersedes}
    cases: dict[str | None, list[Case]] = defaultdict(list)
    for case in evidence.cases:
        cases[case.correction].append(case)
    released = [each.patch for each in material.standing if each.status in RELEASED]
    found = []
    for shown in material.demonstrations:
        mine, rights = cases[shown.id], evidence.rights.get(shown.id, ())
        covered = [
            name
            for name, patch in sorted(patches.items())
            if name not in gone and any(bench.handles(patch, case) for case in mine)
        ]
        contradicts = [
            patch.id
            for patch in released
            if any(bench.intervenes(patch, moment) for moment in rights)
            or any(bench.defeats(patch, case) and not _is_overruled(patch, case, released, bench) for case in mine)
        ]
        reason = None if covered else _clash(mine, released, bench) or _why_not(shown, mine, material.standing, bench)
        found.append(CorrectionResult(shown.id, covered, reason, sorted(contradicts)))
    return found


def _is_overruled(patch: Patch, case: Case, released: Sequence[Patch], bench: PatchTester) -> bool:
    """Whether a rewrite of higher priority deals with the case before this one can."""
    return any(
        other.priority > patch.priority and _could_clash(other, patch) and bench.handles(other, case)
        for other in released
    )


def _clash(cases: Sequence[Case], released: Sequence[Patch], bench: PatchTester) -> str | None:
    """The released patches and the other corrections that want something else of an edited call."""
    edits = [case for case in cases if case.edited]
    patches = [patch.id for patch in released if any(bench.defeats(patch, case) for case in edits)]
    corrections = {
        f"correction {other.correction}"
        for other in bench.edits
        if other.correction and any(_disagree(case, other) for case in edits)
    }
    if not (patches or corrections):
        return None
    return (
        f"it contradicts {' and '.join([*sorted(patches), *sorted(corrections)])}, and no short condition tells the "
        "cases apart; add a note with the deciding field, or give `since` if the policy has changed"
    )


def _disagree(one: Case, other: Case) -> bool:
    """Whether two edits change the same thing differently, in the same context and under the same policy."""
    [first], [second] = one.moments, other.moments
    if first.tool != second.tool or one.since != other.since or not same(first.facts.context, second.facts.context):
        return False
    assert one.instead and other.instead
    mine, theirs = _changes(first, one.instead), _changes(second, other.instead)
    return one.instead.tool != other.instead.tool or any(
        same(first.args.get(name), second.args.get(name)) and not same(mine[name], theirs[name])
        for name in mine.keys() & theirs.keys()
    )


def _changes(moment: Moment, instead: Attempt) -> dict[str, Any]:
    args = instead.args if isinstance(instead.args, dict) else {}
    return {name: value for name, value in args.items() if not same(moment.args.get(name), value)}


def _why_not(shown: Demonstration, cases: Sequence[Case], standing: Sequence[Standing], bench: PatchTester) -> str:
    if shown.step is not None and shown.step >= len(shown.wrong.calls):
        return f"the episode has no step {shown.step}"
    for each in standing:
        if each.status in REFUSED and any(bench.handles(each.patch, case) for case in cases):
            return (
                f"{each.patch.id} would cover it, but is {each.status.replace('_', ' ')}, and there is no new evidence"
            )
    found = differences(shown.wrong.calls, shown.right.calls) if shown.right else None
    if found == [] or (found is None and not cases):
        return "both sides make the same calls"
    moments = [moment for case in cases for moment in case.moments]
    if not moments or (found and all(each.wrong is None and each.position >= len(shown.wrong.calls) for each in found)):
        return "the wrong run stopped short, and made no call that a patch could stop"
    if all(any(_same_situation(moment, good) for good in bench.good.get(moment.tool, ())) for moment in moments):
        return "good episodes make the same calls in the same situation; if the policy has changed, give `since`"
    tools = ", ".join(sorted({moment.tool for moment in moments}))
    return (
        f"no short condition sets its calls ({tools}) apart from the good ones; "
        "name the step, add a note with the deciding field, or correct another such episode"
    )


def _same_situation(one: Moment, other: Moment) -> bool:
    return same(one.args, other.args) and same(one.facts.context, other.facts.context) and one.history == other.history
