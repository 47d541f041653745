import sys
from contextlib import suppress
from random import Random

import pytest

from anneal.conditions.facts import Facts
from anneal.conditions.values import MISSING, UNKNOWN
from anneal.govern.durable import event, export
from anneal.model.decision import scan
from anneal.model.rule import Rule, rule_from
from tests import generators


def patch(when, id="p"):
    return {"id": id, "scope": {"tool": "put"}, "when": when, "do": {"block": "No."}}


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="durable-rules does not import on Python 3.13")
def test_the_engine_matches_what_the_reference_evaluator_does():
    engine, rng, fired = pytest.importorskip("durable.engine"), Random(1), set()
    rules = [
        Rule(
            f"p{number}",
            "block",
            generators.condition(rng, rng.choice([0, 1, 1, 2])),
            fires_if_unknown=rng.random() < 0.5,
            tools=rng.choice([(), ("put",), ("get", "put")]),
            state=rng.choice([None, None, "a"]),
        )
        for number in range(450)
    ]
    written = ["args.x > 1", "not args.x <= 1 or 2.5 > context.y", "args.x and not has(args.y)", "args.x != 'a\"é'"]
    rules += [rule_from(patch(when, f"w{number}")) for number, when in enumerate(written)]
    exported = export(rules)
    kept = [rule for rule in rules if rule.id in exported["rulesets"]]
    assert len(kept) > 100

    class Host(engine.Host):
        def get_action(self, name):
            return lambda _: fired.add(name)

        def _run(self):
            """No timers are used, so their thread is not needed."""

    host, matches = Host(exported["rulesets"]), 0
    for _ in range(150):
        args = rng.choice([generators.record(rng)] * 8 + [UNKNOWN, {"x": "9"}, {"x": 'a"é'}])
        facts = {"args": args, "context": generators.record(rng), "state": rng.choice(["a", "b", MISSING])}
        tool = rng.choice(generators.TOOLS)
        fired.clear()
        for id, paths in exported["facts"].items():
            with suppress(engine.MessageNotHandledException):
                host.post(id, event(paths, "tool", tool, facts))
        assert fired == {rule.id for rule in scan(kept)("tool", tool, Facts(**facts)).rules}, facts
        matches += len(fired)
    assert 0.1 < matches / (150 * len(kept)) < 0.9


@pytest.mark.parametrize(
    ("when", "reason"),
    [
        ('called("get")', "earlier calls"),
        ("record(id=args.id).n > 1", "earlier calls"),
        ("min(args.x, 2) > 1", "one fact with a constant"),
        ("args.x > args.y", "one fact with a constant"),
        ('args.x < "b"', "orders texts"),
        ("args.x > 1e-7", "exactly"),
        (" and ".join(f"args.k{n} > 1" for n in range(8)), "too large"),
    ],
)
def test_what_is_left_out_has_its_reason(when, reason):
    assert reason in export([rule_from(patch(when))])["left_out"]["p"]


def test_the_command_exports_active_patches_or_files(anneal):
    anneal.release(patch("args.x > 1", "plain"), patch('count("put") > 2', "counting"))
    anneal.propose(patch("args.y > 1", "waiting"))
    exported = anneal.json("export", "durable-rules")
    assert (exported["do"], list(exported["left_out"])) == ({"plain": {"block": "No."}}, ["counting"])
    assert list(anneal.json("export", "durable-rules", "proposed.json")["rulesets"]) == ["waiting"]
