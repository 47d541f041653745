"""All the clauses that are worth trying on one tool where nobody has said what the rule is."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from anneal.conditions import tree as c
from anneal.learn.evidence.moments import Evidence
from anneal.learn.priors.costs import prior
from anneal.learn.priors.schemas import Schemas
from anneal.learn.terms.grammar import Grammar
from anneal.learn.terms.paths import Paths, sample
from anneal.learn.terms.predicates import Clause
from anneal.learn.terms.table import TruthTable
from anneal.learn.weights import WEIGHTS

SAMPLE = 120  # moments in which terms are looked for; every term found is then evaluated on all of them
MOST_TERMS = 70  # pairs of terms are tried, so this bounds the work for each moment
MOST_CLAUSES = 600


@dataclass(frozen=True, slots=True)
class Vocabulary:
    grammar: Grammar
    clauses: Sequence[Clause]
    """The cheapest first."""

    @property
    def table(self) -> TruthTable:
        return self.grammar.table

    def rank(self, clauses: Sequence[Clause]) -> int:
        """How many conditions of that length are as cheap, and so had as good a chance of being chosen."""
        return math.prod(bisect_right(self.clauses, each.cost, key=lambda other: other.cost) for each in clauses)


def vocabulary(table: TruthTable, suspect: int, evidence: Evidence) -> Vocabulary:
    rows = sample(table.moments, SAMPLE) if suspect else []
    paths, schemas = Paths([table.moments[row] for row in rows]), Schemas(table.tool, evidence.graph)
    terms = sorted(paths.terms, key=lambda term: (term.origin != "args", term.cost - len(term.seen) / (len(rows) or 1)))
    grammar = Grammar(table, suspect, paths, terms[:MOST_TERMS], schemas, {})
    priors = [(prior(each, table.tool, evidence.looks), each) for each in grammar.predicates()] if suspect else []
    clauses: dict[c.Expr, Clause] = {}
    for (cost, natural), predicate in sorted(priors, key=lambda pair: pair[0].cost)[:MOST_CLAUSES]:
        if (expr := predicate.expr) not in clauses:
            true, false = table.split(expr)
            cost -= WEIGHTS.tie * any(schemas.branches_on(term.expr) for term in predicate.terms)
            if suspect & ~false and true | false:
                clauses[expr] = Clause(expr, cost, natural, true, false, predicate.form)
    return Vocabulary(grammar, sorted(clauses.values(), key=lambda clause: clause.cost))
