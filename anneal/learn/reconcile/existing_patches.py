"""Setting what was just learned beside the patches that stand, and saying how each correction ended."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from anneal.conditions import tree as c
from anneal.conditions.facts import Facts, fits
from anneal.conditions.values import same
from anneal.govern.replay.masked_facts import without_guesses
from anneal.learn.evidence.collection import LIVE
from anneal.learn.evidence.moments import FINISH, REPLY, Case, Evidence, Moment
from anneal.learn.lessons import LearnerInput, Proposal, Standing
from anneal.learn.reconcile.drafts import PatchDraft
from anneal.model.decision import Decision, decide, scan
from anneal.model.effects import STOPS, DecisionKind, EffectKind
from anneal.model.patch import Patch
from anneal.model.situation import facts_of
from anneal.text import listed

REFUSED = ("rejected", "rolled_back", "retired", "archived")


class PatchTester:
    """Judges moments by one patch at a time, with the reference semantics."""

    def __init__(self, given: LearnerInput, evidence: Evidence) -> None:
        self.machine = given.graph.machine if given.graph else None
        shown = (run for each in given.demonstrations for run in (each.wrong, each.right) if run)
        self._has_masked = any(run.masked for run in (*given.episodes, *shown))
        self.edited, self.looks = evidence.edited, evidence.looks
        self.edits = [case for case in evidence.cases if case.trusted and case.instead]
        self.good: dict[str, list[Moment]] = defaultdict(list)
        for moment in evidence.moments:
            if moment.good:
                self.good[moment.tool].append(moment)

    def decision(self, patch: Patch, tool: str, facts: Facts) -> Decision:
        moment, name = (tool.strip("<>"), None) if tool in (REPLY, FINISH) else ("tool", tool)
        if not patch.rule.covers(moment, name):
            return Decision(DecisionKind.ALLOW)
        rule = without_guesses(patch.rule, facts) if self._has_masked else patch.rule
        return decide(scan([rule]), moment, name, facts)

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


def reconcile(drafts: Sequence[PatchDraft], standing: Sequence[Standing], tester: PatchTester) -> list[Proposal]:
    """The drafts that add something: as new patches, or as new versions of those that they improve on."""
    live = [each for each in standing if each.status in LIVE]
    taken = {each.patch.id for each in standing}
    spoken_for = {each.patch.id for each in live if any(_alike(each.patch, d.proposal.patch) for d in drafts)}
    proposals: list[Proposal] = []
    for draft in drafts:
        patch = draft.proposal.patch
        if any(_alike(each.patch, patch) for each in live) or _was_refused(draft, standing, tester):
            continue
        cases = [case for case in draft.cases if case.episode]
        twins = [
            each
            for each in live
            if (each.learned or each.edited_by)
            and each.patch.id not in spoken_for
            and _is_twin(each, draft, cases, tester)
        ]
        answers = [each for each in live if _may_answer(each, draft)]
        news = any(not any(tester.handles(each.patch, case) for each in answers) for case in cases)
        news = news or (not draft.cases and _reaches_further(patch, live))
        gentler = any(
            not tester.keeps_examples(each.patch)
            or tester.disturbed(each.patch) - tester.disturbed(patch)
            or any(tester.defeats(each.patch, case) and not tester.defeats(patch, case) for case in tester.edits)
            for each in twins
        )
        # A reviewer's edit gives way only to a mistake that it was not made in view of.
        reviewed = [
            each
            for each in live
            if each.edited_by
            and _effect(each.patch) == _effect(patch)
            and not {*each.corrections, *each.episodes}.isdisjoint(draft.proposal.episodes)
        ]
        if any(set(draft.proposal.episodes) <= set(each.episodes) for each in reviewed) or not (news or gentler):
            continue
        if twins:
            proposal = _refinement(draft.proposal, twins, tester)
            if proposal is None:
                continue
            spoken_for |= {each.patch.id for each in twins}
            if editors := sorted({each.edited_by for each in twins if each.edited_by}):
                proposal = replace(
                    proposal, note=f"it would undo the edit by {listed(editors)}, to meet a newer correction"
                )
        else:
            name = next(name for name in _names(patch.id) if name not in taken)
            taken.add(name)
            outdated = [each.patch.id for each in live if _is_outdated(each.patch, cases, tester)]
            more: dict[str, object] = {"supersedes": outdated} if outdated else {}
            proposal = replace(draft.proposal, patch=patch.changed(id=name, **more))
        peers = {each.patch.id: each.patch for each in live} | {each.patch.id: each.patch for each in proposals}
        gone = {proposal.patch.id, *proposal.patch.supersedes}
        rivals = [peer for name, peer in peers.items() if name not in gone and could_clash(peer, patch)]
        proposals.append(replace(proposal, patch=_ranked(proposal.patch, rivals, tester, new=not twins)))
    return proposals


def _may_answer(standing: Standing, draft: PatchDraft) -> bool:
    """A patch about other facts may happen to stop a corrected call, but it is not the rule that the note states."""
    proposal = draft.proposal
    is_reviewed = bool(standing.edited_by) and not set(standing.corrections).isdisjoint(proposal.corrections)
    is_noted = any(case.has_words and case.trusted for case in draft.cases)
    return not is_noted or is_reviewed or bool(proposal.note) or reads_all_of(standing.patch, proposal.patch)


def reads_all_of(one: Patch, other: Patch) -> bool:
    """Whether the first patch reads each field, and asks about each earlier call, that the second does."""
    return _names_read(other) <= _names_read(one)


def _names_read(patch: Patch) -> set[object]:
    def names(expr: c.Expr) -> Iterator[object]:
        match expr:
            case c.Get(_, c.Const(str(key))):
                yield key
            case c.Past(_, tool, _):
                yield tool
            case c.Record():
                pass
            case _:
                yield from (name for part in c.parts(expr) for name in names(part))

    rule = patch.rule
    return {*names(rule.when), *names(rule.expect or c.TRUE), *filter(None, [rule.target])}


def _reaches_further(patch: Patch, live: Sequence[Standing]) -> bool:
    """Whether a rule that was extended to tools with no mistake of their own is new on all of them."""
    held = {tool for each in live if _effect(each.patch) == _effect(patch) for tool in each.patch.rule.tools}
    return held.isdisjoint(patch.rule.tools)


def _ranked(patch: Patch, rivals: Sequence[Patch], tester: PatchTester, *, new: bool) -> Patch:
    """Order a rewrite among those that it could meet as the corrections demand; else the newer lesson is put first."""
    over = [rival.priority + 1 for rival in rivals if new or tester.must_precede(patch, rival)]
    under = [rival.priority - 1 for rival in rivals if tester.must_precede(rival, patch)]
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
        and first.moment == second.moment
        and set(second.tools) <= set(first.tools)
    )


def could_clash(one: Patch, other: Patch) -> bool:
    """Whether two rewrites would disagree on a call that met both conditions."""
    first, second = one.rule, other.rule
    if {first.effect, second.effect} - {"set_args", "replace"} or set(first.tools).isdisjoint(second.tools):
        return False
    values = dict(first.args)
    differ = any(values.get(name, value) != value for name, value in second.args)
    return differ or (first.effect, first.target) != (second.effect, second.target)


def _was_refused(draft: PatchDraft, standing: Sequence[Standing], tester: PatchTester) -> bool:
    """Whether a person turned down this patch, or one to the same effect, on all the evidence that it has."""
    proposal = draft.proposal
    for each in standing:
        if each.status in REFUSED and _effect(each.patch) == _effect(proposal.patch):
            known = set(proposal.corrections) <= set(each.corrections) and set(proposal.episodes) <= set(each.episodes)
            unrecorded = not (each.corrections or each.episodes)
            cases = [case for case in draft.cases if case.episode]
            as_good = _alike(each.patch, proposal.patch) or all(tester.handles(each.patch, case) for case in cases)
            if (known or unrecorded) and as_good:
                return True
    return False


def _is_twin(old: Standing, draft: PatchDraft, cases: Sequence[Case], tester: PatchTester) -> bool:
    """Whether a draft is the same lesson as a standing patch, learned again from more evidence."""
    first, second = old.patch.rule, draft.proposal.patch.rule
    if _effect(old.patch) != _effect(draft.proposal.patch) or not set(first.tools) <= set(second.tools):
        return False
    if first.effect == EffectKind.REQUIRE:
        return first.expect in (None, second.expect) or set(old.episodes) <= set(draft.proposal.episodes)
    explained = set(old.episodes) <= set(draft.proposal.episodes) and set(old.corrections) <= set(
        draft.proposal.corrections
    )
    return explained and (bool(old.edited_by) or any(tester.handles(old.patch, case) for case in cases))


def _refinement(proposal: Proposal, twins: Sequence[Standing], tester: PatchTester) -> Proposal | None:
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
    return replace(proposal, patch=patch) if tester.keeps_examples(patch) else None


def _goes_astray(made: Decision, moment: Moment, case: Case) -> bool:
    """Whether a rewrite changes a call in another way than was shown."""
    assert case.instead is not None
    shown = case.instead.args if isinstance(case.instead.args, dict) else {}
    changed = {name: value for name, value in (made.args or {}).items() if not same(moment.args.get(name), value)}
    return made.tool != case.instead.tool or fits(shown, changed) is not True


def _is_outdated(patch: Patch, cases: Sequence[Case], tester: PatchTester) -> bool:
    """Whether a change of policy has a call rewritten differently from how a standing patch rewrites it."""
    return any(
        (made := tester.decision(patch, moment.tool, moment.facts)).kind == DecisionKind.REWRITE
        and _goes_astray(made, moment, case)
        for case in cases
        if case.since and case.instead
        for moment in case.moments
    )


def _asked_about(patch: Patch) -> list[str]:
    rule = patch.rule
    return [rule.target or "", *(part.tool for part in c.walk(rule.when) if isinstance(part, c.Past))]
