"""The learner's one entry point."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from anneal.conditions import tree as c
from anneal.learn.evidence.collection import gather
from anneal.learn.evidence.moments import Case, Evidence, Moment
from anneal.learn.evidence.tool_calls import ToolCalls, ground_of
from anneal.learn.lessons import LearnerInput, Lessons
from anneal.learn.priors.hints import Hints
from anneal.learn.reconcile.drafts import drafts_of
from anneal.learn.reconcile.existing_patches import PatchTester, reconcile, verdicts
from anneal.learn.search.cover import Candidate, CaseIndex
from anneal.learn.search.guards import learn_guards
from anneal.learn.search.rewrites import learn_rewrites
from anneal.learn.terms.clauses import PLAIN
from anneal.learn.terms.table import TruthTable
from anneal.learn.terms.vocabulary import vocabulary
from anneal.model.effects import REWRITES, EffectKind
from anneal.model.patch import Patch
from anneal.model.progress import Progress, quiet


def learn(material: LearnerInput, progress: Progress = quiet) -> Lessons:
    """Propose the patches that the material calls for and that do not stand already.

    The rules are found afresh from all the evidence, and only then compared with the standing patches. So the same
    material gives the same lessons, and learning twice proposes nothing the second time.
    """
    evidence = gather(material)
    bench = PatchTester(material, evidence)
    policies: dict[date | None, list[Case]] = defaultdict(list)
    for case in evidence.cases:
        policies[case.since].append(case)
    chosen: list[Candidate] = []
    for since in sorted(policies, key=lambda since: since or date.min, reverse=True):
        cases = policies[since]
        grounds = dict(_grounds(material, evidence, cases, since, progress))
        rivals = [each for given in material.suggestions for each in _suggested(given.patch, grounds, bench)]
        settled: dict[Case, float] = {}
        chosen += learn_rewrites(grounds, cases, [each for each in rivals if each.rewrite], settled)
        chosen += learn_guards(grounds, [each for each in rivals if not each.rewrite], settled)
    proposals = reconcile(drafts_of(chosen), material.standing, bench)
    return Lessons(proposals, verdicts(material, evidence, proposals, bench))


def _grounds(
    material: LearnerInput, evidence: Evidence, cases: Sequence[Case], since: date | None, progress: Progress
) -> Iterator[tuple[str, ToolCalls]]:
    moments: dict[str, list[Moment]] = defaultdict(list)
    for moment in evidence.moments:
        moments[moment.tool].append(moment)
    about: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        for tool in {moment.tool for moment in case.moments}:
            about[tool].append(case)
    for done, tool in enumerate(sorted(moments)):
        progress("Weighing the calls of each tool", done, len(moments))
        table = TruthTable(tool, moments[tool])
        hints = Hints(tool, (case.note for case in about[tool]), material.graph)
        yield (
            tool,
            ground_of(vocabulary(table, CaseIndex(table, about[tool]).rows, hints), evidence, about[tool], since),
        )
    progress("Weighing the calls of each tool", len(moments), len(moments))


def _suggested(patch: Patch, grounds: Mapping[str, ToolCalls], bench: PatchTester) -> Iterator[Candidate]:
    """A suggestion as a candidate: it pays for each of its tests what the learner pays for a plain one."""
    rule = patch.rule
    mine = [ground for tool, ground in grounds.items() if tool in rule.tools]
    credit: dict[Case, float] = {}
    disturbed: set[str | None] = set()
    for ground in mine:
        rows = ground.table.where(lambda moment: bench.intervenes(patch, moment))
        if rows & ground.firm or (rows & ground.good).bit_count() > ground.tolerance:
            return
        disturbed |= {moment.episode for moment in ground.table.at(rows & ground.good)}
        credit |= {case: share for case, share in ground.ledger.credit(rows).items() if bench.handles(patch, case)}
    rewrite = patch.do.to_data() if rule.effect in REWRITES else None
    if any(case.episode for case in credit) and (rule.when != c.TRUE or rule.effect == EffectKind.REQUIRE or rewrite):
        tests = sum(len(part.operands) - 1 for part in c.walk(rule.when) if isinstance(part, c.And | c.Or)) + 1
        cost = PLAIN * max(1, tests - bool(rewrite))
        yield Candidate(rule.tools[0], (), rule.fires_if_unknown, cost, credit, len(disturbed), rewrite, (), patch)
