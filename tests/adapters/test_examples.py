import runpy

import pytest

from tests.adapters.conformance import Stage, refund
from tests.adapters.simulated import endpoint, langchain_model
from tests.builders import ROOT


def run(name):
    runpy.run_path(str(ROOT / f"examples/adapters/{name}.py"))


def test_plain_functions(capsys):
    run("plain_functions")
    refusal, made = capsys.readouterr().out.splitlines()
    assert "for VIP customers only" in refusal
    assert made == "Refunded 100 on order 7."


@pytest.mark.parametrize(
    ("name", "package"),
    [
        ("governed_agent", "openai"),
        ("with_openai_agents", "agents"),
        ("with_langchain", "langchain"),
        ("with_pydantic_ai", "pydantic_ai"),
    ],
)
def test_with_a_simulated_model(name, package, monkeypatch, capsys):
    pytest.importorskip(package)
    stage = Stage([], [[refund(250)], [refund(100)]])
    if package == "langchain":
        monkeypatch.setattr("langchain.chat_models.init_chat_model", lambda _: langchain_model(stage))
    with endpoint(stage) as address:
        for variable in ("OPENAI_BASE_URL", "OPENAI_API_BASE"):
            monkeypatch.setenv(variable, address)
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        run(name)
    assert capsys.readouterr().out.splitlines() == ["Refunded 100 on order 7.", "Done."]
    assert "for VIP customers only" in stage.answers["call_1"]
