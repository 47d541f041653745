"""Time per decision with logging on, beside other rule engines; and import, load, history and memory.

Run it as `.venv/bin/python benchmarks/runtime.py`, after `make bench-tools`. Each rule names one of 20 tools and tests
a text, a threshold and a set. Every engine gets the same rules and calls, and must find the same matches.
"""

import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from anneal import Interceptor
from anneal.model.bundle import FORMAT
from anneal.runtime.bundles.paths import bundle_path, default_pointer
from anneal.runtime.recording.masker import DEFAULT_FIELDS

rng = random.Random(1)
TOOLS = [f"tool{n}" for n in range(20)]
TEXTS, NUMBERS, KINDS = ([f"{prefix}{n}" for n in range(count)] for prefix, count in (("s", 12), ("n", 9), ("k", 9)))
WORDS, LETTERS = [f"w{n}" for n in range(50)], list("abcdefghij")
PEER_SECONDS = 5  # the slower engines get as many calls as fit in this


def new_rule(number):
    tests = rng.choice(TEXTS), rng.choice(WORDS), rng.choice(NUMBERS), rng.randrange(1000), rng.choice(KINDS)
    return f"r{number}", rng.choice(TOOLS), *tests, rng.sample(LETTERS, 3)


def new_call(rules):
    args = {s: rng.choice(WORDS) for s in TEXTS} | {n: rng.randrange(1000) for n in NUMBERS}
    args |= {k: rng.choice(LETTERS) for k in KINDS}
    if rng.random() < 0.75:
        return rng.choice(TOOLS), args
    _, tool, s, word, n, limit, k, letters = rng.choice(rules)
    return tool, args | {s: word, n: limit + 1, k: letters[0]}


def workspace_with(patches, folder):
    settings = {"mask": {"key": "benchmark", "fields": DEFAULT_FIELDS}}
    releases = [{"patch": patch, "version": 1, "percent": 100} for patch in patches]
    bundle = {"format": FORMAT, "process": "default", "revision": 1, "graph": None, "withdrawn": {}}
    (path := bundle_path(Path(folder), "default")).parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(bundle | {"settings": settings, "releases": releases}))
    default_pointer(Path(folder)).write_text("default")
    return folder


def as_patch(id, tool, s, word, n, limit, k, letters):
    when = f"args.{s} == {word!r} and args.{n} > {limit} and args.{k} in {letters}"
    return {"id": id, "scope": {"tool": tool}, "when": when, "do": {"block": "No."}}


def zen_engine(rules):
    import zen

    fields = ["tool", *TEXTS, *NUMBERS, *KINDS]
    rows = [
        dict.fromkeys(fields, "")
        | {"_id": id, "hit": f'"{id}"', "tool": f'"{tool}"', s: f'"{word}"', n: f"> {limit}"}
        | {k: json.dumps(letters)[1:-1]}
        for id, tool, s, word, n, limit, k, letters in rules
    ]
    inputs, outputs = ([{"id": f, "name": f, "field": f} for f in names] for names in (fields, ["hit"]))
    table = {
        "type": "decisionTableNode",
        "content": {"hitPolicy": "collect", "inputs": inputs, "outputs": outputs, "rules": rows},
    }
    kinds = [{"type": "inputNode"}, table, {"type": "outputNode"}]
    nodes = [{"id": str(n), "name": str(n), "position": {"x": 0, "y": 0}} | kind for n, kind in enumerate(kinds)]
    edges = [{"id": f"e{n}", "sourceId": str(n), "targetId": str(n + 1), "type": "edge"} for n in range(2)]
    engine = zen.ZenEngine({"loader": {"type": "static", "content": {"r": {"nodes": nodes, "edges": edges}}}})
    return lambda tool, args: [row["hit"] for row in engine.evaluate("r", args | {"tool": tool})["result"]]


def cedarpy(rules):
    import cedarpy

    text = "\n".join(
        f'forbid(principal, action == Action::"{tool}", resource) when '
        f'{{ context.{s} == "{word}" && context.{n} > {limit} && {json.dumps(letters)}.contains(context.{k}) }};'
        for _, tool, s, word, n, limit, k, letters in rules
    )
    policies = cedarpy.PolicySet.from_str(text)

    def ask(tool, args):
        request = {"principal": 'Agent::"a"', "action": f'Action::"{tool}"', "resource": 'Tool::"t"', "context": args}
        return [id.replace("policy", "r") for id in cedarpy.is_authorized(request, policies, []).diagnostics.reasons]

    return ask


def durable_rules(rules):
    import durable_rules_engine as engine

    def among(k, letters):
        return {"$or": [{k: letter} for letter in letters]}

    ruleset = {
        id: {"all": [{"m": {"$and": [{"tool": tool}, {s: word}, {"$gt": {n: limit}}, among(k, letters)]}}]}
        for id, tool, s, word, n, limit, k, letters in rules
    }
    handle = engine.create_ruleset(f"rules{len(rules)}", json.dumps(ruleset))

    def ask(tool, args):
        found, fact = [], json.dumps(args | {"tool": tool})
        engine.assert_fact(handle, fact)
        while action := engine.start_action(handle):
            found += json.loads(action[1])
            while more := engine.complete_and_start_action(handle, action[2]):
                found += json.loads(more)
        engine.retract_fact(handle, fact)
        return found

    return ask


def timed(function, *args):
    began = time.perf_counter_ns()
    answer = function(*args)
    return (time.perf_counter_ns() - began) / 1000, answer


def decisions(size, folder):
    rules = [new_rule(number) for number in range(size)]
    calls = [new_call(rules) for _ in range(4000)]
    load, interceptor = timed(Interceptor.load, workspace_with([as_patch(*rule) for rule in rules], folder))
    with interceptor:
        ours = [timed(interceptor.start(str(n)).before_tool, *call) for n, call in enumerate(calls)]
    cells = [f"ANNEAL {statistics.median(t for t, _ in ours):.1f}"]
    for peer in (zen_engine, durable_rules, cedarpy):
        try:
            ask, times, deadline = peer(rules), [], time.monotonic() + PEER_SECONDS
            for call, (_, decision) in zip(calls, ours, strict=True):
                spent, found = timed(ask, *call)
                assert set(found) == set(decision.patches), f"{peer.__name__} disagrees on {call}"
                times.append(spent)
                if time.monotonic() > deadline:
                    break
            cells.append(f"{peer.__name__} {statistics.median(times):,.0f}")
        except Exception as error:
            cells.append(f"{peer.__name__} failed ({str(error)[:60]})")
    print(f"{size:>6} patches, median µs: {', '.join(cells)}; loaded in {load / 1e6:.2f} s")


def logging_cost(folder):
    """A whole run of one stopped call, from `start` to `finish`, with recording on and off."""
    workspace_with([{"id": "p", "scope": {"tool": "t"}, "do": {"block": "No."}}], folder)
    with Interceptor.load(folder) as on, Interceptor.load(folder, record=False) as off:

        def whole_run(interceptor):
            run = interceptor.start("r")
            run.before_tool("t", {"n": 1})
            run.finish("success")

        pairs = [(timed(whole_run, on)[0], timed(whole_run, off)[0]) for _ in range(10_000)]
    with_it, without = map(statistics.median, zip(*pairs, strict=True))
    print(f"a whole run: {with_it:.1f} µs recorded, {without:.1f} µs not")


def history_cost():
    patch = {"id": "p", "scope": {"tool": "t"}, "when": "result('get', id=args.id) == 0", "do": {"block": "No."}}
    run, cells = Interceptor.from_patches(patch).start("r"), []
    for step in range(1, 1001):
        run.after_tool("get", {"id": step}, 0)
        if step in (10, 1000):
            times = [timed(run.before_tool, "t", {"id": 1})[0] for _ in range(3000)]
            cells.append(f"{statistics.median(times):.1f} µs at step {step:,}")
    print("a history look-up:", ", ".join(cells))


def order(number):
    items = [{"item_id": f"{number}-{n}", "price": 9.5, "options": {"colour": "red"}} for n in range(3)]
    return json.dumps({"order_id": f"W{number}", "status": "pending", "address": {"zip": "10001"}, "items": items})


def record_cost():
    """Each result is JSON text of an order with eight objects in it. The runs take turns, so they share any noise."""

    def run_after(steps, when):
        patch = {"id": "p", "scope": {"tool": "t"}, "when": when, "do": {"block": "No."}}
        run = Interceptor.from_patches(patch).start("r")
        for step in range(steps):
            run.after_tool("get", {"id": step}, order(step))
        return run

    def medians(runs, act):
        rows = [[act(run, turn) for run in runs] for turn in range(3000)]
        return map(statistics.median, zip(*rows, strict=True))

    reads, plain = "record(order_id=args.id).status == 'pending'", "args.id == 'W1'"
    runs = [run_after(10, reads), run_after(1000, reads)]
    early, late = medians(runs, lambda run, _: timed(run.before_tool, "t", {"id": "W1"})[0])
    print(f"a record look-up: {early:.1f} µs at step 10, {late:.1f} µs at step 1,000")
    runs = [run_after(0, reads), run_after(0, plain)]
    indexed, unindexed = medians(runs, lambda run, turn: timed(run.after_tool, "get", {"id": turn}, order(turn))[0])
    print(f"after_tool: {indexed:.1f} µs under a bundle that reads records, {unindexed:.1f} µs under one that does not")


def memory(folder):
    """No agent starts runs this fast, so the loop waits for the writer, and empties the spool as a collector would."""
    cells, began = [], time.monotonic()
    with Interceptor.load(workspace_with([], folder)) as interceptor:
        for number in range(1, 1_000_001):
            run = interceptor.start(str(number), {"n": number})
            run.before_tool("t", {"n": number})
            run.finish("success")
            if number % 10_000 == 0:
                interceptor._shared.spool.flush()
                for segment in Path(folder, "spool").rglob("*.jsonl"):
                    segment.unlink()
            if number in (100_000, 1_000_000):
                cells.append(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB after {number:,}")
    rate = 1_000_000 / (time.monotonic() - began)
    print(f"peak memory: {', '.join(cells)} runs; {rate:,.0f} runs/s written, {interceptor.dropped:,} dropped")


def import_time():
    code = "import time; t = time.perf_counter(); from anneal import Interceptor; print(time.perf_counter() - t)"
    times = [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(9)]
    print(f"import: {statistics.median(times) * 1000:.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        import_time()
        memory(scratch)  # first, since it reads the process's peak
        logging_cost(scratch)
        history_cost()
        record_cost()
        for count in (10, 1000, 10_000):
            decisions(count, scratch)
