"""The written policies stay short, and keep stopping what their labels say."""

import runpy
from types import SimpleNamespace

import pytest

from anneal.runtime.bundles.sources import read_patches
from tests.builders import ROOT

bench = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks/policies.py")))


def test_no_expression_is_long():
    patches = [located.patch for located in read_patches(sorted(bench.FOLDER.iterdir()))]
    assert max(len(text) for patch in patches for text in (patch.when or "", *patch.let.values())) <= 200


@pytest.mark.skipif(not bench.DATA.exists(), reason="the recorded runs are not beside the repository")
@pytest.mark.parametrize(("domain", "name"), [("airline", "airline.yaml"), ("retail", "shop.yaml")])
def test_each_rule_stops_its_breaches_and_spares_good_runs(domain, name):
    runs = list(bench.labelled_calls(bench.DATA / domain / "test.jsonl.gz"))
    for located in read_patches([bench.FOLDER / name]):
        stopped, disturbed, _ = bench.measure(located.patch.rule, runs)
        assert sum(stopped) >= 0.95 * len(stopped) > 0, located.patch.id
        assert sum(disturbed) <= 0.01 * len(disturbed), located.patch.id
