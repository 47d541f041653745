"""The page of one correction: the rule that it teaches, the calls that this would stop, and the decision on it."""

from typing import Any

from fastapi import Response

from anneal.model.adjustments import adjustables
from anneal.model.progress import Progress
from anneal.model.versions import PatchStatus
from anneal.server.pages.jobs import in_background, jobs_of, working
from anneal.server.pages.patch_jobs import stops_job
from anneal.server.pages.patch_review import checked, review_of
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import catalog, corrections, lessons, teaching
from anneal.services.jobs import Job
from anneal.services.renewal import outdated_parts
from anneal.services.unlocked import JobTransactions

routes = PageRouter()


@routes.page("/corrections/{key}")
def correction_page(request: PageRequest) -> Response:
    return show_correction(request, request.key)


def show_correction(request: PageRequest, id: str) -> Response:
    """A link or a form from before an edit leads to the correction as it is now.

    A form that comes back is shown at once, since a page of progress would lose what was typed in it.
    """
    with request.reading() as tx:
        id = teaching.standing_id(tx, id)
    learning = _learning(request, id)
    with request.reading() as tx:
        stored = corrections.find(tx, id)
        if learning and (learning.is_running or not stored.verdict) and not request.form:
            return working(request, tx, learning, "Working out the rule", "Corrections")
        moment = teaching.corrected_moment(tx, stored.correction)
        rules = teaching.rules_of(tx, stored, moment)
        rule = next((each for each in rules if each.version.id == request.query("rule")), rules[0] if rules else None)
        stops = rule and stops_job(request, tx, rule.version)
        if stops and not stops.result and not request.form:
            return working(request, tx, stops, "Finding the calls that the rule would stop", "Corrections")
    checks = checked(request, rule.version.key) if rule and rule.version.status == PatchStatus.PENDING else None
    version = checks.versions[0] if checks else rule and rule.version
    with request.reading() as tx:
        if checks and checks.is_renewing and outdated_parts(checks.versions[0]) != ["episodes"] and not request.form:
            return working(request, tx, Job(None, "Checking and replaying"), "Checking the rule", "Corrections")
        return request.render(
            "correction.html",
            tx,
            stored=stored,
            call=moment and moment.call,
            rule=rule,
            version=version,
            **review_of(request, tx, version, catalog.with_versions(tx, version.key)[1]) if version else {},
            closed=[] if rule else teaching.closed_rules(tx, stored),
            others=[each.version for each in rules if each is not rule],
            alternatives=teaching.alternatives(rule.version, moment) if rule and rule.is_own and moment else [],
            stops=stops and stops.result,
            adjustables=adjustables(version.patch) if version else [],
            choices=teaching.choices(stored.correction, moment) if moment else [],
        )


def _learning(request: PageRequest, id: str) -> Job[Any] | None:
    """Starts it, if the correction has no verdict. Its patches are its author's, whoever looks at it first."""
    with request.reading() as tx:
        stored, name = corrections.find(tx, id), ("learn", tx.process, id)
        process = tx.process
    job = jobs_of(request).get(name)
    if stored.verdict:
        return job
    if job and job.result:  # it was withdrawn since, and has been given again
        jobs_of(request).discard(name)

    def work(progress: Progress) -> lessons.Learned:
        return lessons.learn_patches(JobTransactions(request.workspace, process, stored.author, progress), id)

    return in_background(request, name, work)
