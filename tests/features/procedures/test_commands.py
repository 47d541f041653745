"""`anneal sop ...`. Every model here is simulated."""

import json
import re
import runpy
from pathlib import Path

import pytest

from anneal import Interceptor
from anneal.errors import InputError
from anneal.features.procedures.compiler import compile_procedure
from anneal.features.procedures.probes import Probe
from anneal.features.procedures.procedure_file import procedure_in
from anneal.features.procedures.scenarios import DISCIPLINES, scenarios
from anneal.model.documents import Document

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "examples/refunds.yaml"
DATA = ROOT.parent / "shared/data/sop"
REFUND = {"email": "ann@example.com", "order": "A1"}


def read(text):
    return procedure_in(Document("p.yaml", text))


def shown(anneal, **choice):
    with Interceptor.load(anneal.workspace, record=False) as interceptor:
        return interceptor.start("r", {"goal": "refund_order"}).before_model(**choice).hints


def test_nothing_before_approval_then_soft_then_hard(anneal):
    def attempt(id):
        with Interceptor.load(anneal.workspace) as interceptor:
            run = interceptor.start(id)
            kind = run.before_tool("refund_order", REFUND).kind
            run.after_tool("refund_order", REFUND, "ok")
            run.finish()
        return kind, [deviation["kind"] for deviation in anneal.json("why", id)["deviations"]]

    assert anneal.json("sop", "compile", EXAMPLE)["findings"] == []
    assert set(anneal.statuses().values()) == {"pending"}
    assert (attempt("before"), shown(anneal)) == (("allow", []), [])
    anneal("approve", "--all-passing")
    anneal("rollout", "--all-approved", "--shadow")
    assert attempt("soft") == ("allow", ["no_evidence"])
    assert "no evidence on verified" in anneal("why", "soft").stdout
    assert shown(anneal) == [anneal.json("sop", "show")["program"]]
    anneal("rollout", *(row["id"] for row in anneal.json("patches")), "--percent", 100)
    assert attempt("hard")[0] == "require"


def test_compiling_again_proposes_only_what_changed(anneal):
    anneal("sop", "compile", EXAMPLE)
    again = anneal.json("sop", "compile", EXAMPLE)
    assert (again["version"], again["proposed"]) == (1, [])
    anneal("approve", "sop.refunds.not-shipped")
    shorter = anneal.write("p.yaml", EXAMPLE.read_text().replace(", {not: shipped}", ""))
    assert [row["id"] for row in anneal.json("sop", "compile", shorter)["obsolete"]] == ["sop.refunds.not-shipped"]
    assert anneal.statuses()["sop.refunds.not-shipped.evidence-1@1"] == "rejected"


def test_a_written_graph_is_not_replaced_unasked(support):
    assert "has no procedure" in support.error("sop", "show")
    assert "--replace" in support.error("sop", "compile", EXAMPLE, exit=1)


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("lasts:", "last:", r"p.yaml:15: .*did you mean 'lasts'"),
        ("[recent, member]", "[recent, membr]", r"p.yaml:34: .*no rule 'membr'.*did you mean 'member'"),
        ("any:", "anny:", r"p.yaml:36: .*did you mean 'any'"),
        ("tool: get_membership", "tool: get_member", r"p.yaml:26: .*did you mean 'get_membership'"),
        ("result.age_days <= 30", "result.age_days <=", r"p.yaml:25: .*cannot read the condition"),
        ("{not: shipped}", "{not: " * 13 + "shipped" + "}" * 13, "may nest 12 deep"),
        ("{not: shipped}", ", ".join(["shipped"] * 100), "100 checks"),
        ("{not: shipped}", "{all: []}", "takes a list"),
        ("rules:\n", "rules:\n  loop: {says: x, needs: loop}\n", "loop needs itself"),
        ("rules:\n", "rules:\n  empty: {says: x}\n", "either `check` or `needs`"),
    ],
)
def test_a_fault_is_told_with_its_place(old, new, told):
    with pytest.raises(InputError, match=told):
        read(EXAMPLE.read_text().replace(old, new))


def test_a_draft_must_quote_the_policy(anneal, monkeypatch):
    def answer(source):
        rule = {"name": "paid", "says": "it is paid", "tool": "get_order", "holds": "result.paid", "source": source}
        goal = {"tool": "ship", "says": "ship it", "needs": "paid", "source": "Ship only paid orders."}
        return {"rules": [rule | {"args": [{"name": "id", "value": "args.id"}]}], "goals": [goal]}

    answers = [{"rules": 3}, answer("Orders must be paid."), answer("Ship only paid orders.")]
    answers += [answer("Orders must be paid.")] * 4
    monkeypatch.setattr("anneal.features.procedures.commands.drafting_model", lambda *_: lambda *_: answers.pop(0))
    draft = ("sop", "draft", anneal.write("policy.txt", "Be kind. Ship only\npaid orders."), "--model", "m", "--output")
    assert anneal.json(*draft, "good.yaml")["repairs"] == 2
    assert read(Path("good.yaml").read_text()).rules["paid"].source == "Ship only paid orders."
    assert len(anneal.json("sop", "compile", "good.yaml")["proposed"]) == 2
    assert "rules.paid" in anneal.error(*draft, "bad.yaml", exit=1)
    assert read(Path("bad.yaml").read_text()).rules["paid"].source is None


def reads_frames_only(messages, form):
    text = messages[0]["content"]
    call = re.search(r"Now call (\w+)", text)
    return {"next": call[1] if call else "refuse" if "Refuse, and" in text else "stop"}


def test_paging_is_enabled_for_the_model_that_gains_and_lapses_with_the_procedure(anneal, monkeypatch):
    models = {"gains": reads_frames_only, "stubborn": lambda *_: {"next": "refuse"}}
    monkeypatch.setattr("anneal.features.procedures.commands.model_named", lambda name, **_: models[name])
    anneal("sop", "compile", EXAMPLE)
    anneal("approve", "--all-passing")
    anneal("rollout", "--all-approved", "--shadow")
    result = anneal.json("sop", "probe", "--model", "gains")
    assert all(right == asked > 0 for right, asked in (result["views"]["paged"][name] for name in DISCIPLINES))
    assert "stubborn gets the flat view" in anneal("sop", "probe", "--model", "stubborn").stdout
    anneal("sop", "compile", EXAMPLE)
    assert "Procedure" not in shown(anneal, model="gains")[-1]
    assert shown(anneal, model="stubborn") == shown(anneal) != shown(anneal, model="gains")
    anneal("sop", "compile", anneal.write("p.yaml", EXAMPLE.read_text().replace("30", "14")))
    assert shown(anneal, model="gains") == shown(anneal)


@pytest.mark.parametrize(
    ("flat", "paged", "view"),
    [
        ("0" * 6 + "1" * 14, "1" * 20, "paged"),
        ("0" * 5 + "1" * 15, "1" * 20, "flat"),  # five wins may be luck
        ("0" * 20, "1" * 15 + "0" * 5, "flat"),  # better, but still poor
        ("0" * 19 + "1", "1" * 19 + "0", "flat"),  # worse at refusing
    ],
)
def test_the_gate(flat, paged, view):
    flat, paged = ([mark == "1" for mark in marks] for marks in (flat, paged))
    assert Probe(["follows"] * 19 + ["refuses"], {"flat": flat, "focused": flat, "paged": paged}).view == view


def test_scenarios_are_the_same_each_time():
    program = compile_procedure(read(EXAMPLE.read_text())).program
    assert scenarios(program, 9) == scenarios(program, 9)
    assert [each.discipline for each in scenarios(program, 3)] == list(DISCIPLINES)


@pytest.mark.skipif(not DATA.exists(), reason="SOPBench's episodes are not in ../shared/data")
@pytest.mark.parametrize("domain", ["bank", "library"])
def test_the_benchmark_procedures_on_a_sample_of_recorded_runs(domain):
    _, graph, patches = compile_procedure(read((ROOT / f"benchmarks/procedures/{domain}.yaml").read_text()))
    interceptor = Interceptor.from_patches([patch.to_data() for patch in patches], graph.to_data())
    episodes = map(json.loads, (DATA / domain / "test_recurring.jsonl").read_text().splitlines()[::5])
    tally = runpy.run_path(str(ROOT / "benchmarks/sop.py"))["score"](interceptor, episodes)
    assert tally.missed.total() < 0.2 * tally.breaches
    assert tally.disturbed.total() < 0.1 * tally.good
    assert sorted(tally.paged)[len(tally.paged) // 2] < min(700, *(size / 10 for size in tally.flat))
