import json
import sys
from pathlib import Path

import pytest

from tests.features.repairs.lessons import LESSONS

TEST = f"{sys.executable} -S test_unseen.py"
TRAJECTORY = Path(__file__).parents[4] / "shared/data/traces/swe_agent_marshmallow.traj"


def teach(anneal, repo, *names):
    for name in names:
        for number, example in enumerate(LESSONS[name].examples):
            repo.fix(f"{name.replace(' ', '_')}_{number}.py", *example, LESSONS[name].message)
    return anneal.json("repair", "learn")


def pose(repo, name):
    repo.write({"unseen.py": LESSONS[name].unseen, "test_unseen.py": LESSONS[name].test})


def test_two_examples_of_each_kind_repair_unseen_code(anneal, repo):
    assert len(teach(anneal, repo, *LESSONS)["new"]) == len(LESSONS)
    assert [len(row["fixes"]) for row in anneal.json("repair", "list")] == [2] * len(LESSONS)
    for name, lesson in LESSONS.items():
        pose(repo, name)
        untouched = repo.everything()
        diff = anneal("repair", "suggest", "--test", TEST).stdout_bytes
        assert repo.everything() == untouched
        repo.git("apply", input=diff)
        assert (repo.folder / "unseen.py").read_text() == lesson.repaired


def test_a_second_failure_is_retrieved_for_anew(anneal, repo):
    ids = teach(anneal, repo, "wider except", "changed call")["new"]
    both = [LESSONS["changed call"], LESSONS["wider except"]]
    repo.write({"unseen.py": "".join(x.unseen for x in both), "test_unseen.py": "".join(x.test for x in both)})
    [found] = anneal.json("repair", "suggest", "--test", TEST)["suggestions"]
    assert sorted(found["experiences"]) == sorted(ids)
    repo.git("apply", input=found["diff"].encode())
    assert (repo.folder / "unseen.py").read_text() == "".join(x.repaired for x in both)


def test_use_is_scored_and_a_failed_attempt_is_a_pitfall(anneal, repo):
    [id] = teach(anneal, repo, "None guard")["new"]
    pose(repo, "None guard")
    assert [anneal.json("repair", "suggest", "--test", TEST)["trials"] for _ in range(2)] == [2, 1]
    [row] = anneal.json("repair", "list", id)
    assert (row["tried"], row["worked"]) == (2, 2)
    assert row["pitfalls"][0].startswith("+ if axis is None:")
    assert "$2 occurs in $1... as the value of an Attribute" in anneal("repair", "list", id).stdout


def test_what_keeps_failing_or_has_changed_again_needs_a_look(anneal, repo):
    guard, call = teach(anneal, repo, "None guard", "changed call")["new"]
    assert anneal.json("repair", "review") == []
    repo.write({"unseen.py": "def f(a):\n    return a.b\n", "test_unseen.py": "import unseen\nunseen.f(1)\n"})
    for _ in range(4):
        assert anneal.json("repair", "suggest", "--test", TEST, exit=1)["suggestions"] == []
    repo.commit("Use YAML", {"changed_call_0.py": "import yaml\n", "changed_call_1.py": "import yaml\n"})
    doubts = {row["id"]: row["doubt"] for row in anneal.json("repair", "review")}
    assert doubts == {guard: "it worked 0 of 4 times", call: "what it changed in changed_call_1.py has changed again"}
    repo.git("revert", "--no-edit", "HEAD")
    assert [row["id"] for row in anneal.json("repair", "review")] == [guard]


def test_a_rejected_experience_is_not_used_or_learned_again(anneal, repo):
    [id] = teach(anneal, repo, "None guard")["new"]
    pose(repo, "None guard")
    report = anneal.write("report.txt", "unseen.py:3: AttributeError")
    assert anneal.json("repair", "suggest", report)["suggestions"][0]["experiences"] == [id]
    anneal("reject", id)
    assert anneal.json("repair", "suggest", report, exit=1)["similar"] == []
    assert anneal.json("repair", "learn") == {"new": [], "merged": [], "known": 2, "read": 2, "skipped": 0}


def test_a_model_only_reorders(anneal, repo, scripted_model, monkeypatch):
    teach(anneal, repo, "None guard")
    pose(repo, "None guard")
    report = anneal.write("report.txt", "unseen.py:3: AttributeError")
    plain = anneal.json("repair", "suggest", report)["suggestions"]
    scripted_model.replies += [json.dumps({"order": [1, 99, "rm"]}), "no idea"]
    with_model = ("repair", "suggest", report, "--model", scripted_model.name)
    assert anneal.json(*with_model)["suggestions"] == plain[::-1] != plain
    assert anneal.json(*with_model)["suggestions"] == plain


def test_files_outside_the_project_are_never_edited(anneal, repo, tmp_path_factory):
    teach(anneal, repo, "None guard")
    (outside := tmp_path_factory.mktemp("elsewhere") / "lib.py").write_text("def f(a):\n    return a.b\n")
    (repo.folder / "lib.py").symlink_to(outside)
    report = anneal.write("report.txt", f"{outside}:2: AttributeError\n../{outside.parent.name}/lib.py:2: in f")
    assert anneal.json("repair", "suggest", report, exit=1)["suggestions"] == []


def test_bad_input_gets_one_line(anneal, repo, tmp_path_factory):
    assert "no experience to draw on" in anneal.error("repair", "suggest", "--test", "false")
    teach(anneal, repo, "None guard")
    assert "no failure to repair" in anneal.error("repair", "suggest")
    assert "pass already" in anneal.error("repair", "suggest", "--test", "true")
    assert "cannot be run" in anneal.error("repair", "suggest", "--test", "./absent")
    assert "no revision 'v9'" in anneal.error("repair", "learn", "v9")
    assert "no experience 'x'" in anneal.error("repair", "list", "x")
    assert "not in a git" in anneal.error("repair", "learn", "--project", tmp_path_factory.mktemp("plain"))
    assert "not a JSON object" in anneal.error("repair", "observe")


def test_a_successful_episode_gives_steps_a_pattern_and_a_pitfall(anneal):
    def edit(old, new):
        return "Edit", {"file_path": "/home/a/shop/cart.py", "old_string": old, "new_string": new}, "done"

    calls = [
        ("Bash", {"command": "pytest"}, "E   KeyError: 'tax'"),
        ("Read", {"file_path": "/home/a/shop/cart.py"}, "..."),
        edit("    rate = rates[kind]", "    rate = rates.get(kind)"),
        ("Bash", {"command": "pytest"}, "E   TypeError: unsupported operand"),
        edit("rates.get(kind)", "rates.get(kind, 0)"),
        ("Bash", {"command": "pytest"}, "1 passed"),
    ]
    messages = [{"role": "user", "content": "The cart crashes"}]
    for tool, args, result in calls:
        call = {"id": "1", "type": "function", "function": {"name": tool, "arguments": json.dumps(args)}}
        messages += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": result},
        ]
    runs = [{"id": outcome, "outcome": outcome, "messages": messages} for outcome in ("success", "failure")]
    anneal("ingest", anneal.write("runs.jsonl", runs))
    assert anneal.json("repair", "learn", "--episodes")["read"] == 1
    [row] = anneal.json("repair", "list")
    assert [intent for intent, _ in row["fixes"][0]["steps"]] == [
        "reproduce",
        "locate",
        "edit",
        "verify",
        "edit",
        "verify",
    ]
    assert row["patterns"] == [{"before": "$1[$2]", "after": "$1.get($2, 0)", "preconditions": []}]
    assert row["pitfalls"][0].endswith("+ rate = rates.get(kind)\nwhich gave: TypeError: unsupported operand")


@pytest.mark.skipif(not TRAJECTORY.exists(), reason="../shared/data is absent")
def test_a_recorded_swe_agent_run(anneal):
    anneal("ingest", TRAJECTORY)
    anneal("label", anneal.json("episodes")[0]["id"], "success")
    anneal("repair", "learn", "--episodes")
    [row] = anneal.json("repair", "list")
    assert [intent for intent, _ in row["fixes"][0]["steps"]] == ["reproduce", "locate", "edit", "verify"]
    assert row["patterns"][0]["after"] == "round($1.total_seconds() / $2.total_seconds())"
