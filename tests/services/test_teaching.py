"""Learning from one correction, picking its facts and changing values, all without the write lock."""

import pytest

from anneal.errors import InputError, RefusedError
from anneal.model.adjustments import adjustables
from anneal.services import adjusting, assessments, catalog, corrections, lessons, marks, teaching, unlocked
from anneal.services.workspace import Workspace
from tests.services.test_marks import paid, start

TIER = "record(user=args.user).tier"


@pytest.fixture
def db(anneal):
    good = [paid(f"g{n}", 20 + n, "gold" if n % 2 else "basic", "success") for n in range(8)]
    anneal("ingest", anneal.write("runs.jsonl", [*good, paid("bad", 900, "trial", "failure")]))
    anneal("correct", "bad", "--step", 1, "--note", "Never pay an n over 500")
    with Workspace(anneal.workspace) as workspace:
        yield unlocked.JobTransactions(workspace, "default", "ann")


def only(db):
    with db.reading() as tx:
        [stored] = corrections.stored(tx)
        moment = teaching.corrected_moment(tx, stored.correction)
        return stored, moment, teaching.rules_of(tx, stored, moment)


def learned(db):
    lessons.learn_patches(db, only(db)[0].id)
    return only(db)[2][0].version


def pick(db, **picked):
    with db.writing() as tx:
        teaching.pick_facts(tx, only(db)[0].id, picked)


def test_picked_facts_replace_the_pending_rule_and_come_back_picked(db, anneal):
    first = learned(db)
    assert first.patch.when == "args.n > 500" and first.author == "ann" and first.assessment
    pick(db, **{TIER: ("is", "trial, lapsed")})
    second = learned(db)
    assert '"lapsed"' in second.patch.when and "args.n" not in second.patch.when
    assert anneal.statuses() == {first.key: "archived", second.key: "pending"}
    stored, moment, _ = only(db)
    picked = [(c.fact.name, c.test, c.text) for c in teaching.choices(stored.correction, moment) if c.is_picked]
    assert picked == [(TIER, "is", "trial, lapsed")]


def test_an_approved_rule_stays_when_its_correction_changes(db, anneal):
    anneal("approve", key := learned(db).key)
    pick(db, **{TIER: ("is", "trial")})
    learned(db)
    assert anneal.statuses()[key] == "approved"


@pytest.mark.parametrize(
    ("picked", "said"),
    [
        ({}, "tick at least one"),
        ({"args.other": ("", "")}, "tick at least one"),
        ({"args.n": ("over", "5,000")}, "is not true of the call"),
        ({"args.n": ("over", "$5")}, "is not a number"),
        ({"args.n": ("over", "")}, "give a value"),
        ({"args.n": ("starts", "9")}, "choose one of its tests"),
        ({"args.n": ("over", "5"), TIER: ("", "")}, "it has no test"),
    ],
)
def test_picks_that_make_no_rule_are_refused(db, picked, said):
    with pytest.raises(InputError, match=said):
        pick(db, **picked)


def test_a_changed_value_that_lets_the_corrected_call_through_is_told(db):
    version = learned(db)
    [limit] = adjustables(version.patch)
    assert not adjusting.adjust(db, version.key, {limit.name: "500"}).new
    adjusting.adjust(db, version.key, {limit.name: "1,000"})
    [rule] = only(db)[2]
    assert (rule.version.patch.when, rule.misses_step) == ("args.n > 1000", True)
    with pytest.raises(RefusedError, match="has proposed version 2 since"):
        adjusting.adjust(db, version.key, {limit.name: "7"})


def test_a_correction_withdrawn_while_it_is_learned_leaves_no_patch(db, anneal, monkeypatch):
    id, learn = only(db)[0].id, lessons.learn

    def overtaken(*given):
        with db.writing() as tx:
            corrections.withdraw(tx, id)
        return learn(*given)

    monkeypatch.setattr(lessons, "learn", overtaken)
    with pytest.raises(InputError, match="was withdrawn"):
        lessons.learn_patches(db, id)
    assert anneal.statuses() == {}


def test_marks_are_replayed_while_others_can_write(db, anneal, monkeypatch):
    start(anneal, paid("a", 120))
    assess, written = assessments.assess, []

    def beside_a_writer(*given, **options):
        with db.writing() as tx:
            written.append(len(catalog.current(tx)))
        return assess(*given, **options)

    monkeypatch.setattr(assessments, "assess", beside_a_writer)
    assert marks.mark(db, "large", {"a:1": False, "bad:1": True}).narrowed.version.key == "large@2"
    assert written == [1, 1]
