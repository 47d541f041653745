"""The conditions that a person's words may mean, at the call that they were said of.

A reading is true at the wrong call, or rests on a fact that was not looked up there. It gains for each word that it
accounts for, and loses for all that it adds unasked. History chooses among readings, and can make one lose, but it
cannot bring in a fact that the words leave out.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.evaluator import holds
from anneal.conditions.values import is_number
from anneal.learn.evidence.moments import Evidence, Moment
from anneal.learn.priors.costs import prior
from anneal.learn.priors.mentions import Account, Mentions
from anneal.learn.priors.note import Note
from anneal.learn.priors.schemas import Schemas
from anneal.learn.search.interpretations import Interpretation, Part, go_together, is_plain, tests_what_is_set
from anneal.learn.terms.grammar import Grammar
from anneal.learn.terms.paths import Paths, sample
from anneal.learn.terms.predicates import Form, Predicate, opposite
from anneal.learn.terms.table import TruthTable
from anneal.learn.weights import WEIGHTS as W

SAMPLE = 24  # other calls in which terms are looked for
POOL = 50  # predicates that are evaluated on the history, of those that fit the words best
FEW = 3
YEARS = 1000  # days
NEAR = 3  # times a limit
BEAM = 8
LONGEST = 4  # clauses
MANY_TASKS = 20  # with this many good tasks, an exception that none of them needs is probably no exception
_CIRCUMSTANCES = (Form.LABEL, Form.FLAG, Form.AFFIX, Form.CLASS, Form.PRESENCE)
"""The forms in which a note limits its rule to some cases."""


class Reader:
    """Reads one note, or the absence of one, about some wrong calls of one tool."""

    def __init__(
        self,
        table: TruthTable,
        wrong: Sequence[Moment],
        good: int,
        evidence: Evidence,
        note: Note,
        pointed: Sequence[c.Expr] = (),
        shown: Sequence[Any] = (),
        suspect: int = 0,
    ) -> None:
        """With no `wrong` call, as for a sentence of the policy, the words are read against the `suspect` rows."""
        self.table, self.good, self.note, self._evidence, self.wrong = table, good, note, evidence, wrong
        self._shown = shown
        self.wanted = table.where(set(wrong).__contains__) | suspect
        self.has_words = bool(note.words or note.figures or pointed)
        self.mentions = Mentions(note, table.tool, (wrong or table.moments)[0].facts, evidence.labels, pointed)
        self._firm = (
            good & table.where(lambda moment: moment.firm)
            | table.where(set(evidence.excused).__contains__) & ~self.wanted
        )
        self._unlabelled = table.where(lambda moment: moment.is_unlabelled) & ~self.wanted

    @cached_property
    def grammar(self) -> Grammar:
        others = [self.table.moments[row] for row in sample(self.table.moments, SAMPLE)]
        paths = Paths(list(dict.fromkeys([*self.wrong[:SAMPLE], *others])))
        grammar = Grammar(
            self.table,
            self.wanted,
            paths,
            paths.terms,
            Schemas(self.table.tool, self._evidence.graph),
            self._evidence.labels,
            self.note,
        )
        if not self.has_words:
            return replace(grammar, note=None)
        grammar = replace(
            grammar,
            relevance=self.mentions.relevance,
            is_named=self.mentions.is_named,
            is_spelled_out=self.mentions.is_spelled_out,
        )
        self.mentions.note_numbers(grammar.numbers(), self._shown)
        return grammar

    def part(self, expr: c.Expr, account: Account, cost: float, predicate: Predicate | None = None) -> Part:
        return Part(expr, account, cost, *self.table.split(expr), predicate)

    @cached_property
    def named(self) -> list[tuple[Predicate, Account, float]]:
        """The predicates that the words name, with their costs, the best first."""
        found = []
        for predicate in self.grammar.predicates():
            account = self.mentions.of(predicate) if self.has_words else Account()
            if not self.has_words or (account.naming and account.loss <= W.name and self._is_named(predicate, account)):
                cost = prior(predicate, self.table.tool, self._evidence.looks).cost
                if predicate.form == Form.LABEL and account.naming and "category" not in predicate.terms[0].says:
                    cost -= W.relation * (predicate.terms[0].origin != "context")  # the words say that it is one
                found.append((predicate, account, cost))
        return sorted(found, key=lambda each: each[2] - each[1].score)

    def _is_named(self, predicate: Predicate, account: Account) -> bool:
        """Some sum of unnamed numbers fits any history, and the length of some list fits any small number."""
        operands = [part for term in predicate.terms if isinstance(term.expr, c.Arith) for part in term.parts]
        if not all(self.mentions.of_term(part).gains for part in operands):
            return False
        is_turned = predicate.figure and predicate.figure.bound and not _passes_its_limit(predicate)
        if is_turned and not self.mentions.of_term(predicate.terms[0]).gains:
            return False
        if predicate.figure and (term := predicate.terms[0]).cue == "count" and term.origin != "args":
            return bool(self.mentions.of_term(term).naming or term.label)
        return not all(map(self.note.is_dismissed, account.naming))

    @cached_property
    def pool(self) -> list[Part]:
        parts: dict[c.Expr, Part] = {}
        unseen: dict[c.Expr, Part] = {}
        alike: Counter[object] = Counter()
        for predicate, account, cost in self.named:
            if len(parts) >= POOL or (self.has_words and account.score - cost < -W.unneeded):
                break
            if alike[frozenset(account.naming), predicate.loop] >= BEAM and self.has_words:
                continue  # the other words need room too
            if predicate.expr not in parts and all(
                holds(predicate.expr, each.facts) is not False for each in self.wrong
            ):
                part = self.part(predicate.expr, account, cost, predicate)
                if self._is_vacuous(part):
                    continue
                if not self.is_unseen(part):
                    parts[part.expr] = part
                    alike[frozenset(account.naming), predicate.loop] += 1
                elif self.has_words and len(unseen) < POOL // 2 and self._may_be_unseen(part, predicate):
                    unseen[part.expr] = part
        found = list(parts.values())
        return sorted([*found, *self._of_one_member(found), *unseen.values()], key=lambda part: -part.score)

    def is_unseen(self, part: Part) -> bool:
        """Whether it is unknown at the wrong call, as a fact is that was not looked up."""
        return bool(self.wanted & ~part.true)

    def rests_on_unseen(self, reading: Interpretation) -> bool:
        return any(map(self.is_unseen, reading.said))

    def _may_be_unseen(self, part: Part, predicate: Predicate) -> bool:
        """With no wrong call to bear it out, a test must be plain, and named by more than a number or the tool."""
        is_named = any(self.mentions.of_term(leaf).gains for leaf in predicate.leaves) or bool(predicate.values)
        is_named &= not all(map(self.mentions.is_expected, part.account.naming))
        has_its_value = not part.account.has_unnamed_value or bool(self.good & part.false)
        return is_named and has_its_value and part.score > 0 and is_plain(predicate)

    def is_untested(self, reading: Interpretation) -> bool:
        """Whether neither the wrong call nor the others bear out one of its tests."""
        return any(
            self.tasks_in(self.good & (part.true | part.false)) < FEW or (not part.true and self._is_far_fetched(part))
            for part in filter(self.is_unseen, reading.said)
        )

    def _is_far_fetched(self, part: Part) -> bool:
        """Whether it compares two facts, which may be unrelated, or has a limit that no value comes near."""
        match part.predicate:
            case Predicate(c.Compare(op, term, c.Const(int(limit) | float(limit))), Form.THRESHOLD) as predicate:
                looser = c.Compare(op, term, c.Const(limit / NEAR if op.startswith(">") else limit * NEAR))
                return not self.table.split(replace(predicate, body=looser).expr)[0]
        return part.predicate is not None and len(part.predicate.terms) > 1

    def _is_vacuous(self, part: Part) -> bool:
        """Whether it says nothing, being true of every call. One on a value or a limit that the note names does."""
        predicate = part.predicate
        if predicate and predicate.figure and self._is_out_of_range(predicate):
            return True
        if predicate and predicate.loop and predicate.op == "!=" and part.account.has_unnamed_value:
            usual = self.table.split(predicate.loop.over(c.Fold.ANY, opposite(predicate.body)))[0]
            return not usual & self.good  # "other than the usual" needs a value that is usual
        if part.false or not predicate or (predicate.values and not part.account.has_unnamed_value):
            return False
        if _passes_its_limit(predicate) and is_plain(predicate) and self.mentions.of_term(predicate.terms[0]).naming:
            return False
        return part.true.bit_count() > (FEW if len(predicate.terms) == 2 else 4 * FEW)

    def _is_out_of_range(self, predicate: Predicate) -> bool:
        """Whether a span of time runs backwards, or is of quite another size than the period it is held against."""
        term, body = predicate.terms[0], predicate.body
        if not (term.unit == "day" and term.parts and isinstance(body, c.Compare) and isinstance(body.right, c.Const)):
            return False
        limit = body.right.value if is_number(body.right.value) else 0
        spans = self.mentions.values(term)
        return bool(spans) and all(is_number(days) and not 0 <= days < max(YEARS, 100 * limit) for days in spans)

    def _of_one_member(self, parts: Sequence[Part]) -> Iterator[Part]:
        """Two tests that one and the same member of a list meets."""
        tests = [
            (part, part.predicate)
            for part in parts
            if part.predicate and part.predicate.loop and part.predicate.fold == c.Fold.ANY
        ]
        for (first, one), (second, other) in combinations(tests[: 3 * BEAM], 2):
            if one.loop is other.loop and go_together(first, second, of_one_member=True):
                both = replace(
                    one,
                    body=c.both(one.body, other.body),
                    terms=(*one.terms, *other.terms),
                    figure=one.figure or other.figure,
                )
                if all(holds(both.expr, moment.facts) is True for moment in self.wrong):
                    part = self.part(both.expr, first.account + second.account, first.cost + second.cost - W.step, both)
                    extra = [
                        each
                        for each, rest in ((first, second), (second, first))
                        if not self.good & rest.true & ~part.true
                    ]
                    yield replace(
                        part,
                        cost=part.cost + self._asides([first, second]) + self._excess(extra, part.false, is_alone=True),
                    )

    def readings(self, starts: Sequence[Interpretation]) -> list[Interpretation]:
        """The best first. Each start is what the correction shows, and may be narrowed by what the words name."""
        found = [self.scored(start) for start in starts if start.shown]
        frontier = list(starts)
        for _ in range(LONGEST if self.has_words else 2):
            longer = {
                (id(each.shown), frozenset((*each.said, part))): replace(each, said=(*each.said, part))
                for each in frontier
                for part in self.pool
                if self._may_extend(each, part)
            }
            scored = sorted(map(self.scored, longer.values()), key=lambda each: -each.score)
            found += scored
            # One that stops good calls may be the start of the right one, so the best by its words goes on too.
            by_words = sorted(scored, key=lambda each: -each.words_score)
            frontier = list(dict.fromkeys([*scored[:BEAM], *by_words[:BEAM]]))
        return sorted((each for each in found if each.score > -math.inf), key=lambda each: -each.score)

    def _may_extend(self, reading: Interpretation, part: Part) -> bool:
        """Each of several clauses must earn its place by words of its own, and not only by fitting the history."""
        if tests_what_is_set(part, reading) or not all(go_together(part, other) for other in reading.parts):
            return False
        parts = (*reading.parts, part)
        if len(parts) > 1 and (unseen := list(filter(self.is_unseen, parts))):
            # A clause that is never true spares the good calls whatever stands beside it, and so does a contradiction.
            is_left_out = any(each.predicate and each.predicate.form == Form.NOT_CALLED for each in parts)
            if reading.shown or is_left_out or not all(each.true for each in unseen):
                return False
        if not (self.has_words and reading.parts):
            return True
        whole = sum((each.account for each in parts), Account()).score
        rests = [
            (each, sum((other.account for other in parts if other is not each), Account()))
            for each in (*reading.said, part)
        ]
        return all(whole - rest.score > (0 if self._is_exception(each) else each.cost - W.step) for each, rest in rests)

    def _is_exception(self, part: Part) -> bool:
        predicate = part.predicate
        is_exempting = predicate and predicate.op == "!=" and predicate.form in _CIRCUMSTANCES
        return bool(is_exempting) and any(self.note.follows(word, "exception") for word in part.account.naming)

    def unmet_exception(self, reading: Interpretation) -> Part | None:
        """An exception that the note makes and the reading does not. Without it the rule would stop too much."""
        for part in filter(self._is_exception, self.pool):
            if self.is_unseen(part) and not self.rests_on_unseen(reading):
                continue
            words = [word for word in part.account.naming if not self.note.is_anecdote(word)]
            values = part.predicate.values if part.predicate else ()
            spared = {word for value in values for word in self.mentions.of_label(value).naming}
            unmet = [word for word in words if word.text not in reading.account.gains]
            # A reading that speaks of some "order" does not thereby spare the "rush order".
            is_left_out = any(word in spared and self.note.follows(word, "exception") for word in unmet)
            if words and part.score > 0 and (unmet == words or is_left_out):
                return part
        return None

    def stretches_a_limit(self, reading: Interpretation) -> bool:
        """Whether it holds a sum against a limit that the note sets on one of its parts, and that the call keeps."""
        for part in reading.said:
            if not ((mine := part.predicate) and mine.figure and isinstance(mine.terms[0].expr, c.Arith)):
                continue
            for plain, account, cost in self.named:
                is_plainer = plain.terms[0] in mine.terms[0].parts and account.score - cost > part.score
                if is_plainer and (plain.figure, plain.op) == (mine.figure, mine.op):
                    return any(holds(plain.expr, moment.facts) is False for moment in self.wrong)
        return False

    def rows(self, parts: Sequence[Part]) -> tuple[int, int]:
        """Where all of them are true, and where one is false."""
        true, false = self.table.everything, 0
        for part in parts:
            true, false = true & part.true, false | part.false
        return true, false

    def tasks_in(self, rows: int) -> int:
        return self.table.tasks_in(rows, 2 * MANY_TASKS)

    def scored(self, reading: Interpretation) -> Interpretation:
        parts = reading.parts
        account, (true, false) = sum((part.account for part in parts), Account()), self.rows(parts)
        score = account.score - sum(part.cost for part in parts) - W.conjunction * (len(parts) - 1)
        if stopped := (true & self.good).bit_count():
            score -= (
                W.disturbance * math.log(1 + stopped)
                + W.contradicted * stopped / ((true | false) & self.good).bit_count()
            )
        elif not false & self.good and (judged := (true | false) & self._unlabelled):
            # Most calls are right even where nobody has said so.
            score -= W.contradicted * max(0, (true & judged).bit_count() / (judged.bit_count() + 2) - 0.25)
        score += W.support * math.log(1 + self.tasks_in(false & self.good))
        score -= W.loose_figure * len(self.mentions.loose_figures(account))
        needless = [
            part for part in reading.said if not self.good & ~true & self.rows([p for p in parts if p is not part])[0]
        ]
        score -= self._case_values(reading.said) + W.unseen * self.rests_on_unseen(reading)
        if len(parts) > 1:
            score -= self._asides(reading.said)
            score -= self._excess(needless, false, is_alone=not reading.shown and len(needless) == len(parts))
        return replace(reading, account=account, score=-math.inf if true & self._firm else score)

    def _case_values(self, parts: Sequence[Part]) -> float:
        """The loss for singling out a value that only this case had, where the note goes on to state a rule."""
        picked = [part.predicate for part in parts if part.predicate and part.predicate.values]
        words = [self.mentions.of_label(each.values[0]).naming for each in picked]
        has_rule = not all(map(self.note.is_anecdote, self.note.words))
        return W.unnamed * has_rule * sum(bool(each) and all(map(self.note.is_anecdote, each)) for each in words)

    def _asides(self, parts: Sequence[Part]) -> float:
        """The loss for clauses on a value that the note names only in telling of the case."""
        named = [part for part in parts if part.predicate and part.predicate.values and part.account.naming]
        return W.unnamed * sum(all(map(self.note.is_anecdote, part.account.naming)) for part in named)

    def _excess(self, needless: Sequence[Part], tested: int, *, is_alone: bool) -> float:
        """The loss for clauses that history does not need. Where it needs none, the best of them is the rule itself."""
        sureness = min(1, math.log(1 + self.tasks_in(tested & self.good)) / math.log(MANY_TASKS))
        main = max(needless, key=lambda part: part.score, default=None) if is_alone else None
        loss = 0.0
        for part in (part for part in needless if part is not main):
            words, predicate = part.account.naming, part.predicate
            if not self.has_words:
                loss += W.unneeded * sureness
            elif predicate and predicate.figure and predicate.figure.is_limit and predicate.figure.token in words:
                continue
            elif (
                all(map(self.note.is_anecdote, words))
                or part.account.loss >= W.cue
                or not (predicate and predicate.form in _CIRCUMSTANCES)
            ):
                loss += max(part.score, 0) + W.tie + W.loose_figure * bool(predicate and predicate.figure)
            elif not self._is_exception(part):
                loss += max(part.score, 0) * sureness + W.conjunction
        return loss


def _passes_its_limit(predicate: Predicate) -> bool:
    """Whether it is true on the far side of a number that the note gives as a limit."""
    bound = "upper_bound" if predicate.op.startswith(">") else "lower_bound"
    return predicate.figure is not None and predicate.figure.bound == bound
