"""The page of one patch version. Its evidence is the stored assessment, which is renewed if it is outdated."""

from typing import Any

from fastapi import Response

from anneal.errors import InputError
from anneal.govern.checks import boundary_cases
from anneal.govern.evaluation import plot
from anneal.graphs.drawing import svg
from anneal.model.adjustments import adjustables
from anneal.model.documents import as_yaml
from anneal.model.versions import RELEASED, PatchStatus, Version
from anneal.server.pages import patch_forms
from anneal.server.pages.chart import chart
from anneal.server.pages.jobs import working
from anneal.server.pages.patch_jobs import question_job, stops_job
from anneal.server.pages.patch_review import checked, review_of
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import READER, PageRouter
from anneal.server.pages.try_box import as_typed, box_for
from anneal.services import answer_evidence, audit_log, catalog, explanations, renewal
from anneal.services.assessments import evaluation_of
from anneal.services.correction_diffs import compare, corrections_behind
from anneal.services.correction_links import CorrectionLinks
from anneal.services.dry_runs import DryRun, try_call
from anneal.services.graphs import current_graph
from anneal.services.live_stops import left_out_of_replay
from anneal.services.rollouts import rollout_status
from anneal.services.samples import sample
from anneal.services.workspace import WorkspaceTransaction

routes = PageRouter()
RUNS_SHOWN = 10


@routes.page("/patches/{key}")
def patch_page(request: PageRequest) -> Response:
    return _show(request, None)


def _show(request: PageRequest, tried: DryRun | None) -> Response:
    """A form that comes back is shown at once, since a page of progress would lose what was typed in it."""
    with request.reading() as tx:
        version, _ = catalog.with_versions(tx, request.key)
        stops = stops_job(request, tx, version) if request.query("stops") else None
        if stops and stops.is_running and not request.form:
            return working(request, tx, stops, "Finding the calls that it would stop", "Patches")
        asking = question_job(request, tx, version) if request.query("ask") else None
        if asking and asking.is_running and not request.form:
            return working(request, tx, asking, "Looking for a question", "Patches")
    checks = checked(request, request.key)
    with request.reading() as tx:
        version, versions = catalog.with_versions(tx, request.key)
        [version] = renewal.as_of_now(tx, [version])
        graph = current_graph(tx)
        moment = sample(tx, version, graph)
        little_history = version.assessment and version.assessment["scorecard"]["little_history"]
        rollout = rollout_status(tx, version) if version.status in (*RELEASED, PatchStatus.ROLLED_BACK) else None
        page = request.number("runs", 1) or 1
        if not (touched := explanations.touched(tx, version.id, limit=RUNS_SHOWN + 1, skip=(page - 1) * RUNS_SHOWN)):
            request.require_first_page("runs")
        return request.render(
            "patch.html",
            tx,
            version=version,
            versions=versions,
            flag=CorrectionLinks(tx).flag(version),
            answers=answer_evidence.of_version(tx, version),
            left_out=left_out_of_replay(tx, [version.patch]),
            checks=checks,
            **review_of(request, tx, version, versions),
            **_origin(tx, version, request.number("correction", 1)),
            drawing=graph and svg(graph, [version.patch], focus=not request.query("graph")),
            cases=boundary_cases(version.patch, graph) if little_history else [],
            has_asked=asking and not (asking.is_running or asking.error),
            asked=asking and asking.result,
            stops=stops and stops.result,
            box=moment and box_for(moment, graph),
            tried=tried,
            adjustables=adjustables(version.patch),
            effect=patch_forms.effect_fields(version.patch),
            yaml=as_yaml(version.patch.to_data()),
            runs_page=page,
            runs_shown=RUNS_SHOWN,
            touched=touched,
            evaluation=(evaluation := evaluation_of(tx, version)),
            evaluation_plot=evaluation and plot(evaluation),
            rollout=rollout,
            chart=rollout and chart(rollout),
            history=audit_log.entries(tx, version),
        )


@routes.action("/patches/{key}/try", role=READER, back=patch_page)
def try_it(request: PageRequest) -> Response:
    with request.reading() as tx:
        version, _ = catalog.with_versions(tx, request.key)
        graph = current_graph(tx)
        if not (moment := sample(tx, version, graph)):
            raise InputError("this patch judges no call")
        patch = as_typed(version.patch, request.form)
        tried = try_call(tx, box_for(moment, graph).situation(request.form), [patch])
    return _show(request, tried)


def _origin(tx: WorkspaceTransaction, version: Version, number: int) -> dict[str, Any]:
    """One of the corrections behind the patch, of those whose episodes are still kept."""
    behind = corrections_behind(tx, version)
    number = max(1, min(number, len(behind)))
    return {"comparison": compare(tx, behind[number - 1]) if behind else None, "number": number, "of": len(behind)}
