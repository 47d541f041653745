"""What a release says that it changes, and what the released versions then really do."""

import pytest

from anneal import Interceptor
from anneal.cli import releases as commands
from anneal.conditions.english import claim
from anneal.conditions.parser import parse
from anneal.services import releases
from anneal.services.unlocked import JobTransactions
from anneal.services.workspace import Workspace
from anneal.text import figure

CAP = {"id": "cap", "scope": {"tool": "pay"}, "do": {"block": "old"}}
MAIL = {"id": "mail", "scope": {"tool": "mail"}, "do": {"block": "No mail."}, "requires": ["cap"]}


def test_the_command_names_what_is_replaced_and_who_relies_on_it(anneal):
    anneal.release(CAP)
    anneal.release(MAIL)
    anneal.propose(CAP | {"do": {"block": "new"}, "essential": True})
    anneal("approve", "cap")
    assert "cap@2 replaces cap@1, which is in force for all runs. It is" in anneal("rollout", "cap", "--shadow").stdout
    named = anneal.json("rollout", "cap", "--percent", 100)["side_effects"]
    assert [(each["kind"], each["patch"]) for each in named] == [
        ("retired", "cap@1"),
        ("dependant", "mail@1"),
        ("essential", "cap@2"),
    ]
    assert "mail@1 requires cap, and will rely on cap@1." in anneal("rollback", "cap").stdout


def test_the_command_asks_again_if_the_state_moves_while_it_asks(anneal, monkeypatch):
    anneal.release(CAP)
    anneal.release(CAP | {"do": {"block": "new"}}, percent=10)
    answers = []

    def confirm(*_, **__):
        if answers:
            raise commands.typer.Abort
        answers.append(True)
        with Workspace(anneal.workspace) as workspace:
            releases.release(JobTransactions(workspace, None, "ann"), ["cap@2"], 50)

    monkeypatch.setattr(commands, "_asks", lambda *_: True)
    monkeypatch.setattr(commands.typer, "confirm", confirm)
    assert "This lowers cap@2 from 50% of runs to 25%." in anneal("rollout", "cap", "--percent", 25, exit=1).stdout
    assert anneal.json("patches")[-1]["percent"] == 50


@pytest.mark.parametrize(("successor", "share"), [({}, 25), ({"id": "other", "supersedes": ["cap"]}, 37.5)])
def test_the_stated_reach_is_what_runs_get_and_the_successors_runs_are_in_no_arm(anneal, successor, share):
    anneal.release(CAP, percent=50)
    anneal.release(CAP | {"do": {"block": "new"}} | successor, percent=25)
    with Interceptor.load(anneal.workspace) as interceptor:
        reasons = []
        for number in range(400):
            run = interceptor.start(f"run-{number}")
            reasons.append(run.before_tool("pay", {}).reason)
            run.finish()
    older = anneal.json("status")["rollouts"][0]
    assert older["acts_in_percent"] == share == pytest.approx(reasons.count("old") / 4, abs=5)
    assert older["patched"]["runs"] == reasons.count("old")
    assert older["control"]["runs"] == 400 - reasons.count("old") - reasons.count("new")


def test_a_paused_patch_is_not_listed_as_acting(anneal):
    anneal.release(CAP, MAIL | {"requires": [], "essential": True})
    anneal("pause")
    assert [row["acts_in_percent"] for row in anneal.json("patches")] == [0, 100]
    assert "Off until it is resumed: cap@1." in anneal("status").stdout


def test_numbers_are_written_out():
    numbers = [2480.0, 999.96, 1e21, 0.0000125, -12.345, -0.0]
    assert list(map(figure, numbers)) == ["2,480", "1,000", f"{10**21:,}", "0.0000125", "-12.3", "0"]
    assert "0.00001" in claim(parse("args.rate < 0.00001"))
    assert "1,000,000 days" in claim(parse("days_between(args.day, now) > 1000000"))
