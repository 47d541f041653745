"""Leave-one-out results of reusing repairs on SWE-bench Lite, and the speed of retrieval.

python benchmarks/repairs.py quality [FILE]
python benchmarks/repairs.py speed [FILE]
"""

import json
import math
import re
import sys
import time
from base64 import b64decode, b64encode
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from itertools import combinations, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
from libcst import CSTValidationError, Name

from anneal.features.repairs import index
from anneal.features.repairs.diffs import completed, hunks
from anneal.features.repairs.experiences import fix_of, recall
from anneal.features.repairs.failures import failure_in
from anneal.features.repairs.matcher import Source, matches
from anneal.features.repairs.patterns import generalise, outline
from anneal.features.repairs.rewriter import filled, rewritten
from anneal.features.repairs.suggestions import RECALLED
from anneal.features.repairs.trees import LITERALS, key, module_of, walk
from anneal.services.workspace import Workspace
from anneal.store import tables
from anneal.store.database import chunks, now

DATA = Path(__file__).parents[2] / "shared/data/repairs/swe_bench_lite.json"
STORED = 100_000
MAX_MATCHES = 50  # of one pattern in one hunk


def fixes_in(tasks):
    return [
        fix_of("commit", task["instance_id"], task["problem_statement"], list(hunks(task["patch"]))) for task in tasks
    ]


def bm25(texts, k1=1.2, b=0.75):
    """For each text, the others from the best match down."""
    counts = [Counter(re.findall(r"\w+", text.lower())) for text in texts]
    lengths = np.array([count.total() for count in counts])
    norm, weights = k1 * (1 - b + b * lengths / lengths.mean()), {}
    for word, frequency in Counter(word for count in counts for word in count).items():
        tf = np.array([count[word] for count in counts])
        weights[word] = math.log(1 + (len(texts) - frequency + 0.5) / (frequency + 0.5)) * tf * (k1 + 1) / (tf + norm)
    scores = (sum(weights[word] * times for word, times in count.items()) for count in counts)
    return [[other for other in np.argsort(-score) if other != own] for own, score in enumerate(scores)]


def retrieval(tasks, fixes):
    rows = index.part_of((n, n, index.entry_for(fix)) for n, fix in enumerate(fixes))
    queries = [index.query_for(failure_in(task["problem_statement"])) for task in tasks]

    def ranked(changed):
        return [list(index.nearest([rows], changed(query), RECALLED, but=[n])) for n, query in enumerate(queries)]

    rankings = {
        "ANNEAL": ranked(lambda query: query),
        "embedding alone": ranked(lambda query: query._replace(terms=[])),
        "terms alone": ranked(lambda query: query._replace(vector=0 * query.vector)),
        "BM25, problems": bm25([task["problem_statement"] for task in tasks]),
    }
    files = [{(task["repo"], path) for path in fix.paths} for task, fix in zip(tasks, fixes, strict=True)]
    possible = sum(any(own & other for other in files if other is not own) for own in files)
    print(f"{possible} of {len(tasks)} fixes share a file with another")
    for name, ranking in rankings.items():
        hits = [sum(any(files[n] & files[o] for o in near[:k]) for n, near in enumerate(ranking)) for k in (1, 5, 10)]
        print(f"{name}: the right file in the first 1, 5, 10: {hits}")
    return rankings["ANNEAL"]


def leaves(nodes):
    """A pattern that writes a name or a literal which the real fix lacks cannot reproduce it, and is not tried."""
    return {key(node) for node, _ in walk(nodes) if isinstance(node, (Name, *LITERALS)) and "_anneal_" not in key(node)}


def reproduces(pattern, source, goal, failure):
    """Rewriting is slow, so a match is dropped first if its code is not in the goal, or leaves the wrong size."""
    for match in islice(matches(pattern, source, failure), MAX_MATCHES):
        with suppress(CSTValidationError):
            new = filled(pattern.after, match.bindings)
            if not all(key(node) in goal.keys for node in new):
                continue
            size = len(source.nodes) + len(list(walk(new))) - len(list(walk(match.nodes)))
            text = rewritten(source, match) if pattern.imports or size == goal.size else None
            if text and key(module_of(text)) == goal.key:
                return True
    return False


def reproduction(tasks, fixes, ranking):
    """The patterns of every other fix, alone and in pairs, are given the hunks that the real fix changes."""
    edits = [(n, edit) for n, fix in enumerate(fixes) for edit in fix.edits]
    patterns = [({n}, generalise([edit])) for n, edit in edits]
    shapes = [outline([edit]) for _, edit in edits]
    for (i, (n, a)), (j, (m, b)) in combinations(enumerate(edits), 2):
        if n != m and shapes[i] == shapes[j] and (pattern := generalise([a, b])):
            patterns.append(({n, m}, pattern))
    giving = sum(bool(fix.edits) for fix in fixes)
    print(f"{giving} fixes give {len(edits)} patterns alone, and {len(patterns) - len(edits)} in pairs")
    tally, written = Counter(), [leaves(pattern.after) for _, pattern in patterns]
    for n, task in enumerate(tasks):
        failure, found = failure_in(task["problem_statement"]), []
        for hunk in map(completed, hunks(task["patch"])):
            before, after = (module_of(hunk.before), module_of(hunk.after)) if hunk else (None, None)
            if not (before and after):
                found.append([])
            elif key(before) != key(after):
                source, wanted = Source(before), leaves([after])
                keys = [key(node) for node, _ in walk([after])]
                goal = SimpleNamespace(key=key(after), keys=set(keys), size=len(keys))
                able = (entry for entry, needed in zip(patterns, written, strict=True) if needed <= wanted)
                found.append([origin for origin, pattern in able if reproduces(pattern, source, goal, failure)])
        for name, admits in {
            "its own pattern": lambda origin, n=n: origin == {n},
            "any other pattern": lambda origin, n=n: n not in origin,
            "a retrieved pattern": lambda origin, n=n: n not in origin and bool(origin & set(ranking[n])),
        }.items():
            done = [any(map(admits, origins)) for origins in found]
            tally[name, "the whole fix"] += bool(done) and all(done)
            tally[name, "at least one hunk"] += any(done)
    for (name, extent), count in tally.items():
        print(f"{name} reproduces {extent}: {count} of {len(tasks)}")


def quality(tasks):
    fixes = fixes_in(tasks)
    reproduction(tasks, fixes, retrieval(tasks, fixes))


def speed(tasks):
    """A tenth of the real fixes are stored over and over, each time with noise in the embedding."""
    fixes, random = fixes_in(tasks[::10]), np.random.default_rng(0)
    entries = [np.frombuffer(b64decode(index.entry_for(fix)), np.int8) for fix in fixes]
    bodies = [json.dumps(asdict(fix)) for fix in fixes]

    def fix_row(n):
        entry = entries[n % len(fixes)].copy()
        entry[: index.DIMENSIONS] ^= random.integers(0, 16, index.DIMENSIONS, np.int8)
        return {"experience": n, "entry": b64encode(entry.tobytes()).decode(), "body": bodies[n % len(fixes)]}

    with TemporaryDirectory() as folder, Workspace(Path(folder), create=True, private=True) as workspace:
        with workspace.writing() as tx:
            for part in chunks(range(1, STORED + 1)):
                rows = [{"seq": n, "id": str(n), "process": tx.process, "stored_at": now()} for n in part]
                unused = {"shape": "", "tried": 0, "worked": 0, "pitfalls": "[]"}
                tx.db.execute(tables.experiences.insert(), [row | unused for row in rows])
                tx.db.execute(tables.fixes.insert(), [row | fix_row(row["seq"]) for row in rows])
        times = []
        for task in tasks[:51]:
            started = time.perf_counter(), time.process_time()
            query = index.query_for(failure_in(f"Again: {task['problem_statement']}"))  # new text, so not cached
            embedded = time.perf_counter(), time.process_time()
            with workspace.reading() as tx:
                assert len(recall(tx, query, RECALLED)) == RECALLED
            ended = time.perf_counter(), time.process_time()
            times.append([*np.subtract(ended, started), *np.subtract(ended, embedded)])
    print(f"first search, which writes the index file: {times[0][0]:.1f} s")
    for name, column in zip(
        ("all, wall", "all, CPU", "search, wall", "search, CPU"), np.transpose(times[1:]), strict=True
    ):
        median, tail = 1000 * np.quantile(column, [0.5, 0.95])
        print(f"{name}: median {median:.0f} ms, 95th percentile {tail:.0f} ms")


if __name__ == "__main__":
    if sys.argv[1:2] not in (["quality"], ["speed"]):
        sys.exit(__doc__)
    if not (file := Path(sys.argv[2]) if sys.argv[2:] else DATA).exists():
        sys.exit(f"{file} is absent: name a JSON list of SWE-bench tasks")
    {"quality": quality, "speed": speed}[sys.argv[1]](json.loads(file.read_text()))
