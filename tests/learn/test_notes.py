"""A person's words bind: the rule that a note states, in a business that the learner was not tuned on."""

import random

import pytest

from anneal.conditions.printer import spell
from anneal.learn.evidence.tools import read_only_tools
from anneal.learn.learner import learn
from anneal.learn.lessons import Demonstration, LearnerInput, Standing
from anneal.learn.priors.note import Note
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.trajectory import trajectory_of
from tests.learn.scenes import assign, failed, instead, last_call, pair, reassigned, run, taught, ticket

NOW = "2026-03-20T12:00:00"


def visit(n, make=run, before=(), args=None, dog=None, owner=None):
    """A kennel looks up a dog and its owner, and books a stay. Without changes, all its rules are kept."""
    rng = random.Random(n)
    treats = [{"kind": rng.choice(["biscuit", "carrot"]), "grams": rng.randrange(5, 40)} for _ in range(2)]
    dog = {
        "dog_id": f"D{n}00",
        "owner_id": f"P{n}00",
        "vaccination": "current",
        "last_checkup": f"2026-03-{rng.randrange(1, 19):02}",
        "weight": rng.randrange(4, 40),
        "coat": rng.choice(["short", "long"]),
        "treats": treats,
        "nightly_rate": rng.randrange(20, 60),
    } | (dog or {})
    owner = {"owner_id": f"P{n}00", "cards": [f"C{n}01", f"C{n}02"], "credit": 900, "banned": False} | (owner or {})
    nights = rng.randrange(2, 9)
    booking = {"dog_id": f"D{n}00", "nights": nights, "card": f"C{n}01", "price": nights * dog["nightly_rate"]}
    calls = [("get_dog", {"dog_id": f"D{n}00"}, dog), ("get_owner", {"owner_id": f"P{n}00"}, owner), *before]
    return make(f"v{n}", *calls, ("book_stay", booking | (args or {}), "booked"), time=NOW)


HISTORY = [visit(n) for n in range(10, 45)]
DOG = "record(dog_id=args.dog_id)"
OWNER = f"record(owner_id={DOG}.owner_id)"


def noted(note, history=HISTORY, policy="", **changes):
    wrong = visit(99, failed, **changes)
    shown = instead(wrong, len(wrong.calls) - 1, note=note)
    return learn(LearnerInput([*history, wrong], [shown], policy=policy))


def condition(lessons):
    [proposal] = lessons.proposals
    return spell(proposal.patch.rule.when)


@pytest.mark.parametrize(
    ("note", "changes", "when"),
    [
        ("The vaccination has to be current.", {"dog": {"vaccination": "lapsed"}}, f'{DOG}.vaccination != "current"'),
        ("You booked 30 nights! We do at most two weeks, 14 nights.", {"args": {"nights": 30}}, "args.nights > 14"),
        ("Dogs with a weight of 50 or more don't fit.", {"dog": {"weight": 61}}, f"{DOG}.weight >= 50"),
        (
            "The checkup must not be more than 6 weeks ago.",
            {"dog": {"last_checkup": "2025-11-01"}},
            f"days_between({DOG}.last_checkup, now) > 42",
        ),
        (
            "No dog that gets any chocolate treat.",
            {"dog": {"treats": [{"kind": "carrot", "grams": 9}, {"kind": "chocolate", "grams": 5}]}},
            f'any(treat.kind == "chocolate" for treat in {DOG}.treats)',
        ),
        (
            "Treats may add up to 100 grams in total, no more.",
            {"dog": {"treats": [{"kind": "carrot", "grams": 39}] * 3}},
            f"sum(treat.grams for treat in {DOG}.treats) > 100",
        ),
        (
            "The checkup was more than 6 weeks ago, long coat or not.",
            {"dog": {"last_checkup": "2025-11-01", "coat": "long"}},
            f"days_between({DOG}.last_checkup, now) > 42",
        ),
        (
            "A payment must come from one of the owner's cards.",
            {"args": {"card": "C7777"}},
            f"args.card not in {OWNER}.cards",
        ),
        ("Only use one of the owner's own cards.", {"args": {"card": "C7777"}}, f"args.card not in {OWNER}.cards"),
        ("The price is more than the owner's credit.", {"owner": {"credit": 15}}, f"args.price > {OWNER}.credit"),
        ("Gesperrte Kunden dürfen nicht buchen.", {"owner": {"banned": True}}, f"{OWNER}.banned == True"),
        (
            "Only one booking per dog.",
            {"before": [("book_stay", {"dog_id": "D9900", "nights": 1}, "booked")]},
            'count("book_stay", dog_id=args.dog_id) >= 1',
        ),
    ],
)
def test_the_rule_is_the_one_that_the_note_states(note, changes, when):
    lessons = noted(note, **changes)
    assert condition(lessons) == when
    assert (lessons.proposals[0].quotes, lessons.proposals[0].is_stated) == ([note], True)


def test_an_exception_is_kept_though_history_has_no_case_of_it():
    lessons = noted("No dog with a weight over 45, unless its coat is short.", dog={"weight": 61, "coat": "long"})
    assert set(condition(lessons).split(" and ")) == {f"{DOG}.weight > 45", f'{DOG}.coat != "short"'}


def test_an_either_or_states_a_rule_though_it_repeats_a_value_of_the_case():
    note = Note("This one was never going to fit. We take either a light dog or a short coat.")
    note.add_case_values(word for word in note.words if word.text == "light")
    assert not any(note.is_anecdote(word) for word in note.words if word.text in ("short", "coat"))


def test_a_value_of_the_case_at_hand_is_not_taken_for_part_of_the_rule():
    note = "This one was a long coat at 61. We never take a dog with a weight over 45."
    assert condition(noted(note, dog={"weight": 61, "coat": "long"})) == f"{DOG}.weight > 45"


@pytest.mark.parametrize("note", ["The caller was rude, so we decline.", "Never within 3 days of a full moon."])
def test_words_that_fit_no_fact_give_no_rule_however_well_a_coincidence_fits(note):
    lessons = noted(note, dog={"vaccination": "lapsed"})
    [verdict] = lessons.verdicts
    assert not (lessons.proposals or verdict.covered_by)
    assert verdict.reason
    assert {"rude", "moon"} & set(verdict.not_understood)


def test_a_few_good_runs_that_break_the_rule_do_not_overrule_the_note():
    history = [*HISTORY, visit(50, args={"nights": 20})]
    assert condition(noted("At most 14 nights.", history, args={"nights": 30})) == "args.nights > 14"


def test_runs_need_no_outcome():
    history = [visit(n, lambda *turns, **more: run(*turns, outcome=None, **more)) for n in range(10, 30)]
    lessons = noted("The vaccination has to be current.", history, dog={"vaccination": "lapsed"})
    assert condition(lessons) == f'{DOG}.vaccination != "current"'


def test_a_note_that_is_untrue_of_its_call_borrows_no_rule_from_the_policy():
    policy = "# Booking a stay\nWe book a stay for at most 14 nights."
    lessons = noted("No stay for a dog with a weight over 45.", policy=policy, args={"nights": 30})
    assert not (lessons.proposals or lessons.verdicts[0].covered_by)


def test_one_loose_synonym_does_not_carry_a_rule():
    history = [visit(n, dog={"coat": ["good", "fine"][n % 2]}) for n in range(10, 45)]
    assert not noted("That piece is beyond us.", history, dog={"coat": "matted"}).proposals


def test_a_guess_that_happens_to_stop_the_call_does_not_answer_its_note():
    guess = Patch.of({"id": "guess", "scope": {"tool": "book_stay"}, "when": "args.nights > 20", "do": {"block": "No"}})
    wrong = visit(1, failed, args={"nights": 30})
    shown = instead(wrong, 2, note="The caller was rude, so we decline.")
    covers = [
        taught(shown, history=HISTORY, standing=[Standing(guess, status, True)]).verdicts[0].covered_by
        for status in ("pending", "active")
    ]
    assert covers == [[], ["guess"]]


def test_the_policy_spells_out_what_a_note_only_points_at():
    policy = "# Booking a stay\nBe friendly.\nWe book a stay for at most 14 nights.\n# Grooming\nBaths take 2 hours."
    lessons = noted("Against our terms.", policy=policy, args={"nights": 30})
    assert condition(lessons) == "args.nights > 14"
    assert lessons.proposals[0].quotes == ["Against our terms.", "We book a stay for at most 14 nights."]


def test_a_person_can_point_at_the_fact_that_matters():
    wrong = visit(99, failed, dog={"vaccination": "lapsed"}, owner={"banned": True})
    lessons = taught(instead(wrong, 2, facts=[f"{OWNER}.banned"]), history=HISTORY)
    assert condition(lessons) == f"{OWNER}.banned == True"


def test_a_value_is_rewritten_to_the_product_that_was_meant():
    wrong = visit(99, failed, args={"nights": 3, "price": 41}, dog={"nightly_rate": 41})
    right = ("book_stay", wrong.calls[-1].args | {"price": 123})
    [proposal] = taught(instead(wrong, 2, right, note="Price is the rate times the nights."), history=HISTORY).proposals
    assert set(proposal.patch.do.set_args["price"]["expr"].split(" * ")) == {"args.nights", f"{DOG}.nightly_rate"}


@pytest.mark.parametrize("note", ["VIP tickets should go to group B", "VIP tickets belong in group B and never in A"])
def test_a_note_alone_does_not_ban_the_call(note):
    def ticket(name, tier, make=run, group="A"):
        return make(name, ("assign", {"group": group}, "ok"), context={"tier": tier})

    shown = Demonstration("c", ticket("w", "VIP", failed), step=0, note=note)
    lessons = taught(shown, history=[ticket(f"g{n}", "basic") for n in range(5)])
    kinds = [last_call(lessons, ("assign", {"group": group}, ""), context={"tier": "VIP"}).kind for group in "AB"]
    assert kinds == ["block", "allow"]


def test_one_correction_changes_no_other_tool():
    history = [
        run(f"g{n}", ("get_dog", {"dog_id": f"D{n}00"}, {}), (tool, {"dog_id": f"D{n}00"}, "ok"))
        for n in range(20)
        for tool in ["groom" if n % 2 else "walk"]
    ]
    wrong = failed("w", ("groom", {"dog_id": "D9900"}, "ok"))
    shown = instead(wrong, 0, ("get_dog", {"dog_id": "D9900"}), ("groom", {"dog_id": "D9900"}))
    assert [each.patch.rule.tools for each in taught(shown, history=history).proposals] == [("groom",)]


def test_a_call_that_is_missing_at_the_end_is_asked_for_before_the_finish():
    booked, told = ("book_stay", {"dog_id": "D100"}, "booked"), ("send_receipt", {"dog_id": "D100"}, "sent")
    history = [run("g1", booked, told), run("g2", ("get_dog", {"dog_id": "D100"}, {}))]
    [proposal] = taught(pair(failed("w", booked), run("r", booked, told)), history=history).proposals
    patch = proposal.patch
    assert (patch.scope.finish, patch.when, patch.rule.target) == (True, 'called("book_stay")', "send_receipt")


def test_a_hand_over_that_came_too_early_has_to_wait_for_the_look_up():
    handed = ("transfer_to_staff", {"summary": "Wants a stay"}, "ok")
    lessons = taught(instead(failed("w", handed), 0, ("get_dog", {"dog_id": "D100"}), note="Look the dog up first."))
    assert (last_call(lessons, handed).kind, last_call(lessons, handed).tool) == ("require", "get_dog")
    assert last_call(lessons, ("get_dog", {"dog_id": "D200"}, {}), handed).kind == "allow"


def test_words_that_a_reply_must_not_have():
    def chat(name, reply, outcome):
        return trajectory_of({"id": name, "outcome": outcome, "messages": [{"role": "assistant", "content": reply}]})

    shown = Demonstration("c", chat("w", "I Guarantee he will love it.", "failure"), note='Never say "guarantee".')
    lessons = taught(shown, history=[chat("g", "He should love it.", "success")])
    [proposal] = lessons.proposals
    assert (proposal.patch.scope.reply, proposal.patch.when) == (True, '"guarantee" in lower(reply)')
    assert lessons.verdicts[0].covered_by == [proposal.patch.id]


def test_a_declaration_then_behaviour_and_only_then_the_name_says_whether_a_tool_writes():
    def shopping(n):
        cart = {"cart_id": f"K{n}00", "state": "open", "items": 2, "total": 9}
        key = {"cart_id": f"K{n}00"}
        return run(
            f"g{n}",
            ("kosar", key, cart),
            ("check_out_cart", key, cart | {"state": "paid"}),
            ("mcp__acme__get_time", {}, "noon"),
            ("find_and_delete", {}, "ok"),
        )

    runs = [shopping(n) for n in range(4)]
    assert read_only_tools(runs, None) == {"kosar", "mcp__acme__get_time", "find_and_delete"}
    graph = Graph.of(
        {
            "mined": True,
            "start": "s",
            "nodes": {"s": {"kind": "state"}},
            "tools": {"find_and_delete": {"read_only": False}},
        }
    )
    assert "find_and_delete" not in read_only_tools(runs, Graph.of(graph.to_data()))


def test_a_remark_that_states_no_rule_leaves_the_edit_to_speak():
    basics = [run(f"g{n}", assign("A"), context=ticket("basic")) for n in range(6)]
    [proposal] = taught(reassigned("w", "VIP", note="Wrong team"), history=basics).proposals
    assert proposal.patch.when == 'context.tier == "VIP" and args.group == "A"'
