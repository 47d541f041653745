import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

pytest_plugins = ["pytester"]
ROOT = Path(__file__).parents[1]


@pytest.fixture
def run_suite(pytester, monkeypatch):
    """Run a user's tests with the plugin that the package declares, whether or not the package is installed."""
    [plugin] = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]["pytest11"].values()
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def run(source):
        pytester.chdir()
        pytester.makepyfile(source)
        return pytester.runpytest("-p", plugin)

    return run


def test_users_assert_on_patch_files(pytester, run_suite):
    pytester.makefile(".yaml", cap="{id: cap, scope: {tool: refund}, when: args.sum > context.cap, do: {block: No}}")
    result = run_suite("""
        def test_right(anneal_run, monkeypatch, tmp_path):
            monkeypatch.chdir(tmp_path)
            run = anneal_run("cap.yaml", context={"cap": 5})
            assert [run.before_tool("refund", {"sum": sum}).kind for sum in (5, 6)] == ["allow", "block"]

        def test_wrong(anneal_run):
            assert anneal_run("cap.yaml", context={"cap": 5}).before_tool("refund", {"sum": 6}).kind == "allow"

        def test_without_a_workspace(anneal_run):
            anneal_run()
    """)
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(["*'block' == 'allow'*", "*there is no workspace or bundle here*"])


def test_a_canary_counts_in_full_and_nothing_is_recorded(anneal, run_suite, monkeypatch):
    monkeypatch.chdir(anneal.folder)
    anneal.release({"id": "stop", "scope": {"tool": "refund"}, "do": {"block": "No."}}, percent=1)
    monkeypatch.setenv("ANNEAL_WORKSPACE", str(anneal.workspace))
    run_suite("""
        def test_released(anneal_run):
            run = anneal_run()
            assert run.before_tool("refund", {}).by == ["stop"]
            run.finish(outcome="failure")
    """).assert_outcomes(passed=1)
    assert not list(anneal.workspace.glob("spool/*/*"))


def test_the_plugin_loads_nothing_heavy():
    loaded = subprocess.check_output(
        [sys.executable, "-c", "import sys, anneal.testing; print(*sys.modules)"], cwd=ROOT
    )
    assert not {b"pydantic", b"sqlalchemy", b"z3", b"networkx", b"typer", b"fastapi"} & set(loaded.split())
