"""Assessing a patch: the findings of the checks, its replay over history, and its scorecard."""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, NamedTuple

from anneal.govern.checks import Rivals, check, with_predecessors
from anneal.govern.evaluation import Evaluation
from anneal.govern.replay import (
    CorrectedEpisode,
    Impact,
    Replay,
    Scorecard,
    Trials,
    evidence_of,
    executor_for,
    replay,
    run_examples,
    scorecard,
)
from anneal.govern.replay.evidence import Marks
from anneal.govern.upkeep.merges import SOURCE
from anneal.govern.upkeep.proof import Prover
from anneal.learn.evidence.tools import read_only_tools
from anneal.model.documents import Located
from anneal.model.findings import Finding
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.progress import Progress, quiet
from anneal.model.trajectory import trajectory_of
from anneal.model.versions import APPROVED, ENFORCED, UNDECIDED, PatchStatus, Version, lasting
from anneal.services.correction_links import NO_SUPPORT, CorrectionLinks, Flag
from anneal.services.corrections import demonstrations
from anneal.services.grounds import Grounds, GroundsReader, is_self_contained
from anneal.services.unlocked import Transactions
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import corrections, episodes, evaluations, graphs, marks, patches, recent
from anneal.store.database import chunks, now

MIN_EPISODES_FOR_WORKERS = 5000  # with fewer, starting the workers takes longer than it saves
MAX_WORKERS = 8
STORED_TOGETHER = 50  # assessments in one turn at the write lock
EPISODES_FOR_LOOK_UPS = 300  # enough to see how the tools behave


@dataclass(frozen=True)
class Assessment:
    version: Version
    findings: Sequence[Finding]
    impact: Impact
    scorecard: Scorecard
    grounds: Grounds

    @property
    def objections(self) -> list[str]:
        """Why `approve --all-passing` would leave the patch pending."""
        return [finding.message for finding in errors(self.findings)] + list(self.scorecard.objections)

    @property
    def next_steps(self) -> list[str]:
        """What a reviewer can do about a patch that the gate holds back, each with its command."""
        card, key = self.scorecard, self.version.key
        if card.passes or self.version.status != PatchStatus.PENDING or errors(self.findings) or card.made_up:
            return []
        steps = [f"Judge the calls that it would stop: anneal mark {key}"] if card.evidence.unmarked else []
        if card.guesses:
            steps.append(f"If the guessed clause is what you mean, approve it by name: anneal approve {key}")
        if card.basis == "inferred":
            steps.append(f"Watch it without enforcing it: anneal approve {key} && anneal rollout {key} --shadow")
        return steps

    def to_data(self) -> dict[str, Any]:
        return self.version.to_data() | self._results() | {"next_steps": self.next_steps}

    def stored(self) -> dict[str, Any]:
        """What is kept with the version. `renewal.as_of_now` tells whether it still holds."""
        return self._results() | {"grounds": self.grounds._asdict(), "at": now()}

    def _results(self) -> dict[str, Any]:
        return {
            "passes": not self.objections,
            "objections": self.objections,
            "findings": [finding.to_data() for finding in self.findings],
            "impact": self.impact.to_data(),
            "scorecard": self.scorecard.to_data(),
        }


def errors(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def effective(versions: Sequence[Version]) -> list[Patch]:
    """The patches that would be in force with all of `versions` at 100%, in bundle order."""
    latest = {version.id: version for version in versions}
    superseded = {old for version in latest.values() for old in version.patch.supersedes if old != version.id}
    return [version.patch for version in versions if latest[version.id] is version and version.id not in superseded]


def approved_patches(tx: WorkspaceTransaction) -> list[Patch]:
    return effective(lasting(patches.having(tx, APPROVED)))


def bundles_of(versions: Sequence[Version]) -> list[list[Patch]]:
    """What is in force with all of these; and then in runs that the latest successors have yet to reach."""
    found = [effective(versions)]
    while len(found[-1]) < len(versions):
        standing = {patch.id: patch for patch in found[-1]}
        replaced = [version for version in versions if standing.get(version.id) != version.patch]
        coming = [v for v in versions if v.status != PatchStatus.ACTIVE and any(map(v.replaces, replaced))]
        if not (latest := {v.seq for v in coming if not any(other.replaces(v) for other in coming)}):
            break
        found.append(effective(versions := [version for version in versions if version.seq not in latest]))
    return found


def active_patches(tx: WorkspaceTransaction) -> list[Patch]:
    return effective(patches.having(tx, [PatchStatus.ACTIVE]))


def enforced(tx: WorkspaceTransaction) -> list[Version]:
    """The versions that are released to some runs or to all, less the emergency blocks."""
    return lasting(patches.having(tx, ENFORCED))


def findings_for(
    candidates: Sequence[Patch], approved: Sequence[Patch], graph: Graph | None, progress: Progress = quiet
) -> list[Finding]:
    """Run the static checks, and each candidate's own examples."""
    failed_examples = [finding for patch in candidates for finding in run_examples(patch, graph)]
    return [*check(candidates, approved, graph, progress=progress), *failed_examples]


def findings_beside(
    candidates: Sequence[Patch], bundles: Sequence[Sequence[Patch]], graph: Graph | None, progress: Progress = quiet
) -> list[Finding]:
    """`bundles` is from `bundles_of`. A fault that ends with a rollout that is under way is a warning."""
    found = findings_for(candidates, bundles[0], graph, progress)
    # One that another candidate supersedes can still be released without it.
    hidden = {id for p in candidates for id in p.supersedes if id != p.id}.intersection(p.id for p in candidates)
    if len(rest := [p for p in candidates if p.id in hidden or hidden.isdisjoint(p.supersedes)]) < len(candidates):
        more = findings_beside(rest, bundles, graph, progress)
        found += [finding for finding in more if hidden.intersection(finding.patches) and finding not in found]
    passing = with_predecessors(candidates, bundles, graph, found)
    return [*found, *(replace(finding, check="unsafe_mix", severity="warning") for finding in passing)]


def findings_beside_approved(tx: WorkspaceTransaction, candidates: Sequence[Patch]) -> list[Finding]:
    return findings_beside(candidates, _approved_bundles(tx), graphs.current(tx), tx.progress)


def findings_of_workspace(tx: WorkspaceTransaction) -> tuple[int, list[Finding]]:
    """Of a written graph, all that is approved, and all that awaits a decision; and how many patches those are."""
    graph, approved = graphs.current(tx), approved_patches(tx)
    waiting = [version.patch for version in patches.having(tx, UNDECIDED)]
    found = check([], [], graph) if graph and not graph.mined else []
    for candidates in filter(None, (approved, waiting)):
        found += findings_beside_approved(tx, candidates)
    distinct = {(finding.check, finding.patches, finding.message): finding for finding in found}
    return len(approved) + len(waiting), sorted(distinct.values(), key=lambda finding: finding.severity)


def _approved_bundles(tx: WorkspaceTransaction) -> list[list[Patch]]:
    return bundles_of(lasting(patches.having(tx, APPROVED)))


def findings_alone(tx: WorkspaceTransaction, versions: Sequence[Version]) -> list[list[Finding]]:
    """For each version, what approving it by itself would find, and its conflicts with pending patches."""
    beside = _beside(tx, ())
    return [_findings_together(tx, [version], *beside)[0] for version in versions]


def _beside(tx: WorkspaceTransaction, ids: Collection[str]) -> tuple[list[list[Patch]], Graph | None, Rivals]:
    """What candidates with these ids are checked against."""
    bundles, graph = _approved_bundles(tx), graphs.current(tx)
    pending = [version.patch for version in patches.having(tx, [PatchStatus.PENDING]) if version.id not in ids]
    return bundles, graph, Rivals(pending, bundles[0], graph)


def _findings_together(
    tx: WorkspaceTransaction,
    versions: Sequence[Version],
    bundles: list[list[Patch]],
    graph: Graph | None,
    rivals: Rivals,
) -> list[list[Finding]]:
    findings = findings_beside([version.patch for version in versions], bundles, graph, tx.progress)
    each = [[finding for finding in findings if version.id in finding.patches] for version in versions]
    for version, own in zip(versions, each, strict=True):
        if version.status in UNDECIDED and not any(finding.check == "existence" for finding in errors(own)):
            own += rivals.of(version.patch)
    return each


def with_places(findings: Sequence[Finding], files: Sequence[Located]) -> list[Finding]:
    """Give each finding the `file:line` of the last of its patches that came from a file."""
    by_id: Mapping[str, Located] = {located.patch.id: located for located in files}
    blamed = [next((by_id[id] for id in reversed(finding.patches) if id in by_id), None) for finding in findings]
    return [replace(f, place=where.place) if where else f for f, where in zip(findings, blamed, strict=True)]


def policy_changes(tx: WorkspaceTransaction, versions: Sequence[Version]) -> dict[str, date]:
    """For each patch that was learned from a change of policy, the day of that change."""
    days = {stored.id: day for stored in corrections.every(tx) if (day := stored.correction.since)}
    found = {version.id: [days[id] for id in version.provenance.corrections if id in days] for version in versions}
    return {id: max(changes) for id, changes in found.items() if changes}


def look_ups(tx: WorkspaceTransaction, candidates: Sequence[Patch]) -> frozenset[str]:
    """The tools that are declared, or seem, to change nothing."""
    bodies = recent.bodies(tx, recent.newest_and(tx, EPISODES_FOR_LOOK_UPS, ()))
    runs = (trajectory_of(json.loads(body), tx.settings.error_pattern) for body in bodies)
    graph = graphs.current(tx)
    named = {tool for patch in candidates for tool in (*patch.rule.tools, patch.rule.target) if tool}
    return read_only_tools(runs, graph, named.union(graph.tools if graph else ()))


def replay_history(
    tx: WorkspaceTransaction,
    candidates: Sequence[Patch],
    since: Mapping[str, date],
    workers: int | None = None,
    scheduler: str | None = None,
    rows: Sequence[int] | None = None,
    trials: Trials | None = None,
    read_only: frozenset[str] | None = None,
    removed: Collection[str] = (),
) -> Replay:
    """Play the stored episodes, or these rows of them, under what is approved, with the candidates and without."""
    baseline = [patch for patch in approved_patches(tx) if patch not in candidates]
    total = episodes.count(tx) if rows is None else len(rows)
    if workers is None and scheduler is None and total > MIN_EPISODES_FOR_WORKERS:
        workers = min(os.cpu_count() or 1, MAX_WORKERS)
    corrected = {shown.wrong.id: CorrectedEpisode(shown.step, shown.right, shown.since) for shown in demonstrations(tx)}
    with executor_for(workers, scheduler) as executor:
        return replay(
            candidates,
            baseline,
            graphs.current(tx),
            episodes.bodies(tx) if rows is None else recent.bodies(tx, rows),
            removed=removed,
            corrected=corrected,
            since=since,
            error_pattern=tx.settings.error_pattern,
            read_only=look_ups(tx, candidates) if read_only is None else read_only,
            trials=trials,
            executor=executor,
            total=total,
            progress=tx.progress,
        )


def evaluation_of(tx: WorkspaceTransaction, version: Version) -> Evaluation | None:
    """The latest evaluation of exactly this version."""
    if not (stored := evaluations.latest(tx, version)):
        return None
    evaluation, released = Evaluation(**stored), {each.key for each in enforced(tx)}
    then = {key for keys in evaluation.patches.values() for key in keys}
    if released <= then and released.issuperset(evaluation.patches["released"]):
        return evaluation
    return replace(evaluation, notes=[*evaluation.notes, "The released patches have changed since."])


def evaluation_objections(tx: WorkspaceTransaction, version: Version) -> list[str]:
    """Why a version that awaits a decision does not meet the gate's `evaluation` setting."""
    demand = tx.settings.gate.evaluation
    if demand == "optional" or version.status not in UNDECIDED:
        return []
    if not (evaluation := evaluation_of(tx, version)):
        return ["it has not been evaluated, and the gate asks for that"]
    losses = evaluation.losses() if demand == "no_worse" else []
    return [f"in its evaluation {' and '.join(losses)}, and the gate asks that it be no worse"] if losses else []


class History(NamedTuple):
    """The replay that scorecards are taken on."""

    impacts: Mapping[str, Impact]
    trials: Trials
    read_only: frozenset[str]


def history_for(tx: WorkspaceTransaction, versions: Sequence[Version], also: Sequence[str] = ()) -> History:
    """Of the newest episodes, those that are cited, corrected or marked, and those in `also`."""
    cited = {id for version in versions for id in version.provenance.episodes}
    cited |= {str(stored.correction.wrong) for stored in corrections.every(tx)}
    marked = marks.MarkReader(tx)
    cited |= {episode for version in versions for episode, _ in marked.of(version)} | set(also)
    rows = recent.newest_and(tx, tx.settings.scorecard_episodes, cited)
    candidates = [version.patch for version in versions]
    trials, read_only = Trials(), look_ups(tx, candidates)
    found = replay_history(tx, candidates, policy_changes(tx, versions), rows=rows, trials=trials, read_only=read_only)
    return History(found.each, trials, read_only)


def _scorecard(
    tx: WorkspaceTransaction, version: Version, history: History, marked: Marks, graph: Graph | None, flag: Flag | None
) -> Scorecard:
    patch, origin = version.patch, version.provenance
    evidence = evidence_of(patch.rule, history.trials, marked, origin.episodes, any_state=bool(patch.requires))
    impact, gate = history.impacts[version.id], tx.settings.gate
    card = scorecard(patch, origin, impact, evidence, graph=graph, read_only=history.read_only, gate=gate)
    unsupported = [NO_SUPPORT] if flag and not flag.supported else []
    return replace(card, objections=[*card.objections, *evaluation_objections(tx, version), *unsupported])


def assess(
    tx: WorkspaceTransaction, versions: Sequence[Version], history: History | None = None, *, together: bool = True
) -> list[Assessment]:
    """Judge versions of distinct patches beside all that is approved: as if approved `together`, or each by itself."""
    if not versions:
        return []
    ids = {version.id for version in versions}
    findings = _findings_together(tx, versions, *_beside(tx, ids)) if together else findings_alone(tx, versions)
    weighed = weigh(tx, versions, history, together=together)
    return [replace(assessment, findings=own) for assessment, own in zip(weighed, findings, strict=True)]


def weigh(
    tx: WorkspaceTransaction, versions: Sequence[Version], history: History | None = None, *, together: bool = True
) -> list[Assessment]:
    """As `assess`, but without the findings."""
    if not versions:
        return []
    graph = graphs.current(tx)
    history, marked = history or history_for(tx, versions), marks.MarkReader(tx)
    flags, reader = CorrectionLinks(tx).flags(versions), GroundsReader(tx)
    of_the_set: dict[str, Any] = {}
    if len(versions) > 1:
        of_the_set |= {"findings": None} if together else {}
        of_the_set |= {} if all(map(is_self_contained, versions)) else {"evidence": None}
    assessments = [
        Assessment(
            version,
            [],
            history.impacts[version.id],
            _scorecard(tx, version, history, marked.of(version), graph, flags.get(version.key)),
            reader.of(version)._replace(**of_the_set),
        )
        for version in versions
    ]
    if not any(version.provenance.source == SOURCE for version in versions):
        return assessments
    prover = Prover(approved_patches(tx), graph)
    return [_as_merge(each, prover) if each.version.provenance.source == SOURCE else each for each in assessments]


def _as_merge(assessment: Assessment, prover: Prover) -> Assessment:
    """A merge does nothing that its parts do not do already, so a proof of that takes the place of the gate."""
    proved = prover.is_equivalent(assessment.version.patch)
    objections = [] if proved else ["it is not proved to decide as the patches that it would replace do now"]
    return replace(assessment, scorecard=replace(assessment.scorecard, objections=objections))


def store_assessments(db: Transactions, results: Sequence[tuple[Version, dict[str, Any]]]) -> None:
    """Each, unless another has been stored since its version was read. One that is outdated by now shows as that."""
    for some in chunks(results, STORED_TOGETHER):
        with db.writing() as tx:
            for version, assessment in some:
                if patches.find(tx, version.key).assessment == version.assessment:
                    patches.set_assessment(tx, version, assessment)


def assess_and_store(
    db: Transactions, versions: Sequence[Version], history: History | None = None, *, together: bool = True
) -> list[Assessment]:
    """As `assess`, on a snapshot. Nothing is decided on a stored assessment, so it need not be current to be kept."""
    if not versions:
        return []
    with db.reading() as tx:
        read = [patches.find(tx, version.key) for version in versions]
        assessments = assess(tx, read, history, together=together)
    store_assessments(db, [(each.version, each.stored()) for each in assessments])
    return assessments
