from pathlib import Path

import pytest

from anneal import Interceptor
from anneal.errors import InputError
from anneal.govern.checks import check
from anneal.model.patch import Patch
from anneal.runtime.bundles.sources import read_graph

RETURNS = Path(__file__).parents[2] / "graph_schemas/returns.yaml"


def graph(**more):
    return {"start": "s", "nodes": {"s": {"kind": "state", "final": True}}} | more


def test_modules_flatten_to_a_sound_graph():
    flat = read_graph(RETURNS)
    assert flat.start == "identity.unknown"
    assert [name for name, node in flat.nodes.items() if node.final] == ["closed"]
    assert check([], [], flat) == []


def test_a_patch_scoped_to_a_module_acts_only_there():
    patch = {"id": "p", "scope": {"module": "refund"}, "do": {"block": "Not today."}}
    run = Interceptor.from_patches([patch], RETURNS).start("r")
    assert run.before_tool("check_code", {"code": "1"}).kind == "allow"
    run.after_tool("check_code", {"code": "1"}, True)
    assert run.before_tool("pay", {"amount": 1, "form": "money"}).kind == "block"


def test_the_checks_know_modules():
    def setting(module, form):
        scope = {"module": module, "tool": "pay"}
        return Patch.of({"id": form, "scope": scope, "do": {"set_args": {"form": form}}})

    def faults(*patches):
        return {finding.check for finding in check(patches, [], read_graph(RETURNS)) if finding.severity == "error"}

    assert faults(setting("refund", "money"), setting("refund", "voucher")) == {"conflict"}
    assert faults(setting("refund", "money"), setting("identity", "voucher")) == set()
    assert faults(setting("refnud", "money")) == {"existence"}


def test_modules_nest(bare):
    flat = read_graph(bare.write("g.json", graph(includes={"shop": str(RETURNS)}, start="shop")))
    assert flat.start == "shop.identity.unknown"
    assert flat.classes["shop.refund"] == ["shop.refund.owed", "shop.refund.paid"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"0": graph(includes={"m": "1"}), "1": graph(includes={"m": "0"})}, "1:1: .* circle: 0 -> 1 -> 0"),
        ({str(n): graph(includes={"m": str(n + 1)}) for n in range(12)}, "nest 8 deep"),
        ({"0": graph(includes={"m": "gone"})}, "0:1: there is no file 'gone'"),
        ({"0": graph(includes={"s": "1"}), "1": graph()}, "both a module and a node"),
        ({"0": graph(includes={"m": "1"}, start="m.x"), "1": graph()}, "0: start names the node 'm.x'"),
        (
            {"0": graph(includes={"m": "1"}, context={"type": "object"}), "1": graph(context={"type": "array"})},
            "says otherwise about context.type",
        ),
    ],
)
def test_bad_includes_are_refused(bare, files, message):
    for name, content in files.items():
        bare.write(name, content)
    with pytest.raises(InputError, match=message):
        read_graph("0")
