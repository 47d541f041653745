import json
import random

import jsonschema
import pytest

from anneal.cli.json_schemas import schema_files
from anneal.conditions.values import MISSING, UNKNOWN
from anneal.errors import InputError
from anneal.model.calls import read_call
from anneal.model.documents import Document, as_yaml, graph_in, patches_in
from anneal.model.patch import Patch
from anneal.model.trajectory import trajectory_of
from anneal.runtime.bundles.sources import read_graph, read_patches
from tests.builders import PATCHES, ROOT, SUPPORT

HEAD = "id: p\nscope: {tool: t}\n"


def patch_from(text):
    [located] = patches_in(Document("p.yaml", text))
    return located.patch


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "wen: args.a\ndo: {block: x}", "p.yaml:3: unknown key 'wen' (did you mean 'when'?)"),
        (HEAD + "do:\n  require:\n    tol: x", "p.yaml:5: do.require: unknown key 'tol' (did you mean 'tool'?)"),
        (HEAD + "do: {block: x, skip: y}", "p.yaml:3: do: give exactly one effect"),
        (HEAD + "do: {set_args: {a: {expr: arg.b}}}", "p.yaml:3: do.set_args: 'arg' is not a fact"),
        (HEAD, "p.yaml:1: 'do' is missing"),
        (HEAD + "id: q", "p.yaml:3: not YAML: found duplicate key"),
        ("id: p\nscope: {reply: true}\ndo: {skip: x}", "only a call can be rewritten or skipped"),
        ("id: p\ndo: {block: x}", "needs a scope"),
        ("- id: a b\n", "cannot be an id"),
        ("[" * 5000, "may nest"),
        ("a: &a [*a]", "may nest"),
        (
            "a: &a [1,1,1,1,1,1,1,1,1]\n" + "".join(f"{b}: &{b} [{f'*{a},' * 99}]\n" for a, b in ("ab", "bc", "cd")),
            "may repeat",
        ),
        (
            "m0: &m0 {a: 1}\n" + "".join(f"m{n + 1}: &m{n + 1} {{<<: [{f'*m{n},' * 9}]}}\n" for n in range(10)),
            "may repeat",
        ),
        ("# nothing", "holds no patch"),
    ],
)
def test_a_bad_patch_is_refused_with_its_place(text, message):
    with pytest.raises(InputError) as caught:
        patch_from(text)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("to: to_a}", "to: to_aa}", "names the node 'to_aa', which the graph lacks (did you mean 'to_a'?)"),
        ("final: true", "finl: true", "unknown key 'finl' (did you mean 'final'?)"),
        ("required: [tier", "requierd: [tier", "unknown key 'requierd' (did you mean 'required'?)"),
        ("type: number", "type: numbr", "did you mean 'number'?"),
        (", else: assignment", "", "needs 'else'"),
    ],
)
def test_a_bad_graph_is_refused(old, new, message):
    with pytest.raises(InputError) as caught:
        graph_in(Document("g.yaml", SUPPORT.read_text().replace(old, new)))
    assert message in str(caught.value)


def test_yaml_keeps_words_and_dates_as_text():
    patch = patch_from(HEAD + "do: {set_args: {a: no, b: on, c: 2024-05-11}}")
    assert patch.do.set_args == {"a": "no", "b": "on", "c": "2024-05-11"}


def test_the_flat_form_is_the_same_patch():
    rules = [
        {"path": "tier", "operator": "equals", "value": 'V"IP'},
        {
            "type": "any",
            "rules": [{"path": "args.n", "operator": ">", "value": 1}, {"path": "a[0]", "operator": "exists"}],
        },
    ]
    flat = {"patch_id": "p", "scope": {"tool": "t"}, "condition": {"type": "all", "rules": rules}}
    patch = Patch.of(flat | {"operation": "set_args", "target": "args.group", "value": "B"})
    when = """context.tier == 'V"IP' and (args.n > 1 or has(context.a[0]))"""
    assert (
        patch.rule
        == Patch.of({"id": "p", "scope": {"tool": "t"}, "when": when, "do": {"set_args": {"group": "B"}}}).rule
    )


def test_the_published_schemas_are_current_and_accept_the_examples():
    schemas = schema_files()
    assert {name: (ROOT / "graph_schemas" / name).read_text() for name in schemas} == schemas, "run `make schemas`"
    jsonschema.validate(read_graph(SUPPORT).to_data(), json.loads(schemas["graph.schema.json"]))
    examples = [located.patch.to_data() for located in read_patches(sorted(PATCHES.iterdir()))]
    jsonschema.validate(examples, json.loads(schemas["patch.schema.json"]))


@pytest.mark.parametrize(
    "text", ['t(a="B", n=1)', "t(a=B, n=1)", 't {"a": "B", "n": 1}', '{"name": "t", "arguments": {"a": "B", "n": 1}}']
)
def test_calls_as_people_type_them(text):
    assert read_call(text).to_data() == {"tool": "t", "args": {"a": "B", "n": 1}}


def test_results_pair_with_calls_when_ids_repeat_or_stray():
    def call(arguments):
        return {"id": "same", "function": {"name": "t", "arguments": arguments}}

    messages = [
        {"role": "tool", "tool_call_id": "stray", "content": "1"},
        {"role": "assistant", "tool_calls": [call('{"n": 1}'), call("{oops"), call({"n": 3})]},
        {"role": "tool", "tool_call_id": "same", "content": [{"type": "text", "text": "[1]"}]},
        {"role": "tool", "tool_call_id": "same", "content": "ValueError: no"},
    ]
    calls = trajectory_of({"id": "e", "messages": messages}).calls
    expected = [({"n": 1}, [1], False), (UNKNOWN, "ValueError: no", True), ({"n": 3}, MISSING, False)]
    assert [(c.args, c.result, c.error) for c in calls] == expected


def test_written_yaml_reads_back_the_same():
    rng, pieces = (
        random.Random(1),
        [*":?-#,[]{}'\"!&*|>%@` \n\t\x85=<", "a", "1", "no", "null", "é", "2024-05-11", "1e3"],
    )
    for _ in range(60):
        texts = ["".join(rng.choices(pieces, k=rng.randrange(4))) for _ in range(25)]
        data = {"flow": texts, "keys": dict(zip(texts, texts[::-1], strict=True)), "block": [*texts, []]}
        assert Document("p.yaml", as_yaml(data)).roots == [data]
