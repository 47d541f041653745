"""Learning that goes on beside patches which stand already."""

from dataclasses import replace
from datetime import date

import pytest

from anneal.learn.lessons import Standing, Suggestion
from anneal.model.patch import Patch
from tests.learn.scenes import assign, last_call, reassigned, run, stand, taught, ticket
from tests.learn.test_history import hotel, shop

VIP = reassigned("w", "VIP")
BASICS = [run(f"g{n}", assign("A"), context=ticket("basic")) for n in range(3)]


def to_b(name, when):
    return Patch.of({"id": name, "scope": {"tool": "assign_ticket"}, "when": when, "do": {"set_args": {"group": "B"}}})


@pytest.mark.parametrize("status", ["pending", "active", "rejected", "rolled_back"])
def test_learning_twice_proposes_nothing(status):
    shown, history = hotel()
    shown, history = [*shown, VIP], history + shop() + BASICS
    first = taught(*shown, history=history)
    assert len(first.proposals) == 4
    assert not taught(*shown, history=history, standing=stand(first, status)).proposals


def test_a_rejected_patch_comes_back_only_with_new_evidence():
    standing = stand(taught(VIP, history=BASICS), "rejected")
    assert "rejected" in taught(VIP, history=BASICS, standing=standing).verdicts[0].reason
    assert taught(VIP, reassigned("w2", "VIP"), history=BASICS, standing=standing).proposals


def test_a_hand_written_patch_that_covers_the_correction_is_enough():
    lessons = taught(VIP, standing=[Standing(to_b("mine", 'context.tier == "VIP"'), "active", learned=False)])
    assert not lessons.proposals
    assert lessons.verdicts[0].covered_by == ["mine"]


def test_a_new_correction_refines_the_patch_under_its_id():
    [old] = standing = stand(taught(VIP, history=BASICS))
    lessons = taught(VIP, reassigned("w2", "gold"), history=BASICS, standing=standing)
    assert [each.patch.id for each in lessons.proposals] == [old.patch.id]
    kinds = [last_call(lessons, assign("A"), context=ticket(tier)).kind for tier in ("VIP", "gold", "basic")]
    assert kinds == ["rewrite", "rewrite", "allow"]


def test_a_refinement_respects_and_keeps_the_examples():
    [old] = stand(taught(VIP, history=BASICS))
    example = {"args": {"group": "A"}, "context": ticket("VIP", "technical"), "expect": "allow"}
    answered = replace(old, patch=old.patch.changed(examples=[example]))
    lessons = taught(VIP, history=BASICS, standing=[answered])
    [proposal] = lessons.proposals
    assert (proposal.patch.id, proposal.patch.examples) == (old.patch.id, answered.patch.examples)
    assert last_call(lessons, assign("A"), context=ticket("VIP", "technical")).kind == "allow"


def test_a_change_of_policy_is_learned_against_the_old_successes():
    old = [run(f"g{n}", assign("A"), context=ticket("VIP"), time="2025-01-05T00:00:00Z") for n in range(5)]
    refused = taught(VIP, history=old)
    assert not refused.proposals
    assert "since" in refused.verdicts[0].reason
    assert taught(replace(VIP, since=date(2025, 6, 1), note="VIP tickets go to B now"), history=old).proposals


def test_a_change_of_policy_supersedes_the_patch_that_it_contradicts():
    [old] = standing = stand(taught(VIP, history=BASICS))
    change = reassigned("w2", "VIP", to="C", since=date(2025, 6, 1), note="VIP tickets go to C now")
    lessons = taught(VIP, change, history=BASICS, standing=standing)
    [proposal] = lessons.proposals
    assert (proposal.patch.do.set_args, proposal.patch.supersedes) == ({"group": "C"}, [old.patch.id])
    assert lessons.verdicts[1].contradicts == [old.patch.id]
    after = [replace(old, status="retired"), *stand(lessons)]
    assert not taught(VIP, change, history=BASICS, standing=after).proposals


def test_a_released_patch_that_stops_the_right_call_is_reported():
    ban = Patch.of(
        {"id": "no-b", "scope": {"tool": "assign_ticket"}, "when": 'args.group == "B"', "do": {"block": "No."}}
    )
    assert taught(VIP, standing=[Standing(ban, "active", learned=False)]).verdicts[0].contradicts == ["no-b"]


def test_a_models_patch_stands_for_a_correction_only_if_it_meets_it():
    def source(when):
        [proposal] = taught(VIP, history=BASICS, suggestions=[Suggestion(VIP.id, to_b("its", when))]).proposals
        return proposal.source

    assert [source('context.tier in ["VIP", "gold"]'), source('context.tier == "gold"')] == ["model", "correction"]


def test_a_reviewers_edit_is_left_alone_and_is_undone_only_with_a_word_of_warning():
    [old] = stand(taught(VIP, history=BASICS))
    edited = replace(
        old, patch=old.patch.changed(when='context.tier == "VIP" and context.amount > 500'), edited_by="ann"
    )
    assert not taught(VIP, history=BASICS, standing=[edited]).proposals
    [proposal] = taught(VIP, reassigned("w2", "VIP"), history=BASICS, standing=[edited]).proposals
    assert proposal.patch.id == old.patch.id
    assert "undo the edit by ann" in proposal.note


def test_two_rewrites_that_could_meet_do_not_tie():
    history = [run("g", assign("A"), context=ticket("basic"))]
    lessons = taught(VIP, reassigned("w2", "basic", to="C", category="legal"), history=history)
    assert sorted(each.patch.priority for each in lessons.proposals) == [0, 1]
