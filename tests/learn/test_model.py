"""The loop with a language model. The model is simulated: its answers are scripted."""

import json
from dataclasses import replace

import pytest

from anneal.learn.lessons import Demonstration, LearnerInput, Standing
from anneal.learn.model import draft_policy, suggest
from anneal.learn.model.loop import MAX_FAILURES, ROUNDS
from anneal.learn.model.sentences import batches, sentences_of
from anneal.model.episode import Call
from anneal.model.trajectory import trajectory_of
from anneal.runtime.llm import JunkError, ModelError
from tests.builders import episode

NOTE = "A loan can be renewed only twice."
RENEWALS = "record(id=args.loan).renewals"


def run(id, renewals, outcome="success", looks=True):
    loan = f"LOAN-{id}-1"
    calls = [("get_loan", {"loan": loan}, {"id": loan, "renewals": renewals})] * looks
    return episode(id, *calls, ("renew", {"loan": loan, "weeks": 3}), outcome=outcome)


GOOD = [run(f"g{n}", n % 2) for n in range(12)]
WRONG = run("w", 2, "failure")


def given(*more, **correction):
    shown = Demonstration("c1", trajectory_of(WRONG), **{"step": 1, "instead": [], "note": NOTE} | correction)
    return LearnerInput([trajectory_of(each) for each in (*GOOD, *more)], [shown])


def example(renewals, expect):
    history = [{"tool": "get_loan", "args": {"loan": "L"}, "result": {"id": "L", "renewals": renewals}}]
    return {"args": {"loan": "L"}, "history": history, "expect": expect}


def patch(**fields):
    rule = {"id": "twice", "scope": {"tool": "renew"}, "when": f"{RENEWALS} >= 2", "if_unknown": "fire"}
    return rule | {"do": {"block": "{why}"}, "examples": [example(0, "allow"), example(5, "block")]} | fields


def written(**fields):
    return {"patch": patch(**{"quotes": ["renewed only twice"]} | fields)}


def agreed(*ids):
    return {"verdicts": [{"id": id, "matches": True} for id in ids or ["twice"]]}


class Simulated:
    def __init__(self, *answers):
        self.answers, self.heard = list(answers), []

    def __call__(self, messages, form):
        self.heard.append(messages[-1]["content"])
        if isinstance(answer := self.answers.pop(0) if self.answers else ModelError("no answer"), Exception):
            raise answer
        return answer


def test_a_sound_patch_takes_one_request_and_one_reading():
    model = Simulated(written(), agreed())
    [found] = suggest(replace(given(), policy="Be kind to readers."), model).patches
    assert (found.correction, found.patch.when, found.quotes) == ("c1", f"{RENEWALS} >= 2", ["renewed only twice"])
    for part in (NOTE, "Be kind to readers.", '{"id":"LOAN-w-1","renewals":2}', "LOAN-g0-1", "get_loan: 12"):
        assert part in model.heard[0]
    assert NOTE in model.heard[1]
    assert "Refuse `renew` if" in model.heard[1]


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"when": "__import__('os')"}, "when:"),
        ({"when": f"{RENEWALS} > 2"}, f"{RENEWALS} = 2"),
        ({"when": f"{RENEWALS} >= 1"}, "6 of the 12 good runs"),
        ({"when": f'{RENEWALS} >= 2 and args.loan in ["L", "LOAN-w-1"]'}, "a value of this one case"),
        ({"when": 'similar(user_text, "again")'}, "cannot be replayed"),
        ({"quotes": ["Never renew."]}, "word for word"),
        ({"quotes": []}, "must hold the words"),
        ({"if_unknown": None}, "`if_unknown` is missing"),
        ({"examples": [example(5, "block")]}, "at least one"),
        ({"examples": [example(5, "allow"), example(0, "block")]}, "expects allow"),
        ({"essential": True}, "'essential'"),
        ({"priority": 9}, "'priority'"),
        ({"supersedes": ["other"]}, "'supersedes'"),
        ({"scope": {"tool": ["renew", "get_loan"]}}, "just what was corrected"),
        ({"do": {"require": {"tool": "pay_fine"}}}, "may write"),
        ({"do": {"edit_graph": [{"remove_node": "a"}]}, "when": None}, "`do` must be"),
        ({"do": {"block": "x" * 20_000}}, "longer than"),
    ],
)
def test_a_fault_goes_back_to_the_model(fields, told):
    model = Simulated(written(**fields), written(), agreed())
    [found] = suggest(given(), model).patches
    assert told in model.heard[1]
    assert found.patch.when == f"{RENEWALS} >= 2"


def test_a_rule_is_kept_against_a_few_good_runs_only_once_they_were_shown():
    model = Simulated(written(keep="unseen"), written(keep="That run broke the rule."), agreed())
    assert suggest(given(run("lax", 4)), model).patches
    assert f"{RENEWALS} = 4" in model.heard[1]


@pytest.mark.parametrize(
    ("runs", "told"),
    [([run(f"lax{n}", 4) for n in range(6)], "6 of the 18"), ([run("blind", 0, looks=False)], "a fact was missing")],
)
def test_it_is_not_kept_against_many_or_for_a_missing_fact(runs, told):
    model = Simulated(*[written(keep="I insist.")] * 9)
    [failure] = suggest(given(*runs), model).failures
    assert told in failure
    assert len(model.heard) == ROUNDS


def test_a_mismatch_in_the_reading_goes_round_again():
    differs = {"verdicts": [{"id": "twice", "matches": False, "difference": "Six renewals pass."}]}
    model = Simulated(written(when=f"{RENEWALS} in [2, 5]"), differs, written(), agreed())
    assert suggest(given(), model).patches[0].patch.when == f"{RENEWALS} >= 2"
    assert "Six renewals pass." in model.heard[2]


def test_a_rewrite_must_give_what_was_shown():
    def rewrite(weeks):
        return written(do={"set_args": {"weeks": weeks}}, examples=[example(0, "allow"), example(2, "rewrite")])

    model = Simulated(rewrite(2), rewrite(1), agreed())
    [found] = suggest(given(instead=[Call(tool="renew", args={"loan": "LOAN-w-1", "weeks": 1})]), model).patches
    assert "not what was shown" in model.heard[1]
    assert found.patch.do.set_args == {"weeks": 1}


def test_a_note_needs_no_step_and_a_call_may_be_missing_at_the_end():
    assert suggest(given(step=None, instead=None), Simulated(written(), agreed())).patches
    examples = [{"expect": "block"}, {"history": [{"tool": "notify"}], "expect": "allow"}]
    answer = written(scope={"finish": True}, when='not called("notify")', examples=examples)
    material = replace(given(step=2, instead=[Call(tool="notify")]), episodes=[])
    assert suggest(material, Simulated(answer, agreed())).patches[0].patch.scope.finish


def test_a_correction_that_is_met_is_not_asked_about_and_no_id_is_taken_over():
    [found] = suggest(given(), Simulated(written(), agreed())).patches
    model = Simulated(written(), agreed())
    assert not suggest(replace(given(), standing=[Standing(found.patch, "pending", True)]), model).patches
    other = Standing(found.patch.changed(when="args.weeks > 9", examples=[]), "active", False)
    assert suggest(replace(given(), standing=[other]), model).patches[0].patch.id == "twice-2"


def test_one_failure_stops_nothing_else_but_several_in_a_row_do():
    material = given()
    many = replace(material, demonstrations=[replace(material.demonstrations[0], id=f"c{n}") for n in range(10)])
    model = Simulated(ModelError("busy"), JunkError("junk"), {"cannot": "It needs\njudgment."})
    found = suggest(many, model)
    assert (found.declined, len(found.failures)) == ({"c8": "It needs judgment."}, 9)
    assert len(model.heard) == 3 + MAX_FAILURES


def test_a_request_is_bounded_whatever_the_run():
    calls = [("get_loan", {"loan": f"LOAN-{n}"}, {"items": ["x" * 500] * 50}) for n in range(300)]
    long = Demonstration("c", trajectory_of(episode("w", *calls)), step=299, note=NOTE)
    suggest(LearnerInput([], [long], policy="Be kind. " * 20_000 + f"\n\n{NOTE} Really."), model := Simulated())
    assert len(model.heard[0]) < 25_000
    assert "Really." in model.heard[0]


def test_a_policy_is_cut_into_sentences_without_losing_a_word():
    policy = "# Loans\nA fine is 1.50 a day, e.g. for a\nbook. Pay it first.\n\nSteps:\n  1. Log in.\n  2. Renew."
    expected = [
        "# Loans",
        "A fine is 1.50 a day, e.g. for a book.",
        "Pay it first.",
        "Steps:",
        "1. Log in.",
        "2. Renew.",
    ]
    assert [sentence.text for sentence in sentences_of(policy)] == expected
    long = sentences_of(f"{policy}\n\n" * 100)
    assert [sentence for batch in batches(long) for sentence in batch] == long
    assert len(batches(long)) == 4


def test_every_sentence_is_accounted_for():
    broken = patch(id="broken", sentences=[2], when="(")
    first = {"patches": [patch(sentences=[2]), broken], "left_out": [{"sentences": [1], "why": "No rule."}]}
    model = Simulated(first, agreed(), {"patches": [broken]}, {"left_out": [{"sentences": [99], "why": "Odd."}]})
    drafted = draft_policy(replace(given(), policy=f"Be kind. {NOTE} Smile often."), model)
    assert [(each.patch.id, each.sentences[0].text) for each in drafted.patches] == [("twice", NOTE)]
    assert "neither cited nor left out with a reason: 3" in model.heard[2]
    assert [(each.sentence.number, each.partly) for each in drafted.left_out] == [(1, False), (2, True), (3, False)]


def test_learn_asks_nothing_twice_until_a_customer_is_forgotten(anneal, scripted_model):
    anneal("ingest", anneal.write("e.jsonl", [*GOOD, WRONG]))
    anneal("correct", "w", "--step", 1, "--note", "That was rude.")
    scripted_model.replies.append(json.dumps({"cannot": "It needs judgment."}))
    for _ in range(2):
        learned = anneal.json("learn", "--model", scripted_model.name)
        assert [*learned["declined"].values()] == ["It needs judgment."]
        for proposed in learned["proposed"]:
            anneal("reject", proposed["id"], "--reason", "No.")
    assert len(scripted_model.requests) == len(list(anneal.workspace.glob("answers/*"))) == 1
    anneal("forget", "--containing", "LOAN-w-1", "--yes")
    assert not list(anneal.workspace.glob("answers/*"))


@pytest.mark.parametrize("has_episodes", [True, False])
def test_a_policy_becomes_pending_patches_once(anneal, scripted_model, has_episodes):
    if has_episodes:
        anneal("ingest", anneal.write("e.jsonl", GOOD))
    else:
        graph = {"open": True, "tools": {"get_loan": {}, "renew": {}}, "start": "s", "nodes": {"s": {"kind": "state"}}}
        anneal("graph", "load", anneal.write("graph.json", graph))
    draft = ("sop", "draft", anneal.write("policy.md", f"Be kind. {NOTE}"), "--model", scripted_model.name)
    answer = {"patches": [patch(sentences=[2])], "left_out": [{"sentences": [1], "why": "No rule."}]}
    scripted_model.replies.append(json.dumps(answer))
    assert len(anneal.json(*draft, exit=1)["left_out"]) == 2
    scripted_model.replies.append(json.dumps(agreed()))
    told = anneal(*draft).stdout
    assert all(part in told for part in (f"> {NOTE}", "line 1: Be kind.", "1 pending, of which 1 pass"))
    assert [(row["status"], row["source"]) for row in anneal.json("patches")] == [("pending", "model")]
    anneal("reject", "twice", "--reason", "No.")
    again = anneal.json(*draft)
    assert (again["proposed"], again["stated"]) == ([], [{"line": 1, "sentence": NOTE, "patches": ["twice"]}])
    assert len(scripted_model.requests) == 3
