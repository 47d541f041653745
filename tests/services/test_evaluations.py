import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from anneal.model.patch import Patch
from anneal.model.versions import Provenance
from anneal.services.proposals import submit
from anneal.services.workspace import Workspace

ROOT = Path(__file__).parents[2]
TAU = ROOT.parent / "shared/data/traces/tau1_airline_gpt4o.json"
EXAMPLE = ("eval", "--agent", "help_desk:agent", "--tasks", "tasks.jsonl")
MINE = ("eval", "--agent", "mine:agent", "--tasks", "two.jsonl")


@pytest.fixture
def shell(anneal, monkeypatch):
    """A workspace beside the example agent. What a test imports from there is forgotten after it."""
    shutil.copytree(ROOT / "examples/evaluation", anneal.folder, dirs_exist_ok=True)
    anneal.write("two.jsonl", [{"id": "a"}, {"id": 2}])
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield anneal
    for name in ("help_desk", "mine"):
        sys.modules.pop(name, None)


def trial(id, task, outcome):
    return {"id": id, "task": task, "outcome": outcome, "messages": []}


def block(id, when, **fields):
    return {"id": id, "scope": {"tool": "assign_ticket"}, "when": when, "do": {"block": "No."}, **fields}


@pytest.mark.skipif(not TAU.exists(), reason="the tau-bench trajectories are not in ../shared/data")
def test_the_published_figures_come_out(bare):
    figures = bare.json("eval", TAU)["pass_hat_k"]
    assert figures == pytest.approx({"1": 0.420, "2": 0.273, "3": 0.220, "4": 0.200}, abs=0.0005)


def test_odd_episodes_are_handled_and_told(bare):
    rows = [trial(1, "a", "success"), trial(2, "a", "failure"), trial(3, "a", None), trial(4, None, "success")]
    result = bare.json("eval", bare.write("runs.jsonl", [*rows, rows[0]]))
    assert (result["pass_hat_k"], result["tasks_with_k_trials"]) == ({"1": 0.75, "2": 0}, {"1": 2, "2": 1})
    text = bare("eval", "runs.jsonl").stdout
    for told in ("uneven", "on 1 task", "no outcome: 1 episode", "of its own: 1 episode", "repeats: 1 episode"):
        assert told in text
    assert "no episode has an outcome" in bare.error("eval", bare.write("open.jsonl", [rows[2]]))
    assert not bare.workspace.exists()


def test_recorded_episodes_are_compared_only_on_the_same_tasks(bare):
    bare.write("old.jsonl", [trial(1, "a", "success"), trial(2, "b", "failure")])
    bare.write("new.jsonl", [trial(1, "a", "failure"), trial(2, "b", "failure")])
    [comparison] = bare.json("eval", "new.jsonl", "--against", "old.jsonl")["comparisons"]
    assert comparison["worse"] == [{"task": "a", "before": [1, 1], "after": [0, 1]}]
    other = bare.write("other.jsonl", [trial(1, "a", "success")])
    assert "task sets differ" in bare.error("eval", other, "--against", "old.jsonl")


def test_three_arms_are_compared_and_stored_with_the_exact_version(shell):
    shell("propose", "patches.yaml")
    shell("approve", "vip-to-team-b")
    shell("rollout", "vip-to-team-b", "--percent", 5)
    result = shell.json(*EXAMPLE, "--candidate", "spare-finance")
    bare, released, candidate = (arm["mean_success"] for arm in result["arms"].values())
    assert bare < candidate < released
    assert {shift["task"] for shift in result["comparisons"][1]["worse"]} == {"T-9", "T-19", "T-29"}
    assert list(result["comparisons"][1]["new_failures"]) == ["failed after block by spare-finance"]
    assert list((shell.workspace / "evaluations").iterdir()) == [Path(result["plot"]).absolute()]
    assert "T-9 (4/4 -> 0/4)" in shell("show", "spare-finance").stdout

    shell("collect")
    assert not list(shell.workspace.glob("spool/*/*"))
    assert "T-1" not in shell("episodes").stdout
    shell("audit", "--verify")

    shell.propose(block("spare-finance", "context.amount > 5000"))
    shell("rollback", "vip-to-team-b")
    assert shell.json("show", "spare-finance")["evaluation"] is None
    earlier = shell.json("show", "spare-finance@1")["evaluation"]
    assert (earlier["arms"], earlier["notes"]) == (result["arms"], ["The released patches have changed since."])


def test_a_file_is_stored_only_with_a_version_that_says_the_same(shell):
    shell.propose(patch := block("cap", "context.amount > 5000"))
    assert shell.json(*EXAMPLE, "--candidate", shell.write("p.json", patch))["stored_with"] == ["cap@1"]
    assert shell.json(*EXAMPLE, "--candidate", shell.write("p.json", patch | {"when": "True"}))["stored_with"] == []
    shell.write("p.json", block("other", "True", requires=["cap"]))
    assert "add --candidate cap" in shell.error(*EXAMPLE, "--candidate", "p.json")


def test_a_new_version_takes_the_place_of_the_released_one(shell):
    shell.release(block("cap", "context.amount > 2000"))
    shell.propose(block("cap", "context.amount > 5000"))
    arms = shell.json(*EXAMPLE, "--candidate", "cap")["arms"]
    assert [arm["patches"] for arm in arms.values()] == [[], ["cap@1"], ["cap@2"]]
    assert arms["candidate"]["mean_success"] == arms["no patches"]["mean_success"] > arms["released"]["mean_success"]


def test_the_gate_can_demand_an_evaluation_that_is_no_worse(shell):
    shell.write(".anneal/settings.yaml", "gate: {evaluation: no_worse}")
    shell("propose", "patches.yaml")
    assert "has not been evaluated" in shell.error("approve", "vip-to-team-b", exit=1)
    assert shell.json("approve", "--all-passing")["approved"] == []
    for id in ("vip-to-team-b", "spare-finance"):
        shell(*EXAMPLE, "--candidate", id)
    assert "mean success fell" in shell.error("approve", "spare-finance", exit=1)
    assert [each["id"] for each in shell.json("approve", "--all-passing")["approved"]] == ["vip-to-team-b"]
    shell.write(".anneal/settings.yaml", "gate: {evaluation: required}")
    shell("approve", "spare-finance")


def test_strict_retention_drops_what_one_task_supports(shell):
    def failed(id, task, amount):
        call = {"id": "1", "function": {"name": "assign_ticket", "arguments": '{"group": "A"}'}}
        messages = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "1", "content": "ok"}]
        return trial(id, task, "failure") | {"context": {"tier": "VIP", "amount": amount}, "messages": messages}

    def route(id, when, group):
        return Patch.of(block(id, when) | {"do": {"set_args": {"group": group}}}), Provenance("correction")

    history = [failed(1, "a", 10), failed(2, "b", 20), failed(3, "c", 3000), failed(4, "c", 3000)]
    shell("ingest", shell.write("history.jsonl", history))
    vip = route("vip", 'context.tier == "VIP" and context.amount <= 1000', "B")
    with Workspace(shell.workspace) as workspace, workspace.writing() as tx:
        submit(tx, [vip, route("large", "context.amount > 1000", "finance")])
    shell.write(".anneal/settings.yaml", "gate: {retention: strict}")
    arms = shell.json(*EXAMPLE, "--retention")["arms"]
    assert (arms["lenient"]["patches"], arms["strict"]["patches"]) == (["vip@1", "large@1"], ["vip@1"])
    assert arms["strict"]["mean_success"] < arms["lenient"]["mean_success"] == 1
    [held] = shell.json("approve", "--all-passing")["pending"]
    assert held["objections"] == ["its support comes from 1 task, and the gate asks for 2"]


@pytest.mark.parametrize(
    "source",
    [
        "from threading import Barrier\nall_in = Barrier(4, timeout=20)\n"
        "def agent(task, run): return all_in.wait() >= 0",
        "from asyncio import Barrier, wait_for\nall_in = Barrier(4)\n"
        "async def agent(task, run): return await wait_for(all_in.wait(), 20) >= 0",
    ],
    ids=["sync", "async"],
)
def test_trials_run_at_the_same_time(shell, source):
    shell.write("mine.py", source)
    assert shell.json(*MINE)["pass_hat_k"]["4"] == 1


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_an_exception_is_a_kind_of_failure(shell, kind):
    source = f"""
        {kind} agent(task, run):
            print("chatter")
            if run.id == "a#0":
                raise SystemExit(3)
            if run.id == "a#1":
                run.after_tool("pay", {{}}, "Error: no funds")
                return False
            return task.pop("id") == "a" or task["absent"]
    """
    shell.write("mine.py", dedent(source))
    result = shell.json(*MINE)
    assert result["failures"] == {"raised KeyError": 4, "raised SystemExit": 1, "failed after an error from pay": 1}
    assert "mine.py:9" in result["exceptions"]["raised KeyError"]


def test_a_killed_evaluation_goes_on_but_only_with_the_same_tasks(shell):
    source = """
        import os
        def agent(task, run):
            if run.id == "2#2" and "DIE" in os.environ:
                os._exit(9)
            with open("calls", "a") as calls:
                print(run.id, file=calls)
            return task["id"] == "a"
    """
    shell.write("mine.py", dedent(source))
    died = subprocess.run([sys.executable, "-m", "anneal", *MINE, "--workers", "1"], env={**os.environ, "DIE": "1"})
    assert died.returncode == 9
    [journal] = shell.workspace.glob("evaluations/*.jsonl")
    journal.write_text(journal.read_text() + '\n["cut sh')

    changed = shell.write("changed.jsonl", [{"id": "a"}, {"id": 2, "hard": True}])
    assert "had other tasks" in shell.error(*MINE[:-1], changed)
    result = shell.json(*MINE[:-1], shell.write("same.yaml", "- id: 2\n- id: a"))
    assert (result["resumed"], result["pass_hat_k"]["4"]) == (5, 0.5)
    calls = Path("calls").read_text().split()
    assert len(calls) == len(set(calls)) == 8


@pytest.mark.parametrize(
    ("source", "told"),
    [
        ("def agnet(task, run): ...", "did you mean 'agnet'"),
        ("def agent(task): ...", "cannot be called with a task and a run"),
        ("def agent(task, run): return 'I could not do it'", "not True or False"),
        ("def agent(task, run): ...", "it returned None"),
        ("import absent_library", "importing it raised ModuleNotFoundError"),
    ],
)
def test_a_faulty_agent_gets_one_line(shell, source, told):
    shell.write("mine.py", source)
    assert told in shell(*MINE, exit=2).stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("name", "text", "told"),
    [
        ("t.jsonl", "", "t.jsonl: the file holds no task"),
        ("t.jsonl", '{"id": 1}\n{"id": "1"}', "t.jsonl:2: the id '1' is used at t.jsonl:1"),
        ("t.jsonl", '{"id": 1}\n{"id": oops}', "t.jsonl:2: not JSON"),
        ("t.json", json.dumps([{"name": "a"}]), "item 1: 'id' is missing"),
        ("t.yaml", "- id: a\n- id: b\n  context: 3", "t.yaml:2"),
    ],
)
def test_a_faulty_task_file_gets_one_line(bare, name, text, told):
    assert told in bare.error(*MINE[:-1], bare.write(name, text))


def test_flags_that_would_be_ignored_are_refused(bare):
    assert "--trials does not go with episode files" in bare.error("eval", "runs.jsonl", "--trials", 2)
    assert "--candidate does not go with --retention" in bare.error(*MINE, "--retention", "--candidate", "a")
    assert "both --agent and --tasks" in bare.error(*MINE[:3])


@pytest.mark.parametrize("stuck", ["def agent(task, run):", "async def agent(task, run):"])
def test_a_trial_that_hangs_fails_by_its_timeout_and_the_rest_go_on(shell, stuck):
    wait = "await asyncio.sleep(60)" if "async" in stuck else "released.wait(60)"
    body = f"    if task['id'] == 'a':\n        {wait}\n    run.finish(metrics={{'calls': 3}})\n    return True\n"
    shell.write("mine.py", f"import asyncio, threading\nreleased = threading.Event()\n{stuck}\n{body}")
    arguments = ("eval", "--agent", "mine:agent", "--tasks", "two.jsonl", "--trials", 1, "--workers", 1)
    result = shell.json(*arguments, "--timeout", 2)
    sys.modules["mine"].released.set()
    assert (result["mean_success"], result["failures"], result["metrics"]) == (0.5, {"timed out": 1}, {"calls": 3})
    assert "50% (" in Path(result["plot"]).read_text()


def test_the_prompt_arm_tells_the_rules_and_enforces_none(shell):
    shell.write(
        "mine.py",
        "def agent(task, run):\n"
        "    run.finish(metrics={'told': 'Refuse' in run.guidance()})\n"
        "    return run.before_tool('assign_ticket', {'group': 'A'}).kind == 'block'\n",
    )
    arguments = ("eval", "--agent", "mine:agent", "--tasks", "two.jsonl", "--trials", 1, "--prompt")
    assert "no rule" in shell.error(*arguments)
    shell.release(block("never-a", 'args.group == "A"'))
    arms = shell.json(*arguments)["arms"]
    told = {name: (arm["mean_success"], arm["metrics"]["told"]) for name, arm in arms.items()}
    assert told == {"no patches": (0, 0), "in the prompt": (0, 2), "released": (1, 2)}
