"""The rule behind one correction, from the person's own words or edit; or else what stands in the way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from anneal.conditions import tree as c
from anneal.conditions.parser import parse
from anneal.conditions.values import is_number
from anneal.learn.evidence.moments import Case, Evidence, Moment
from anneal.learn.priors.mentions import Account
from anneal.learn.priors.note import Note
from anneal.learn.priors.policy import Policy
from anneal.learn.search import look_ups
from anneal.learn.search.cover import Candidate
from anneal.learn.search.interpretations import Interpretation, Part
from anneal.learn.search.readings import FEW, POOL, Reader
from anneal.learn.search.shown import starts_of
from anneal.learn.search.widening import widened
from anneal.learn.terms.paths import look_ups_of, reads_history
from anneal.learn.terms.predicates import Form, opposite
from anneal.learn.terms.table import TruthTable
from anneal.learn.weights import WEIGHTS as W

MOST_CALLS = 400  # of one tool, on which readings are compared; the scorecard replays the chosen one on more
MOST_STOPPED = 0.12  # of the good calls; successful runs do break rules, but not more often than this
MOST_READINGS = 3
MOST_SENTENCES = 6  # of the policy, that are tried where a note alone does not settle it
SURE_OF_LOOK_UPS = 30  # good calls that must all have made a look-up of a look-up before it is insisted on
REMARK = 2  # words, of a note too short to state a rule
TIE = "unrelated conditions fit equally well, and there is no note to choose among them"
UNTESTED = "the run had not looked up the fact in the note, and too few other calls show how to test it"


@dataclass
class Outcome:
    """A rule, or else the doubt and the best readings."""

    reader: Reader
    rule: Candidate | None = None
    doubt: str | None = None
    readings: list[Interpretation] = field(default_factory=list)

    @property
    def score(self) -> float:
        return self.readings[0].score if self.readings else -math.inf


def read(case: Case, evidence: Evidence, policy: Policy) -> Outcome:
    """What one mistake's words come to. Where they do not say which call was wrong, each suspect is tried."""
    suspects = sorted(case.moments, key=lambda moment: -case.moments[moment])
    tried = list({moment.tool: moment for moment in reversed(suspects[:MOST_READINGS])}.values())[::-1]
    outcome = max(
        (_read(case, [moment], evidence, case.note) for moment in tried), key=lambda each: (bool(each.rule), each.score)
    )
    if outcome.rule or case.when:
        return outcome
    note = outcome.reader.note
    if case.edited and len(note.words) <= REMARK and not note.figures and not any(r.said for r in outcome.readings):
        unaided = _read(case, list(case.moments), evidence, "")  # such as "wrong team", which states no rule
        if unaided.rule:
            return unaided
    [moment] = outcome.reader.table.at(outcome.reader.wanted)
    if outcome.reader.has_words and (imagined := look_ups.borrowed(moment, evidence)):
        wider = _read(case, [moment], evidence, case.note, imagined)
        if wider.doubt in (None, UNTESTED) and wider.reader.rests_on_unseen(wider.readings[0]):
            outcome = wider
    if outcome.rule or _states_a_rule(outcome.reader):
        return outcome  # it may be untrue of its call, and some sentence of a long policy fits any call
    # The note may only point at a rule that the policy spells out.
    said = {token.text for token in outcome.reader.note.words}
    sentences = sorted(
        policy.about(moment.tool), key=lambda each: -len(said & {token.text for token in Note(each.text).words})
    )
    helped = [
        (_read(case, [moment], evidence, f"{case.note}\n{each.text}"), each.text) for each in sentences[:MOST_SENTENCES]
    ]
    helped = sorted(
        (pair for pair in helped if pair[0].rule and _agrees(pair[0], outcome)), key=lambda pair: -pair[0].score
    )
    if not helped or any(best.readings[0].facts.isdisjoint(helped[0][0].readings[0].facts) for best, _ in helped):
        return outcome
    best, sentence = helped[0]
    assert best.rule
    best.rule.quotes = [*filter(None, [case.note]), sentence]
    return best


def _states_a_rule(reader: Reader) -> bool:
    """Whether the note gives a limit, or the very name of a field."""
    fields = {leaf.key for predicate, _, _ in reader.named for leaf in predicate.leaves}
    words = {word.text for word in reader.note.words if not reader.note.is_anecdote(word)}
    return any(figure.is_limit for figure in reader.note.figures) or bool(fields & words)


def _agrees(with_policy: Outcome, alone: Outcome) -> bool:
    """Whether the policy's rule is one that the note, if it names any fact, is about."""
    named = [each for each in alone.readings if each.account.naming and each.score > 0]
    return not named or any(each.facts & with_policy.readings[0].facts for each in named)


def read_together(cases: Sequence[Case], evidence: Evidence) -> Outcome:
    """What several edits of one tool come to, where none of them has words."""
    return _read(cases[0], [moment for case in cases for moment in case.moments], evidence, "")


def _read(
    case: Case, wrong: Sequence[Moment], evidence: Evidence, words: str, imagined: Sequence[Moment] = ()
) -> Outcome:
    table, good = _table(wrong, look_ups.borrowed(wrong[0], evidence) if case.when else imagined, case, evidence)
    shown = list(case.instead.args.values()) if case.instead and isinstance(case.instead.args, dict) else []
    shown += [abs(new - old) for new in shown for old in wrong[0].args.values() if is_number(new) and is_number(old)]
    reader = Reader(table, wrong, good, evidence, Note(words), [parse(fact) for fact in case.facts], shown)
    starts = list(starts_of(case, wrong[0], reader))
    if case.when:
        given = reader.part(parse(case.when), Account(), 0)
        starts = [Interpretation((), ())] if case.missing and reader.is_unseen(given) else starts
        readings = [reader.scored(replace(start, said=(given,))) for start in starts]
        readings.sort(key=lambda each: -each.score)
        if not readings or reader.wanted & given.false:
            return Outcome(reader, doubt="its condition is not true of the wrong call")
        return Outcome(reader, _candidate(readings[0], [], case, reader, evidence), readings=readings[:1])
    readings = _in_sight_first(_readings(starts, reader), reader)
    if readings and not case.edited:
        readings = _of_the_answer(readings[0], reader) or readings
    if case.is_open and ("forbid" not in reader.note.cues or any(map(_names_an_argument_value, reader.pool))):
        readings = [each for each in readings if any(map(_tests_an_argument, each.said))]  # others may be right
    distinct = _distinct([each for each in readings if not _is_blanket(each, reader)])
    if _doubt(distinct, reader) == TIE:  # a reading that also fits calls which were put right in another way loses
        edited = table.where(evidence.edited.__contains__) & ~reader.wanted
        distinct = [each for each in distinct if not reader.rows(each.parts)[0] & edited] or distinct
    if doubt := _doubt(distinct, reader):
        offered = _both_ways(distinct[0], reader) if doubt == UNTESTED else distinct
        return Outcome(reader, doubt=doubt, readings=offered[:MOST_READINGS])
    best = widened(reader, distinct[0])
    return Outcome(reader, _candidate(best, distinct[1:], case, reader, evidence), readings=[best])


def _readings(starts: Sequence[Interpretation], reader: Reader) -> list[Interpretation]:
    return [
        each
        for rank, each in enumerate(reader.readings(starts))
        if not reader.rests_on_unseen(each) or (rank < POOL and look_ups.is_answered(clauses_of(each), reader))
    ]


def _in_sight_first(readings: list[Interpretation], reader: Reader) -> list[Interpretation]:
    """That a reading is true at the wrong call, and hardly ever at a good one, is seldom chance."""
    lead = max((each.score for each in readings if not reader.rests_on_unseen(each)), default=-math.inf)
    if lead < W.enough:
        return readings
    return [each for each in readings if not reader.rests_on_unseen(each) or each.score > lead + W.figure]


def _of_the_answer(best: Interpretation, reader: Reader) -> list[Interpretation]:
    """Where a reading asks for a look-up, those of a note that goes on to say what the answer has to be."""
    asking = [part for part in best.parts if part.predicate and part.predicate.form == Form.NOT_CALLED]
    tools = {past.tool for past in look_ups_of([part.expr for part in asking])}
    if not (tools and reader.has_words and any(map(reader.is_unseen, reader.pool))):
        return []
    return [
        replace(each, score=each.score + W.unseen)  # that it was not looked up is the mistake
        for each in _readings([Interpretation((), ())], reader)[:POOL]
        if each.score + W.unseen >= W.enough
        and any(
            each.account.gains.get(word, 0) > W.name * W.synonym for word in _named(each) - {*asking[0].account.gains}
        )
        and reader.rests_on_unseen(each)
        and not tools.isdisjoint(past.tool for past in look_ups.left_out(clauses_of(each), reader))
    ]


def _named(reading: Interpretation) -> set[str]:
    return {word.text for word in reading.account.naming}


def _both_ways(reading: Interpretation, reader: Reader) -> list[Interpretation]:
    """A reading of one clause, and its opposite."""
    if len(reading.said) > 1:
        return [reading]
    [part] = reading.said
    turned = replace(part, expr=opposite(part.expr), true=part.false, false=part.true)
    return [reading, replace(reading, said=(turned,))]


def _tests_an_argument(part: Part) -> bool:
    return bool(part.predicate and any(leaf.origin == "args" for leaf in part.predicate.leaves))


def _names_an_argument_value(part: Part) -> bool:
    is_label = bool(part.predicate and part.predicate.form == Form.LABEL)
    return is_label and _tests_an_argument(part) and not part.account.has_unnamed_value


def _table(
    wrong: Sequence[Moment], imagined: Sequence[Moment], case: Case, evidence: Evidence
) -> tuple[TruthTable, int]:
    """The wrong calls, with the latest good and other calls of their tool; and which of them are good."""
    calls = [moment for moment in evidence.calls_of(wrong[0].tool) if moment not in wrong]
    good = [moment for moment in calls if moment.good and moment.counts_after(case.since)]
    others = [moment for moment in calls if not moment.good and not (case.since and moment.is_unlabelled)]
    kept = [*(moment for moment in good[:-MOST_CALLS] if moment.firm), *good[-MOST_CALLS:]]
    table = TruthTable(wrong[0].tool, [*wrong, *kept, *others[-MOST_CALLS // 2 :], *imagined])
    return table, table.where(set(kept).__contains__)


def _distinct(readings: Sequence[Interpretation]) -> list[Interpretation]:
    """The best reading for each set of facts, leaving out those that only add to a better one, or drop part of it."""
    found: list[Interpretation] = []
    for reading in readings[:400]:
        if not any(_is_variant(reading, better) for better in found):
            found.append(reading)
    return found


def _is_variant(reading: Interpretation, better: Interpretation) -> bool:
    if reading.rewrite != better.rewrite and not (reading.said or better.said):
        return False
    mine, theirs = (frozenset().union(*(part.facts for part in each.said)) for each in (reading, better))
    return mine <= theirs or theirs <= mine


def _doubt(readings: Sequence[Interpretation], reader: Reader) -> str | None:
    if not readings:
        return "the note names no fact of the wrong call" if reader.has_words else "no condition fits"
    best, *rivals = readings
    # History adds to a reading that the words call for. It does not make up for one that they hardly touch.
    if reader.has_words and best.words_score < (W.margin if best.score >= W.enough else W.enough):
        return "no condition accounts for the note"
    if stops_many_good_calls(best, reader):
        return "good runs often do the same; if the policy has changed, give `since`"
    if reader.has_words and best.score < W.enough and not reader.is_untested(best):
        return "no condition accounts for the note"
    if any(figure.is_limit for figure in reader.mentions.loose_figures(best.account)):
        return "no condition accounts for the number in the note"
    if reader.stretches_a_limit(best):
        return "the call keeps the limit in the note"
    if reader.unmet_exception(best):
        return "no condition accounts for the exception in the note"
    if reader.is_untested(best):
        return UNTESTED
    if _is_only_the_look_up(best, reader):
        return "the run left out a look-up that the note is about, but no condition on its answer fits the note"
    if reader.has_words and any(
        best.score - each.score < (W.tie if each.facts & best.facts else W.margin) for each in rivals
    ):
        return "the note can be read in several ways"
    if not reader.has_words and sum(math.exp(2 * (rival.score - best.score)) for rival in rivals) > 0.5:
        return TIE
    return None


def stops_many_good_calls(reading: Interpretation, reader: Reader) -> bool:
    true, false = (rows & reader.good for rows in reader.rows(reading.parts))
    return true.bit_count() > MOST_STOPPED * (true | false).bit_count()


def _is_only_the_look_up(reading: Interpretation, reader: Reader) -> bool:
    """Whether it asks for a look-up that neither the correction nor the note asks for, and leaves words over."""
    forms = {part.predicate and part.predicate.form for part in reading.said}
    if reading.shown or forms != {Form.NOT_CALLED} or not reader.note.cues.isdisjoint(("order", "looks")):
        return False
    return (
        sum(reader.mentions.is_idle(word) and word.text not in reading.account.gains for word in reader.note.words) > 1
    )


def _is_blanket(reading: Interpretation, reader: Reader) -> bool:
    """Whether it always puts a constant in place of a value, with nothing to show that this is meant."""
    if not reading.rewrite or reading.said or "expr" in str(reading.rewrite.get("set_args", "expr")):
        return False
    agreeing = reader.rows(reading.parts)[1] & reader.good & reader.table.where(lambda moment: bool(moment.episode))
    return not reading.account.naming and reader.tasks_in(agreeing) < FEW


def _candidate(
    best: Interpretation, rivals: Sequence[Interpretation], case: Case, reader: Reader, evidence: Evidence
) -> Candidate:
    clauses = clauses_of(best)
    true, _ = reader.rows(best.parts)
    candidate = Candidate(reader.table.tool, clauses, _insists(best, reader), 0, {case: 1.0}, rewrite=best.rewrite)
    candidate.disturbed, candidate.is_stated = (true & reader.good).bit_count(), True
    candidate.quotes = [case.note] if case.note else []
    if reader.rests_on_unseen(best) and (asking := look_ups.asking_first(candidate, case, reader, evidence)):
        return asking
    near = [each for each in rivals if each.rewrite == best.rewrite and best.score - each.score < W.figure]
    candidate.alternatives = [clauses_of(each) for each in near[:MOST_READINGS]]
    return candidate


def clauses_of(reading: Interpretation) -> tuple[c.Expr, ...]:
    """Its clauses, with the values that are ruled out of one fact in one list."""
    whole = [
        term for part in reading.parts for term in (part.expr.operands if isinstance(part.expr, c.And) else [part.expr])
    ]
    found: list[c.Expr] = []
    for clause in (clause for clause in whole if clause != c.TRUE):
        for place, earlier in enumerate(found):
            match earlier, clause:
                case c.Compare("!=" | "not in", a, c.Const(str()) | c.Items() as x), c.Compare(
                    "!=", b, c.Const(str()) as y
                ) if a == b:
                    found[place] = c.Compare("not in", a, c.Items((*(x.items if isinstance(x, c.Items) else [x]), y)))
                    break
        else:
            found.append(clause)
    return tuple(found)


def _insists(reading: Interpretation, reader: Reader) -> bool:
    """Whether the rule acts when a fact is missing. It does wherever good runs show that the facts are there."""
    true, false = reader.rows(reading.parts)
    if reading.rewrite:
        return False
    if reader.wanted & ~true or not reading.said:
        return True
    if reader.good & ~(true | false):
        return False
    clauses = [part.expr for part in reading.said]
    lookups = [part for clause in clauses for part in c.walk(clause) if isinstance(part, c.Lookup)]
    is_direct = not any(
        reads_history(c.parts(lookup)) or any(isinstance(p, c.Var) for p in c.walk(lookup)) for lookup in lookups
    )
    return is_direct or reader.good.bit_count() >= SURE_OF_LOOK_UPS
