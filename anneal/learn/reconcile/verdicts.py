"""How each correction ended: covered by patches, or not explained for a reason."""

from collections import defaultdict
from collections.abc import Sequence, Set
from typing import Any

from anneal.conditions.values import same
from anneal.learn.evidence.alignment import differences
from anneal.learn.evidence.collection import LIVE
from anneal.learn.evidence.moments import Case, Evidence, Moment
from anneal.learn.lessons import CorrectionResult, Demonstration, LearnerInput, Proposal, Standing
from anneal.learn.reconcile.existing_patches import REFUSED, PatchTester, could_clash, reads_all_of
from anneal.model.effects import EffectKind
from anneal.model.patch import Patch
from anneal.model.trajectory import Attempt

RELEASED = ("shadow", "canary", "active")


def verdicts(
    given: LearnerInput, evidence: Evidence, proposals: Sequence[Proposal], tester: PatchTester, unread: Set[str | None]
) -> list[CorrectionResult]:
    """The words of the `unread` corrections gave no rule. A guess that happens to stop their call is no answer."""
    guesses = {each.patch.id: each.corrections for each in given.standing if each.learned and each.status == "pending"}
    guesses |= {each.patch.id: each.corrections for each in proposals}
    patches = {each.patch.id: each.patch for each in given.standing if each.status in LIVE}
    patches |= {each.patch.id: each.patch for each in proposals}
    gone = {name for patch in patches.values() for name in patch.supersedes}
    cases: dict[str | None, list[Case]] = defaultdict(list)
    for case in evidence.cases:
        if case.episode:
            cases[case.correction].append(case)
    released = [each.patch for each in given.standing if each.status in RELEASED]
    found = []
    for shown in given.demonstrations:
        mine, rights = cases[shown.id], evidence.rights.get(shown.id, ())
        covered = [
            name
            for name, patch in sorted(patches.items())
            if name not in gone
            and (shown.id not in unread or shown.id in guesses.get(name, [shown.id]))
            and any(tester.handles(patch, case) for case in mine)
        ]
        # Where the note gave a rule, a patch about other facts stops its call only by chance.
        own = [patches[name] for name in covered if shown.note and shown.id in guesses.get(name, ())]
        covered = [name for name in covered if not own or any(reads_all_of(patches[name], each) for each in own)]
        # Each thing that a person pointed at must be met, and not just one of them.
        if not all(any(tester.handles(patches[name], case) for name in covered) for case in mine if case.trusted):
            covered = []
        mine = [case for case in mine if case.source != "reply"]
        contradicts = [
            patch.id
            for patch in released
            if patch.rule.effect != EffectKind.ESCALATE  # a person may well approve the right call
            if any(tester.intervenes(patch, moment) for moment in rights)
            or any(tester.defeats(patch, case) and not _is_overruled(patch, case, released, tester) for case in mine)
        ]
        reason = None if covered else _clash(mine, released, tester) or _why_not(shown, mine, given.standing, tester)
        found.append(CorrectionResult(shown.id, covered, reason, sorted(contradicts)))
    return found


def _is_overruled(patch: Patch, case: Case, released: Sequence[Patch], tester: PatchTester) -> bool:
    """Whether a rewrite of higher priority deals with the case before this one can."""
    return any(
        other.priority > patch.priority and could_clash(other, patch) and tester.handles(other, case)
        for other in released
    )


def _clash(cases: Sequence[Case], released: Sequence[Patch], tester: PatchTester) -> str | None:
    """The released patches and the other corrections that want something else of an edited call."""
    edits = [case for case in cases if case.edited]
    patches = [patch.id for patch in released if any(tester.defeats(patch, case) for case in edits)]
    corrections = {
        f"correction {other.correction}"
        for other in tester.edits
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


def _why_not(shown: Demonstration, cases: Sequence[Case], standing: Sequence[Standing], tester: PatchTester) -> str:
    if shown.step is not None and shown.step >= len(shown.wrong.calls) and not cases:
        return f"the episode has no step {shown.step}"
    for each in standing:
        if each.status in REFUSED and any(tester.handles(each.patch, case) for case in cases):
            return (
                f"{each.patch.id} would cover it, but is {each.status.replace('_', ' ')}, and there is no new evidence"
            )
    found = differences(shown.wrong.calls, shown.right.calls) if shown.right else None
    if found == [] or (found is None and not cases):
        return "both sides make the same calls; for a reply, add a note that quotes the words to avoid"
    moments = [moment for case in cases for moment in case.moments]
    if not moments:
        return "the wrong run stopped short, and made no call that a patch could stop"
    if all(any(_same_situation(moment, good) for good in tester.good.get(moment.tool, ())) for moment in moments):
        return "good episodes make the same calls in the same situation; if the policy has changed, give `since`"
    tools = ", ".join(sorted({moment.tool for moment in moments}))
    return (
        f"no short condition sets its calls ({tools}) apart from the good ones; "
        "name the step, add a note with the deciding field, or correct another such episode"
    )


def _same_situation(one: Moment, other: Moment) -> bool:
    return same(one.args, other.args) and same(one.facts.context, other.facts.context) and one.history == other.history
