"""How well the learner does on recorded agents (SOPBench and τ²-bench)."""

import runpy
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

bench = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "learning.py")))
pytestmark = pytest.mark.skipif(not bench.DATA.is_dir(), reason=f"the recordings are not at {bench.DATA}")


def test_corrections_stop_breaches_of_procedure():
    recurring, unseen = Counter(), Counter()
    for folder in sorted((bench.DATA / "sop").iterdir()):
        judge = bench.anneal(bench.material_of(*(bench.read(folder / f"{n}.jsonl") for n in ("train", "corrections"))))
        recurring += bench.breaches(judge, bench.read(folder / "test_recurring.jsonl"))
        unseen += bench.breaches(judge, bench.read(folder / "test_unseen.jsonl"))
    stopped, disturbed = bench.rates(recurring)
    assert stopped >= 91 and disturbed <= 0.5
    stopped, disturbed = bench.rates(unseen)
    assert stopped >= 58 and disturbed <= 3


def test_errors_alone_stop_rejected_writes():
    judge = bench.anneal(bench.material_of(bench.read(bench.DATA / "retail" / "train.jsonl")))
    stopped, disturbed = bench.rates(bench.rejections(judge, bench.read(bench.DATA / "retail" / "test.jsonl")))
    assert stopped >= 61 and disturbed <= 2
