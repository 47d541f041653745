"""All that is known about one patch version, checked and replayed afresh."""

from typing import Any, NamedTuple

from anneal.govern.checks import boundary_cases
from anneal.govern.evaluation import Evaluation
from anneal.model.patch import Example
from anneal.model.version_diff import ChangedField, changed_fields, predecessor
from anneal.model.versions import Version
from anneal.services import answer_evidence, audit_log
from anneal.services.answer_evidence import AnswerEvidence
from anneal.services.assessments import Assessment, assess, evaluation_of
from anneal.services.consequences import Consequence, consequences_of
from anneal.services.correction_links import CorrectionLinks, Flag
from anneal.services.live_stops import left_out_of_replay
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import graphs, patches


class PatchDetails(NamedTuple):
    assessment: Assessment
    boundary_cases: list[Example]
    history: list[dict[str, Any]]
    """The audit entries of all the patch's versions."""
    evaluation: Evaluation | None
    flag: Flag | None
    consequences: list[Consequence]
    earlier: Version | None
    """The version that `changes` are from."""
    changes: list[ChangedField]
    answers: AnswerEvidence | None
    left_out: str | None
    """What the replay could not see."""

    def to_data(self) -> dict[str, Any]:
        return self.assessment.to_data() | {
            "provenance": self.assessment.version.provenance.to_data(),
            "boundary_cases": [case.to_data() for case in self.boundary_cases],
            "history": self.history,
            "evaluation": self.evaluation and self.evaluation.to_data(),
            "flag": self.flag and self.flag.to_data(),
            "answers": self.answers and self.answers.to_data(),
            "left_out": self.left_out,
            "consequences": [each.to_data() for each in self.consequences],
            "changes": self.earlier and {"from": self.earlier.key, "fields": [each.to_data() for each in self.changes]},
        }


def patch_details(tx: WorkspaceTransaction, name: str) -> PatchDetails:
    [assessment] = assess(tx, [version := patches.find(tx, name)])
    cases = boundary_cases(version.patch, graphs.current(tx)) if assessment.scorecard.little_history else []
    flag = CorrectionLinks(tx).flag(version)
    history, evaluation = audit_log.entries(tx, version), evaluation_of(tx, version)
    earlier = predecessor(version, patches.versions_of(tx, version.id))
    changes = changed_fields(earlier.patch, version.patch) if earlier else []
    consequences, answers = consequences_of(tx, version), answer_evidence.of_version(tx, version)
    left_out = left_out_of_replay(tx, [version.patch])
    return PatchDetails(assessment, cases, history, evaluation, flag, consequences, earlier, changes, answers, left_out)
