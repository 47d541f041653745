"""What the manual names exists: pages, headings, commands, options, imports and the keys of the formats."""

import ast
import json
import re
import shlex
import shutil
from functools import cache

import pytest
from ruamel.yaml import YAML
from typer.main import get_command

from anneal import Interceptor
from tests.docs.pages import BLOCKS, PAGES, ROOT, SHELL

COMMANDS_PAGE = ROOT / "docs/reference/commands.md"


def blocks_in(*languages):
    blocks = [block for block in BLOCKS if block.language in languages]
    return pytest.mark.parametrize("block", blocks, ids=lambda block: block.place)


@cache
def options_by_command():
    """Every command and group, as the words that call it, with the options that it takes."""
    from anneal.cli.app import app

    found = {}

    def visit(words, command):
        found[words] = {"--help"} | {name for param in command.params for name in param.opts + param.secondary_opts}
        if hasattr(command, "list_commands"):
            context = command.context_class(command)
            for name in command.list_commands(context):
                visit((*words, name), command.get_command(context, name))

    visit((), get_command(app))
    return found


def is_group(command):
    return any(other[:-1] == command for other in options_by_command() if other)


def unknown_words(words):
    """The subcommands and options, among the words after `anneal`, that do not exist."""
    command = ()
    for word in words:
        if word in ("--", "|", "&&"):
            return
        if word.startswith("--"):
            if word.split("=")[0] not in options_by_command()[command]:
                yield word
        elif is_group(command) and re.fullmatch("[a-z][a-z0-9-]*", word):
            if (*command, word) in options_by_command():
                command = (*command, word)
            else:
                yield word


@pytest.mark.parametrize("page", PAGES.values(), ids=str)
def test_links_lead_somewhere(page):
    for link in page.links:
        if not re.match("https?://", link):
            path, _, anchor = link.partition("#")
            target = (page.path.parent / path).resolve() if path else page.path
            assert target.exists(), link
            assert not anchor or anchor in PAGES[target].anchors, link


@pytest.mark.parametrize("page", PAGES.values(), ids=str)
def test_the_files_that_a_page_names_exist(page):
    paths = re.findall(r"[` ]((?:anneal|tests|benchmarks|examples|graph_schemas)/[\w/]+\.\w+)", page.path.read_text())
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_index_lists_every_page():
    index = PAGES[ROOT / "docs/README.md"]
    listed = {(index.path.parent / link.partition("#")[0]).resolve() for link in index.links}
    assert set(PAGES) - listed - {ROOT / "README.md"} == {index.path}


def test_no_block_escapes_the_tests_through_its_language():
    # tests/server/pages/test_https.py runs the block for nginx.
    assert {block.language for block in BLOCKS} <= {*SHELL, "python", "yaml", "json", "cypher", "nginx", "text"}


@pytest.mark.parametrize("page", PAGES.values(), ids=str)
def test_commands_and_options_exist(page):
    """In the blocks, whether or not they are run, and in the prose."""
    lines = [command for block in page.blocks if block.language in SHELL for command, _ in block.commands()]
    calls = [shlex.split(line, comments=True) for line in lines if line.startswith("anneal ")]
    calls += [re.split(r"[\s\[\]\\|]+", span) for span in re.findall("`(anneal [^`]+)`", page.path.read_text())]
    assert {" ".join(words): unknown for words in calls if (unknown := list(unknown_words(words[1:])))} == {}


def test_a_mistyped_command_or_option_is_noticed():
    assert list(unknown_words(["graph", "mien"])) == ["mien"]
    assert list(unknown_words(["rollout", "some-patch", "--percent", "5", "--shade"])) == ["--shade"]


def test_the_reference_has_every_command():
    text = COMMANDS_PAGE.read_text()
    commands = [" ".join(command) for command in options_by_command() if not is_group(command)]
    assert [command for command in commands if not re.search(rf"`anneal {command}\b", text)] == []


@blocks_in("python")
def test_python_compiles_and_its_imports_from_anneal_resolve(block, monkeypatch):
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    names = {}
    for node in ast.walk(ast.parse(block.text, block.place)):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "anneal":
            exec(ast.unparse(node), names)
            assert all((alias.asname or alias.name) in names for alias in node.names)


@blocks_in("yaml", "json")
def test_data_parses_and_patches_and_graphs_load(block, tmp_path):
    if block.language == "yaml":
        values = [YAML(typ="safe").load(block.text)]
    else:
        values = [json.loads(text) for text in re.split(r"\n(?=[{\[])", block.text)]
    assert all(isinstance(value, dict | list) and value for value in values)

    first = values[0][0] if isinstance(values[0], list) else values[0]
    if "do" in first or "patch_id" in first:
        graph = ROOT / "graph_schemas/support.yaml" if "edit_graph" in block.text else None
        Interceptor.from_patches(values[0], graph=graph).close()
    elif "nodes" in first:
        shutil.copytree(ROOT / "graph_schemas/modules", tmp_path / "modules")
        (tmp_path / "graph.yaml").write_text(block.text)
        Interceptor.from_patches([], graph=tmp_path / "graph.yaml").close()
