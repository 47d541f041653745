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
    return [past for past in behind(clauses, reader) if not _holds_at_wrong_call(past, reader)]


def is_answered(clauses: Sequence[c.Expr], reader: Reader) -> bool:
    """Whether the look-ups settle the clauses at each good call that made them, which the rule would else refuse."""
    true, false = reader.table.split(all_of(clauses))
    unknown = reader.good & ~(true | false) & _recorded(reader)
    return not (unknown and unknown & reader.table.split(all_of(behind(clauses, reader)))[0])


def _recorded(reader: Reader) -> int:
    return reader.table.where(lambda moment: moment.episode is not None)


def _holds_at_wrong_call(test: c.Expr, reader: Reader) -> bool:
    return not reader.wanted & ~reader.table.split(test)[0]


def asking_first(rule: Candidate, case: Case, reader: Reader, evidence: Evidence) -> Candidate | None:
    """The rule as a requirement of the one look-up that would have shown the wrong call to be wrong.

    None where there is no such look-up, or good runs find the facts out otherwise.
    """
    pasts = [past for past in left_out(rule.clauses, reader) if case.missing in (None, past.tool)]
    if len(pasts) != 1:
        return None
    [past] = pasts
    known = tuple(clause for clause in rule.clauses if _holds_at_wrong_call(clause, reader))
    test = all_of([clause for clause in rule.clauses if clause not in known])
    true, false = reader.table.split(test)
    known_otherwise = reader.good & (true | false) & ~reader.table.split(past)[0]
    if case.missing or (past.tool in evidence.looks and not known_otherwise):
        return replace(rule, clauses=known, asks_for=(past, test))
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
