"""The look-ups that a rule's facts come from. An agent that skips one must not get past the rule for that."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from anneal.conditions import tree as c
from anneal.conditions.evaluator import holds
from anneal.conditions.facts import Facts, Log, Step
from anneal.conditions.values import UNKNOWN
from anneal.learn.evidence.moments import Case, Evidence, Moment
from anneal.learn.search.conjunctions import all_of
from anneal.learn.search.cover import Candidate
from anneal.learn.search.readings import Reader
from anneal.learn.terms.paths import reads_history

TRIED = 4  # calls at which each look-up is taken away in turn
MOST_BORROWED = 12  # answers of each look-up


def borrowed(wrong: Moment, evidence: Evidence) -> list[Moment]:
    """The wrong call as it would be after a look-up that it could have made, with the answers that other runs got."""
    found = []
    for tool in sorted(evidence.looks - {wrong.tool, *(step.tool for step in wrong.history)}):
        fitting = [
            each
            for each in evidence.calls_of(tool)
            if each.episode and each.call.succeeded and each.args and each.args.keys() <= wrong.args.keys()
        ]
        for each in fitting[-MOST_BORROWED:]:
            history = Log([*wrong.history, Step(tool, each.args, each.call.result)])
            found.append(Moment(wrong.call, replace(wrong.facts, args=wrong.args | each.args, history=history), ""))
    return found


def behind(clauses: Sequence[c.Expr], reader: Reader) -> list[c.Past]:
    """The earlier calls without which some clause is unknown, each as a test that it was made."""
    joined = [
        replace(past, question=c.Query.CALLED)
        for past, term in reader.grammar.paths.look_ups.items()
        if not term.loop and past.tool != reader.table.tool
    ]
    found: dict[str, c.Past] = {}
    for clause in clauses:
        true, false = reader.table.split(clause)
        for moment in reader.table.at(true | false)[:TRIED] if reads_history([clause]) else ():
            for past in joined:
                if holds(past, moment.facts) is True and holds(clause, _without(past.tool, moment)) is UNKNOWN:
                    found.setdefault(past.tool, past)
    return list(found.values())


def _without(tool: str, moment: Moment) -> Facts:
    return replace(moment.facts, history=Log([step for step in moment.history if step.tool != tool]))


def left_out(clauses: Sequence[c.Expr], reader: Reader) -> list[c.Past]:
    """Those of them that the wrong call came without."""
    return [past for past in behind(clauses, reader) if reader.wanted & ~reader.table.split(past)[0]]


def is_answered(clauses: Sequence[c.Expr], reader: Reader) -> bool:
    """Whether the look-ups settle the clauses at each good call that made them, which the rule would else refuse."""
    true, false = reader.table.split(all_of(clauses))
    unknown = reader.good & ~(true | false) & _recorded(reader)
    return not (unknown and unknown & reader.table.split(all_of(behind(clauses, reader)))[0])


def _recorded(reader: Reader) -> int:
    return reader.table.where(lambda moment: moment.episode is not None)


def to_ask_for(clauses: Sequence[c.Expr], case: Case, reader: Reader, evidence: Evidence) -> c.Past | None:
    """The one look-up that would have shown the wrong call to be wrong, unless good runs find that out otherwise."""
    match [past for past in left_out(clauses, reader) if case.missing in (None, past.tool)]:
        case [past] if case.missing:
            return past
        case [past] if past.tool in evidence.looks:
            unseen = [clause for clause in clauses if reader.wanted & ~reader.table.split(clause)[0]]
            true, false = reader.table.split(all_of(unseen))
            return None if reader.good & (true | false) & ~reader.table.split(past)[0] else past
    return None


def skipped(rule: Candidate, case: Case, reader: Reader, evidence: Evidence) -> Iterator[Candidate]:
    """For a rule that does nothing where a fact is missing, a requirement of each look-up that the agent has skipped.

    It is a patch of its own, because it stops runs that skipped the look-up and were lucky, and the rule does not.
    """
    table = reader.table
    true, false = table.split(all_of(rule.clauses))
    recorded = _recorded(reader)
    occasion = tuple(clause for clause in rule.clauses if not reads_history([clause]))
    unknown = recorded & ~(true | false) & table.split(all_of(occasion))[0]
    for past in behind(rule.clauses, reader) if unknown else ():
        if past.tool in evidence.looks and (rows := unknown & ~table.split(past)[0]):
            evasions = replace(case, moments=dict.fromkeys(table.at(rows), 1.0), instead=None, missing=None)
            # `is_companion` knows such a patch by the words "skips `TOOL`".
            note = (
                f"Without it, an agent that skips `{past.tool}` gets past the rule that was learned from the same "
                f"correction, as {rows.bit_count():,} of {recorded.bit_count():,} recorded calls would have."
            )
            clauses = (*occasion, c.Not(past))
            yield Candidate(
                rule.tool, clauses, False, 0, {evasions: 1.0}, is_stated=True, quotes=rule.quotes, note=note
            )
