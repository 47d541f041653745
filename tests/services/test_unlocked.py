"""Slow work holds no lock, and commits only on the grounds that it read."""

import json

import pytest

from anneal.errors import RefusedError
from anneal.govern.checks import check
from anneal.model.patch import Patch
from anneal.runtime.bundles.paths import bundle_path
from anneal.services import assessments, lessons, releases, reviews, sifting, unlocked, withdrawals
from anneal.services.workspace import Workspace
from tests.builders import episode


def to(id, group, when="args.n > 1", **more):
    return {"id": id, "scope": {"tool": "act"}, "when": when, "do": {"set_args": {"group": group}}, **more}


def meanwhile(monkeypatch, module, name, *acts):
    """Have each call of a function followed by the next of `acts`. Returns the list of its calls."""
    function, calls, waiting = getattr(module, name), [], list(acts)

    def overtaken(*args, **options):
        calls.append(found := function(*args, **options))
        if waiting:
            waiting.pop(0)()
        return found

    monkeypatch.setattr(module, name, overtaken)
    return calls


def test_the_guard_notices_slow_work_under_the_lock(anneal, lock_breaches):
    patches = [Patch.of(to("a", "A"))]
    with Workspace(anneal.workspace) as workspace:
        with workspace.reading():
            check(patches)
        assert not lock_breaches
        with workspace.writing() as tx:
            check(patches)
            assessments.replay_history(tx, patches, {})
    noticed, lock_breaches[:] = {text.partition(" ran ")[0] for text in lock_breaches}, []
    assert noticed == {"the checks", "the solver", "a replay"}


def test_an_emergency_goes_ahead_of_an_approval_and_does_not_start_it_over(anneal, monkeypatch):
    anneal.propose(to("a", "A"))
    calls = meanwhile(
        monkeypatch, reviews, "weigh", lambda: (anneal("block", "act", "--for", "1h", "--reason", "x"), anneal("pause"))
    )
    anneal("approve", "--all-passing")
    assert (len(calls), anneal.statuses()) == (1, {"a@1": "approved", "emergency-act-1@1": "active"})


def test_all_passing_starts_over_after_another_approval(anneal, monkeypatch):
    anneal.propose(to("a", "A"), to("b", "B"))
    meanwhile(monkeypatch, reviews, "weigh", lambda: anneal("approve", "b"))
    anneal("approve", "--all-passing")
    assert anneal.statuses() == {"a@1": "pending", "b@1": "approved"}


def test_a_version_proposed_during_an_approval_is_not_approved_unread(anneal, monkeypatch):
    anneal.propose(to("a", "A"))
    meanwhile(monkeypatch, reviews, "assess", lambda: anneal.propose(to("a", "B")))
    assert "a@1 has been archived" in anneal.error("approve", "a", exit=1)
    assert anneal.statuses() == {"a@1": "archived", "a@2": "pending"}


def test_a_rollout_is_planned_again_after_a_rollback(anneal, monkeypatch):
    anneal.release(to("base", "A"))
    anneal.propose(to("leaning", "A", "args.m > 1", requires="base"))
    anneal("approve", "leaning")
    meanwhile(monkeypatch, releases, "check", lambda: anneal("rollback", "base"))
    assert "requires base" in anneal.error("rollout", "leaning", "--percent", 100, exit=1)
    assert anneal.statuses() == {"base@1": "rolled_back", "leaning@1": "approved"}


def test_work_that_is_always_overtaken_gives_up(anneal):
    with Workspace(anneal.workspace) as workspace, pytest.raises(RefusedError, match="nothing was changed"):
        db = unlocked.JobTransactions(workspace, None, "ann")
        unlocked.from_snapshot(db, lambda _: 1, lambda *_: pytest.fail("committed"), rests_on=lambda *_: object())


def test_a_rollback_is_published_before_its_checks_which_are_cut_short(anneal, monkeypatch):
    anneal.release(to("a", "A"))
    anneal.release(to("a", "B"))
    bundle, seen = bundle_path(anneal.workspace, "default"), []
    real = withdrawals.check
    monkeypatch.setattr(withdrawals, "check", lambda *given: seen.append(bundle.read_text()) or real(*given))
    monkeypatch.setattr(withdrawals, "ROLLBACK_CHECK_SECONDS", -1)
    assert [finding["check"] for finding in anneal.json("rollback", "a")["findings"]] == ["unchecked"]
    assert [release["version"] for release in json.loads(seen[0])["releases"]] == [1]


def test_many_patches_are_sifted_in_a_few_checks_and_the_older_wins(anneal, monkeypatch):
    pairs = [to(f"{name}-{n}", name, f"args.n == {n}") for n in range(6) for name in ("old", "new")]
    anneal.propose(
        to("early", "E", "args.n == 20", requires="late"),
        to("orphan", "A", "args.n == 21", requires="new-0"),
        to("after-orphan", "B", "args.n == 21"),
        *pairs,
        to("late", "L", "args.n == 22"),
    )
    calls = meanwhile(monkeypatch, sifting, "findings_beside")
    review = anneal.json("approve", "--all-passing")
    assert {each["id"] for each in review["pending"]} == {"orphan", *(f"new-{n}" for n in range(6))}
    assert all(each["objections"] for each in review["pending"])
    assert len(calls) < 12


def test_learning_is_not_started_over_by_a_new_correction_or_another_patch(anneal, monkeypatch):
    calls = [("act", {"group": "A"})]
    anneal("ingest", anneal.write("runs.jsonl", [episode(id, *calls) for id in ("one", "two")]))

    def correct(id):
        anneal("correct", id, "--step", 0, "--instead", 'act(group="B")')

    correct("one")
    runs = meanwhile(monkeypatch, lessons, "learn", lambda: (correct("two"), anneal.propose(to("other", "C"))))
    assert len(anneal.json("learn")["corrections"]) == len(runs) == 1


def test_a_fault_in_the_settings_does_not_stop_a_rollback(anneal):
    anneal.release(to("a", "A"))
    anneal.write(".anneal/settings.yaml", "scorecard_episods: 2")
    assert "scorecard_episods" in anneal("rollback", "a").stderr
    assert json.loads(bundle_path(anneal.workspace, "default").read_text())["releases"] == []
