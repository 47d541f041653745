"""What a correction shows without its words: that a call was left out, or that an argument is not what it should be."""

from collections.abc import Iterator
from dataclasses import replace

from anneal.conditions import tree as c
from anneal.conditions.values import is_number
from anneal.learn.evidence.moments import FINISH, Case, Moment
from anneal.learn.priors.mentions import Account
from anneal.learn.search.changes import Rewrite, fixes
from anneal.learn.search.interpretations import Interpretation, Part
from anneal.learn.search.readings import FEW, Reader
from anneal.learn.terms.predicates import Form, Predicate
from anneal.learn.terms.term import Kind
from anneal.learn.weights import WEIGHTS as W


def starts_of(case: Case, moment: Moment, reader: Reader) -> Iterator[Interpretation]:
    """Each of the ways to put it. The words may then narrow these."""
    if case.missing:
        for left_out in _left_out(case.missing, reader):
            for occasion in _occasions(moment, reader) if moment.tool == FINISH else [()]:
                yield Interpretation((*occasion, left_out), ())
    elif case.instead and (case.edited or not case.is_open):
        changes = list(fixes(case, moment, reader.grammar, every_trigger=True))
        yield from (Interpretation((_changed(change, reader),), (), change.do) for change in changes)
        if not (changes or case.edited):
            yield Interpretation((), ())
    else:
        yield Interpretation((), ())


def _left_out(tool: str, reader: Reader) -> Iterator[Part]:
    joined = {past: term for past, term in reader.grammar.paths.look_ups.items() if past.tool == tool}
    if reader.table.tool == FINISH or not joined:
        yield reader.part(c.Not(c.Past(c.Query.CALLED, tool)), Account({tool: W.pointed}), 0)
        return
    for past, term in joined.items():
        called = c.Not(replace(past, question=c.Query.CALLED))
        predicate = Predicate(called, Form.NOT_CALLED, (term,), loop=term.loop)
        account = reader.mentions.of(predicate)
        account.gain(tool, W.pointed)
        account.loss = 0
        # A check that has always said yes has to say yes.
        said_no = replace(predicate, body=c.Compare("!=", past, c.TRUE))
        is_check = not term.loop and term.kind == Kind.FLAG and not reader.table.split(said_no.expr)[0] & reader.good
        part = reader.part(predicate.expr, account, term.cost, predicate)
        if not reader.wanted & part.false:
            yield replace(part, expr=said_no.expr) if is_check else part


def _occasions(end: Moment, reader: Reader) -> Iterator[tuple[Part, ...]]:
    """A call that is missing at the end is owed for one that was made, most likely the last."""
    tools = list(dict.fromkeys(step.tool for step in reversed(end.history)))
    for rank, tool in enumerate(tools):
        yield (reader.part(c.Past(c.Query.CALLED, tool), reader.mentions.of_tool(tool), rank * W.margin),)
    if not tools:
        yield ()


def _changed(change: Rewrite, reader: Reader) -> Part:
    """The sign that an argument is wrong, with what the words say of the argument and its right value."""
    account, cost = Account({"edit": W.pointed}), 0.0
    for source in change.sources:
        cost += source.cost
        if not isinstance(source.expr, c.Const):
            account += reader.mentions.of_term(source) if reader.has_words and source.name else Account()
        elif isinstance(source.expr.value, str):
            account += reader.mentions.of_label(source.expr.value)
        elif is_number(source.expr.value):  # a number that nobody states as a rule is only this case's
            stated = [each for each in reader.note.figures if source.expr.value in (each.value, each.size)]
            cost += W.plain if any(not reader.note.is_anecdote(each.token) for each in stated) else W.pointed
        constants = [part.value for part in c.walk(source.expr) if isinstance(part, c.Const)]
        for figure in reader.note.figures:
            if any(value in constants for value in (figure.value, figure.value / 100, figure.size)):
                account.gain(
                    figure.token.text,
                    W.echo if reader.note.is_anecdote(figure.token) else W.figure,
                )
    if _is_meant_as_a_bound(change, reader):
        account.gain("relation", W.cue)
        account.naming |= {
            each.token for each in reader.note.figures if each.bound and each.token.text in account.gains
        }
    for name in change.do.get("set_args", ()):
        account += reader.mentions.of_argument(name)
    # "From any other value" is meant only where the words give the right one.
    is_sweeping = change.is_sweeping and not any(
        isinstance(s.expr, c.Const) and reader.mentions.is_named(str(s.expr.value)) for s in change.sources
    )
    cost += W.arbitrary * is_sweeping - W.tie * change.is_sweeping
    return reader.part(
        c.And(change.trigger) if len(change.trigger) > 1 else (*change.trigger, c.TRUE)[0], account, cost
    )


def _is_meant_as_a_bound(change: Rewrite, reader: Reader) -> bool:
    """Whether it acts on one side only, as the words ask, or as is safer where no good calls show the other side."""
    match change.trigger:
        case [c.Compare("<" | ">" as op, own, limit)]:
            at_the_limit = reader.table.split(c.Compare("==", own, limit))[0] & reader.good
            is_unshown = reader.tasks_in(at_the_limit) < FEW and "same" not in reader.note.cues
            return is_unshown or reader.note.forbids("upper_bound" if op == ">" else "lower_bound")
    return False
