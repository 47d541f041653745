"""The clauses that the sentences of a policy state."""

from collections.abc import Iterator

from anneal.learn.evidence.moments import Evidence
from anneal.learn.priors.policy import Policy
from anneal.learn.terms.predicates import Clause
from anneal.learn.terms.table import TruthTable


def policy_clauses(table: TruthTable, good: int, suspect: int, evidence: Evidence, policy: Policy) -> Iterator[Clause]:
    yield from ()
