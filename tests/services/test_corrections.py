"""Corrections: their conditions and facts, their edits, and their verdicts."""

from pathlib import Path

import pytest

from anneal.services import corrections
from anneal.services.workspace import Workspace

TICKETS = Path(__file__).parents[2] / "examples/tickets.jsonl"
VIP = 'context.tier == "VIP"'


@pytest.fixture
def desk(anneal):
    anneal("ingest", TICKETS)
    return anneal


def test_a_condition_and_facts_reach_the_learner(desk):
    desk("correct", "T-41", "--step", 1, "--when", VIP, "--fact", "args.group", "--fact", "context.tier")
    with Workspace(desk.workspace) as workspace, workspace.reading() as tx:
        [shown] = corrections.demonstrations(tx)
    assert (shown.when, shown.facts, shown.instead) == (VIP, ("args.group", "context.tier"), None)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--step", 1, "--when", 'context.tier == "basic"'], 'not true at step 1 of T-41: context.tier is "VIP"'),
        (["--step", 1, "--when", 'args.grup == "A"'], "args.grup is missing (did you mean 'group'"),
        (["--step", 1, "--when", 'days_between("2020-01-01", now) > 1'], "the episode has no time"),
        (["--step", 1, "--when", "tier =="], "when: "),
        (["--step", 1, "--note", "No", "--fact", "record(id=7).status"], "has no value at step 1 of T-41"),
        (["--step", 1, "--fact", "args.group"], "does not say what is right"),
        (["--when", 'args.group == "Z"'], "not true anywhere in T-41"),
    ],
)
def test_what_does_not_fit_the_step_is_refused(desk, options, said):
    assert said in desk.error("correct", "T-41", *options)
    assert desk.json("corrections") == []


def test_a_condition_about_the_finish_reads_the_whole_run(desk):
    ending = ["--step", 2, "--instead", "notify()", "--when", 'called("assign_ticket")']
    assert desk.json("correct", "T-41", *ending)["corrections"] == 1


def test_an_argument_named_like_a_secret_stays_in_a_condition(desk):
    when = 'not called("login", password=args.group)'
    desk("correct", "T-41", "--step", 1, "--when", when)
    assert desk.json("corrections")[0]["when"] == when


def test_a_note_alone_does_not_say_that_no_call_is_right(desk):
    desk("correct", "T-41", "--step", 0, "--note", "Not so")
    desk("correct", "T-41", "--step", 1, "--instead", "none")
    assert [row.get("instead") for row in desk.json("corrections")] == [None, []]
