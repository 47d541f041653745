"""Corrections: their conditions and facts, their edits, and their verdicts."""

import pytest

from anneal.model.episode import Correction
from anneal.services import corrections
from anneal.services.workspace import Workspace
from anneal.store import corrections as store
from tests.corrections import TICKETS, TO_B, VIP, corrected, offer_readings, rest_on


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


def verdict_of(shell, id):
    return shell.json("corrections", id)["verdict"]


def flag_of(shell):
    return shell.json("show", "to-b")["flag"]


def test_correcting_a_step_again_replaces_the_earlier_correction(desk):
    rest_on(desk, slip := corrected(desk))
    said = desk("correct", "T-41", "--step", 1, "--instead", "none").stdout
    [row] = desk.json("corrections")
    assert f"{slip} was replaced by {row['id']}" in said and "flagged: to-b@1" in said
    assert f"was replaced by {row['id']}" in desk.error("corrections", slip)


def test_a_file_that_corrects_a_step_twice_can_be_given_again(desk):
    file = desk.write("c.jsonl", [{"wrong": "T-41", "step": 1, "note": note} for note in ("first", "second")])
    assert [desk.json("correct", file)["corrections"] for _ in range(2)] == [1, 0]
    assert [row["note"] for row in desk.json("corrections")] == ["second"]


def test_of_two_stored_for_one_step_the_later_stands_and_the_earlier_never_returns(desk):
    with Workspace(desk.workspace) as workspace, workspace.writing() as tx:
        first, second = (store.add(tx, Correction(wrong="T-41", step=1, note=note)) for note in ("one", "two"))
    rest_on(desk, first)
    assert [row["id"] for row in desk.json("corrections")] == [second]
    assert flag_of(desk)["removed"] == [{"correction": first, "how": "replaced", "successor": second}]
    desk("corrections", second, "--withdraw")
    assert desk.json("corrections") == []


def test_a_withdrawal_flags_the_patch_and_holds_it_back(desk):
    rest_on(desk, id := corrected(desk))
    assert desk.json("show", "to-b")["passes"]
    for command in (["corrections", id, "--withdraw"], ["patches"], ["show", "to-b"]):
        assert f"no standing correction any more: {id} was withdrawn" in desk(*command).stdout
    [left] = desk.json("approve", "--all-passing")["pending"]
    assert "it rests on no standing correction any more" in left["objections"]
    log = desk("audit").stdout
    assert f"{id}  withdrawn  by tester" in log and "senior" not in desk("audit", "--json").stdout
    desk("audit", "--verify")
    assert corrected(desk) == id and flag_of(desk) is None


def test_a_patch_with_another_correction_is_flagged_but_passes(desk):
    [other] = desk.json("correct", "T-41", "--note", "VIPs go to B")["ids"]
    rest_on(desk, corrected(desk), other)
    [flag] = desk.json("corrections", other, "--withdraw")["flagged"]
    assert flag["supported"] and len(desk.json("approve", "--all-passing")["approved"]) == 1


def test_the_flag_of_an_edit_goes_once_the_patch_meets_the_edited_correction(desk):
    rest_on(desk, id := corrected(desk))
    id = desk.json("corrections", id, "--note", "Reworded", "--fact", "context.tier")["id"]
    id = desk.json("corrections", id, "--clear", "facts")["id"]
    row = desk.json("corrections", id)
    assert (row["note"], row["instead"][0]["args"]["group"], "facts" in row) == ("Reworded", "B", False)
    assert not flag_of(desk)["supported"]
    rest_on(desk, id)
    assert flag_of(desk) is None and desk.statuses() == {"to-b@1": "pending"}
    [flag] = desk.json("corrections", id, "--withdraw")["flagged"]
    assert flag["text"].endswith(f"{id} was withdrawn")


def test_a_released_version_stays_flagged_when_only_the_next_meets_the_new_correction(desk):
    rest_on(desk, corrected(desk))
    desk("approve", "to-b")
    rest_on(desk, id := corrected(desk, "C"), patch=TO_B | {"do": {"set_args": {"group": "C"}}})
    assert [bool(row["flag"]) for row in desk.json("patches")] == [True, False]
    desk("reject", "to-b@2")
    assert verdict_of(desk, id)["covered_by"] == []


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--when", 'args.group == "Z"'], 'args.group is "A"'),
        (["--clear", "instead", "--clear", "note"], "does not say what is right"),
        (["--clear", "wrong"], "cannot be cleared"),
        (["--withdraw", "--note", "No"], "one change at a time"),
        (["--choose", 1], "no readings"),
    ],
)
def test_a_refused_change_leaves_the_correction(desk, options, said):
    assert said in desk.error("corrections", id := corrected(desk), *options)
    assert [row["id"] for row in desk.json("corrections")] == [id]


def test_a_verdict_is_shown_whole_and_a_reading_chosen(desk):
    offer_readings(desk, id := corrected(desk))
    shown = desk("corrections", id).stdout
    for part in ('understood: "team"', "not understood: important", "2. When the customer", "not apply to T-1, step 1"):
        assert part in shown
    assert "choose 1 or 2" in desk.error("corrections", id, "--choose", 0)
    row = desk.json("corrections", desk.json("corrections", id, "--choose", 2)["id"])
    assert (row["when"], row["verdict"]) == (VIP, None)


@pytest.mark.parametrize(
    ("command", "word"), [("reject", "rejected"), ("rollback", "rolled back"), ("retire", "retired")]
)
def test_a_correction_is_covered_only_while_its_patch_stands(desk, command, word):
    rest_on(desk, id := corrected(desk))
    if command != "reject":
        desk("approve", "to-b")
        desk("rollout", "to-b", "--percent", 100)
    assert verdict_of(desk, id)["covered_by"] == ["to-b"]
    desk(command, "to-b")
    assert verdict_of(desk, id)["covered_by"] == []
    assert f"no longer covered, because to-b has been {word}" in desk("corrections").stdout


def test_an_edited_patch_is_not_known_to_cover_the_correction(desk):
    rest_on(desk, id := corrected(desk))
    desk.propose(TO_B | {"when": 'context.tier == "basic"'})
    assert verdict_of(desk, id)["reason"] == "to-b has been changed"


def test_quotes_are_shown_and_survive_export_and_import(desk):
    rest_on(desk, corrected(desk), quotes=["VIPs go to team B."])
    assert '"VIPs go to team B."' in desk("show", "to-b").stdout
    desk("export", "patches", "out", "to-b")
    desk("import", "patches", "out", "--process", "other")
    there = desk.json("show", "to-b", "--process", "other")
    assert (there["provenance"]["quotes"], there["flag"]) == (["VIPs go to team B."], None)


def test_forgetting_erases_the_quotes_of_the_episode_and_keeps_the_policys(desk):
    quotes = ["Ann Lee is important", "See T-41.", "VIPs go to team B."]
    rest_on(desk, corrected(desk, note="Ann Lee is important, so B"), quotes=quotes)
    desk("forget", "--containing", "T-41", "--yes")
    assert desk.json("show", "to-b")["provenance"]["quotes"] == ["VIPs go to team B."]
    desk("audit", "--verify")


def test_forgetting_erases_the_quote_of_a_withdrawn_note(desk):
    rest_on(desk, id := corrected(desk, note="Ann Lee is important"), quotes=["Ann Lee is important"])
    desk("corrections", id, "--withdraw")
    desk("forget", "--containing", "T-41", "--yes")
    assert desk.json("show", "to-b")["provenance"]["quotes"] == []


def test_forgetting_takes_an_episodes_calls_out_of_the_readings(desk):
    offer_readings(desk, id := corrected(desk))
    desk("forget", "--containing", "T-1", "--yes")
    assert [reading["calls"] for reading in verdict_of(desk, id)["readings"]] == [[], []]
