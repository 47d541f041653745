"""The column-wise evaluation agrees with the reference evaluator on every clause that the learner thinks of."""

from anneal.conditions.evaluator import holds
from anneal.conditions.parser import parse
from anneal.conditions.printer import spell
from anneal.learn.evidence.collection import gather
from anneal.learn.lessons import LearnerInput
from anneal.learn.terms.table import TruthTable
from anneal.learn.terms.vocabulary import vocabulary
from tests.learn.test_history import hotel, shop


def test_clauses_mean_what_their_text_means():
    shown, history = hotel()
    evidence = gather(LearnerInput(history + shop(), shown))
    checked = 0
    for tool in ("book_room", "redirect_parcel"):
        table = TruthTable(tool, evidence.calls_of(tool))
        for clause in vocabulary(table, table.everything, evidence).clauses:
            answers = {moment: holds(parse(spell(clause.expr)), moment.facts) for moment in table.moments}
            assert table.at(clause.true) == [moment for moment, answer in answers.items() if answer is True]
            assert table.at(clause.false) == [moment for moment, answer in answers.items() if answer is False]
            checked += 1
    assert checked > 10
