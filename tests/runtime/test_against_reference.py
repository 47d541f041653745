"""The compiled matcher and the indexed history must give what the reference evaluator gives."""

import random
from collections import Counter
from enum import StrEnum

from anneal import Interceptor
from anneal.conditions.evaluator import evaluate
from anneal.conditions.facts import Facts, Log, Step
from anneal.conditions.parser import parse
from anneal.conditions.printer import spell
from anneal.conditions.tree import Query
from anneal.conditions.values import UNKNOWN, same
from anneal.model.decision import decide, scan
from anneal.model.effects import STOPS
from anneal.model.patch import Patch
from anneal.runtime.codegen import compiled
from anneal.runtime.history import IndexedHistory
from tests import generators


def test_compiled_conditions():
    rng, answers = random.Random(2), Counter()
    for _ in range(2200):
        tree = rng.choice([generators.condition, generators.term])(rng, 3)
        function = compiled(tree)
        for _ in range(6):
            steps = [
                Step(rng.choice(generators.TOOLS), generators.record(rng, 0), generators.value(rng)) for _ in "abc"
            ]
            facts = Facts(args=generators.record(rng), context=generators.record(rng), history=Log(steps))
            expected = evaluate(tree, facts)
            assert same(function(facts), expected), spell(tree)
            answers[repr(expected)] += 1
    assert min(answers[word] for word in ("True", "False", "UNKNOWN")) > 400


def random_patch(rng, number):
    args = {rng.choice(generators.KEYS): rng.choice(["a", 1, {"expr": spell(generators.term(rng, 0))}])}
    call = {"tool": rng.choice(generators.TOOLS), "args": args}
    effects = [{"set_args": args}, {"set_args": args}, {"replace": call}, {"require": call}]
    effects += [{"require": call | {"expect": "result('get') == 1"}}]
    effects += [{kind: f"text {number}"} for kind in ("block", "skip", "escalate", "hint")]
    effects += [{"block": "{why}"}]
    scope = rng.choice([{"tool": "get"}, {"tool": generators.TOOLS}, {"state": "s"}, {"state": "s", "tool": "put"}])
    patch = {"id": f"p{number}", "scope": scope, "when": spell(generators.condition(rng, 2))}
    patch |= {"do": rng.choice(effects), "priority": rng.randrange(2)}
    return patch | rng.choice([{}, {"if_unknown": "skip"}, {"if_unknown": "skip"}, {"if_unknown": "fire"}])


def alike(text, other):
    return text[:1] == other[:1]


def test_whole_runs(monkeypatch):
    monkeypatch.setattr("anneal.runtime.rulebook.similarity", lambda: alike)
    rng, kinds = random.Random(3), Counter()
    for _ in range(300):
        patches = [random_patch(rng, number) for number in range(rng.randrange(1, 9))]
        find, context = scan([Patch.of(patch).rule for patch in patches]), generators.record(rng)
        run, done, flying = Interceptor.from_patches(patches).start("r", context), [], {}
        facts = Facts(context=context, similar=alike)
        for step in range(14):
            if rng.random() < 0.15:
                run.enter(state := rng.choice("st"))
                facts.state = state
            tool = rng.choice(generators.TOOLS)
            facts.args = UNKNOWN if rng.random() < 0.05 else generators.record(rng, 1)
            facts.history = Log(done, list(flying.values()))
            decision = run.before_tool(tool, "{oops" if facts.args is UNKNOWN else facts.args, call_id=str(step))
            assert decision == decide(find, "tool", tool, facts), patches
            kinds[decision.kind] += 1
            if decision.kind not in STOPS:
                flying[str(step)] = Step(decision.tool, UNKNOWN if decision.args is None else decision.args)
            if flying and rng.random() < 0.8:
                tool, args, _ = flying.pop(call_id := rng.choice(list(flying)))
                result, error = rng.choice([1, True, {"x": 1}, generators.record(rng)]), rng.random() < 0.2
                run.after_tool(tool, "{oops" if args is UNKNOWN else args, result, error, call_id=call_id)
                done += [] if error else [Step(tool, args, result)]
    assert len(kinds) == 6
    assert min(kinds.values()) > 50


def test_the_indexed_history_answers_as_the_plain_one():
    rng, found = random.Random(4), Counter()
    for _ in range(200):
        history, done = IndexedHistory(record_keys=[("x",)]), []
        for _ in range(12):
            args = UNKNOWN if rng.random() < 0.05 else generators.record(rng, 0)
            done.append(Step(rng.choice(generators.TOOLS), args, generators.record(rng)))
            history.add(done[-1])
            like = rng.choice(done)
            for fields in (like.args, like.result):
                names = [] if fields is UNKNOWN else sorted(fields)[-rng.choice([1, 2]) :]
                where = {name: fields[name] for name in names}
                for question in Query:
                    assert same(history.ask(question, like.tool, where), Log(done).ask(question, like.tool, where))
                if where:
                    assert same(history.record(where), Log(done).record(where))
                    found[isinstance(history.record(where), dict)] += 1
    assert min(found[True], found[False]) > 100


def test_results_are_indexed_only_by_the_keys_that_the_bundle_reads():
    def indexed(when):
        run = Interceptor.from_patches({"id": "p", "scope": {"tool": "t"}, "when": when, "do": {"block": "no"}}).start(
            "r"
        )
        run.after_tool("get", {}, {"id": 1, "user": "a"})
        return {keys: len(records) for keys, records in run._history._records.items()}

    assert indexed("record(id=args.id).user == 'a'") == {("id",): 1}
    assert indexed("result('get').user == 'a'") == {}


def test_the_deepest_condition_compiles():
    tree = parse("any(" + "not (x == 1 or " * 28 + "x == 2" + ")" * 28 + " for x in args.xs)")
    facts = Facts(args={"xs": [3, 2]})
    assert compiled(tree)(facts) is evaluate(tree, facts) is True


def test_text_in_a_patch_never_becomes_code():
    nasty = "') or __import__('os').abort() or ('\n"
    when = f"args[{nasty!r}] == {nasty!r}"
    run = Interceptor.from_patches({"id": "p", "scope": {"tool": nasty}, "when": when, "do": {"block": "no"}}).start(
        "r"
    )
    assert [run.before_tool(nasty, {nasty: value}).kind for value in (nasty, "other")] == ["block", "allow"]


def test_a_string_enum_finds_its_bucket():
    Group = StrEnum("Group", {"A": "A"})
    patch = {"id": "p", "scope": {"tool": "t"}, "when": "args.g == 'A'", "do": {"skip": "no"}}
    assert Interceptor.from_patches(patch).start("r").before_tool("t", {"g": Group.A}).kind == "skip"
