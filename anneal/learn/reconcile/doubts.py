"""What to tell a person whose correction the learner would not guess at: what was understood, and the readings."""

from collections.abc import Sequence

from anneal.conditions import tree as c
from anneal.conditions.causes import causes
from anneal.conditions.english import Narrator
from anneal.conditions.printer import spell
from anneal.learn.lessons import CorrectionResult, Reading, RecordedCall
from anneal.learn.reconcile.drafts import patch_of
from anneal.learn.search.conjunctions import all_of
from anneal.learn.search.cover import Candidate
from anneal.learn.search.interpretations import Interpretation
from anneal.learn.search.readings import Reader
from anneal.learn.search.stated import Outcome, clauses_of, stops_many_good_calls
from anneal.learn.terms.term import with_plain_names
from anneal.model.english import statements

MOST_CALLS = 2  # shown for each reading
MOST_WORDS = 8


def explained(result: CorrectionResult, outcome: Outcome) -> CorrectionResult:
    reader, readings = outcome.reader, outcome.readings
    best = readings[0] if readings and (outcome.rule or _is_in_the_words(readings[0], reader)) else None
    gains = best.account.gains if best else {}
    loose = [figure.token.written for figure in reader.mentions.loose_figures(best.account)] if best else []
    idle = [token.written for token in reader.note.words if token.text not in gains and reader.mentions.is_idle(token)]
    possible = [each for each in readings if each.said and not outcome.rule]
    worthy = [each for each in possible if _is_in_the_words(each, reader)]
    worthy = worthy or [each for each in possible if _sets_the_call_apart(each, reader)]
    offered = [_reading(each, worthy, reader) for each in worthy]
    doubt = outcome.doubt
    if doubt and not offered and ";" not in doubt:  # what follows a semicolon is advice
        doubt += "; name the deciding field in the note, or give `when`"
    return CorrectionResult(
        result.correction,
        result.covered_by,
        None if result.covered_by else doubt or result.reason,
        result.contradicts,
        _understood(best) if best else [],
        [*loose, *idle][:MOST_WORDS],
        [] if result.covered_by else offered,
    )


def _is_in_the_words(reading: Interpretation, reader: Reader) -> bool:
    """A reading that adds more than the note names is there only for want of a better one."""
    if reader.rests_on_unseen(reading) and not reader.is_untested(reading) and reading.score < 0:
        return False
    return not reader.has_words or reading.account.score > sum(part.cost for part in reading.said)


def _sets_the_call_apart(reading: Interpretation, reader: Reader) -> bool:
    """Whether it is true of the wrong call, and false of nearly all the good ones."""
    spares_some = bool(reader.rows(reading.parts)[1] & reader.good)
    return spares_some and not (stops_many_good_calls(reading, reader) or reader.rests_on_unseen(reading))


def _understood(reading: Interpretation) -> list[str]:
    narrator, found = Narrator([part.expr for part in reading.parts]), []
    for part in reading.parts:
        if words := [
            token.written for token in sorted(part.account.naming, key=lambda token: token.place) if token.written
        ]:
            found.append(f'"{" ".join(dict.fromkeys(words))}": {narrator.claim(part.expr)}')
    return found


def _reading(reading: Interpretation, everyone: Sequence[Interpretation], reader: Reader) -> Reading:
    when = with_plain_names(all_of(clauses_of(Interpretation((), reading.said))))
    rule = Candidate(reader.table.tool, clauses_of(reading), False, 0, {}, rewrite=reading.rewrite)
    sentence = " ".join(map(str, statements(patch_of(rule, [rule.tool], []).rule)[:1]))
    return Reading(spell(when), sentence, _differences(when, reading, everyone, reader))


def _differences(
    when: c.Expr, reading: Interpretation, everyone: Sequence[Interpretation], reader: Reader
) -> list[RecordedCall]:
    """Real calls that this reading takes and another does not, and then the reverse."""
    mine, found = reader.rows(reading.parts)[0], []
    others = [reader.rows(other.parts)[0] for other in everyone if other is not reading] or [reader.wanted]
    for matches in (True, False):
        rows = 0
        for theirs in others:
            rows |= mine & ~theirs if matches else theirs & ~mine
        for moment in [each for each in reader.table.at(rows) if each.episode][-1:]:
            text = "; ".join(cause.text for cause in causes(when, moment.facts))
            found.append(
                RecordedCall(str(moment.episode), moment.call.index, f"`{moment.tool}`, where {text}", matches)
            )
    return found[:MOST_CALLS]
