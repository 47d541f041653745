"""What a note forbids beyond what the wrong call did."""

from dataclasses import replace

from anneal.conditions import tree as c
from anneal.conditions.evaluator import holds
from anneal.learn.search.interpretations import Interpretation, Part
from anneal.learn.search.readings import BEAM, POOL, Reader
from anneal.learn.terms.predicates import Form
from anneal.learn.weights import WEIGHTS as W


def widened(reader: Reader, reading: Interpretation) -> Interpretation:
    """Add what the words forbid as well, though the wrong call did not do it: other values, or a second demand."""
    reading = replace(reading, said=tuple(_with_other_values(reader, part, reading) for part in reading.said))
    if reading.shown or len(reading.said) != 1:
        return reading
    [first] = reading.said
    for predicate, account, cost in reader.named[:POOL]:
        new = {
            word
            for word in account.naming
            if word.text not in first.account.gains and not reader.note.is_anecdote(word)
        }
        gain = (first.account + account).score - first.account.score - cost
        is_listed = any(reader.note.are_listed(word, other) for word in new for other in first.account.naming)
        if (
            is_listed
            and gain > W.enough - W.conjunction
            and not account.loss
            and all(holds(predicate.expr, m.facts) is False for m in reader.wrong)
        ):
            other = reader.part(predicate.expr, account, cost, predicate)
            if (
                not reader.good & ~other.false
                and reader.tasks_in(reader.good) >= BEAM
                and not other.facts <= first.facts
            ):
                either = reader.part(
                    c.Or((first.expr, other.expr)), first.account + account, first.cost, first.predicate
                )
                return replace(reading, said=(either,), account=either.account)
    return reading


def _with_other_values(reader: Reader, part: Part, reading: Interpretation) -> Part:
    predicate = part.predicate
    if not (predicate and predicate.form == Form.LABEL and predicate.op == "==" and len(predicate.terms) == 1):
        return part
    [term], [value] = predicate.terms, predicate.values
    values, words, account = [value], set(reader.mentions.of_label(value).naming), part.account
    others = [each for each in reading.parts if each is not part]
    for label in 2 * reader.grammar.labels(term):  # twice, since one may be listed beside another that comes later
        named = reader.mentions.of_label(label)
        if (
            label in values
            or named.loss
            or not any(reader.note.are_listed(a, b) for a in named.naming - words for b in words)
        ):
            continue
        wider = replace(predicate, body=c.Compare("in", term.expr, c.Items(tuple(map(c.Const, [*values, label])))))
        candidate = reader.part(wider.expr, account + named, part.cost, predicate)
        if reader.rows([candidate, *others])[0] & reader.good == reader.rows([part, *others])[0] & reader.good:
            part, account, words = candidate, candidate.account, words | named.naming
            values.append(label)
    return part
