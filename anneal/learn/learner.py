"""The learner's one entry point."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from anneal.learn.evidence.collection import gather
from anneal.learn.evidence.moments import FINISH, REPLY, Case, Evidence
from anneal.learn.lessons import LearnerInput, Lessons
from anneal.learn.priors.policy import Policy
from anneal.learn.reconcile.doubts import explained
from anneal.learn.reconcile.drafts import drafts_of
from anneal.learn.reconcile.existing_patches import PatchTester, reconcile
from anneal.learn.reconcile.verdicts import verdicts
from anneal.learn.search import look_ups, stated
from anneal.learn.search.cover import Candidate
from anneal.learn.search.guards import learn_guards
from anneal.learn.search.policy_rules import policy_rules
from anneal.learn.search.replies import forbidden_words
from anneal.learn.search.rewrites import learn_rewrites
from anneal.learn.search.stated import Outcome
from anneal.learn.search.tool_calls import ToolCalls, tool_calls
from anneal.model.progress import Progress, quiet


def learn(given: LearnerInput, progress: Progress = quiet) -> Lessons:
    """Propose the patches that the evidence calls for and that do not stand already.

    A correction with words is read by them. The other mistakes are explained together, by the few and cheap rules
    that set them apart from good calls. Only then are the rules compared with the stored patches, so the same input
    gives the same lessons, and learning twice proposes nothing the second time.
    """
    evidence = gather(given)
    if given.corrections_only:
        evidence.cases = [case for case in evidence.cases if case.source not in ("tool_error", "contrast")]
    tester, policy = PatchTester(given, evidence), _policy(given, evidence)
    outcomes: dict[Case, Outcome] = {}
    chosen = list(_suggested(given, evidence, tester))
    met = {case for rule in chosen for case in rule.credit}
    chosen += _stated([case for case in evidence.cases if case not in met], evidence, policy, outcomes, progress)
    met = {case for rule in chosen for case in rule.credit}
    told = {case.correction for case in met}

    eras: dict[date | None, list[Case]] = defaultdict(list)
    for case in evidence.cases:
        is_bound = (
            case in met or (case.has_words and case.trusted) or (case.correction in told and case.source == "declined")
        )
        if not is_bound and not any(moment.tool in (REPLY, FINISH) for moment in case.moments):
            eras[case.since].append(case)
    for since in sorted(eras, key=lambda since: since or date.min, reverse=True):
        settled = _settled(eras[since], chosen, tester)
        calls = dict(tool_calls(evidence, eras[since], since, progress))
        rewrites = learn_rewrites(calls, eras[since], settled)
        inferred = [*rewrites, *learn_guards(calls, settled, list(policy_rules(calls, evidence, policy)))]
        _note_search(inferred, calls)
        chosen += _without_guesses(inferred, evidence, policy, outcomes)

    chosen += _skipped_look_ups(chosen, outcomes, evidence, tester)
    proposals = reconcile(drafts_of(chosen), given.standing, tester)
    unread = {case.correction for case, read in outcomes.items() if case.has_words and case.trusted and not read.rule}
    results = verdicts(given, evidence, proposals, tester, unread)
    # Of several mistakes in one correction, the one that is in doubt is told of.
    told_of = {case.correction: outcomes[case] for case in sorted(outcomes, key=lambda case: not outcomes[case].rule)}
    return Lessons(
        proposals,
        [explained(each, told_of[each.correction]) if each.correction in told_of else each for each in results],
        given.corrections_only,
    )


def _policy(given: LearnerInput, evidence: Evidence) -> Policy:
    prompts = dict.fromkeys(
        run.instructions for run in [*(each.wrong for each in given.demonstrations), *given.episodes[-20:]]
    )
    tools = given.graph.tools if given.graph else {}
    descriptions = {name: tool.description for name, tool in tools.items() if tool.description}
    return Policy([given.policy, *prompts], descriptions, {*tools, *(moment.tool for moment in evidence.moments)})


def _suggested(given: LearnerInput, evidence: Evidence, tester: PatchTester) -> Iterator[Candidate]:
    """A model's patch stands for the mistakes of its correction that it meets."""
    for correction, patch, quotes in ((each.correction, each.patch, each.quotes) for each in given.suggestions):
        met = [case for case in evidence.cases if case.correction == correction and tester.handles(patch, case)]
        if met:
            yield Candidate(
                "", (), False, 0, dict.fromkeys(met, 1.0), suggestion=patch, is_stated=bool(quotes), quotes=quotes
            )


def _stated(
    cases: Sequence[Case], evidence: Evidence, policy: Policy, outcomes: dict[Case, Outcome], progress: Progress
) -> list[Candidate]:
    rules, spoken = [], set()
    for case in (case for case in cases if case.is_about(REPLY)):
        if rule := forbidden_words(case, evidence):
            rules.append(rule)
            spoken.add(case.correction)
    told = [
        case
        for case in cases
        if case.source == "correction" and case.moments and (case.has_words or case.is_about(FINISH))
    ]
    for done, case in enumerate(told):
        progress("Reading corrections", done, len(told))
        if not case.is_about(REPLY) and (case.trusted or case.correction not in spoken):
            outcomes[case] = outcome = stated.read(case, evidence, policy)
            rules += filter(None, [outcome.rule])
    return rules


def _skipped_look_ups(
    chosen: Sequence[Candidate], outcomes: Mapping[Case, Outcome], evidence: Evidence, tester: PatchTester
) -> list[Candidate]:
    """The requirements that keep an agent from getting past the rules in notes, where no other rule does that."""
    wanted = [
        each
        for case, outcome in outcomes.items()
        if case.has_words and outcome.rule and not outcome.rule.fires_if_unknown
        for each in look_ups.skipped(outcome.rule, case, outcome.reader, evidence)
    ]
    found: list[Candidate] = []
    patches = [draft.proposal.patch for draft in drafts_of(chosen)] if wanted else []
    for each in sorted(wanted, key=lambda each: len(each.clauses)):
        calls = [moment for case in each.credit for moment in case.moments]
        if not all(any(tester.intervenes(patch, call) for patch in patches) for call in calls):
            found.append(each)
            patches += [draft.proposal.patch for draft in drafts_of([each])]
    return found


def _note_search(rules: Sequence[Candidate], calls: Mapping[str, ToolCalls]) -> None:
    """Every tool with a mistake was searched; but a rule that is stated for another tool did not have to be found."""
    searched = sum(bool(each.ledger.rows) for each in calls.values())
    known = {rule.idea for rule in rules if rule.is_stated}
    for rule in rules:
        rule.search_size = 1 if rule.idea in known else max(rule.search_size, 1) * searched
        rule.is_tested = calls[rule.tool].good.bit_count() > 1


def _settled(cases: Sequence[Case], rules: Sequence[Candidate], tester: PatchTester) -> dict[Case, float]:
    """The mistakes that stated rules account for need no other explanation."""
    patches = [draft.proposal.patch for draft in drafts_of(rules)]
    settled = {}
    for case in cases if patches else ():
        shares = [
            share
            for moment, share in case.moments.items()
            if any(tester.intervenes(patch, moment) for patch in patches)
        ]
        if shares and (not case.trusted or any(tester.handles(patch, case) for patch in patches)):
            settled[case] = max(shares)
    return settled


def _without_guesses(
    rules: Sequence[Candidate], evidence: Evidence, policy: Policy, outcomes: dict[Case, Outcome]
) -> Iterator[Candidate]:
    """A rule that rests on edits with no words is kept only if nothing unrelated explains them as well."""
    for rule in rules:
        reported = [case for case in rule.credit if case.source in ("correction", "tool_error", "example")]
        edits = [case for case in reported if case.trusted and len(case.moments) == 1 and case.source == "correction"]
        if not edits or edits != reported:
            yield rule.stated() if edits else rule
        elif len(edits) == 1:
            outcomes[edits[0]] = outcome = stated.read(edits[0], evidence, policy)
            if outcome.rule:
                yield outcome.rule if outcome.rule.quotes else rule.stated()
        elif (outcome := stated.read_together(edits, evidence)).doubt == stated.TIE:
            outcomes.update(dict.fromkeys(edits, outcome))
        else:
            yield rule.stated()
