import pkgutil
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from typer.main import get_group

from anneal import cli, features
from anneal.cli.app import app
from anneal.cli.commands import COMMANDS


def modules_loaded_by(*args):
    code = f"import sys; from anneal.cli.app import app; app({args}, standalone_mode=False); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


@pytest.mark.parametrize("name", COMMANDS)
def test_a_summary_is_the_first_sentence_of_the_commands_own_help(bare, name):
    _usage, description, *_ = bare(name, "--help").stdout.split("\n\n")
    assert " ".join(description.split()).startswith(COMMANDS[name].summary)


def test_every_command_that_is_defined_can_be_reached():
    names = [
        found.name for found in pkgutil.iter_modules(cli.__path__, "anneal.cli.") if found.name != "anneal.cli.app"
    ]
    names += [
        f"anneal.features.{path.parent.name}.commands" for path in Path(features.__path__[0]).glob("*/commands.py")
    ]
    locations = {entry.location for entry in COMMANDS.values()}
    for module in map(import_module, names):
        place = module.__name__.removeprefix("anneal.")
        for variable, value in vars(module).items():
            if isinstance(value, type(app)) and f"{place}:{variable}" not in locations:
                assert {COMMANDS[name].location for name in get_group(value).commands} == {place}


def test_the_help_lists_every_command_in_full_within_80_columns(bare):
    text = bare("--help").stdout
    listing = text.partition("\nCommands:")[2]
    assert re.findall(r"^  (\w+) ", listing, re.MULTILINE) == list(COMMANDS)
    assert all(entry.summary in " ".join(listing.split()) for entry in COMMANDS.values())
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("name", [name for name, entry in COMMANDS.items() if ":" in entry.location])
def test_no_description_in_a_group_is_cut_off(bare, name):
    assert "..." not in bare(name, "--help").stdout.partition("\nCommands:")[2]


def test_a_mistyped_command_gets_a_suggestion(bare):
    assert "Did you mean 'approve'" in bare("aprove", exit=2).stderr


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_and_version_load_no_command(flag):
    assert not {"anneal.services", "anneal.features", "anneal.runtime"} & modules_loaded_by(flag)


def test_listing_patches_loads_no_solver_and_no_feature(anneal):
    assert not {"z3", "networkx", "fastapi", "alembic", "anneal.features"} & modules_loaded_by("patches")


def test_the_garbage_collector_is_on_when_a_command_runs(anneal):
    code = "import atexit, gc; atexit.register(lambda: print(gc.isenabled())); from anneal.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "patches"], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "True"
