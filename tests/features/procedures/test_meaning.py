"""The patches, the graph and the stack machine against the meaning of a procedure, written out plainly."""

from random import Random

import pytest

from anneal import Interceptor
from anneal.features.procedures.compiler import compile_procedure
from anneal.features.procedures.procedure_file import ProcedureFile

NAMES = "abcd"
RULES = {
    name: {
        "says": name,
        "identity": name == "d",
        "check": [
            {"tool": f"ask_{name}", "args": {"id": "args.id"}, "holds": "result > 0"},
            {"tool": "dump", "holds": f"result.{name} > 0"},
        ],
    }
    for name in NAMES
}


def constraint(random, depth):
    if depth == 0 or random.random() < 0.25:
        return random.choice(NAMES)
    kind = random.choice(["all", "any", "chain", "not"])
    members = [constraint(random, depth - 1) for _ in range(random.randint(1, 3))]
    return {kind: members[0] if kind == "not" else members}


def meaning(need, evidence):
    """True, False, or None where the evidence does not tell."""
    if isinstance(need, str):
        return evidence[need] > 0 if isinstance(evidence.get(need), int) else None
    [(kind, inner)] = need.items()
    if kind == "not":
        return {True: False, False: True, None: None}[meaning(inner, evidence)]
    verdicts, decisive = [meaning(member, evidence) for member in inner], kind == "any"
    return decisive if decisive in verdicts else None if None in verdicts else not decisive


@pytest.mark.parametrize("seed", range(40))
def test_an_action_goes_through_exactly_where_the_evidence_shows_that_it_may(seed):
    random = Random(seed)
    need = constraint(random, 3)
    written = {"procedure": "p", "rules": RULES, "goals": {"act": {"says": "act", "needs": need}}}
    _, graph, patches = compile_procedure(ProcedureFile.of(written))
    interceptor = Interceptor.from_patches([patch.to_data() for patch in patches], graph.to_data())
    for _ in range(15):
        run, evidence = interceptor.start("r"), {}
        if random.random() < 0.2:
            evidence = {name: random.choice([0, 1]) for name in NAMES}
            run.after_tool("dump", {}, evidence)
        for name in random.choices(NAMES, k=random.randint(0, 7)):
            id, result, error = random.choice([7, 7, 7, 8]), random.choice([0, 1, 1, "junk"]), random.random() < 0.1
            run.after_tool(f"ask_{name}", {"id": id}, result, error)
            evidence = evidence | ({name: result} if id == 7 and not error else {})
        expected, decision = meaning(need, evidence), run.before_tool("act", {"id": 7})
        assert (decision.kind == "allow") == (expected is True), (need, evidence)
        assert expected is not False or decision.kind == "block"
        if decision.kind == "require":
            assert decision.tool.removeprefix("ask_") not in evidence
        run.after_tool("act", {"id": 7}, "done")
        assert any(deviation.tool == "act" for deviation in run.deviations()) == (expected is not True)
        assert expected is not True or "act" not in run._run_log.event()["deviations"]
