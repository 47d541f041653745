"""The parts of a patch's page that read every episode, and so are worked out in the background."""

from typing import Any

from anneal.model.progress import Progress
from anneal.model.versions import Version
from anneal.server.pages.jobs import in_background
from anneal.server.pages.request import PageRequest
from anneal.services import marks, questions, teaching
from anneal.services.jobs import Job
from anneal.services.workspace import WorkspaceTransaction

STOPS_SHOWN = 3


def stops_job(request: PageRequest, tx: WorkspaceTransaction, version: Version) -> Job[dict[str, Any]]:
    def work(progress: Progress) -> dict[str, Any]:
        with request.workspace.reading(tx.process, progress=progress) as own:
            return marks.stops_of(own, version.key).to_data(STOPS_SHOWN)

    return in_background(request, ("stops", tx.process, version.key), work, basis=teaching.replay_grounds(tx, version))


def question_job(
    request: PageRequest, tx: WorkspaceTransaction, version: Version
) -> Job[questions.OpenQuestion | None]:
    def work(progress: Progress) -> questions.OpenQuestion | None:
        progress("Reading episodes", 0, None)
        with request.workspace.reading(tx.process, progress=progress) as own:
            return next(questions.questions(own, [version.key]), None)

    return in_background(
        request, ("question", tx.process, version.key), work, basis=teaching.replay_grounds(tx, version)
    )
