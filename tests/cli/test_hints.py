"""A suggested command acts on the same workspace and process as the one that was given."""

import shlex

import pytest

from tests.services.test_marks import LARGE, paid

FLAGS = "--workspace", "other place", "--process", "desk"


@pytest.mark.parametrize("first", [True, False], ids=["before the command", "after it"])
def test_hints_repeat_the_workspace_and_the_process(anneal, first):
    def run(*words, exit=0):
        return anneal(*((*FLAGS, *words) if first else (*words, *FLAGS)), exit=exit).output

    start = f"anneal {shlex.join(FLAGS)}"
    assert f"Next: {start} ingest FILE" in run("init")
    run("ingest", anneal.write("runs.jsonl", [paid("a", 500)]))
    hint = run("correct", "a", "--step", 1, "--when", "args.n > 100").partition("Next: ")[2].splitlines()[0]
    assert f"Next: {start} show ID, {start} approve ID" in anneal(*shlex.split(hint)[1:]).stdout
    assert f"`{start} episodes`" in run("episodes", "nobody", exit=2)
    commands = [line for line in run("insights").splitlines() if "anneal " in line]
    assert commands and all(line.count("--process") == line.count("anneal ") for line in commands)


def test_a_rule_that_speaks_of_a_command_is_shown_as_it_is(anneal):
    patch = LARGE | {"when": 'args.memo == "anneal learn"'}
    shown = anneal("--workspace", anneal.workspace, "propose", anneal.write("p.json", patch)).stdout
    assert "anneal learn" in shown
    shown = anneal("--workspace", anneal.workspace, "show", "large").stdout
    assert 'args.memo == "anneal learn"' in shown
